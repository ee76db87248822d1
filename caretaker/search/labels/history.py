"""Which issues to learn from, and what each of them says about each label."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caretaker.domain.issue.issue import Issue
from caretaker.search.labels.names import is_learned

Flags = NDArray[np.bool_]

MAX_ISSUES = 20_000
MAX_LABELS = 300


@dataclass(frozen=True)
class LabelHistory:
    """Each table has a row for each issue, oldest first, and a column for each label."""

    issues: list[Issue]
    names: list[str]
    has: Flags
    known: Flags
    """False where only Caretaker has spoken, which is evidence neither way."""
    refused: Flags


def read_history(
    issues: Sequence[Issue],
    include: Collection[str],
    exclude: Collection[str],
    refused: Mapping[int, Collection[str]],
    unconfirmed: Mapping[int, Collection[str]],
    defined: Collection[str],
) -> LabelHistory:
    """`defined` names labels that the repository has, whether or not an issue has them yet."""
    # Rows without a number are all different issues.
    distinct = {issue.ref.number or -at: issue for at, issue in enumerate(issues, 1)}
    ordered = sorted(distinct.values(), key=lambda issue: issue.ref.number)
    if all(issue.created_at for issue in ordered):
        ordered.sort(key=lambda issue: issue.created_at.timestamp() if issue.created_at else 0)
    ordered = ordered[-MAX_ISSUES:]

    removed = [_lower(refused.get(issue.ref.number, ())) for issue in ordered]
    unsure = [_lower(unconfirmed.get(issue.ref.number, ())) for issue in ordered]
    held = [_lower(issue.labels) - no - maybe for issue, no, maybe in zip(ordered, removed, unsure, strict=True)]
    spelled = {name.lower(): name for issue in ordered for name in issue.labels} | {n.lower(): n for n in defined}
    counts = Counter(name for names in held for name in names)
    wanted = [name for name in {*counts, *_lower(defined)} if is_learned(spelled[name], include, exclude)]
    columns = {name: at for at, name in enumerate(sorted(wanted, key=lambda n: (-counts[n], n))[:MAX_LABELS])}

    def table(rows: list[set[str]]) -> Flags:
        flags = np.zeros((len(rows), len(columns)), bool)
        for row, names in enumerate(rows):
            flags[row, [columns[name] for name in names if name in columns]] = True
        return flags

    against = table(removed)
    return LabelHistory(ordered, [spelled[name] for name in columns], table(held), ~table(unsure) | against, against)


def _lower(names: Collection[str]) -> set[str]:
    return {name.lower() for name in names}
