"""What a saved dry run would send. The inbox, the report and `apply` all get it from here."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from caretaker.backlog.saved_run import PLAN_FIELDS, SavedTriage
from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, TriageFailed
from caretaker.domain.issue.closing import named_blockers
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.messages import actions_for
from caretaker.domain.text.encoding import encode
from caretaker.domain.text.marker import without_marker
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.holds import Approval, Facts, why_held
from caretaker.domain.verdict.plan import Plan, make_plan, without_picks
from caretaker.domain.verdict.result import LEARNED_SOURCES, LabelPick, Result
from caretaker.domain.verdict.status import TRIAGED
from caretaker.domain.verdict.table import verdict_for
from caretaker.search.labels.names import is_learned
from caretaker.triage.sorted_by_people import reason_to_skip
from caretaker.triage.validation import validate_result
from caretaker.worker.handoff import with_github_facts
from caretaker.worker.ports import GitHub


@dataclass(frozen=True)
class Sending:
    """A plan as people and the coding agent will see it."""

    status: str
    verdict: str
    labels: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()
    type: str = ""
    suggests_type: bool = False
    comment: str = ""
    ready: bool = False
    held: str = ""

    @classmethod
    def of(cls, plan: Plan, issue: Issue) -> "Sending":
        """Read from the very messages that would leave."""
        sent = {action.kind: action for action in actions_for(plan, issue.ref, "shown")}
        labels = sent["LABEL"].labels if "LABEL" in sent else []
        # Delivery does not set an effort beside the one that a person chose.
        if any(has_label(issue.labels, rival) for rival in plan.rivals):
            labels = [name for name in labels if name not in plan.rivals or name in issue.labels]
        return cls(
            plan.status,
            plan.verdict,
            tuple(labels),
            tuple(sent["SUGGEST"].labels) if "SUGGEST" in sent else (),
            plan.issue_type,
            "TYPE" in sent and sent["TYPE"].message["payload"]["suggest"],
            without_marker(sent["COMMENT"].comment) if "COMMENT" in sent else "",
            "READY" in sent,
            plan.held,
        )


class Operator(NamedTuple):
    """The settings that bear on what is sent, besides the config."""

    approval: Approval = Approval()
    secrets: Collection[str] = ()
    stopped_labels: Collection[str] = ()


@dataclass(frozen=True)
class Proposal:
    """A line of a saved run, with the plan that it gives under today's config and settings."""

    entry: SavedTriage
    config: Config
    operator: Operator
    plan: Plan | None = None
    """None if triage failed, or the line is refused."""
    refusal: str = ""

    @property
    def has_moved(self) -> bool:
        """Whether today's config, or a stopped label, has changed what the issue gets since the run."""
        issue, saved = self.entry.issue, self.with_holds(self.entry.plan)
        return self.plan is not None and Sending.of(self.plan, issue) != Sending.of(saved, issue)

    def plan_for(self, result: Result, issue: Issue) -> Plan:
        return self.with_holds(
            make_plan(issue, result, self.config, CommentWriter(self.entry.repository_url, self.operator.secrets))
        )

    def with_holds(self, plan: Plan) -> Plan:
        """The plan, held if it must be. What held it in the run still does, so another shell cannot release it."""
        if not (plan.ready and plan.result):
            return plan
        entry, approval = self.entry, self.operator.approval
        facts = Facts(entry.issue, plan.result, approval=approval, author_can_triage=entry.author_can_triage)
        why = entry.lasting_hold or why_held(replace(facts, hold_labels=self.config.hold.labels))
        return replace(plan, ready=not why, held=why, hold_labels=self.config.hold.labels)

    def was_shown(self, plan: Plan, stamp: str) -> bool:
        """Whether the page showed this plan. One that is held only now is less than was agreed to, so it counts."""
        return stamp in (self.stamp(plan), plan.held and self.stamp(replace(plan, ready=True, held="")))

    def stamp(self, plan: Plan) -> str:
        """A digest that ties a decision to the issue's text, and to what the page said would be sent."""
        spec = plan.result["workable_spec"] if plan.result else {}
        sent = encode([vars(Sending.of(plan, self.entry.issue)), spec]).decode()
        return f"{self.entry.issue.fingerprint[:10]}-{digest(sent)[:10]}"


