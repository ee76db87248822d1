"""Rank the earlier issues that an issue may duplicate."""

from collections.abc import Sequence
from dataclasses import dataclass

from caretaker.domain.issue import Issue


@dataclass(frozen=True)
class Similar:
    issue: Issue
    score: float
    strong: bool


class SimilarIndex:
    def __init__(self, issues: Sequence[Issue]) -> None:
        self._issues = issues

    def rank(self, issue: Issue, top: int = 5) -> list[Similar]:
        words = set(issue.title.lower().split())
        found = []
        for other in self._issues:
            theirs = set(other.title.lower().split())
            if words & theirs and (issue.ref.number == 0 or other.ref.number < issue.ref.number):
                score = len(words & theirs) / len(words | theirs)
                found.append(Similar(other, score, score > 0.5))
        return sorted(found, key=lambda match: -match.score)[:top]
