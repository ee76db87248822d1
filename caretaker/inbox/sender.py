"""Send an accepted choice through the record's rules and the courier, unless the issue has changed meanwhile."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from caretaker.backlog.adopt import adopt, already
from caretaker.domain.errors import CaretakerError, IssueGone, describe
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.record import decision
from caretaker.domain.record.commands import without_commands
from caretaker.domain.record.decision import Refused
from caretaker.domain.record.record import Action, ActionKind, Record
from caretaker.domain.text.secrets import mask
from caretaker.domain.verdict.holds import Facts
from caretaker.domain.verdict.status import TRIAGED
from caretaker.inbox.choice import Choice, Form
from caretaker.inbox.item import Item, round_of
from caretaker.worker.approve import operator_name
from caretaker.worker.courier import Courier
from caretaker.worker.handoff import with_github_facts
from caretaker.worker.history import fetch_issue
from caretaker.worker.intake import Intake

log = logging.getLogger(__name__)


@dataclass
class Sender:
    intake: Intake
    courier: Courier
    to_outbox: tuple[ActionKind, ...]
    agent: str
    """The coding agent that approved plans go to, if any."""
    of_record: Callable[[Record, Issue | None], Item]

    def preview(self, item: Item, choice: Choice) -> tuple[list[Action], str]:
        return Form(item, choice).preview(self.intake.records.now(), self.to_outbox)

    def promise(self, item: Item, previewed: list[Action]) -> str:
        """A digest of what accepting does. A decision is sent only while this stays the same."""
        messages = [action.message | {"event_id": ""} for action in previewed]
        return digest(item.stamp, *item.holds, self.agent, json.dumps(messages, sort_keys=True))

    def fetch_again(self, item: Item) -> Item:
        """The item as GitHub and the store have it now."""
        record = self.intake.records.get(item.issue.ref)
        issue = self._fetch(item, record)
        if record and not item.is_from_marks and round_of(record) != round_of(item.record):
            item = self.of_record(record, issue)
        is_same_thread = issue is None or issue.replies == item.issue.replies
        item = replace(item, issue=issue or item.issue, record=record, thread=item.thread if is_same_thread else ())
        if issue and item.plan.result and item.plan.status == TRIAGED:
            facts = with_github_facts(self.intake.github, Facts(issue, item.plan.result), is_fresh=True)
            item = replace(item, open_pulls=facts.open_pulls, blockers=facts.blockers)
        return item

    def store(self, item: Item, choice: Choice) -> Item:
        """Make the choice the record's round. Raises Refused if it cannot be."""
        intake, form, issue = self.intake, Form(item, choice), item.issue
        ruling = form.ruling(operator_name(intake.github))
        if ruling.close and intake.github:
            try:
                intake.github.issue(replace(issue.ref, number=ruling.close))
            except IssueGone:
                raise Refused(f"There is no issue #{ruling.close} for it to repeat.") from None
        restore = None if item.record or item.is_from_marks else intake.restorer(issue)

        def check(record: Record) -> None:
            if round_of(record) != round_of(item.record):
                raise Refused("Caretaker has just acted on it. Look at it again.")
            if restore and restore(record) and not record.in_triage:
                raise Refused(f"{already(record)} Decide on it with `caretaker review {issue.ref.repository}`.")

        adopt(intake.records, issue, ruling, form.context, self.to_outbox, check)
        return self._from_store(item, asks_github=False)

    def deliver(self, item: Item) -> Item:
        """Send what is stored, and return the item as that leaves it."""
        self.courier.deliver(item.issue.ref)
        return self._from_store(item, asks_github=True)

    def withdraw(self, item: Item) -> Item:
        records = self.intake.records
        records.change(item.issue.ref, lambda record: decision.withdraw(record, records.now()))
        return replace(self._from_store(item, asks_github=False), group=item.group)

    def explain(self, error: Exception) -> str:
        if not isinstance(error, CaretakerError | OSError):
            log.error("%s", describe(error), exc_info=error)
        return mask(describe(error), self.courier.secrets)[:2000]

    def _from_store(self, item: Item, asks_github: bool) -> Item:
        record, issue = self.intake.records.get(item.issue.ref), item.issue if self.intake.github else None
        assert record
        with suppress(CaretakerError):
            issue = self._fetch(item, record) if asks_github else issue
        return self.as_recorded(replace(item, issue=issue or item.issue, record=record), is_seen=issue is not None)

    def as_recorded(self, item: Item, is_seen: bool = True) -> Item:
        """The item with what its record has left to do, in place of what was proposed."""
        assert item.record
        if item.is_from_marks and (
            item.has_unsent or not item.record.caretaker.decided or not item.record.caretaker.decided.ruling
        ):
            return item  # its record does not know of the command, nor of the Action's label
        now = self.of_record(item.record, item.issue if is_seen else None)
        now = replace(now, proposal=replace(now.proposal, config=item.proposal.config), thread=item.thread)
        return (
            replace(item, proposal=now.proposal, draft=now.draft, basis=now.basis, earlier_labels=())
            if item.is_from_marks
            else now
        )

    def _fetch(self, item: Item, record: Record | None) -> Issue | None:
        if self.intake.github is None:
            return None
        issue = fetch_issue(self.intake.github, item.issue.ref)
        return without_commands(issue, record) if record else issue
