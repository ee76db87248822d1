"""The store for one machine, in SQLite."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from caretaker.disk.files import open_private
from caretaker.domain.errors import SetupError, Unavailable, no_room_for
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.record import Document
from caretaker.worker.ports import Stored

SCHEMA_VERSION = 1

_SCHEMA = """
CREATE TABLE IF NOT EXISTS {table} (
    id TEXT PRIMARY KEY,
    key TEXT UNIQUE,
    version INTEGER NOT NULL,
    document TEXT NOT NULL,
    status TEXT AS (json_extract(document, '$.status')),
    due_at REAL AS (julianday(json_extract(document, '$.caretaker.due_at'))),
    updated_at REAL AS (julianday(json_extract(document, '$.updated_at')))
);
CREATE INDEX IF NOT EXISTS {table}_due ON {table} (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS {table}_status ON {table} (status, updated_at);
CREATE INDEX IF NOT EXISTS {table}_recent ON {table} (updated_at);
"""


class SqliteStore:
    def __init__(self, path: Path, table: Literal["records", "notes"] = "records") -> None:
        self._path = path
        self._table = table
        self._lock = threading.Lock()
        # SQLite gives its log the permissions of this file. Opening one that is in use would drop this process's locks.
        if not path.exists():
            open_private(path).close()
        with self._explained():
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > SCHEMA_VERSION:
                raise SetupError(f"{path} has format {version}, from a newer Caretaker. Upgrade this one.")
            if not version:
                self._create_tables()

    def read(self, id: str) -> Stored | None:
        return next(iter(self._select("WHERE id = ?", id)), None)

    def find(self, ref: IssueRef) -> Stored | None:
        return next(iter(self._select("WHERE key = ?", ref.key)), None)

    def create(self, id: str, document: Document, key: str | None = None) -> bool:
        insert = f"INSERT OR IGNORE INTO {self._table} (id, key, version, document) VALUES (?, ?, 1, ?)"
        return self._write(insert, id, key, _dump(document))

    def swap(self, stored: Stored, changes: Document) -> bool:
        document = dict(stored.document)
        for path, value in changes.items():
            name, _, inner = path.partition(".")
            document[name] = {**document[name], inner: value} if inner else value
        update = f"UPDATE {self._table} SET document = ?, version = version + 1 WHERE id = ? AND version = ?"
        return self._write(update, _dump(document), stored.id, stored.version)

    def due(self, by: datetime, limit: int) -> list[Stored]:
        return self._select("WHERE due_at <= julianday(?) ORDER BY due_at LIMIT ?", by.isoformat(), limit)

    def with_status(self, status: str, limit: int) -> list[Stored]:
        return self._select("WHERE status = ? ORDER BY updated_at DESC LIMIT ?", status, limit)

    def recent(self, limit: int) -> list[Stored]:
        return self._select("ORDER BY updated_at DESC LIMIT ?", limit)

    def _create_tables(self) -> None:
        # SQLite does not wait for its lock when changing the journal mode, and workers start together.
        for tries_left in reversed(range(100)):
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if not tries_left or "locked" not in str(error):
                    raise
                time.sleep(0.05)
        tables = _SCHEMA.format(table="records") + _SCHEMA.format(table="notes")
        self._db.executescript(f"BEGIN IMMEDIATE; {tables} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;")

    def _select(self, clause: str, *values: object) -> list[Stored]:
        with self._lock, self._explained():
            rows = self._db.execute(f"SELECT id, document, version FROM {self._table} {clause}", values).fetchall()
        return [Stored(id, json.loads(document), version) for id, document, version in rows]

    def _write(self, statement: str, *values: object) -> bool:
        with self._lock, self._explained():
            return self._db.execute(statement, values).rowcount == 1

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise Unavailable(f"Another program keeps {self._path} locked.") from None
            if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
                raise SetupError(no_room_for(self._path)) from None
            raise SetupError(
                f"Cannot use {self._path}: {error}. Check the file and its disk, or set CARETAKER_HOME elsewhere."
            ) from None


def _dump(document: Document) -> str:
    return json.dumps(document, default=datetime.isoformat, ensure_ascii=False)
