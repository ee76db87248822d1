"""How a project has used its labels: on which issues, and which of them never together."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.labels import label_key
from caretaker.search.labels.names import is_learned, split_family

Flags = NDArray[np.bool_]

MAX_ISSUES = 20_000
MAX_LABELS = 300
_MIN_EXPECTED = 5
_MIN_IN_FAMILY = 30
_SLIPS = 0.04
"""People do sometimes leave both on."""


@dataclass(frozen=True)
class LabelHistory:
    """The issues to learn from. Each table has a row for each issue, oldest first, and a column for each label."""

    issues: list[Issue]
    names: list[str]
    has: Flags
    known: Flags
    """False where only Caretaker has spoken, which is evidence neither way."""
    refused: Flags
    handled: Flags
    """Where a label is known, and maintainers dealt with the issue, so that they would have set it if it fitted."""


def is_handled(issue: Issue) -> bool:
    """Whether maintainers have dealt with it. A type is no sign of that, since forms set types."""
    is_answered = any(reply.role == "maintainer" for reply in issue.replies)
    return bool(issue.labels or issue.assignees or is_answered or not issue.is_open)


def in_order(issues: Sequence[Issue]) -> list[Issue]:
    """Each issue once, the oldest first."""
    # Rows without a number are all different issues.
    distinct = {issue.ref.number or -at: issue for at, issue in enumerate(issues, 1)}
    ordered = sorted(distinct.values(), key=lambda issue: issue.ref.number)
    if all(issue.created_at for issue in ordered):
        ordered.sort(key=lambda issue: issue.created_at.timestamp() if issue.created_at else 0)
    return ordered


def read_history(
    issues: Sequence[Issue],
    include: Collection[str],
    exclude: Collection[str],
    refused: Mapping[int, Collection[str]],
    unconfirmed: Mapping[int, Collection[str]],
    defined: Collection[str],
) -> LabelHistory:
    """Choose the issues and labels to learn from. `defined` adds the repository's labels that no issue has yet."""
    ordered = in_order(issues)[-MAX_ISSUES:]
    removed = [_keys(refused.get(issue.ref.number, ())) for issue in ordered]
    unsure = [_keys(unconfirmed.get(issue.ref.number, ())) for issue in ordered]
    held = [_keys(issue.labels) - no - maybe for issue, no, maybe in zip(ordered, removed, unsure, strict=True)]
    spelled = {label_key(name): name for names in (*(issue.labels for issue in ordered), defined) for name in names}
    counts = Counter(name for names in held for name in names)
    wanted = [name for name in {*counts, *_keys(defined)} if is_learned(spelled[name], include, exclude)]
    columns = {name: at for at, name in enumerate(sorted(wanted, key=lambda n: (-counts[n], n))[:MAX_LABELS])}

    def table(rows: list[set[str]]) -> Flags:
        flags = np.zeros((len(rows), len(columns)), bool)
        for row, names in enumerate(rows):
            flags[row, [columns[name] for name in names if name in columns]] = True
        return flags

    against = table(removed)
    known = ~table(unsure) | against
    # Our own labels are no sign that anyone has looked.
    theirs = (replace(each, labels=tuple(_keys(each.labels) - unsure[at])) for at, each in enumerate(ordered))
    handled = known & np.array(list(map(is_handled, theirs)), bool)[:, None] | against
    return LabelHistory(ordered, [spelled[name] for name in columns], table(held), known, against, handled)


def find_rivals(history: LabelHistory) -> Flags:
    """A symmetric table of the pairs that would often have met by chance, but hardly ever did."""
    has = history.has[history.has.any(axis=1)].astype(np.float32)
    together, counts = has.T @ has, has.sum(axis=0)
    expected = np.outer(counts, counts) / max(len(has), 1)
    rivals: Flags = (expected >= _MIN_EXPECTED) & (together <= _SLIPS * expected)
    # Two rare priorities would seldom meet anyway. The rest of their family shows that an issue gets only one.
    families = [split_family(name)[0] for name in history.names]
    for family in set(families) - {""}:
        members = np.array(families) == family
        held = has[:, members].sum(axis=1)
        if (held > 0).sum() >= _MIN_IN_FAMILY and (held > 1).sum() <= _SLIPS * (held > 0).sum():
            rivals |= np.outer(members, members) & (together <= _SLIPS * np.minimum.outer(counts, counts))
    np.fill_diagonal(rivals, False)
    return rivals


def _keys(names: Collection[str]) -> set[str]:
    return set(map(label_key, names))
