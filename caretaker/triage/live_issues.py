"""Earlier issues from GitHub. They are a nicety, so a failure here fails no triage."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.threads import first_of_chain, is_earlier
from caretaker.search.labels.learner import LabelLearner
from caretaker.search.threads.issue_cache import IssueCache
from caretaker.search.threads.live import ThreadReader, read_thread, search, with_latest_comments
from caretaker.triage.case import EarlierIssues

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel
    from caretaker.search.threads.embeddings import Embedder
    from caretaker.search.threads.similar import SimilarIndex

log = logging.getLogger(__name__)

_FIRST_FETCH, _HURRIED_FETCH, _REFRESHED_THREADS = 500, 80, 2000
_RANKED_WITH_FOUND = 100
_FRESH_SECONDS = 60


@dataclass(frozen=True)
class _Indexed:
    read_at: float
    issues: list[Issue]
    is_whole: bool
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

    def exist(self, issue: Issue) -> bool:
        # The listing that `similar` made will do, and one that failed is not tried again.
        known = self._indexes.get(issue.ref.repository.lower())
        return bool(known and (not known.is_whole or any(is_earlier(each, issue) for each in known.index.by_number)))

    def similar(self, issue: Issue) -> Sequence[Issue]:
        if not (known := self._listed(issue)):
            return ()
        is_cold = not known.is_whole and len(known.issues) < _FIRST_FETCH
        return self._as_now((self._widened(known, issue) if is_cold else known.index).candidates(issue))

    def search(self, issue: Issue, query: str) -> Sequence[Issue]:
        if not (known := self._listed(issue)):
            return ()
        asked = Issue(issue.ref, query)
        return self._as_now((known.index if known.is_whole else self._widened(known, asked)).search(asked))

    def thread(self, issue: Issue, number: int) -> Issue | None:
        with _or_do_without(f"#{number} could not be read"):
            return self._read(issue, number) if is_earlier(number, issue) else None
        return None

    def original(self, match: Issue, config: Config) -> Issue | None:
        with _or_do_without(f"{match.ref} could not be checked, so it is not named as a match"):
            return first_of_chain(match.ref.number, partial(self._read, match, label=config.labels["duplicate"]))
        return None

    def cached(self, repository: str) -> Sequence[Issue]:
        with _or_do_without("The comments on earlier issues could not be read"):
            return self._cache.with_threads(repository, _FIRST_FETCH).issues if self._cache else ()
        return ()

    def label_model(self, repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        return self._learner.model_of(repository, config, may_learn)

    def refresh(self, repository: str, config: Config) -> "LabelModel":
        """Bring the cached issues, their embeddings and the learned labels up to date, for later runs."""
        model = self._learner.refresh(repository, config)
        issues = self._cache.with_threads(repository, _REFRESHED_THREADS).issues if self._cache else None
        if self._embeddings:
            self.index(issues or self._learner.history(repository))
        return model

    def _listed(self, issue: Issue) -> _Indexed | None:
        if self._cache is None:
            return None
        repository = issue.ref.repository.lower()
        with self._listing, _or_do_without("Earlier issues could not be read, so duplicates may be missed"):
            known = self._indexes.get(repository)
            if not (known and known.is_fresh_for(issue)):
                wanted = _HURRIED_FETCH if self.is_one_shot else _FIRST_FETCH
                cached = self._cache.with_threads(repository, wanted, in_a_hurry=self.is_one_shot)
                index = known.index if known and known.issues == cached.issues else self.index(cached.issues)
                self._indexes[repository] = _Indexed(time.monotonic(), cached.issues, cached.is_whole, index)
        return self._indexes.get(repository)

    def _widened(self, known: _Indexed, asked: Issue) -> "SimilarIndex":
        """An index of the best cached matches, and of what GitHub's search adds to them."""
        assert self._github
        with _or_do_without("GitHub's search failed, so only the cached issues are searched"):
            found = search(self._github, asked.ref.repository, asked.title)
            cached = known.index.by_number
            if any(each.ref.number not in cached for each in found):
                best = [match.issue for match in known.index.rank(asked, _RANKED_WITH_FOUND)]
                return self.index([*(cached.get(each.ref.number, each) for each in found), *best])
        return known.index

    def _as_now(self, matches: Sequence[Issue]) -> Sequence[Issue]:
        assert self._github
        with _or_do_without("The comments on earlier issues could not be read"):
            return with_latest_comments(self._github, matches)
        # What was cached may have been hidden since.
        return [replace(match, replies=()) for match in matches]

    def _read(self, beside: Issue, number: int, label: str = "duplicate") -> Issue | None:
        return read_thread(self._github, replace(beside.ref, number=number), label) if self._github else None

    @cached_property
    def _embedder(self) -> "Embedder | None":
        if (name := self._embeddings).lower() in ("", "0", "false", "off"):
            return None
        from caretaker.search.threads.embeddings import DEFAULT_MODEL, load_embedder

        return load_embedder(
            DEFAULT_MODEL if name.lower() in ("1", "true", "on") else name, self._folder / "embeddings"
        )


@contextmanager
def _or_do_without(warning: str) -> Iterator[None]:
    try:
        yield
    except (CaretakerError, OSError) as error:
        log.warning("%s: %s", warning, describe(error))
