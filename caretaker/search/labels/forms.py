"""Find the answers in issue forms that stand for a label, such as the options of an "Area" dropdown."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from caretaker.domain.issue.issue import Issue, digest
from caretaker.search.labels.features import Floats
from caretaker.search.labels.history import LabelHistory

Meanings = Mapping[str, Sequence[tuple[int, float]]]
"""By an answer's digest, the labels that it stands for, each with its chance."""

# GitHub writes a dropdown as a heading and one line, with commas between several options.
_FIELD = re.compile(r"^### ([^\n]{1,200})\n\s{0,4}(\S[^\n]{0,200})\s{0,6}(?=^### |\Z)", re.M)
_MIN_USES, _LATEST_USES, _AGREEMENT = 5, 20, 0.8


def answers_of(issue: Issue) -> dict[str, str]:
    """By digest, each one-line answer, put into words."""
    return {
        digest(field.strip(), option): f'the form\'s "{field.strip()[:40]}" is "{option[:40]}"'
        for field, line in _FIELD.findall(issue.body)
        for option in line.strip().split(", ")
        if option != "_No response_"
    }


def find_meanings(history: LabelHistory, answers: Sequence[Mapping[str, str]]) -> Meanings:
    """Learn from the history's first issues, whose `answers` are given."""
    uses = defaultdict(list)
    for row, given in enumerate(answers):
        for key in given:
            uses[key].append(row)
    meanings = defaultdict(list)
    for key, rows in uses.items():
        if len(rows) < _MIN_USES:
            continue
        latest = rows[-_LATEST_USES:]
        right, counted = history.has[latest].sum(axis=0), history.handled[latest].sum(axis=0)
        for label in np.flatnonzero((right >= _MIN_USES) & (right >= _AGREEMENT * counted)).tolist():
            # An answer does not explain a label that the other issues of its time mostly got too.
            others = np.delete(history.has[: len(answers), label], rows)[rows[0] :]
            if 2 * others.sum() < len(others):
                meanings[key].append((label, float(right[label] / (counted[label] + 1))))
    return dict(meanings)


def with_answers(chances: Floats, answers: Mapping[str, str], meanings: Meanings) -> dict[int, str]:
    """Raise one issue's chances to what its answers say. Returns the reason for each label that they stand for."""
    reasons = {}
    for key, words in answers.items():
        for label, chance in meanings.get(key, ()):
            chances[label], reasons[label] = max(chances[label], chance), words
    return reasons
