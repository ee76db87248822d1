"""A saved run's file, which one process at a time may add to."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor

from caretaker.backlog.paid_results import is_paid
from caretaker.backlog.saved_run import SavedTriage, numbered_entries
from caretaker.disk.files import append_line, naming, open_private, replacing
from caretaker.disk.home import home
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.text.encoding import encode
from caretaker.domain.text.wording import Notify


def default_name(*words: str) -> Path:
    plain = ("".join(c if c.isalnum() or c in "._" else "-" for c in word)[:60] for word in words)
    return home() / "runs" / f"{'-'.join(plain).lower()}.jsonl"


class RunFile:
    def __init__(self, path: Path, file: BinaryIO, notify: Notify) -> None:
        self._path, self._file, self._writing = path, file, threading.Lock()
        self._notify = notify
        self.entries: dict[str, SavedTriage] = {}
        """The entries by subject, and without their events."""
        self._line_count = 0
        self._refreshed: set[str] = set()
        numbers = set()
        for number, entry in numbered_entries(path):
            self.entries[entry.subject] = entry.without_events()
            self._line_count += 1
            numbers.add(number)
        file.seek(0)
        self.is_damaged = any(line.strip() and number not in numbers for number, line in enumerate(file, 1))

    def add(self, entry: SavedTriage) -> None:
        """Save an entry in place of its issue's line, unless a failure would replace a model's result."""
        with self._writing:
            if not entry.result and (earlier := self.entries.get(entry.subject)) and is_paid(earlier):
                self._notify(f"{entry.issue.ref} failed this time, so the saved run keeps its earlier result.")
                return
            append_line(self._file, entry.model_dump(mode="json"))
            self.entries[entry.subject] = entry.without_events()
            self._line_count += 1

    def refresh(self, entry: SavedTriage, issue: Issue) -> SavedTriage:
        """Keep the result for a newer copy of its issue. The line is rewritten when the file is closed."""
        with self._writing:
            fresh = self.entries[entry.subject] = entry.model_copy(update={"issue": issue})
            self._refreshed.add(entry.subject)
        return fresh

    def clear(self) -> None:
        self._file.truncate(0)
        self.entries, self._line_count, self.is_damaged = {}, 0, False

    def close(self) -> None:
        """Leave one line for each issue, so that deleting it cannot bring an older verdict back."""
        with self._writing, self._file:
            if not self._file.seek(0, os.SEEK_END):
                self._path.unlink(missing_ok=True)
            if self._line_count == len(self.entries) and not self._refreshed:
                return
            last = {entry.subject: number for number, entry in numbered_entries(self._path)}
            kept = {number: subject for subject, number in last.items()}
            self._file.seek(0)
            with replacing(self._path) as file:
                file.writelines(self._as_now(line, kept[n]) for n, line in enumerate(self._file, 1) if n in kept)
                file.flush()
                os.fsync(file.fileno())

    def _as_now(self, line: bytes, subject: str) -> bytes:
        if subject not in self._refreshed:
            return line
        issue = self.entries[subject].model_dump(mode="json", include={"issue"})
        return encode(json.loads(line) | issue) + b"\n"


@contextmanager
def open_run(path: Path, notify: Notify) -> Iterator[RunFile]:
    """Open a run and lock it. A second process waits, and then finds the first one's results."""
    path = path.resolve()
    while True:
        with open_private(path) as file:
            if not lock_descriptor(file.fileno(), blocking=False):
                notify(f"Another run is saving to {path}. Waiting for it, so that no issue is paid for twice.")
                lock_descriptor(file.fileno())
            # The process that had the lock may have replaced the file.
            if path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                run = RunFile(path, file, notify)
                try:
                    yield run
                finally:
                    run.close()
                return


class Roster:
    """Every issue that a run has held. Kept outside the run, since a deleted line leaves no trace in it."""

    def __init__(self, path: Path, run: RunFile) -> None:
        self._path = home() / "rosters" / digest(str(path.resolve()))
        names = self._path.read_text("utf-8", "replace").split() if self._path.exists() and run.entries else []
        if run.entries.keys().isdisjoint(names):  # another run has taken the file's name
            names = []
        while names and run.is_damaged and names[-1] not in run.entries:  # cut off, not deleted
            names.pop()
        self.deleted = set(names) - run.entries.keys()
        with replacing(self._path) as file:
            file.writelines(f"{name}\n".encode() for name in dict.fromkeys([*names, *run.entries]))

    def add(self, entry: SavedTriage) -> None:
        with naming(self._path), open_private(self._path) as file:
            file.write(f"{entry.subject}\n".encode())
