"""Fit the offline engine's classifiers and thresholds, and write them into the package.

    python -m benchmarks.gate_fit --data DIR

DIR holds types.jsonl, gate.jsonl, labels.jsonl, locate_python.jsonl and locate_other.jsonl.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from caretaker.issues.report import Report, read_report
from caretaker.issues.templates import Templates
from caretaker.search.files.weights import Linear, write_weights
from caretaker.triage.offline.classifier import WEIGHTS_FILE, Classifiers, features, question_cues
from caretaker.triage.offline.substance import signs

Values = dict[str, float]
Vector = tuple[NDArray[np.int32], NDArray[np.float64]]
Rows = Sequence["LabelledReport"]


class WordTuning(NamedTuple):
    freedom: float
    """The regression's C."""
    one_sidedness: float
    """The power to which a word's log-count ratio is raised."""
    most_weights: int
    shares: dict[str, float]
    """What a row of each file counts for, where not 1."""


# The shares of bugs that each classifier alone may mistake. The rules around it add some and save some.
BUGS_CALLED_FEATURE = 0.015
BUGS_CALLED_QUESTION = 0.03
BUGS_CALLED_THIN = 0.03
FIXED = ("locate_python", "locate_other")
FEATURE = WordTuning(20, 0.5, 17_000, {"labels": 0.5})
QUESTION = WordTuning(10, 0.75, 5_000, dict.fromkeys((*FIXED, "labels"), 0.3))
CREDIT = (
    "Fitted on the NLBSE'24 issue report classification training split (Kallis et al.) and on public issues "
    "of microsoft/vscode, alibaba/weex and neovim/neovim, with the labels that each project gave them; and on "
    "the issues of SWE-bench Verified (Jimenez et al.) and SWE-ContextBench, model-labelled."
)
# Shared by all rows, so that each is made a vector once for the hundreds of fits of a benchmark.
_COLUMNS: dict[str, int] = {}


@dataclass(frozen=True, eq=False)
class LabelledReport:
    file: str
    repository: str
    label: str
    untouched: bool
    report: Report

    @property
    def is_bug(self) -> bool:
        return self.label in ("bug", "OK")

    @cached_property
    def features(self) -> Values:
        return features(self.report)

    @cached_property
    def question_features(self) -> Values:
        return self.features | question_cues(self.report)

    @cached_property
    def feature_vector(self) -> Vector:
        return _vector(self.features)

    @cached_property
    def question_vector(self) -> Vector:
        return _vector(self.question_features)

    @cached_property
    def signs(self) -> Values:
        return signs(self.report)


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    return Path(parser.parse_args().data)


def load(folder: Path, *files: str) -> list[LabelledReport]:
    rows, requests = [], Path(__file__).with_name("gate_requests.txt").read_text("utf-8").splitlines()
    for file in files:
        for row in _read(folder, file):
            rows.append(_labelled(file, row, row.get("label") or ("feature" if row["id"] in requests else "bug")))
    return rows


def load_by_label(folder: Path, file: str, label: str, *names: str, step: int = 1) -> list[LabelledReport]:
    """Every `step`th issue of a tracker's archive that its project gave one of the `names`."""
    rows = [row for row in _read(folder, file) if set(names) & set(row["labels"])]
    return [_labelled(file, row, label) for row in rows[::step]]


def load_further(folder: Path) -> list[LabelledReport]:
    """A share of Neovim's bugs and requests, small enough not to outweigh the other repositories."""
    bugs = load_by_label(folder, "labels", "bug", "bug", step=3)
    return bugs + load_by_label(folder, "labels", "feature", "enhancement", step=2)


