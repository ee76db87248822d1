"""Recognise a tracking issue or a task, which reports no problem of its own."""

import re

from caretaker.issues.report import Report
from caretaker.issues.words import SYMPTOM

# "Mouse tracking issue" is a bug, so the phrase has to stand apart.
_TRACKING = re.compile(
    r"(?:^\W{0,3}|[(\[]|[:–—-] )(?:meta[ -])?(?:tracking|umbrella|meta)[ -]?(?:issue|bug)"
    r"(?: for\b| ?[:)\]–—-]|\W{0,3}$)",
    re.I,
)
_TAG = re.compile(
    r"\W{0,3}(?:\[(?:task|epic|meta|tracking|tracker|umbrella|chore|roadmap)\]|(?:task|epic|tracking|chore|roadmap):"
    r"|release checklist)",
    re.I,
)
_PLAN = re.compile(r"\b(?:tracking issue|roadmap|checklist|(?:release|iteration) plan)\W{0,3}$", re.I)
_ITEM = re.compile(r"^[ \t]*+[-*+] \[[ xX]\] (.*)", re.M)
_REFERENCE = re.compile(r"#\d+\b|/(?:issues|pull)/\d")
_PLEDGE = re.compile(r"I\b")
_FEWEST_ITEMS = 3


def is_task(report: Report) -> bool:
    if _TRACKING.search(report.title):
        return True
    if SYMPTOM.count(report.title):
        return False
    items = [item for item in _ITEM.findall(report.text) if _REFERENCE.search(item) and not _PLEDGE.match(item)]
    reports_problem = report.expected or report.pasted or SYMPTOM.count(report.prose)
    if _TAG.match(report.title):
        # A project may also have a part called "task" or "tracker".
        return bool(items) or not reports_problem
    if items and _PLAN.search(report.title):
        return True
    return len(items) >= max(_FEWEST_ITEMS, len(report.prose.splitlines())) and not reports_problem
