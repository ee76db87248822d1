"""What happens to each issue, and how it must end."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.soak.processes import Delivery
from tests.rigs import repos
from tests.rigs.github import MAINTAINER, FakeGitHub

TOPICS = {"area:printing": "printer paper toner", "area:search": "query index accent", "area:themes": "dark font hue"}
PLANNED = {"effort/small", "area:printing"}


def _nothing(issue: Any) -> list[Delivery]:
    return []


def _approve(issue: Any) -> list[Delivery]:
    return [issue.delivery("created", issue.say("/caretaker approve", MAINTAINER, "OWNER"))]


def _approve_as_stranger(issue: Any) -> list[Delivery]:
    return [issue.delivery("created", issue.say("/caretaker approve", "stranger"))]


def _reopen(issue: Any) -> list[Delivery]:
    issue.set_state("closed")
    closed = issue.delivery("closed", sender=MAINTAINER)
    issue.set_state("open", issue.author)
    return [closed, issue.delivery("reopened")]


def _reopen_and_object(issue: Any) -> list[Delivery]:
    return [*_reopen(issue), issue.delivery("created", issue.say("It is still wrong in 1.5.", issue.author, "OWNER"))]


class Story(NamedTuple):
    name: str
    weight: int
    verdict: str
    sequel: Callable[[Any], list[Delivery]]
    """What people do once the issue has been triaged."""
    status: str
    labels: set[str]
    comments: int = 0
    ready_events: int = 0
    by_maintainer: bool = False

    def open(self, github: FakeGitHub, index: int) -> Any:
        topic = TOPICS["area:printing"] if self.verdict == "OK" else ""
        author, association = (MAINTAINER, "OWNER") if self.by_maintainer else (f"user{index}", "NONE")
        body = f"{repos.BODY} {topic} {topic} VERDICT={self.verdict}"
        return github.open(f"{topic} {repos.TITLE}".strip(), body, author=author, association=association)


STORIES = (
    Story("a maintainer's bug", 3, "OK", _nothing, "TRIAGED", PLANNED, ready_events=1, by_maintainer=True),
    Story("a maintainer's bug, reopened", 1, "OK", _reopen_and_object, "TRIAGED", PLANNED, 0, 1, by_maintainer=True),
    Story("a bug that a maintainer approves", 4, "OK", _approve, "TRIAGED", PLANNED, ready_events=1),
    Story("a bug that a stranger approves", 1, "OK", _approve_as_stranger, "TRIAGED", PLANNED),
    Story("a thin report", 4, "NEEDS_INFO", _nothing, "NEEDS_INFO", set(), 1),
    Story("a feature request", 4, "FEATURE", _nothing, "AUTO_CLOSE", {"auto-close"}, 1),
    Story("spam", 2, "SPAM", _nothing, "AUTO_CLOSE", {"auto-close"}, 1),
    Story("spam, reopened", 1, "SPAM", _reopen, "NEEDS_HUMAN", {"needs-human"}, 1),
)


def write_history(github: FakeGitHub, luck: random.Random) -> None:
    """Closed issues to learn labels from."""
    for _ in range(150):
        label = luck.choice(list(TOPICS))
        words = TOPICS[label].split() + luck.sample(repos.BODY.split(), 2)
        issue = github.open(" ".join(luck.sample(words, 4)), " ".join(words), state="closed")
        issue.set_label(label)
        issue.created_at = issue.updated_at = "2020-01-01T00:00:00Z"
