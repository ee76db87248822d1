"""Triage issues without writing to GitHub or the store, and save the results."""

import threading
from collections.abc import Generator, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path

from caretaker.agent.events import Listener
from caretaker.backlog.attempt import dry_run, recipe_of
from caretaker.backlog.batch import in_parallel
from caretaker.backlog.current_config import operator_of
from caretaker.backlog.paid_results import refuse_lost_checkout, refuse_other_version, refuse_unasked_change
from caretaker.backlog.proposals import contradiction_in, hold_as_delivery_would
from caretaker.backlog.run_file import Roster, default_name, open_run
from caretaker.backlog.saved_run import SavedTriage, entry_key, subject_of
from caretaker.domain.config import Config
from caretaker.domain.errors import IssueGone, SetupError, Unavailable
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.issues.sources import InputRow
from caretaker.repo.checkout import Folder
from caretaker.setup.inputs import Inputs
from caretaker.triage.workspace import Workspace
from caretaker.worker.history import fetch_issue, with_thread
from caretaker.worker.ports import GitHub
from caretaker.worker.roles import with_true_author


@dataclass(frozen=True)
class Filters:
    labels: list[str]
    unlabelled: bool
    since: datetime | None
    limit: int | None

    def apply(self, rows: Iterable[InputRow]) -> list[InputRow]:
        return list(islice((row for row in rows if row.issue is None or self._admits(row.issue)), self.limit))

    def _admits(self, issue: Issue) -> bool:
        if self.since and issue.created_at and issue.created_at < self.since.replace(tzinfo=UTC):
            return False
        has = {label.lower() for label in issue.labels}
        return not (self.unlabelled and has) and has >= {label.lower() for label in self.labels}


@dataclass(frozen=True)
class Deleted:
    """An issue whose line was taken out of the saved run."""

    ref: IssueRef


