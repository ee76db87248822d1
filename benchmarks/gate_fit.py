"""Fit the offline engine's classifier and thresholds, and write them into the package.

    python -m benchmarks.gate_fit --data DIR

DIR holds types.jsonl and gate.jsonl.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from caretaker.triage.gate.classifier import VERSION, WEIGHTS_FILE, Model, features
from caretaker.triage.gate.report import Report, read_report
from caretaker.triage.gate.substance import substance
from caretaker.triage.gate.templates import Templates

BUGS_CALLED_FEATURE = 0.02
BUGS_ASKED = 0.08
MAX_WEIGHTS = 14_000
CREDIT = (
    "Fitted on the NLBSE'24 issue report classification training split (Kallis et al.) and on public issues "
    "of microsoft/vscode and alibaba/weex, with the labels that each project gave them."
)


@dataclass(frozen=True, eq=False)
class Row:
    file: str
    repository: str
    label: str
    untouched: bool
    report: Report

    @property
    def is_bug(self) -> bool:
        return self.label in ("bug", "OK")

    @cached_property
    def features(self) -> dict[str, float]:
        return features(self.report)


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    return Path(parser.parse_args().data)


def load(folder: Path, *files: str) -> list[Row]:
    rows = []
    for file in files:
        with (folder / f"{file}.jsonl").open(encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                report = read_report(row["title"], row["body"] or "", Templates())
                untouched = bool(row.get("untouched_template"))
                rows.append(Row(file, row["repository"], row.get("label", ""), untouched, report))
    return rows


def fit(rows: Sequence[Row]) -> Model:
    rows = [row for row in rows if row.is_bug or row.label == "feature"]
    wanted = np.array([not row.is_bug for row in rows])
    # The threshold comes from scores of bugs that the weights behind them were not fitted on.
    scores = []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(wanted, wanted):
        model = Model(_fit_weights([rows[at] for at in train]), 0, 0)
        scores += [model.score(rows[at].features) for at in test if rows[at].is_bug]
    return Model(
        weights=_fit_weights(rows),
        feature_above=round(float(np.quantile(scores, 1 - BUGS_CALLED_FEATURE, method="higher")), 3),
        thin_below=int(np.quantile([substance(row.report) for row in rows if row.is_bug], BUGS_ASKED)),
    )


def _fit_weights(rows: Sequence[Row]) -> dict[str, float]:
    """Logistic regression, with each word first scaled by how one-sided it is (Wang and Manning's NBSVM)."""
    seen = Counter(name for row in rows for name in row.features)
    vectorizer = DictVectorizer()
    values = vectorizer.fit_transform(
        {name: value for name, value in row.features.items() if seen[name] > 1} for row in rows
    )
    values = csr_matrix((values.data, values.indices.astype(np.int32), values.indptr.astype(np.int32)))
    names = vectorizer.feature_names_
    wanted = np.array([not row.is_bug for row in rows])
    in_features, in_bugs = (1 + values[side].getnnz(axis=0) for side in (wanted, ~wanted))
    scale = np.abs(np.log(in_features / in_features.sum() * in_bugs.sum() / in_bugs)) ** 0.5
    scale[[name.startswith("cue:") for name in names]] = 1
    regression = LogisticRegression(C=10, solver="liblinear", fit_intercept=False, random_state=0)
    fitted = regression.fit(values.multiply(scale), wanted)
    weights = fitted.coef_[0] * scale
    kept = sorted(np.argsort(-np.abs(weights), kind="stable")[:MAX_WEIGHTS])
    return {names[at]: round(float(weights[at]), 3) for at in kept}


def main() -> None:
    model = fit(load(data_folder(__doc__), "types", "gate"))
    stored = {
        "version": VERSION,
        "credit": CREDIT,
        "feature_above": model.feature_above,
        "thin_below": model.thin_below,
        "weights": model.weights,
    }
    WEIGHTS_FILE.write_text(json.dumps(stored, ensure_ascii=False, indent=0) + "\n", encoding="utf-8")
    print(f"Wrote {len(model.weights):,} weights, {WEIGHTS_FILE.stat().st_size // 1024} KiB.")


if __name__ == "__main__":
    main()
