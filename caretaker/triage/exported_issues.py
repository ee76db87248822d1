"""Earlier issues from an export, as it has them or as they stood on a day in the past."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.threads import as_it_stood, first_of_chain, is_earlier
from caretaker.triage.case import EarlierIssues

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel
    from caretaker.search.threads.similar import SimilarIndex


def of_repository(issues: Sequence[Issue], repository: str) -> Sequence[Issue]:
    """An export of several repositories is narrowed to this one."""
    return [issue for issue in issues if issue.ref.repository.lower() == repository.lower()] or issues


@dataclass
class Archive:
    """Threads that do not change. They are read and indexed once, when first needed, which may be never."""

    read: Callable[[], Iterable[Issue]]
    make_index: "Callable[[Sequence[Issue]], SimilarIndex]"
    _indexes: "dict[str, SimilarIndex]" = field(default_factory=dict, init=False)
    _indexing: threading.Lock = field(default_factory=threading.Lock, init=False)

    def index(self, ref: IssueRef) -> "SimilarIndex":
        with self._indexing:
            if (repository := ref.repository.lower()) not in self._indexes:
                self._indexes[repository] = self.make_index(of_repository(list(self.read()), repository))
            return self._indexes[repository]


@dataclass
class ExportedIssues(EarlierIssues):
    archive: Archive
    learned: "Callable[[str, Config, bool], LabelModel | None]"
    day: datetime | None = None
    """Set to show nothing that came later."""

    def exist(self, issue: Issue) -> bool:
        return any(self.thread(issue, number) for number in self.archive.index(issue.ref).by_number)

    def similar(self, issue: Issue) -> Sequence[Issue]:
        return self._shown(self.archive.index(issue.ref).candidates(issue))

    def search(self, issue: Issue, query: str) -> Sequence[Issue]:
        return self._shown(self.archive.index(issue.ref).search(Issue(issue.ref, query, created_at=self.day)))

    def thread(self, issue: Issue, number: int) -> Issue | None:
        return self._read(issue.ref, number) if is_earlier(number, issue) else None

    def original(self, match: Issue, config: Config) -> Issue | None:
        return first_of_chain(match.ref.number, lambda number: self._read(match.ref, number))

    def label_model(self, repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        return self.learned(repository, config, may_learn)

    def _read(self, beside: IssueRef, number: int) -> Issue | None:
        found = self.archive.index(beside).by_number.get(number)
        return next(iter(self._shown([found] if found else [])), None)

    def _shown(self, issues: Sequence[Issue]) -> Sequence[Issue]:
        if (day := self.day) is None:
            return issues
        return [as_it_stood(each, day) for each in issues if each.created_at and each.created_at <= day]
