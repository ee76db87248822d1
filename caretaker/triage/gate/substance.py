"""Weigh how much a report gives a maintainer to go on, and name what it lacks."""

import re
from typing import Literal

from caretaker.triage.gate.logs import FRAME
from caretaker.triage.gate.report import Report
from caretaker.triage.gate.rules import IDENTIFIER
from caretaker.triage.gate.words import EXPECTATION, LINK, SYMPTOM, TRIGGER, content_words

Gap = Literal["image_text", "steps", "actual", "expected", "version"]

_STEPS = re.compile(r"^[ \t]*+2[.)、．] ?\S", re.M)
_QUOTE = re.compile(r"""["“「«][^"“”「«\n]{3,200}["”」»]|(?<!\w)'[^'\n]{3,200}'(?!\w)""")
_ERROR = re.compile(r"[a-z](?:Error|Exception)\b|(?i:error|exception|panic|fatal)\W{0,2}[:\d]|\bE[A-Z]{4,}\b")
_VERSION = re.compile(r"\d\.\d|\bv\d|\b(?=[a-f]*\d)[\da-f]{7,40}\b")
_FEW_WORDS = 8


def substance(report: Report) -> int:
    """The count of different words, which means the same in every language, plus a bonus for specifics."""
    said = f"{report.subject}\n{report.prose}"
    if not _explains_itself(report):
        return 0
    specifics = (
        (10, report.pasted),
        (8, _STEPS.search(report.text)),
        (6, IDENTIFIER.search(said) or _QUOTE.search(said) or _ERROR.search(said)),
        (4, LINK.search(report.prose)),
        (3, TRIGGER.count(said)),
        (3, EXPECTATION.count(said)),
    )
    return len(content_words(said)) + sum(points for points, found in specifics if found)


def gaps(report: Report) -> list[Gap]:
    """What to ask for: three things at most, and none that the report holds."""
    said = f"{report.subject}\n{report.prose}"
    lacks: dict[Gap, bool] = {
        "image_text": report.has_image and not report.pasted,
        "steps": not _STEPS.search(report.text),
        "actual": not (report.has_image or _shows_failure(report)),
        "version": not _VERSION.search(LINK.sub("", f"{report.title}\n{report.text}")),
        "expected": not EXPECTATION.count(said) and not EXPECTATION.count(report.outline),
    }
    return [gap for gap, lacking in lacks.items() if lacking][:3]


def _shows_failure(report: Report) -> bool:
    return bool(_ERROR.search(f"{report.title}\n{report.text}") or FRAME.search(report.pasted))


def _explains_itself(report: Report) -> bool:
    """A title alone, a screenshot or a dump leaves a maintainer to guess what is wrong."""
    written = len(content_words(report.prose))
    if report.pasted:
        title = report.subject
        named = SYMPTOM.count(title) or IDENTIFIER.search(title) or len(content_words(title)) >= 4
        return bool(written >= 3 or named or _shows_failure(report))
    if report.has_image:
        return written >= _FEW_WORDS
    return bool(written or LINK.search(report.prose))
