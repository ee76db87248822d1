"""The delivery lease and the fate of each action. Like the lifecycle, these edit the copy they are handed."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from caretaker.domain.errors import Held, IssueClosed, IssueGone, Undeliverable
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.labels import label_key, without_labels
from caretaker.domain.record import commands, thread
from caretaker.domain.record.lifecycle import LeaseLost, Timing, hand_over
from caretaker.domain.record.record import Action, ActionState, LabelWrite, Lock, PostedComment, Record
from caretaker.domain.text.marker import shows_draft
from caretaker.domain.verdict.status import AUTO_CLOSE, DUPLICATE, NEEDS_INFO

_DELETED_AFTER = timedelta(hours=1)


class Outdated(Held):
    """The issue's text, or the code, is no longer what the approved plan was made from."""

    def __init__(self, issue: Issue, refusal: commands.Refusal = commands.CHANGED) -> None:
        super().__init__(refusal.words)
        self.issue, self.refusal = issue, refusal


def begin(record: Record, token: str, now: datetime, timing: Timing) -> bool:
    """Take the lease, unless another run has it or a rate limit still lasts."""
    ours = record.caretaker
    if ours.delivery.is_live(now) or (ours.rate_limited and ours.retry_at and ours.retry_at > now):
        return False
    ours.delivery = Lock(holder=token, expires_at=now + timing.delivery)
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


def settle(record: Record, event_id: str, state: ActionState, why: Undeliverable | str = "") -> None:
    ours = record.caretaker
    ours.not_found_since = None
    if ours.decided:
        ours.decided.replaced = None
    for action in ours.actions:
        if action.event_id == event_id and action.is_open:
            action.state, action.reason = state, str(why)
            action.awaits_reopening = isinstance(why, IssueClosed) and not action.is_aside
            if state == "dropped" and shows_draft(action.comment) and not action.awaits_reopening:
                ours.conversation.is_answered = False
            if action.kind == "UNLABEL" and state in ("done", "written"):
                ours.labelled = without_labels(ours.labelled, action.labels)
    if not record.undelivered:
        ours.delivery_failures, ours.delivery_error, ours.retry_at, ours.rate_limited = 0, "", None, False


def drop(record: Record, action: Action, failure: Undeliverable) -> None:
    """Store that an action cannot go, and what follows from that."""
    stored = open_action(record, action.event_id)
    if isinstance(failure, Held) or action.approved_by:
        if stored and stored.message == action.message:
            _hold(record, stored, failure)
        elif stored:  # it was approved while it was being weighed
            stored.state = "pending"
    elif stored and isinstance(failure, IssueGone) and not action.is_aside:
        for each in record.caretaker.actions:
            settle(record, each.event_id, "dropped", failure)
        record.caretaker.delivery_error = str(failure)
    else:
        settle(record, action.event_id, "dropped", failure)
        # A verdict that turns an issue away does not stand without the comment that explains it.
        if stored and explains_verdict(action, record):
            hand_over(record, f"The comment that explains the finding was refused. {failure}", action.event_id)


def _hold(record: Record, ready: Action, failure: Undeliverable) -> None:
    settle(record, ready.event_id, "dropped")
    record.caretaker.actions.remove(ready)
    record.caretaker.held, refusal = str(failure), commands.Refusal(str(failure))
    if isinstance(failure, Outdated):
        thread.note_issue(record, failure.issue)
        refusal = failure.refusal
    commands.refuse(record, "approve", ready.command_id, refusal, ready.instructions)


def explains_verdict(action: Action, record: Record) -> bool:
    is_turned_away = record.status in (AUTO_CLOSE, DUPLICATE, NEEDS_INFO) or shows_draft(action.comment)
    return is_turned_away and action.kind == "COMMENT" and not action.is_aside


def pass_over(record: Record, event_id: str) -> None:
    """Note that the relay did not apply a message, because its round was over."""
    sent: list[PostedComment | Action] = [*record.caretaker.conversation.comments, *record.caretaker.actions]
    for each in sent:
        if each.event_id == event_id and each.state == "published":
            each.state = "dropped"


def stalled(record: Record) -> list[Action]:
    """The actions that were dropped only because the issue was closed or locked."""
    return [action for action in record.caretaker.actions if action.awaits_reopening]


def revive(record: Record) -> None:
    for action in stalled(record):
        action.state, action.reason, action.awaits_reopening = "pending", "", False
    record.caretaker.delivery_error = ""


def is_deleted(record: Record, shows_repository: bool, now: datetime) -> bool:
    """Note a 404. It means a deleted issue only once it has lasted, while the repository could be read."""
    since = record.caretaker.not_found_since = (record.caretaker.not_found_since or now) if shows_repository else None
    return since is not None and now - since >= _DELETED_AFTER


def defer(record: Record, reason: str, now: datetime, wait: timedelta) -> None:
    ours = record.caretaker
    ours.delivery_error, ours.retry_at, ours.rate_limited = reason, now + wait, True


def fail(record: Record, error: str, now: datetime, timing: Timing) -> bool:
    """Store a failed delivery. True for this round's first."""
    ours = record.caretaker
    ours.delivery_error, ours.rate_limited = error, False
    ours.retry_at = now + timing.backoff(ours.delivery_failures)
    ours.delivery_failures += 1
    return ours.delivery_failures == 1


def end(record: Record, token: str) -> None:
    if record.caretaker.delivery.holder == token:
        record.caretaker.delivery = Lock()
