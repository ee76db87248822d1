"""Tell whether a report gives a maintainer enough to go on, and name what it lacks."""

import math
import re
from typing import Literal

from caretaker.issues.frames import FRAME
from caretaker.issues.report import Report
from caretaker.issues.words import EXPECTATION, LINK, SYMPTOM, TRIGGER, Cue, content_words, sentences, words
from caretaker.triage.certain import IDENTIFIER, says_something

Gap = Literal["image_text", "steps", "actual", "expected", "version", "place"]

_PLEA = Cue("plea")
_GRIEVANCE = Cue("grievance")
_POINTER = Cue("pointer")
_CLAUSE_END = re.compile(r"[,;] |[，、；]")
_STEPS = re.compile(r"^[ \t]*+(?:[2２][.)、．）]|②) ?[^\s\d]|^[-*] [^:\n]+\n[-*] [^:\n]+$", re.M)
_QUOTE = re.compile(r"""["“「«][^"“”「«\n]{3,200}["”」»]|(?<!\w)'[^'\n]{3,200}'(?!\w)""")
_ERROR = re.compile(r"[a-z](?:Error|Exception)\b|(?i:error|exception|panic|fatal)\W{0,2}[:\d]|\bE[A-Z]{4,}\b")
_VERSION = re.compile(r"\d\.\d|\bv\d|\b(?=[a-f]{0,39}\d)[\da-f]{7,40}\b")
_VAGUE = frozenset(
    words(
        """not doesn't don't isn't can't cannot does do work works working broken anything nothing everything
        anymore again all just really need soon as possible can someone anyone why what how tried try still
        but now today yesterday app thing stuff wrong properly 不能 用了 能用 无法 使用 不了"""
    )
)
_FEW_WORDS = 6
_CAPTION = 8
_SENTENCE = 9
_MANY_WORDS = 25
_DUMP_CHARACTERS = 3_000


def plainly_thin(report: Report) -> bool | None:
    """Whether a report is too thin. None where that is not plain, and the fitted model has to weigh `signs`."""
    length = _length(report.wording)
    if not _explains_itself(report) or _only_complains(report):
        return True
    if length >= _MANY_WORDS or (report.pasted and shows_failure(report)):
        return False
    if length < _FEW_WORDS and not report.pasted and not IDENTIFIER.search(report.wording):
        return True
    # Short but specific, and more of an account than a call for help.
    calm = _PLEA.count(report.wording) <= length / 8
    specific = IDENTIFIER.search(report.prose) or _is_specific(report.wording) or _length(report.prose) >= _SENTENCE
    return False if _STEPS.search(report.text) or (calm and specific) else None


def supplies_details(reply: Report) -> bool:
    """Whether a reply makes up for a thin report, however little that report said."""
    prose = reply.prose
    if _STEPS.search(reply.text) or (reply.pasted and shows_failure(reply)):
        return True
    specific = reply.pasted or IDENTIFIER.search(prose) or _ERROR.search(prose) or TRIGGER.count(prose)
    return bool(specific) and _length(prose) >= _FEW_WORDS


def is_evidence(reply: Report) -> bool:
    """Whether a reply holds something that no courtesy or signature would."""
    shown = reply.has_image or "`" in reply.text or shows_failure(reply) or _STEPS.search(reply.text)
    return bool(shown) or any(TRIGGER.count(each) and SYMPTOM.count(each) for each in sentences(reply.prose))


def tells_of_problem(reply: Report) -> bool:
    return any(cue.count(reply.prose) for cue in (SYMPTOM, EXPECTATION, TRIGGER))


def signs(report: Report) -> dict[str, float]:
    """The shape of a report. It holds no word of it, so that it carries over to other languages."""
    length = _length(report.wording)
    return {
        "always": 1,
        "words": math.log1p(min(length, 60)),
        "title words": min(_length(report.subject), 7) / 3,
        "pleading": min(10 * _PLEA.count(report.wording) / (length + 5), 3),
        "pasted": bool(report.pasted),
        "identifier": bool(IDENTIFIER.search(report.wording)),
        "message": bool(_QUOTE.search(report.wording) or _ERROR.search(report.wording)),
        "link": report.has_attachment or bool(LINK.search(report.prose)),
        "trigger": bool(TRIGGER.count(report.wording)),
        "image": report.has_image,
    }


def gaps(report: Report) -> list[Gap]:
    """What to ask for: three things at most, and none that the report holds."""
    lacks: dict[Gap, bool] = {
        "image_text": report.has_image and not report.pasted,
        "steps": not _STEPS.search(report.text),
        "actual": not (report.has_image or shows_failure(report)),
        "version": not _VERSION.search(LINK.sub("", f"{report.title}\n{report.text}")),
        "expected": not EXPECTATION.count(f"{report.wording}\n{report.outline}"),
    }
    return [gap for gap, lacking in lacks.items() if lacking][:3]


def _length(text: str) -> float:
    """Count the different words that say something. Long ones count extra, as some languages join several."""
    return sum(max(1, len(word) / 7) for word in content_words(text) - _VAGUE)


def shows_failure(report: Report) -> bool:
    return bool(_ERROR.search(f"{report.title}\n{report.text}") or FRAME.search(report.pasted))


def _only_complains(report: Report) -> bool:
    """Whether next to nothing is left once the anger and the "see attached" are taken out."""
    wording = report.wording
    angry = _GRIEVANCE.count(wording)
    if not (angry or report.has_attachment or (report.has_image and _POINTER.count(wording))):
        return False
    names_code = IDENTIFIER.search(LINK.sub("", wording))
    if report.pasted or _STEPS.search(report.text) or shows_failure(report) or names_code:
        return False
    clauses = (part for line in wording.split("\n") for each in sentences(line) for part in _CLAUSE_END.split(each))
    account = "\n".join(clause for clause in clauses if _is_account(clause))
    if _is_specific(account):
        return _length(account) < _FEW_WORDS / 2
    return _length(account) < (2 * _SENTENCE if angry else _SENTENCE)


def _is_account(clause: str) -> bool:
    return _is_specific(clause) or not (_GRIEVANCE.count(clause) or _POINTER.count(clause))


def _is_specific(text: str) -> bool:
    return bool(EXPECTATION.count(text) or (TRIGGER.count(text) and SYMPTOM.count(text)))


def _explains_itself(report: Report) -> bool:
    """Whether it says what is wrong, as a title alone, a screenshot or a dump does not."""
    written = len(content_words(report.prose))
    if not report.pasted:
        points = report.has_attachment or LINK.search(report.prose)
        return written >= _CAPTION if report.has_image else bool(written or points)
    title = report.subject
    if SYMPTOM.count(report.wording) or IDENTIFIER.search(title) or len(content_words(title)) > 3:
        return True
    if len(report.text) > _DUMP_CHARACTERS and len(report.prose) < len(report.text) / 10:
        return says_something(title) and shows_failure(report)
    return written >= 3 or shows_failure(report)
