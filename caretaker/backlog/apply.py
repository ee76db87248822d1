"""Act on a saved dry run, with no model call."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from caretaker.backlog.adopt import Skipped, adopt, is_only_in_outbox, require_unchanged
from caretaker.backlog.proposals import Proposal, Sending
from caretaker.backlog.saved_run import SavedTriage, latest_entries
from caretaker.domain.errors import InputError, IssueGone, RateLimited
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.record import ACTION_KINDS, ActionKind, Record
from caretaker.domain.text.wording import Notify, held_back
from caretaker.domain.verdict.plan import Plan
from caretaker.worker.courier import Courier
from caretaker.worker.history import fetch_issue
from caretaker.worker.intake import Intake


class Applied(NamedTuple):
    ref: IssueRef
    how: Literal["applied", "skipped", "not delivered"]
    detail: str


def entries_to_apply(run: Path) -> list[SavedTriage]:
    """A saved run's numbered issues. A backtest is refused, and so is a run with no result."""
    entries = list(latest_entries(run, keep_events=False).values())
    if any(entry.truth for entry in entries):
        raise InputError(f"{run} is a backtest of closed issues. Only a run of `caretaker triage` can be applied.")
    if not any(entry.result and entry.issue.ref.number for entry in entries):
        raise InputError(f"{run} has no finished result for a numbered issue.")
    return [entry for entry in entries if entry.issue.ref.number]


class Application:
    """The sending of a saved run. Each step has a plan, or the reason why its issue is left out."""

    def __init__(
        self,
        steps: Sequence[tuple[Proposal, Plan | str]],
        intake: Intake,
        courier: Courier,
        to_outbox: tuple[ActionKind, ...],
        notify: Notify,
    ) -> None:
        self._steps, self._to_outbox, self._notify = steps, to_outbox, notify
        self._intake, self._courier, self._records = intake, courier, intake.records
        self.pending: list[Sending] = []
        self.from_outbox = 0
        for proposal, plan in steps:
            if isinstance(plan, Plan) and not self._is_settled(record := self._records.get(proposal.entry.issue.ref)):
                self.pending.append(Sending.of(plan, proposal.entry.issue))
                self.from_outbox += record is not None and self._is_resent(record)
        self.left_out = sum(isinstance(plan, str) for _, plan in steps)

    def apply(self) -> Iterator[Applied]:
        for proposal, plan in self._steps:
            while True:
                try:
                    ref = proposal.entry.issue.ref
                    yield Applied(ref, "skipped", plan) if isinstance(plan, str) else self._apply(proposal, plan)
                    break
                except RateLimited as limit:
                    wait = limit.retry_after
                    self._notify(f"Waiting {wait:.0f} s for GitHub's rate limit. Ctrl-C is safe; this resumes.")
                    time.sleep(wait)

    def _apply(self, proposal: Proposal, plan: Plan) -> Applied:
        github, records, entry = self._intake.github, self._records, proposal.entry
        record = records.get(ref := entry.issue.ref)
        if record and self._is_settled(record):
            is_unsent = is_only_in_outbox(record, records.now())
            how_to_send = " in the outbox. CARETAKER_ACTIONS=github posts it" if is_unsent else ""
            return Applied(ref, "skipped", f"it is already {record.status}{how_to_send}")
        # An interrupted apply has committed already, and its own comment has changed the issue.
        if not (record and record.undelivered):
            try:
                current = fetch_issue(github, ref) if github else entry.issue
                require_unchanged(entry.issue, current, plan, None if entry.saw_replies else entry.saved_at)
                adopt(self._intake, current, plan, proposal.config.labels["needs_human"], self._to_outbox)
            except (Skipped, IssueGone) as reason:
                return Applied(ref, "skipped", str(reason))
        self._courier.deliver(ref, wait=True)
        record = records.get(ref)
        assert record
        ours = record.caretaker
        if not record.undelivered:
            dropped = (f"{each.kind} was dropped: {each.reason}" for each in ours.actions if each.state == "dropped")
            remarks = " ".join(filter(None, [held_back(ours.held), *dropped]))
            return Applied(ref, "applied", f"{record.status}. {remarks}" if remarks else record.status)
        if ours.rate_limited and ours.retry_at:
            raise RateLimited(ours.delivery_error, max((ours.retry_at - records.now()).total_seconds(), 0))
        return Applied(ref, "not delivered", ours.delivery_error)

    def _is_settled(self, record: Record | None) -> bool:
        return record is not None and not (record.in_triage or record.undelivered or self._is_resent(record))

    def _is_resent(self, record: Record) -> bool:
        return self._to_outbox != ACTION_KINDS and is_only_in_outbox(record, self._records.now())
