"""Fit the weights of `caretaker fixed` to every case, and write them into the package."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.fixed.cases import (
    WINDOW,
    Located,
    Stretch,
    clone_of,
    located,
    main_line,
    options,
    read_cases,
    stretches,
)
from caretaker.repo.changes import Change, read_changes
from caretaker.repo.checkout import Commit
from caretaker.search.files.index.postings import Floats, Mask
from caretaker.search.files.ranking.query import Query
from caretaker.search.files.weights import Linear, write_weights
from caretaker.search.fixes.index import index_changes
from caretaker.search.fixes.ranking import WEIGHTS_FILE, odds_of
from caretaker.search.fixes.signals import Comparison
from caretaker.search.fixes.window import Window

AGAINST = frozenset(("title_left_out", "other_subject", "code_size", "new_files", "message_size", "notes_size"))
"""The more of these a change has, the less likely it is the fix."""
CREDIT = "Fitted on the issues of SWE-bench Verified (Jimenez et al.)."
FALSE_ALARMS = 0.03
SHRINKAGE = 0.1
AMPLE_CASES = 60
"""Each stretch of a repository that has more counts for less, so that the weights are not that one repository's."""

Windowed = tuple[Located, list[Change], Window]


def windows(wanted: Iterable[Located], clones: Path, cache_dir: Path) -> Iterator[Windowed]:
    """Each stretch with its changes, from one index for the whole repository."""
    for repository, group in groupby(wanted, lambda each: each.stretch.case.repository):
        clone, cases = clone_of(clones, repository), list(group)
        line, depths = main_line(clone), [each.stretch.depth for each in cases]
        top, end = min(depths), max(depths) + WINDOW
        checkout = Commit(clone, line[top])
        every = read_changes(checkout, line[end] if end < len(line) else None)
        inside = {depth for start in depths for depth in range(start, start + WINDOW)}
        every = [change for change in every if top + change.depth in inside]
        index = index_changes(checkout, every, cache_dir / repository / "all")
        for each in cases:
            changes = [change for change in every if 0 <= top + change.depth - each.stretch.depth < WINDOW]
            yield each, changes, Window(index, changes)


class Sample(NamedTuple):
    stretch: Stretch
    signals: dict[str, Floats]
    right: Mask


def sample_of(each: Located, changes: Sequence[Change], window: Window) -> Sample:
    case = each.stretch.case
    comparison = Comparison(window, Query(case.title, each.text), each.leads)
    right = np.array([change.head.sha == case.fix for change in changes])
    return Sample(each.stretch, dict(comparison.signals), right)


def fit(samples: Sequence[Sample], without: Collection[str] = ()) -> Linear:
    """Maximise the share of the fix, and in a stretch without it the share that is left for no commit."""
    names = [name for name in samples[0].signals if name not in without]
    values = np.concatenate([np.transpose([sample.signals[name] for name in names]) for sample in samples], dtype=float)
    right = np.concatenate([sample.right for sample in samples])
    owner = np.repeat(np.arange(len(samples)), [len(sample.right) for sample in samples])
    is_unfixed = np.array([not sample.right.any() for sample in samples])
    repositories = [sample.stretch.case.repository for sample in samples]
    sizes = Counter(repositories)
    importance = np.array([min(1, AMPLE_CASES / sizes[name]) ** 0.5 for name in repositories])

    def loss(point: Floats) -> tuple[float, Floats]:
        weights, unfixed = point[:-1], point[-1]
        totals = values @ weights - unfixed
        odds = np.exp(totals.clip(max=300))
        whole = 1 + np.bincount(owner, odds)
        cost = importance @ np.log(whole) - importance[owner[right]] @ totals[right] + SHRINKAGE * weights @ weights
        slope = (importance[owner] * (odds / whole[owner] - right)) @ values + 2 * SHRINKAGE * weights
        return cost, np.append(slope, importance @ (1 / whole - is_unfixed))

    bounds = [(None, 0) if name in AGAINST else (0, None) for name in names]
    start = np.append(np.zeros(len(names)), np.log(WINDOW))
    best = minimize(loss, start, jac=True, bounds=[*bounds, (None, None)], method="L-BFGS-B", tol=1e-6)
    *weights, unfixed = best.x.round(2).tolist()
    fitted = Linear(dict(zip(names, weights, strict=True), bias=-unfixed))
    alarms = [odds_of(fitted, sample.signals).max() for sample in samples if not sample.stretch.has_fix]
    least = float(np.quantile(alarms, 1 - FALSE_ALARMS))
    return fitted._replace(threshold=round(least / (1 + least), 3))


def main() -> None:
    given = options(__doc__)
    wanted = located(stretches(read_cases(given.data), given.clones), given.clones, given.cache)
    weights = fit([sample_of(*each) for each in windows(wanted, given.clones, given.cache)])
    write_weights(WEIGHTS_FILE, {"fix": weights}, CREDIT)
    print(f"Wrote {WEIGHTS_FILE}")


if __name__ == "__main__":
    main()
