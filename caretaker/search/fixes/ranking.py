"""Put changes in order, by how well they match an issue and by what they and the issue say outright."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from caretaker.domain.issue.issue import Issue
from caretaker.repo.changes import Change
from caretaker.search.files.index.postings import Floats
from caretaker.search.files.weights import Linear
from caretaker.search.fixes.found import RankedCommit, Regression, shown
from caretaker.search.fixes.messages import Reverts, is_revert, reference_to
from caretaker.search.fixes.signals import Comparison

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
"""Its model `fix` weighs the signals and a `bias`, and its threshold is the least score of a strong match."""
_FITTED_AMONG = 500
"""How many commits each issue was held against in fitting."""
_GROWTH, _FEWEST = 2 / 3, 40
"""With these, false alarms change little between 40 commits and 5,000."""
_REFERENCES = {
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

    def to(self, change: Change, closes: bool) -> str:
        if revert := self.reverts.of(change):
            return f"{revert[:12]} reverted it"
        if self.issue.reopened_at and change.head.time <= self.issue.reopened_at.timestamp():
            return "the issue has been reopened"
        if closes:
            return ""
        if self._released and any(commit.sha in self._suspects for commit in change.commits):
            return f"it is in {self._released}, which has the fault"
        if any(commit.sha[:7] in self._named for commit in change.commits):
            return "the report already names it"
        # It matches just as well when it takes a fix out again.
        return "it is a revert" if is_revert(change) else ""


def odds_of(model: Linear, signals: Mapping[str, Floats]) -> Floats:
    """The odds of each change being the fix, against there being none."""
    totals = model.score({**signals, "bias": 1})
    # A longer history has more chance likenesses, so each must count for less.
    odds: Floats = np.exp(totals) / (max(len(totals), _FEWEST) / _FITTED_AMONG) ** _GROWTH
    return odds


def rank(
    changes: Sequence[Change], comparison: Comparison, objections: Objections, model: Linear, top: int
) -> list[RankedCommit]:
    odds = odds_of(model, comparison.signals) * comparison.matches
    issue, reverts = objections.issue, objections.reverts
    references = {at: kind for at, each in enumerate(changes) if (kind := reference_to(issue, each, reverts))}
    best = np.argsort(-odds.astype(np.float32), kind="stable")[: min(top + _CONTENDERS, np.count_nonzero(odds))]
    against = {at: objections.to(changes[at], references.get(at) == "closes") for at in (*references, *best.tolist())}
    rival = max((odds[at] for at in against if not against[at]), default=0)
    scored = []
    for at, objection in against.items():
        closes = references.get(at) == "closes"
        least, said = _REFERENCES[references.get(at, "")]
        share = float(odds[at] / (1 + max(rival, odds[at])))
        is_strong = not objection and (closes or share >= model.threshold)
        score = (least + (1 - least) * share) * (_DOUBTED if objection else 1)
        scored.append(((is_strong, score), at, said, objection))

    ranked = []
    for (is_strong, score), at, said, objection in sorted(scored, key=lambda each: each[0], reverse=True)[:top]:
        why = "; ".join(filter(None, [said, *comparison.reasons(at)])) or "it is near the located code"
        why += f"; but {objection}" if objection else ""
        head = changes[at].head
        ranked.append(RankedCommit(head.sha, shown(changes[at].subject), head.date, why, score, is_strong))
    return ranked
