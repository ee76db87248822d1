"""Decide what a result means for the issue: its status, labels, comment and ready event."""

from dataclasses import dataclass, replace

from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import repeats_type
from caretaker.domain.text.marker import AUTOMATIC
from caretaker.domain.text.secrets import mask
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.holds import Facts, why_held
from caretaker.domain.verdict.result import (
    DEFAULT_QUESTIONS,
    LEARNED_SOURCES,
    LabelPick,
    Metadata,
    Result,
    has_only_leads,
)
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, NEEDS_HUMAN, TRIAGED
from caretaker.domain.verdict.table import ANSWERED, LEFT_ALONE, Verdict, verdict_for


@dataclass(frozen=True)
class Plan:
    """What an issue is to get."""

    status: str
    result: Result | None = None
    labels: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    comment: str = ""
    questions: str = ""
    """The comment without its footer, if it asks the reporter something."""
    ready: bool = False
    reason: str = ""
    """Why it goes to a person, or is left alone. Stored, never posted."""
    verdict: str = ""
    held: str = ""
    """Why there is a spec but no ready event."""
    title: str = ""
    url: str = ""
    """These two are the issue's, for the ready event."""
    hold_labels: list[str] | None = None
    """The config's, for the check just before sending."""

    @property
    def mark(self) -> str:
        """The label that stands for a verdict which turns the issue away."""
        return "".join(self.labels[:1]) if self.status not in (TRIAGED, NEEDS_HUMAN) else ""

    @property
    def picks(self) -> list[LabelPick]:
        """The project's own labels, which go with the verdict's."""
        return self.result.get("labels", []) if self.result else []

    @property
    def all_labels(self) -> tuple[str, ...]:
        """Every label that is set: the verdict's, and the picks unless they are only suggested."""
        picks = () if self.result and self.result.get("only_suggest") else self.picks
        return _named(*self.labels, *(pick["name"] for pick in picks))

    @property
    def issue_type(self) -> str:
        return self.result.get("issue_type", "") if self.result else ""


def without_picks(result: Result) -> Result:
    rest = result.copy()
    rest.pop("labels", None)
    rest.pop("issue_type", None)
    return rest


def hand_over_plan(reason: str, label: str, result: Result | None = None) -> Plan:
    return Plan(NEEDS_HUMAN, result, _named(label), reason=reason)


def make_plan(issue: Issue, result: Result, config: Config, writer: CommentWriter) -> Plan:
    verdict = verdict_for(result["triage_metadata"])
    if verdict.status == TRIAGED:
        return _accept(issue, result, config, writer)
    plan = _turn_away(verdict, issue, result, config, writer)
    plan = replace(plan, verdict=plan.verdict or verdict.name)
    may_post = result["triage_metadata"]["confident"] and not (issue.by_maintainer or issue.by_app)
    is_posted = may_post and "draft" in result and verdict.draft in config.replies.post
    return posting_draft(plan, config) if is_posted else plan


def posting_draft(plan: Plan, config: Config) -> Plan:
    """The plan with its draft posted. That settles the issue, unless it is a question or awaits a decision."""
    assert plan.result
    comment = _join(plan.result["draft"]["text"], plan.comment, AUTOMATIC)
    if verdict_for(plan.result["triage_metadata"]).draft in ("question", "needs_decision"):
        return replace(plan, comment=comment)
    return Plan(LABELED, plan.result, _named(config.labels[ANSWERED]), comment=comment, verdict=ANSWERED)


def words_for(verdict: Verdict, result: Result, config: Config, writer: CommentWriter) -> str:
    """The config's comment for the verdict, with its blanks filled in."""
    return writer.fill(config.comments[verdict.comment[0]], result) if verdict.comment else ""


def is_sorted_already(found: Metadata, config: Config) -> bool:
    """Whether people have said what the issue is, so that it is not for triage to mark it to be closed."""
    return "labelled_as" in found and config.verdicts.get(verdict_for(found).name) == "auto-close"


def _turn_away(verdict: Verdict, issue: Issue, result: Result, config: Config, writer: CommentWriter) -> Plan:
    """The plan for any verdict but an accepted bug."""
    found, labels = result["triage_metadata"], config.labels
    handling, text = config.verdicts.get(verdict.name), words_for(verdict, result, config, writer)
    # A verdict with words of its own for the result posts only a reply that the project has written.
    reply = text if verdict.says and not issue.by_maintainer else ""

    def to_person(because: str = "") -> Plan:
        return hand_over_plan(f"{verdict.why} {because}".strip(), labels["needs_human"], result)

    def left_alone(because: str, picks: list[LabelPick] | None = None) -> Plan:
        kept = without_picks(result)
        if picks:
            kept["labels"] = picks
        return Plan(LABELED, kept, reason=f"{verdict.why} {because}", verdict=LEFT_ALONE)

    if verdict.name == LEFT_ALONE:
        return Plan(LABELED, without_picks(result))
    if verdict.status == NEEDS_HUMAN:
        return to_person()
    if is_sorted_already(found, config):
        return left_alone("People have sorted it already, so it is left alone.")
    if issue.by_maintainer and (handling == "auto-close" or verdict.name == "needs_info"):
        # Its subject is the same whatever the finding, and a maintainer's bug would get these too.
        learned = [pick for pick in result.get("labels", []) if pick["source"] in LEARNED_SOURCES]
        return left_alone("A maintainer filed it, so it is left alone.", learned)
    if handling == "human" or (handling == "ask" and config.verdicts["needs_info"] == "human"):
        return replace(to_person("The config leaves that to a person."), comment=reply)
    if handling == "auto-close":
        if not found["confident"]:
            return to_person("The engine is not sure.")
        return Plan(AUTO_CLOSE, result, _named(labels["auto_close"]), comment=text or verdict.says)
    questions = ""
    if handling == "ask":
        if issue.by_app or issue.by_maintainer:
            return to_person("Its author is not one to ask.")
        questions = text or writer.clean(found["comment"]) or DEFAULT_QUESTIONS
        text = _join(questions, config.comments["questions_footer"])
    elif handling == "label":
        text = reply
    label = labels.get(verdict.name, "")
    label = "" if repeats_type(label, issue.type) else label
    return Plan(verdict.status, result, _named(label), comment=text, questions=questions)


def _accept(issue: Issue, result: Result, config: Config, writer: CommentWriter) -> Plan:
    found = result["triage_metadata"]
    link = ""
    if match := found.get("same_as"):
        link = writer.fill(config.comments["regression" if match.get("was_fixed") else "related"], result)
    areas = config.areas_of(result["workable_spec"]["implementation_plan"]["files_to_modify"])
    effort, described = "", ""
    if not has_only_leads(result):
        effort = config.labels[found["effort_estimate"].lower()]
        described = writer.describe_plan(result, config.mention_owners) if config.post_plan else ""
    labels = _named(effort, *areas)
    # The labels are set before the ready event leaves, so they hold it as a person's would.
    picks = () if result.get("only_suggest") else (pick["name"] for pick in result.get("labels", ()))
    held = why_held(Facts(replace(issue, labels=(*issue.labels, *labels, *picks)), result, config))
    return Plan(
        TRIAGED,
        result,
        labels,
        rivals=config.effort_labels,
        comment=_join(link, described),
        verdict="ok",
        ready=not held,
        held=held,
        title=mask(issue.title, writer.secrets),
        url=writer.address(issue.ref),
        hold_labels=config.hold.labels,
    )


def _named(*labels: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, labels)))


def _join(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
