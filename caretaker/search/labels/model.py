"""Suggest labels for an issue, and save and load what was learned. This needs no scikit-learn."""

import io
import json
from dataclasses import astuple, dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.labels import has_label, label_key
from caretaker.domain.issue.threads import is_earlier
from caretaker.search.labels.features import Floats, Vocabulary, count_terms, words_of
from caretaker.search.labels.forms import Meanings, answers_of, with_answers
from caretaker.search.labels.history import Flags
from caretaker.search.labels.scoring import Calibration, TermWeights
from caretaker.search.labels.stopped import StoppedLabel
from caretaker.search.labels.trials import LabelTrial

_VERSION = 2
"""Raise it when the terms, the signals or the arrays change."""
_TELLING = 0.04
"""What a word must add to a margin to be given as a reason."""
_JUST_SHORT = 0.2


@dataclass(frozen=True)
class Suggestion:
    name: str
    score: float
    """The estimated chance that the maintainers would set it."""
    apply: bool
    why: str


class Example(NamedTuple):
    number: int
    filed_at: float
    """A timestamp, or 0 if it is not known."""
    title: str


class LabelGuide(NamedTuple):
    """What a language model is told of a label."""

    description: str
    examples: list[Example]

    def before(self, issue: Issue) -> list[Example]:
        """The examples from before the issue, oldest first. A transferred issue is older than its number says."""
        filed_at = issue.created_at.timestamp() if issue.created_at else inf
        return [each for each in self.examples if is_earlier(each.number, issue) and each.filed_at < filed_at]


@dataclass(frozen=True, eq=False)
class LabelModel:
    """What was learned of a repository's labels. Safe to share between threads."""

    trials: tuple[LabelTrial, ...]
    """One for each label, the commonest first. The arrays follow this order."""
    caveat: str
    guides: tuple[LabelGuide, ...]
    meanings: Meanings
    vocabulary: Vocabulary
    weights: TermWeights
    calibration: Calibration
    conflicts: Flags
    stops: tuple[StoppedLabel, ...] = ()
    """From live use. They are kept apart from the saved model, which they outlast."""

    def suggest(self, issue: Issue, top: int = 10) -> list[Suggestion]:
        if not self.trials:
            return []
        columns, values = self.vocabulary.vector(count_terms(issue))
        scores = self.calibration.chances(self.weights.signals(self.weights.margins(columns, values)))
        answered = with_answers(scores, answers_of(issue), self.meanings)
        best = np.argsort(-scores, kind="stable")[: max(top, 0)].tolist()
        vector = np.zeros(len(self.vocabulary.keys), np.float32)
        vector[columns] = values
        ahead, stops = set(map(label_key, issue.labels)), {label_key(stop.label): stop for stop in self.stops}
        suggestions = []
        for label, words in zip(best, self._telling_words(issue, vector, best), strict=True):
            trial, score = self.trials[label], float(scores[label])
            rival = next((name for name in self._rivals_of(label) if label_key(name) in ahead), None)
            stop = stops.get(label_key(trial.name))
            is_sure = stop is None and trial.threshold is not None and score >= trial.threshold
            why = _explain(answered.get(label) or _mentions(words), trial, is_sure, rival)
            why += f"; stopped, since {stop.reason}" if stop else ""
            suggestions.append(Suggestion(trial.name, round(score, 4), is_sure and rival is None, why))
            ahead.add(label_key(trial.name))
        return suggestions

    def is_in_reach(self, suggestion: Suggestion) -> bool:
        """Whether the label has earned a threshold, and its score is at most just short of it."""
        threshold = self.trials[self._place(suggestion.name)].threshold
        is_stopped = has_label((stop.label for stop in self.stops), suggestion.name)
        return threshold is not None and suggestion.score >= threshold - _JUST_SHORT and not is_stopped

    def guide(self, name: str) -> LabelGuide:
        return self.guides[self._place(name)]

    def rivals(self, name: str) -> tuple[str, ...]:
        """The labels that this one excludes."""
        return self._rivals_of(self._place(name)) if has_label((each.name for each in self.trials), name) else ()

    def to_bytes(self) -> bytes:
        facts = json.dumps([_VERSION, self.caveat, list(map(astuple, self.trials)), self.guides, self.meanings])
        arrays = [*astuple(self.vocabulary), *astuple(self.weights), *astuple(self.calibration), self.conflicts]
        np.savez_compressed(file := io.BytesIO(), np.frombuffer(facts.encode(), np.uint8), *arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "LabelModel | None":
        """Load a saved model. None if the data is damaged or of another version."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as saved:
                facts, *arrays = saved.values()
            version, caveat, rows, told, meanings = json.loads(facts.tobytes())
            trials = tuple(LabelTrial(*row) for row in rows)
            guides = tuple(LabelGuide(text, [Example(*each) for each in examples]) for text, examples in told)
            parts = Vocabulary(*arrays[:2]), TermWeights(*arrays[2:6]), Calibration(*arrays[6:8]), arrays[8]
        except Exception:  # A damaged archive fails in zipfile, zlib, numpy or json, each in several ways.
            return None
        model, labels = cls(trials, caveat, guides, meanings, *parts), len(trials)
        shapes = model.weights.steps.shape, model.conflicts.shape
        fits = shapes == ((len(model.vocabulary.keys), labels + 1), (labels, labels))
        return model if version == _VERSION and fits else None

    def _place(self, name: str) -> int:
        return [label_key(trial.name) for trial in self.trials].index(label_key(name))

    def _rivals_of(self, label: int) -> tuple[str, ...]:
        return tuple(self.trials[other].name for other in np.flatnonzero(self.conflicts[label]))

    def _telling_words(self, issue: Issue, vector: Floats, labels: list[int]) -> list[list[str]]:
        words, keys, owners = words_of(issue)
        columns = self.vocabulary.find(keys)
        telling = []
        for label in labels:
            gains = vector[columns] * self.weights.steps[columns, label] * self.weights.step_sizes[label]
            gains = np.bincount(owners, gains, len(words))
            telling.append([words[at] for at in np.argsort(-gains, kind="stable")[:3] if gains[at] >= _TELLING])
        return telling


def _mentions(words: list[str]) -> str:
    return "mentions " + ", ".join(f'"{word[:30]}"' for word in words) if words else "no one word points to it"


def _explain(reason: str, trial: LabelTrial, is_sure: bool, rival: str | None) -> str:
    if rival:
        return f"{reason}; does not go with {rival}"
    return f"{reason}; right on {trial.right} of {trial.picked} recent issues" if is_sure else reason
