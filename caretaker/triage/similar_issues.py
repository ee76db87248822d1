"""Find the earlier issues that a new one may duplicate. It is a nicety, so a failure here fails no triage."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.github_shapes import read_issue, with_comments
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.search.labels.learner import LabelLearner
from caretaker.search.threads.issue_cache import IssueCache
from caretaker.search.threads.originals import ThreadReader, find_original
from caretaker.triage.case import EarlierIssues

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel
    from caretaker.search.threads.embeddings import Embedder
    from caretaker.search.threads.similar import SimilarIndex

log = logging.getLogger(__name__)

_FIRST_FETCH, _HURRIED_FETCH = 500, 80
_FRESH_SECONDS = 60


@dataclass(frozen=True)
class _Indexed:
    read_at: float
    issues: list[Issue]
    index: "SimilarIndex"

    def is_fresh_for(self, issue: Issue) -> bool:
        """Whether the listing will do. One that had this issue, or a later one, had all that can match."""
        is_listed = any(each.ref.number >= issue.ref.number for each in self.issues)
        return is_listed and time.monotonic() - self.read_at < _FRESH_SECONDS


class LiveEarlierIssues(EarlierIssues):
    """The earlier issues as GitHub has them. Without credentials there is no `github` or `cache`, and none match."""

    def __init__(
        self,
        github: ThreadReader | None,
        cache: IssueCache | None,
        learner: LabelLearner,
        embeddings: str,
        folder: Path,
    ) -> None:
        self.is_one_shot = False
        """True in a job or an Action, whose model call must not wait for a long listing."""
        self._github, self._cache, self._learner = github, cache, learner
        self._embeddings, self._folder = embeddings, folder
        self._listing = threading.Lock()
        self._indexes: dict[str, _Indexed] = {}

    def index(self, issues: Sequence[Issue]) -> "SimilarIndex":
        from caretaker.search.threads.similar import SimilarIndex

        return SimilarIndex(issues, self._embedder)

    def similar(self, issue: Issue) -> Sequence[Issue]:
        if self._cache is None:
            return ()
        repository = issue.ref.repository.lower()
        with self._listing:
            known = self._indexes.get(repository)
            try:
                if not (known and known.is_fresh_for(issue)):
                    wanted = _HURRIED_FETCH if self.is_one_shot else _FIRST_FETCH
                    issues = self._cache.issues(repository, wanted, in_a_hurry=self.is_one_shot)
                    index = known.index if known and known.issues == issues else self.index(issues)
                    known = self._indexes[repository] = _Indexed(time.monotonic(), issues, index)
            except (CaretakerError, OSError) as error:
                log.warning("Earlier issues could not be read, so duplicates may be missed: %s", describe(error))
        return known.index.candidates(issue) if known else ()

    def original(self, match: Issue, config: Config) -> Issue | None:
        try:
            return find_original(self._github, match.ref, config) if self._github else None
        except CaretakerError as error:
            log.warning("%s could not be checked, so it is not named as a match: %s", match.ref, error)
            return None

    def thread(self, issue: Issue, number: int) -> Issue | None:
        if self._github is None or not 0 < number < issue.ref.number:
            return None
        ref = IssueRef(issue.ref.owner, issue.ref.repo, number)
        try:
            return with_comments(read_issue(self._github.issue(ref), ref.repository), self._github.comments(ref))
        except CaretakerError:
            return None

    def label_model(self, repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        return self._learner.model_of(repository, config, may_learn)

    def refresh(self, repository: str, config: Config) -> "LabelModel":
        """Bring the cached issues, their embeddings and the learned labels up to date, for later runs."""
        model = self._learner.refresh(repository, config)
        if self._embeddings:
            self.index(self._learner.history(repository))
        return model

    @cached_property
    def _embedder(self) -> "Embedder | None":
        if (name := self._embeddings).lower() in ("", "0", "false", "off"):
            return None
        from caretaker.search.threads.embeddings import DEFAULT_MODEL, load_embedder

        return load_embedder(
            DEFAULT_MODEL if name.lower() in ("1", "true", "on") else name, self._folder / "embeddings"
        )
