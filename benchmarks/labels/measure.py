"""Measure the learned labels, beside TF-IDF with a linear SVM for each label.

    python -m benchmarks.labels --data DIR

DIR holds labels.jsonl (Neovim) and duplicates.jsonl (Rust). Both learners see the issues before a date and are asked
about those after it. Labels of workflow and kind are not scored. Caretaker runs with its default arguments, except
in the row that names another precision.
"""

import argparse
import json
import resource
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.issue import Issue
from caretaker.search.labels.learning import learn
from caretaker.search.labels.model import LabelModel, Suggestion

Answers = list[list[Suggestion]]


@dataclass(frozen=True)
class Split:
    name: str
    file: str
    first_tested: str
    unscored: str

    def scores(self, label: str) -> bool:
        return not any(fnmatchcase(label, pattern) for pattern in self.unscored.split())


NEOVIM = Split(
    "Neovim",
    "labels.jsonl",
    "2025-01",
    "closed:* needs:* has:* status:* complexity:* bug enhancement duplicate invalid",
)
RUST = Split("Rust", "duplicates.jsonl", "2015-10", "E-* P-* B-* C-* final-* I-needs* I-nom*")


class Baseline:
    def __init__(self, issues: Sequence[Issue], split: Split) -> None:
        issues = [issue for issue in issues if any(map(split.scores, issue.labels))]
        self._views = [
            (TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)), "title"),
            (TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(4, 4)), "title"),
            (TfidfVectorizer(sublinear_tf=True, min_df=2), "body"),
        ]
        table = sparse.hstack([v.fit_transform([getattr(i, part) for i in issues]) for v, part in self._views], "csr")
        counts = Counter(label for issue in issues for label in issue.labels if split.scores(label))
        self._machines = {
            label: LinearSVC(random_state=0).fit(table, [label in issue.labels for issue in issues])
            for label, count in counts.items()
            if count >= 10
        }

    def answer(self, issues: Sequence[Issue]) -> Answers:
        table = sparse.hstack([v.transform([getattr(i, part) for i in issues]) for v, part in self._views], "csr")
        margins = np.array([machine.decision_function(table) for machine in self._machines.values()]).T.tolist()
        ranked = (sorted(zip(row, self._machines, strict=True), reverse=True) for row in margins)
        return [[Suggestion(name, margin, margin > 0, "") for margin, name in row[:10]] for row in ranked]


def load(path: Path) -> list[Issue]:
    with path.open(encoding="utf-8") as lines:
        return [read_issue(json.loads(line)) for line in lines]


def row(answers: Answers, tested: Sequence[Issue], split: Split) -> list[float]:
    truths = [set(filter(split.scores, issue.labels)) for issue in tested]
    every = [([s for s in said if split.scores(s.name)], truth) for said, truth in zip(answers, truths, strict=True)]
    scored, labels = [(said, truth) for said, truth in every if truth], sum(map(len, truths))
    first, three = (np.mean([any(s.name in truth for s in said[:top]) for said, truth in scored]) for top in (1, 3))
    applied = [s.name in truth for said, truth in scored for s in said if s.apply]
    applied_to_any = sum(s.apply for said, _ in every for s in said)
    by_score = sorted((-s.score, s.name in truth) for said, truth in scored for s in said)
    hits = np.cumsum([is_right for _, is_right in by_score])
    hindsight = [hits[hits >= level * np.arange(1, len(hits) + 1)].max(initial=0) / labels for level in (0.8, 0.75)]
    precisions = [sum(applied) / max(count, 1) for count in (len(applied), applied_to_any)]
    return [float(first), float(three), *precisions, sum(applied) / labels, *hindsight]


def show(figures: Sequence[float]) -> str:
    return "".join(f"{each:9.1%}" for each in figures)