def _read(folder: Path, file: str) -> list[dict[str, Any]]:
    with (folder / f"{file}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _labelled(file: str, row: dict[str, Any], label: str) -> LabelledReport:
    report = read_report(row["title"], row["body"] or "", Templates())
    return LabelledReport(file, row["repository"], label, bool(row.get("untouched_template")), report)


def fit(rows: Rows, fixed: Rows, further: Rows) -> Classifiers:
    """The `fixed` and `further` issues teach the words of other repositories, and set no threshold."""
    bugs = [row for row in rows if row.is_bug]
    thin = [row for row in rows if row.label in ("NEEDS_INFO", "SPAM_EMPTY") and not row.untouched]
    requests, questions = ([row for row in rows if row.label == label] for label in ("feature", "question"))
    other_bugs = [row for row in (*fixed, *further) if row.is_bug]

    def fit_feature(some: Rows) -> Values:
        return _fit_words([*some, *fixed, *further], lambda row: row.feature_vector, FEATURE)

    def fit_question(some: Rows) -> Values:
        return _fit_words([*some, *other_bugs], lambda row: row.question_vector, QUESTION)

    return Classifiers(
        thin=_calibrated(bugs + thin, _fit_thin, lambda row: row.signs, BUGS_CALLED_THIN),
        feature=_calibrated(bugs + requests, fit_feature, lambda row: row.features, BUGS_CALLED_FEATURE),
        question=_calibrated(bugs + questions, fit_question, lambda row: row.question_features, BUGS_CALLED_QUESTION),
    )


def _calibrated(
    rows: Rows,
    fit_weights: Callable[[Rows], Values],
    read: Callable[[LabelledReport], Values],
    mistaken: float,
) -> Linear:
    """Set the threshold that a `mistaken` share of bugs pass, when scored by weights fitted without them."""
    is_bug = [row.is_bug for row in rows]
    scores = []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(is_bug, is_bug):
        linear = Linear(fit_weights([rows[at] for at in train]))
        scores += [linear.score(read(rows[at])) for at in test if is_bug[at]]
    return Linear(fit_weights(rows), round(float(np.quantile(scores, 1 - mistaken, method="higher")), 3))


def _fit_thin(rows: Rows) -> Values:
    values = [list(row.signs.values()) for row in rows]
    fitted = LogisticRegression(fit_intercept=False).fit(values, [not row.is_bug for row in rows])
    return dict(zip(rows[0].signs, fitted.coef_[0].round(3).tolist(), strict=True))


def _vector(values: Values) -> Vector:
    columns = [_COLUMNS.setdefault(name, len(_COLUMNS)) for name in values]
    return np.array(columns, dtype=np.int32), np.array(list(values.values()), dtype=float)


def _fit_words(rows: Rows, read: Callable[[LabelledReport], Vector], tuning: WordTuning) -> Values:
    """Logistic regression, with each word first scaled by how one-sided it is (Wang and Manning's NBSVM)."""
    columns, numbers = zip(*map(read, rows), strict=True)
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    values = csr_matrix((np.concatenate(numbers), np.concatenate(columns), starts))
    every_name = list(_COLUMNS)
    repeated = np.flatnonzero(values.getnnz(axis=0) > 1).tolist()
    values, names = values[:, repeated], [every_name[at] for at in repeated]
    wanted = np.array([not row.is_bug for row in rows])
    shares = np.array([tuning.shares.get(row.file, 1) for row in rows])
    in_wanted, in_bugs = (1 + values.sign().T @ (shares * side) for side in (wanted, ~wanted))
    scale = np.abs(np.log(in_wanted / in_wanted.sum() * in_bugs.sum() / in_bugs)) ** tuning.one_sidedness
    scale[[name.startswith("cue:") for name in names]] = 1
    regression = LogisticRegression(
        C=tuning.freedom, solver="liblinear", dual=True, tol=0.01, max_iter=1000, fit_intercept=False, random_state=0
    )
    weights = regression.fit(values.multiply(scale), wanted, shares).coef_[0] * scale
    kept = np.argsort(-np.abs(weights), kind="stable")[: tuning.most_weights].tolist()
    return dict(zip([names[at] for at in kept], weights[kept].round(3).tolist(), strict=True))


def main() -> None:
    folder = data_folder(__doc__)
    model = fit(load(folder, "types", "gate"), load(folder, *FIXED), load_further(folder))
    write_weights(WEIGHTS_FILE, vars(model), CREDIT)
    print(f"Wrote {WEIGHTS_FILE.name}, {WEIGHTS_FILE.stat().st_size // 1024} KiB.")


if __name__ == "__main__":
    main()
