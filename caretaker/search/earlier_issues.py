"""What live triage knows of a repository's earlier issues. It is a nicety, so a failure here fails no triage."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.disk.files import UNUSED_CACHE_SECONDS, remove_older, replacing
from caretaker.disk.home import ANY_DIGEST, cache_folder
from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.record.record import Record
from caretaker.search.labels.stopped import STOP_PERIOD
from caretaker.search.labels.stopped_store import discard_damaged_stops, has_store, stop_failing_labels, stopped_labels
from caretaker.search.threads.issue_cache import IssueCache
from caretaker.search.threads.originals import find_original
from caretaker.triage.case import EarlierIssues
from caretaker.worker.records import utc_now

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel
    from caretaker.search.threads.embeddings import Embedder
    from caretaker.search.threads.similar import SimilarIndex
    from caretaker.setup.wiring import Wiring

log = logging.getLogger(__name__)

_LEARN_FROM, _LEARN_FROM_ANONYMOUSLY = 5000, 1000
_FIRST_FETCH, _HURRIED_FETCH = 500, 80
_CHECKED_LIVE = 500
_FRESH_SECONDS = 60
_RELEARN_SECONDS = 2 * 86_400


@dataclass(frozen=True)
class _Indexed:
    read_at: float
    issues: list[Issue]
    index: "SimilarIndex"

    def is_fresh_for(self, issue: Issue) -> bool:
        """Only earlier issues can match, so a listing that had this one, or a later one, had them all."""
        is_listed = any(each.ref.number >= issue.ref.number for each in self.issues)
        return is_listed and time.monotonic() - self.read_at < _FRESH_SECONDS


class LiveEarlierIssues(EarlierIssues):
    def __init__(self, wiring: "Wiring") -> None:
        self.is_one_shot = False
        """A job or an Action, whose model call must not wait for a long listing."""
        self._wiring = wiring
        self._folder = cache_folder(wiring.settings.caretaker_cache)
        self._listing, self._learning = threading.Lock(), threading.Lock()
        self._indexes: dict[str, _Indexed] = {}
        self._retry_at: dict[str, float] = {}

    @cached_property
    def cache(self) -> IssueCache:
        return IssueCache(self._wiring.github, self._folder / "issues" / digest(self._wiring.settings.api_url))

    def history(self, repository: str) -> list[Issue]:
        """The issues to learn from. Without credentials GitHub allows only 60 requests an hour."""
        return self.cache.issues(repository, _LEARN_FROM if self._wiring.has_github else _LEARN_FROM_ANONYMOUSLY)

    def index(self, issues: Sequence[Issue]) -> "SimilarIndex":
        from caretaker.search.threads.similar import SimilarIndex

        return SimilarIndex(issues, self._embedder)

    def similar(self, issue: Issue) -> Sequence[Issue]:
        if not self._wiring.has_github:
            return ()
        repository = issue.ref.repository.lower()
        with self._listing:
            known = self._indexes.get(repository)
            try:
                if not (known and known.is_fresh_for(issue)):
                    wanted = _HURRIED_FETCH if self.is_one_shot else _FIRST_FETCH
                    issues = self.cache.issues(repository, wanted, in_a_hurry=self.is_one_shot)
                    index = known.index if known and known.issues == issues else self.index(issues)
                    known = self._indexes[repository] = _Indexed(time.monotonic(), issues, index)
            except (CaretakerError, OSError) as error:
                log.warning("Earlier issues could not be read, so duplicates may be missed: %s", describe(error))
        return known.index.candidates(issue) if known else ()

    def original(self, match: Issue, config: Config) -> Issue | None:
        try:
            return find_original(self._wiring.github, match.ref, config)
        except CaretakerError as error:
            log.warning("%s could not be checked, so it is not named as a match: %s", match.ref, error)
            return None

    def label_model(self, repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        if may_learn:
            with self._learning:
                model = self._current_model(repository, config)
        else:
            model = _read_model(self._model_path(repository, config))
        with suppress(OSError, CaretakerError):
            return model and self._with_stops(model, repository)
        return None

    def refresh(self, repository: str, config: Config) -> "LabelModel":
        """Bring everything that is kept up to date."""
        issues = self.history(repository)
        if config.learned_labels.apply and self._wiring.has_github:
            self._check_live_use(repository, config)
        model = self.learn(issues, config, repository)
        with replacing(self._model_path(repository, config)) as file:
            file.write(model.to_bytes())
        remove_older(self._folder.glob(f"labels/{ANY_DIGEST}/*/*.npz"), UNUSED_CACHE_SECONDS)
        return model

    def learn(self, issues: Sequence[Issue], config: Config, repository: str | None = None) -> "LabelModel":
        """With a `repository`, GitHub is asked what its labels mean and who set them."""
        from caretaker.search.labels.authorship import read_authorship
        from caretaker.search.labels.learning import learn

        wanted, bot = config.learned_labels, self._wiring.settings.caretaker_bot_login or ""
        changes = self.cache.label_changes(repository) if repository and self._wiring.has_github else []
        unconfirmed, refused = read_authorship(issues, changes, self._recorded_labels(issues), bot)
        descriptions = self._wiring.github.labels(repository) if repository else {}
        # Setting a label that the project has since deleted would create it again.
        deleted = {name for issue in issues for name in issue.labels} - set(descriptions) if descriptions else ()
        model = learn(
            issues,
            precision=wanted.precision,
            include=wanted.include,
            exclude=[*wanted.exclude, *deleted, config.labels["needs_human"], config.labels["auto_close"]],
            refused=refused,
            unconfirmed=unconfirmed,
            descriptions=descriptions,
        )
        return self._with_stops(model, repository) if repository else model

    def _with_stops(self, model: "LabelModel", repository: str) -> "LabelModel":
        return replace(model, stops=tuple(stopped_labels(self._wiring, repository)))

    def _check_live_use(self, repository: str, config: Config) -> None:
        from caretaker.evaluate.score.gather import gather

        try:
            found = gather(self._wiring, repository, config, utc_now() - STOP_PERIOD, _CHECKED_LIVE, with_fixes=False)
            stop_failing_labels(self._wiring, repository, found.judged, config)
        except CaretakerError as error:
            log.warning("What maintainers made of the learned labels of %s could not be read: %s", repository, error)

    def _current_model(self, repository: str, config: Config) -> "LabelModel | None":
        """The saved one, learned again if it is missing, old or damaged."""
        saved = _read_model(path := self._model_path(repository, config))
        if time.monotonic() < self._retry_at.get(repository, 0):
            return saved
        try:
            is_fresh = saved and time.time() - path.stat().st_mtime < _RELEARN_SECONDS
            if not discard_damaged_stops(self._wiring) and is_fresh:
                return saved
            if not self._wiring.has_github:
                raise CaretakerError("there are no GitHub credentials")
            return self.refresh(repository, config)
        except (CaretakerError, OSError) as error:
            self._retry_at[repository] = time.monotonic() + 10 * _FRESH_SECONDS
            log.warning("The labels of %s could not be learned: %s", repository, describe(error))
            return saved

    def _model_path(self, repository: str, config: Config) -> Path:
        recipe = digest(self._wiring.settings.api_url, config.learned_labels.model_dump_json(exclude={"apply"}))
        return self._folder / "labels" / recipe / f"{repository.lower()}.npz"

    def _recorded_labels(self, issues: Sequence[Issue]) -> dict[int, list[str]]:
        if not has_store(self._wiring):
            return {}
        known = {issue.ref.key for issue in issues}
        records = (record for record in self._wiring.records.recent(_LEARN_FROM) if record.ref.key in known)
        return {record.ref.number: _set_by_us(record, self._wiring.settings.actions) for record in records}

    @cached_property
    def _embedder(self) -> "Embedder | None":
        if (name := self._wiring.settings.caretaker_embeddings).lower() in ("", "0", "false", "off"):
            return None
        from caretaker.search.threads.embeddings import DEFAULT_MODEL, load_embedder

        return load_embedder(
            DEFAULT_MODEL if name.lower() in ("1", "true", "on") else name, self._folder / "embeddings"
        )


def _read_model(path: Path) -> "LabelModel | None":
    from caretaker.search.labels.model import LabelModel

    with suppress(OSError):
        return LabelModel.from_bytes(path.read_bytes())
    return None


def _set_by_us(record: Record, way_out: str) -> list[str]:
    ours = record.caretaker
    if ours.result and ours.result.get("only_suggest"):
        return ours.labelled
    # Another service that applies our messages notes no writes.
    unnoted = [*ours.labelled, *ours.picked] if way_out == "pubsub" else []
    return [write.name for write in ours.label_writes if write.added] or unnoted