def measure_quality(data: Path, split: Split) -> None:
    issues = load(data / split.file)
    past = [issue for issue in issues if str(issue.created_at) < split.first_tested]
    tested = [issue for issue in issues if str(issue.created_at) >= split.first_tested]
    asked = [replace(issue, labels=()) for issue in tested]
    scored = sum(any(map(split.scores, issue.labels)) for issue in tested)
    print(f"\n{split.name}: {len(past):,} issues to learn from, {len(tested)} later ones, {scored} with a scored label")
    headings = ("first", "in three", "precise", "on all", "recall", "best@80", "best@75")
    print(" " * 26 + "".join(f"{each:>9}" for each in headings))
    print(f"  {'baseline':24}{show(row(Baseline(past, split).answer(asked), tested, split))}")
    models = {"Caretaker": learn(past)} | {f"  with precision {p}": learn(past, precision=p) for p in (0.9,)}
    for name, model in models.items():
        print(f"  {name:24}{show(row([model.suggest(issue) for issue in asked], tested, split))}")
    saved = models["Caretaker"].to_bytes()
    loading = timed(lambda: LabelModel.from_bytes(saved))
    asking = timed(lambda: list(map(models["Caretaker"].suggest, asked))) / len(asked)
    print(f"  {len(saved) / 1024:.0f} KiB saved, {1000 * loading:.0f} ms to load, {1000 * asking:.1f} ms an issue")


def measure_drift(data: Path, split: Split) -> None:
    """One split may be a lucky one."""
    issues = sorted(load(data / split.file), key=lambda issue: str(issue.created_at))
    for cut in range(800, 3300, 600):
        print(f"  {f'the 600 after {cut:,}':24}{show(learn_afresh(issues[:cut], issues[cut : cut + 600], split))}")


def measure_quarters(data: Path, split: Split) -> None:
    """Learn afresh for each of the last six quarters, from all the issues before it."""
    issues = load(data / split.file)
    quarters = [f"{at.year} Q{(at.month + 2) // 3}" if (at := issue.created_at) else "" for issue in issues]
    rows = []
    for quarter in sorted(set(quarters))[-6:]:
        past = [issue for issue, its in zip(issues, quarters, strict=True) if its < quarter]
        rows.append(learn_afresh(past, [i for i, its in zip(issues, quarters, strict=True) if its == quarter], split))
        print(f"  {quarter:24}{show(rows[-1])}")
    print(f"  {'mean of the quarters':24}{show(np.mean(rows, axis=0).tolist())}")


def learn_afresh(past: Sequence[Issue], tested: Sequence[Issue], split: Split) -> list[float]:
    model = learn(past)
    return row([model.suggest(replace(issue, labels=())) for issue in tested], tested, split)


def timed(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def cost(data: Path, count: int, is_baseline: bool) -> tuple[float, float]:
    """Seconds and peak MiB. Neovim's latest issues are repeated as needed, under new numbers."""
    real = load(data / NEOVIM.file)
    issues = [
        replace(issue, ref=replace(issue.ref, number=number), created_at=None)
        for number, issue in enumerate((real * (count // len(real) + 1))[-count:], 1)
    ]
    seconds = timed(lambda: Baseline(issues, NEOVIM) if is_baseline else learn(issues))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_cost(data: Path) -> None:
    print("\nProcessor time and peak memory to learn, each in a new process")
    before = 0.0
    for count, is_baseline in ((5_000, True), (500, False), (5_000, False), (50_000, False)):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, memory = pool.submit(cost, data, count, is_baseline).result()
        name, growth = "baseline" if is_baseline else "Caretaker", f"{seconds / before:6.1f}x" if before else ""
        print(f"  {name:10}{count:7,} issues{seconds:7.1f} s{memory:6.0f} MiB{growth}")
        before = 0 if is_baseline else seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    data = parser.parse_args().data
    # First, because a child's peak memory starts from its parent's.
    measure_cost(data)
    print("\nprecise: the precision of applied labels on issues with a scored label. on all: the same on every issue.")
    print("best@N: the recall at N% precision, with one threshold set in hindsight.")
    for split in (NEOVIM, RUST):
        measure_quality(data, split)
        (measure_quarters if split is NEOVIM else measure_drift)(data, split)
