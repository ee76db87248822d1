"""What each signal adds: the weights are fitted again without it, each repository held out in turn."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.locate.cases import indexed, options, read_cases
from benchmarks.locate.fit import FROM_HISTORY, Sample, Samples, collect, fit, with_file_shares
from benchmarks.locate.tables import Scored, heading, row


def refitted(samples: Sequence[Sample], without: frozenset[str]) -> Iterator[Scored]:
    for repository in {sample.case.repository for sample in samples}:
        weights = fit([sample for sample in samples if sample.case.repository != repository], without)
        for sample in samples:
            if sample.case.repository == repository:
                yield sample.case, sample.right[np.argsort(-weights.score(sample.signals), kind="stable")].tolist()


def report_signals(what: str, samples: Sequence[Sample], tops: Sequence[int] = (1, 3, 5)) -> None:
    heading(f"Signals for {what}", tops)
    row("All", refitted(samples, frozenset()), tops)
    if FROM_HISTORY.intersection(samples[0].signals):
        row("Without history", refitted(samples, FROM_HISTORY), tops)
    for name in samples[0].signals:
        row(f"Without `{name}`", refitted(samples, frozenset([name])), tops)


def report(samples: Samples) -> None:
    report_signals("files", samples["files"])
    functions = with_file_shares(samples, fit(samples["files"]))
    report_signals("functions", [sample for sample in functions if sample.case.fix_lines], (1, 5, 10))
    report_signals("tests", [sample for sample in samples["tests"] if sample.case.test_files])


if __name__ == "__main__":
    given = options(__doc__)
    report(collect(indexed(read_cases(given.data), given.clones)))
