"""A copy of a repository's issues on disk, kept up to date from GitHub."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, ValidationError

from caretaker.disk.files import replacing
from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.github_shapes import Json, read_events, read_issue, timestamp
from caretaker.domain.issue.history import IssueEvent
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.threads import with_whole_thread

log = logging.getLogger(__name__)

_KEPT_CHARACTERS, _KEPT_OF_A_COMMENT = 20_000, 1200
_MOST_THREADS, _THREADS_AT_ONCE = 5000, 50
_KEPT_ISSUES, _KEPT_CHANGES = 20_000, 50_000
_MAX_EVENTS = 3000


class IssueLister(Protocol):
    def issues(self, repository: str, **filters: str) -> Iterator[Json]: ...

    def threads(self, repository: str, numbers: Sequence[int]) -> dict[int, Json]: ...

    def repository_events(self, repository: str) -> Iterator[Json]: ...


class Cached(BaseModel, defer_build=True):
    version: Literal[3] = 3
    is_whole: bool = False
    has_gap: bool = False
    """A hurried read stopped short of what had changed."""
    issues: list[Issue] = []
    unread: set[int] = set()
    """The issues whose comments, or whose original, may have changed since they were read."""


class CachedChanges(BaseModel):
    version: Literal[2] = 2
    newest_event: int = 0
    changes: list[tuple[int, IssueEvent]] = []


class IssueCache:
    def __init__(self, github: IssueLister, folder: Path) -> None:
        self._github = github
        self._folder = folder

    def issues(self, repository: str, wanted: int | None = None) -> list[Issue]:
        """All issues, or at least the `wanted` most recently updated."""
        return self._refresh(repository, wanted, in_a_hurry=False, threads=0).issues

    def with_threads(self, repository: str, wanted: int | None = None, *, in_a_hurry: bool = False) -> Cached:
        """The same, and the comments of as many more. In a hurry, no more than `wanted` issues are listed."""
        return self._refresh(repository, wanted, in_a_hurry, threads=wanted or _MOST_THREADS)

    def _refresh(self, repository: str, wanted: int | None, in_a_hurry: bool, threads: int) -> Cached:
        path, cached = self._folder / f"{repository.lower()}.json", Cached()
        with suppress(OSError, ValidationError):
            cached = Cached.model_validate_json(path.read_bytes())
        newest = max((issue.updated_at for issue in cached.issues if issue.updated_at), default=None)
        has_enough = cached.is_whole or (wanted is not None and len(cached.issues) >= wanted)
        since = {"since": timestamp(newest)} if newest and has_enough and (in_a_hurry or not cached.has_gap) else {}
        limit = wanted if in_a_hurry or not since else None
        newest_first = self._github.issues(repository, state="all", sort="updated", direction="desc", **since)
        listed = list(islice(newest_first, limit))
        is_cut = len(listed) == limit
        # A full listing leaves out what was deleted.
        before = {issue.ref.number: issue for issue in cached.issues}
        by_number, unread = dict(before) if since or is_cut else {}, set(cached.unread)
        for raw in listed:
            issue = read_issue(raw, repository)
            issue, old = replace(issue, body=issue.body[:_KEPT_CHARACTERS]), before.get(issue.ref.number)
            if raw.get("comments") or issue.is_declined:
                issue = replace(issue, replies=old.replies, duplicate_of=old.duplicate_of) if old else issue
                # Times are whole seconds, so the newest may have changed unseen.
                if issue != old or issue.updated_at == newest:
                    unread.add(issue.ref.number)
            by_number[issue.ref.number] = issue
        unread &= by_number.keys()
        unread -= self._read_threads(repository, by_number, sorted(unread, reverse=True)[:threads])
        updated = Cached(
            is_whole=not is_cut and (cached.is_whole or not since),
            has_gap=bool(since) and (is_cut or cached.has_gap),
            issues=list(by_number.values()),
            unread=unread,
        )
        if wanted is not None and len(updated.issues) > (most := max(wanted, _KEPT_ISSUES)):
            updated.issues.sort(key=lambda issue: issue.updated_at.timestamp() if issue.updated_at else 0)
            updated.issues, updated.is_whole = updated.issues[-most:], False
        if updated != cached:
            _save(path, updated)
        return updated

    def _read_threads(self, repository: str, issues: dict[int, Issue], numbers: list[int]) -> set[int]:
        """Give these issues their latest comments, as far as GitHub allows. Returns those that were read."""
        read = set[int]()
        try:
            for start in range(0, len(numbers), _THREADS_AT_ONCE):
                some = numbers[start : start + _THREADS_AT_ONCE]
                for number, raw in self._github.threads(repository, some).items():
                    whole = with_whole_thread(issues[number], raw)
                    replies = tuple(replace(each, body=each.body[:_KEPT_OF_A_COMMENT]) for each in whole.replies)
                    issues[number] = replace(whole, replies=replies)
                read.update(some)
        except CaretakerError as error:
            log.info("Some issues of %s are searched without their comments: %s", repository, error)
        return read

    def label_changes(self, repository: str) -> list[tuple[int, IssueEvent]]:
        """Each with its issue's number, oldest first. The first read goes back a few thousand events."""
        path, cached = self._folder / f"{repository.lower()}.labelled", CachedChanges()
        with suppress(OSError, ValidationError):
            cached = CachedChanges.model_validate_json(path.read_bytes())
        listed = self._github.repository_events(repository)
        new = list(takewhile(lambda event: event["id"] > cached.newest_event, islice(listed, _MAX_EVENTS)))
        if new:
            cached.newest_event = new[0]["id"]
            of_issues = (raw for raw in reversed(new) if raw.get("issue") and raw.get("label"))
            cached.changes += [(raw["issue"]["number"], event) for raw in of_issues for event in read_events([raw])]
            cached.changes = cached.changes[-_KEPT_CHANGES:]
            _save(path, cached)
        return cached.changes


def _save(path: Path, cached: BaseModel) -> None:
    with replacing(path) as file:
        file.write(cached.model_dump_json().encode())
