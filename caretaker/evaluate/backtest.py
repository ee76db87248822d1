"""A backtest: choose the closed issues, run them within the cap, and score them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from caretaker.backlog.attempt import recipe_of
from caretaker.backlog.dry_run import in_parallel
from caretaker.backlog.paid_results import Choices, refuse_other_version, refuse_unasked_change
from caretaker.backlog.run_file import RunFile, default_name, open_run
from caretaker.backlog.saved_run import SavedTriage, Truth, entry_key, latest_entries, read_entries
from caretaker.disk.home import index_folder
from caretaker.domain.errors import CaretakerError, InputError
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.issue.threads import as_filed
from caretaker.domain.text.wording import Notify, plural
from caretaker.evaluate.fix_commits import FixCommits
from caretaker.evaluate.label_metrics import Labeller, older_than
from caretaker.evaluate.metrics import summarise
from caretaker.evaluate.replay import Replay, label_of
from caretaker.issues.sources import InputRow
from caretaker.repo.checkout import Checkout, Commit
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Setup, Workspace

PairedIssue = tuple[Issue, Truth]

_MOST_FETCHED = 3000
"""Older issues to learn labels from. GitHub gives a hundred to a request."""


@dataclass(frozen=True)
class Limits:
    issues: int | None
    cost: float | None
    tokens: int | None

    def are_reached(self, entries: list[SavedTriage]) -> bool:
        if self.cost is not None and sum(entry.spent.cost or 0 for entry in entries) >= self.cost:
            return True
        return self.tokens is not None and sum(entry.spent.tokens for entry in entries) >= self.tokens


class ClosedIssues(NamedTuple):
    """Where a backtest's issues come from."""

    name: str
    rows: Iterator[InputRow]
    is_remote: bool
    has_repo_dir: bool
    open: Callable[[InputRow], tuple[Checkout, FixCommits]]
    """Gives the newest checkout of a row's repository, and what pairs its issues with their fixes."""


