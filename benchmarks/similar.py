"""Measure how well duplicates are ranked, beside BM25.

    python -m benchmarks.similar --data DIR [--vectors DIR]

The first DIR holds duplicates.jsonl (Rust) and threads.jsonl (Neovim). With --vectors, a folder to keep embeddings
in, the ranking is measured with the `embeddings` extra too. The weights of the views are fitted on four fifths of
both repositories and measured on the rest, five times over. The duplicates of one issue share a fold.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from scipy.optimize import minimize
from scipy.special import log_softmax

from caretaker.domain.issue.github_shapes import Json
from caretaker.domain.issue.issue import Issue
from caretaker.issues.sources import read_file
from caretaker.search.threads.embeddings import DEFAULT_MODEL, Embedder, load_embedder
from caretaker.search.threads.similar import STRONG, VIEWS, WEIGHTS, WORTH_READING, Doubles, SimilarIndex, blend

FILES = {"Rust": "duplicates.jsonl", "Neovim": "threads.jsonl"}
FOLDS = 5
FALSE_ALARMS = 0.20
"""The share of issues with no known duplicate that may be shown a strong match."""
SHOWN = 5
SAMPLED = 4
"""One in so many of the issues with no known duplicate is asked about."""


@dataclass(frozen=True)
class Lookup:
    repository: str
    position: int
    original: int | None
    """The position of the issue that this one duplicates."""
    cosines: Doubles
    with_threads: Callable[[Doubles], Doubles]

    def scores(self, weights: Doubles) -> Doubles:
        return self.with_threads(blend(self.cosines, weights))

    @property
    def fold(self) -> int:
        return (self.position if self.original is None else self.original) % FOLDS


def place(scores: Doubles, original: int | None) -> int:
    """The rank of the original, with ties counted against it."""
    return int((scores >= scores[original]).sum())


def fit_weights(duplicates: Sequence[Lookup]) -> Doubles:
    """Make the original as likely as possible under a softmax over all earlier issues."""
    cosines = [np.nan_to_num(case.cosines) for case in duplicates]

    views = len(cosines[0])

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        total, slope = 0.02 * weights @ weights, 0.04 * weights
        for table, case in zip(cosines, duplicates, strict=True):
            logs = log_softmax(weights @ table)
            total, slope = total - logs[case.original], slope + table @ np.exp(logs) - table[:, case.original]
        return float(total), slope

    weights: Doubles = minimize(loss, np.ones(views), jac=True, bounds=[(0, None)] * views).x
    return weights / float(weights[: len(VIEWS)].sum())


def fit(cases: Sequence[Lookup]) -> tuple[Doubles, float]:
    weights = fit_weights([case for case in cases if case.original is not None])
    best = [case.scores(weights).max() for case in cases if case.original is None]
    return weights, float(np.quantile(best, 1 - FALSE_ALARMS))


def bm25_places(issues: Sequence[Issue], duplicates: Sequence[Lookup]) -> list[int]:
    texts = [f"{issue.title}\n{issue.body}" for issue in issues]
    tokens = bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), return_ids=False, show_progress=False)
    ranker = bm25s.BM25()
    ranker.index(tokens, show_progress=False)
    scores = (ranker.get_scores_from_ids(ranker.get_tokens_ids(tokens[case.position])) for case in duplicates)
    return [place(each[: case.position], case.original) for each, case in zip(scores, duplicates, strict=True)]


def recall(places: Sequence[int]) -> str:
    return " / ".join(f"{100 * np.mean(np.array(places) <= top):.1f}" for top in (1, 5, 10))


def share(hits: Sequence[bool]) -> str:
    return f"{np.mean(hits):.1%} ({sum(hits)} of {len(hits)})"


def load(path: Path) -> tuple[list[Issue], dict[int, int | None]]:
    """The issues in order, and the original of each one that is known to have one or none, by position."""
    read = sorted(read_file(str(path), "local/repo"), key=lambda row: row.raw["number"])
    rows = [row.raw for row in read]
    positions = {row["number"]: position for position, row in enumerate(rows)}
    return [row.thread for row in read], {
        position: positions.get(row.get("duplicate_of"))
        for position, row in enumerate(rows)
        if position and (row["duplicate_of"] in positions if row.get("duplicate_of") else is_sampled(position, row))
    }


def is_sampled(position: int, row: Json) -> bool:
    return position % SAMPLED == 0 and not row.get("unsure")


def look_up(repository: str, path: Path, embedder: Embedder | None) -> list[Lookup]:
    issues, originals = load(path)
    started = time.process_time()
    index = SimilarIndex(issues, embedder)
    built = time.process_time()
    cases = [
        Lookup(repository, at, original, index.compare(issues[at]), partial(index.with_threads, issues[at]))
        for at, original in originals.items()
    ]
    query = (time.process_time() - built) / len(cases)
    duplicates = [case for case in cases if case.original is not None]
    print(f"{repository}: {len(duplicates)} duplicates among {len(issues):,} issues")
    print(f"  processor time: {built - started:.1f} s to build, {1000 * query:.0f} ms a query")
    print(f"  recall of BM25 at 1 / 5 / 10: {recall(bm25_places(issues, duplicates))}")
    return cases


def report(cases: Sequence[Lookup], shipped: Doubles) -> None:
    fitted = [fit_weights([c for c in cases if c.original is not None and c.fold != fold]) for fold in range(FOLDS)]
    for repository in FILES:
        own = [(case, case.scores(shipped)) for case in cases if case.repository == repository]
        duplicates = [(case, scores) for case, scores in own if case.original is not None]
        held_out = [place(case.scores(fitted[case.fold]), case.original) for case, _ in duplicates]
        print(f"  {repository}, recall at 1 / 5 / 10")
        print(f"    cross-validated  {recall(held_out)}")
        print(f"    as shipped       {recall([place(scores, case.original) for case, scores in duplicates])}")
        words = [place(blend(case.cosines, shipped), case.original) for case, _ in duplicates]
        print(f"    without threads  {recall(words)}")
        for name, bar in (("strong", STRONG), ("worth reading", WORTH_READING)):
            shown = [place(s, c.original) <= SHOWN and bool(s[c.original] >= bar) for c, s in duplicates]
            alarms = [bool(scores.max() >= bar) for case, scores in own if case.original is None]
            print(f"    {name}: original among the first {SHOWN} {share(shown)}; other issues {share(alarms)}")
    weights, strong = fit(cases)
    print(f"  Fitted on everything: {weights.round(2).tolist()}, strong from {strong:.2f}")
    print(f"  Shipped:              {shipped.tolist()}, strong from {STRONG:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--vectors", type=Path, metavar="DIR")
    options = parser.parse_args()
    embedder = load_embedder(DEFAULT_MODEL, options.vectors) if options.vectors else None
    cases = [case for name, file in FILES.items() for case in look_up(name, options.data / file, embedder)]
    shipped = np.array([WEIGHTS[view] for view in (*VIEWS, "meaning")])
    print("Without embeddings")
    report([replace(case, cosines=case.cosines[: len(VIEWS)]) for case in cases], shipped[:-1])
    if embedder:
        print("With embeddings")
        report(cases, shipped)


if __name__ == "__main__":
    main()
