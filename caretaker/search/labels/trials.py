"""Find, on recent issues that the weights had not seen, which labels may be applied and from what score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caretaker.domain.issue.kinds import kind_named
from caretaker.search.labels.features import Floats
from caretaker.search.labels.history import Flags

# How far below the wanted precision each of these may fall.
_LOWEST_SCORE, _ONE_LABEL, _ON_ALL_ISSUES, _LATELY = 0.4, 0.2, 0.3, 0.3
_USUAL = 0.8
_DRIFT = 0.01
"""Asked for on top, because the next issues are a little less like the past than the held-out ones."""
_STEP = 0.0125
_MIN_HITS, _MIN_HITS_EACH = 20, 2
# Issues filed in a burst are alike, so the picks within this share of the issues count as only a few.
_NEIGHBOURHOOD, _PICKS_IN_A_BURST = 0.08, 3
_LAST_PICKS = 10


@dataclass(frozen=True)
class LabelTrial:
    """How a label did on the recent held-out issues, at its threshold, or else at the lowest score that was tried."""

    name: str
    examples: int
    """The held-out issues that have the label."""
    picked: int
    right: int
    threshold: float | None
    """The score from which it is applied. None if it never is."""

    @property
    def precision(self) -> float:
        return self.right / max(self.picked, 1)

    @property
    def applied(self) -> bool:
        return self.threshold is not None


def try_labels(
    names: Sequence[str], chances: Floats, has: Flags, known: Flags, refused: Flags, precision: float
) -> tuple[LabelTrial, ...]:
    """Give each label its threshold, if it earns one. The tables have a row for each issue, oldest first.

    Labels share a threshold, since few have examples enough for one of their own. Those that name a kind of issue
    share another, or an easy `bug` would pay for the mistakes of the rest.
    """
    is_kind = np.array([kind_named([name]) is not None for name in names], bool)
    # An issue with no label of the sort was more often passed over than judged.
    judged = np.where(is_kind, has.any(axis=1, keepdims=True), has[:, ~is_kind].any(axis=1, keepdims=True)) | refused
    lowest = max(precision - _LOWEST_SCORE, _STEP)
    thresholds: dict[int, float] = {}
    # A label that fails the usual trial can pass a stricter one on a few lucky picks.
    usual = try_labels(names, chances, has, known, refused, _USUAL) if precision > _USUAL else None
    allowed = np.array([usual is None or usual[at].applied for at in range(len(names))], bool)
    for group in (np.flatnonzero(is_kind & allowed), np.flatnonzero(~is_kind & allowed)):
        for threshold in np.arange(lowest, 1, _STEP).round(4).tolist():
            picked = (chances >= threshold) & known
            sound = [at for at in group.tolist() if _is_sound(picked[:, at], has[:, at], judged[:, at], precision)]
            right, counted = (picked & has)[:, sound].sum(), (picked & judged)[:, sound].sum()
            if right >= max(_MIN_HITS, min(precision + _DRIFT, 1) * counted):
                thresholds |= dict.fromkeys(sound, threshold)
                break

    def trial(at: int) -> LabelTrial:
        picked = (chances[:, at] >= thresholds.get(at, lowest)) & known[:, at] & judged[:, at]
        return LabelTrial(
            names[at], int(has[:, at].sum()), int(picked.sum()), int(has[picked, at].sum()), thresholds.get(at)
        )

    return tuple(map(trial, range(len(names))))


def _is_sound(picked: Flags, has: Flags, judged: Flags, precision: float) -> bool:
    right, counts = has[picked], judged[picked]
    # The last picks show when a project has stopped using a label, long before the average does.
    if right.sum() < _MIN_HITS_EACH or right[counts][-_LAST_PICKS:].mean() < precision - _LATELY:
        return False
    places, reach = np.flatnonzero(picked), _NEIGHBOURHOOD / 2 * len(picked)
    neighbours = np.searchsorted(places, places + reach, side="right") - np.searchsorted(places, places - reach)
    worth = np.minimum(1, _PICKS_IN_A_BURST / neighbours)
    needed = max((precision - _ONE_LABEL) * worth[counts].sum(), (precision - _ON_ALL_ISSUES) * worth.sum())
    return bool(worth[right].sum() + 1e-9 >= needed)
