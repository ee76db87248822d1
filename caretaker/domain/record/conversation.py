"""What replies, edits and other activity on an issue set in motion. Every way in calls these rules."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from caretaker.domain.config import Config
from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import NotForUs
from caretaker.domain.issue.issue import Activity, Issue, digest, is_app
from caretaker.domain.issue.labels import same_label
from caretaker.domain.record import commands, delivery, lifecycle, thread
from caretaker.domain.record.messages import reaction
from caretaker.domain.record.record import Record
from caretaker.domain.text.marker import is_our_comment
from caretaker.domain.text.replies import is_only_thanks, statements
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, NEEDS_HUMAN, TRIAGED, TRIAGING, state_in_words
from caretaker.domain.verdict.table import VERDICTS


def require_welcome(first: Activity, config: Callable[[], Config]) -> None:
    is_a_bots = first.issue.by_app or (first.by_bot and first.by_reporter)
    if is_a_bots and not config().allows_app(first.issue.author):
        raise NotForUs("bots are ignored, unless allow_apps in the config names them")


def apply_events(
    record: Record,
    events: Sequence[Activity],
    now: datetime,
    timing: lifecycle.Timing,
    command_context: commands.CommandContext | None = None,
) -> bool:
    """Store what happened, in order. True if that gives the worker something new to do.

    Without a context, commands are history: a call for triage starts its round, but none is answered.
    """
    ours = record.caretaker
    replies = {reply.id for reply in ours.issue.replies} if ours.issue else set()
    followed = set(ours.conversation.commands)
    given = [
        (e.command, e.issue)
        for e in events
        if e.command and not _is_stored(e, replies) and e.command.id not in followed
    ]
    # An edit does not turn a command into a reply.
    events = [e for e in events if not (e.comment and e.comment.id in followed and e.comment.id not in replies)]
    has_work = _apply_all(record, events, now, timing)
    if command_context:
        for command, seen in given:
            commands.follow_command(record, command, seen, command_context, now)
    return has_work or bool(command_context and given and record.undelivered)


def _is_stored(event: Activity, replies: set[str]) -> bool:
    # The job's payload gives a reply no id.
    return event.comment is not None and not replies.isdisjoint({event.comment.id, digest(event.comment.body.strip())})


def _apply_all(record: Record, events: Sequence[Activity], now: datetime, timing: lifecycle.Timing) -> bool:
    if not events or lifecycle.is_taken(record, now):
        return False
    thread.forget_replies(record, {e.comment.id for e in events if e.comment and e.kind == "comment_deleted"}, now)
    if not (events := [event for event in events if event.kind != "comment_deleted"]):
        return False
    # A record from the original worker has no text, so there only a comment is known to be news.
    has_work = record.caretaker.issue is None and record.in_triage
    if record.caretaker.issue is None:
        thread.note_issue(record, events[0].issue)
        record.caretaker.conversation.needs_mention = record.created_at is not None
        record.caretaker.conversation.judged = "" if has_work else replace(events[0].issue, replies=()).fingerprint
    news = thread.add_replies(record, [event.comment for event in events if event.comment])
    for event in events:
        has_spoken = event.comment is not None and event.comment.id in news and not event.is_others_edit
        _note_standing(record, event)
        is_edited = _note_text(record, event)
        if respond(record, event, has_spoken, is_edited, now):
            has_work = True
            if record.in_triage and event.kind in ("edited", "comment_edited"):
                ours = record.caretaker
                ours.not_before = max(now + timing.settle, ours.not_before or now)
    return has_work


def apply_job(record: Record, issue: Issue, now: datetime) -> None:
    """Store a job's text, and do what its comment calls for, as if a webhook had brought that."""
    posted = {each.event_id: each.wording for each in record.caretaker.conversation.comments}
    issue = replace(issue, replies=tuple(each for each in issue.replies if not is_our_comment(each.body, posted, True)))
    if record.in_triage:
        record.caretaker.conversation.needs_mention = True
        thread.note_issue(record, issue)
    elif issue.replies and not lifecycle.is_taken(record, now):
        record.caretaker.conversation.needs_mention = True
        thread.note_issue(record, replace(issue, replies=()))
        reply, is_news = issue.replies[-1], bool(thread.add_replies(record, issue.replies))
        if is_news and reply.role == "maintainer" and commands.has_command(reply.body):
            retry(record, now)
        else:
            respond(record, Activity("commented", issue, "", reply), is_news, False, now)


def retry(record: Record, now: datetime) -> None:
    """Start the new round that a maintainer asks for."""
    if lifecycle.is_taken(record, now):
        raise InputError(f"{record.ref} is {record.status} and in the hands of another service; it is left alone.")
    lifecycle.new_round(record)
    record.caretaker.questions_asked = 0
    record.caretaker.conversation.is_asked_for = True


def has_decision(record: Record, issue: Issue) -> bool:
    """Whether the last round left a choice to the maintainers, and one of them has spoken since."""
    conversation = record.caretaker.conversation
    since = (each for each in statements(issue.replies) if not 0 < each.number <= conversation.basis.read_up_to)
    return conversation.verdict == "needs_decision" and any(
        each.role == "maintainer" or issue.by_maintainer for each in since
    )


