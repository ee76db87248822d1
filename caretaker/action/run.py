"""One round with no lasting store, as in a GitHub Action."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from caretaker.action import receipts
from caretaker.action.resume import Recovery, Round
from caretaker.action.signed_plan import signed_plan_in, with_signed_plan
from caretaker.action.waiting import admit, unblocked, waiting
from caretaker.domain.config import Config
from caretaker.domain.errors import IssueGone, OverCap
from caretaker.domain.issue.github_shapes import NotForUs, read_issue
from caretaker.domain.issue.history import THE_ISSUE, IssueHistory
from caretaker.domain.issue.issue import Activity, Command, Issue, IssueRef, digest
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record import commands, lifecycle, thread
from caretaker.domain.record.last_round import round_token
from caretaker.domain.record.limits import ACTION_CAPS, Caps, Usage
from caretaker.domain.record.messages import comment_action
from caretaker.domain.record.record import ACTION_KINDS, Action, ActionState, Record
from caretaker.domain.text.marker import numbered_ready_id, shows_plan
from caretaker.domain.text.replies import reporters_text, statements
from caretaker.domain.verdict.holds import Approval
from caretaker.domain.verdict.result import Result
from caretaker.domain.verdict.status import TRIAGED
from caretaker.repo.quotes import has_code_changed
from caretaker.setup.wiring import Wiring, scratch_records
from caretaker.triage.case import Settled
from caretaker.worker.courier import Courier
from caretaker.worker.history import read_history
from caretaker.worker.outlets import Parcel, Route, Routes, github_routes, keep
from caretaker.worker.records import Records, utc_now
from caretaker.worker.roles import with_comments_since_plan
from caretaker.worker.worker import Worker

_AN_OUTAGE = 3
"""So many failures in a row are not one issue's doing."""


def catch_up(wiring: Wiring, repository: str) -> Iterator[Record]:
    """Run the rounds that a cap, a failed run or a blocker left waiting, within a day's allowance of its own."""
    usage, caps, failures_in_a_row = Usage(), _caps(wiring), 0
    github, config = wiring.writing_github, wiring.config_of(repository)
    for trigger in chain(waiting(github, repository, config, utc_now()), unblocked(github, repository, utc_now())):
        with suppress(NotForUs, IssueGone, OverCap):
            if not trigger.issue.by_maintainer:  # asked first, since reading an issue costs requests
                usage.model_copy(deep=True).admit(trigger.issue.author, caps, utc_now())
            yield (record := stateless_round(wiring, trigger, True, False, partial(usage.admit, caps=caps)))
            failures_in_a_row = failures_in_a_row + 1 if record.in_triage or record.undelivered else 0
        if failures_in_a_row == _AN_OUTAGE:
            return


def after_closing(wiring: Wiring, closed: IssueRef, dry_run: bool) -> Iterator[Record]:
    """Run a new round for each plan that waited for this issue. The step's output goes to the first that is sent."""
    has_output = True
    for trigger in unblocked(wiring.writing_github, closed.repository, utc_now(), closed):
        with suppress(NotForUs, IssueGone, OverCap):
            allowance = None if has_output else partial(Usage().admit, caps=_caps(wiring))
            yield (record := stateless_round(wiring, trigger, False, dry_run, allowance))
            has_output = has_output and not commands.live_ready(record)


def _caps(wiring: Wiring) -> Caps:
    given = wiring.settings.model_dump(exclude_unset=True)
    per_author = given.get("caretaker_cap_per_author", ACTION_CAPS.per_author)
    return Caps(per_author, given.get("caretaker_cap_per_day", ACTION_CAPS.per_day))


