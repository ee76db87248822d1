"""The delivery lease and the fate of each action. Like the lifecycle, these edit the copy they are handed."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.labels import label_key, without_labels
from caretaker.domain.record import commands, thread
from caretaker.domain.record.lifecycle import LeaseLost, Timing, hand_over, new_round
from caretaker.domain.record.record import Action, ActionState, LabelWrite, Lock, PostedComment, Record
from caretaker.domain.verdict.status import AUTO_CLOSE, DUPLICATE, NEEDS_INFO

_DELETED_AFTER = timedelta(hours=1)


def blocked_until(record: Record, now: datetime) -> datetime | None:
    ours = record.caretaker
    if ours.rate_limited and ours.retry_at and ours.retry_at > now:
        return ours.retry_at
    return ours.delivery.expires_at if ours.delivery.is_live(now) else None


def begin(record: Record, token: str, now: datetime, timing: Timing) -> bool:
    if blocked_until(record, now):
        return False
    record.caretaker.delivery = Lock(holder=token, expires_at=now + timing.delivery)
    return True


def open_action(record: Record, event_id: str) -> Action | None:
    """The action, if it belongs to the current round and has not been applied or dropped."""
    for action in record.caretaker.actions:
        if action.event_id == event_id and action.is_open:
            return action if action.is_aside or not record.in_triage else None
    return None


def confirm(
    record: Record, token: str, event_id: str | None, writes: Sequence[LabelWrite], now: datetime, timing: Timing
) -> None:
    """The last check before a write: the lease is still ours, for longer than the write can take."""
    ours = record.caretaker
    if ours.delivery.holder != token or (event_id and not open_action(record, event_id)):
        raise LeaseLost(f"Another run or a new round took over the delivery for {record.ref}.")
    ours.delivery.expires_at = now + timing.delivery
    ours.label_writes = list({label_key(write.name): write for write in (*ours.label_writes, *writes)}.values())


def settle(record: Record, event_id: str, state: ActionState, reason: str = "") -> None:
    ours = record.caretaker
    ours.not_found_since = None
    for action in ours.actions:
        if action.event_id == event_id and action.is_open:
            action.state, action.reason = state, reason
            if action.kind == "UNLABEL" and state in ("done", "written"):
                ours.labelled = without_labels(ours.labelled, action.labels)
    if not record.undelivered:
        ours.delivery_failures, ours.delivery_error, ours.retry_at, ours.rate_limited = 0, "", None, False


def settle_refusal(record: Record, action: Action, reason: str) -> None:
    """A verdict that holds an issue back does not stand without the comment that explains it."""
    is_due = explains_verdict(action, record) and open_action(record, action.event_id)
    settle(record, action.event_id, "dropped", reason)
    if is_due:
        hand_over(record, f"The comment for {record.status} was refused. {reason}", action.event_id)


def hold(record: Record, action: Action, reason: str, changed: Issue | None = None) -> None:
    """`changed` is the issue, if its text is no longer the one that was approved."""
    if (stored := open_action(record, action.event_id)) is None:
        return
    if stored.message != action.message:  # it was approved while it was being weighed
        stored.state = "pending"
        return
    settle(record, action.event_id, "dropped")
    record.caretaker.actions.remove(stored)
    record.caretaker.held = reason
    if stored.order_id:
        commands.refuse(record, "approve", stored.order_id, reason)
    if changed:
        thread.note_issue(record, changed)
        new_round(record)


def explains_verdict(action: Action, record: Record) -> bool:
    is_held_back = record.status in (AUTO_CLOSE, DUPLICATE, NEEDS_INFO)
    return is_held_back and action.kind == "COMMENT" and not action.is_aside


def pass_over(record: Record, event_id: str) -> None:
    """The relay got a message of a round that is over, so it was never applied."""
    sent: list[PostedComment | Action] = [*record.caretaker.conversation.said, *record.caretaker.actions]
    for each in sent:
        if each.event_id == event_id and each.state == "published":
            each.state = "dropped"


def stalled(record: Record) -> list[Action]:
    """The actions that were dropped only because the issue was closed or locked."""
    dropped = (action for action in record.caretaker.actions if action.state == "dropped" and not action.is_aside)
    return [action for action in dropped if re.search("is (closed|locked)", action.reason)]


def revive(record: Record) -> None:
    for action in stalled(record):
        action.state, action.reason = "pending", ""
    record.caretaker.delivery_error = ""


def abandon(record: Record, reason: str) -> None:
    for action in record.caretaker.actions:
        settle(record, action.event_id, "dropped", reason)
    record.caretaker.delivery_error = reason


def is_deleted(record: Record, shows_repository: bool, now: datetime) -> bool:
    """Note a 404. It means a deleted issue only once it has lasted, while the repository could be read."""
    since = record.caretaker.not_found_since = (record.caretaker.not_found_since or now) if shows_repository else None
    return since is not None and now - since >= _DELETED_AFTER


def defer(record: Record, reason: str, now: datetime, wait: timedelta) -> None:
    ours = record.caretaker
    ours.delivery_error, ours.retry_at, ours.rate_limited = reason, now + wait, True


def fail(record: Record, error: str, now: datetime, timing: Timing) -> bool:
    """True for this round's first failure."""
    ours = record.caretaker
    ours.delivery_error, ours.rate_limited = error, False
    ours.retry_at = now + timing.backoff(ours.delivery_failures)
    ours.delivery_failures += 1
    return ours.delivery_failures == 1


def end(record: Record, token: str) -> None:
    if record.caretaker.delivery.holder == token:
        record.caretaker.delivery = Lock()
