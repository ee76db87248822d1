"""Where actions go: out as messages, or straight to GitHub. An outlet only sends; the courier decides whether to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from caretaker.domain.issue.github_shapes import login, read_events
from caretaker.domain.issue.issue import IssueRef, is_app
from caretaker.domain.record.labels import Labels
from caretaker.domain.record.record import Action, ActionKind, ActionState, LabelWrite, Record
from caretaker.domain.text.marker import (
    has_marker,
    shows_plan,
    with_marker,
    without_marker,
    wording,
)
from caretaker.domain.verdict.holds import Approval
from caretaker.worker.ports import GitHub, Publisher


@dataclass(frozen=True)
class Parcel:
    """One action, as an outlet gets it."""

    record: Record
    action: Action
    labels: Sequence[str]
    """Those on the issue now, if the route has it checked."""
    confirm: Callable[[Sequence[LabelWrite]], None]
    """Call just before each write. Raises LeaseLost if the write must not happen."""
    remarks: list[str] = field(default_factory=list)
    """The outlet says here what it left undone, and why."""

    @property
    def ref(self) -> IssueRef:
        return self.record.ref


Outlet = Callable[[Parcel], ActionState]
"""Sends one action. It is safe to repeat, and raises Undeliverable when repeating cannot help."""


@dataclass(frozen=True)
class Route:
    """The way for one kind of action, and the guards that the courier keeps on it."""

    outlet: Outlet
    checks_issue: bool = False
    """Ask GitHub first whether the issue is still there and open."""
    refusal: str = ""
    """Why this way is shut, if it is."""
    approval: Approval = Approval()  # noqa: RUF009


Routes = Mapping[ActionKind, Route]


@dataclass(frozen=True)
class MessageOutlet:
    publisher: Publisher
    state: ActionState = "done"

    def __call__(self, parcel: Parcel) -> ActionState:
        parcel.confirm(())
        self.publisher.publish(parcel.action.message)
        return self.state


def keep(parcel: Parcel) -> ActionState:
    """The outlet for a caller that takes the action out of the record itself."""
    return "done"


def github_routes(github: GitHub) -> dict[ActionKind, Route]:
    writer = _Writer(github)
    outlets: dict[ActionKind, Outlet] = {
        "COMMENT": writer.comment,
        "LABEL": writer.label,
        "UNLABEL": writer.unlabel,
        "REACTION": writer.react,
        "SUGGEST": writer.suggest,
        "TYPE": writer.set_type,
        "CLOSE": writer.close,
    }
    return {kind: Route(outlet, checks_issue=True) for kind, outlet in outlets.items()}


@dataclass(frozen=True)
class _Writer:
    github: GitHub

    def comment(self, parcel: Parcel) -> ActionState:
        event_id, bot = parcel.action.event_id, self.github.login.lower()
        listed = self.github.comments(parcel.ref)
        ours = {each["id"]: each.get("body") or "" for each in listed if login(each.get("user")).lower() == bot}
        body = with_marker(parcel.action.comment, event_id)
        # The first one, since a maintainer who shares our account may have pasted it further down.
        earlier = next((id for id, each in ours.items() if shows_plan(each)), None) if shows_plan(body) else None
        if parcel.action.is_for_action:
            body = without_marker(body)
            earlier = next((each["id"] for each in listed[-1:] if ours.get(each["id"]) == body), None)
        elif earlier is None:
            earlier = next((id for id, each in ours.items() if has_marker(each, event_id)), None)
            if earlier and not parcel.action.is_chosen:
                return "done"
        if earlier is None:
            self._before_write(parcel)
            self.github.comment(parcel.ref, body)
        elif wording(ours[earlier]) != wording(body):
            self._before_write(parcel)
            self.github.edit_comment(parcel.ref, earlier, body)
        return "done"

    def label(self, parcel: Parcel) -> ActionState:
        # Never with an empty list, which GitHub takes to mean "remove every label".
        if writes := self._to_add(parcel):
            self._before_write(parcel, writes)
            self.github.add_labels(parcel.ref, [write.name for write in writes])
        return "done"

    def unlabel(self, parcel: Parcel) -> ActionState:
        for write in self._labels(parcel).to_remove(parcel.action.labels, parcel.action.is_chosen):
            self._before_write(parcel, [write])
            self.github.remove_label(parcel.ref, write.name)
        return "done"

    def suggest(self, parcel: Parcel) -> ActionState:
        if writes := self._to_add(parcel):
            reasons = parcel.action.message["payload"]["rationales"]
            # Noted as writes, since a repository without the feature may set them at once.
            self._before_write(parcel, writes)
            self.github.suggest_labels(parcel.ref, {write.name: reasons.get(write.name, "") for write in writes})
        return "done"

    def set_type(self, parcel: Parcel) -> ActionState:
        payload = parcel.action.message["payload"]
        was_touched = any("issue_type" in str(event.get("event")) for event in self.github.events(parcel.ref))
        if not (was_touched or self.github.issue(parcel.ref).get("type")):
            self._before_write(parcel)
            self.github.set_type(parcel.ref, payload["issueType"], payload["suggest"])
        return "done"

    def react(self, parcel: Parcel) -> ActionState:
        self._before_write(parcel)
        payload = parcel.action.message["payload"]
        self.github.react(parcel.ref, payload["commentId"], payload["reaction"])
        return "done"

    def close(self, parcel: Parcel) -> ActionState:
        if self.github.issue(parcel.ref).get("state") != "closed":
            self._before_write(parcel)
            self.github.close(parcel.ref, parcel.action.message["payload"]["duplicateOf"])
        return "done"

    def _to_add(self, parcel: Parcel) -> list[LabelWrite]:
        labels, action = self._labels(parcel), parcel.action
        writes = labels.to_add(action.labels, action.rivals, action.excludes)
        parcel.remarks.append(labels.why_not_added(action.labels, writes))
        return writes

    def _labels(self, parcel: Parcel) -> Labels:
        events, ours, bot = read_events(self.github.events(parcel.ref)), parcel.record.caretaker, self.github.login
        if ours.decided and ours.decided.is_from_inbox:  # a maintainer outranks a program, such as the Action
            events = [event for event in events if event.is_by(bot) or not is_app(event.actor)]
        return Labels(parcel.labels, events, ours.label_writes, bot)

    def _before_write(self, parcel: Parcel, writes: Sequence[LabelWrite] = ()) -> None:
        self.github.wait_to_write()
        parcel.confirm(writes)
