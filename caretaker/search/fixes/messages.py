"""What commit messages say outright: that they close an issue, mention it, or revert another commit."""

import re
from collections.abc import Sequence
from typing import Literal

from caretaker.domain.issue.closing import closed_by
from caretaker.domain.issue.issue import Issue
from caretaker.repo.changes import Change
from caretaker.repo.log import LoggedCommit

_REVERTED_ID = re.compile(r"(?i)\breverts? (?:commit )?([0-9a-f]{7})[0-9a-f]*\b")
_REVERTED_SUBJECT = re.compile(r'(?m)^(?:\* |\[[^\]\n]{1,20}\] )?Revert:? "(.+)"')
_PULL_NUMBER = re.compile(r" \(#\d+\)$")
_CLOCKS_DIFFER_BY = 24 * 3600


class Reverts:
    """Which of these changes, given newest first, were reverted. A revert that was itself reverted undoes nothing."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self._undone: dict[str, str] = {}
        awaited: dict[str, str] = {}
        for change in changes:
            for commit in change.commits:
                subject = change.subject if commit is change.head else commit.message.partition("\n")[0]
                by_id, by_subject = awaited.pop(commit.sha[:7], ""), awaited.pop(_PULL_NUMBER.sub("", subject), "")
                if by := by_id or by_subject:
                    self._undone[commit.sha] = by
                elif change.head.sha not in self._undone and "evert" in commit.message:
                    subjects = [_PULL_NUMBER.sub("", each) for each in _REVERTED_SUBJECT.findall(commit.message)]
                    awaited |= dict.fromkeys(_REVERTED_ID.findall(commit.message) + subjects, change.head.sha)

    def of(self, change: Change) -> str:
        """The later change that reverted this one, or a part of it."""
        reverts = (self._undone.get(commit.sha, change.head.sha) for commit in change.commits)
        return next((sha for sha in reverts if sha != change.head.sha), "")

    def stands(self, commit: LoggedCommit, change: Change) -> bool:
        """Whether the commit got through its own branch without being reverted."""
        return self._undone.get(commit.sha) != change.head.sha


def is_revert(change: Change) -> bool:
    return change.subject.startswith("Revert") or bool(_REVERTED_SUBJECT.match(change.subject))


def reference_to(issue: Issue, change: Change, reverts: Reverts) -> Literal["closes", "mentions", ""]:
    number = str(issue.ref.number)
    naming = [commit for commit in change.commits if number in commit.message and reverts.stands(commit, change)]
    # Before the issue was filed, its number meant something else, as in an earlier tracker.
    is_too_early = issue.created_at and change.head.time < issue.created_at.timestamp() - _CLOCKS_DIFFER_BY
    if not (naming and issue.ref.number) or is_too_early:
        return ""
    # A revert repeats the subject of what it undoes, with any promise in it.
    said = _REVERTED_SUBJECT.sub("", "\n".join(commit.message for commit in naming))
    if issue.ref.number in closed_by(said, issue.ref.repository):
        return "closes"
    repository = re.escape(issue.ref.repository)
    return "mentions" if re.search(rf"(?i)(?:(?<!\w)#|\bgh-|{repository}(?:#|/issues/)){number}\b", said) else ""
