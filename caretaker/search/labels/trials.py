"""Find, on recent issues that the weights had not seen, which labels may be applied and from what score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caretaker.domain.issue.kinds import is_only_a_kind
from caretaker.domain.wilson import lower_bound
from caretaker.search.labels.features import Floats
from caretaker.search.labels.history import Flags

PERIODS = 4
# How far below the wanted precision each of these may fall.
_LOWEST_SCORE, _IN_A_PERIOD, _WITH_BARE_ISSUES, _ONE_LABEL = 0.325, 0.1, 0.15, 0.3
_USUAL = 0.8
_STEP = 0.0125
_MIN_HITS, _MIN_HITS_EACH, _FEW_PICKS = 20, 2, 10
_BAD_PERIOD = 3
"""A label fails if a period had this many more misses than hits."""


@dataclass(frozen=True)
class LabelTrial:
    """How a label did on the held-out issues that were handled, at its threshold or else at the lowest one tried."""

    name: str
    examples: int
    """The held-out issues that have the label."""
    picked: int
    right: int
    threshold: float | None
    """The score from which it is applied. None if it never is."""

    @property
    def applied(self) -> bool:
        return self.threshold is not None


def try_labels(
    names: Sequence[str], chances: Floats, has: Flags, handled: Flags, refused: Flags, precision: float
) -> tuple[LabelTrial, ...]:
    """Give each label its threshold, if it earns one. The tables have a row for each issue, oldest first.

    `handled` is where a label's absence tells something. Labels share a threshold, since few have examples enough for
    one of their own. Those that name a kind share another, or an easy `bug` would pay for the mistakes of the rest.
    """
    is_kind = np.array(list(map(is_only_a_kind, names)), bool)
    labelled = np.where(is_kind, has.any(axis=1, keepdims=True), has[:, ~is_kind].any(axis=1, keepdims=True)) | refused
    lowest = round(precision - _LOWEST_SCORE, 4)
    thresholds: dict[int, float] = {}
    # A label that fails the usual trial can pass a stricter one on a few lucky picks.
    usual = try_labels(names, chances, has, handled, refused, _USUAL) if precision > _USUAL else None
    allowed = np.array([usual is None or usual[at].applied for at in range(len(names))], bool)
    for group in (np.flatnonzero(is_kind & allowed), np.flatnonzero(~is_kind & allowed)):
        for threshold in np.arange(lowest, 1, _STEP).round(4).tolist():
            picked = (chances >= threshold) & handled
            right, judged = picked & has, picked & labelled
            sound = [at for at in group.tolist() if _is_sound(right[:, at], judged[:, at], picked[:, at], precision)]
            if _hold_together(right[:, sound], judged[:, sound], picked[:, sound], precision):
                thresholds |= dict.fromkeys(sound, threshold)
                break

    def trial(at: int) -> LabelTrial:
        picked = (chances[:, at] >= thresholds.get(at, lowest)) & handled[:, at]
        return LabelTrial(
            names[at], int(has[:, at].sum()), int(picked.sum()), int(has[picked, at].sum()), thresholds.get(at)
        )

    return tuple(map(trial, range(len(names))))


def _hold_together(right: Flags, judged: Flags, picked: Flags, precision: float) -> bool:
    """Whether the picks are precise enough: on labelled issues, in each period of those, and on bare ones too."""

    def reach(hits: int, picks: int, wanted: float) -> bool:
        # No lower bound reaches 100%, which a config may ask for.
        return hits == picks or lower_bound(hits, picks) >= wanted

    periods = (each for each in _by_period(right, judged) if each[1] >= _FEW_PICKS)
    return bool(
        right.sum() >= _MIN_HITS
        and reach(right.sum(), judged.sum(), precision)
        and reach(right.sum(), picked.sum(), precision - _WITH_BARE_ISSUES)
        and all(reach(hits, picks, precision - _IN_A_PERIOD) for hits, picks in periods)
    )


def _is_sound(right: Flags, judged: Flags, picked: Flags, precision: float) -> bool:
    """Whether one label holds up by itself."""
    if right.sum() < _MIN_HITS_EACH:
        return False
    needed = round(precision - _ONE_LABEL, 4)
    periods = [(hits, picks) for hits, picks in _by_period(right, judged) if picks]
    return bool(
        right.sum() > needed * picked.sum()
        # Each period has one vote, since the issues of a burst are alike.
        and np.mean([hits / picks for hits, picks in periods]) >= needed
        and all(picks - 2 * hits < _BAD_PERIOD for hits, picks in periods)
        # The last picks show when a project has stopped using a label, long before a period does.
        and right[judged][-_FEW_PICKS:].mean() >= needed
    )


def _by_period(right: Flags, picked: Flags) -> list[tuple[int, int]]:
    pairs = zip(np.array_split(right, PERIODS), np.array_split(picked, PERIODS), strict=True)
    return [(int(hits.sum()), int(picks.sum())) for hits, picks in pairs]
