"""Triage a closed issue as things stood before its fix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from caretaker.backlog.attempt import dry_run
from caretaker.backlog.saved_run import SavedTriage, Truth
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import is_named, kind_named
from caretaker.evaluate.metrics import BUG
from caretaker.issues.report import read_report
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.triage.case import EarlierIssues
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Workspace

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel
    from caretaker.search.threads.similar import SimilarIndex


def label_of(names: Sequence[str]) -> str:
    """What the project's labels and type say the issue was. A bug report that turned out invalid is no real bug."""
    if is_named(r"invalid|spam(?: empty)?|empty|not a bug", names):
        return "invalid"
    if is_named(r"needs? (?:more )?(?:info(?:rmation)?|repro(?:duction)?)|(?:more )?info needed", names):
        return "needs info"
    # Evaluation data calls a real bug OK.
    return kind_named(names) or (BUG if "OK" in names else "")


def as_filed(issue: Issue, when: datetime | None = None) -> Issue:
    """The issue with only what was known at `when`, which by default is the moment it was filed."""
    was_open = issue.is_open or when is None or bool(issue.closed_at and issue.closed_at > when)
    return Issue(
        issue.ref,
        issue.title,
        issue.body,
        issue.author,
        created_at=issue.created_at,
        is_open=was_open,
        is_declined=issue.is_declined and not was_open,
        association=issue.association,
    )


@dataclass
class Replay(EarlierIssues):
    """Triages issues at old commits. It supplies the earlier issues itself, since GitHub would tell of later ones."""

    triager: Triager
    workspace_at: Callable[[str], Workspace]
    issues: Sequence[Issue]
    learned: "Callable[[], LabelModel | None]"

    def run(self, issue: Issue, truth: Truth) -> SavedTriage:
        workspace, filed = self.workspace_at(truth.commit), as_filed(issue)
        triager = replace(self.triager, earlier_issues=self, today=filed.created_at and filed.created_at.date())
        entry = dry_run(triager, filed, workspace)
        entry.truth = truth
        if truth.fix_files:
            locator, report = workspace.locator(), read_report(issue.title, issue.body, workspace.templates)
            # Source files only: among the docs too, BM25 would be too easy to beat.
            ranked = locator.bm25(issue.title, issue.body, 1000)
            truth.bm25 = [path for path in ranked if kind_of(path) is FileKind.SOURCE][:5]
            truth.index = [lead.path for lead in locator.locate(report.title, report.text, 5).files]
        return entry

    def label_model(self, repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        return self.learned()

    def similar(self, issue: Issue) -> list[Issue]:
        # With no number or no date, there is no telling what came before.
        if not (issue.ref.number and issue.created_at):
            return []
        matches = self._index.candidates(issue)
        return [as_filed(m, issue.created_at) for m in matches if m.created_at and m.created_at <= issue.created_at]

    @cached_property
    def _index(self) -> "SimilarIndex":
        from caretaker.search.threads.similar import SimilarIndex

        return SimilarIndex(self.issues)
