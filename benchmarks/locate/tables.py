"""Print results as Markdown tables, with a column for each set of cases."""

from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.locate.cases import SETS, FixedIssue

Scored = tuple[FixedIssue, Sequence[bool]]
"""A case, and for each place in a ranking whether the fix changed it."""


def heading(label: str, tops: Sequence[int] = ()) -> None:
    among = f", first {' / '.join(map(str, tops))}" if tops else ""
    print(f"\n| {label}{among} | {' | '.join(SETS)} |\n{'|---' * (len(SETS) + 1)}|")


def row(label: str, outcomes: Iterable[Scored], tops: Sequence[int] = (1, 3, 5)) -> None:
    outcomes = list(outcomes)
    cells = []
    for name in SETS:
        rankings = [ranking for case, ranking in outcomes if case.set == name]
        shares = (100 * np.mean([any(ranking[:top]) for ranking in rankings]) for top in tops if rankings)
        cells.append(" / ".join(f"{share:.1f}" for share in shares))
    print(f"| {label} | {' | '.join(cells)} |", flush=True)
