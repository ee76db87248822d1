"""Act on a saved dry run, with no model call."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from caretaker.backlog.adopt import adopt, already, is_settled, require_unchanged
from caretaker.backlog.decisions import SKIPPED
from caretaker.backlog.proposals import Proposal, Sending
from caretaker.backlog.saved_run import SavedTriage, latest_entries
from caretaker.domain.errors import InputError, IssueGone, RateLimited
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record import decision
from caretaker.domain.record.commands import CommandContext
from caretaker.domain.record.decision import Refused, Ruling
from caretaker.domain.record.record import ActionKind, Record
from caretaker.domain.text.wording import Notify, held_back
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import state_in_words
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
        self._is_rehearsal = decision.is_rehearsal(to_outbox)
        self.pending: list[Sending] = []
        self.from_outbox = 0
        for proposal, plan in steps:
            record = self._records.get(proposal.entry.issue.ref)
            if isinstance(plan, Plan) and not (record and self._is_done(record, plan)):
                self.pending.append(Sending.of(plan, proposal.entry.issue))
                self.from_outbox += bool(record and not self._is_rehearsal and decision.is_only_in_outbox(record))
        self.left_out = sum(isinstance(plan, str) for _, plan in steps)

    def apply(self) -> Iterator[Applied]:
        for proposal, plan in self._steps:
            ref = proposal.entry.issue.ref
            while True:
                try:
                    yield self._skip(ref, plan) if isinstance(plan, str) else self._apply(proposal, plan)
                except (Refused, IssueGone) as reason:
                    yield Applied(ref, "skipped", str(reason))
                except RateLimited as limit:
                    wait = limit.retry_after
                    self._notify(f"Waiting {wait:.0f} s for GitHub's rate limit. Ctrl-C is safe; this resumes.")
                    time.sleep(wait)
                    continue
                break

    def _skip(self, ref: IssueRef, why: str) -> Applied:
        record = self._records.get(ref)
        if why == SKIPPED and record and record.undelivered and not is_settled(record, self._to_outbox):
            self._records.change(ref, lambda record: decision.withdraw(record, self._records.now()))
            why += " What an earlier decision had not sent is withdrawn."
        return Applied(ref, "skipped", why)

    def _apply(self, proposal: Proposal, plan: Plan) -> Applied:
        records, ref = self._records, proposal.entry.issue.ref
        if (record := records.get(ref)) and self._is_done(record, plan):
            cure = " That is only in the outbox: CARETAKER_ACTIONS=github posts it."
            raise Refused(already(record) + (cure if decision.is_only_in_outbox(record) else ""))
        if not (record and record.undelivered and self._is_this_decision(record, plan)):
            self._store(proposal, plan, record)
        self._courier.deliver(ref, wait=True)
        record = records.get(ref)
        assert record
        ours = record.caretaker
        if not record.undelivered:
            remarks = [f"It is {state_in_words(record.status)}.", held_back(ours.held), *decision.left_undone(record)]
            return Applied(ref, "applied", " ".join(filter(None, remarks)))
        if ours.rate_limited and ours.retry_at:
            raise RateLimited(ours.delivery_error, max((ours.retry_at - records.now()).total_seconds(), 0))
        return Applied(ref, "not delivered", ours.delivery_error)

    def _store(self, proposal: Proposal, plan: Plan, known: Record | None) -> None:
        intake, entry, saved = self._intake, proposal.entry, proposal.entry.issue
        current = fetch_issue(intake.github, saved.ref) if intake.github else saved
        if known and known.caretaker.decided and not known.caretaker.decided.is_rehearsal:
            saved = replace(saved, updated_at=None)  # what the earlier decision did send has changed that
        require_unchanged(saved, current, plan, None if entry.saw_replies else entry.saved_at)
        restore = None if known else intake.restorer(current)

        def check(record: Record) -> None:
            if restore:
                restore(record)
            if is_settled(record, self._to_outbox):
                raise Refused(already(record))

        context = CommandContext(proposal.config, intake.writer_for(saved.ref.repository))
        adopt(self._records, current, Ruling(plan), context, self._to_outbox, check)

    def _is_done(self, record: Record, plan: Plan) -> bool:
        return is_settled(record, self._to_outbox) or (self._is_this_decision(record, plan) and not record.undelivered)

    def _is_this_decision(self, record: Record, plan: Plan) -> bool:
        decided, wanted = record.caretaker.decided, (Ruling(plan).fingerprint, self._is_rehearsal)
        return decided is not None and (decided.ruling, decided.is_rehearsal) == wanted
