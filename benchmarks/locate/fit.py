"""Fit the locator's weights to every case, and write them into the package."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from benchmarks.locate.cases import FixedIssue, IndexedCase, indexed, options, read_cases
from caretaker.search.files.index.postings import Floats, Ints, Mask
from caretaker.search.files.locator import Analysis
from caretaker.search.files.ranking.blend import WEIGHTS_FILE, RankingWeights
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.ranking.functions import FILE, Shortlist
from caretaker.search.files.ranking.signals import PENALTIES, Signals
from caretaker.search.files.weights import Linear, write_weights

CREDIT = "Fitted on SWE-bench Verified (Jimenez et al.), Multi-SWE-bench (ByteDance) and SWE-ContextBench."
FILES, FILES_WITH_FUNCTIONS, FUNCTIONS = 100, 30, 400
"""How many candidates each case offers."""
SHRINKAGE = 0.3
AMPLE_CASES = 30
"""Each case of a repository that has more counts for less, so that the weights are not that one repository's."""
FROM_HISTORY = frozenset(("commit_words", "similar_commits", "tested_by", "changed_together"))
AGAINST = PENALTIES | {"wordiness", "file_size"}


@dataclass(frozen=True)
class Sample:
    """One case's signals for its likeliest files or functions, and which of those the fix changed."""

    case: FixedIssue
    signals: dict[str, Floats]
    right: Mask
    file: Ints
    """For a function: which of the case's candidate files it is in."""


Samples = dict[str, list[Sample]]


def _plain_order(signals: Mapping[str, Floats]) -> Ints:
    """By the plain sum, so that no earlier fit decides what this one sees."""
    plain = np.sum([-values if name in AGAINST else values for name, values in signals.items()], axis=0)
    return np.argsort(-plain, kind="stable")


def _files(case: FixedIssue, collection: Collection, signals: Signals, truth: frozenset[str]) -> Sample:
    best = _plain_order({name: signal.values for name, signal in signals.items()})[:FILES]
    right = np.array([collection.index.paths[file] in truth for file in best], bool)
    return Sample(case, {name: signal.values[best] for name, signal in signals.items()}, right, best)


def _functions(case: FixedIssue, analysis: Analysis, files: Ints) -> Sample:
    collection, shortlist = analysis.search.collection, Shortlist(analysis.search, analysis.references, files)
    starts, ends = collection.starts[shortlist.sections], collection.ends[shortlist.sections]
    right = np.zeros(len(starts), bool)
    for at, file in enumerate(files):
        for line in case.fix_lines.get(collection.index.paths[file], ()):
            right |= (shortlist.file == at) & (starts < line) & (line <= ends)
    kept = shortlist.worth_showing()
    signals = {name: values[kept].astype(np.float32) for name, values in shortlist.signals().items()}
    return Sample(case, signals, right[kept], shortlist.file[kept])


def collect(cases: Iterable[IndexedCase]) -> Samples:
    samples: Samples = {"files": [], "functions": [], "tests": []}
    for case, _, locator in cases:
        analysis = locator.analyse(case.title, case.text)
        files = _files(case, locator.files, analysis.files, case.fix_files)
        for_tests = locator.with_sources(analysis, locator.rank(analysis, 5).files)
        samples["files"].append(files)
        samples["functions"].append(_functions(case, analysis, files.file[:FILES_WITH_FUNCTIONS]))
        samples["tests"].append(_files(case, locator.tests, for_tests, case.test_files))
    return samples


def with_file_shares(samples: Samples, model: Linear) -> list[Sample]:
    """The likeliest functions of each case, with the signal that these weights for files give them."""
    ready = []
    for files, functions in zip(samples["files"], samples["functions"], strict=True):
        signals = functions.signals | {FILE: log_softmax(model.score(files.signals))[functions.file]}
        best = _plain_order(signals)[:FUNCTIONS]
        signals = {name: values[best] for name, values in signals.items()}
        ready.append(replace(functions, signals=signals, right=functions.right[best], file=functions.file[best]))
    return ready


def fit(samples: Sequence[Sample], without: frozenset[str] = frozenset()) -> Linear:
    """Maximise the share that a softmax gives to what was changed. Each signal keeps the sign it is meant to have."""
    samples = [sample for sample in samples if sample.right.any()]
    names = [name for name in samples[0].signals if name not in without]
    shape = len(samples), max(len(sample.right) for sample in samples)
    values, right, absent = np.zeros((*shape, len(names))), np.zeros(shape), np.full(shape, -np.inf)
    for at, sample in enumerate(samples):
        size = len(sample.right)
        values[at, :size] = np.transpose([sample.signals[name] for name in names])
        right[at, :size], absent[at, :size] = sample.right, 0
    # Issues that share one fix are not independent evidence.
    fixes, repositories = Counter(s.case.commit for s in samples), Counter(s.case.repository for s in samples)
    importance = np.array(
        [fixes[s.case.commit] ** -0.5 * min(1, AMPLE_CASES / repositories[s.case.repository]) ** 0.4 for s in samples]
    )

    def loss(weights: Floats) -> tuple[float, Floats]:
        shares = softmax(values @ weights + absent, axis=1)
        earned = (shares * right).sum(axis=1, keepdims=True)
        slope = np.tensordot(importance[:, None] * (shares - shares * right / earned), values)
        cost = -importance @ np.log(earned[:, 0]) + SHRINKAGE * weights @ weights
        return cost, slope + 2 * SHRINKAGE * weights

    bounds = [(None, 0) if name in AGAINST else (0, None) for name in names]
    best = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6)
    return Linear(dict(zip(names, best.x.round(2).tolist(), strict=True)))


def fit_model(samples: Samples, held_out: str | None = None) -> RankingWeights:
    training = {what: [each for each in cases if each.case.repository != held_out] for what, cases in samples.items()}
    model = {}
    for what in ("files", "tests"):
        model[what] = fit(training[what])
        model[f"{what}_without_history"] = fit(training[what], FROM_HISTORY)
    return model | {"functions": fit(with_file_shares(training, model["files"]))}


def main() -> None:
    given = options(__doc__)
    write_weights(WEIGHTS_FILE, fit_model(collect(indexed(read_cases(given.data), given.clones))), CREDIT)
    print(f"Wrote {WEIGHTS_FILE}")


if __name__ == "__main__":
    main()
