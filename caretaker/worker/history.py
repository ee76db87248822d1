"""Read an issue, its thread and its history from GitHub's REST API."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from caretaker.domain import old_marks
from caretaker.domain.errors import IssueGone, SetupError
from caretaker.domain.issue.github_shapes import (
    Json,
    comment_event,
    comment_events,
    is_pull_request,
    read_event,
    read_events,
    read_issue,
    with_comments,
)
from caretaker.domain.issue.history import BEGINNING, RECEIPT, SENT, THE_ISSUE, IssueEvent, IssueHistory
from caretaker.domain.issue.issue import Command, Issue, IssueRef, Reply, is_app
from caretaker.domain.issue.labels import same_label
from caretaker.domain.record.messages import answer_token
from caretaker.domain.text.marker import NOTICE, QUESTIONS, RESTART, is_aside, marker_in, token_and_kind
from caretaker.worker.ports import GitHub
from caretaker.worker.roles import hidden_members, may_command, vetted, with_true_author

_INVITING = (QUESTIONS, NOTICE, "duplicate", "already_fixed", "answered")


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


def read_history(github: GitHub, issue: Issue, approve_label: str = "", just_added: str = "") -> IssueHistory:
    """An issue's history, with the commands that still wait. `just_added` is the label that started this run."""
    ref, bot, has_reactions = issue.ref, "", True
    with suppress(SetupError):  # a token that only reads need not say whose it is
        bot = github.login
    listed = github.comments(ref)
    comments = list(_read_comments(github, issue, listed, bot))
    events = [*comments, *read_events(github.events(ref), issue.author, bot)]
    # Each list of reactions costs a request.
    with_eyes = {raw["id"] for raw in listed if raw.get("reactions", {}).get(RECEIPT, True)}
    places = (c.id for c in comments if c.reply or c.command or (c.who == "caretaker" and not is_aside(c.marker)))
    for place in (THE_ISSUE, *sorted(with_eyes.intersection(places))):
        try:
            found = (replace(read_event(raw, bot=bot), on=place) for raw in github.reactions(ref, place))
        except IssueGone:
            has_reactions &= place != THE_ISSUE
            continue
        kinds = (RECEIPT, SENT) if place == THE_ISSUE else (RECEIPT,)
        events += [each for each in found if each.who == "caretaker" and each.kind in kinds]
    history = IssueHistory(replace(issue, replies=()), sorted(events, key=lambda each: each.moment), bot, has_reactions)

    # A label has no place for a receipt of its own. One that came during a round is answered by its own run.
    ended = BEGINNING if same_label(just_added, approve_label) else history.receipts.get(THE_ISSUE, BEGINNING)
    approval = approval_by_label(github, issue, history.events, approve_label)
    if approval and approval.moment > max(ended, history.last(SENT)):
        history = replace(history, events=[approval if e.moment == approval.moment else e for e in history.events])
    return _without_settled_commands(history)


def _read_comments(github: GitHub, issue: Issue, listed: list[Json], bot: str) -> Iterator[IssueEvent]:
    activities = list(comment_events(issue, listed))
    counted = vetted(github, (activity for activity, is_ours in activities if not is_ours))
    by_id = {what.id: each for each in counted if (what := each.comment or each.command)}
    markers = Counter(marker_in(raw.get("body") or "") for raw in listed)

    def is_decided(event: IssueEvent) -> bool:
        """Whether a maintainer sent it from the inbox or `apply`, rather than pasted it, and it invites a reply."""
        is_original = event.marker_kind in _INVITING and markers[event.marker] == 1
        return is_original and may_command(github, issue.ref.repository, event.actor, event.by_member)

    for raw, (_, is_ours) in zip(listed, activities, strict=True):
        event = read_event(raw, issue.author)
        if is_ours and event.marker_kind and (event.who == "program" or event.is_by(bot) or is_decided(event)):
            event = old_marks.upgrade_answer(replace(event, who="caretaker"))
        elif each := by_id.get(str(event.id)):
            event = replace(event, by_member=each.by_member, reply=each.comment, command=each.command)
            event = replace(event, who="maintainer") if event.who == "bystander" else event
        yield event


def _without_settled_commands(history: IssueHistory) -> IssueHistory:
    """Take out each command that was answered, or followed. The 👀 on a followed one is no round's receipt."""
    # An answer that promises a round settles its command only once that round has ended.
    ours, ended = history.of("commented", by="caretaker"), history.last(RECEIPT)
    answered = {token_and_kind(each.marker)[0] for each in ours if each.marker_kind != RESTART or each.moment < ended}
    followed = {e.id for e in history.of("commented") if e.command and not e.reply and e.id in history.receipts}

    def is_settled(event: IssueEvent, command: Command) -> bool:
        return event.id in followed or answer_token(history.issue.ref, command.id) in answered

    events = [replace(e, command=None) if e.command and is_settled(e, e.command) else e for e in history.events]
    return replace(history, events=[event for event in events if event.on not in followed])


def approval_by_label(github: GitHub, issue: Issue, events: Sequence[IssueEvent], label: str) -> IssueEvent | None:
    """The adding of the label, with its command, if it is on and approves. An issue form can add one for anybody."""
    last = next((event for event in reversed(events) if event.changes(label)), None)
    if last is None or last.kind != "labeled" or is_app(last.actor):
        return None
    if not may_command(github, issue.ref.repository, last.actor, issue.by_maintainer or not last.is_by(issue.author)):
        return None
    return replace(last, command=Command("approve", last.actor, f"label-{last.id}", last.at))
