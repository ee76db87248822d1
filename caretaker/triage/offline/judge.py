"""The offline engine's verdict, from rules and small fitted classifiers."""

from collections.abc import Sequence
from dataclasses import replace

from caretaker.domain.issue.issue import Reply
from caretaker.domain.issue.kinds import IssueKind
from caretaker.domain.verdict.result import Judgement
from caretaker.issues.report import Report
from caretaker.issues.words import INQUIRY, SYMPTOM, content_words
from caretaker.triage.certain import is_bare, says_something
from caretaker.triage.offline.answers import own_words, read_answer, read_reply
from caretaker.triage.offline.classifier import Classifiers, shipped_classifiers
from caretaker.triage.offline.kinds import issue_kind
from caretaker.triage.offline.questions import ask
from caretaker.triage.offline.substance import Gap, gaps, plainly_thin, shows_failure, signs, supplies_details
from caretaker.triage.offline.tasks import is_task
from caretaker.triage.offline.threats import advertises, instructs_the_agent, reports_security_hole

_READS_AS = {
    "feature": "It reads as a request for something new.",
    "question": "It reads as a request for help.",
    "task": "It reads as a task or a tracking issue.",
}


def judge(
    report: Report, replies: Sequence[Reply], model: Classifiers | None = None, *, known_kind: IssueKind | None = None
) -> Judgement:
    """Judge a report and its replies.

    `model` lets the benchmark put one that has not seen the report in place of the shipped one.
    `known_kind` is what people have labelled the issue as.
    """
    model = model or shipped_classifiers()
    written = own_words(replies)
    everything = _joined(report, [read_reply(text) for text in written])
    if reports_security_hole(everything):
        return Judgement("NEEDS_INFO", "It reads as a report of a security hole.", sensitive=True)
    if instructs_the_agent(everything):
        return Judgement("SPAM", "The text gives orders to the triage agent.", confident=False)
    if not known_kind and advertises(report):
        return Judgement("SPAM", "It reads as advertising.", confident=False)
    if not known_kind and not replies and _says_nothing(report):
        return Judgement("EMPTY", "Neither the title nor the body names a problem.")

    answers = [read_answer(text) for text in written]
    thread, answered = _joined(report, answers), any(map(supplies_details, answers))
    kind = known_kind or issue_kind(thread, model)
    if kind == "question" and not known_kind and answers and _was_asked_for_more(report, answers, model):
        kind = "bug"
    if kind != "bug":
        reasoning = f"People have already set its kind: {kind}." if known_kind else _READS_AS[kind]
        if kind == "feature":
            return Judgement("FEATURE", reasoning, confident=False, kind=kind)
        return Judgement("NEEDS_INFO", reasoning, kind=kind)
    if _is_thin(thread, model) and not answered and (lacking := gaps(thread)):
        return _asking(report, lacking, "The report gives too little to look for a cause.")
    return Judgement("OK", "It reads as a bug report with enough to go on.", kind="bug")


def nothing_matches(report: Report) -> Judgement:
    """The verdict on a sound bug report that leads to no file."""
    lacking: list[Gap] = ["place"] if shows_failure(report) else ["place", "actual"]
    return _asking(report, lacking, "It reads as a bug report, but nothing in it matches the repository's files.")


def _asking(report: Report, lacking: Sequence[Gap], reasoning: str) -> Judgement:
    return Judgement("NEEDS_INFO", reasoning, ask(lacking, report.wording), kind="bug")


def _joined(report: Report, answers: Sequence[Report]) -> Report:
    parts = [report, *answers]
    return replace(
        report,
        text="\n".join(part.text for part in parts),
        prose="\n".join(part.prose for part in parts if part.prose),
        expected="\n".join(part.expected for part in parts if part.expected),
        pasted="\n".join(part.pasted for part in parts if part.pasted),
        outline="\n".join(part.outline for part in parts if part.outline),
        has_image=any(part.has_image for part in parts),
        has_attachment=any(part.has_attachment for part in parts),
    )


def _says_nothing(report: Report) -> bool:
    # "It crashes" is a poor report, but somebody meant it.
    meant = SYMPTOM.count(report.wording) or says_something(report.wording) or is_task(report)
    return is_bare(report) and len(content_words(report.wording)) < 2 and not meant


def _was_asked_for_more(report: Report, answers: Sequence[Report], model: Classifiers) -> bool:
    """Whether the answers are to our own questions, so that a "please help" before them makes it no question."""
    return issue_kind(report, model) == "bug" and not any(INQUIRY.count(answer.prose) for answer in answers)


def _is_thin(report: Report, model: Classifiers) -> bool:
    plain = plainly_thin(report)
    return model.thin.accepts(signs(report)) if plain is None else plain
