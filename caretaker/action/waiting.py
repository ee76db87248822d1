"""The Action's daily caps, and the issues that wait for them or for a blocker. With no store, GitHub's lists tell."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

from caretaker.action.resume import A_RUN
from caretaker.adapters.github.api import GitHubApi
from caretaker.domain import old_marks
from caretaker.domain.config import Config
from caretaker.domain.errors import OverCap
from caretaker.domain.issue.closing import named_blockers
from caretaker.domain.issue.github_shapes import read_issue, timestamp
from caretaker.domain.issue.history import RECEIPT, IssueHistory
from caretaker.domain.issue.issue import Activity, IssueRef
from caretaker.domain.record.limits import Caps, Usage
from caretaker.worker.blockers import blockers_of

_ISSUES_WAIT, _REPLIES_WAIT, _MOST_READ = timedelta(days=90), timedelta(days=2), 5000
_UNBLOCKED_WAIT = timedelta(days=7)
_LOOKED_BACK, _BEFORE_GITHUB = 100, datetime(2000, 1, 1, tzinfo=UTC)


def admit(github: GitHubApi, history: IssueHistory, caps: Caps, now: datetime) -> None:
    """Raise OverCap unless this round fits, after today's earlier issues and this issue's own replies and edits.

    Runs that start together agree on which of them fit, since each counts only the issues filed before its own.
    """
    issue, midnight, usage = history.issue, now.replace(hour=0, minute=0, second=0, microsecond=0), Usage()
    if not (caps.per_author or caps.per_day):
        return
    listed = github.issues(issue.ref.repository, state="all", since=timestamp(midnight))
    earlier = (read_issue(raw) for raw in listed if raw["number"] < issue.ref.number)
    filed = {each.ref.number: each.author for each in earlier if (each.created_at or now) >= midnight}
    changes = [each.at for each in history.replies if each.who == "reporter"] + [e.at for e in history.edits or ()]
    for author in [*map(filed.get, sorted(filed)), *(issue.author for at in changes if at >= midnight)]:
        with suppress(OverCap):  # it was not run, so a flood uses up nobody else's share
            usage.admit(author or "", caps, now)
    usage.admit(issue.author, caps, now)


def waiting(github: GitHubApi, repository: str, config: Config, now: datetime) -> Iterator[Activity]:
    """The events that no run seems to have dealt with, oldest first. A run may still be at work on the last hour's."""
    histories = list(islice(github.graph.histories(repository, now - _ISSUES_WAIT), _MOST_READ))[::-1]
    bot = github.login

    def was_triaged_promptly(history: IssueHistory) -> bool:
        return any(at < (history.issue.created_at or now) + A_RUN for at in _marks(history, bot, config, now))

    # Only a new issue is triaged unasked, so the first that was marked promptly is where the backlog ends.
    # In a quiet repository that is from before the issues that may wait.
    newest = islice(github.graph.histories(repository, _BEFORE_GITHUB), _LOOKED_BACK)
    is_switched_on = any(was_triaged_promptly(h) for h in newest if (h.issue.created_at or now) < now - _ISSUES_WAIT)
    for history in histories:
        issue, marks = history.issue, _marks(history, bot, config, now)
        filed = issue.created_at or now
        is_switched_on |= was_triaged_promptly(history)
        latest = max(filed, history.edited_at or filed, *(e.at for e in history.of("commented") if not e.marker))
        if not issue.is_open or latest > now - A_RUN:
            continue
        if not marks and is_switched_on and (not issue.by_app or config.allows_app(issue.author)):
            yield Activity("opened", issue, issue.author)
        elif marks and latest > max(*marks, now - _REPLIES_WAIT):
            yield Activity("edited", issue, "")


def unblocked(github: GitHubApi, repository: str, now: datetime, closed: IssueRef | None = None) -> Iterator[Activity]:
    """The open issues whose last blocker has closed lately. With `closed`, only those that it blocked."""
    for raw in islice(github.issues(repository, state="open"), _MOST_READ):
        issue = read_issue(raw, repository)
        may_have_waited = not closed or issue.dependencies or closed.key in (ref.key for ref in named_blockers(issue))
        blockers = blockers_of(github, issue) if may_have_waited and not issue.open_dependencies else []
        if any(each.is_open for each in blockers) or (closed and closed.key not in (b.ref.key for b in blockers)):
            continue
        if (at := max((each.closed_at or now for each in blockers), default=None)) and at > now - _UNBLOCKED_WAIT:
            yield Activity("edited", issue, "", unblocked_at=at)


def _marks(history: IssueHistory, bot: str, config: Config, now: datetime) -> list[datetime]:
    """When Caretaker finished with the issue. A fresh effort label alone is what a failed run leaves."""
    ours = (event for event in history.events if event.is_by(bot))
    return [e.at for e in ours if e.marker or e.kind == RECEIPT or old_marks.is_old_effort(e, config, now)]
