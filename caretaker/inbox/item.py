"""One issue in the inbox, made from a line of a saved run or from a record."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from caretaker.backlog.paid_results import is_paid
from caretaker.backlog.proposals import Operator, Proposal, propose
from caretaker.backlog.saved_run import SavedTriage, Spent
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue, IssueRef, digest
from caretaker.domain.issue.labels import has_label, without_labels
from caretaker.domain.record.lifecycle import basis_of
from caretaker.domain.record.record import Basis, Record
from caretaker.domain.record.waiting import Group, unposted_draft, waiting_in
from caretaker.domain.text.marker import shows_draft, without_marker
from caretaker.domain.text.replies import reporters_text
from caretaker.domain.verdict.holds import HOLDS, Facts
from caretaker.domain.verdict.plan import Plan, without_picks
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, TRIAGED
from caretaker.domain.verdict.table import LEFT_ALONE

NO_PLAN = Plan(LABELED, verdict=LEFT_ALONE)


class Comment(NamedTuple):
    by: str
    body: str


@dataclass(frozen=True)
class Item:
    proposal: Proposal
    issue: Issue
    """As GitHub last showed it, which may be later than triage read it."""
    group: Group | None
    origin: str
    """Changes with each new triage, objection or word of the reporter's. A skip holds only until then."""
    basis: Basis = field(default_factory=Basis)
    draft: str = ""
    record: Record | None = None
    earlier_labels: tuple[str, ...] = ()
    """Those of an earlier round, which come off unless the plan has them too."""
    is_from_marks: bool = False
    """Only its labels and reactions tell that it waits, so it is triaged here, and its record is this machine's."""
    for_action: str = ""
    """The command that has the Action hand over a plan, if the Action is at work on it."""
    thread: Sequence[Comment] = ()
    """Every comment, where GitHub has been asked. The issue has only the reporter's and the maintainers'."""
    corrections: Sequence[str] = ()
    open_pulls: Sequence[int] = ()
    blockers: Sequence[IssueRef] | None = None
    """These two are known once GitHub has been asked, just before sending."""

    @property
    def entry(self) -> SavedTriage:
        return self.proposal.entry

    @property
    def plan(self) -> Plan:
        return self.proposal.plan or NO_PLAN

    @property
    def key(self) -> str:
        return self.issue.ref.key if self.issue.ref.number else self.issue.fingerprint

    @property
    def is_untriaged(self) -> bool:
        return self.is_from_marks and not (self.entry.result or self.entry.error)

    @property
    def has_unsent(self) -> bool:
        """Whether a decision on it is stored, and has not all been sent."""
        return bool(self.record and self.record.caretaker.decided and self.record.undelivered)

    @property
    def holds(self) -> list[str]:
        """Every reason not to send its plan to a coding agent. Accepting overrules them, so all are shown."""
        plan = self.plan
        if not (plan.result and (plan.ready or plan.held)):
            return []
        labels = self.proposal.config.hold.labels
        facts = Facts(self.issue, plan.result, open_pulls=self.open_pulls, hold_labels=labels, blockers=self.blockers)
        return list(dict.fromkeys(filter(None, [plan.held, *(hold(facts) for hold in HOLDS)])))

    @property
    def stamp(self) -> str:
        """A digest of what the page shows of the issue. A decision holds for this alone."""
        run = self.entry.result and self.entry.result["run"]
        return digest(self.origin, repr([run, _aspects(self.issue)]))


def what_changed(before: Item, after: Item) -> str:
    old, new = _aspects(before.issue), _aspects(after.issue)
    if names := [name for name in old if old[name] != new[name]]:
        return f"Its {' and '.join(names)} changed on GitHub."
    return " ".join(each for each in after.holds if each not in before.holds) or "What it would send has changed."


def _aspects(issue: Issue) -> dict[str, object]:
    return {
        "text": (issue.title, issue.body),
        "replies": [reply.body for reply in issue.replies if reply.body and reply.role != "bot"],
        "labels": sorted(issue.labels),
        "assignees": sorted(issue.assignees),
        "state": (issue.is_open, issue.is_locked),
    }


def round_of(record: Record | None) -> str:
    """What tells one round of a record from the next."""
    if record is None or record.created_at is None:
        return ""
    ours = record.caretaker
    return digest(record.status, ours.conversation.basis.token, ours.decided.ruling if ours.decided else "")


