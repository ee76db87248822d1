"""Keep the stopped labels where triage will find them: in the store, or for the Action in its cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from caretaker.disk.files import replacing
from caretaker.domain.issue.labels import label_key
from caretaker.search.labels.stopped import STOPS_NOTE, StoppedLabel, StoppedLabels


class Notes(Protocol):
    """The part of the store that keeps notes."""

    def note(
        self, name: str, shape: type[StoppedLabels], rule: Callable[[StoppedLabels], object] = ...
    ) -> StoppedLabels: ...


@dataclass
class StopStore:
    """The stopped labels in both places, since a store may be opened after the cache was written."""

    cache_file: Path
    store_if_any: Callable[[], Notes | None]

    def in_force(self, repository: str | None = None) -> list[StoppedLabel]:
        store = self.store_if_any()
        kept = [self._cached(), *([store.note(STOPS_NOTE, StoppedLabels)] if store else [])]
        stops = (stop for each in kept for stop in each.in_force(datetime.now(UTC), repository))
        return list({(stop.repository, label_key(stop.label)): stop for stop in stops}.values())

    def update(self, repository: str, reviews: Mapping[str, Sequence[bool]], wanted: float) -> None:
        """Stop the labels that were kept less often than is wanted."""
        now = datetime.now(UTC)
        if store := self.store_if_any():
            store.note(STOPS_NOTE, StoppedLabels, lambda stops: stops.update(repository, reviews, wanted, now))
        if (cached := self._cached()).stops or not store:
            before = cached.model_dump_json()
            cached.update(repository, reviews, wanted, now)
            if (after := cached.model_dump_json()) != before:
                with replacing(self.cache_file) as file:
                    file.write(after.encode())

    def discard_damaged(self) -> bool:
        """Remove a damaged cache. True if it was, and so the stops have to be worked out again."""
        try:
            StoppedLabels.model_validate_json(self.cache_file.read_bytes())
        except ValidationError:
            self.cache_file.unlink(missing_ok=True)
            return True
        except FileNotFoundError:
            pass
        return False

    def _cached(self) -> StoppedLabels:
        try:
            return StoppedLabels.model_validate_json(self.cache_file.read_bytes())
        except (OSError, ValidationError):
            return StoppedLabels()
