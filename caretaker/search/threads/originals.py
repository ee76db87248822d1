"""Follow a match to the issue that a duplicate should point at, as GitHub has it now."""

import re
from typing import Protocol

from caretaker.domain.config import Config
from caretaker.domain.errors import IssueGone
from caretaker.domain.issue.github_shapes import Json, comment_events, is_pull_request, read_issue
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.kinds import is_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.text.marker import marker_in, token_and_kind

_MAX_LINKS = 5
_DUPLICATE_OF = re.compile(r"^[^>\n]{0,40}?\b(?:duplicate|dupe?) of:? #(\d{1,9})\b", re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"(?<!\w)#(\d{1,9})\b")


class ThreadReader(Protocol):
    def issue(self, ref: IssueRef) -> Json: ...

    def comments(self, ref: IssueRef) -> list[Json]: ...


def find_original(github: ThreadReader, ref: IssueRef, config: Config) -> Issue | None:
    """The end of a chain of duplicates. Where a link leads nowhere, that is the last issue that could be read."""
    found = None
    for _ in range(_MAX_LINKS):
        try:
            raw = github.issue(ref)
        except IssueGone:
            break
        if is_pull_request(raw):
            break
        found = read_issue(raw, ref.repository)
        number = _points_to(found, github.comments(ref), config) if raw.get("comments") else None
        if number is None or number == ref.number:
            break
        ref = IssueRef(ref.owner, ref.repo, number)
    return found


def _points_to(issue: Issue, comments: list[Json], config: Config) -> int | None:
    label = config.labels["duplicate"]
    is_marked = not issue.is_open or has_label(issue.labels, label) or is_named("duplicate", issue.labels)
    number = None
    for event, is_ours in comment_events(issue, comments):
        body = event.comment.body if event.comment else ""
        link = None
        # An open issue that has lost the label was found to be no duplicate after all.
        if is_ours and token_and_kind(marker_in(body) or "")[1] in ("duplicate", "comment"):
            link = _NUMBER.search(body) if (is_marked or not label) and "which is closed" not in body else None
        elif is_marked and (event.by_member or event.by_reporter):
            link = _DUPLICATE_OF.search(body)
        number = int(link[1]) if link else number
    return number
