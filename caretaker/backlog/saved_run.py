"""A saved run: one line of JSON for each issue, appended as it finishes, so an interruption loses nothing."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from caretaker.domain.config import Config
from caretaker.domain.errors import InputError
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.issue.labels import has_label
from caretaker.domain.migrations import RUN_LINE
from caretaker.domain.record.record import StoredResult
from caretaker.domain.text.encoding import to_text
from caretaker.domain.text.wording import plural
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.result import Result

log = logging.getLogger(__name__)

_JSON_OBJECT = TypeAdapter(dict[str, Any])
PLAN_FIELDS = ("status", "verdict", "labels", "comment", "ready")

Ending = Literal["fixed", "duplicate", "declined", "other"]


class LabelTruth(BaseModel):
    """The labels that a backtested issue really got, and what was learned from older issues says of it."""

    actual: list[str]
    picked: list[str]
    learned: dict[str, bool]
    """Whether each would be applied. Of those that would not, only the ones that concern this issue."""
    described: list[str]
    history: int
    caveat: str

    @property
    def applied(self) -> list[str]:
        return [name for name in self.picked if self.learned.get(name)]

    def was_set(self, name: str) -> bool:
        return has_label(self.actual, name)


class Truth(BaseModel):
    """What really happened to a backtested issue, and what the baselines said."""

    commit: str
    """The one that it is triaged at. The fix's files have their names there."""
    ending: Ending = "other"
    original: int | None = None
    was_asked: bool = False
    """The maintainers' first answer was a question, or they labelled it as needing more."""
    said: list[str] = []
    diff: str = ""
    """The maintainers' comments and the fix, so that the judge needs nothing but the saved run."""
    fix_files: list[str] = []
    test_files: list[str] = []
    paired_by: str = ""
    label: str = ""
    bm25: list[str] = []
    index: list[str] = []
    labels: LabelTruth | None = None


class Spent(BaseModel):
    """Kept apart from the result because a failed run costs too."""

    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    cost: float | None = None

    def __add__(self, other: "Spent") -> "Spent":
        """The cost is unknown if any call had no price."""
        costs = [each.cost for each in (self, other) if each.calls or each.cost is not None]
        cost = sum(filter(None, costs)) if costs and None not in costs else None
        calls, tokens = self.calls + other.calls, self.tokens + other.tokens
        return Spent(calls=calls, tokens=tokens, seconds=self.seconds + other.seconds, cost=cost)


class Opinion(BaseModel):
    """What the judge made of a backtested plan or draft."""

    answer: Literal["same", "partly", "different", ""] = ""
    reason: str = ""
    model: str = ""
    error: str = ""
    spent: Spent = Spent()
    """Over all of its attempts."""


class SavedTriage(BaseModel):
    version: int = RUN_LINE.version
    issue: Issue
    repository_url: str
    recipe: str = ""
    result: StoredResult | None = None
    status: str = ""
    labels: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    comment: str = ""
    ready: bool = False
    reason: str = ""
    verdict: str = ""
    held: str = ""
    lasting_hold: str = ""
    """What held its ready event back, whatever the config says: someone at work on it, or the need for approval."""
    author_can_triage: bool | None = None
    """GitHub's answer, where a hold depended on it."""
    config: dict[str, Any] = {}
    """The run's, less its defaults."""
    config_from: str = ""
    """The file or the checkout that it was read from. Empty for the repository on GitHub."""
    issues_from: str = ""
    """The export that gave the earlier issues. Empty for GitHub."""
    saved_at: datetime | None = None
    saw_replies: bool = True
    """False if the export had none and GitHub could not be asked."""
    checksum: str = ""
    """Tells a line that was edited from one whose plan a later release words differently."""
    error: str = ""
    spent: Spent = Spent()
    events: list[dict[str, Any]] = []
    truth: Truth | None = None
    opinion: Opinion | None = None

    def without_events(self) -> "SavedTriage":
        """The events are most of a line's size, so a whole run is held in memory without them."""
        return self.model_copy(update={"events": []})

    @property
    def spent_in_all(self) -> Spent:
        return self.spent + self.opinion.spent if self.opinion else self.spent

    @property
    def plan(self) -> Plan:
        saved = {field.name: getattr(self, field.name) for field in fields(Plan) if hasattr(self, field.name)}
        return Plan(**saved, title=self.issue.title, url=CommentWriter(self.repository_url).address(self.issue.ref))

    @property
    def key(self) -> str:
        return entry_key(self.issue, self.truth.commit if self.truth else "")

    @property
    def subject(self) -> str:
        return subject_of(self.issue, self.truth.commit if self.truth else "")

    @property
    def saved_config(self) -> Config:
        try:
            return Config.model_validate(self.config)
        except ValidationError:
            raise InputError(f"The config saved with {self.issue.ref} is not valid. Delete that line.") from None

    @property
    def checksum_now(self) -> str:
        return digest(json.dumps([self.result, *(getattr(self, name) for name in PLAN_FIELDS)], sort_keys=True))


