"""What a maintainer has chosen for an issue, and what that would send. The page and the sender both ask here."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from caretaker.backlog.adopt import require_open
from caretaker.backlog.decision_file import MAX_COMMENT, MAX_LABELS, LabelName
from caretaker.backlog.decisions import choices, with_finding, with_labels
from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.issue import Command, Issue
from caretaker.domain.issue.labels import has_label, without_labels
from caretaker.domain.lazy import lazy
from caretaker.domain.record import decision
from caretaker.domain.record.commands import CommandContext
from caretaker.domain.record.decision import Refused, Ruling
from caretaker.domain.record.labels import Labels
from caretaker.domain.record.record import Action, ActionKind, Record
from caretaker.domain.text.replies import PREFIX, reporters_text
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import Plan, without_picks
from caretaker.domain.verdict.status import LABELED, NEEDS_HUMAN
from caretaker.domain.verdict.table import ANSWERED, LEFT_ALONE
from caretaker.inbox.item import NO_PLAN, Item

MAX_NOTE = 8000
_Labels = Annotated[list[LabelName], Field(max_length=MAX_LABELS)]


class Choice(BaseModel):
    """A maintainer's changes to the proposal. Each is kept apart, so that one never erases another."""

    model_config = ConfigDict(extra="forbid")

    finding: str = Field(default="", max_length=50)
    comment: str | None = Field(default=None, max_length=MAX_COMMENT)
    add: _Labels = []
    drop: _Labels = []
    approve: bool = True
    instructions: str = Field(default="", max_length=MAX_NOTE)
    close: Literal["", "duplicate", "not_planned"] = ""
    original: int | None = Field(default=None, ge=0, lt=2**31)
    hint: str = Field(default="", max_length=MAX_NOTE)


