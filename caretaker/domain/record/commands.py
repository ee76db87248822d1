"""Follow a maintainer's command, or say why not. Like the lifecycle, these edit the copy that they are handed."""

from dataclasses import dataclass, replace
from datetime import datetime

from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Command, CommandName, Issue, digest
from caretaker.domain.record import lifecycle, thread
from caretaker.domain.record.messages import answer, comment_action, reaction, ready_action
from caretaker.domain.record.record import Action, PostedComment, Record
from caretaker.domain.text.marker import PLAN, event_id, wording
from caretaker.domain.text.replies import reporters_text
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import Plan, restated
from caretaker.domain.verdict.status import LABELED, TRIAGED
from caretaker.domain.verdict.table import LEFT_ALONE

ALREADY_SENT = "The plan has been sent already."
CHANGED = "The report has changed since the plan was made, so triage runs again. Approve the new plan if it is held."
_UNKNOWN = "The commands are `/caretaker triage`, `/caretaker plan` and `/caretaker approve`."
_NOT_DONE = {
    "triage": "Triage was not started.",
    "approve": "Nothing was sent.",
    "plan": "No plan was posted.",
    "unknown": "That is not a command.",
}
_REMEMBERED = 50


@dataclass(frozen=True)
class CommandContext:
    """What it takes to write a plan out again."""

    config: Config
    writer: CommentWriter


def follow_command(record: Record, order: Command, seen: Issue, command_context: CommandContext, now: datetime) -> str:
    """Returns why the order was not followed, or nothing. `seen` is the issue as it stood when the order was heard."""
    ours = record.caretaker
    if order.id:
        ours.conversation.orders = [*ours.conversation.orders, order.id][-_REMEMBERED:]
    finished = [action for action in ours.actions if action.is_aside and not action.is_open]
    ours.actions = [action for action in ours.actions if action not in finished[:-5]]
    obstacle = obstacle_to(order, record, seen, now)
    if not obstacle and order.command != "triage":
        obstacle = _follow(record, order, command_context)
    if not obstacle and order.comment_id and order.command != "triage":
        ours.actions.append(reaction(record.ref, order.comment_id))
    # A label may be added only to record what has happened.
    if obstacle and order.id and (order.comment_id or obstacle != ALREADY_SENT):
        refuse(record, order.command, order.id, obstacle)
    if obstacle == CHANGED:
        lifecycle.new_round(record)
    return obstacle


def refuse(record: Record, command: CommandName, order_id: str, obstacle: str) -> None:
    text = obstacle if obstacle == ALREADY_SENT else f"{_NOT_DONE[command]} {obstacle}"
    record.caretaker.actions.append(answer(record.ref, order_id, text, restarts=obstacle == CHANGED))


def obstacle_to(order: Command, record: Record, seen: Issue, now: datetime) -> str:
    ours = record.caretaker
    if order.command == "unknown":
        return _UNKNOWN
    if not seen.is_open:
        return "The issue is closed."
    if lifecycle.is_taken(record, now):
        return "A later stage is at work on this issue."
    if order.command == "triage":
        return ""
    if record.in_triage:
        return "Triage has not finished. Ask again when it has."
    # The original worker's record has no basis, and its ready event has left.
    if record.status != TRIAGED or ours.issue is None or not ours.conversation.basis.token:
        return "There is no plan for this issue. `/caretaker triage` starts a new round."
    if order.command == "plan":
        return ""
    basis, ready = ours.conversation.basis, live_ready(record)
    if basis.was_sent or (ready and (ready.approved_by or not ready.is_open)):
        return ALREADY_SENT
    if record.github_metadata.pr_number:
        return "The issue already has a pull request."
    if order.at and basis.as_of and order.at < basis.as_of:
        return "The plan is newer than that approval. Approve it again."
    return "" if basis.text == reporters_text(ours.issue) else CHANGED


def without_orders(issue: Issue, record: Record) -> Issue:
    """A thread as GitHub lists it has the commands too, and a maintainer's on their own issue look like replies."""
    ours = record.caretaker
    given = set(ours.conversation.orders) - {reply.id for reply in (ours.issue.replies if ours.issue else ())}
    return replace(issue, replies=tuple(reply for reply in issue.replies if reply.id not in given))


def is_outdated(record: Record, current: Issue) -> bool:
    """Whether the issue has words of the reporter's that the plan was not made from."""
    copy = record.model_copy(deep=True)
    thread.add_replies(copy, [reply for reply in current.replies if reply.role == "reporter"])
    assert copy.caretaker.issue
    latest = replace(copy.caretaker.issue, title=current.title, body=current.body)
    return reporters_text(latest) != record.caretaker.conversation.basis.text


def live_ready(record: Record) -> Action | None:
    """This round's ready event, if it has left or is about to."""
    return next((a for a in record.caretaker.actions if a.kind == "READY" and a.state != "dropped"), None)


def standing_of_plan(record: Record) -> str:
    """A sentence for whoever starts from the plan, if there is something to say."""
    ours, ready = record.caretaker, live_ready(record)
    if ours.issue and ours.conversation.basis.text not in ("", reporters_text(ours.issue)):
        return "The report has changed since the plan was made, so the plan may not fit it."
    return f"Approved by `{ready.approved_by}`." if ready and ready.approved_by else ""


def leave_alone(record: Record, issue: Issue) -> None:
    """For an issue that has a record only so that a command on it can be answered."""
    thread.note_issue(record, issue)
    lifecycle.conclude(record, Plan(LABELED, reason="Nobody has asked for its triage.", verdict=LEFT_ALONE), "")


def _follow(record: Record, order: Command, command_context: CommandContext) -> str:
    ours = record.caretaker
    if not (ours.issue and ours.result and ours.result["workable_spec"]):
        return "The plan is not at hand. `/caretaker triage` makes a new one."
    plan = restated(ours.issue, ours.result, command_context.config, command_context.writer)
    if order.command == "plan":
        shown = comment_action(record.ref, event_id(digest(record.ref.key, order.id), PLAN), plan.comment)
        said = PostedComment(event_id=shown.event_id, wording=wording(plan.comment), is_plan=True)
        ours.conversation.said = [*(each for each in ours.conversation.said if not each.is_plan), said]
        ours.conversation.shows_plan = True
        ours.actions.append(shown)
        return ""
    ready = ready_action(plan, record.ref, ours.conversation.basis.token, order.by)
    ready.order_id, ours.held = order.id, ""
    ours.actions = [*(action for action in ours.actions if action.kind != "READY"), ready]
    return ""
