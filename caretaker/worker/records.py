"""Apply a rule to a stored record with compare-and-set, writing only the fields that it changed."""

import logging
import random
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel

from caretaker.domain import migrations
from caretaker.domain.errors import CaretakerError, InputError, Unavailable
from caretaker.domain.issue.issue import IssueRef, split_repository
from caretaker.domain.record.record import Document, Record, document_id
from caretaker.domain.record.renames import NAMES_NOTE, RepositoryNames, rename
from caretaker.worker.ports import Store, Stored

T = TypeVar("T")
Note = TypeVar("Note", bound=BaseModel)

log = logging.getLogger(__name__)


class NoRecord(InputError):
    def __init__(self, ref: IssueRef) -> None:
        super().__init__(f"There is no record of {ref}. `caretaker status` lists those there are.")


def utc_now() -> datetime:
    return datetime.now(UTC)


class Records:
    def __init__(self, store: Store, notes: Store, now: Callable[[], datetime] = utc_now) -> None:
        """`notes` holds what belongs to no one issue, apart from the documents that other services read."""
        self._store = store
        self._notes = notes
        self.now = now

    def get(self, ref: IssueRef) -> Record | None:
        stored, filed_as = self._find(ref)
        return Record.read(stored.document, filed_as) if stored else None

    def change(self, ref: IssueRef, rule: Callable[[Record], T], *, create: bool = False) -> tuple[Record, T]:
        """`rule` may run several times, each on a fresh copy."""
        for _ in _tries(str(ref)):
            stored, filed_as = self._find(ref)
            if not stored and not create:
                raise NoRecord(ref)
            record = Record.read(stored.document if stored else {}, filed_as)
            before = record.model_dump()
            if filed_as != ref and ref.repository.lower() == self.names_of(ref.repository)[-1].lower():
                rename(record, ref)
            outcome = rule(record)
            if not stored or record.model_dump() != before:
                record.updated_at = self.now()
                record.caretaker.key = record.ref.key
            record.caretaker.due_at = record.next_due()
            if not stored:
                record.created_at = record.updated_at
                saved = self._store.create(document_id(ref), record.model_dump(), ref.key)
            else:
                changes = _changes(stored.document, before, record.model_dump())
                saved = not changes or self._store.swap(stored, changes)
            if saved:
                break
        return record, outcome

    def note(self, name: str, shape: type[Note], rule: Callable[[Note], object] = lambda note: None) -> Note:
        """Read, and perhaps change, a note."""
        for _ in _tries(name):
            stored = self._notes.read(name)
            note = shape.model_validate(migrations.NOTE.upgrade(stored.document, f"The note {name}") if stored else {})
            before = note.model_dump()
            rule(note)
            after = note.model_dump()
            if after == before or (self._notes.swap(stored, after) if stored else self._notes.create(name, after)):
                break
        return note

    def names_of(self, repository: str) -> list[str]:
        """Every name that the repository is known to have had. Its present one comes last."""
        return self.note(NAMES_NOTE, RepositoryNames).of(repository) or [repository]

    def due(self, limit: int, by: datetime | None = None) -> list[Record]:
        return list(_readable(self._store.due(by or self.now(), limit)))

    def with_status(self, status: str, limit: int) -> list[Record]:
        return list(_readable(self._store.with_status(status, limit)))

    def recent(self, limit: int) -> list[Record]:
        return list(_readable(self._store.recent(limit)))

    def _find(self, ref: IssueRef) -> tuple[Stored | None, IssueRef]:
        """The issue's document, and the name that it has there, which differs if the repository was renamed."""
        stored = self._lookup(ref)
        if stored and _repository_in(stored, ref).lower() == ref.repository.lower():
            return stored, ref
        aliases = [IssueRef(*split_repository(name), ref.number) for name in self.names_of(ref.repository)]
        stored = stored or next(filter(None, (self._lookup(each) for each in aliases if each.key != ref.key)), None)
        name = _repository_in(stored, ref).lower() if stored else ""
        return stored, next((each for each in aliases if each.repository.lower() == name), ref)

    def _lookup(self, ref: IssueRef) -> Stored | None:
        return self._store.read(document_id(ref)) or self._store.find(ref)


def _repository_in(stored: Stored, ref: IssueRef) -> str:
    names = stored.document.get("github_metadata") or {}
    return f"{names.get('owner') or ref.owner}/{names.get('repo') or ref.repo}"


def _tries(name: str) -> Iterator[None]:
    for attempt in range(60):
        yield
        time.sleep(random.uniform(0, min(0.005 * 2**attempt, 0.25)))
    raise Unavailable(f"Too many writers are changing {name} at once.")


def _changes(document: Document, before: Document, after: Document) -> Document:
    if after == before:
        return {}
    changes: Document = {}
    is_current = (document.get("caretaker") or {}).get("version") == migrations.RECORD.version
    for name, value in after.items():
        if name in ("caretaker", "github_metadata") and isinstance(stored := document.get(name), dict):
            # Against what is stored, which reading may have upgraded.
            was = before[name] if is_current else {} if name == "caretaker" else before[name] | stored
            changes |= {f"{name}.{key}": item for key, item in value.items() if key not in was or item != was[key]}
        elif value != before[name] or name in ("caretaker", "github_metadata"):
            changes[name] = value
    return changes


def _readable(found: Iterable[Stored]) -> Iterator[Record]:
    for stored in found:
        try:
            yield Record.read(stored.document)
        except CaretakerError as error:
            log.warning("Passed over %s: %s", stored.id, error)
