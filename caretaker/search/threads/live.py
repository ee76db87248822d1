"""Read earlier threads as GitHub has them now. No cache learns that a comment was hidden or an issue deleted."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from caretaker.domain.errors import CaretakerError, IssueGone
from caretaker.domain.issue.github_shapes import Json, comment_events, read_issue
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.threads import with_whole_thread
from caretaker.search.files.index.terms import terms

_ROLES_IN_A_THREAD, _ROLES_IN_A_MATCH = 10, 2
"""How many of the latest commenters are looked up, in case they are private members. Each costs a request."""
_SEARCHED_WORDS, _ENOUGH_FOUND = 6, 5
_WORD = re.compile(r"\b\w{2,32}(?!\w)")


class ThreadReader(Protocol):
    def thread(self, ref: IssueRef) -> Json: ...

    def threads(self, repository: str, numbers: Sequence[int], at_any_cost: bool = False) -> dict[int, Json]: ...

    def search_issues(self, repository: str, words: Sequence[str], needs_all: bool) -> list[Json]: ...

    def can_triage(self, repository: str, user: str) -> bool | None: ...


def read_thread(github: ThreadReader, ref: IssueRef, label: str = "duplicate") -> Issue | None:
    """None if there is no such issue."""
    try:
        raw = github.thread(ref)
    except IssueGone:
        return None
    issue = read_issue(raw, ref.repository)
    return with_whole_thread(issue, raw, _private_members(github, issue, raw, _ROLES_IN_A_THREAD), label)


def with_latest_comments(github: ThreadReader, matches: Sequence[Issue]) -> list[Issue]:
    """Those of the matches that still exist."""
    numbers = [match.ref.number for match in matches]
    threads = github.threads(matches[0].ref.repository, numbers, at_any_cost=True) if matches else {}
    return [
        with_whole_thread(match, raw, _private_members(github, match, raw, _ROLES_IN_A_MATCH))
        for match in matches
        if (raw := threads.get(match.ref.number))
    ]


def search(github: ThreadReader, repository: str, text: str) -> list[Issue]:
    """What GitHub's search finds for all of the longest words, and for any of them if that is little."""
    telling = dict.fromkeys(word for word in _WORD.findall(text.lower()) if terms(word.encode()))
    words = sorted(telling, key=len, reverse=True)[:_SEARCHED_WORDS]
    found = github.search_issues(repository, words, needs_all=True) if words else []
    if len(found) < _ENOUGH_FOUND and len(words) > 1:
        found += github.search_issues(repository, words, needs_all=False)
    return [read_issue(raw, repository) for raw in found]


def _private_members(github: ThreadReader, issue: Issue, raw: Json, most: int) -> set[str]:
    events = [event for event, is_ours in comment_events(issue, raw["comments"]) if not is_ours]
    unknown = (each.actor for each in reversed(events) if not (each.by_reporter or each.by_member or each.by_bot))
    with suppress(CaretakerError):
        return {user for user in list(dict.fromkeys(unknown))[:most] if github.can_triage(issue.ref.repository, user)}
    return set()
