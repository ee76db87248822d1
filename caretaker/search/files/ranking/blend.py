"""Add signals up with fitted weights, into a share of the evidence and a reason for each file."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from caretaker.search.files.index.postings import Floats, Ints
from caretaker.search.files.leads import Lead
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.ranking.signals import PRIORS, Signals
from caretaker.search.files.weights import Linear

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_AMPLE_HISTORY = 300
"""With fewer commits than this, the weights lean towards those fitted without any."""

RankingWeights = Mapping[str, Linear]
"""Weights for `functions`, `files` and `tests`, and for the last two `_without_history`."""


def softmax(totals: Floats) -> Floats:
    shares: Floats = np.exp(totals - totals.max(initial=-np.inf))
    return shares / (shares.sum() or 1)


class Blend:
    def __init__(self, collection: Collection, signals: Signals, models: RankingWeights, what: str) -> None:
        self._paths, self._signals = collection.index.paths, signals
        trust, plain = min(collection.commits / _AMPLE_HISTORY, 1), models[f"{what}_without_history"].weights
        weights = {name: trust * full + (1 - trust) * plain.get(name, 0) for name, full in models[what].weights.items()}
        self._parts = {name: weights.get(name, 0) * signal.values for name, signal in signals.items()}
        matching = np.flatnonzero(sum(part for name, part in self._parts.items() if name not in PRIORS))
        self.shares: Floats = np.zeros(collection.size)
        """A softmax over the files that match at all."""
        self.shares[matching] = softmax(np.sum(list(self._parts.values()), axis=0)[matching])

    def best(self, top: int) -> Ints:
        matching = np.flatnonzero(self.shares)
        if not len(matching) or top < 1:
            return matching[:0]
        # Rounding, and ties by path, keep the order in which files entered the cache out of the result.
        totals = np.log(self.shares[matching]).round(7)
        contenders = np.flatnonzero(totals >= np.sort(totals)[-top:][0])
        return matching[sorted(contenders, key=lambda at: (-totals[at], self._paths[matching[at]]))[:top]]

    def leads(self, top: int) -> list[Lead]:
        return [Lead(self._paths[f], round(float(self.shares[f]), 6), self._why(f)) for f in self.best(top).tolist()]

    def _why(self, file: int) -> str:
        """The two reasons that added most, with a head start for the specific ones."""
        reasons: dict[Callable[[int], str], float] = defaultdict(float)
        for name, part in self._parts.items():
            if part[file] > 0 and name not in PRIORS:
                reasons[self._signals[name].why] += part[file] * self._signals[name].emphasis
        said: dict[str, str] = {}
        for why in sorted(reasons, key=reasons.__getitem__, reverse=True):
            reason = why(file)
            said.setdefault(reason.partition(" `")[0], reason)
            if len(said) == 2:
                break
        return "; ".join(said.values())
