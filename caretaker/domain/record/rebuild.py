"""Rebuild a record from the issue's history: restore the last round's ending, then apply what has happened since."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from caretaker.domain import old_marks
from caretaker.domain.config import Config
from caretaker.domain.issue.history import BEGINNING, RECEIPT, SENT, THE_ISSUE, IssueEvent, IssueHistory
from caretaker.domain.issue.issue import Activity, Reply, is_app
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record import conversation, lifecycle, thread
from caretaker.domain.record.last_round import Ending, last_ending, plan_of_comment, round_token
from caretaker.domain.record.record import PostedComment, Record
from caretaker.domain.text.marker import shows_draft, shows_plan, without_marker, wording
from caretaker.domain.verdict.status import NEEDS_INFO

AT_ONCE = lifecycle.Timing(settle=timedelta())


def rebuild(record: Record, history: IssueHistory, config: Config, now: datetime) -> None:
    """Fill the empty record of an issue that has a past, as after a transfer. No unfinished work is taken up."""
    if is_app(history.bot):
        history = old_marks.upgrade_labels(old_marks.upgrade_comments(history, config), config, now)
    else:  # a maintainer's 👀 only means that they are looking
        history = old_marks.upgrade_comments(history.without_receipts(), config)
    news = restore(record, history, config, last_ending(history, config), now)
    record.caretaker.actions = []
    conversation.apply_events(record, news, now, AT_ONCE)


def restore(
    record: Record, history: IssueHistory, config: Config, ending: Ending | None, now: datetime
) -> list[Activity]:
    """Put the record as the last round left it, with all of that round's actions. Returns what has happened since."""
    ended = max(ending.moment if ending else BEGINNING, history.last(RECEIPT))
    read = max([ending.read_up_to if ending else 0, *(e.id for e in history.replies if e.id in history.receipts)])
    events = [event for event in history.events if _is_part_of_conversation(event)]
    past = {event: event.id <= read if event.reply else event.moment < ended for event in events}
    _restore_conversation(record, history, config, [event for event in events if past[event]], now)
    _restore_labels(record, history, config, ending)
    if ending:
        _restore_verdict(record, history, ending)

    state, taken_off = record.caretaker.conversation, [e for e in events if past[e] and e.kind == "unlabeled"]
    state.dismissed = [name for name in config.labels.values() if any(event.changes(name) for event in taken_off)]
    if state.is_overruled and not (ending and taken_off[-1].moment > ending.moment):
        state.mark = ""  # a removal from before the verdict overrules nothing
    news = [event for event in events if not past[event]]
    return [*_activities(news, history), Activity("edited", history.issue, "")]


def _is_part_of_conversation(event: IssueEvent) -> bool:
    if event.kind == "unlabeled":  # with a personal token, what passes for ours may be a maintainer's
        return event.who != "program" and not is_app(event.actor)
    return event.reply is not None or event.kind in ("closed", "reopened")


def _activities(events: Sequence[IssueEvent], history: IssueHistory) -> list[Activity]:
    # A listed event says nothing of how the issue stood when it happened.
    return [event.as_activity(replace(history.issue, updated_at=None)) for event in events]


def _restore_conversation(
    record: Record, history: IssueHistory, config: Config, past: Sequence[IssueEvent], now: datetime
) -> None:
    ours, plans = record.caretaker, {comment: plan_of_comment(comment, config) for comment in history.verdicts}
    asked = [comment for comment, plan in plans.items() if plan.status == NEEDS_INFO]
    spoken = sorted([*asked, *(event for event in past if event.reply)], key=lambda event: event.moment)
    replies = tuple(event.reply or Reply(event.marker, "bot", without_marker(event.text)) for event in spoken)
    thread.note_issue(record, replace(history.issue, replies=replies, is_open=True, updated_at=None))
    conversation.apply_events(record, _activities(past, history), now, AT_ONCE)

    last_command = max((event.moment for event in past if event.asks_for_triage), default=BEGINNING)
    ours.questions_asked = sum(comment.moment > last_command for comment in asked)
    ours.conversation.comments = [
        PostedComment(event_id=each.marker, wording=wording(each.text), state="done", is_plan=shows_plan(each.text))
        for each in plans
    ]
    said_since = (each.text for each in history.of("commented", by="caretaker") if each.moment > last_command)
    ours.conversation.is_answered = any(map(shows_draft, said_since))
    ours.conversation.shows_plan = bool(history.plan_comment)
    ours.conversation.past_verdicts = [plan.verdict for plan in plans.values()]


def _restore_labels(record: Record, history: IssueHistory, config: Config, ending: Ending | None) -> None:
    ours, set_by_us = record.caretaker, [event.label for event in history.of("labeled", by="caretaker")]
    added = [name for name in history.issue.labels if has_label(set_by_us, name)]
    # Area labels are left out, since another workflow is as likely to have set them.
    marks = (plan_of_comment(comment, config).mark for comment in history.verdicts)
    names = [*config.effort_labels, *marks, *(ending.plan.labels if ending else ())]
    ours.labelled = [name for name in added if has_label(names, name)]
    ours.human_label = config.labels["needs_human"]
    if is_app(history.bot):
        # Whichever workflow set one of these, it is no person's word on what the issue is.
        ours.picked = [name for name in added if has_label(config.described_labels, name) or kind_named([name])]


def _restore_verdict(record: Record, history: IssueHistory, ending: Ending) -> None:
    lifecycle.conclude(record, ending.plan, round_token(history))
    state, as_of = record.caretaker.conversation, history.receipts.get(THE_ISSUE, ending.moment).at
    state.basis.as_of, state.basis.was_sent = as_of, bool(history.of(SENT))
    if max(history.last("renamed").at, history.edited_at or BEGINNING.at) >= as_of:
        state.judged = ""
