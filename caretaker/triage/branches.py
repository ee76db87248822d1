"""Notice that a report is about another branch than the one that was explored."""

import re

from caretaker.triage.case import Case

_NUMBER = r"v?\d{1,4}(?:[._-](?:\d{1,4}|x)){0,2}"
_LINE = r"(?:releases?|stable|maint(?:enance)?|support|lts)"
_RELEASE = rf"{_LINE}[/_-]{_NUMBER}|{_NUMBER}[/_-]{_LINE}|v\d{{1,3}}|v?\d{{1,4}}(?:\.(?:\d{{1,4}}|x)){{1,2}}|stable|lts"
_USUAL_DEFAULTS = ("main", "master", "trunk")
_NAME = rf"(?<![\w./-])({_RELEASE}|{'|'.join(_USUAL_DEFAULTS)})(?![\w/-]|\.\w)"
_BRANCH = re.compile(rf"""{_NAME}[`'"*]{{0,2}} (?:release )?branch\b|\bbranch[\s:`'"*]{{1,6}}{_NAME}""", re.I | re.A)


def branch_note(case: Case) -> str:
    """A sentence for the plan, if the report names a branch of releases and not the one that was explored."""
    named = [before or after for before, after in _BRANCH.findall(f"{case.report.title}\n{case.text}")]
    ours = case.workspace.branch
    others = [name for name in named if ours or name.lower() not in _USUAL_DEFAULTS]
    if not others or ours.lower() in map(str.lower, named):
        return ""
    explored = f"`{ours}`" if ours else "the default branch" if case.workspace.is_fetched else "the given checkout"
    return f"The report names the branch `{others[0]}`, but this plan was made from {explored}. Check that it fits."
