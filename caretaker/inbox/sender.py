"""Send an accepted choice through the record's rules and the courier, unless the issue has changed meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from caretaker.backlog.adopt import adopt, already
from caretaker.domain.errors import CaretakerError, IssueGone
from caretaker.domain.issue.issue import Issue
from caretaker.domain.record import decision
from caretaker.domain.record.commands import without_commands
from caretaker.domain.record.decision import Refused
from caretaker.domain.record.record import ActionKind, Record
from caretaker.inbox.choice import Choice, Form
from caretaker.inbox.item import Item, round_of
from caretaker.worker.approve import operator_name
from caretaker.worker.courier import Courier
from caretaker.worker.history import fetch_issue
from caretaker.worker.intake import Intake


@dataclass
class Sender:
    intake: Intake
    courier: Courier
    to_outbox: tuple[ActionKind, ...]
    of_record: Callable[[Record, Issue | None], Item]

    def look_again(self, item: Item) -> Item:
        """The item as GitHub and the store have it now."""
        record = self.intake.records.get(item.issue.ref)
        issue = self._fetch(item, record)
        if record and not item.for_action and round_of(record) != round_of(item.record):
            return self.of_record(record, issue)
        return replace(item, issue=issue or item.issue, record=record)

    def store(self, item: Item, choice: Choice) -> None:
        """Make the choice the record's round. Raises Refused if it cannot be."""
        intake, form, issue = self.intake, Form(item, choice), item.issue
        ruling = form.ruling(operator_name(intake.github))
        if ruling.close and intake.github:
            try:
                intake.github.issue(replace(issue.ref, number=ruling.close))
            except IssueGone:
                raise Refused(f"There is no issue #{ruling.close} for it to repeat.") from None
        restore = None if item.record or item.for_action else intake.restorer(issue)

        def check(record: Record) -> None:
            if round_of(record) != round_of(item.record):
                raise Refused("Caretaker has just acted on it. Look at it again.")
            if restore and restore(record) and not record.in_triage:
                raise Refused(f"{already(record)} Decide on it with `caretaker review {issue.ref.repository}`.")

        adopt(intake.records, issue, ruling, form.context, self.to_outbox, check)

    def deliver(self, item: Item) -> Item:
        """Send what is stored, and return the item as that leaves it."""
        self.courier.deliver(item.issue.ref)
        return self._from_store(item)

    def withdraw(self, item: Item) -> Item:
        records = self.intake.records
        records.change(item.issue.ref, lambda record: decision.withdraw(record, records.now()))
        return self._from_store(item)

    def _from_store(self, item: Item) -> Item:
        record, issue = self.intake.records.get(item.issue.ref), None
        assert record
        with suppress(CaretakerError):
            issue = self._fetch(item, record)
        now = self.of_record(record, issue)
        now = replace(now, proposal=replace(now.proposal, config=item.proposal.config))
        return replace(now, origin=item.origin, for_action=item.for_action) if item.for_action else now

    def _fetch(self, item: Item, record: Record | None) -> Issue | None:
        if self.intake.github is None:
            return None
        issue = fetch_issue(self.intake.github, item.issue.ref)
        return without_commands(issue, record) if record else issue
