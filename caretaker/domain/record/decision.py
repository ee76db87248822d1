"""A maintainer's decision, as a round of the record. The inbox and `apply` both store theirs with these rules."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.issue import Command, Issue, digest
from caretaker.domain.issue.labels import has_label, without_labels
from caretaker.domain.record import commands, lifecycle, thread
from caretaker.domain.record.messages import closing, comment_action, removal
from caretaker.domain.record.record import Action, ActionKind, Basis, Decided, Document, Record, State
from caretaker.domain.text.marker import COMMAND, event_id, token_and_kind
from caretaker.domain.text.replies import statements
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import LABELED
from caretaker.domain.verdict.table import LEFT_ALONE

_NAMES = {"COMMENT": "comment", "READY": "plan", "TYPE": "issue type", "CLOSE": "closing", "UNLABEL": "label's removal"}


class Refused(CaretakerError):
    """The decision does not fit the issue as it is now. The message says why, and nothing was stored."""


@dataclass(frozen=True)
class Ruling:
    """All that a maintainer has decided on one issue."""

    plan: Plan
    basis: Basis | None = None
    """What the plan was made from, where that may not be the issue as it is now."""
    remove: tuple[str, ...] | None = None
    """The labels to take off. None takes off those that an earlier round set and this one does not."""
    approval: Command | None = None
    for_action: str = ""
    """A command to post, where the Action holds the plan and no store does."""
    close: int | None = None
    """The original's number, or 0 for not planned."""

    @property
    def is_from_inbox(self) -> bool:
        return self.remove is not None

    @property
    def fingerprint(self) -> str:
        return digest(repr(self))


def take(
    record: Record,
    ruling: Ruling,
    issue: Issue,
    token: str,
    context: commands.CommandContext,
    now: datetime,
    to_outbox: Collection[ActionKind],
) -> None:
    """Make the ruling the record's round, in place of whatever is unsent. `to_outbox` has the kinds that go there."""
    _require_free(record, now)
    written = set[str]()
    ends_rehearsal = not is_rehearsal(to_outbox) and is_only_in_outbox(record)
    if ends_rehearsal or _mends_unsent(record, ruling):
        # The same event ids, so that what did arrive, or was read from the outbox, is not done twice.
        token = next((token_and_kind(a.event_id)[0] for a in record.caretaker.actions if not a.is_aside), token)
    replaced = None if ends_rehearsal else _round_to_restore(record)
    if ends_rehearsal:
        written = {action.event_id for action in record.caretaker.actions if action.state == "written"}
        record.caretaker = State(key=record.caretaker.key)
    thread.note_issue(record, issue)
    record.caretaker.human_label = context.config.labels["needs_human"]
    _conclude(record, ruling, token)
    if ruling.approval and (refusal := commands.follow_command(record, ruling.approval, issue, context, now)):
        raise Refused(refusal.words)
    actions = record.caretaker.actions
    if ruling.for_action:
        actions.append(comment_action(record.ref, event_id(token, COMMAND), ruling.for_action))
    if ruling.close is not None:
        actions.append(closing(record.ref, token, ruling.close).model_copy(update={"seen": as_seen(issue)}))
    for action in actions:
        action.is_chosen |= action.kind == "COMMENT" and not action.is_aside
        if action.kind in to_outbox and action.event_id in written:
            action.state = "written"
    for posted in record.caretaker.conversation.comments if ruling.is_from_inbox else ():
        posted.by_maintainer |= any(each.event_id == posted.event_id and each.is_open for each in actions)
    record.caretaker.decided = Decided(
        ruling=ruling.fingerprint,
        is_rehearsal=is_rehearsal(to_outbox),
        is_from_inbox=ruling.is_from_inbox,
        replaced=replaced,
    )


def as_seen(issue: Issue) -> str:
    """Changes when anyone who counts has said more, or taken the issue on."""
    return digest(issue.title, issue.body, *(each.body for each in statements(issue.replies)), *sorted(issue.assignees))


def withdraw(record: Record, now: datetime) -> None:
    """Drop what the last decision has not sent. If that is all of it, the issue is as it was, or left alone."""
    ours = record.caretaker
    if not (ours.decided and record.undelivered):
        return
    _require_free(record, now)
    if ours.decided.replaced:
        _restore(record, ours.decided.replaced)
        return
    for action in record.undelivered:
        action.state, action.reason = "dropped", "A maintainer withdrew it."
        if action.kind == "LABEL":
            ours.labelled, ours.picked = (without_labels(each, action.labels) for each in (ours.labelled, ours.picked))
        elif action.kind == "READY":
            ours.held = "Its approval was withdrawn."
        elif action.kind == "COMMENT":
            ours.conversation.is_answered = False
    ours.decided.ruling, ours.delivery_error = "", ""
    if not (ours.labelled or _has_posted(record) or any(action.state != "dropped" for action in ours.actions)):
        record.status, ours.held, ours.conversation.verdict, ours.conversation.mark = LABELED, "", LEFT_ALONE, ""


