"""Everything that was done on an issue, by Caretaker and by people, and the fix that closed it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from caretaker.domain.issue.issue import Issue

EventKind = Literal["commented", "labeled", "unlabeled", "closed", "reopened", "sorted"]
"""`sorted` is any other step that takes triage rights, such as assigning the issue."""


@dataclass(frozen=True, eq=False)
class IssueEvent:
    kind: EventKind
    at: datetime
    actor: str
    label: str = ""
    text: str = ""
    """Kept only of a comment that has a marker."""
    by_member: bool = False
    reactions: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Closer:
    """The commit or merged pull request that closed an issue."""

    repository: str
    commit: str
    pull: int | None = None
    commits: int = 1
    files: Sequence[str] | None = None
    """None for a commit that came with no pull request."""
    has_more_files: bool = False


@dataclass(frozen=True)
class IssueHistory:
    issue: Issue
    """Without its body and labels."""
    deeds: Sequence[IssueEvent]
    """Oldest first."""
    receipts: Mapping[str, datetime]
    """When each account left its 👀 on the issue."""
    edited_at: datetime | None
    closer: Closer | None