def stateless_round(
    wiring: Wiring, trigger: Activity, is_rerun: bool, dry_run: bool, allowance: Callable[..., None] | None = None
) -> Record:
    """Do what an issue calls for, and leave receipts for the next run.

    Raises NotForUs if it calls for nothing, and OverCap if it must wait. Catching up gives an `allowance`.
    """
    ref, github = trigger.issue.ref, wiring.writing_github
    wiring.earlier_issues.is_one_shot = True
    command_context = wiring.intake.command_context(ref.repository)
    issue = read_issue(github.issue(ref), ref.repository)
    if issue.is_locked:
        raise NotForUs("the issue is locked")
    history = read_history(github, issue, command_context.config.labels["approve"], trigger.label)
    if trigger.kind == "reopened" or history.of("reopened"):
        history = replace(history, edited_at=wiring.graph.last_edited(ref))
    if history.verdicts:
        history = replace(history, edits=github.edits(ref))
    with scratch_records() as records:
        recovery = Recovery(history, command_context.config, trigger, is_rerun, records.now(), wiring.is_offline)
        _, due = records.change(ref, recovery.resume, create=True)
        run = _ActionRun(wiring, records, history, dry_run, has_output=allowance is None)
        is_asked_for = any(each.asks_for_triage and each.id not in history.receipts for each in history.replies)
        if run.record.in_triage and not (is_asked_for or issue.by_maintainer):
            if allowance:
                allowance(issue.author, now=records.now())
            else:
                admit(github, history, _caps(wiring), records.now())
        # A command is left to its own run, which has an output for the ready event.
        for command in () if allowance else recovery.open_commands:
            run.follow_command(command, trigger, command_context)
        is_round = due is not None or run.record.in_triage
        run.work(due or Round(round_token(history)))
        if is_round and (edited := run.unread_edit()):
            run.start_again(edited)
            is_round = not run.unread_edit()  # with no receipt, an approval sees that edit
        record = run.record
    if ready := commands.live_ready(record):
        ready.message["event_id"] = _ready_id(record, history)
    if not dry_run:
        receipts.mark_commands(github, history, record)
    if is_round and not (dry_run or record.in_triage or record.undelivered or record.caretaker.delivery_error):
        # GitHub's times are whole seconds, and a receipt must be seen to follow the round's other writes.
        time.sleep(wiring.settings.caretaker_write_seconds)
        receipts.mark_round(github, history, record)
    return record


