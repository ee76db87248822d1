"""Fit the weights and the calibration, with scikit-learn."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from caretaker.search.labels.features import Floats, Keys, Vocabulary, count_terms
from caretaker.search.labels.history import Flags, LabelHistory
from caretaker.search.labels.scoring import MARGIN, NEARING, SIGNALS, Calibration, TermWeights

Doubles = NDArray[np.float64]
Places = NDArray[np.intp]

_MIN_EXAMPLES = 2
_MIN_EXAMPLES_ON_TRIAL = 6
"""A rarer label has next to no chance of passing its trial, and would take as long to fit as a common one."""
_NEAR_MISSES = 100
_NAME_EMPHASIS, _NAME_WEIGHT = 2, 2
_LATEST = 150
"""An issue this far back counts half towards a label's present share."""
_CANDIDATES = 40
"""How many of each issue's labels the calibration learns from. The rest are sure misses."""
_OWN_INTERCEPT, _OWN_SLOPE = 0.4, 0.6
_MIN_TO_CALIBRATE = 20


class WeightFitter:
    """Fits the labels' weights on the issues before any point of a history."""

    def __init__(self, history: LabelHistory, cues: Sequence[tuple[Keys, Floats]]) -> None:
        terms = [count_terms(issue) for issue in history.issues]
        self.vocabulary = vocabulary = Vocabulary.of(terms, [keys for keys, _ in cues])
        self._history = history
        self._cues = [(vocabulary.find(keys), worth) for keys, worth in cues]
        vectors = [vocabulary.vector(each) for each in terms]
        columns = np.concatenate([np.zeros(0, int), *(each for each, _ in vectors)], dtype=np.int32)
        values = np.concatenate([np.zeros(0), *(each for _, each in vectors)])
        starts = np.cumsum([0, *(len(each) for each, _ in vectors)])
        self._matrix = sparse.csr_matrix((values, columns, starts), (len(vectors), len(vocabulary.keys)))

    def held_out_signals(self, start: int, end: int) -> Floats:
        """The signals of these issues, as the issues before them would have given them."""
        weights = self.fit(start, _MIN_EXAMPLES_ON_TRIAL)
        return weights.signals(np.array([weights.margins(row.indices, row.data) for row in self._matrix[start:end]]))

    def fit(self, end: int, min_examples: int = _MIN_EXAMPLES) -> TermWeights:
        has, known, refused = self._history.has[:end], self._history.known[:end], self._history.refused[:end]
        labelled = has.sum(axis=1) > 0
        # An issue with no label was more often passed over than judged, so it counts against no label in particular.
        counted = known & labelled[:, None] | refused
        age = np.arange(end)[::-1]
        recency = 0.45 + 1.4 * 0.5 ** (age / (0.3 * end))
        matrix = self._matrix[:end]
        holders = np.bincount(matrix[labelled].indices, minlength=matrix.shape[1])

        weights = np.zeros((len(self._cues) + 1, matrix.shape[1]), np.float32)
        biases = np.full(len(weights), -1, np.float32)
        for label, (named, worth) in enumerate(self._cues):
            positive, certain = has[:, label], has[:, label] | refused[:, label]
            # The name speaks for a label until its examples can.
            weights[label, named] = _NAME_WEIGHT * worth / (1 + positive.sum() / 5)
            if positive.sum() < min_examples:
                continue
            examples = matrix[positive]
            emphasis = _emphasis(examples, holders, positive.sum() / labelled.sum())
            emphasis[named] *= _NAME_EMPHASIS
            nearness = matrix @ (recency[positive] @ examples * emphasis**2)
            rows, importance = _thin(nearness, certain, recency * counted[:, label] * (1 + certain))
            sample = matrix[rows]
            sample.data *= emphasis[sample.indices]
            fitted, biases[label] = _separate(sample, positive[rows], importance)
            weights[label] += fitted * emphasis
        judged = labelled | known.all(axis=1)
        weights[-1], biases[-1] = _separate(matrix[judged], labelled[judged], recency[judged] / 2)

        step_sizes = np.abs(weights).max(axis=1) / 127 + np.float32(1e-9)
        weights /= step_sizes[:, None]
        latest = 0.5 ** (age / _LATEST)
        shares = np.log((latest @ has + 0.5) / (latest @ counted + 1)).astype(np.float32)
        return TermWeights(np.rint(weights, out=weights).T.astype(np.int8, order="C"), step_sizes, biases, shares)


def _emphasis(examples: sparse.csr_matrix, holders: Places, share: float) -> Doubles:
    """A factor for each term that stretches those of the label, so that a few examples can pick them out."""
    hits = np.bincount(examples.indices, minlength=len(holders))
    seen = np.flatnonzero(hits)
    emphasis = np.full(len(holders), 0.5)
    emphasis[seen] += 0.5 * np.log(np.maximum((hits[seen] / share + 10) / (holders[seen] + 10), 1))
    return emphasis


def _thin(nearness: Doubles, certain: Flags, importance: Doubles) -> tuple[Places, Doubles]:
    """Keep the examples and their near misses. A sample stands for the distant rest, which would take most time."""
    order = np.argsort(-np.where(certain, np.inf, nearness), kind="stable")
    near, far = np.split(order[importance[order] > 0], [_NEAR_MISSES + 4 * int(certain.sum())])
    stride = max(1, 2 * len(far) // len(near))
    return np.r_[near, far[::stride]], np.r_[importance[near], importance[far[::stride]] * stride]


def _separate(matrix: sparse.csr_matrix, truth: Flags, importance: Doubles) -> tuple[Doubles, float]:
    if truth.all() or not truth.any() or not matrix.nnz:
        return np.zeros(matrix.shape[1]), 1 if truth.any() and truth.all() else -1
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = LinearSVC(C=0.4, tol=0.3, dual=True, random_state=0).fit(matrix, truth, importance)
    return machine.coef_[0], machine.intercept_[0]


def fit_calibration(signals: Floats, has: Flags, known: Flags) -> Calibration:
    """Learn to turn signals into chances. The signals must come from weights that had not seen these issues.

    One function serves all labels, so that a rare one borrows from the rest. Each may stray from it as far as its
    own evidence goes.
    """
    labels = has.shape[1]
    places = np.argsort(np.argsort(-signals[..., MARGIN], axis=1, kind="stable"), axis=1)
    issue, label = np.nonzero(known & (places < _CANDIDATES))
    shared, truth = signals[issue, label].astype(float), has[issue, label]
    if min(truth.sum(), (~truth).sum()) < _MIN_TO_CALIBRATE:
        return Calibration.by_margin(labels)
    own = sparse.csr_matrix((np.ones(len(label)), (np.arange(len(label)), label)), (len(label), labels))
    table = sparse.hstack([shared, own * _OWN_INTERCEPT, own.multiply(shared[:, [NEARING]] * _OWN_SLOPE)], "csr")
    recency = 0.5 ** (1 - issue / len(has))
    fitted = LogisticRegression(solver="newton-cholesky", tol=1e-4).fit(table, truth, recency)
    common, intercepts, bends = np.split(fitted.coef_[0], [SIGNALS, SIGNALS + labels])
    slopes = np.tile(common, (labels, 1)).astype(np.float32)
    slopes[:, NEARING] += bends * _OWN_SLOPE
    return Calibration(slopes, (fitted.intercept_ + intercepts * _OWN_INTERCEPT).astype(np.float32))