def from_run(proposal: Proposal, record: Record | None = None) -> Item:
    """An issue whose triage has sent nothing."""
    if proposal.refusal:  # its result cannot be trusted to have the right shape
        proposal = replace(
            proposal, entry=proposal.entry.model_copy(update={"result": None, "error": proposal.refusal})
        )
    entry, plan = proposal.entry, proposal.plan or NO_PLAN
    has_draft = plan.result and "draft" in plan.result and not (shows_draft(plan.comment) or plan.status == AUTO_CLOSE)
    draft, issue = plan.result["draft"]["text"] if has_draft and plan.result else "", entry.issue
    if proposal.plan is None:
        group: Group | None = Group.FAILURES
    elif plan.status == TRIAGED:
        group = Group.PLANS
    elif (draft or plan.comment) and plan.status != AUTO_CLOSE and plan.verdict != "needs_decision":
        group = Group.ANSWERS
    else:
        group = Group.DECISIONS if plan.labels or plan.picks or plan.status != LABELED else None
    return Item(proposal, issue, group, _origin(entry), basis_of(issue), draft, record)


def from_record(record: Record, config: Config, operator: Operator, server_url: str, seen: Issue | None = None) -> Item:
    """An issue as its record stands. `seen` is GitHub's account of it, which outranks the record's."""
    ours, pending = record.caretaker, {a.kind: a for a in record.undelivered if not (a.is_aside or a.is_for_action)}
    stored, issue, unsent = _stored_issue(record), seen or as_left(record), _unsent_labels(record)
    plan = Plan(
        record.status,
        ours.result and (ours.result if unsent else without_picks(ours.result)),
        tuple(name for name in ours.labelled if has_label([*issue.labels, *unsent], name)),
        comment=without_marker(pending["COMMENT"].comment) if "COMMENT" in pending else "",
        ready="READY" in pending,
        reason=str(record.error or ""),
        verdict=ours.conversation.verdict,
        held=ours.held,
        hold_labels=ours.hold_labels,
    )
    entry = SavedTriage(issue=stored, repository_url=f"{server_url}/{record.ref.repository}", result=ours.result)
    if ours.result:
        run = ours.result["run"]
        calls, tokens = run["model_calls"], run["tokens"]["total"]
        entry.spent = Spent(calls=calls, tokens=tokens, seconds=run["seconds"], cost=run.get("cost"))
    proposal = Proposal(entry, config, operator, NO_PLAN if record.in_triage else plan)
    group, origin = waiting_in(record, seen), _origin(entry, ours.handed_over_for)
    return Item(
        proposal, issue, group, origin, ours.conversation.basis, unposted_draft(record), record, tuple(ours.labelled)
    )


def as_left(record: Record) -> Issue:
    """The record's issue, with the labels that Caretaker has set on it or taken off."""
    ours, stored = record.caretaker, _stored_issue(record)
    absent = [*_unsent_labels(record), *(write.name for write in ours.label_writes if not write.added)]
    return replace(stored, labels=tuple(without_labels([*stored.labels, *ours.labelled, *ours.picked], absent)))


def _stored_issue(record: Record) -> Issue:
    return record.caretaker.issue or Issue(record.ref, record.github_metadata.title)


def _unsent_labels(record: Record) -> list[str]:
    return [name for action in record.undelivered if action.kind == "LABEL" for name in action.labels]


def triaged_again(item: Item, entry: SavedTriage) -> Item:
    """The item with a new triage in place of its last. An objection stays one, and is never answered by the same."""
    proposal = propose(entry, item.proposal.config, item.proposal.operator)
    plan = proposal.plan
    if plan and item.for_action and plan.status == TRIAGED:  # the Action labels it for the plan that it makes
        plan = replace(plan, result=plan.result and without_picks(plan.result), labels=item.earlier_labels, comment="")
    is_guess = item.is_from_marks and item.for_action != "approve" and not is_paid(entry)  # no reason to overrule
    if plan and (is_guess or (item.group is Group.OBJECTIONS and plan.status == AUTO_CLOSE)):
        plan = replace(item.plan, result=plan.result)
    new = from_run(replace(proposal, plan=plan))
    stays = (
        item.group is Group.OBJECTIONS or not item.issue.is_open or (new.group is None and item.for_action != "approve")
    )
    group = item.group if stays else new.group
    return replace(item, proposal=new.proposal, group=group, basis=new.basis, draft=new.draft)


def _origin(entry: SavedTriage, handed_over_for: str = "") -> str:
    run = entry.result and entry.result["run"]
    return digest(json.dumps(run, sort_keys=True), reporters_text(entry.issue), handed_over_for)
