"""Run the real search on each case, with weights and a threshold fitted on the other repositories."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from benchmarks.fixed.cases import WINDOW, Stretch, clone_of, located, options, read_cases, stretches
from benchmarks.fixed.fit import FALSE_ALARMS, fit, sample_of, windows
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.repo.checkout import Commit
from caretaker.search.files.weights import Linear
from caretaker.search.fixes.finder import FixFinder
from caretaker.search.fixes.found import RankedCommit

UNUSED_NUMBER = 888_888


class Answer(NamedTuple):
    stretch: Stretch
    commits: Sequence[RankedCommit]

    def fix_among(self, top: int) -> list[RankedCommit]:
        return [each for each in self.commits[:top] if each.sha == self.stretch.case.fix]


def row(label: str, outcomes: Sequence[object]) -> None:
    count = sum(map(bool, outcomes))
    print(f"| {label} | {count / len(outcomes):.1%} | {count} of {len(outcomes)} |")


def show(label: str, answers: Sequence[Answer]) -> None:
    fixed = [each for each in answers if each.stretch.has_fix]
    unfixed = [each for each in answers if not each.stretch.has_fix]
    print(f"\n| {label} | Share | Cases |\n|---|---|---|")
    for top in (1, 5):
        row(f"The fix is among the first {top}", [each.fix_among(top) for each in fixed])
    row("The fix is first, and strong", [any(commit.strong for commit in each.fix_among(1)) for each in fixed])
    row("Something is strong before the fix", [any(commit.strong for commit in each.commits) for each in unfixed])
    alarms = sorted((max((commit.score for commit in each.commits), default=0) for each in unfixed), reverse=True)
    threshold = alarms[int(FALSE_ALARMS * len(alarms))]
    passes = [any(commit.score > threshold for commit in each.fix_among(1)) for each in fixed]
    row(f"The fix passes a threshold set for {FALSE_ALARMS:.0%} false alarms on these cases", passes)


def main() -> None:
    given = options(__doc__)
    cases = list(located(stretches(read_cases(given.data), given.clones), given.clones, given.cache))
    samples = [sample_of(*each) for each in windows(cases, given.clones, given.cache)]

    @cache
    def weights_for(repository: str) -> Linear:
        return fit([sample for sample in samples if sample.stretch.case.repository != repository])

    answers = []
    for stretch, text, leads in cases:
        case = stretch.case
        owner, _, name = case.repository.partition("/")
        issue = Issue(IssueRef(owner, name, UNUSED_NUMBER), case.title, case.body)
        checkout = Commit(clone_of(given.clones, case.repository), stretch.tip)
        finder = FixFinder(checkout, given.cache / case.repository / "all", weights_for(case.repository))
        answers.append(Answer(stretch, finder.find(issue, case.title, text, leads, 5, WINDOW).commits))
    show("Every third case", [each for each in answers if each.stretch.case.is_exact])
    show("Every case", answers)


if __name__ == "__main__":
    main()
