"""Learn a repository's labels from its issues on GitHub, and keep the model on disk for triage to use."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.disk.files import UNUSED_CACHE_SECONDS, remove_older, replacing
from caretaker.disk.home import ANY_DIGEST
from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.issue.labels import without_labels
from caretaker.domain.record.record import Record
from caretaker.search.labels.authorship import Authorship, read_authorship
from caretaker.search.labels.stopped_store import StopStore
from caretaker.search.threads.issue_cache import IssueCache

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel

log = logging.getLogger(__name__)

_LEARN_FROM, _LEARN_FROM_ANONYMOUSLY = 5000, 1000
_RELEARN_SECONDS, _RETRY_SECONDS = 2 * 86_400, 600


@dataclass
class LabelLearner:
    """Learns, saves and reloads label models. GitHub and the store are reached through functions, only when needed."""

    folder: Path
    api_url: str
    bot_login: str
    has_credentials: bool
    notes_writes: bool
    """Whether the records say which labels we set. They do not where another service applies our messages."""
    stops: StopStore
    cache: Callable[[], IssueCache]
    describe_labels: Callable[[str], dict[str, str]]
    recent_records: Callable[[int], list[Record]]
    stop_failing_labels: Callable[[str, Config], None]
    _learning: threading.Lock = field(default_factory=threading.Lock, init=False)
    _retry_at: dict[str, float] = field(default_factory=dict, init=False)

    def history(self, repository: str) -> list[Issue]:
        """The issues to learn from. Without credentials GitHub allows only 60 requests an hour."""
        return self.cache().issues(repository, _LEARN_FROM if self.has_credentials else _LEARN_FROM_ANONYMOUSLY)

    def model_of(self, repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        """The model for a triage, which no failure here may stop."""
        if may_learn:
            with self._learning:
                model = self._current_model(repository, config)
        else:
            model = _read_model(self._model_path(repository, config))
        with suppress(OSError, CaretakerError):
            return model and self._with_stops(model, repository)
        return None

    def refresh(self, repository: str, config: Config) -> "LabelModel":
        """Learn from the issues as they are now, and save the model."""
        issues = self.history(repository)
        if config.learned_labels.apply and self.has_credentials:
            try:
                self.stop_failing_labels(repository, config)
            except CaretakerError as error:
                log.warning("What maintainers made of %s's learned labels could not be read: %s", repository, error)
        model = self.learn(issues, config, repository)
        with replacing(self._model_path(repository, config)) as file:
            file.write(model.to_bytes())
        remove_older(self.folder.glob(f"{ANY_DIGEST}/*/*.npz"), UNUSED_CACHE_SECONDS)
        return model

    def learn(self, issues: Sequence[Issue], config: Config, repository: str | None = None) -> "LabelModel":
        """Fit a model to the issues. With a `repository`, GitHub is asked what its labels mean and who set them."""
        from caretaker.search.labels.learning import learn

        wanted = config.learned_labels
        unconfirmed, refused = self._authorship(issues, repository)
        descriptions = self.describe_labels(repository) if repository else {}
        # Setting a label that the project has since deleted would create it again.
        deleted = {name for issue in issues for name in issue.labels} - set(descriptions) if descriptions else ()
        model = learn(
            issues,
            precision=wanted.precision,
            include=wanted.include,
            exclude=[*wanted.exclude, *deleted, config.labels["needs_human"], config.labels["auto_close"]],
            only=wanted.only,
            refused=refused,
            unconfirmed=unconfirmed,
            descriptions=descriptions,
        )
        return self._with_stops(model, repository) if repository else model

    def labelled_by_people(self, repository: str) -> list[Issue]:
        """The issues to learn from, less the labels that no person has confirmed."""
        unconfirmed = self._authorship(issues := self.history(repository), repository).unconfirmed
        return [
            replace(each, labels=tuple(without_labels(each.labels, unconfirmed.get(each.ref.number, ()))))
            for each in issues
        ]

    def _authorship(self, issues: Sequence[Issue], repository: str | None) -> Authorship:
        changes = self.cache().label_changes(repository) if repository and self.has_credentials else []
        return read_authorship(issues, changes, self._recorded_labels(issues), self.bot_login)

    def _with_stops(self, model: "LabelModel", repository: str) -> "LabelModel":
        return replace(model, stops=tuple(self.stops.in_force(repository)))

    def _current_model(self, repository: str, config: Config) -> "LabelModel | None":
        """The saved model, learned again if it is missing, old or damaged."""
        saved = _read_model(path := self._model_path(repository, config))
        if time.monotonic() < self._retry_at.get(repository, 0):
            return saved
        try:
            is_fresh = saved and time.time() - path.stat().st_mtime < _RELEARN_SECONDS
            if not self.stops.discard_damaged() and is_fresh:
                return saved
            if not self.has_credentials:
                raise CaretakerError("there are no GitHub credentials")
            return self.refresh(repository, config)
        except (CaretakerError, OSError) as error:
            self._retry_at[repository] = time.monotonic() + _RETRY_SECONDS
            log.warning("The labels of %s could not be learned: %s", repository, describe(error))
            return saved

    def _model_path(self, repository: str, config: Config) -> Path:
        recipe = digest(self.api_url, config.learned_labels.model_dump_json(exclude={"apply"}))
        return self.folder / recipe / f"{repository.lower()}.npz"

    def _recorded_labels(self, issues: Sequence[Issue]) -> dict[int, list[str]]:
        known = {issue.ref.key for issue in issues}
        records = (record for record in self.recent_records(_LEARN_FROM) if record.ref.key in known)
        return {record.ref.number: _set_by_us(record, self.notes_writes) for record in records}


def _read_model(path: Path) -> "LabelModel | None":
    try:
        data = path.read_bytes()
    except OSError:
        return None
    from caretaker.search.labels.model import LabelModel

    return LabelModel.from_bytes(data)


def _set_by_us(record: Record, notes_writes: bool) -> list[str]:
    ours = record.caretaker
    if ours.result and ours.result.get("only_suggest"):
        return ours.labelled
    unnoted = [] if notes_writes else [*ours.labelled, *ours.picked]
    return [write.name for write in ours.label_writes if write.added] or unnoted
