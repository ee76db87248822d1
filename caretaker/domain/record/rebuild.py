"""Rebuild a record from the issue itself: restore the last round's ending, then hear what has happened since."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from caretaker.domain.config import DEFAULT_LABELS, Config
from caretaker.domain.issue.github_shapes import NotForUs
from caretaker.domain.issue.issue import Activity, Command, Reply, is_app
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.issue.timeline import BEGINNING, END, Moment, Timeline
from caretaker.domain.record import commands, conversation, last_round, lifecycle, thread
from caretaker.domain.record.labels import Labels
from caretaker.domain.record.last_round import Ending
from caretaker.domain.record.record import Action, PostedComment, Record
from caretaker.domain.text.marker import PLAN_OPENING, token_and_kind, wording
from caretaker.domain.verdict.status import NEEDS_HUMAN, NEEDS_INFO, TRIAGED

_AT_ONCE = lifecycle.Timing(settle=timedelta())
A_RUN = timedelta(hours=1)
"""By then a run of the Action is over."""
A_DAY = timedelta(days=1)
"""An effort label with no receipt is taken for a failed run's for this long, and then for a finished round's."""


@dataclass(frozen=True)
class Resumed:
    token: str
    is_accepted: bool
    """An earlier run took it for a bug, in public, and stopped before its ready event."""
    orders: Sequence[Command]
    """Those that are still to be followed or answered."""
    is_due: bool = True
    """False if the orders are all that there is to do."""


def rebuild(record: Record, timeline: Timeline, config: Config, now: datetime) -> None:
    """For a store that meets an issue with a past. It takes up no earlier run's unfinished work."""
    if not is_app(timeline.bot):
        timeline = replace(timeline, receipts={})  # a maintainer's 👀 only means that they are looking
    trusted_before = END if is_app(timeline.bot) and _has_old_effort(timeline, config, now) else BEGINNING
    _replay(record, timeline, config, last_round.last_ending(timeline, config, trusted_before), now, keep_actions=False)


def resume(
    record: Record, timeline: Timeline, config: Config, trigger: Activity, is_rerun: bool, now: datetime
) -> Resumed:
    """For the Action. GitHub drops queued runs, so the whole issue decides, and not just the event in hand."""
    given = _open_orders(timeline, trigger)
    try:
        return Resumed(*_resume_round(record, timeline, config, trigger, is_rerun, now), given)
    except NotForUs:
        if not given:
            raise
    if record.in_triage:
        commands.leave_alone(record, timeline.issue)
        record.caretaker.actions = []
    return Resumed("", False, given, is_due=False)


def _open_orders(timeline: Timeline, trigger: Activity) -> list[Command]:
    """A call for triage is among them only where it cannot be followed."""
    given = [
        each.order
        for moment, each in timeline.activities
        if each.order and (each.comment is None or not (timeline.issue.is_open or moment.id in timeline.receipts))
    ]
    if timeline.has_reactions:
        return given
    # Nothing shows which were followed, so only this run's own can be.
    own = int(trigger.comment.id) if trigger.comment else 0 if trigger.kind == "labeled" else None
    return [order for order in given if order.comment_id == own]


