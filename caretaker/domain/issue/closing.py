"""What texts say of other issues: that they fix one, or are blocked by one."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import Json, repository_in
from caretaker.domain.issue.issue import Issue, IssueRef, split_repository
from caretaker.domain.text.replies import own_prose

_TARGET = r"(?:https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/|([\w.-]+/[\w.-]+)?#|gh-)(\d{1,9})\b"
_CLOSING = re.compile(
    rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?: issue| bug)?:?\s+({_TARGET}(?:(?:,| and|, and) {_TARGET})*)",
    re.IGNORECASE,
)
_BLOCKER = _TARGET.replace("/issues/", "/(?:issues|pull)/")
_BLOCKED = re.compile(
    rf"(?<!not )(?<!n't )(?<!was )(?<!longer )\b(?:blocked[ -](?:by|on)|depends on)[*_:]*(?: issues?| pr)?"
    rf"((?:(?:[\s,*-]|and|\[[ x]\]){{1,12}}{_BLOCKER})+)",
    re.IGNORECASE,
)
_MOST_BLOCKERS = 10


def named_blockers(issue: Issue) -> list[IssueRef]:
    """The issues that its text says it is blocked by."""
    lists = _BLOCKED.finditer(own_prose(f"{issue.title}\n{issue.body}"))
    targets = (target for each in lists for target in re.finditer(_BLOCKER, each[1], re.IGNORECASE))
    named = {}
    for target in targets:
        with suppress(InputError):
            ref = IssueRef(*split_repository(target[1] or target[2] or issue.ref.repository), int(target[3]))
            named[ref.key] = ref
    return [ref for key, ref in named.items() if key != issue.ref.key][:_MOST_BLOCKERS]


def closed_by(text: str, repository: str, written_in: str = "") -> list[int]:
    """The issues of this repository that a commit message or a pull request says it closes."""
    targets = (t for closing in _CLOSING.finditer(text) for t in re.finditer(_TARGET, closing[1], re.IGNORECASE))
    return [int(t[3]) for t in targets if (t[1] or t[2] or written_in or repository).lower() == repository.lower()]


def closing_pulls(timeline: Iterable[Json], ref: IssueRef) -> Iterator[Json]:
    """The pull requests in an issue's timeline that say they close it."""
    for event in timeline:
        pull = (event.get("source") or {}).get("issue") or {}
        text, home = f"{pull.get('title')}\n{pull.get('body')}", str(repository_in(pull))
        if pull.get("pull_request") is not None and ref.number in closed_by(text, ref.repository, home):
            yield pull
