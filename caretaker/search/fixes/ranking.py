"""Put landings in order, by how well they match an issue and by what they and the issue say outright."""

import re
from collections.abc import Sequence

import numpy as np

from caretaker.domain.issue.issue import Issue
from caretaker.repo.landings import Landing
from caretaker.search.fixes.claims import Reverts, claim_of, is_revert
from caretaker.search.fixes.found import RankedCommit, Regression, shown
from caretaker.search.fixes.signals import Comparison
from caretaker.search.fixes.weights import FixWeights

_CLAIMS = {
    "closes": (1.0, "it says that it closes this issue"),
    "mentions": (0.25, "it mentions this issue"),
    "": (0, ""),
}
"""The least that a commit scores for each, and the reason."""
_DOUBTED = 0.2
"""What is left of a score when there is a reason against the commit."""
_CONTENDERS = 50
_COMMIT_ID = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{0,57}\b")


class Objections:
    """Reasons not to take a commit for the fix, however well it matches."""

    def __init__(self, issue: Issue, reverts: Reverts, regression: Regression | None) -> None:
        self.issue, self.reverts = issue, reverts
        self._named = set(_COMMIT_ID.findall(issue.body))
        self._released = regression.broken if regression else None
        self._suspects = {each.sha for each in regression.suspects} if regression else set()

    def to(self, landing: Landing, closes: bool) -> str:
        if revert := self.reverts.of(landing):
            return f"{revert[:12]} reverted it"
        if self.issue.reopened_at and landing.head.time <= self.issue.reopened_at.timestamp():
            return "the issue has been reopened"
        if closes:
            return ""
        if self._released and any(commit.sha in self._suspects for commit in landing.commits):
            return f"it is in {self._released}, which has the fault"
        if any(commit.sha[:7] in self._named for commit in landing.commits):
            return "the report already names it"
        # It matches just as well when it takes a fix out again.
        return "it is a revert" if is_revert(landing) else ""


def rank(
    landings: Sequence[Landing], comparison: Comparison, objections: Objections, weights: FixWeights, top: int
) -> list[RankedCommit]:
    odds = weights.odds(comparison.signals) * comparison.matches
    claims = {at: c for at, each in enumerate(landings) if (c := claim_of(each, objections.issue, objections.reverts))}
    best = np.argsort(-odds.astype(np.float32), kind="stable")[: min(top + _CONTENDERS, np.count_nonzero(odds))]
    against = {at: objections.to(landings[at], claims.get(at) == "closes") for at in (*claims, *best.tolist())}
    rival = max((odds[at] for at in against if not against[at]), default=0)
    scored = []
    for at, objection in against.items():
        closes = claims.get(at) == "closes"
        least, said = _CLAIMS[claims.get(at, "")]
        share = float(odds[at] / (1 + max(rival, odds[at])))
        is_strong = not objection and (closes or share >= weights.strong)
        score = (least + (1 - least) * share) * (_DOUBTED if objection else 1)
        scored.append(((is_strong, score), at, said, objection))

    ranked = []
    for (is_strong, score), at, said, objection in sorted(scored, key=lambda each: each[0], reverse=True)[:top]:
        why = "; ".join(filter(None, [said, *comparison.reasons(at)])) or "it is near the located code"
        why += f"; but {objection}" * bool(objection)
        head = landings[at].head
        ranked.append(RankedCommit(head.sha, shown(landings[at].subject), head.date, why, score, is_strong))
    return ranked
