"""Work through a record's stored actions, under the delivery lease."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from secrets import token_hex

from caretaker.domain.errors import (
    Held,
    IssueClosed,
    IssueGone,
    NotFound,
    RateLimited,
    SetupError,
    Unavailable,
    Undeliverable,
    describe,
)
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import without_labels
from caretaker.domain.record import delivery
from caretaker.domain.record.commands import CODE_CHANGED, is_outdated, without_commands
from caretaker.domain.record.decision import as_seen
from caretaker.domain.record.lifecycle import LeaseLost, Timing
from caretaker.domain.record.record import Action, ActionState, LabelWrite, Record
from caretaker.domain.text.marker import is_our_event
from caretaker.domain.text.secrets import mask
from caretaker.domain.verdict.holds import Approval, Facts, is_for_blockers, why_held
from caretaker.domain.verdict.status import AUTO_CLOSE
from caretaker.repo.checkout import Checkout
from caretaker.repo.quotes import has_code_changed
from caretaker.worker.blockers import wait_for_blockers
from caretaker.worker.handoff import with_github_facts
from caretaker.worker.history import with_thread
from caretaker.worker.outlets import Parcel, Routes
from caretaker.worker.ports import GitHub
from caretaker.worker.records import Records

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
# The job that published a message still holds the lease when the relay receives it.
_RELAY_PATIENCE = 5.0


@dataclass
class Courier:
    """Checks that each action may still go, sends it by its route, and stores what became of it."""

    records: Records
    routes: Routes
    github: GitHub | None = None
    """Only read, for the guards."""
    timing: Timing = field(default_factory=Timing)
    secrets: Collection[str] = ()
    code_of: Callable[[str], Checkout | None] = field(default=lambda repository: None)
    """A repository's newest code. The relay has none, and is sent only what a job has checked."""

    def deliver(self, ref: IssueRef, *, wait: bool = False) -> bool:
        """Send what is undelivered. False only for a round's first failure; later ones are the sweep's."""
        token = token_hex(10)
        patience = self.timing.delivery.total_seconds() + 1 if wait else 0
        record, has_lease = self._lease(ref, token, patience, relayed=False)
        if not has_lease:
            return True
        is_first_failure = False
        try:
            while record.undelivered:
                record = self._send(record, record.undelivered[0], token, is_stored=True)
        except LeaseLost as lost:
            log.warning("%s", lost, extra={"issue": ref})
        except Exception as failure:
            is_first_failure = self._store_failure(ref, failure)
        # Not reached on a signal: a write may be in flight, so the lease is left to run out.
        self.records.change(ref, lambda record: delivery.end(record, token))
        return not is_first_failure

    def relay(self, ref: IssueRef, action: Action) -> None:
        """Apply one published action. Any exception means that it should be delivered again."""
        if self.records.get(ref) is None:
            self._try(Record.read({}, ref), action, lambda writes: None)
            return
        token = token_hex(10)
        record, has_lease = self._lease(ref, token, _RELAY_PATIENCE, relayed=True)
        if not has_lease:
            raise Unavailable(f"Another delivery for {ref} is under way.")
        try:
            if not is_our_event(action.event_id):
                self._send(record, action, token, is_stored=False)
            elif delivery.open_action(record, action.event_id):
                # Messages come in any order, and a label must not arrive without the comment that explains it.
                first = record.caretaker.actions if action.kind == "LABEL" else []
                comments = [each.event_id for each in first if delivery.explains_verdict(each, record)]
                for event_id in (*comments, action.event_id):
                    if stored := delivery.open_action(record, event_id):
                        record = self._send(record, stored, token, is_stored=True)
            else:
                self.records.change(ref, lambda record: delivery.pass_over(record, action.event_id))
        except (SetupError, Unavailable) as failure:
            error = mask(describe(failure), self.secrets)
            self.records.change(ref, lambda record: setattr(record.caretaker, "delivery_error", error))
            raise
        finally:
            self.records.change(ref, lambda record: delivery.end(record, token))

    def _lease(self, ref: IssueRef, token: str, patience: float, *, relayed: bool) -> tuple[Record, bool]:
        def begin(record: Record) -> bool:
            is_needed = relayed or bool(record.undelivered)
            return is_needed and delivery.begin(record, token, self.records.now(), self.timing)

        deadline = time.monotonic() + patience
        while True:
            record, has_lease = self.records.change(ref, begin)
            is_taken = (relayed or record.undelivered) and record.caretaker.delivery.is_live(self.records.now())
            if has_lease or not is_taken or time.monotonic() >= deadline:
                return record, has_lease
            time.sleep(_POLL_SECONDS)

    def _send(self, record: Record, action: Action, token: str, *, is_stored: bool) -> Record:
        ref, event_id = record.ref, action.event_id if is_stored else None

        def confirm(writes: Sequence[LabelWrite]) -> None:
            now = self.records.now
            self.records.change(ref, lambda r: delivery.confirm(r, token, event_id, writes, now(), self.timing))

        fate = self._try(record, action, confirm)
        if not is_stored:
            return record
        if isinstance(fate, Undeliverable):
            return self.records.change(ref, partial(delivery.drop, action=action, failure=fate))[0]
        return self.records.change(ref, lambda record: delivery.settle(record, action.event_id, *fate))[0]

    def _try(
        self, record: Record, action: Action, confirm: Callable[[Sequence[LabelWrite]], None]
    ) -> tuple[ActionState, str] | Undeliverable:
        ref, about = record.ref, {"issue": record.ref}
        try:
            parcel = Parcel(record, action, self._guard(record, action), confirm)
            state = self.routes[action.kind].outlet(parcel)
        except NotFound as missing:
            if not self._is_deleted(record):
                raise Unavailable(f"{missing} That may pass, so the actions wait.") from None
            return IssueGone("The issue was deleted.")
        except Undeliverable as failure:
            how = "held" if isinstance(failure, Held) else "dropped"
            log.warning("%s for %s is %s: %s", action.kind, ref, how, failure, extra=about)
            return failure
        log.info("%s for %s is %s", action.kind, ref, state, extra=about)
        return state, " ".join(parcel.remarks)

    def _is_deleted(self, record: Record) -> bool:
        if self.github is None:
            return False
        try:
            shows_repository = bool(self.github.repository(record.ref.repository))
        except NotFound:
            shows_repository = False
        if record.created_at is None:  # another service's message, with no record in which to wait
            return shows_repository
        rule = partial(delivery.is_deleted, shows_repository=shows_repository, now=self.records.now())
        return self.records.change(record.ref, rule)[1]

    def _guard(self, record: Record, action: Action) -> Sequence[str]:
        """Raise Undeliverable if the action must not go. Return the issue's labels, where it looked."""
        route = self.routes[action.kind]
        if action.kind == "READY" and record.github_metadata.pr_number:
            raise Undeliverable("The issue already has a pull request.")
        if route.refusal:
            raise Undeliverable(route.refusal)
        looks = self.github if route.checks_issue else None
        issue = read_issue(looks.issue(record.ref), record.ref.repository) if looks else None
        if issue and issue.is_locked:
            raise IssueClosed("The issue is locked.")
        if issue and not (issue.is_open or action.even_if_closed):
            raise IssueClosed("The issue is closed.")
        if issue and delivery.explains_verdict(action, record) and _was_called_a_bug(record, issue):
            raise Undeliverable("The issue was marked as a bug during the run.")
        if (
            looks
            and issue
            and issue.is_open
            and action.seen
            and action.seen != as_seen(without_commands(with_thread(looks, issue), record))
        ):
            raise Undeliverable("The issue has changed since it was decided.")
        if action.kind == "READY":
            self._guard_ready(record, action, route.approval, issue)
        return issue.labels if issue else ()

    def _guard_ready(self, record: Record, action: Action, approval: Approval, current: Issue | None) -> None:
        """Raise Held if the event must wait. An approval lifts every hold, but only for the same text and code."""
        stored, result = record.caretaker.issue, record.caretaker.result
        assert stored
        assert result
        if action.approved_by:
            latest = without_commands(with_thread(self.github, current), record) if self.github and current else stored
            if is_outdated(record, latest):
                raise delivery.Outdated(latest)
            if (code := self.code_of(record.ref.repository)) and has_code_changed(code, result):
                raise delivery.Outdated(stored, CODE_CHANGED)
            return
        facts = Facts(current or stored, result, approval=approval, hold_labels=record.caretaker.hold_labels)
        facts = with_github_facts(self.github, facts, is_fresh=current is not None)
        if why := why_held(facts):
            if is_for_blockers(why):
                wait_for_blockers(self.records, record.ref, facts.blockers or ())
            raise Held(why)

    def _store_failure(self, ref: IssueRef, failure: Exception) -> bool:
        error, now = mask(describe(failure), self.secrets)[:2000], self.records.now()
        log.error("Delivery for %s is not finished: %s", ref, error, extra={"issue": ref})
        if isinstance(failure, RateLimited):
            wait = timedelta(seconds=failure.retry_after)
            self.records.change(ref, lambda record: delivery.defer(record, error, now, wait))
            return False
        return self.records.change(ref, lambda record: delivery.fail(record, error, now, self.timing))[1]


def _was_called_a_bug(record: Record, now: Issue) -> bool:
    judged = record.caretaker.issue
    # Only GitHub's own account of an issue has a date, and its labels.
    if record.status != AUTO_CLOSE or judged is None or judged.created_at is None:
        return False
    known = (judged.type, *judged.labels, *record.caretaker.picked)
    return kind_named(without_labels((now.type, *now.labels), known)) == "bug"
