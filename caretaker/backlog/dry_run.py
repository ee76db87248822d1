"""Triage issues without writing to GitHub or the store, and save the results."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count, islice
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar

from caretaker.agent.events import Listener
from caretaker.backlog.attempt import dry_run, recipe_of
from caretaker.backlog.paid_results import (
    GivenSettings,
    refuse_lost_checkout,
    refuse_other_version,
    refuse_unasked_change,
)
from caretaker.backlog.proposals import Operator, contradiction_in, hold_as_delivery_would
from caretaker.backlog.run_file import Roster, default_name, open_run
from caretaker.backlog.saved_run import SavedTriage, entry_key, subject_of
from caretaker.domain.config import Config
from caretaker.domain.errors import IssueGone, SetupError, Unavailable
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.messages import actions_for
from caretaker.domain.record.record import Action
from caretaker.domain.text.wording import Notify
from caretaker.issues.sources import InputRow
from caretaker.repo.checkout import Folder
from caretaker.triage.fingerprint import fingerprint
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Workspace
from caretaker.worker.history import fetch_issue, with_thread
from caretaker.worker.ports import GitHub
from caretaker.worker.roles import with_true_author

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Filters:
    """Which of a backlog's issues to triage."""

    labels: Sequence[str] = ()
    unlabelled: bool = False
    since: datetime | None = None
    limit: int | None = None

    def apply(self, rows: Iterable[InputRow]) -> list[InputRow]:
        return list(islice((row for row in rows if row.issue is None or self._admits(row.issue)), self.limit))

    def _admits(self, issue: Issue) -> bool:
        if self.since and issue.created_at and issue.created_at < self.since.replace(tzinfo=UTC):
            return False
        return not (self.unlabelled and issue.labels) and all(has_label(issue.labels, name) for name in self.labels)


@dataclass(frozen=True)
class Deleted:
    """An issue whose line was taken out of the saved run."""

    ref: IssueRef