class DryRun:
    def __init__(self, inputs: Inputs, filters: Filters, save: Path | None) -> None:
        self.rows = filters.apply(inputs.rows(needs_body=True))
        self._given = inputs.wiring.settings
        inputs.use_offline_without_key()
        self.is_backlog = len(self.rows) > 1 or bool(inputs.remote and not inputs.remote.number)
        self.save = save or (self._new_file(inputs) if self.is_backlog and self.rows else None)
        self._inputs = inputs
        self._opening = threading.Lock()
        self._workspaces: dict[object, Workspace | Unavailable] = {}
        self._unreadable: set[str] = set()

    def results(
        self, concurrency: int, listen: Listener | None = None
    ) -> Generator[SavedTriage | Deleted | None, None, None]:
        """One for each row, in order, with None for a row that holds no issue."""
        triager, operator = self._inputs.wiring.triager, operator_of(self._inputs.wiring)
        with open_run(self.save, self._inputs.notify) if self.save else nullcontext() as file:
            roster = None
            if self.save and file:
                refuse_unasked_change(self.save, file.entries.values(), self._given, triager.engine)
                refuse_other_version(self.save, file.entries.values(), triager.engine)
                roster = Roster(self.save, file)

            def run(row: InputRow) -> SavedTriage | Deleted | None:
                if row.issue is None:
                    return None
                if roster and self.is_backlog and subject_of(row.issue) in roster.deleted:
                    return Deleted(row.issue.ref)
                try:
                    workspace, whole = self._workspace_for(row), self._with_replies(row)
                except (Unavailable, IssueGone) as error:
                    return SavedTriage(issue=row.issue, repository_url="", error=str(error))
                saved = file.entries.get(subject_of(row.issue)) if file else None
                if self.save and saved and not self._config_place(workspace):
                    refuse_lost_checkout(self.save, saved, workspace.config)
                # Losing sight of the replies, or of the author's role, is no reason to pay for a worse answer.
                issue = whole or replace(row.issue, replies=saved.issue.replies if saved else ())
                if saved and saved.issue.by_maintainer and not self._inputs.wiring.has_github:
                    issue = replace(issue, association=saved.issue.association)
                recipe = recipe_of(triager.engine, (workspace.config, workspace.skills))
                if file and saved and _still_holds(saved, issue, recipe, workspace.config):
                    was, now = saved.issue.updated_at, issue.updated_at
                    # Or `apply` would skip it for good, after as little as a new milestone.
                    return file.refresh(saved, issue) if was and now and now > was else saved
                entry = dry_run(triager, issue, workspace, listen)
                hold_as_delivery_would(entry, operator.approval, self._github_for(row), bool(self._inputs.remote))
                entry.config_from, entry.saw_replies = self._config_place(workspace), bool(whole or row.has_comments)
                entry.checksum = entry.checksum_now
                if file and roster:
                    file.add(entry)
                    roster.add(entry)
                return entry

            yield from in_parallel(run, self.rows, concurrency)

    def result(self) -> SavedTriage:
        """Of a run of one issue."""
        (entry,) = self.results(1)
        assert isinstance(entry, SavedTriage)
        return entry

    def _new_file(self, inputs: Inputs) -> Path:
        repository = next((row.issue.ref.repository for row in self.rows if row.issue), "issues")
        words = "backlog", repository, inputs.wiring.engine.model or "offline", f"{datetime.now().astimezone():%F}"
        return next(path for n in count(1) if not (path := default_name(*words, *([str(n)] if n > 1 else []))).exists())

    def _config_place(self, workspace: Workspace) -> str:
        folder = workspace.whole.root if isinstance(workspace.whole, Folder) else None
        place = self._inputs.wiring.settings.caretaker_config or folder
        return str(place.absolute()) if place else ""

    def _with_replies(self, row: InputRow) -> Issue | None:
        """None if it may have replies that cannot be read. An export may leave out even their number."""
        wiring, issue = self._inputs.wiring, row.issue
        assert issue
        if self._inputs.remote:
            issue = with_true_author(wiring.github_if_any, issue)
            return with_thread(wiring.github, issue) if row.lacks_comments else issue
        if issue.replies or not issue.ref.number or issue.ref.owner == "local" or not (self.save or row.lacks_comments):
            return issue
        if not wiring.has_github or issue.ref.repository in self._unreadable:
            return None
        try:
            if row.lacks_comments:
                return with_thread(wiring.github, issue)
            current = fetch_issue(wiring.github, issue.ref)
        except IssueGone:
            return None
        except (SetupError, Unavailable):
            self._unreadable.add(issue.ref.repository)
            return None
        return replace(issue, replies=current.replies) if current.title == issue.title else None

    def _github_for(self, row: InputRow) -> GitHub | None:
        """GitHub, if it can be asked about the row's issue."""
        wiring, issue = self._inputs.wiring, row.issue
        if not (issue and issue.ref.number and row.names_repository) or issue.ref.repository in self._unreadable:
            return None
        return wiring.github if self._inputs.remote else wiring.github_if_any

    def _workspace_for(self, row: InputRow) -> Workspace:
        with self._opening:
            if (place := self._inputs.place_of(row)) not in self._workspaces:
                try:
                    self._workspaces[place] = self._inputs.wiring.workspace_of(self._inputs.checkout_for(row))
                except Unavailable as error:
                    self._workspaces[place] = error
        if isinstance(opened := self._workspaces[place], Unavailable):
            raise opened
        return opened


def _still_holds(saved: SavedTriage, issue: Issue, recipe: str, config: Config) -> bool:
    if not saved.result or (saved.key, saved.recipe) != (entry_key(issue), recipe) or contradiction_in(saved):
        return False
    # What `apply` has put on the issue is no reason to pay for it again.
    plan = saved.plan
    ours = {*plan.labels, *(pick["name"] for pick in plan.picks), *config.verdict_labels, plan.issue_type, ""}

    def sorted_as(each: Issue) -> object:
        return {*each.labels, each.type} - ours, set(each.assignees), each.by_maintainer

    return sorted_as(saved.issue) == sorted_as(issue)