def left_undone(record: Record) -> list[str]:
    """What of the round was dropped or passed over, and why."""
    said = (
        f"The {_NAMES.get(each.kind, 'label')} was not sent. {each.reason}" if each.state == "dropped" else each.reason
        for each in record.caretaker.actions
        if each.reason and not each.is_aside
    )
    return list(dict.fromkeys(said))


def is_rehearsal(to_outbox: Collection[ActionKind]) -> bool:
    """Whether nothing reaches the issue. A real deployment may write ready events to the outbox, but never labels."""
    return "LABEL" in to_outbox


def is_only_in_outbox(record: Record) -> bool:
    """Whether all that Caretaker has done about the issue is a rehearsal, or is written to the outbox."""
    ours = record.caretaker
    states = {action.state for action in ours.actions} - {"dropped"}
    is_written = states == {"written"} and any(action.kind != "READY" for action in ours.actions)
    is_ours = not (record.in_triage or record.github_metadata.pr_number or _has_posted(record))
    return is_ours and (is_written or bool(ours.decided and ours.decided.is_rehearsal))


def _mends_unsent(record: Record, ruling: Ruling) -> bool:
    # `apply` states the whole round again. In the inbox, a comment that has arrived is past, and a new one is another.
    has_commented = any(each.kind == "COMMENT" and each.state != "pending" for each in record.caretaker.actions)
    return bool(record.undelivered) and not record.in_triage and not (ruling.is_from_inbox and has_commented)


def _round_to_restore(record: Record) -> Document | None:
    """All that a decision changes of the last round that was not itself an unsent decision."""
    if (earlier := record.caretaker.decided) and record.undelivered:
        return earlier.replaced
    ours = {"result", "held", "handed_over_for", "conversation", "actions", "labelled", "picked", "delivery_error"}
    parts: dict[str, Any] = {"status": True, "error": True, "workable_spec": True, "caretaker": ours}
    return None if record.in_triage else record.model_dump(mode="json", include=parts)


def _restore(record: Record, before: Document) -> None:
    comments = record.caretaker.conversation.comments  # one may have arrived in spite of the failure
    ours = record.caretaker.model_dump() | before["caretaker"] | {"decided": None}
    for name, value in Record.model_validate(record.model_dump() | before | {"caretaker": ours}):
        setattr(record, name, value)
    record.caretaker.conversation.comments = comments


def _has_posted(record: Record) -> bool:
    ours = record.caretaker
    return bool(ours.label_writes) or any(each.state in ("done", "published") for each in ours.conversation.comments)


def _require_free(record: Record, now: datetime) -> None:
    if lifecycle.is_taken(record, now):
        raise Refused("A later stage is at work on this issue.")
    if (record.lock.is_live(now) and not record.was_reset) or record.caretaker.delivery.is_live(now):
        raise Refused("Caretaker is at work on this issue just now. Try again in a minute.")


def _conclude(record: Record, ruling: Ruling, token: str) -> None:
    """End a round with the ruling's plan, keeping what it does not change of the round before."""
    ours, plan = record.caretaker, ruling.plan
    conversation, ready = ours.conversation, commands.live_ready(record)
    before = conversation.model_copy()
    is_same_triage = bool(ours.result and plan.result and ours.result["run"] == plan.result["run"])
    # A plan goes to a coding agent once, however often its labels are changed.
    sent: list[Action] = [ready] if ready and ready.state != "pending" and is_same_triage else []
    if sent or (is_same_triage and before.basis.was_sent):
        plan = replace(plan, ready=False, held="")
    kept = (record.workable_spec, ours.handed_over_for) if record.status == plan.status else None
    lifecycle.new_round(record)
    lifecycle.conclude(record, plan, token)
    if kept and (is_same_triage or not plan.result):  # as when only the labels are changed
        record.workable_spec, ours.handed_over_for = kept
    result = plan.result
    if is_same_triage and ours.result and result:
        # The score needs to know where each label came from, and must not count the cost twice.
        picks = {pick["name"]: pick for pick in (*ours.result.get("labels", ()), *plan.picks)}
        ours.result, result = None, result | {"labels": list(picks.values())} if picks else result
    lifecycle.keep_result(record, result)
    conversation.is_answered |= bool(plan.comment) or (is_same_triage and before.is_answered)
    if ruling.basis:
        conversation.basis = ruling.basis.model_copy(update={"token": ruling.basis.token or token})
    if plan.verdict == before.verdict:
        conversation.mark = conversation.mark or before.mark
    if plan.result is None:  # with no result to hold them, the maintainer's own labels came among the plan's
        ours.labelled = [name for name in ours.labelled if name == ours.human_label or not has_label(plan.labels, name)]
    if ruling.remove is not None:
        ours.actions = [action for action in ours.actions if action.kind != "UNLABEL"]
        if ruling.remove:
            ours.actions.append(removal(record.ref, token, ruling.remove).model_copy(update={"is_chosen": True}))
    ours.actions += sent
