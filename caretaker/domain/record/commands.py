"""The commands that a maintainer can give in a comment: what refuses each, and what it does.

To add one, write its handler and put it in `COMMANDS`. Like the lifecycle, handlers edit the copy they are handed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Command, Issue, digest
from caretaker.domain.record import lifecycle, repeats, thread
from caretaker.domain.record.messages import answer, comment_action, reaction, ready_action
from caretaker.domain.record.record import Action, PostedComment, Record
from caretaker.domain.text.invisible import visible
from caretaker.domain.text.marker import DRAFT, PLAN, event_id, wording
from caretaker.domain.text.replies import PREFIX, command_words, own_words, reporters_text
from caretaker.domain.text.secrets import mask
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import Plan, make_plan
from caretaker.domain.verdict.result import has_only_leads
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, NEEDS_HUMAN, TRIAGED
from caretaker.domain.verdict.table import LEFT_ALONE

_REMEMBERED = 50
_UNSEEN = (
    "_A maintainer asked for this automatic answer. It was written afresh just now, so nobody has checked its words._"
)


@dataclass(frozen=True)
class Refusal:
    """Why a command was not followed. The words are only for people."""

    words: str
    is_done: bool = False
    """What it asks for has happened already."""
    starts_round: bool = False


CHANGED = Refusal(
    "The report has changed since the plan was made, so triage runs again. Approve the new plan if it is held.",
    starts_round=True,
)
CODE_CHANGED = Refusal(
    "The code that the plan quotes has changed since it was made, so triage runs again. "
    "Approve the new plan if it is held.",
    starts_round=True,
)
_UNFINISHED = Refusal("Triage has not finished. Ask again when it has.")
_NO_DRAFT = Refusal("There is no draft for this issue. `/caretaker triage` triages it again.")


@dataclass(frozen=True)
class CommandContext:
    """What a handler needs to write a comment or a plan."""

    config: Config
    writer: CommentWriter
    is_draft_unseen: bool = False
    """The draft was written after the command was given."""
    has_code_changed: bool = False
    """The plan's evidence is known to be out of date. Where nobody has looked, the courier will."""


@dataclass(frozen=True)
class CommentCommand:
    """What `/caretaker NAME` means."""

    name: str
    not_done: str
    """The sentence that opens a refusal."""
    checks: Sequence[Callable[[Record, Command], Refusal | None]] = ()
    handler: Callable[[Record, Command, CommandContext], None] | None = None
    needs_plan: bool = False
    """The handler reads the stored plan, so the Action must first recover it."""
    needs_draft: bool = False
    """The same for the draft, which the Action must write again."""


def _require_plan(record: Record, command: Command) -> Refusal | None:
    if record.in_triage:
        return _UNFINISHED
    # The original worker's record has no basis, and its ready event has left.
    if record.status != TRIAGED or record.caretaker.issue is None or not record.caretaker.conversation.basis.token:
        return Refusal("There is no plan for this issue. `/caretaker triage` triages it again.")
    return None


def _require_cause(record: Record, command: Command) -> Refusal | None:
    is_leads = (result := record.caretaker.result) and has_only_leads(result)
    return (
        Refusal("The offline engine finds only leads, and no cause. `caretaker brief` prints them.")
        if is_leads
        else None
    )


def _require_approvable(record: Record, command: Command) -> Refusal | None:
    issue, basis, ready = record.caretaker.issue, record.caretaker.conversation.basis, live_ready(record)
    if basis.was_sent or (ready and (ready.approved_by or not ready.is_open)):
        return Refusal("The plan has been sent already.", is_done=True)
    if record.github_metadata.pr_number:
        return Refusal("The issue already has a pull request.")
    if command.at and basis.as_of and command.at < basis.as_of:
        return Refusal("The plan is newer than that approval. Approve it again.")
    return None if issue and basis.text == reporters_text(issue) else CHANGED


def _require_unposted_draft(record: Record, command: Command) -> Refusal | None:
    ours, conversation = record.caretaker, record.caretaker.conversation
    if record.in_triage:
        return _UNFINISHED
    if conversation.is_answered:
        return Refusal("The draft has been posted already.", is_done=True)
    may_have_had_one = record.status in (NEEDS_HUMAN, LABELED, AUTO_CLOSE) and conversation.verdict != LEFT_ALONE
    if not ("draft" in ours.result if ours.result else may_have_had_one):
        return _NO_DRAFT
    if command.at and conversation.basis.as_of and command.at < conversation.basis.as_of:
        return Refusal("The draft is newer than that command. Read it, and ask again.")
    return None


def _post_draft(record: Record, command: Command, context: CommandContext) -> None:
    ours = record.caretaker
    assert ours.result
    text = ours.result["draft"]["text"] + (f"\n\n{_UNSEEN}" if context.is_draft_unseen else "")
    comment = comment_action(record.ref, event_id(digest(record.ref.key, command.id), DRAFT), text)
    ours.actions.append(repeats.say_once(record, comment))
    ours.conversation.is_answered = True


def _post_plan(record: Record, command: Command, context: CommandContext) -> None:
    conversation, text = record.caretaker.conversation, _stored_plan(record, context).comment
    comment = comment_action(record.ref, event_id(digest(record.ref.key, command.id), PLAN), text)
    posted = PostedComment(event_id=comment.event_id, wording=wording(text), is_plan=True)
    conversation.comments = [*(each for each in conversation.comments if not each.is_plan), posted]
    conversation.shows_plan = True
    record.caretaker.actions.append(comment)


