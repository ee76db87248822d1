"""What the worker needs from the outside. The adapters implement these."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from caretaker.domain.issue.github_shapes import Json
from caretaker.domain.issue.history import Edits
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.record import Document, Handover
from caretaker.domain.verdict.result import Run


class Stored(NamedTuple):
    id: str
    document: Document
    version: object


class Store(Protocol):
    def read(self, id: str) -> Stored | None: ...

    def find(self, ref: IssueRef) -> Stored | None:
        """The issue's document, whatever the letter case of its id."""

    def create(self, id: str, document: Document, key: str | None = None) -> bool:
        """Add a document. False if the id or the key is taken."""

    def swap(self, stored: Stored, changes: Document) -> bool:
        """Set the fields named by the dotted paths. False if the document has changed since it was read."""

    def due(self, by: datetime, limit: int) -> list[Stored]:
        """The documents that are due, the longest overdue first."""

    def with_status(self, status: str, limit: int) -> list[Stored]: ...

    def recent(self, limit: int) -> list[Stored]: ...


class Publisher(Protocol):
    def publish(self, message: Document) -> None:
        """Send a message, and return only once it is safe on the other side."""


class TraceStore(Protocol):
    def write(self, name: str, data: bytes) -> None: ...

    def read(self, name: str) -> bytes | None: ...


class CodingAgent(Protocol):
    def start(self, ref: IssueRef, brief: str, handover: Handover, run: Run) -> Handover:
        """Start the agent. Raises Held when trying again cannot help until a person has mended something."""

    def find(self, ref: IssueRef, handover: Handover) -> Handover | None:
        """The hand-over with its run, if GitHub shows that a try arrived."""

    def earlier(self, ref: IssueRef, since: datetime) -> list[Handover]:
        """The hand-overs of one issue that GitHub shows, for the Action, which has stored none."""

    def look(self, ref: IssueRef, handover: Handover) -> Handover:
        """The hand-over as it stands now."""

    def handovers(self, repository: str, since: datetime) -> list[Handover]:
        """Those of all issues that GitHub shows, as they stand now, the oldest first."""

    def started_since(self, repository: str, since: datetime) -> int:
        """How many agents have been started, as far as GitHub shows."""

    def check(self, repository: str) -> str:
        """Check the set-up. Raises SetupError, or says what was found to be in order."""


class GitHub(Protocol):
    @property
    def login(self) -> str:
        """The account that our writes appear under."""

    def now(self) -> datetime | None:
        """The time by GitHub's clock, in whole seconds and never ahead of it. None until it has answered a request."""

    def issue(self, ref: IssueRef) -> Json:
        """The issue as it is now. Raises IssueGone if it was deleted or transferred."""

    def repository(self, repository: str) -> Json:
        """The repository, under its present name."""

    def edits(self, ref: IssueRef) -> Edits: ...

    def comments(self, ref: IssueRef) -> list[Json]: ...

    def events(self, ref: IssueRef) -> list[Json]: ...

    def timeline(self, ref: IssueRef) -> list[Json]: ...

    def blockers(self, ref: IssueRef) -> list[Json]:
        """The issues that it depends on, open or closed. There are none where GitHub will not tell."""

    def linked_pulls(self, ref: IssueRef) -> Sequence[int] | None:
        """The open pull requests that would close it, or None if GitHub will not tell."""

    def reactions(self, ref: IssueRef, comment_id: int) -> list[Json]:
        """The reactions to a comment. A `comment_id` of 0 stands for the issue itself, here and in `react`."""

    def issues(self, repository: str, **filters: str) -> Iterator[Json]:
        """The issues that fit the filters, without pull requests."""

    def can_triage(self, repository: str, user: str, fresh: bool = False) -> bool | None:
        """Whether the user may triage, or None if GitHub will not tell. Unless `fresh`, it may be minutes old."""

    def wait_to_write(self) -> None:
        """Keep within GitHub's limits on writes. Call it before each."""

    def comment(self, ref: IssueRef, body: str) -> None: ...

    def edit_comment(self, ref: IssueRef, comment_id: int, body: str) -> None: ...

    def add_labels(self, ref: IssueRef, names: Sequence[str]) -> None: ...

    def suggest_labels(self, ref: IssueRef, reasons: Mapping[str, str]) -> None: ...

    def set_type(self, ref: IssueRef, name: str, suggest: bool) -> None: ...

    def remove_label(self, ref: IssueRef, name: str) -> None: ...

    def close(self, ref: IssueRef, duplicate_of: int) -> None:
        """Close it as a duplicate of that issue, or with 0 as not planned."""

    def react(self, ref: IssueRef, comment_id: int, reaction: str) -> None: ...

    def unreact(self, ref: IssueRef, reaction_id: int) -> None:
        """Take a reaction off the issue itself."""
