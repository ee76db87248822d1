"""Keep the newest text of an issue and its replies in the record, in whatever order events arrive."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from caretaker.domain.issue.issue import Issue, Reply, digest, with_triage_of
from caretaker.domain.record.record import Record

# With the body and a result, this keeps a record under Firestore's 1 MiB.
MAX_THREAD_BYTES = 300_000
_TICK = timedelta(seconds=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def note_issue(record: Record, issue: Issue) -> None:
    ours = record.caretaker
    if ours.issue is None:
        ours.issue = replace(issue, ref=record.ref, replies=())
        record.github_metadata.title = record.github_metadata.title or issue.title
    elif (issue.title, issue.body) != (ours.issue.title, ours.issue.body) and _is_newer(
        issue, ours.issue, ours.earlier_texts
    ):
        ours.earlier_texts = [*ours.earlier_texts, _text(ours.issue)][-20:]
        ours.issue = replace(ours.issue, title=issue.title, body=issue.body, updated_at=issue.updated_at)
        record.github_metadata.title = issue.title
    elif issue.updated_at and (not ours.issue.updated_at or issue.updated_at > ours.issue.updated_at):
        ours.issue = replace(ours.issue, updated_at=issue.updated_at)
    # Only GitHub's own account of an issue has a date, and says what people have made of it.
    if issue.created_at and issue.updated_at in (None, ours.issue.updated_at):
        ours.issue = with_triage_of(issue, ours.issue)
    if issue.author and not ours.issue.author:
        ours.issue = replace(ours.issue, author=issue.author)
    add_replies(record, issue.replies)


def note_whole(record: Record, issue: Issue, now: datetime) -> None:
    """Store an issue that was just read with its thread. A stored reply that it lacks has been deleted."""
    note_issue(record, issue)
    stored = record.caretaker.issue.replies if record.caretaker.issue else ()
    present = {reply.id for reply in issue.replies}
    forget_replies(record, {reply.id for reply in stored if reply.role != "bot"} - present, now)


def add_replies(record: Record, replies: Sequence[Reply]) -> set[str]:
    """Store replies, in linear time, and return the ids of those that say something new."""
    issue, conversation = record.caretaker.issue, record.caretaker.conversation
    assert issue
    if not replies:
        return set()
    kept = list(issue.replies)
    places = {reply.id: place for place, reply in enumerate(kept)}
    # The job's payload gives a reply no id, so it goes by a digest of its text until GitHub's copy arrives.
    by_text = {digest(reply.body.strip()): place for place, reply in enumerate(kept)}
    news = set()
    for reply in replies:
        place = places.get(reply.id, by_text.get(reply.id))
        if place is None:
            place = places.pop(digest(reply.body.strip()), None)
        if place is not None:
            if reply.updated_at and reply.updated_at > (kept[place].updated_at or _LONG_AGO):
                news |= {reply.id} if reply.body.strip() != kept[place].body.strip() else set()
                kept[place], places[reply.id] = reply, place
            elif not reply.body:  # hiding a comment does not change its time
                kept[place] = replace(kept[place], body="")
        elif not 0 < reply.number <= conversation.forgotten_up_to:
            places[reply.id] = len(kept)
            kept.append(reply)
            news.add(reply.id)
    sizes = accumulate(len(reply.body.encode()) + 100 for reply in reversed(kept))
    dropped = max(len(kept) - max(sum(size <= MAX_THREAD_BYTES for size in sizes), 1), 0)
    conversation.forgotten_up_to = max([conversation.forgotten_up_to, *(r.number for r in kept[:dropped])])
    record.caretaker.issue = replace(issue, replies=tuple(kept[dropped:]))
    return news - {reply.id for reply in replies if not reply.body}


def forget_replies(record: Record, ids: Collection[str], now: datetime) -> None:
    """Empty deleted replies. Their ids stay, so that a redelivery cannot bring the text back."""
    if issue := record.caretaker.issue:
        gone = (reply for reply in issue.replies if reply.id in ids and reply.body)
        add_replies(record, [replace(r, body="", updated_at=max(now, r.updated_at or now) + _TICK) for r in gone])


def _text(issue: Issue) -> str:
    return digest(issue.title, issue.body)


def _is_newer(issue: Issue, stored: Issue, earlier_texts: list[str]) -> bool:
    if issue.updated_at and stored.updated_at and issue.updated_at != stored.updated_at:
        return issue.updated_at > stored.updated_at
    # The job's payload has no time, and may leave the body out when it carries a reply.
    if issue.updated_at is None and (stored.updated_at or not issue.body):
        return False
    return _text(issue) not in earlier_texts