def _resume_round(
    record: Record, timeline: Timeline, config: Config, trigger: Activity, is_rerun: bool, now: datetime
) -> tuple[str, bool]:
    if trigger.kind == "opened" and not (is_rerun or timeline.remarks or _has_effort(timeline, config, BEGINNING)):
        timeline = replace(timeline, receipts={})  # this is the first run, so any 👀 is another workflow's
    is_old = _has_old_effort(timeline, config, now)
    ending = last_round.last_ending(
        timeline, config, END if is_old else _trusted_before(timeline, config, trigger, is_rerun)
    )
    if ending is None and not any(activity.asks_for_triage for _, activity in timeline.activities):
        _require_new(timeline, trigger, config)
    token, is_accepted = last_round.round_token(timeline), False
    if ending and ending.remark and ending.plan.status == TRIAGED and last_round.is_unfinished(ending, timeline):
        token, is_accepted, ending = token_and_kind(ending.remark.event_id)[0], True, None
    elif is_rerun:
        is_accepted = _has_effort(timeline, config, ending.moment if ending else BEGINNING)
    _replay(record, timeline, config, ending, now, keep_actions=True)

    if is_accepted:
        record.caretaker.conversation.past_verdicts.append("already_fixed")

    issue = timeline.issue
    if trigger.kind == "reopened" and all(each.kind != "reopened" for _, each in timeline.activities):  # lists can lag
        conversation.apply_events(record, [replace(trigger, issue=issue)], now, _AT_ONCE)
    if ending and last_round.is_edited_since(ending, timeline) and _is_edit_news(ending, timeline, trigger):
        conversation.respond(record, Activity("edited", issue, issue.author), False, True, now)
    if record.in_triage and not issue.is_open:
        raise NotForUs("the issue is closed")
    if not (record.in_triage or record.undelivered):
        raise NotForUs("it is waiting for the reporter" if record.status == NEEDS_INFO else "it has been triaged")
    return token, is_accepted


def _has_effort(timeline: Timeline, config: Config, since: Moment) -> bool:
    return any(
        event.moment > since and has_label(config.effort_labels, event.name)
        for event in last_round.our_labels(timeline)
    )


def _has_old_effort(timeline: Timeline, config: Config, now: datetime) -> bool:
    return _has_effort(timeline, config, BEGINNING) and not _has_effort(timeline, config, Moment(now - A_DAY, 0))


def _trusted_before(timeline: Timeline, config: Config, trigger: Activity, is_rerun: bool) -> Moment:
    """A label that came after this run's own event is another workflow's, or that of a run which did not finish."""
    moment = last_round.moment_of_trigger(trigger, timeline)
    ending = last_round.last_ending(timeline, config, END)
    # No other workflow sets this name, and a second opinion must not undo a hand-over.
    if is_rerun and ending and has_label(ending.plan.labels, DEFAULT_LABELS["needs_human"]):
        return END
    if timeline.has_reactions or is_rerun:
        return moment
    return moment if ending and ending.plan.status == NEEDS_HUMAN else END


def _require_new(timeline: Timeline, trigger: Activity, config: Config) -> None:
    issue = timeline.issue
    closings = [moment.at for moment, activity in timeline.activities if activity.kind == "closed"]
    was_cut_short = issue.created_at is not None and min(closings, default=issue.updated_at or END.at) < (
        issue.created_at + A_RUN
    )
    if trigger.kind != "opened" and not (trigger.kind == "reopened" and was_cut_short):
        raise NotForUs("it has had no verdict, and only a new issue or a command starts one")
    conversation.require_welcome(trigger, lambda: config)


def _is_edit_news(ending: Ending, timeline: Timeline, trigger: Activity) -> bool:
    """Only the reporter's edit counts. A round that read an edit and said nothing has left a receipt."""
    editors = {edit.editor.lower() for edit in timeline.edits or () if edit.at >= ending.moment.at}
    is_renamed = timeline.renamed_at is not None and timeline.renamed_at >= ending.moment.at
    if timeline.edits is not None and not (timeline.issue.author.lower() in editors or is_renamed):
        return False
    if trigger.is_others_edit:
        return False
    if trigger.by_reporter and trigger.kind != "opened":
        return not (trigger.kind == "commented" and trigger.comment and int(trigger.comment.id) in timeline.receipts)
    return ending.plan.status == NEEDS_INFO and max(timeline.receipts.values(), default=BEGINNING) < ending.moment


