"""An issue and its thread."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from caretaker.domain.errors import InputError

ActivityKind = Literal[
    "opened", "edited", "commented", "comment_edited", "comment_deleted", "closed", "reopened", "unlocked",
    "labeled", "unlabeled", "commanded",
]  # fmt: skip

MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_REPOSITORY = re.compile(r"([A-Za-z0-9][\w-]{0,99})/(?!\.\.?$)([\w.-]{1,100})", re.ASCII)


def split_repository(name: object) -> tuple[str, str]:
    match = _REPOSITORY.fullmatch(name.strip()) if isinstance(name, str) else None
    if not match:
        raise InputError(f"The repository must look like owner/repo, not {repr(name)[:80]}.")
    return match[1], match[2]


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def is_app(login: str) -> bool:
    return login.endswith("[bot]")


@dataclass(frozen=True)
class IssueRef:
    owner: str
    repo: str
    number: int
    """0 for a draft that has not been filed."""

    @property
    def repository(self) -> str:
        return f"{self.owner}/{self.repo}"

    @property
    def key(self) -> str:
        """GitHub ignores letter case in names, so this is the issue's identity."""
        return str(self).lower()

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


@dataclass(frozen=True)
class Reply:
    id: str
    role: Literal["reporter", "maintainer", "bot", "bystander"]
    """Only an earlier issue's thread has a bystander's."""
    body: str
    """Empty once the comment is deleted or hidden."""
    updated_at: datetime | None = None

    @property
    def number(self) -> int:
        """GitHub's id for it, which grows with time, or 0. A digest is longer."""
        return int(self.id) if self.id.isdecimal() and len(self.id) < 18 else 0


@dataclass(frozen=True)
class Issue:
    ref: IssueRef
    title: str
    body: str = ""
    author: str = ""
    replies: tuple[Reply, ...] = ()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    is_open: bool = True
    labels: tuple[str, ...] = ()
    is_locked: bool = False
    type: str = ""
    assignees: tuple[str, ...] = ()
    association: str = "NONE"
    is_declined: bool = False
    """Closed with no fix: as not planned, or as a duplicate."""
    reopened_at: datetime | None = None
    """When it was last reopened. Without its timeline, the latest that this can have been."""
    duplicate_of: int | None = None
    """The number of its original. It is read only with an earlier issue's whole thread."""
    dependencies: int = 0
    """How many issues GitHub lists as blocking it, closed ones included."""
    open_dependencies: int = 0
    sub_issues: int = 0
    linked_pulls: tuple[int, ...] = ()
    """The open pull requests that an export links to it."""

    @property
    def by_maintainer(self) -> bool:
        return self.association in MEMBERS

    @property
    def by_app(self) -> bool:
        return is_app(self.author)

    @property
    def fingerprint(self) -> str:
        """Changes when, and only when, a person changes what triage reads."""
        said = (reply.body.strip() for reply in self.replies if reply.role != "bot")
        return digest(self.ref.key, self.title, self.body, *said)


def with_triage_of(source: Issue, issue: Issue) -> Issue:
    """The issue, with who filed it and what people have made of it taken from `source`."""
    return replace(
        issue,
        created_at=source.created_at,
        association=source.association,
        labels=source.labels,
        type=source.type,
        assignees=source.assignees,
        dependencies=source.dependencies,
        open_dependencies=source.open_dependencies,
        sub_issues=source.sub_issues,
        reopened_at=source.reopened_at or issue.reopened_at,
    )


@dataclass(frozen=True)
class Command:
    """What a maintainer told Caretaker to do."""

    name: str
    by: str
    id: str = ""
    """The same each time that it arrives. Empty for an operator's, which gets no answer in public."""
    at: datetime | None = None
    comment_id: int = 0
    """0 for one that was given by adding a label."""
    said: tuple[str, ...] = ()
    """Its comment. An approval also has what maintainers have written since the plan, the newest first."""


@dataclass(frozen=True)
class Activity:
    """Something that was done on an issue."""

    kind: ActivityKind
    issue: Issue
    actor: str
    comment: Reply | None = None
    """Anyone but the reporter has the role `maintainer`; the intake turns strangers away."""
    association: str = "NONE"
    label: str = ""
    """The one that was added or taken off."""
    by_bot: bool = False
    command: Command | None = None
    """Set by the intake, once it knows that the actor may give one. Only a call for triage stays a comment too."""
    has_thread: bool = False
    editor: str = ""
    """Who edited the comment, where that is known. `actor` is who wrote it."""
    repository_id: int = 0
    unblocked_at: datetime | None = None
    """When the issue's last blocker closed, if that is what this tells of."""

    @property
    def asks_for_triage(self) -> bool:
        return self.command is not None and self.command.name == "triage"

    @property
    def by_reporter(self) -> bool:
        return self.comment.role == "reporter" if self.comment else self.actor.lower() == self.issue.author.lower()

    @property
    def is_others_edit(self) -> bool:
        """Whether this is an edit of a comment by anyone but the reporter, which is no reply."""
        return self.editor.lower() not in ("", self.issue.author.lower())

    @property
    def by_outsider(self) -> bool:
        """The reporter, who has no part in the project."""
        return self.by_reporter and not (self.by_member or self.by_bot)

    @property
    def by_member(self) -> bool:
        return self.association in MEMBERS
