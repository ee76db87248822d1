"""A maintainer's edits and decisions, written as they are made, so that a reload or a restart loses none."""

import logging
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from caretaker.backlog.saved_run import SavedTriage
from caretaker.disk.files import append_line, make_private_folder, open_private, replacing
from caretaker.domain.errors import InputError, SettingsError
from caretaker.domain.issue.issue import Issue
from caretaker.domain.text.encoding import encode
from caretaker.inbox.choice import Choice

log = logging.getLogger(__name__)

VERSION = 1
Step = Literal["open", "changed", "refused", "skipped", "accepted", "storing", "stored"]
"""Once it is `stored`, the issue's record says what has become of it."""


class Progress(BaseModel):
    """How far a maintainer has got with one issue."""

    version: int = VERSION
    issue: str
    origin: str
    """The item's, when this was written."""
    choice: Choice = Field(default_factory=Choice)
    stored: Choice = Field(default_factory=Choice)
    """The choice that was last made the record's round. Whatever differs from it is an edit made since."""
    step: Step = "open"
    remark: str = ""
    promise: str = ""
    """A digest of what was accepted: the issue as it was shown, what would be sent, and where to."""
    replaces: str = ""
    """The record's round before the decision was stored. After a crash, it tells whether that happened."""
    seen: Issue | None = None
    """The issue, where GitHub has shown it to be newer than the run's copy."""
    triage: SavedTriage | None = None
    """A triage that was made in the inbox."""

    @property
    def is_untouched(self) -> bool:
        return self.step == "open" and self.choice == Choice() and not self.triage


def read_journal(path: Path) -> dict[str, Progress]:
    """Each issue's last line, by its key."""
    latest = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        if not line.startswith(b'{"version":%d,' % VERSION) and line.endswith(b"}"):
            raise SettingsError(f"{path} is from a newer Caretaker. Upgrade this one, or delete the file.")
        try:
            progress = Progress.model_validate_json(line)
            latest[progress.issue] = progress
        except ValidationError:
            log.warning("Line %d of %s was cut short by an interruption, and is passed over.", number, path)
    return latest


class Journal:
    """One line for each change, of which an issue's last counts. Only one process may have it open."""

    def __init__(self, path: Path) -> None:
        make_private_folder(path.parent)
        self._path, self._lock = path, FileLock(f"{path}.lock", blocking=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError("Another `caretaker review` has this inbox open. Use its page, or stop it.") from None
        self.latest = read_journal(path)
        with replacing(path) as file:
            file.writelines(encode(each.model_dump(mode="json")) + b"\n" for each in self.latest.values())

    def write(self, progress: Progress) -> None:
        with open_private(self._path) as file:
            append_line(file, progress.model_dump(mode="json"))
        self.latest[progress.issue] = progress
