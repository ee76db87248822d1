"""Add signals up with fitted weights, into odds."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caretaker.search.files.index.postings import Floats

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
FITTED_AMONG = 500
"""How many commits each issue was held against in fitting."""
_GROWTH, _FEWEST = 2 / 3, 40
"""With these, false alarms change little between 40 commits and 5,000."""


class FixWeights(NamedTuple):
    signals: Mapping[str, float]
    unfixed: float
    """The total that stands for no commit being the fix."""
    strong: float
    """The least score of a strong match."""

    def odds(self, signals: Mapping[str, Floats]) -> Floats:
        """Of each landing being the fix, against there being none."""
        totals = np.sum([weight * signals[name] for name, weight in self.signals.items()], axis=0)
        # A longer history has more chance likenesses, so each must count for less.
        odds: Floats = np.exp(totals - self.unfixed) / (max(len(totals), _FEWEST) / FITTED_AMONG) ** _GROWTH
        return odds


def shipped_weights() -> FixWeights:
    return FixWeights(**json.loads(WEIGHTS_FILE.read_text("utf-8")))
