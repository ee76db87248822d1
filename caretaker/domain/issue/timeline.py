"""What GitHub shows of an issue's past: what people did, and the marks that Caretaker left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from caretaker.domain.issue.github_shapes import Json, login, read_time
from caretaker.domain.issue.issue import Activity, Issue


class Moment(NamedTuple):
    at: datetime
    id: int
    """Orders what happened within one second."""


BEGINNING = Moment(datetime.min.replace(tzinfo=UTC), 0)
END = Moment(datetime.max.replace(tzinfo=UTC), 0)


@dataclass(frozen=True)
class LabelEvent:
    moment: Moment
    name: str
    added: bool
    actor: str


class Edit(NamedTuple):
    comment_id: int
    """0 for the issue's body."""
    editor: str
    at: datetime


Edits = Sequence[Edit] | None
"""Oldest first, or None where GitHub will not say."""


def last_editor(edits: Edits, comment_id: int) -> str:
    """Empty if that is not known."""
    return next((edit.editor for edit in reversed(edits or ()) if edit.comment_id == comment_id), "")


class Remark(NamedTuple):
    """A comment of ours that ended a round."""

    moment: Moment
    event_id: str
    text: str


@dataclass(frozen=True)
class Timeline:
    issue: Issue
    bot: str
    activities: Sequence[tuple[Moment, Activity]]
    """What the reporter and the maintainers said, who closed, reopened and took labels off, and open orders."""
    remarks: Sequence[Remark]
    label_events: Sequence[LabelEvent]
    receipts: Mapping[int, Moment] = field(default_factory=dict)
    """Our 👀, by the id of the comment that has it, or 0 for the issue itself."""
    has_reactions: bool = True
    """False where GitHub will not show them."""
    sent: Moment | None = None
    """Our 🚀 on the issue, which says that its plan's ready event has left."""
    renamed_at: datetime | None = None
    edited_at: datetime | None = None
    edits: Edits = None
    """These two cost a request each, and are read only where they can matter."""
    plan_comment: str = ""
    """The whole of our comment that shows the plan, if there is one."""

    def is_edited_since(self, time: datetime) -> bool:
        return any(at >= time for at in (self.renamed_at, self.edited_at) if at)


def moment_of(item: Json) -> Moment:
    return Moment(read_time(item.get("created_at")) or BEGINNING.at, int(item.get("id") or 0))


def label_events_in(events: Sequence[Json]) -> list[LabelEvent]:
    return [
        LabelEvent(moment_of(event), event["label"]["name"], event["event"] == "labeled", login(event.get("actor")))
        for event in events
        if event.get("event") in ("labeled", "unlabeled")
    ]