@dataclass(frozen=True)
class Form:
    """An item under a choice: what each field of the page shows."""

    item: Item
    choice: Choice

    @lazy
    def findings(self) -> list[str]:
        """Those that it can be given instead."""
        names = choices(self.item.proposal) if self.item.plan.result else {}
        return [name for name in names if name not in (ANSWERED.upper(), self.item.plan.verdict.upper())]

    @property
    def comment(self) -> str:
        if self.choice.comment is not None:
            return self.choice.comment
        return (self.item.draft if self.choice.close or not self._finding else "") or self._proposed.comment

    @property
    def original(self) -> int:
        result = self.item.entry.result
        match = result["triage_metadata"].get("same_as") if result else None
        return (match["number"] if match else 0) if self.choice.original is None else self.choice.original

    @property
    def can_approve(self) -> bool:
        return bool(self._proposed.ready or self._proposed.held)

    @property
    def labels(self) -> dict[str, bool]:
        """The labels in question, and whether the issue is to have each."""
        item, planned = self.item, _labels_of(self._plan)
        unwanted = [*without_labels(item.earlier_labels, [*planned, *self.choice.add]), *self.choice.drop]
        names = without_labels([*item.issue.labels, *_labels_of(self._proposed), *planned, *self.choice.add], ())
        wanted = without_labels([*item.issue.labels, *planned, *self.choice.add], unwanted)
        return {name: has_label(wanted, name) for name in names}

    def ruling(self, by: str) -> Ruling:
        """Raises Refused if the choice cannot be followed as it is."""
        item, choice, plan, present = self.item, self.choice, self._plan, self.item.issue.labels
        require_open(item.issue)
        if not item.issue.ref.number:
            raise Refused("It has not been filed, so there is nowhere to send anything.")
        if item.is_untriaged:
            raise Refused("Triage has not finished.")
        if item.record and item.record.in_triage and plan is NO_PLAN and not self.comment:
            raise Refused("Its triage is still to come. Triage it here, reply to it, close it, or skip it.")
        wanted = [name for name, is_on in self.labels.items() if is_on]
        to_set = [name for name in wanted if has_label(_labels_of(plan), name) or not has_label(present, name)]
        if set(to_set) != set(_labels_of(plan)):
            plan = with_labels(plan, to_set, item.proposal.config)
        plan = replace(plan, comment=self.comment.strip())
        ruling = Ruling(plan, item.basis, tuple(without_labels(present, wanted)))
        if choice.close:
            return self._closing(ruling)
        if not self.can_approve:
            return ruling
        plan = replace(plan, ready=False, held=plan.held or "Nobody has approved it yet.")
        if not choice.approve:
            return replace(ruling, plan=plan)
        if item.basis.text != reporters_text(item.issue):
            raise Refused("The report has changed since the plan was made. Triage it again before you approve.")
        if item.for_action:
            said = (f"{PREFIX} {item.for_action}", choice.hint.strip(), choice.instructions.strip())
            command = "\n\n".join(filter(None, said))
            return replace(ruling, plan=replace(plan, held=""), for_action=command)
        return replace(ruling, plan=plan, approval=Command("approve", by, said=(choice.instructions,)))

    @property
    def context(self) -> CommandContext:
        proposal = self.item.proposal
        return CommandContext(proposal.config, CommentWriter(proposal.entry.repository_url, proposal.operator.secrets))

    def preview(self, now: datetime, to_outbox: Collection[ActionKind]) -> tuple[list[Action], str]:
        """What accepting would send, found by doing it to a copy of the record. Or else why it would be refused."""
        item = self.item
        record = item.record.model_copy(deep=True) if item.record else Record.read({}, item.issue.ref)
        try:
            decision.take(record, self.ruling("you"), item.issue, "shown", self.context, now, to_outbox)
        except CaretakerError as refusal:
            return [], str(refusal)
        actions = list(with_effect(record.undelivered, item.issue))
        return actions, "" if actions else "There is nothing to send. Write a comment, change the labels, or skip it."

    @property
    def _finding(self) -> str:
        return self.choice.finding if self.choice.finding and self.choice.finding in self.findings else ""

    @lazy
    def _proposed(self) -> Plan:
        """The plan for the finding, or for closing the issue, before the other changes."""
        item = self.item
        if self.choice.close:
            kept = tuple(name for name in item.earlier_labels if has_label(item.issue.labels, name))
            result = item.plan.result and without_picks(item.plan.result)
            # As an answer, so that a reporter who disputes it is heard.
            return Plan(LABELED, result, tuple(without_labels(kept, [self._needs_human])), verdict=ANSWERED)
        return with_finding(item.proposal, self._finding) if self._finding else item.plan

    @lazy
    def _plan(self) -> Plan:
        """The same, once a maintainer's reply, or their taking its label off, has ended the wait for a person."""
        plan, choice, has_reply = self._proposed, self.choice, bool(self.comment.strip())
        is_answer = has_reply and plan.verdict != "needs_decision" and not has_label(choice.add, self._needs_human)
        if plan.status != NEEDS_HUMAN or not (is_answer or has_label(choice.drop, self._needs_human)):
            return plan
        answered = self.item.proposal.config.labels[ANSWERED] if has_reply else ""
        labels = without_labels([answered, *plan.labels], [self._needs_human, ""])
        return Plan(LABELED, plan.result, tuple(labels), verdict=ANSWERED if has_reply else LEFT_ALONE)

    @property
    def _needs_human(self) -> str:
        return self.item.proposal.config.labels["needs_human"]

    def _closing(self, ruling: Ruling) -> Ruling:
        if self.choice.close == "not_planned":
            return replace(ruling, close=0)
        if self.original in (0, self.item.issue.ref.number):
            raise Refused("Give the number of the issue that it repeats.")
        # GitHub links the two issues on these words.
        comment = f"Duplicate of #{self.original}\n\n{ruling.plan.comment}".strip()
        return replace(ruling, plan=replace(ruling.plan, comment=comment), close=self.original)


def with_effect(actions: list[Action], issue: Issue) -> Iterator[Action]:
    """The actions, less what delivery will find done, or ruled out by the issue's labels."""
    for action in actions:
        if action.kind in ("LABEL", "SUGGEST"):
            writes = Labels(issue.labels, (), (), "").to_add(action.labels, action.rivals, action.excludes)
            payload = action.message["payload"] | {"labels": [write.name for write in writes]}
            if writes:
                yield action.model_copy(update={"message": action.message | {"payload": payload}})
        elif not (action.kind == "TYPE" and issue.type):
            yield action


def _labels_of(plan: Plan) -> list[str]:
    return without_labels(plan.all_labels, ())
