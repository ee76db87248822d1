"""Put changes in order, by how well they match an issue and by what they and the issue say outright."""

import re
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import kind_named
from caretaker.repo.changes import Change
from caretaker.repo.history import COMMIT_ID, own_pull, pulls_named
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
_BEFORE_FILING = 0.1
"""What is left of the odds of a commit that is older than the issue, since few reports are of a bug that is fixed."""
_MOST_FIXED, _HALF_WAY = 0.5, 180 * 24 * 3600
"""The chance that is allowed for a very old issue being fixed unawares, and the age at which it is half of that."""
_TITLE_TAG = re.compile(r"\W{0,3}([\w ]{1,20})[:\])]")


class Running(NamedTuple):
    """The reporter's build, and the commits that it lacks."""

    name: str
    lacks: Container[str]


class Objections:
    """Reasons not to take a commit for the fix, however well it matches."""

    def __init__(self, issue: Issue, reverts: Reverts, regression: Regression | None, running: Running | None) -> None:
        self.issue, self.reverts, self._running = issue, reverts, running
        self.filed = issue.created_at.timestamp() if issue.created_at else None
        replies = "\n".join(reply.body for reply in issue.replies if reply.role == "reporter")
        self._in_report, self._in_replies = (
            {each[:7] for each in COMMIT_ID.findall(text.lower())} for text in (f"{issue.title}\n{issue.body}", replies)
        )
        self._pulls = set(pulls_named(issue.body, issue.ref.repository))
        tag = _TITLE_TAG.match(issue.title)
        self._is_request = kind_named([issue.type, *issue.labels, tag[1] if tag else ""]) == "feature"
        self._released = regression.broken if regression else None
        self._suspects = {each.sha for each in regression.suspects} if regression else set()

    def is_blamed(self, change: Change) -> bool:
        """Whether the reporter names it, as after bisecting. In a reply, one newer than the issue may be the fix."""
        is_older = self.filed is None or change.head.time <= self.filed
        named = self._in_report | self._in_replies if is_older else self._in_report
        is_pull_named = is_older and own_pull(change.head) in self._pulls
        return is_pull_named or any(commit.sha[:7] in named for commit in change.commits)

    def to(self, change: Change, closes: bool) -> str:
        if revert := self.reverts.of(change):
            return f"{revert[:12]} reverted it"
        if self.issue.reopened_at and change.head.time <= self.issue.reopened_at.timestamp():
            return "the issue has been reopened"
        if self._running and change.head.sha not in self._running.lacks:
            return f"it is in {self._running.name}, which has the fault"
        if closes:
            return ""
        if self._released and any(commit.sha in self._suspects for commit in change.commits):
            return f"it is in {self._released}, which has the fault"
        if self._is_request:
            return "the issue asks for a feature"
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
    unawares = 0.0
    if objections.filed is not None:
        odds *= np.where([each.head.time < objections.filed for each in changes], _BEFORE_FILING, 1)
        age = max(changes[0].head.time - objections.filed, 0)
        unawares = _MOST_FIXED * age / (age + _HALF_WAY)
    references = {at: kind for at, each in enumerate(changes) if (kind := reference_to(issue, each, reverts))}
    best = np.argsort(-odds.astype(np.float32), kind="stable")[: min(top + _CONTENDERS, np.count_nonzero(odds))]
    against = {at: objections.to(changes[at], references.get(at) == "closes") for at in (*references, *best.tolist())}
    against = {
        at: why
        for at, why in against.items()
        if references.get(at) == "closes" or not objections.is_blamed(changes[at])
    }
    rival, total = max((odds[at] for at in against if not against[at]), default=0), odds.sum() or 1
    scored = []
    for at, objection in against.items():
        closes = references.get(at) == "closes"
        least, said = _REFERENCES[references.get(at, "")]
        share = float(odds[at] / (1 + max(rival, odds[at])))
        is_strong = not objection and (closes or share >= model.threshold)
        # If it has been fixed, then most likely by the commit that stands out, however few words they share.
        share += (1 - share) * unawares * float(odds[at] / total)
        score = (least + (1 - least) * share) * (_DOUBTED if objection else 1)
        scored.append(((is_strong, score), at, said, objection))

    ranked = []
    for (is_strong, score), at, said, objection in sorted(scored, key=lambda each: each[0], reverse=True)[:top]:
        why = "; ".join(filter(None, [said, *comparison.reasons(at)])) or "it is near the located code"
        why += f"; but {objection}" if objection else ""
        head = changes[at].head
        ranked.append(RankedCommit(head.sha, shown(changes[at].subject), head.date, why, score, is_strong))
    return ranked