def _approve(record: Record, command: Command, context: CommandContext) -> None:
    ours = record.caretaker
    plan, token = _stored_plan(record, context), ours.conversation.basis.token
    ready = ready_action(plan, record.ref, token, command.by, _instructions(record, command, context))
    ready.command_id, ours.held = command.id, ""
    ours.actions = [*(action for action in ours.actions if action.kind != "READY"), ready]


def _instructions(record: Record, command: Command, context: CommandContext) -> str:
    issue = record.caretaker.issue
    assert issue
    said = dict.fromkeys(own_words(comment, issue) for comment in command.said)
    return mask(visible("\n\n".join(filter(None, said))), context.writer.secrets)


def _stored_plan(record: Record, context: CommandContext) -> Plan:
    ours = record.caretaker
    assert ours.issue
    assert ours.result
    return make_plan(ours.issue, ours.result, context.config.posting_plans(), context.writer)


COMMANDS = (
    # Its comment is a reply too, so `conversation.respond` starts the round in its place among the others.
    CommentCommand("triage", "Triage was not started."),
    CommentCommand("plan", "No plan was posted.", [_require_plan, _require_cause], _post_plan, needs_plan=True),
    CommentCommand("answer", "No answer was posted.", [_require_unposted_draft], _post_draft, needs_draft=True),
    CommentCommand("approve", "Nothing was sent.", [_require_plan, _require_approvable], _approve, needs_plan=True),
)
_UNKNOWN = CommentCommand("unknown", "That is not a command.")


def command_named(name: str) -> CommentCommand:
    return next((command for command in COMMANDS if command.name == name), _UNKNOWN)


def command_in(comment: str) -> str | None:
    """The name of the command that a comment gives. A known one comes first."""
    given = [command_named(word) for word in command_words(comment)]
    return min(given, key=lambda command: command is _UNKNOWN).name if given else None


def has_command(comment: str) -> bool:
    """Whether the comment asks for triage."""
    return command_in(comment) == "triage"


def obstacle_to(command: Command, record: Record, seen: Issue, now: datetime) -> Refusal | None:
    """Why the command cannot be followed, if so. `seen` is the issue as it stood when the command was given."""
    if (meaning := command_named(command.name)) is _UNKNOWN:
        *others, last = (f"`{PREFIX} {each.name}`" for each in COMMANDS)
        return Refusal(f"The commands are {', '.join(others)} and {last}.")
    if not seen.is_open:
        return Refusal("The issue is closed.")
    if lifecycle.is_taken(record, now):
        return Refusal("A later stage is at work on this issue.")
    return next(filter(None, (check(record, command) for check in meaning.checks)), None)


def follow_command(
    record: Record, command: Command, seen: Issue, context: CommandContext, now: datetime
) -> Refusal | None:
    """Follow the command and acknowledge it, or answer with the refusal that is returned."""
    ours, meaning = record.caretaker, command_named(command.name)
    if command.id:
        ours.conversation.commands = [*ours.conversation.commands, command.id][-_REMEMBERED:]
    finished = [action for action in ours.actions if action.is_aside and not action.is_open]
    ours.actions = [action for action in ours.actions if action not in finished[:-5]]
    refusal = obstacle_to(command, record, seen, now)
    if not refusal and meaning.needs_plan and not (ours.result and ours.result["workable_spec"]):
        refusal = Refusal("The plan is not at hand. `/caretaker triage` makes a new one.")
    if not refusal and meaning.needs_draft and not ours.result:
        refusal = _NO_DRAFT
    if not refusal and context.has_code_changed:
        refusal = CODE_CHANGED
    if refusal:
        kept = _instructions(record, command, context) if refusal.starts_round else ""
        # A label may be added only to record what has happened, and then needs no answer.
        refuse(record, meaning.name, "" if refusal.is_done and not command.comment_id else command.id, refusal, kept)
    elif meaning.handler:
        meaning.handler(record, command, context)
        if command.comment_id:
            ours.actions.append(reaction(record.ref, command.comment_id))
    return refusal


def refuse(record: Record, name: str, command_id: str, refusal: Refusal, instructions: str) -> None:
    """Answer the command, if it has an id, and start the round that the refusal promises, with its instructions."""
    if command_id:
        text = refusal.words if refusal.is_done else f"{command_named(name).not_done} {refusal.words}"
        record.caretaker.actions.append(answer(record.ref, command_id, text, restarts=refusal.starts_round))
    if refusal.starts_round:
        lifecycle.new_round(record)
        record.caretaker.conversation.instructions = instructions


def without_commands(issue: Issue, record: Record) -> Issue:
    """The issue without the commands in its thread. A maintainer's on their own issue look like replies."""
    ours = record.caretaker
    given = set(ours.conversation.commands) - {reply.id for reply in (ours.issue.replies if ours.issue else ())}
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


def instructions_for_plan(record: Record) -> str:
    return ready.instructions if (ready := live_ready(record)) else ""


def leave_alone(record: Record, issue: Issue) -> None:
    """Settle, with no triage, an issue that has a record only so that a command on it can be answered."""
    thread.note_issue(record, issue)
    lifecycle.conclude(record, Plan(LABELED, reason="Nobody has asked for its triage.", verdict=LEFT_ALONE), "")
