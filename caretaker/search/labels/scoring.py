"""From an issue's vector to the chance of each label. Fitting and suggesting share these steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caretaker.search.labels.features import Floats

SIGNALS = 6
MARGIN, NEARING = 0, 1
"""The places of two of the signals."""


@dataclass(frozen=True)
class TermWeights:
    """A linear classifier for each label, and a last one for whether an issue gets any label at all."""

    steps: NDArray[np.int8]
    """By term and classifier. Most round to 0, which keeps a saved model small."""
    step_sizes: Floats
    biases: Floats
    shares: Floats
    """The log of each label's share of the latest issues."""

    def margins(self, columns: NDArray[np.intp], values: Floats) -> Floats:
        margins: Floats = values @ self.steps[columns].astype(np.float32) * self.step_sizes + self.biases
        return margins

    def signals(self, margins: Floats) -> Floats:
        """The evidence for each label, from the margins of one issue or of several."""
        margin, any_label = margins[..., :-1], margins[..., -1:]
        bends = np.maximum(margin + 0.5, 0), np.maximum(margin - 0.3, 0)
        behind_best = margin - margin.max(axis=-1, keepdims=True)
        return np.stack(np.broadcast_arrays(margin, *bends, behind_best, any_label, self.shares), axis=-1)


@dataclass(frozen=True)
class Calibration:
    """A logistic function of the signals, for each label."""

    slopes: Floats
    intercepts: Floats

    @classmethod
    def by_margin(cls, labels: int) -> "Calibration":
        """A rough calibration, for when there is too little to fit on."""
        slopes = np.zeros((labels, SIGNALS), np.float32)
        slopes[:, MARGIN] = 3
        return cls(slopes, np.zeros(labels, np.float32))

    def chances(self, signals: Floats) -> Floats:
        odds = (signals * self.slopes).sum(axis=-1) + self.intercepts
        chances: Floats = (1 + np.tanh(odds / 2)) / 2
        return chances
