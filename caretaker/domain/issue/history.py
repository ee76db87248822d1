"""What happened on an issue, and who did it: one list of events, read from GitHub's REST or GraphQL API."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, NamedTuple, cast

from caretaker.domain.issue.issue import Activity, ActivityKind, Command, Issue, Reply
from caretaker.domain.issue.labels import same_label
from caretaker.domain.text.marker import is_aside, shows_plan

Who = Literal["caretaker", "reporter", "maintainer", "bystander", "program"]
EventKind = Literal[
    "commented", "labeled", "unlabeled", "closed", "reopened", "renamed", "assigned", "milestoned", "eyes", "rocket"
]
RECEIPT: EventKind = "eyes"
"""The Action's 👀. On a comment it says that a round has read it, and on the issue that a round has ended."""
SENT: EventKind = "rocket"
"""The Action's 🚀 on the issue says that the plan's ready event has left."""
THE_ISSUE = 0
"""Stands for the issue itself, where a comment's id is expected."""


class Moment(NamedTuple):
    at: datetime
    id: int
    """GitHub's id for the event, which orders what happened within one second."""


BEGINNING = Moment(datetime.min.replace(tzinfo=UTC), 0)
END = Moment(datetime.max.replace(tzinfo=UTC), 0)


@dataclass(frozen=True, eq=False)
class IssueEvent:
    """One thing that was done on an issue."""

    kind: EventKind
    moment: Moment
    actor: str
    who: Who
    by_member: bool = False
    """A reporter may belong to the project too."""
    label: str = ""
    on: int = THE_ISSUE
    """The comment that a reaction was left on."""
    reply: Reply | None = None
    """A comment of the reporter's or a maintainer's, which triage reads."""
    command: Command | None = None
    """What a maintainer asked for with this comment or label, unless that has been answered."""

    marker: str = ""
    """The event id in a comment's hidden marker. The next four are kept only of a comment that has one."""
    marker_kind: str = ""
    read_up_to: int = 0
    """The id of the last reply that the comment's round had read."""
    text: str = ""
    reactions: Mapping[str, int] = field(default_factory=dict)
    needs_receipt: bool = True
    """Of a comment or a label of ours: only a later receipt shows that its round was finished."""

    @property
    def at(self) -> datetime:
        return self.moment.at

    @property
    def id(self) -> int:
        return self.moment.id

    @property
    def asks_for_triage(self) -> bool:
        return self.command is not None and self.command.name == "triage"

    @property
    def by_person(self) -> bool:
        return self.who not in ("caretaker", "program")

    def is_by(self, account: str) -> bool:
        return self.actor.lower() == account.lower()

    def changes(self, *labels: str) -> bool:
        """Whether it added or took off one of these labels."""
        return bool(self.label) and any(same_label(self.label, label) for label in labels)

    def as_activity(self, issue: Issue) -> Activity:
        """The event as the intake would have stored it, had a webhook brought it."""
        if self.kind in ("closed", "reopened"):
            issue = replace(issue, is_open=self.kind == "reopened", updated_at=self.at)
        kind = "commanded" if self.command and not self.reply else cast(ActivityKind, self.kind)
        association = "MEMBER" if self.by_member else "NONE"
        return Activity(kind, issue, self.actor, self.reply, association, self.label, command=self.command)


class Edit(NamedTuple):
    comment_id: int
    editor: str
    at: datetime


Edits = Sequence[Edit] | None
"""Oldest first, or None where GitHub will not say."""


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
    """An issue and its events, oldest first."""

    issue: Issue
    events: Sequence[IssueEvent]
    bot: str = ""
    """The account that Caretaker writes from, where that is known."""
    has_reactions: bool = True
    """False where GitHub will not show them."""
    closer: Closer | None = None
    state_reason: str = ""
    edited_at: datetime | None = None
    edits: Edits = None
    """These four come only from GraphQL, and are read only where they can matter."""

    def of(self, *kinds: EventKind, by: Who | None = None) -> list[IssueEvent]:
        return [event for event in self.events if event.kind in kinds and by in (None, event.who)]

    def last(self, kind: EventKind) -> Moment:
        """When this last happened, or BEGINNING."""
        return max((event.moment for event in self.of(kind)), default=BEGINNING)

    def changes_to(self, label: str) -> list[IssueEvent]:
        return [event for event in self.events if event.changes(label)]

    @cached_property
    def replies(self) -> list[IssueEvent]:
        return [event for event in self.events if event.reply]

    @cached_property
    def verdicts(self) -> list[IssueEvent]:
        """Our comments that ended a round."""
        return [event for event in self.of("commented", by="caretaker") if not is_aside(event.marker)]

    @cached_property
    def plan_comment(self) -> str:
        """The whole of our comment that shows the plan, if there is one."""
        return next((each.text for each in self.of("commented", by="caretaker")[::-1] if shows_plan(each.text)), "")

    @cached_property
    def receipts(self) -> dict[int, Moment]:
        """Our 👀, by the id of the comment that has it."""
        return {event.on: event.moment for event in self.of(RECEIPT, by="caretaker")}

    def without_receipts(self) -> "IssueHistory":
        return replace(self, events=[event for event in self.events if event.kind != RECEIPT])

    def last_read_before(self, moment: Moment) -> int:
        """The id of the last reply that a round which ended then had read.

        A call for triage needs a receipt of its own, so nothing from an unanswered one on counts as read.
        """
        read = 0
        for reply in self.replies:
            if reply.moment >= moment or (reply.asks_for_triage and reply.id not in self.receipts):
                break
            read = reply.id
        return read