@dataclass
class DryRun:
    """The triage of some rows, which resumes from what `save` holds."""

    rows: list[InputRow]
    is_backlog: bool
    is_remote: bool
    save: Path | None
    triager: Triager
    workspace_for: Callable[[InputRow], Workspace]
    github: GitHub | None
    """Anonymous, without credentials, if the rows came from GitHub."""
    has_credentials: bool
    operator: Operator
    given: GivenSettings
    notify: Notify
    closed: Collection[str] = ()
    """The keys of the input's closed issues, which block nothing."""
    _unreadable: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        if not self.save and self.is_backlog and self.rows:
            self.save = self._new_file()

    def results(
        self, concurrency: int, listen: Listener | None = None
    ) -> Generator[SavedTriage | Deleted | None, None, None]:
        """A result for each row, in order, with None for a row that holds no issue."""
        triager, operator = self.triager, self.operator
        fingerprint()  # now, or every thread would read the same files at once
        with open_run(self.save, self.notify) if self.save else nullcontext() as file:
            roster = None
            if self.save and file:
                refuse_unasked_change(self.save, file.entries.values(), self.given, triager.engine)
                refuse_other_version(self.save, file.entries.values(), triager.engine)
                roster = Roster(self.save, file)

            def run(row: InputRow) -> SavedTriage | Deleted | None:
                if row.issue is None:
                    return None
                if roster and self.is_backlog and subject_of(row.issue) in roster.deleted:
                    return Deleted(row.issue.ref)
                try:
                    workspace, whole = self.workspace_for(row), self._with_replies(row)
                except (Unavailable, IssueGone) as error:
                    return SavedTriage(issue=row.issue, repository_url="", error=str(error))
                saved = file.entries.get(subject_of(row.issue)) if file else None
                if self.save and saved and not self._config_place(workspace):
                    refuse_lost_checkout(self.save, saved, workspace.config)
                # Losing sight of the replies, or of the author's role, is no reason to pay for a worse answer.
                issue = whole or replace(row.issue, replies=saved.issue.replies if saved else ())
                if saved and saved.issue.by_maintainer and not self.has_credentials:
                    issue = replace(issue, association=saved.issue.association)
                recipe = recipe_of(triager.engine, (workspace.config, workspace.skills))
                has_same_export = saved and saved.issues_from == self.given.issues
                if file and saved and has_same_export and _still_holds(saved, issue, recipe, workspace.config):
                    was, now = saved.issue.updated_at, issue.updated_at
                    # Or `apply` would skip it for good, after as little as a new milestone.
                    return file.refresh(saved, issue) if was and now and now > was else saved
                entry = dry_run(triager, issue, workspace, listen)
                hold_as_delivery_would(entry, operator.approval, self._github_for(row), self.is_remote, self.closed)
                entry.config_from, entry.saw_replies = self._config_place(workspace), bool(whole or row.has_comments)
                entry.issues_from = self.given.issues
                entry.checksum = entry.checksum_now
                if file and roster:
                    file.add(entry)
                    roster.add(entry)
                return entry

            yield from in_parallel(run, self.rows, concurrency)

    def result(self) -> SavedTriage:
        """The result of a run of one issue."""
        (entry,) = self.results(1)
        assert isinstance(entry, SavedTriage)
        return entry

    def _new_file(self) -> Path:
        repository = next((row.issue.ref.repository for row in self.rows if row.issue), "issues")
        words = "backlog", repository, self.triager.engine.model or "offline", f"{datetime.now().astimezone():%F}"
        return next(path for n in count(1) if not (path := default_name(*words, *([str(n)] if n > 1 else []))).exists())

    def _config_place(self, workspace: Workspace) -> str:
        whole = (workspace.home or workspace).whole
        folder = whole.root if isinstance(whole, Folder) else None
        place = self.given.config or folder
        return str(place.absolute()) if place else ""

    def _with_replies(self, row: InputRow) -> Issue | None:
        """The issue with its replies, or None if some may be unread. An export may leave out even their number."""
        github, issue = self.github, row.issue
        assert issue
        if github and self.is_remote:
            issue = with_true_author(github if self.has_credentials else None, issue)
            return with_thread(github, issue) if row.lacks_comments else issue
        if issue.replies or not issue.ref.number or issue.ref.owner == "local" or not (self.save or row.lacks_comments):
            return issue
        if not github or issue.ref.repository in self._unreadable:
            return None
        try:
            if row.lacks_comments:
                return with_thread(github, issue)
            current = fetch_issue(github, issue.ref)
        except IssueGone:
            return None
        except (SetupError, Unavailable):
            self._unreadable.add(issue.ref.repository)
            return None
        return replace(issue, replies=current.replies) if current.title == issue.title else None

    def _github_for(self, row: InputRow) -> GitHub | None:
        """GitHub, if it can be asked about the row's issue."""
        is_filed = row.issue and row.issue.ref.number and row.names_repository
        return self.github if row.issue and is_filed and row.issue.ref.repository not in self._unreadable else None


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Work through the items, yielding results in their order. The threads are daemons, so Ctrl-C waits for none."""
    with ThreadPool(threads) as pool:
        yield from pool.imap(work, items)


def planned_actions(entry: SavedTriage) -> list[Action]:
    return actions_for(entry.plan, entry.issue.ref, "dry-run")


def triage_json(entry: SavedTriage) -> dict[str, Any]:
    """What `triage --json` and the editor's tool give for a finished triage."""
    assert entry.result
    actions = [action.message for action in planned_actions(entry)]
    return {**entry.result, "actions": actions, **({"held": entry.held} if entry.held else {})}


def _still_holds(saved: SavedTriage, issue: Issue, recipe: str, config: Config) -> bool:
    if not saved.result or (saved.key, saved.recipe) != (entry_key(issue), recipe) or contradiction_in(saved):
        return False
    # What `apply` has put on the issue is no reason to pay for it again.
    plan = saved.plan
    ours = {*plan.labels, *(pick["name"] for pick in plan.picks), *config.verdict_labels, plan.issue_type, ""}

    def sorted_as(each: Issue) -> object:
        return {*each.labels, each.type} - ours, set(each.assignees), each.by_maintainer

    return sorted_as(saved.issue) == sorted_as(issue)
