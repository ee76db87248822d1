"""Measure the offline engine's verdicts.

    python -m benchmarks.gate --data DIR

DIR holds types.jsonl, gate.jsonl, awkward.jsonl, labels.jsonl, duplicates.jsonl, locate_python.jsonl and
locate_other.jsonl. Each row of the first two is judged by weights and thresholds that were fitted without it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, StratifiedKFold

from benchmarks.gate_fit import (
    FIXED,
    LabelledReport,
    Rows,
    data_folder,
    fit,
    load,
    load_by_label,
    load_further,
)
from caretaker.domain.verdict.result import Judgement
from caretaker.issues.words import words
from caretaker.triage.certain import certain_verdict
from caretaker.triage.offline.classifier import Classifiers, shipped_classifiers
from caretaker.triage.offline.judge import judge

Judgements = dict[LabelledReport, Judgement]
FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)


def verdict(row: LabelledReport, model: Classifiers) -> Judgement:
    return certain_verdict(row.report) or judge(row.report, (), model)


def outcome(judgement: Judgement) -> str:
    if judgement.sensitive:
        return "sensitive"
    return judgement.kind if judgement.kind in ("question", "task") else judgement.quality


def cross_validate(rows: Rows, fixed: Rows, further: Rows, splits: Iterable[tuple[Any, Any]]) -> Judgements:
    verdicts: Judgements = {}
    for train, test in splits:
        model = fit([rows[at] for at in train], fixed, further)
        verdicts |= {rows[at]: verdict(rows[at], model) for at in test}
    return verdicts


def report(verdicts: Judgements) -> None:
    def show(name: str, among: Callable[[LabelledReport], bool], hit: Callable[[LabelledReport], bool]) -> None:
        hits = [hit(row) for row in verdicts if among(row)]
        print(f"  {name:<58}{np.mean(hits):6.1%} ({sum(hits)} of {len(hits)})")

    def gets(*outcomes: str) -> Callable[[LabelledReport], bool]:
        return lambda row: outcome(verdicts[row]) in outcomes

    def closed(row: LabelledReport) -> bool:
        return gets("SPAM", "EMPTY", "FEATURE")(row) and verdicts[row].confident

    def seen_through(row: LabelledReport) -> bool:
        # Deliberately not the product's own test of whether a title says something.
        return gets("EMPTY")(row) or (gets("NEEDS_INFO")(row) and len(words(row.report.title)) >= 3)

    show("Real bugs that would get auto-close", lambda row: row.is_bug, closed)
    show("Untouched: EMPTY, or NEEDS_INFO with a title of 3+ words", lambda row: row.untouched, seen_through)
    show("Untouched: EMPTY or NEEDS_INFO", lambda row: row.untouched, gets("EMPTY", "NEEDS_INFO"))
    show("Features found", lambda row: row.label == "feature", gets("FEATURE"))
    show("Real bugs called FEATURE", lambda row: row.is_bug, gets("FEATURE"))
    show("Questions found", lambda row: row.label == "question", gets("question"))
    show("Bugs of types.jsonl called a question", lambda row: row.label == "bug", gets("question"))
    show("Real bugs called a question", lambda row: row.is_bug, gets("question"))
    show("Features called a question", lambda row: row.label == "feature", gets("question"))
    show("Questions passed as OK", lambda row: row.label == "question", gets("OK"))
    show("Real bugs called a task", lambda row: row.is_bug, gets("task"))
    show("Real bugs asked for more", lambda row: row.is_bug, gets("NEEDS_INFO"))
    show("NEEDS_INFO rows caught", lambda row: row.label == "NEEDS_INFO", gets("NEEDS_INFO"))
    show("NEEDS_INFO rows called a question", lambda row: row.label == "NEEDS_INFO", gets("question"))
    show("Real bugs called SPAM", lambda row: row.is_bug, gets("SPAM"))
    show("All rows held as sensitive", lambda row: True, gets("sensitive"))


def main() -> None:
    folder = data_folder(__doc__)
    rows, fixed = load(folder, "types", "gate"), load(folder, *FIXED)
    further = load_further(folder)
    labels, repositories = [row.label for row in rows], [row.repository for row in rows]
    print("Ten folds")
    report(cross_validate(rows, fixed, further, FOLDS.split(labels, labels)))
    print("Each repository left out in turn")
    report(cross_validate(rows, fixed, further, LeaveOneGroupOut().split(labels, groups=repositories)))
    print("Fixed issues of other repositories, model-labelled, in three folds by repository")
    counts: dict[str, Counter[str]] = {"bug": Counter(), "feature": Counter()}
    for train, test in GroupKFold(3).split(fixed, groups=[row.repository for row in fixed]):
        model = fit(rows, [fixed[at] for at in train], further)
        for at in test:
            counts[fixed[at].label][outcome(verdict(fixed[at], model))] += 1
    for label, found in counts.items():
        print(f"  {label}: {dict(found.most_common())}")
    print("Issues of rust-lang/rust, of which none was fitted on, with the shipped model")
    for label, names in {"bug": ("C-bug", "I-ICE"), "task": ("C-tracking-issue", "metabug")}.items():
        unseen = load_by_label(folder, "duplicates", label, *names)
        found = Counter(outcome(verdict(row, shipped_classifiers())) for row in unseen)
        print(f"  {label}: {dict(found.most_common())}")
    print("Awkward rows, with the shipped model: label, verdict, title")
    for row in load(folder, "awkward"):
        print(f"  {row.label:<11}{outcome(verdict(row, shipped_classifiers())):<11}{row.report.title[:80]}")


if __name__ == "__main__":
    main()
