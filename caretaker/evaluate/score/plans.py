"""Hold a plan against the fix that was merged."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from caretaker.domain.issue.history import Closer
from caretaker.evaluate.score.attribution import Attributed

# The words are those of `CommentWriter.describe_plan`.
_FILES = re.compile(r"^\*\*(?:Where to look|Leads)\*\*\n\n((?:- .*\n?)+)", re.MULTILINE)
_PATH = re.compile(r"/blob/\w+/([^\s#]+)")
_FOUND = "**Automatic triage.** The cause is a hypothesis"


class Planned(NamedTuple):
    outcome: str
    files: list[str]


def plan_of(issue: Attributed) -> Planned | None:
    """The issue's plan: from the record, or else from the last plan that was posted."""
    result = issue.record and issue.record.caretaker.result
    if result and (spec := result["workable_spec"]):
        outcome = result["triage_metadata"].get("outcome") or "suspected"
        return Planned(outcome, spec["implementation_plan"]["files_to_modify"])
    for event in reversed(issue.ours):
        if listed := _FILES.findall(event.text):
            outcome = "found" if _FOUND in event.text else "suspected"
            return Planned(outcome, list(map(unquote, _PATH.findall(listed[-1]))))
    return None


def is_touched(plan: Planned, fix: Closer, repository: str) -> bool | None:
    """Whether the fix changed a planned file, or None where too little is known of it."""
    if fix.repository.lower() != repository.lower():
        return False
    if set(plan.files) & set(fix.files or ()):
        return True
    return None if fix.files is None or fix.has_more_files else False
