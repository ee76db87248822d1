"""How often the locator shows what a fix changed, each repository ranked with weights fitted to the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from benchmarks.locate.cases import SETS, FixedIssue, IndexedCase, indexed, options, read_cases
from benchmarks.locate.fit import collect, fit_model
from benchmarks.locate.screen import OVERHEAD_BYTES, first_message, shown_lines
from benchmarks.locate.tables import Scored, heading, row
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.search.files.leads import Leads
from caretaker.triage.offline.effort import estimate_effort

DIFFICULTIES = ("<15 min fix", "15 min - 1 hour", "1-4 hours", ">4 hours")
EFFORTS = ("SMALL", "MEDIUM", "LARGE")


@dataclass(frozen=True)
class Ranked:
    case: FixedIssue
    leads: Leads
    bm25: list[str]
    message: str

    @property
    def passages(self) -> list[bool]:
        fixed = self.case.fix_lines
        every = sorted(((f.path, p) for f in self.leads.files for p in f.passages), key=lambda each: -each[1].score)
        return [any(p.start <= n <= p.end for n in fixed.get(path, ())) for path, p in every]

    @property
    def on_screen(self) -> bool:
        shown = shown_lines(self.message)
        return any((path, line) in shown for path, lines in self.case.fix_lines.items() for line in lines)


def ranked(known: IndexedCase) -> Ranked:
    case, _, locator = known
    leads = locator.locate(case.title, case.text)
    return Ranked(case, leads, locator.bm25(case.title, case.body, top=1000), first_message(known, leads))


def _one_file(runs: Sequence[Ranked]) -> list[Ranked]:
    return [run for run in runs if len(run.case.fix_files) == 1]


def report_files(runs: Sequence[Ranked]) -> None:
    def fixed(paths: Callable[[Ranked], Iterable[str]], among: Sequence[Ranked] = runs) -> list[Scored]:
        return [(run.case, [path in run.case.fix_files for path in paths(run)]) for run in among]

    heading("A changed file", (1, 3, 5))
    row("BM25, every file but tests", fixed(lambda run: run.bm25))
    row("BM25, source files only", fixed(lambda run: (p for p in run.bm25 if kind_of(p) is FileKind.SOURCE)))
    row("Locator", fixed(lambda run: (lead.path for lead in run.leads.files)))
    row("Locator, fixes of one file", fixed(lambda run: (lead.path for lead in run.leads.files), _one_file(runs)))
    tested = [run for run in runs if run.case.test_files]
    row("Locator, tests", [(r.case, [t.path in r.case.test_files for t in r.leads.tests]) for r in tested])

    supported = fixed(lambda run: (lead.path for lead in run.leads.files[: run.leads.supported]))
    size, right = np.mean([(len(ranking), any(ranking)) for _, ranking in supported], axis=0)
    print(f"\nFixes of one file: {dict(Counter(run.case.set for run in _one_file(runs)))}")
    print(f"Supported files: {size:.1f} on average, with a fixed file among them in {right:.0%} of cases.")


def report_lines(runs: Sequence[Ranked]) -> None:
    runs = [run for run in runs if run.case.fix_lines]
    heading("A changed line")
    for label, among in (("", runs), (", fixes of one file", _one_file(runs))):
        row(f"In the first 5 / 10 passages{label}", [(run.case, run.passages) for run in among], (5, 10))
        row(f"In the first request{label}", [(run.case, [run.on_screen]) for run in among], (1,))
    sizes = ([len(run.message.encode()) + OVERHEAD_BYTES for run in runs if run.case.set == name] for name in SETS)
    print(f"| Its median size | {' | '.join(f'{np.median(s) / 1000:.1f} kB' if s else '' for s in sizes)} |")


def report_effort(runs: Sequence[Ranked]) -> None:
    pairs = [
        (estimate_effort(run.case.title, run.case.text, run.leads)["effort_estimate"], run.case.difficulty)
        for run in runs
        if run.case.difficulty
    ]
    ranks = [(EFFORTS.index(effort), DIFFICULTIES.index(difficulty)) for effort, difficulty in pairs]
    print(f"\nEffort: Spearman {spearmanr(ranks).statistic:.2f}, {dict(Counter(effort for effort, _ in pairs))}")


def main() -> None:
    given = options(__doc__)
    cases = read_cases(given.data)
    samples = collect(indexed(cases, given.clones))
    models = {name: fit_model(samples, held_out=name) for name in {case.repository for case in cases}}
    runs = list(map(ranked, indexed(cases, given.clones, models.get)))
    report_files(runs)
    report_lines(runs)
    report_effort(runs)


if __name__ == "__main__":
    main()
