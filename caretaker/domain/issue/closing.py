"""Who says that they are fixing an issue."""

import re
from collections.abc import Iterable, Iterator

from caretaker.domain.issue.github_shapes import Json, repository_in
from caretaker.domain.issue.issue import IssueRef

_TARGET = r"(?:https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/|([\w.-]+/[\w.-]+)?#|gh-)(\d{1,9})\b"
_CLOSING = re.compile(
    rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?: issue| bug)?:?\s+({_TARGET}(?:(?:,| and|, and) {_TARGET})*)",
    re.IGNORECASE,
)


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