def subject_of(issue: Issue, commit: str = "") -> str:
    """What a run holds one line for. Unlike the key, it stays the same when the issue is edited."""
    return f"{issue.ref.key if issue.ref.number else issue.fingerprint}@{commit}"


def entry_key(issue: Issue, commit: str = "") -> str:
    return f"{issue.fingerprint}@{commit}"


def is_saved_run(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return b'{"version"' in file.read(20)


def read_entries(path: Path) -> Iterator[SavedTriage]:
    return (entry for _, entry in numbered_entries(path))


def numbered_entries(path: Path) -> Iterator[tuple[int, SavedTriage]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name a file that `triage` or `backtest` saved."
        ) from None
    with file:
        for number, line in enumerate(file, 1):
            with suppress(InputError):  # a line that is not text is dealt with below, by its number
                line = to_text(line).encode()
            if not (line := line.strip()):
                continue
            try:
                stored = _JSON_OBJECT.validate_json(line)
                is_ours = "version" in stored
                entry = SavedTriage(**RUN_LINE.upgrade(stored, f"Line {number} of {path}") if is_ours else stored)
            except ValidationError as error:
                if (first := error.errors()[0])["loc"] and line.startswith(b'{"version"'):
                    raise _bad_field(path, number, *first["loc"]) from None
                if not line.startswith(b'{"version"'[: len(line)]):
                    raise InputError(
                        f"{path} is not a run that `triage` or `backtest` saved (line {number})."
                    ) from None
                if line.endswith(b"}") and "EOF" not in first["msg"]:
                    cause = f"Line {number} of {path} is not valid JSON ({first['msg'].partition(': ')[2]})."
                    raise InputError(f"{cause} Mend or delete it, and end each line with LF or CRLF.") from None
                log.warning("Line %d of %s was cut short by an interruption, and is passed over.", number, path)
                continue
            if entry.result is not None and (missing := Result.__required_keys__ - entry.result.keys()):
                raise _bad_field(path, number, "result", min(missing))
            yield number, entry


def _bad_field(path: Path, number: int, *names: object) -> InputError:
    return InputError(f"Line {number} of {path} has a bad `{'.'.join(map(str, names))}`. Mend or delete it.")


def latest_entries(path: Path, keep_events: bool = True) -> dict[str, SavedTriage]:
    """By key. An issue that was run again appears once, as it last ended."""
    newest = {e.subject: e if keep_events else e.without_events() for e in read_entries(path)}
    return {entry.key: entry for entry in newest.values()}


def saved_backtest(path: Path, keep_events: bool = False) -> list[SavedTriage]:
    """The entries made with its last model and config. An issue that was run again, at any commit, appears once."""
    every = [e if keep_events else e.without_events() for e in read_entries(path) if e.truth]
    if not every:
        raise InputError(f"{path} holds no backtest, so nothing says what was right. Name a run that `backtest` saved.")
    newest = {subject_of(entry.issue): entry for entry in every}.values()
    alike = [entry for entry in newest if entry.recipe == every[-1].recipe]
    if others := len(newest) - len(alike):
        log.warning("The scores of %s leave out %s run with an earlier model or config.", path, plural(others, "issue"))
    return alike
