"""Learn a repository's labels, and measure on its latest issues how far each can be trusted."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.labels import has_label, label_key
from caretaker.domain.text.secrets import holds_secret
from caretaker.issues.words import content_words
from caretaker.search.files.index.terms import parts
from caretaker.search.labels.features import Floats, Keys, keys_of_word
from caretaker.search.labels.fitting import WeightFitter, fit_calibration
from caretaker.search.labels.forms import answers_of, find_meanings, with_answers
from caretaker.search.labels.history import LabelHistory, find_rivals, read_history
from caretaker.search.labels.model import Example, LabelGuide, LabelModel
from caretaker.search.labels.names import split_family
from caretaker.search.labels.scoring import Calibration
from caretaker.search.labels.trials import PERIODS, LabelTrial, try_labels

MIN_LABELLED = 50
_MAX_HELD_OUT = 1500
_FIRST_EXAMPLES, _LAST_EXAMPLES = 2, 6
"""The first ones are for an old issue, which must be shown none from after it."""


def learn(
    issues: Sequence[Issue],
    *,
    precision: float = 0.8,
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    only: Collection[str] = (),
    refused: Mapping[int, Collection[str]] = {},
    unconfirmed: Mapping[int, Collection[str]] = {},
    descriptions: Mapping[str, str] = {},
) -> LabelModel:
    """Fit a model of the labels. `include` lets process labels in and `exclude` keeps any out, by name or pattern.

    If `only` names any, the rest are ranked but never applied.
    By issue number, `refused` gives the labels that a person removed, and `unconfirmed` those that only Caretaker set.
    """
    history = read_history(issues, include, exclude, refused, unconfirmed, descriptions)
    fitter = WeightFitter(history, _cues(history.names, descriptions))
    answers = list(map(answers_of, history.issues))
    labelled = int(history.has.any(axis=1).sum())
    if labelled >= MIN_LABELLED:
        caveat = ""
        calibration, trials = _hold_out(history, fitter, answers, precision)
    else:
        caveat = f"No label is applied: learning needs {MIN_LABELLED} labelled issues, and found {labelled}."
        calibration = Calibration.by_margin(len(history.names))
        trials = tuple(LabelTrial(name, 0, 0, 0, None) for name in history.names)
    if only:
        trials = tuple(each if has_label(only, each.name) else replace(each, threshold=None) for each in trials)
    weights = fitter.fit(len(history.issues))
    described = {label_key(name): text or "" for name, text in descriptions.items()}
    guides = tuple(
        LabelGuide(described.get(label_key(name), ""), _examples(history, at)) for at, name in enumerate(history.names)
    )
    meanings = find_meanings(history, answers)
    return LabelModel(trials, caveat, guides, meanings, fitter.vocabulary, weights, calibration, find_rivals(history))


def _hold_out(
    history: LabelHistory, fitter: WeightFitter, answers: Sequence[Mapping[str, str]], precision: float
) -> tuple[Calibration, tuple[LabelTrial, ...]]:
    """Score the latest periods of issues, each with what was learned only from the issues before it."""
    end = len(history.issues)
    size = min(end // 2, _MAX_HELD_OUT) // PERIODS
    starts = range(end - PERIODS * size, end, size)
    held_out = slice(starts[0], end)
    signals = np.concatenate([fitter.held_out_signals(start, start + size) for start in starts])
    has, known = history.has[held_out], history.known[held_out]
    # Each half is calibrated by the other, or the trial would mark its own work.
    older, newer = slice(len(has) // 2), slice(len(has) // 2, None)
    by_older, by_newer = (fit_calibration(signals[part], has[part], known[part]) for part in (older, newer))
    chances = np.concatenate([by_newer.chances(signals[older]), by_older.chances(signals[newer])])
    for start in starts:
        meanings = find_meanings(history, answers[:start])
        for row in range(start, start + size):
            with_answers(chances[row - starts[0]], answers[row], meanings)
    trials = try_labels(history.names, chances, has, history.handled[held_out], history.refused[held_out], precision)
    return fit_calibration(signals, has, known), trials


def _examples(history: LabelHistory, label: int) -> list[Example]:
    rows = np.flatnonzero(history.has[:, label]).tolist()
    issues = (history.issues[row] for row in sorted({*rows[:_FIRST_EXAMPLES], *rows[-_LAST_EXAMPLES:]}))
    return [
        Example(each.ref.number, each.created_at.timestamp() if each.created_at else 0, each.title[:300])
        for each in issues
        if not holds_secret(each.title)
    ]


def _cues(names: Sequence[str], descriptions: Mapping[str, str]) -> list[tuple[Keys, Floats]]:
    """For each label, the terms of its name and description, and how much each says by itself."""
    described = {label_key(name): content_words(text or "") for name, text in descriptions.items()}
    uses = Counter(word for words in described.values() for word in words)
    cues = []
    for name in names:
        own = sorted(word for word in described.get(label_key(name), ()) if uses[word] <= 2)
        subject = parts(split_family(name)[1])
        worth = {word: 0.7 / len(own) ** 0.5 for word in own} | {word: 1 / len(subject) for word in subject}
        by_key = {key: value for word, value in worth.items() for key in keys_of_word(word)}
        cues.append((np.array(list(by_key), np.uint32), np.array(list(by_key.values()), np.float32)))
    return cues
