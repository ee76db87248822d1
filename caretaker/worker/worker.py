"""Take one issue from claim to commit to delivery."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import Enum, auto
from functools import partial

from caretaker.agent.budget import Budget
from caretaker.agent.events import Event, StageFinished
from caretaker.domain.errors import CaretakerError, ModelUnavailable, SetupError, Stalled, Unavailable, describe
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.labels import has_label, without_labels
from caretaker.domain.record import conversation, lifecycle, thread
from caretaker.domain.record.lifecycle import Found, LeaseLost, Timing
from caretaker.domain.record.limits import USAGE_NOTE, Caps, Usage
from caretaker.domain.record.record import Document, Record
from caretaker.domain.text.secrets import mask
from caretaker.domain.verdict.plan import Plan, make_plan
from caretaker.triage.case import Settled
from caretaker.triage.trace import Trace
from caretaker.triage.triager import Triager
from caretaker.worker.courier import Courier
from caretaker.worker.history import hidden_replies
from caretaker.worker.ports import TraceStore
from caretaker.worker.records import Records
from caretaker.worker.roles import with_true_author

log = logging.getLogger(__name__)

# Past this, text that keeps changing is left to the sweep.
MAX_RESTARTS = 5


class Attempt(Enum):
    ENDED = auto()
    TEXT_CHANGED = auto()
    WORTH_ANOTHER = auto()


@dataclass
class Worker:
    """Claims an issue, has it triaged, commits the plan and calls the courier."""

    records: Records
    courier: Courier
    triager: Triager
    holder: str
    timing: Timing = field(default_factory=Timing)
    caps: Caps = field(default_factory=Caps)
    traces: TraceStore | None = None
    new_token: Callable[[], str] = lambda: secrets.token_hex(10)
    is_accepted: bool = False
    """Set to finish the work of a run that has already taken the issue for a bug."""
    follow: Callable[[Record], None] = lambda record: None
    """Looks at the record's hand-overs that are due."""
    _claims: dict[str, IssueRef] = field(default_factory=dict, init=False)
    _stopped: bool = field(default=False, init=False)

    def work(self, ref: IssueRef, arriving: Issue | None = None, *, stored: bool = False, wait: bool = False) -> bool:
        """Do whatever the issue's record calls for. False after a failure that is worth one more run.

        `arriving` is text that came with the event; `stored` says the record has a fuller copy.
        With `wait`, the run sits out a burst of edits or a dead run's delivery lease.
        """
        if stored and arriving and not (arriving.title or arriving.body):
            arriving = None  # it only names the issue, and must never be judged as an empty one
        attempt = Attempt.ENDED
        for _ in range(MAX_RESTARTS):
            record, found = self._claim(ref, arriving, stored)
            arriving, ours = None, record.caretaker
            if found is Found.CLAIMED:
                if (attempt := self._attempt(record)) is not Attempt.TEXT_CHANGED:
                    break
            elif found is Found.WAITING and wait and ours.not_before and not ours.pauses:
                time.sleep(max((ours.not_before - self.records.now()).total_seconds(), 0))
            else:
                log.info("%s is %s: %s", ref, record.status, found.value, extra={"issue": ref})
                break
        self.follow(record)
        # After a second exit 1 the original launcher overwrites the status, verdict or not.
        is_last_run = found is Found.CLAIMED and record.triage_attempts > 1
        is_delivered = self.courier.deliver(ref, wait=wait)
        is_approved = found is Found.SETTLED and any(action.approved_by for action in record.undelivered)
        if is_approved and (after := self.records.get(ref)) and after.in_triage:
            return self.work(ref, wait=wait)  # the plan was out of date, and a new one has been promised
        return (is_delivered or is_last_run) and attempt is not Attempt.WORTH_ANOTHER

    def stop(self) -> None:
        """Give back every lock that this worker holds, and take no more."""
        self._stopped = True
        for token, ref in list(self._claims.items()):
            with suppress(CaretakerError):
                self.records.change(ref, partial(lifecycle.release, token=token))
                log.info("Released %s", ref, extra={"issue": ref})

    def _claim(self, ref: IssueRef, arriving: Issue | None, stored: bool) -> tuple[Record, Found]:
        tokens: list[str] = []

        def claim(record: Record) -> Found:
            while tokens:  # from a write that lost its race
                del self._claims[tokens.pop()]
            if arriving and not (stored and record.caretaker.issue):
                conversation.apply_job(record, arriving, self.records.now())
            if self._stopped:
                return Found.WAITING
            token, now = self.new_token(), self.records.now()
            found = lifecycle.claim(record, self.holder, token, now, self.timing)
            if found is Found.CLAIMED:
                # Noted before the write, so that a signal at any later moment finds the lock to release.
                self._claims[token] = ref
                tokens.append(token)
                if self.traces:
                    record.caretaker.trace = f"{ref.repository}/{ref.number}/{now:%Y%m%dT%H%M%SZ}-{token}.json"
            return found

        return self.records.change(ref, claim, create=arriving is not None)

    def _attempt(self, record: Record) -> Attempt:
        ref, issue, claim = record.ref, record.caretaker.issue, record.caretaker.claim
        assert issue
        assert claim
        trace, attempt = Trace(str(ref)), Attempt.ENDED
        try:
            attempt = self._decide_and_store(record, issue, claim.token, trace)
        except LeaseLost as lost:
            trace.error = str(lost)
            log.warning("%s", lost, extra={"issue": ref})
        del self._claims[claim.token]
        if self.traces and trace.events:
            try:
                self.traces.write(record.caretaker.trace, trace.encode(self.triager.secrets))
            except Exception as failure:
                log.warning("The trace was not saved: %s", describe(failure), extra={"issue": ref})
        return attempt

    def _decide_and_store(self, record: Record, issue: Issue, token: str, trace: Trace) -> Attempt:
        try:
            with self._keeping_lease(issue.ref, token) as lost:
                issue = self._without_hidden(issue)
                plan = self._decide(record, issue, trace, lost)
            trace.result = plan.result
            return self._commit(issue.ref, token, issue, plan)
        except LeaseLost:
            raise
        except Exception as failure:
            trace.error = mask(describe(failure), self.triager.secrets)[:2000]
            return self._store_failure(issue.ref, token, failure, trace.error)

    @contextmanager
    def _keeping_lease(self, ref: IssueRef, token: str) -> Iterator[list[LeaseLost]]:
        """Renew the claim's lease in the background. If it is lost, the list that is yielded gets the error."""
        done, lost = threading.Event(), list[LeaseLost]()

        def renew() -> None:
            while not lost and not done.wait(self.timing.lease.total_seconds() / 3):
                try:
                    self.records.change(ref, lambda r: lifecycle.renew(r, token, self.records.now(), self.timing))
                except LeaseLost as error:
                    lost.append(error)
                except CaretakerError as failure:
                    log.warning("The lease was not renewed: %s", failure, extra={"issue": ref})

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield lost
        finally:
            done.set()

    def _without_hidden(self, issue: Issue) -> Issue:
        """The issue without the replies that a moderator has hidden, of which no webhook tells."""
        if not (hidden := hidden_replies(self.courier.github, issue)):
            return issue
        record, _ = self.records.change(issue.ref, lambda record: thread.add_replies(record, hidden))
        return record.caretaker.issue or issue

    def _decide(self, record: Record, issue: Issue, trace: Trace, lost: list[LeaseLost]) -> Plan:
        def emit(event: Event) -> None:
            trace(event)
            if isinstance(event, StageFinished):
                log.info("%s took %.1f s", event.stage, event.seconds, extra={"issue": issue.ref})
            if lost:  # stop spending
                raise lost[0]

        if record.undelivered:
            self.courier.deliver(issue.ref)  # the reaction to a maintainer's command
        self.records.note(USAGE_NOTE, Usage, lambda usage: usage.admit(issue.author, self.caps, self.records.now()))
        workspace = self.triager.workspace(issue.ref.repository)
        if (label := workspace.config.labels["needs_human"]) != record.caretaker.human_label:
            self.records.change(issue.ref, lambda record: setattr(record.caretaker, "human_label", label))
        ours = record.caretaker
        doubted = "duplicate" in ours.conversation.past_verdicts
        theirs = tuple(without_labels(issue.labels, [*ours.labelled, *ours.picked]))
        issue = replace(issue, labels=theirs, type="" if issue.type == ours.picked_type else issue.type)
        issue = replace(issue, reopened_at=ours.conversation.reopened_at or issue.reopened_at)
        issue = with_true_author(self.courier.github, issue)
        was_sent_back = (
            has_label([*ours.labelled, *ours.conversation.dismissed], label)
            or ours.conversation.verdict == "seems_fixed"
        )
        if has_decision := conversation.has_decision(record, issue):
            self.records.change(issue.ref, lambda record: setattr(record.caretaker.conversation, "is_decided", True))
        is_bug, is_decided = self.is_accepted or has_decision, ours.conversation.is_decided or has_decision
        settled = Settled(is_bug or doubted, is_bug, was_sent_back, ours.conversation.is_asked_for, is_decided)
        budget = Budget(workspace.config.budgets)
        try:
            plan = self.triager.decide(issue, workspace, emit, settled, budget)
        except CaretakerError:
            cost = budget.cost(workspace.config.prices)
            priced = {} if cost is None else {"cost": cost}
            self._note_waste(issue.ref, {"model_calls": len(budget.calls), "tokens": budget.tokens, **priced})
            raise
        config = workspace.config.posting_plans() if ours.conversation.shows_plan else workspace.config
        config = config.asking_for_a_mention() if ours.conversation.needs_mention else config
        writer = self.triager.writer(issue.ref.repository)
        return make_plan(issue, plan.result, config, writer) if plan.result and config != workspace.config else plan

    def _commit(self, ref: IssueRef, token: str, issue: Issue, plan: Plan) -> Attempt:
        at = self.courier.github.now() if self.courier.github else None
        record, is_stored = self.records.change(ref, lambda r: lifecycle.commit(r, token, issue.fingerprint, plan, at))
        if is_stored:
            # Without the reason: an Action's log is public, and must not point at a security report.
            log.info("%s is %s", ref, record.status, extra={"issue": ref})
            return Attempt.ENDED
        log.info("%s changed during the run, so it is read again", ref, extra={"issue": ref})
        if plan.result:
            self._note_waste(ref, dict(plan.result["run"]))
        return Attempt.TEXT_CHANGED

    def _note_waste(self, ref: IssueRef, run: Document) -> None:
        """Keep for the score what an attempt spent that left no result."""

        def note(record: Record) -> None:
            record.caretaker.earlier_runs = [*record.caretaker.earlier_runs, run][-100:]

        if run["model_calls"]:
            with suppress(CaretakerError):
                self.records.change(ref, note)

    def _store_failure(self, ref: IssueRef, token: str, failure: Exception, error: str) -> Attempt:
        now, about = self.records.now(), {"issue": ref}
        pause_stalled = partial(lifecycle.pause_stalled, token=token, reason=error, now=now, timing=self.timing)
        if isinstance(failure, Stalled) and self.records.change(ref, pause_stalled)[1]:
            log.warning("%s is paused, and a later sweep resumes it: %s", ref, error, extra=about)
            return Attempt.ENDED
        if not isinstance(failure, Unavailable | SetupError):
            log.error("%s failed: %s", ref, error, extra=about, exc_info=not isinstance(failure, CaretakerError))
            _, has_another = self.records.change(ref, lambda record: lifecycle.fail(record, token, error))
            return Attempt.WORTH_ANOTHER if has_another else Attempt.ENDED
        # Neither an outage nor a wrong setting is the issue's fault.
        wait = timedelta(seconds=failure.retry_after if isinstance(failure, Unavailable) else 0)
        log.error("%s is paused, and a later sweep resumes it: %s", ref, error, extra=about)
        if isinstance(failure, ModelUnavailable):
            self.records.note(USAGE_NOTE, Usage, lambda usage: usage.pause(error, now + max(wait, self.timing.retry)))
        self.records.change(ref, lambda record: lifecycle.pause(record, token, error, now, wait, self.timing))
        return Attempt.WORTH_ANOTHER if isinstance(failure, SetupError) else Attempt.ENDED
