"""Act on a saved dry run, with no model call."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from caretaker.backlog.adopt import Skipped, adopt, is_only_in_outbox, require_unchanged
from caretaker.backlog.current_config import proposals_for, what_has_moved
from caretaker.backlog.decision_file import read_decisions
from caretaker.backlog.decisions import decide_all
from caretaker.backlog.proposals import Proposal, Sending
from caretaker.backlog.saved_run import latest_entries
from caretaker.disk.home import home
from caretaker.domain.errors import InputError, IssueGone, RateLimited
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.record import ACTION_KINDS, ActionKind, Record
from caretaker.domain.text.wording import held_back
from caretaker.domain.verdict.plan import Plan
from caretaker.setup.inputs import Notify
from caretaker.setup.wiring import Wiring
from caretaker.worker.history import fetch_issue


class Applied(NamedTuple):
    ref: IssueRef
    how: Literal["applied", "skipped", "not delivered"]
    detail: str


class Application:
    def __init__(self, wiring: Wiring, run: Path, notify: Notify, decisions: Path | None = None) -> None:
        self._wiring, self._notify, settings = wiring, notify, wiring.settings
        entries = list(latest_entries(run, keep_events=False).values())
        if any(entry.truth for entry in entries):
            raise InputError(f"{run} is a backtest of closed issues. Only a run of `caretaker triage` can be applied.")
        if not any(entry.result and entry.issue.ref.number for entry in entries):
            raise InputError(f"{run} has no finished result for a numbered issue.")
        decided = read_decisions(decisions) if decisions else {}
        if not (settings.caretaker_actions or settings.project_id):
            # The default is the outbox, where it would look as if the run had been applied.
            raise InputError("Say where the actions go: set CARETAKER_ACTIONS to github, or to file for the outbox.")
        if settings.actions != "file" and any(e.issue.ref.owner == "local" and e.issue.ref.number for e in entries):
            raise InputError(
                f"{run} does not say which repository its issues are in. Export them with `url`, and run triage again."
            )
        self._courier = wiring.courier
        proposals = proposals_for([entry for entry in entries if entry.issue.ref.number], wiring)
        self._steps = decide_all(proposals, decided)
        self._to_outbox: tuple[ActionKind, ...] = (
            ACTION_KINDS if settings.actions == "file" else () if settings.project_id else ("READY",)
        )

        self.pending: list[Sending] = []
        self.from_outbox = 0
        for proposal, plan in self._steps:
            if isinstance(plan, Plan) and not self._is_settled(record := wiring.records.get(proposal.entry.issue.ref)):
                self.pending.append(Sending.of(plan, proposal.entry.issue))
                self.from_outbox += record is not None and self._is_resent(record)
        self.left_out = sum(isinstance(plan, str) for _, plan in self._steps)
        self.remark = what_has_moved(proposals)
        self.sees_changes = wiring.has_github
        places = {"github": "on GitHub", "pubsub": "over Pub/Sub", "file": f"to {home() / 'outbox.jsonl'}"}
        self.where = places[settings.actions]
        self.ready_where = places["file" if "READY" in self._to_outbox else "pubsub"]
        if settings.caretaker_handoff and settings.actions != "file":
            self.ready_where = f"to {settings.caretaker_handoff}, at most {settings.caretaker_cap_handoffs} a day"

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
        wiring, records, entry = self._wiring, self._wiring.records, proposal.entry
        record = records.get(ref := entry.issue.ref)
        if record and self._is_settled(record):
            how_to_send = " in the outbox. CARETAKER_ACTIONS=github posts it" * is_only_in_outbox(record, records.now())
            return Applied(ref, "skipped", f"it is already {record.status}{how_to_send}")
        # An interrupted apply has committed already, and its own comment has changed the issue.
        if not (record and record.undelivered):
            try:
                current = fetch_issue(wiring.github, ref) if wiring.has_github else entry.issue
                require_unchanged(entry.issue, current, plan, None if entry.saw_replies else entry.saved_at)
                adopt(wiring.intake, current, plan, proposal.config.labels["needs_human"], self._to_outbox)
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
        return self._wiring.settings.actions != "file" and is_only_in_outbox(record, self._wiring.records.now())