def respond(record: Record, event: Activity, has_spoken: bool, is_edited: bool, now: datetime) -> bool:
    """Do what one stored activity calls for. True if there is now something new to do."""
    issue, conversation = record.caretaker.issue, record.caretaker.conversation
    assert issue
    if event.asks_for_triage and event.comment and has_spoken and issue.is_open:
        if record.status != TRIAGING:
            retry(record, now)
        record.caretaker.actions.append(reaction(record.ref, int(event.comment.id)))
        return True
    if event.kind == "unlabeled":
        _note_removal(record, event)
        return False
    if record.in_triage:
        return has_spoken or is_edited
    conversation.maintainer_spoke |= has_spoken and (event.by_member or not event.by_reporter)
    if delivery.stalled(record):
        return issue.is_open and not issue.is_locked and _resume(record)
    if conversation.is_overruled:
        return False

    effect = _effect_of_a_reply(record)
    is_reopened = conversation.is_reopened and issue.is_open
    if is_reopened and effect != "nothing":
        is_news = record.status == AUTO_CLOSE or issue.fingerprint != conversation.judged
    elif effect == "person":
        is_news = _objects(record, event, has_spoken, is_edited)
    else:
        is_news = issue.is_open and (has_spoken or (is_edited and event.by_reporter and event.kind != "opened"))
    if not is_news or effect == "nothing":
        return False
    if effect == "person":
        reason = "The issue was reopened" if is_reopened else "The reporter replied to the issue"
        reason += f" after it was {state_in_words(record.status)}."
        lifecycle.hand_over(record, reason, issue.fingerprint, "objection")
    else:
        lifecycle.new_round(record)
        if is_reopened and "already_fixed" not in conversation.past_verdicts:
            conversation.past_verdicts.append("already_fixed")  # whoever reopened it has answered that question
    return True


def _effect_of_a_reply(record: Record) -> str:
    conversation = record.caretaker.conversation
    if record.status == AUTO_CLOSE:
        return "person"
    if record.status == TRIAGED and conversation.is_reopened:
        # With a pull request on record no ready event leaves, so a new plan would reach nobody.
        return "person" if record.github_metadata.pr_number else "new round"
    rows = [verdict for verdict in VERDICTS if verdict.status == record.status]
    return next((verdict for verdict in rows if verdict.name == conversation.verdict), rows[0]).on_reply


def _objects(record: Record, event: Activity, has_spoken: bool, is_edited: bool) -> bool:
    issue, conversation = record.caretaker.issue, record.caretaker.conversation
    assert issue
    if not event.by_reporter or event.kind == "opened" or not (has_spoken or is_edited):
        return False
    if record.status == AUTO_CLOSE:
        # The label gets the issue closed, so anything counts, unless the reporter closed it.
        return issue.is_open or conversation.closed_by.lower() != issue.author.lower()
    if conversation.maintainer_spoke or not (issue.is_open or is_app(conversation.closed_by)):
        return False
    # A label alone invites no edit, and mending a typo is no objection.
    return not is_only_thanks(event.comment.body) if has_spoken and event.comment else record.status != LABELED


def _resume(record: Record) -> bool:
    """Take up the last round's actions, which never reached the issue while it was closed."""
    issue, conversation = record.caretaker.issue, record.caretaker.conversation
    conversation.is_reopened = False
    if issue and issue.fingerprint != conversation.judged and record.status != NEEDS_HUMAN:
        conversation.past_verdicts = [name for name in conversation.past_verdicts if name != conversation.verdict]
        lifecycle.new_round(record)
    else:
        delivery.revive(record)
    return True


def _note_removal(record: Record, event: Activity) -> None:
    ours = record.caretaker
    # While our label is on its way, the removal is an old one, or our own under a personal token.
    is_on_its_way = any(action.kind == "LABEL" and action.state == "pending" for action in ours.actions)
    if (
        ours.conversation.mark
        and same_label(event.label, ours.conversation.mark)
        and not (ours.conversation.is_overruled or is_on_its_way)
    ):
        ours.conversation.dismissed.append(ours.conversation.mark)


def _note_standing(record: Record, event: Activity) -> None:
    """Keep track of whether the issue is open, from any event that is not older than what is known."""
    issue, conversation, seen = record.caretaker.issue, record.caretaker.conversation, event.issue
    assert issue
    if event.kind == "opened" or not seen.updated_at or seen.updated_at < (issue.updated_at or seen.updated_at):
        return
    is_first_word = event.kind == "reopened" and seen.updated_at != conversation.reopened_at
    if seen.is_open and (is_first_word or not issue.is_open):
        conversation.is_reopened, conversation.reopened_at, conversation.closed_by = True, seen.updated_at, ""
    elif event.kind == "closed":
        conversation.closed_by = event.actor
    record.caretaker.issue = replace(issue, is_open=seen.is_open, is_locked=seen.is_locked)


def _note_text(record: Record, event: Activity) -> bool:
    """Store the event's title and body. True if they changed."""
    before = record.caretaker.issue
    assert before
    # Someone else's event may carry the reporter's edit ahead of the event that should act on it.
    is_theirs = event.asks_for_triage or (
        event.by_reporter if event.comment else event.kind in ("opened", "edited", "reopened")
    )
    # An approval is for the text that its giver saw.
    is_theirs |= event.kind == "commanded" and record.status == TRIAGED
    if is_theirs or (event.issue.title, event.issue.body) == (before.title, before.body):
        thread.note_issue(record, event.issue)
    after = record.caretaker.issue
    return after is not None and (after.title, after.body) != (before.title, before.body)
