"""What commits say outright: that they close an issue, mention it, or revert another commit."""

import re
from collections.abc import Sequence
from typing import Literal

from caretaker.domain.issue.closing import closed_by
from caretaker.domain.issue.issue import Issue
from caretaker.repo.landings import Landing, LoggedCommit

_REVERTED_ID = re.compile(r"(?i)\breverts? (?:commit )?([0-9a-f]{7})[0-9a-f]*\b")
_REVERTED_SUBJECT = re.compile(r'(?m)^(?:\* |\[[^\]\n]{1,20}\] )?Revert:? "(.+)"')
_PULL_NUMBER = re.compile(r" \(#\d+\)$")
_CLOCKS_DIFFER_BY = 24 * 3600


class Reverts:
    """Landings must come newest first. A revert that was itself reverted undoes nothing."""

    def __init__(self, landings: Sequence[Landing]) -> None:
        self._undone: dict[str, str] = {}
        awaited: dict[str, str] = {}
        for landing in landings:
            for commit in landing.commits:
                subject = landing.subject if commit is landing.head else commit.message.partition("\n")[0]
                by_id, by_subject = awaited.pop(commit.sha[:7], ""), awaited.pop(_PULL_NUMBER.sub("", subject), "")
                if by := by_id or by_subject:
                    self._undone[commit.sha] = by
                elif landing.head.sha not in self._undone and "evert" in commit.message:
                    subjects = [_PULL_NUMBER.sub("", each) for each in _REVERTED_SUBJECT.findall(commit.message)]
                    awaited |= dict.fromkeys(_REVERTED_ID.findall(commit.message) + subjects, landing.head.sha)

    def of(self, landing: Landing) -> str:
        """The later landing that reverted this one, or a part of it."""
        reverts = (self._undone.get(commit.sha, landing.head.sha) for commit in landing.commits)
        return next((sha for sha in reverts if sha != landing.head.sha), "")

    def stands(self, commit: LoggedCommit, landing: Landing) -> bool:
        """False for one that was reverted on its own branch."""
        return self._undone.get(commit.sha) != landing.head.sha


def is_revert(landing: Landing) -> bool:
    return landing.subject.startswith("Revert") or bool(_REVERTED_SUBJECT.match(landing.subject))


def claim_of(landing: Landing, issue: Issue, reverts: Reverts) -> Literal["closes", "mentions", ""]:
    number = str(issue.ref.number)
    naming = [commit for commit in landing.commits if number in commit.message and reverts.stands(commit, landing)]
    # Before the issue was filed, its number meant something else, as in an earlier tracker.
    is_too_early = issue.created_at and landing.head.time < issue.created_at.timestamp() - _CLOCKS_DIFFER_BY
    if not (naming and issue.ref.number) or is_too_early:
        return ""
    # A revert repeats the subject of what it undoes, with any promise in it.
    said = _REVERTED_SUBJECT.sub("", "\n".join(commit.message for commit in naming))
    if issue.ref.number in closed_by(said, issue.ref.repository):
        return "closes"
    repository = re.escape(issue.ref.repository)
    return "mentions" if re.search(rf"(?i)(?:(?<!\w)#|\bgh-|{repository}(?:#|/issues/)){number}\b", said) else ""
