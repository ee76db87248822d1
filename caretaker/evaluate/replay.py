"""Triage a closed issue as things stood when it was filed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from caretaker.backlog.attempt import dry_run
from caretaker.backlog.saved_run import SavedTriage, Truth
from caretaker.disk.home import index_folder
from caretaker.domain.issue.history import BEGINNING
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.threads import as_filed
from caretaker.issues.report import read_report
from caretaker.repo.checkout import Checkout, Commit
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.triage.exported_issues import Archive, ExportedIssues
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Setup, Workspace

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel
    from caretaker.search.threads.similar import SimilarIndex


class Replay:
    """Triages issues at old commits, with the earlier threads as they stood on each one's day."""

    def __init__(
        self,
        triager: Triager,
        newest: Checkout,
        setup: Setup,
        threads: Callable[[], Iterable[Issue]],
        label_model: "LabelModel | None",
    ) -> None:
        self._triager, self._newest, self._setup = triager, newest, setup
        self._earlier = ExportedIssues(Archive(threads, _index), lambda *_: label_model)
        # Cases come by date, so those that share a commit are neighbours.
        self._workspace_at = lru_cache(maxsize=1)(self._open)

    def _open(self, commit: str) -> Workspace:
        # No one commit has enough issues to earn a graph of its own.
        checkout = Commit(self._newest.root, commit, self._newest.graph)
        return Workspace(checkout, index_folder(checkout.root / "backtest"), setup=self._setup)

    def run(self, issue: Issue, truth: Truth) -> SavedTriage:
        workspace, filed = self._workspace_at(truth.commit), as_filed(issue)
        # With no number or no date, there is no telling what came before.
        earlier = replace(self._earlier, day=(issue.ref.number and issue.created_at) or BEGINNING.at)
        triager = replace(self._triager, earlier_issues=earlier, today=filed.created_at and filed.created_at.date())
        entry = dry_run(triager, filed, workspace)
        entry.truth = truth
        if truth.fix_files:
            locator, report = workspace.locator(), read_report(issue.title, issue.body, workspace.templates)
            # Source files only: among the docs too, BM25 would be too easy to beat.
            ranked = locator.bm25(issue.title, issue.body, 1000)
            truth.bm25 = [path for path in ranked if kind_of(path) is FileKind.SOURCE][:5]
            truth.index = [lead.path for lead in locator.locate(report.title, report.text, 5).files]
        return entry


def _index(issues: Sequence[Issue]) -> "SimilarIndex":
    from caretaker.search.threads.similar import SimilarIndex

    return SimilarIndex(issues)
