"""A copy of a repository's issues on disk, kept up to date from GitHub."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, ValidationError

from caretaker.disk.files import replacing
from caretaker.domain.issue.github_shapes import Json, read_events, read_issue, timestamp
from caretaker.domain.issue.history import IssueEvent
from caretaker.domain.issue.issue import Issue

_KEPT_CHARACTERS = 20_000
_KEPT_ISSUES, _KEPT_CHANGES = 20_000, 50_000
_MAX_EVENTS = 3000


class IssueLister(Protocol):
    def issues(self, repository: str, **filters: str) -> Iterator[Json]: ...

    def repository_events(self, repository: str) -> Iterator[Json]: ...


class Cached(BaseModel, defer_build=True):
    version: Literal[2] = 2
    is_whole: bool = False
    has_gap: bool = False
    """A hurried read stopped short of what had changed."""
    issues: list[Issue] = []


class CachedChanges(BaseModel):
    version: Literal[2] = 2
    newest_event: int = 0
    changes: list[tuple[int, IssueEvent]] = []


class IssueCache:
    def __init__(self, github: IssueLister, folder: Path) -> None:
        self._github = github
        self._folder = folder

    def issues(self, repository: str, wanted: int | None = None, *, in_a_hurry: bool = False) -> list[Issue]:
        """All issues, or at least the `wanted` most recently updated. In a hurry, no more than that many are read."""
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
        by_number = {issue.ref.number: issue for issue in cached.issues if since or is_cut}
        for issue in (read_issue(raw, repository) for raw in listed):
            by_number[issue.ref.number] = replace(issue, body=issue.body[:_KEPT_CHARACTERS])
        updated = Cached(
            is_whole=not is_cut and (cached.is_whole or not since),
            has_gap=bool(since) and (is_cut or cached.has_gap),
            issues=list(by_number.values()),
        )
        if wanted is not None and len(updated.issues) > (most := max(wanted, _KEPT_ISSUES)):
            updated.issues.sort(key=lambda issue: issue.updated_at.timestamp() if issue.updated_at else 0)
            updated.issues, updated.is_whole = updated.issues[-most:], False
        if updated != cached:
            _save(path, updated)
        return updated.issues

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