@dataclass
class _ActionRun:
    """The steps of one run, on a record in a store that lasts only as long."""

    wiring: Wiring
    records: Records
    history: IssueHistory
    dry_run: bool
    has_output: bool
    """A step has one `ready` output, so a run that takes many issues holds their plans for approval."""

    @property
    def record(self) -> Record:
        record = self.records.get(self.history.issue.ref)
        assert record
        return record

    def work(self, due: Round) -> None:
        wiring, ref = self.wiring, self.history.issue.ref
        courier = Courier(self.records, self._routes(), wiring.github, wiring.settings.timing, wiring.settings.secrets)
        for _ in range(lifecycle.MAX_ATTEMPTS):
            if self.record.in_triage:
                worker = Worker(self.records, courier, wiring.triager, "action", traces=wiring.traces)
                worker.new_token, worker.is_accepted = lambda: due.token, due.is_accepted
                worker.work(ref)
            else:
                courier.deliver(ref)

    def unread_edit(self) -> Issue | None:
        """The issue, if it was edited during the round. An approval sees only the edits that follow the receipt."""
        record, ref = self.record, self.history.issue.ref
        if self.dry_run or record.status != TRIAGED or commands.live_ready(record):
            return None
        current = read_issue(self.wiring.github.issue(ref), ref.repository)
        return current if _differ(current, self.history.issue) else None

    def start_again(self, current: Issue) -> None:
        def restart(record: Record) -> None:
            thread.note_issue(record, current)
            lifecycle.new_round(record)

        self.history = replace(self.history, issue=current)
        self.records.change(current.ref, restart)
        self.work(Round(round_token(self.history)))

    def follow_command(self, command: Command, trigger: Activity, context: commands.CommandContext) -> None:
        """Follow a command, once the record has what a store would have kept: any edit since the plan, and the plan."""
        issue, now = self.history.issue, self.records.now()
        change = partial(self.records.change, issue.ref)

        def can_follow() -> bool:
            return not commands.obstacle_to(command, self.record, issue, now)

        if command.name == "approve" and can_follow() and (_differ(trigger.issue, issue) or self._was_edited()):
            change(lambda record: setattr(record.caretaker.conversation.basis, "text", ""))
        if commands.command_named(command.name).needs_plan and can_follow() and self.record.caretaker.result is None:
            result = signed_plan_in(self.history.plan_comment, issue.ref, self._key) or self._plan_again(context.config)
            change(lambda record: setattr(record.caretaker, "result", result))
        if commands.command_named(command.name).needs_draft and can_follow():
            # The draft that a summary showed went with that run's disk.
            rewritten = self._triage_again(Settled(is_no_duplicate=True, is_asked_for=True))
            change(lambda record: setattr(record.caretaker, "result", rewritten))
            context = replace(context, is_draft_unseen=True)
        if command.name == "approve" and can_follow() and (plan := self.record.caretaker.result):
            # Asked here, and not by the courier, so that the new round is this run's and gets its receipt.
            code = self.wiring.workspace(issue.ref.repository).checkout
            context = replace(context, has_code_changed=has_code_changed(code, plan))
        command = with_comments_since_plan(self.wiring.github, self.record, command)
        change(lambda record: commands.follow_command(record, command, issue, context, now))

    def _was_edited(self) -> bool:
        """Whether the reporter has changed or added anything since the plan was made."""
        ours, ref = self.record.caretaker, self.history.issue.ref
        assert ours.issue
        assert ours.conversation.basis.as_of
        replies = [reply for reply in statements(ours.issue.replies) if reply.role == "reporter"]
        # A reply that came during the round is older than its receipt, and has none of its own.
        if THE_ISSUE in self.history.receipts and any(int(reply.id) > max(self.history.receipts) for reply in replies):
            return True
        edits = [self.wiring.graph.last_edited(ref), self.history.last("renamed").at, *(r.updated_at for r in replies)]
        return any(at >= ours.conversation.basis.as_of for at in edits if at)

    def _plan_again(self, config: Config) -> Result | None:
        # A receipt alone is also all that remains of a round that left the issue alone.
        is_bug = any(has_label(self.history.issue.labels, name) for name in config.effort_labels)
        # An offline plan leaves neither mark, and may have been asked for in spite of a likely fix.
        return self._triage_again(Settled(True, is_bug or bool(self.history.plan_comment), self.wiring.is_offline))

    def _triage_again(self, settled: Settled) -> Result | None:
        triager, issue = self.wiring.triager, self.record.caretaker.issue
        assert issue
        settled = settled._replace(is_decided=self.record.caretaker.conversation.is_decided)
        return triager.decide(issue, triager.workspace(issue.ref.repository), lambda event: None, settled).result

    def _routes(self) -> Routes:
        """Where each action goes. The caller hands the ready event on, and reactions wait to serve as receipts."""
        wiring = self.wiring
        approval = wiring.settings.approval if self.has_output else Approval("always")
        ready = Route(keep, checks_issue=not self.dry_run, approval=approval)
        if self.dry_run:
            return {**dict.fromkeys(ACTION_KINDS, Route(keep)), "READY": ready}
        routes = github_routes(wiring.github)
        post = routes["COMMENT"].outlet

        def post_signed(parcel: Parcel) -> ActionState:
            action, result = parcel.action, parcel.record.caretaker.result
            if result and shows_plan(action.comment):
                text = with_signed_plan(action.comment, result, parcel.ref, self._key)
                action = comment_action(parcel.ref, action.event_id, text)
            return post(replace(parcel, action=action))

        if wiring.settings.caretaker_handoff:
            ready = wiring.agent_route(self.records, is_forgetful=True)

        def hand_over(parcel: Parcel) -> ActionState:
            message = parcel.action.message | {"event_id": _ready_id(parcel.record, self.history)}
            return ready.outlet(replace(parcel, action=Action(kind="READY", message=message)))

        return {
            **routes,
            "COMMENT": Route(post_signed, checks_issue=True),
            "REACTION": Route(keep),
            "READY": replace(ready, outlet=hand_over),
        }

    @property
    def _key(self) -> str:
        """The key that signs a plan: the one secret that lasts from run to run."""
        settings = self.wiring.settings
        return settings.google_api_key or settings.gemini_api_key or settings.openai_api_key


def _ready_id(record: Record, history: IssueHistory) -> str:
    """The ready event's id, which a repeat keeps whatever has been said since. A round's token would not."""
    ours = record.caretaker
    assert ours.issue
    command = max((each.id for each in history.replies if each.asks_for_triage), default=0)
    token = digest(record.ref.key, reporters_text(ours.issue), str(command), str(ours.conversation.reopened_at))
    return numbered_ready_id(record.ref.number, token)


def _differ(one: Issue, other: Issue) -> bool:
    return (one.title, one.body) != (other.title, other.body)
