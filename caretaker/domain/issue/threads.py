"""An earlier issue with all that was said on it and how it ended, now or on a day in the past."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import datetime

from caretaker.domain.issue.github_shapes import Json, comment_events, repository_in
from caretaker.domain.issue.issue import Activity, Issue, Reply
from caretaker.domain.issue.kinds import is_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.text.marker import marker_in, token_and_kind

_MAX_LINKS = 5
_DUPLICATE_OF = re.compile(r"^[^>\n]{0,40}?\b(?:duplicate|dupe?) of:? #(\d{1,9})\b", re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"(?<!\w)#(\d{1,9})\b")


def with_whole_thread(issue: Issue, raw: Json, members: Collection[str] = (), label: str = "duplicate") -> Issue:
    """The issue with what every person said, bystanders too, and with the original that it was found to repeat.

    `members` are maintainers who pass for bystanders, and `label` is the one that Caretaker gives to duplicates.
    """
    comments = raw["comments"] if isinstance(raw.get("comments"), list) else []
    events = [
        (replace(event, association="MEMBER") if event.actor in members else event, is_ours)
        for event, is_ours in comment_events(issue, comments)
    ]
    replies = tuple(
        replace(said, role="maintainer" if event.by_member else "reporter" if event.by_reporter else "bystander")
        for event, is_ours in events
        if (said := event.comment) and said.body.strip() and not (is_ours or event.by_bot)
    )
    original = _named_original(issue, raw) or _linked_original(issue, events, label)
    return replace(issue, replies=replies, duplicate_of=None if original == issue.ref.number else original)


def is_earlier(number: int, issue: Issue) -> bool:
    """Whether the number is from before the issue. All are, for a draft."""
    return number > 0 and (number < issue.ref.number or not issue.ref.number)


def first_of_chain(number: int, read: Callable[[int], Issue | None]) -> Issue | None:
    """The end of a chain of duplicates. Where a link leads nowhere, that is the last issue that could be read."""
    found = None
    for _ in range(_MAX_LINKS):
        if (linked := read(number)) is None:
            break
        found = linked
        if linked.duplicate_of is None:
            break
        number = linked.duplicate_of
    return found


def as_filed(issue: Issue) -> Issue:
    """The issue with only what was known when it was filed."""
    return Issue(
        issue.ref, issue.title, issue.body, issue.author, created_at=issue.created_at, association=issue.association
    )


def as_it_stood(issue: Issue, when: datetime) -> Issue:
    """The thread with nothing that came later. What has no date, such as a label, may have come later."""

    def is_past(time: datetime | None) -> bool:
        return time is not None and time <= when

    then = replace(
        as_filed(issue),
        replies=tuple(reply for reply in issue.replies if is_past(reply.updated_at)),
        duplicate_of=issue.duplicate_of if is_past(found_duplicate_at(issue)) else None,
    )
    if issue.is_open or not is_past(issue.closed_at):
        return then
    return replace(then, is_open=False, closed_at=issue.closed_at, is_declined=issue.is_declined)


def found_duplicate_at(issue: Issue) -> datetime | None:
    """When its original was known for sure: once the issue was closed, and a comment, if any does, had named it."""

    def names_it(reply: Reply) -> bool:
        return bool(re.search(rf"[#/]{issue.duplicate_of}\b", reply.body))

    if issue.duplicate_of is None:
        return None
    named_at = next((reply.updated_at for reply in issue.replies if names_it(reply)), None)
    return max(filter(None, [named_at, issue.closed_at]), default=None)


def _named_original(issue: Issue, raw: Json) -> int | None:
    """GitHub's own `duplicateOf`, unless it is in another repository, or an export's `duplicate_of`."""
    named = raw.get("duplicateOf") or raw.get("duplicate_of")
    if isinstance(named, dict):
        is_here = str(repository_in(named) or issue.ref.repository).lower() == issue.ref.repository.lower()
        named = named.get("number") if is_here else None
    number = re.fullmatch(r"#?([1-9][0-9]{0,14})(?:\.0)?", str(named))
    return int(number[1]) if number else None


def _linked_original(issue: Issue, events: Iterable[tuple[Activity, bool]], label: str) -> int | None:
    is_marked = not issue.is_open or has_label(issue.labels, label) or is_named("duplicate", issue.labels)
    number = None
    for event, is_ours in events:
        body = event.comment.body if event.comment else ""
        link = None
        # An open issue that has lost the label was found to be no duplicate after all.
        if is_ours and token_and_kind(marker_in(body) or "")[1] in ("duplicate", "comment"):
            link = _NUMBER.search(body) if (is_marked or not label) and "which is closed" not in body else None
        elif is_marked and (event.by_member or event.by_reporter):
            link = _DUPLICATE_OF.search(body)
        number = int(link[1]) if link else number
    return number
