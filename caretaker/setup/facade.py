"""Everything that Caretaker can be asked to do. Each method returns a value and loads only what it needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caretaker.issues.sources import InputRow, read_ref
from caretaker.setup.inputs import Inputs, Notify

if TYPE_CHECKING:
    from caretaker.agent.events import Listener
    from caretaker.backlog.apply import Application
    from caretaker.backlog.brief import Brief
    from caretaker.backlog.dry_run import DryRun, Filters
    from caretaker.domain.issue.issue import Activity
    from caretaker.domain.issue.payload import Payload
    from caretaker.domain.record.record import Record
    from caretaker.domain.verdict.comments import CommentWriter
    from caretaker.domain.verdict.result import Result
    from caretaker.evaluate.backtest import BacktestRun, Limits
    from caretaker.search.files.leads import Leads
    from caretaker.search.fixes.found import Fixes
    from caretaker.search.labels.model import LabelModel, Suggestion
    from caretaker.search.labels.stopped import StoppedLabel
    from caretaker.search.threads.similar import Similar
    from caretaker.server.queue import WebhookQueue
    from caretaker.setup.doctor import Finding
    from caretaker.setup.init import Written
    from caretaker.setup.wiring import Wiring
    from caretaker.setup.workbench import Workbench
    from caretaker.worker.approve import Approved
    from caretaker.worker.relay import Relay
    from caretaker.worker.runs import Swept


class Caretaker:
    def __init__(self, engine: str | None = None, notify: Notify = lambda remark: None) -> None:
        self._engine = engine
        self._notify = notify

    @property
    def secrets(self) -> tuple[str, ...]:
        """What a log must mask."""
        return self._wiring.settings.secrets

    def writer(self, repository: str) -> CommentWriter:
        return self._wiring.writer(repository)

    def brief_of(self, record: Record) -> str:
        return self._wiring.brief_of(record)

    # Trying it: nothing is posted.

    def triage(self, issue: Mapping[str, Any], repo_dir: Path, listen: Listener) -> Result:
        from caretaker.agent.events import masking
        from caretaker.domain.issue.payload import read_payload
        from caretaker.repo.checkout import open_checkout

        parsed, listen = read_payload(issue).issue, masking(listen, self.secrets)
        result = self._wiring.triager.decide(parsed, self._wiring.workspace_of(open_checkout(repo_dir)), listen).result
        assert result
        return result

    def dry_run(self, source: str, repo_dir: Path | None, filters: Filters, save: Path | None) -> DryRun:
        from caretaker.backlog.dry_run import DryRun

        return DryRun(self._inputs(source, repo_dir), filters, save)

    def backtest(
        self, source: str, repo_dir: Path | None, limits: Limits, save: Path | None, fresh: bool
    ) -> BacktestRun:
        from caretaker.evaluate.backtest import BacktestRun

        return BacktestRun(self._inputs(source, repo_dir), limits, save, fresh)

    def locate(self, source: str, repo_dir: Path | None, top: int) -> Iterator[tuple[InputRow, Leads | None]]:
        from caretaker.search import queries

        return queries.locate(self._inputs(source, repo_dir), top)

    def brief(self, source: str, repo_dir: Path | None, run: Path | None = None) -> Brief:
        from caretaker.backlog.brief import brief

        return brief(self._inputs(source, repo_dir), run)

    def fixed(self, source: str, repo_dir: Path | None, top: int) -> Iterator[tuple[InputRow, Fixes | None]]:
        from caretaker.search import queries

        return queries.fixed(self._inputs(source, repo_dir), top)

    def read_export(self, path: str) -> list[InputRow]:
        return self._inputs("-", None).read(path)

    def similar(
        self, source: str, export: list[InputRow] | None, top: int
    ) -> Iterator[tuple[InputRow, list[Similar] | None]]:
        from caretaker.search import queries

        return queries.similar(self._inputs(source, None), export, top)

    def labels(
        self, source: str, export: list[InputRow] | None, top: int
    ) -> Iterator[tuple[InputRow, list[Suggestion] | None]]:
        from caretaker.search import queries

        return queries.labels(self._inputs(source, None), export, top)

    def report(self, run: Path | None, output: Path, limit: int) -> int:
        """Write the page for a saved run, or for the store. Returns the number of issues on it."""
        from caretaker.review.report import report_of_run, report_of_store

        if run:
            return report_of_run(self._wiring, run, output, self._notify)
        return report_of_store(self._wiring, limit, output, self._notify)

    def workbench(self, repo_dir: Path | None) -> Workbench:
        from caretaker.setup.workbench import Workbench

        return Workbench(self._wiring.settings, repo_dir)

    def compare(self, first: Path, second: Path) -> dict[str, Any]:
        from caretaker.evaluate.comparison import compare

        return compare(first, second)

    # Setting it up.

    def init(self, repo_dir: Path | None, repository: str | None, force: bool) -> Written:
        from caretaker.setup.init import write_config

        return write_config(self._wiring, repo_dir, repository, force, self._notify)

    def doctor(self, repository: str | None, repo_dir: Path | None) -> Iterator[Finding]:
        from caretaker.setup.doctor import Examination

        return Examination(self._wiring, repository, repo_dir).findings()

    # Live work.

    def job(self, payload: Payload) -> bool:
        """False after a failure that is worth one more run."""
        from caretaker.worker.runs import run_job

        return run_job(self._wiring, payload)

    def learn(self, repository: str | None) -> Iterator[tuple[str, LabelModel]]:
        from caretaker.worker.runs import run_learning

        return run_learning(self._wiring, repository)

    def sweep(self, now: bool) -> Swept:
        from caretaker.worker.runs import run_sweep

        return run_sweep(self._wiring, now)

    def queue(self) -> WebhookQueue:
        from caretaker.server.queue import WebhookQueue

        return WebhookQueue(self._wiring)

    def relay(self) -> Relay:
        return self._wiring.relay

    def stateless_round(self, trigger: Activity, is_rerun: bool, dry_run: bool) -> Record:
        from caretaker.action.run import stateless_round

        return stateless_round(self._wiring, trigger, is_rerun, dry_run)

    def catch_up(self, repository: str) -> Iterator[Record]:
        from caretaker.action.run import catch_up

        return catch_up(self._wiring, repository)

    def application(self, run: Path, decisions: Path | None = None) -> Application:
        from caretaker.backlog.apply import Application

        return Application(self._wiring, run, self._notify, decisions)

    # The store.

    def record(self, issue: str) -> Record:
        from caretaker.worker.records import NoRecord

        if (record := self._wiring.records.get(ref := read_ref(issue))) is None:
            raise NoRecord(ref)
        return record

    def records(self, status: str | None, limit: int) -> dict[str, list[Record]]:
        from caretaker.worker.status import by_state

        return by_state(self._wiring.records, status, limit)

    def scores(self, repository: str | None, since: datetime | None) -> Iterator[dict[str, Any]]:
        from caretaker.evaluate.score.gather import scores

        return scores(self._wiring, repository, since, self._notify)

    def stopped_labels(self) -> list[StoppedLabel]:
        from caretaker.search.labels.stopped_store import stopped_labels

        return stopped_labels(self._wiring)

    def retry(self, issue: str) -> Record:
        from caretaker.worker import status

        return status.retry(self._wiring, read_ref(issue))

    def approve(self, issue: str) -> Approved:
        from caretaker.worker.approve import approve

        return approve(self._wiring, read_ref(issue))

    def _inputs(self, source: str, repo_dir: Path | None) -> Inputs:
        return Inputs(source, repo_dir, self._engine, self._notify)

    @cached_property
    def _wiring(self) -> Wiring:
        from caretaker.setup.settings import Settings
        from caretaker.setup.wiring import Wiring

        return Wiring(Settings.from_environment(CARETAKER_ENGINE=self._engine))