def hold_as_delivery_would(
    entry: SavedTriage, approval: Approval, github: GitHub | None, is_fresh: bool, closed: Collection[str] = ()
) -> None:
    """Hold a dry run's plan for whatever delivery would find.

    `is_fresh` says that its issue has just been fetched, and `closed` has the keys of an export's closed issues.
    """
    if entry.status != TRIAGED or entry.result is None:
        return
    labels, blockers = entry.saved_config.hold.labels, [r for r in named_blockers(entry.issue) if r.key not in closed]
    facts = Facts(entry.issue, entry.result, approval=approval, hold_labels=labels, blockers=blockers)
    with suppress(CaretakerError):  # `apply` asks again
        facts = with_github_facts(github, facts, is_fresh)
    entry.author_can_triage, entry.lasting_hold = facts.author_can_triage, why_held(facts)
    entry.held = entry.held or entry.lasting_hold
    entry.ready = not entry.held


def propose(entry: SavedTriage, config_now: Config | None, operator: Operator) -> Proposal:
    """Plan a saved result again under today's config, or keep the run's plan where that cannot be found."""
    proposal = Proposal(entry, config_now or entry.saved_config, operator)
    if entry.result is None:
        return proposal
    if how := contradiction_in(entry):
        cure = "Undo the edit or run triage again, and make the change in `caretaker review` or with --decisions."
        return replace(proposal, refusal=f"Its line in the run contradicts itself. {how} {cure}")
    result = _under(proposal.config, operator.stopped_labels, entry.result, entry.issue)
    plan = (
        proposal.plan_for(result, entry.issue)
        if config_now
        else proposal.with_holds(replace(entry.plan, result=result))
    )
    return replace(proposal, plan=plan)


def contradiction_in(entry: SavedTriage) -> str:
    """How a line that was edited disagrees with itself, if it does."""
    if entry.result is None or entry.checksum == entry.checksum_now:
        return ""
    try:
        validate_result(entry.result)
        verdict, saved = verdict_for(entry.result["triage_metadata"]), entry.plan
        derived = Proposal(entry, entry.saved_config, Operator()).plan_for(entry.result, entry.issue)
        Sending.of(derived, entry.issue)
    except TriageFailed as error:
        return str(error).rstrip(".") + "."
    except (KeyError, TypeError, AttributeError) as error:
        return f"Its result is incomplete ({error})."
    differing = [field for field in PLAN_FIELDS if getattr(saved, field) != getattr(derived, field)]
    return f"Its finding is {verdict.title!r}, which does not give its `{'`, `'.join(differing)}`." if differing else ""


def _under(config: Config, stopped: Collection[str], result: Result, issue: Issue) -> Result:
    """The result, less the labels and the type that triage would no longer set."""
    learned = config.learned_labels
    excluded = [*learned.exclude, *config.reserved_labels, *stopped]

    def is_wanted(pick: LabelPick) -> bool:
        if pick["source"] in LEARNED_SOURCES:
            is_listed = not learned.only or has_label(learned.only, pick["name"])
            return learned.apply and is_listed and is_learned(pick["name"], learned.include, excluded)
        return pick["name"] in config.described_labels

    now = without_picks(result)
    now.pop("only_suggest", None)
    if reason_to_skip(issue, config):
        now["triage_metadata"] = now["triage_metadata"] | {"skipped": True}
    if picks := list(filter(is_wanted, result.get("labels", ()))):
        now["labels"] = picks
    if (name := result.get("issue_type")) and name in (kind.type for kind in config.kinds.values()):
        now["issue_type"] = name
    if config.suggest_labels and (picks or "issue_type" in now):
        now["only_suggest"] = True
    return now
