"""Tell a bug from a feature request, a support question and a task."""

import re
from dataclasses import replace

from caretaker.domain.issue.kinds import IssueKind
from caretaker.issues.report import Report
from caretaker.issues.templates import gist
from caretaker.issues.words import BUG_SECTION, INQUIRY, SYMPTOM, WISH, Cue, content_words
from caretaker.triage.offline.classifier import Classifiers, features, question_cues
from caretaker.triage.offline.questions import language_of
from caretaker.triage.offline.substance import plainly_thin, shows_failure
from caretaker.triage.offline.tasks import is_task

_QUESTION_TAG = Cue("question_tag")
_ABOUT = Cue("question_title")
_FEATURE_TAG = re.compile(r"\W{0,3}(?:feature(?: request)?|enhancement|proposal)\W? ?[:\]]", re.I)
_BUG_TAG = re.compile(r"\W{0,3}bug(?: report)?\W? ?[:\]]", re.I)
_TAGS = re.compile(r"[\[【(（]([^\[\]【】()（）]{1,30})[\]】)）]|^([^:：]{1,30}?)(?:[:：]| [-–—] |$)")
_FORM_LEAD = re.compile(r"^\W*(?:(?:issue )?type\W+|(?:what is |what's |ask |describe )?(?:your|the|a) )?|\W{1,9}$")
_HOW_TO = re.compile(r"(?:\[[^\]]{0,40}\] ?)?how (?:(?:do|can|should) (?:i|we)\b|to\b.*\?)", re.I)
_HOW = re.compile(r"(?:\[[^\]]{0,40}\] ?)?(?:how|what|where)\b", re.I)
_HOW_TO_PAGE = re.compile(r"how to (?:guide|page|section|article|tutorial)", re.I)
_OPEN_QUESTION = re.compile(r"(?:why|what|where|which|does|do|can i)\b.*\?\W*$", re.I)
_QUESTION_END = re.compile(r"[?？]|か。|요\.")
_PLEA = re.compile(r"[?？]|help|question", re.I)
_DEFECT_TITLE = re.compile(
    r"crash|seg(?:mentation )?fault|panic|freez|leak|corrupt|regress|wrong|incorrect|deadlock", re.I
)
_DEFECT = re.compile(r"\b(?:i(?: would|['’]d)? expect|used to work|(?:is|be|like|found) (?:this |it )?a bug)", re.I)
_HOW_TO_FIX = re.compile(r"\bhow (?:(?:can|do|should) (?:i|we)|to) (?:fix|solve|resolve) (?:this|it|that)\b", re.I)
_FEATURE_FORM = re.compile(
    r"^\W{0,9}(?:(?:issue )?type\W{1,5}|(?:please )?descri\w+ the |is your )?"
    r"feature(?: request\b| and\b| you|\W{0,9}$)",
    re.I | re.M,
)
_STEPS_LABEL = re.compile(r"^\W{0,9}(?:steps|(?:how )?to reproduce|reproduc)", re.I | re.M)


def issue_kind(report: Report, model: Classifiers) -> IssueKind:
    written = f"{report.title}\n{report.prose}"
    if _FEATURE_TAG.match(report.title):
        return "feature"
    if _filed_as_question(report):
        return "question"
    if is_task(report):
        return "task"
    asks = _only_asks(report)
    if language_of(written) != "en":
        # The classifiers have only read English.
        wishes = _wishes(report) + bool(_FEATURE_FORM.search(report.text))
        return "feature" if wishes > SYMPTOM.count(written) else "question" if asks else "bug"
    if not report.prose and not report.pasted and len(content_words(report.subject)) < 3:
        return "question" if asks else "bug"
    found = features(report)
    if model.feature.accepts(found) and _is_wish(report, model):
        return "question" if asks and _title_asks(report.title) and not _proposes(report) else "feature"
    if asks:
        return "question"
    if _wishes(report) and not SYMPTOM.count(written):
        return "feature"
    return "question" if _may_ask(report) and model.question.accepts(found | question_cues(report)) else "bug"


def _filed_as_question(report: Report) -> bool:
    """Whether a tag in the title, a form's heading or its answer to "Type" calls it a question."""
    tags = [(inner or lead).strip(" ❓❔?") for inner, lead in _TAGS.findall(report.title[:300])]
    # "[Support]" is as often the name of a component.
    if any(_QUESTION_TAG.is_all_of(tag) and (tag.lower() != "support" or "?" in report.title) for tag in tags):
        return True
    named = (_FORM_LEAD.sub("", gist(line[:80])) for line in report.outline.split("\n"))
    return not BUG_SECTION.count(report.outline) and any(
        _QUESTION_TAG.is_all_of(name) and name not in ("questions", "support") for name in named
    )


def _wishes(report: Report) -> int:
    """Count the wishes, less those under "Expected" in a bug report, which are often worded so."""
    written = f"{report.title}\n{report.prose}"
    in_bug_report = report.expected != report.prose or BUG_SECTION.count(report.outline) or report.pasted
    return WISH.count(written) - (WISH.count(report.expected) if in_bug_report else 0)


def _only_asks(report: Report) -> bool:
    """Whether the reporter asks how to do something, and tells of nothing that is broken."""
    title, in_bug_form = report.title, BUG_SECTION.count(report.outline)
    if _HOW_TO.match(title) or _ABOUT.count(title):
        return True
    if _BUG_TAG.match(title) or SYMPTOM.count(title) or in_bug_form:
        return False
    if INQUIRY.count(title) and not _HOW_TO_PAGE.search(title):
        return True
    asks = _OPEN_QUESTION.match(title) or (INQUIRY.count(report.prose) and _QUESTION_END.search(report.prose))
    return bool(asks) and not (SYMPTOM.count(report.prose) or shows_failure(report))


def _title_asks(title: str) -> bool:
    """Whether the title is a question. "Is there a way" or "Is it possible" as often begins a request."""
    return bool(_ABOUT.count(title) or _OPEN_QUESTION.match(title) or _HOW.match(title))


def _proposes(report: Report) -> bool:
    """Whether the reporter says outright that something new is wanted."""
    return bool(WISH.count(f"{report.title}\n{report.prose}") or _FEATURE_FORM.search(report.text))


def _may_ask(report: Report) -> bool:
    """Whether it is not plainly a report. The classifier alone takes any newcomer's tone for a question."""
    written = f"{report.title}\n{report.prose}"
    if INQUIRY.count(report.title):
        return not _HOW_TO_PAGE.search(report.title)
    if _DEFECT_TITLE.search(report.title) or _DEFECT.search(report.prose):
        return False
    if _HOW_TO_FIX.search(report.prose) and report.pasted and (shows_failure(report) or SYMPTOM.count(written)):
        return False
    # Projects label "it doesn't work, please help" a question, but it is better answered by asking for more.
    return bool(INQUIRY.count(written) or (not plainly_thin(report) and (report.outline or _PLEA.search(written))))


def _is_wish(report: Report, model: Classifiers) -> bool:
    """Whether a report that reads as a request still does without what it says under "Expected"."""
    if not (WISH.count(report.expected) and _STEPS_LABEL.search(report.text)):
        return True
    expected = set(report.expected.split("\n"))
    prose, text = (
        "\n".join(line for line in part.split("\n") if line.strip() not in expected)
        for part in (report.prose, report.text)
    )
    return model.feature.accepts(features(replace(report, prose=prose, text=text)))
