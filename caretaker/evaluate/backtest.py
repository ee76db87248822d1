"""A backtest: run its cases within the cap, resume what its file holds, and have it judged."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from caretaker.backlog.attempt import recipe_of
from caretaker.backlog.dry_run import in_parallel
from caretaker.backlog.paid_results import GivenSettings, refuse_other_version, refuse_unasked_change
from caretaker.backlog.run_file import default_name, open_run
from caretaker.backlog.saved_run import SavedTriage, Truth, latest_entries, read_entries
from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, InputError
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.issue.threads import as_filed
from caretaker.domain.text.wording import Notify, plural
from caretaker.evaluate.cases import Cases, ClosedIssues
from caretaker.evaluate.judge import Judge
from caretaker.evaluate.label_metrics import Labeller, older_than
from caretaker.evaluate.replay import Replay
from caretaker.triage.triager import Triager

Progress = Callable[[Iterable[None], int, str], Iterator[None]]
"""Shows the steps go by, given how many there are and what they do."""

_MOST_FETCHED = 3000
"""Older issues to learn labels from. GitHub gives a hundred to a request."""


@dataclass(frozen=True)
class Limits:
    issues: int | None
    cost: float | None
    tokens: int | None
    concurrency: int

    def are_reached(self, entries: Iterable[SavedTriage]) -> bool:
        spent = [entry.spent_in_all for entry in entries]
        if self.cost is not None and sum(each.cost or 0 for each in spent) >= self.cost:
            return True
        return self.tokens is not None and sum(each.tokens for each in spent) >= self.tokens

    def require_prices(self, config: Config, models: Iterable[str]) -> None:
        if self.cost is not None and (missing := set(models) - set(config.prices)):
            name = json.dumps(missing.pop())
            raise InputError(f"--max-cost needs prices. Add [prices.{name}] to caretaker.toml, or use --max-tokens.")


class Backtest:
    """The triage of some cases, with those that its file holds already."""

    def __init__(
        self,
        source: ClosedIssues,
        triager: Triager,
        given: GivenSettings,
        limits: Limits,
        save: Path | None,
        notify: Notify,
    ) -> None:
        self._given, self._limits, self._notify, self._engine = given, limits, notify, triager.engine
        self.cases = cases = Cases(source, limits.issues, notify)
        root, config = cases.history.checkout.root, cases.setup[0]
        limits.require_prices(config, config.triage_models(self._engine.model))
        self._recipe = recipe_of(triager.engine, cases.setup)
        self.save = save or self._default_file(cases.repository, source.name, root)

        labeller = Labeller.taught_by(self._history(source.is_remote), config)
        for issue, truth in cases.chosen.values():
            truth.labels = labeller.truth_of(as_filed(issue), issue.labels)

        def threads() -> list[Issue]:
            cached = triager.earlier_issues.cached(cases.repository) if source.is_remote else ()
            return [*(row.thread for row in cases.seen), *cached]

        # The usual model has learned from the cases themselves.
        self._replay = Replay(triager, cases.history.checkout, cases.setup, threads, labeller.model)

    def run(self, fresh: bool, progress: Progress) -> list[SavedTriage]:
        """The entries of the cases that are done, without their events."""
        cases = self.cases.chosen
        with open_run(self.save, self._notify) as file:
            refuse_unasked_change(self.save, file.entries.values(), self._given, self._engine)
            if fresh:
                file.clear()
            refuse_other_version(self.save, file.entries.values(), self._engine)
            done = {entry.key: entry for entry in file.entries.values() if entry.recipe == self._recipe}

            def keep(entry: SavedTriage) -> None:
                file.add(entry)
                done[entry.key] = entry.without_events()

            def triage(case: tuple[Issue, Truth]) -> None:
                if not self._limits.are_reached(list(done.values())):
                    entry = self._replay.run(*case)
                    entry.config_from = str(self._given.config.absolute()) if self._given.config else ""
                    keep(entry)

            todo = [case for key, case in cases.items() if key not in done]
            if resumed := len(cases) - len(todo):
                self._notify(f"Resuming: {plural(resumed, 'issue')} already done. --fresh starts again.")
                for key, entry in latest_entries(self.save).items():
                    if key in done and key in cases and _renew(entry, cases[key][1]):
                        keep(entry)
            list(progress(in_parallel(triage, todo, self._limits.concurrency), len(todo), "Backtesting"))
        return [done[key] for key in cases if key in done]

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

    def _history(self, is_remote: bool) -> list[Issue]:
        cases, history = [issue for issue, _ in self.cases.chosen.values()], list[Issue]()
        issues = (row.issue for row in chain(list(self.cases.seen), self.cases.unread()) if row.issue)
        try:
            history.extend(islice(older_than(cases, issues), _MOST_FETCHED if is_remote else None) if cases else ())
        except CaretakerError as error:
            self._notify(f"Labels are learned from fewer issues, as the older ones could not all be read: {error}")
        return history


def _renew(entry: SavedTriage, truth: Truth) -> bool:
    """Give a resumed entry what is known now, since labels change and another --limit means another history."""
    old = entry.truth
    assert old
    entry.truth = truth.model_copy(update={"bm25": old.bm25, "index": old.index})
    return entry.truth != old


def have_judged(
    path: Path, entries: Sequence[SavedTriage], judge: Judge, limits: Limits, notify: Notify, progress: Progress
) -> None:
    """Give these entries of the run their opinions, each saved as it comes."""
    with open_run(path, notify) as file:
        ours, whole = {entry.key: entry for entry in entries}, latest_entries(path)

        def ask(entry: SavedTriage) -> None:
            if not limits.are_reached(entries):
                ours[entry.key].opinion = entry.opinion = judge.judge(entry)
                file.add(entry)

        todo = [entry for key, entry in whole.items() if key in ours and judge.has_work_on(ours[key])]
        list(progress(in_parallel(ask, todo, limits.concurrency), len(todo), "Judging"))
