"""Read an issue's past from GitHub."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from caretaker.domain.errors import IssueGone, SetupError
from caretaker.domain.issue.github_shapes import (
    Json,
    comment_event,
    comment_events,
    is_bot,
    is_pull_request,
    login,
    read_issue,
    with_comments,
)
from caretaker.domain.issue.issue import Activity, Command, Issue, IssueRef, Reply, is_app
from caretaker.domain.issue.timeline import BEGINNING, Moment, Remark, Timeline, label_events_in, moment_of
from caretaker.domain.record.commands import CHANGED
from caretaker.domain.record.messages import answer_id
from caretaker.domain.text.marker import is_aside, is_our_event, marker_in, shows_plan, without_marker
from caretaker.worker.ports import GitHub
from caretaker.worker.roles import hidden_members, may_order, vetted, with_true_author

RECEIPT, SENT = "eyes", "rocket"


def fetch_issue(github: GitHub, ref: IssueRef) -> Issue:
    """The issue with its thread, as GitHub has it now."""
    raw = github.issue(ref)
    if is_pull_request(raw):
        raise IssueGone(f"{ref} is a pull request. Name an issue.")
    issue = with_true_author(github, read_issue(raw, ref.repository))
    return with_thread(github, issue) if raw.get("comments") != 0 else issue


def with_thread(github: GitHub, issue: Issue, comments: list[Json] | None = None) -> Issue:
    comments = github.comments(issue.ref) if comments is None else comments
    return with_comments(issue, comments, hidden_members(github, (each for each, _ in comment_events(issue, comments))))


def hidden_replies(github: GitHub | None, issue: Issue) -> list[Reply]:
    """Those of the issue's replies that a moderator has since hidden, without their text."""
    shown = {reply.id for reply in issue.replies if reply.body and reply.role != "bot"}
    with suppress(IssueGone, SetupError):
        listed = (comment_event(issue, raw).comment for raw in (github.comments(issue.ref) if github and shown else ()))
        return [reply for reply in listed if reply and reply.id in shown and not reply.body]
    return []


def read_timeline(github: GitHub, issue: Issue, approve_label: str = "", just_added: str = "") -> Timeline:
    ref, bot = issue.ref, ""
    with suppress(SetupError):  # a token that only reads need not say whose it is
        bot = github.login
    comments, events = github.comments(ref), github.events(ref)
    # A comment in a list says nothing of how the issue stood when it was made.
    timeless = replace(issue, replies=(), updated_at=None)
    ours, theirs = [], []
    for raw, (activity, is_ours) in zip(comments, comment_events(timeless, comments), strict=True):
        if not is_ours:
            theirs.append(activity)
        elif is_our_event(marker_in(raw["body"]) or "") and (activity.by_bot or activity.actor.lower() == bot.lower()):
            ours.append(Remark(moment_of(raw), str(marker_in(raw["body"])), raw["body"]))
    moments = {str(raw["id"]): moment_of(raw) for raw in comments}
    said = [(moments[_comment_id(each)], each) for each in vetted(github, theirs)]
    remarks = [each._replace(text=without_marker(each.text)) for each in ours if not is_aside(each.event_id)]
    marked = {moment_of(raw).id for raw in comments if raw.get("reactions", {}).get(RECEIPT, True)}
    places = {*(moment.id for moment, _ in said), *(remark.moment.id for remark in remarks)} & marked
    reactions = {place: _our_reactions(github, ref, place, bot) for place in (0, *sorted(places))}
    receipts = {place: found[RECEIPT] for place, found in reactions.items() if found and RECEIPT in found}
    sent, last_round = (reactions[0] or {}).get(SENT), max(receipts.values(), default=BEGINNING)
    # An answer that promises a round settles its order only once that round has ended.
    answers = {each.event_id for each in ours if CHANGED.words not in each.text or each.moment < last_round}
    # A label has no place for a receipt of its own. One that came during a round is answered by its own run.
    is_ours_to_answer = just_added.lower() == approve_label.lower()
    since = max(BEGINNING if is_ours_to_answer else receipts.get(0, BEGINNING), sent or BEGINNING)
    labelled = [each for each in label_orders(github, timeless, events, approve_label) if each[0] > since]
    activities = list(deeds(timeless, events))
    for moment, each in (*said, *labelled):
        is_answered = each.order is not None and answer_id(ref, each.order.id) in answers
        if each.comment:
            activities.append((moment, replace(each, order=None) if is_answered else each))
        elif not (receipts.pop(moment.id, None) or is_answered):
            activities.append((moment, each))
    return Timeline(
        replace(issue, replies=()),
        bot,
        sorted(activities, key=lambda each: each[0]),
        remarks,
        label_events_in(events),
        receipts,
        has_reactions=reactions[0] is not None,
        sent=sent,
        renamed_at=max((moment_of(each).at for each in events if each.get("event") == "renamed"), default=None),
        plan_comment=next((each.text for each in reversed(ours) if shows_plan(each.text)), ""),
    )


def _comment_id(activity: Activity) -> str:
    return activity.comment.id if activity.comment else activity.order.id if activity.order else ""


def _our_reactions(github: GitHub, ref: IssueRef, comment_id: int, bot: str) -> dict[str, Moment] | None:
    try:
        found = github.reactions(ref, comment_id)
    except IssueGone:
        return None
    return {
        str(each.get("content")): moment_of(each) for each in found if login(each.get("user")).lower() == bot.lower()
    }


def label_orders(github: GitHub, issue: Issue, events: list[Json], label: str) -> Iterator[tuple[Moment, Activity]]:
    """The approval that the label stands for, if it is on. An issue form can add a label for anybody."""
    history = [event for event in label_events_in(events) if event.name.lower() == label.lower()]
    last = history[-1] if history else None
    if last and last.added and not is_app(last.actor):
        order = Command("approve", last.actor, f"label-{last.moment.id}", last.moment.at)
        activity = Activity("ordered", issue, last.actor, order=order)
        if may_order(github, issue.ref.repository, last.actor, issue.by_maintainer or not activity.by_reporter):
            yield last.moment, activity


def deeds(issue: Issue, events: list[Json]) -> Iterator[tuple[Moment, Activity]]:
    """Closings, reopenings, and labels that a person took off."""
    for event in events:
        kind, actor, moment = event.get("event"), login(event.get("actor")), moment_of(event)
        if kind in ("closed", "reopened"):
            yield moment, Activity(kind, replace(issue, is_open=kind == "reopened", updated_at=moment.at), actor)
        elif kind == "unlabeled" and not is_bot(event.get("actor")):
            yield moment, Activity(kind, issue, actor, label=event["label"]["name"])
