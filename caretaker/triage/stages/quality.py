"""The first stage: is this a bug report that someone could start work on?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from caretaker.agent.events import Retried
from caretaker.agent.loop import ImagesRefused
from caretaker.agent.model import Schema
from caretaker.domain.config import Config
from caretaker.domain.errors import PromptFailed
from caretaker.domain.issue.issue import Issue
from caretaker.domain.verdict.plan import is_sorted_already
from caretaker.domain.verdict.result import Judgement, Metadata
from caretaker.issues.report import read_report
from caretaker.issues.templates import Templates
from caretaker.triage import labelling, sorted_by_people
from caretaker.triage.case import Case
from caretaker.triage.certain import certain_verdict
from caretaker.triage.context import issue, labels, project, threads
from caretaker.triage.stages.sources import confirm_duplicate, offered
from caretaker.triage.stages.stage import Stage

# The kinds that each quality rules out. Spam can pose as anything, and OK or NEEDS_INFO says nothing of a question.
_RULED_OUT = {
    "EMPTY": ("bug", "feature", "question", "task", "elsewhere"),
    "FEATURE": ("bug", "question", "task", "elsewhere"),
    "NEEDS_INFO": ("feature",),
    "OK": ("feature",),
}
_ASK_FOR_TEXT = "Thanks for the report. Could you put into text what the screenshot shows, and what led to it?"


class Quality(Stage[Judgement]):
    name = "quality"
    title = "Judging the report"
    sections = (
        project.name,
        issue.thread,
        issue.decision,
        issue.labels_so_far,
        labels.likely,
        labels.learned,
        threads.candidates,
    )

    def run(self, case: Case, ask: Callable[[], Judgement]) -> None:
        if reason := sorted_by_people.reason_to_skip(case.issue, case.workspace.config, case.settled.is_asked_for):
            case.result["triage_metadata"] = _metadata(Judgement("NEEDS_INFO", reason)) | {"skipped": True}
            return
        judgement = _consistent(certain_verdict(case.report, case.issue.replies) or case.attachments.verdict or ask())
        case.result["triage_metadata"] = _verdict(case, judgement)
        case.judgement = None if "contradictory" in case.verdict else judgement

    def offline(self, case: Case) -> Judgement:
        from caretaker.triage.offline.judge import judge, nothing_matches  # slow to load, and a model needs none of it

        report = case.attachments.pasted_into(case.report)
        judgement = judge(report, case.issue.replies, known_kind=case.known_kind)
        if judgement.kind in ("question", "task"):
            return replace(judgement, confident=False)  # advice, which never closes an issue
        needs_code = judgement.quality == "OK" and not judgement.sensitive
        is_unknown = needs_code and not case.leads.supported and not case.likely_fix
        return nothing_matches(report) if is_unknown else judgement

    def with_model(self, case: Case, converse: Callable[[], Any]) -> Judgement:
        case.workspace.index_in_background()
        case.search_ahead()
        try:
            judgement = Judgement(**{"labels": [], **converse()})
            return case.attachments.put_into_words(judgement)
        except ImagesRefused as refusal:
            case.emit(Retried(self.name, f"{refusal} The images are left out."))
            case.attachments.give_up_images()
        except PromptFailed as failure:
            if not case.similar:
                raise
            # The message quotes earlier issues, and one that always fails must not fail all that resemble it.
            case.emit(Retried(self.name, f"{failure} The earlier issues are left out."))
            case.similar = ()
        return self.with_model(case, converse)

    def prompt(self, config: Config) -> tuple[str, Schema]:
        return labelling.with_labels(*super().prompt(config), config)

    def check(self, case: Case, answer: dict[str, Any], is_last_try: bool) -> list[str]:
        """Send back a quality and a kind that rule each other out. If they stay so, a person decides."""
        quality, kind = answer["quality"], answer["kind"]
        if kind == "none":
            del answer["kind"]
        if kind not in _RULED_OUT.get(quality, ()) or answer.get("sensitive"):
            return []
        if not is_last_try:
            return [f"quality {quality} contradicts kind `{kind}`. Decide which is right, and change the other."]
        answer.update(quality="NEEDS_INFO", kind=None, confident=False, contradictory=True)
        answer["reasoning"] = f"The model contradicted itself, with {quality} and kind {kind}. {answer['reasoning']}"
        return []


def at_a_glance(filed: Issue, config: Config, templates: Templates) -> Metadata:
    """What the offline engine makes of an issue before it looks at the code."""
    from caretaker.triage.offline.judge import judge

    report = read_report(filed.title, filed.body, templates)
    known = sorted_by_people.kind_set_by_people(filed, config, templates)
    judgement = _consistent(certain_verdict(report, filed.replies) or judge(report, filed.replies, known_kind=known))
    verdict = _metadata(judgement if judgement.sensitive else sorted_by_people.defer(judgement, filed, known))
    if known:
        verdict["labelled_as"] = known
    left_alone = sorted_by_people.reason_to_skip(filed, config) or is_sorted_already(verdict, config)
    verdict["skipped"] = bool(left_alone or (filed.by_app and not config.allows_app(filed.author)))
    return verdict


def _verdict(case: Case, judgement: Judgement) -> Metadata:
    """The judgement, held to what people and earlier rounds have settled."""
    if judgement.sensitive:
        # Never OK, so that no plan exists for an embedding program to publish.
        return _metadata(replace(judgement, quality="NEEDS_INFO", comment=""))
    if case.settled.is_bug:
        judgement = replace(judgement, quality="OK", kind="bug")
    elif judgement.contradictory:
        return _metadata(judgement) | {"kind": "", "contradictory": True}
    elif judgement.quality == "EMPTY" and case.report.has_image:
        judgement = replace(judgement, quality="NEEDS_INFO", kind="bug", comment=judgement.comment or _ASK_FOR_TEXT)
    verdict = _metadata(sorted_by_people.defer(judgement, case.issue, case.known_kind))
    if case.known_kind:
        verdict["labelled_as"] = case.known_kind
    # Weak models fill in every field, so a number that was not offered is passed over.
    if (number := judgement.duplicate_of) and (match := confirm_duplicate(case, offered(case, number))):
        verdict["same_as"] = match
    return verdict


def _consistent(judgement: Judgement) -> Judgement:
    """Fill in the quality or the kind from the other. A model's contradictions have been dealt with before."""
    quality, kind = judgement.quality, judgement.kind
    if kind == "elsewhere" or (kind in ("question", "task") and quality != "SPAM"):
        return replace(judgement, quality="NEEDS_INFO")
    if quality in ("SPAM", "EMPTY"):
        return replace(judgement, kind=None)
    if quality == "FEATURE":
        return replace(judgement, kind="feature")
    return replace(judgement, kind="bug")


def _metadata(judgement: Judgement) -> Metadata:
    asks = judgement.quality == "NEEDS_INFO"
    verdict = Metadata(
        quality=judgement.quality,
        kind=judgement.kind or "",
        outcome="",
        reasoning=judgement.reasoning,
        comment=judgement.comment.strip() if asks else "",
        effort_estimate="",
        effort_reasoning="",
        confident=judgement.confident,
        sensitive=judgement.sensitive,
    )
    if asks and judgement.nothing_new:
        verdict["nothing_new"] = True
    return verdict