def _replay(
    record: Record, timeline: Timeline, config: Config, ending: Ending | None, now: datetime, keep_actions: bool
) -> None:
    ended = max([ending.moment if ending else BEGINNING, *timeline.receipts.values()])
    answered = (moment.id for moment, each in timeline.activities if each.comment and moment.id in timeline.receipts)
    read = max([ending.read_up_to if ending else 0, *answered])

    def is_past(moment: Moment, activity: Activity) -> bool:
        return moment.id <= read if activity.comment else moment < ended

    activities = [(moment, activity) for moment, activity in timeline.activities if activity.kind != "ordered"]
    past = [each for each in activities if is_past(*each)]
    _restore(record, timeline, config, past, ending, now)
    ours = record.caretaker
    ours.actions = [a for a in ours.actions if keep_actions and ending and _is_left_to_do(a, ending, timeline)]
    news = [activity for moment, activity in activities if not is_past(moment, activity)]
    conversation.apply_events(record, [*news, Activity("edited", timeline.issue, "")], now, _AT_ONCE)


def _restore(
    record: Record,
    timeline: Timeline,
    config: Config,
    past: list[tuple[Moment, Activity]],
    ending: Ending | None,
    now: datetime,
) -> None:
    ours, issue = record.caretaker, timeline.issue
    plans = [(remark, last_round.plan_of_remark(remark, timeline, config)) for remark in timeline.remarks]
    asked = [(r.moment, Reply(r.event_id, "bot", r.text)) for r, plan in plans if plan.status == NEEDS_INFO]
    replies = [*asked, *((moment, activity.comment) for moment, activity in past if activity.comment)]
    in_order = tuple(reply for _, reply in sorted(replies, key=lambda each: each[0]))
    thread.note_issue(record, replace(issue, replies=in_order, is_open=True, updated_at=None))
    conversation.apply_events(record, [activity for _, activity in past], now, _AT_ONCE)

    last_command = max((moment for moment, activity in past if activity.asks_for_triage), default=BEGINNING)
    ours.questions_asked = sum(moment > last_command for moment, _ in asked)
    ours.human_label = config.labels["needs_human"]
    ours.conversation.said = [
        PostedComment(
            event_id=remark.event_id, wording=wording(remark.text), state="done", is_plan=PLAN_OPENING in remark.text
        )
        for remark, _ in plans
    ]
    ours.conversation.shows_plan = bool(timeline.plan_comment)
    ours.conversation.past_verdicts = [plan.verdict for _, plan in plans]
    # Area labels are left out, since another workflow is as likely to have set them.
    names = [*config.effort_labels, *(plan.mark for _, plan in plans), *(ending.plan.labels if ending else ())]
    added = [
        name for name in issue.labels if has_label((event.name for event in last_round.our_labels(timeline)), name)
    ]
    ours.labelled = [name for name in added if has_label(names, name)]
    if is_app(timeline.bot):
        # Whichever workflow set one of these, it is no person's word on what the issue is.
        ours.picked = [name for name in added if has_label(config.described_labels, name) or kind_named([name])]
    taken_off = [activity.label for _, activity in past if activity.kind == "unlabeled"]
    if ending:
        lifecycle.conclude(record, ending.plan, last_round.round_token(timeline))
        ours.conversation.basis.as_of = as_of = timeline.receipts.get(0, ending.moment).at
        if timeline.is_edited_since(as_of):
            ours.conversation.judged = ""
        ours.conversation.basis.was_sent = timeline.sent is not None
    ours.conversation.dismissed = [name for name in config.labels.values() if has_label(taken_off, name)]
    if ours.conversation.is_overruled and not any(
        m > ending.moment for m, a in past if ending and a.kind == "unlabeled"
    ):
        ours.conversation.mark = ""


def _is_left_to_do(action: Action, ending: Ending, timeline: Timeline) -> bool:
    """A run may have posted its comment and failed at the labels that go with it."""
    if ending.remark is None or ending.plan.status == TRIAGED:
        return False
    labels = Labels(timeline.issue.labels, timeline.label_events, (), timeline.bot)
    if action.kind == "UNLABEL":
        return bool(labels.to_remove(action.labels))
    touched = {event.name.lower() for event in timeline.label_events if event.moment > ending.moment}
    return any(write.name.lower() not in touched for write in labels.to_add(action.labels, ()))