class BacktestRun:
    """The cases of one backtest, with those that its file holds already."""

    def __init__(
        self,
        source: ClosedIssues,
        triager: Triager,
        setup_of: Callable[[Checkout], Setup],
        given: Choices,
        limits: Limits,
        save: Path | None,
        notify: Notify,
    ) -> None:
        self._given, self._limits, self._notify = given, limits, notify
        self.has_bad_rows = False
        self._cases: list[PairedIssue] = []
        self._unpaired = 0
        exported = [] if source.is_remote else list(source.rows)
        source = source._replace(rows=chain(exported, source.rows))
        newest, seen = self._gather(source)
        setup = setup_of(newest)
        _require_prices(limits, setup, triager.engine.model)
        self._recipe, self._engine = recipe_of(triager.engine, setup), triager.engine
        self._save = save or self._default_file(seen[0].ref.repository, source.name, newest.root)
        self._done: dict[str, SavedTriage] = {}

        labeller = Labeller.taught_by(self._history(source, seen), setup[0])
        for issue, truth in self._cases:
            truth.labels = labeller.truth_of(as_filed(issue), issue.labels)

        def workspace_at(commit: str) -> Workspace:
            return Workspace(Commit(newest.root, commit), index_folder(newest.root / "backtest"), setup=setup)

        def threads() -> list[Issue]:
            if source.is_remote:
                return [*seen, *triager.earlier_issues.cached(seen[0].ref.repository)]
            return [row.thread for row in exported if row.issue]

        # The usual model has learned from the cases themselves.
        self._replay = Replay(triager, workspace_at, threads, lambda: labeller.model)

    @contextmanager
    def steps(self, concurrency: int, fresh: bool) -> Iterator[tuple[int, Iterator[None]]]:
        """How many issues are left to do, and a step for each."""
        with open_run(self._save, self._notify) as file:
            refuse_unasked_change(self._save, file.entries.values(), self._given, self._engine)
            if fresh:
                file.clear()
            refuse_other_version(self._save, file.entries.values(), self._engine)
            self._done = {entry.key: entry for entry in file.entries.values() if entry.recipe == self._recipe}
            todo = [case for case in self._cases if _key(*case) not in self._done]
            if resumed := len(self._cases) - len(todo):
                self._notify(f"Resuming: {plural(resumed, 'issue')} already done. --fresh starts again.")
            self._relabel_saved(file)
            yield len(todo), in_parallel(partial(self._run, file), todo, concurrency)

    def summary(self) -> dict[str, Any]:
        entries = [self._done[key] for case in self._cases if (key := _key(*case)) in self._done]
        rest = {"unpaired": self._unpaired, "not_run": len(self._cases) - len(entries), "saved": str(self._save)}
        return summarise(entries) | rest

    def _default_file(self, repository: str, source: str, root: Path) -> Path:
        """The run's file. Another export, model, prompt or config gets its own, but a forgotten setting does not."""

        def name(model: str | None, recipe: str) -> Path:
            return default_name("backtest", repository, model or "offline", digest(source, str(root), recipe)[:6])

        ours = name(self._engine.model, self._recipe)
        for other in () if ours.exists() else ours.parent.glob("backtest-*.jsonl"):
            with suppress(InputError):
                first = next((entry for entry in read_entries(other) if entry.result), None)
                if first and first.result and other == name(first.result["run"]["model"], first.recipe):
                    refuse_unasked_change(other, [first], self._given, self._engine)
        return ours

    def _run(self, file: RunFile, case: PairedIssue) -> None:
        if not self._limits.are_reached(list(self._done.values())):
            entry = self._replay.run(*case)
            if config := self._given.config:
                entry.config_from = str(config.absolute())
            self._keep(file, entry)

    def _history(self, source: ClosedIssues, seen: list[Issue]) -> list[Issue]:
        issues = chain(seen, (row.issue for row in source.rows if row.issue))
        older, history = older_than([issue for issue, _ in self._cases], issues), list[Issue]()
        try:
            history.extend(islice(older, _MOST_FETCHED if source.is_remote else None) if self._cases else ())
        except CaretakerError as error:
            self._notify(f"Labels are learned from fewer issues, as the older ones could not all be read: {error}")
        return history

    def _relabel_saved(self, file: RunFile) -> None:
        """Give resumed cases the labels learned now, since another --limit means another history."""
        wanted = {_key(issue, truth): truth.labels for issue, truth in self._cases}
        stale = {
            key for key, done in self._done.items() if done.truth and key in wanted and done.truth.labels != wanted[key]
        }
        for key, entry in latest_entries(self._save).items() if stale else ():
            if key in stale and entry.truth:
                entry.truth.labels = wanted[key]
                self._keep(file, entry)

    def _keep(self, file: RunFile, entry: SavedTriage) -> None:
        file.add(entry)
        self._done[entry.key] = entry.model_copy(update={"events": []})

    def _gather(self, source: ClosedIssues) -> tuple[Checkout, list[Issue]]:
        """Pair the issues with their fixes. Returns the newest checkout and every issue seen."""
        newest, fixes, seen = None, None, list[Issue]()
        for row in source.rows:
            try:
                if (issue := row.issue) is None:
                    raise InputError(row.error)
                if newest is None or fixes is None:
                    newest, fixes = source.open(row)
                seen.append(issue)
                truth = fixes.pair(issue, row.truth)
            except InputError as error:
                if row.issue and fixes is None:
                    raise
                self.has_bad_rows = True
                self._notify(f"error: row {row.number}: {error}")
                continue
            label = label_of([*issue.labels, issue.type, str(row.truth.get("label") or "")])
            if truth is None:
                self._unpaired += 1
                # Its verdict can still be held against its label.
                truth = Truth(commit=commit) if label and (commit := fixes.commit_when_filed(issue)) else None
            if truth:
                truth.label = label
                self._cases.append((issue, truth))
            if len(self._cases) == self._limits.issues:
                break
        if newest is None:
            raise InputError(f"{source.name} has no closed issue to try.")
        if len(seen) == self._unpaired:
            doubt = " Is this the right repository, cloned with its whole history?" if source.has_repo_dir else ""
            self._notify(f"No issue could be paired with a commit or pull request that closed it.{doubt}")
        return newest, seen


def _key(issue: Issue, truth: Truth) -> str:
    return entry_key(as_filed(issue), truth.commit)


def _require_prices(limits: Limits, setup: Setup, model: str | None) -> None:
    config = setup[0]
    used = {model, *(choice.name or model for choice in config.models.values())} if model else set()
    if limits.cost is not None and (missing := used - set(config.prices)):
        name = json.dumps(missing.pop())
        raise InputError(f"--max-cost needs prices. Add [prices.{name}] to caretaker.toml, or use --max-tokens.")
