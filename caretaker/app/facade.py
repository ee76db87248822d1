"""Everything that Caretaker can be asked to do. Each method returns a value and loads only what it needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caretaker.app.inputs import Inputs, Notify
from caretaker.app.sources import InputRow, read_ref

if TYPE_CHECKING:
    from caretaker.agent.events import Listener
    from caretaker.app.apply import Application
    from caretaker.app.approve import Approved
    from caretaker.app.backtest import BacktestRun, Limits
    from caretaker.app.brief import Brief
    from caretaker.app.doctor import Finding
    from caretaker.app.dry_run import DryRun, Filters
    from caretaker.app.inbox import Inbox
    from caretaker.app.init import Written
    from caretaker.app.runs import Swept
    from caretaker.app.wiring import Wiring
    from caretaker.app.workbench import Workbench
    from caretaker.domain.issue.issue import Activity
    from caretaker.domain.issue.payload import Payload
    from caretaker.domain.record.record import Record
    from caretaker.domain.verdict.comments import Voice
    from caretaker.domain.verdict.result import Result
    from caretaker.locate.leads import Leads
    from caretaker.precedent.fixes.found import Fixes
    from caretaker.precedent.labelling.model import LabelModel, Suggestion
    from caretaker.precedent.labelling.stops import LabelStop
    from caretaker.precedent.similar import Similar
    from caretaker.worker.relay import Relay


class Caretaker:
    def __init__(self, engine: str | None = None, notify: Notify = lambda remark: None) -> None:
        self._engine = engine
        self._notify = notify

    @property
    def secrets(self) -> tuple[str, ...]:
        """What a log must mask."""
        return self._wiring.settings.secrets

    def voice(self, repository: str) -> Voice:
        return self._wiring.voice(repository)

    def brief_of(self, record: Record) -> str:
        return self._wiring.brief_of(record)

    # Trying it: nothing is posted.

    def triage(self, issue: Mapping[str, Any], repo_dir: Path, listen: Listener) -> Result:
        from caretaker.app.masking import masking
        from caretaker.domain.issue.payload import read_payload
        from caretaker.repo.checkout import open_checkout

        parsed, listen = read_payload(issue).issue, masking(listen, self.secrets)
        result = self._wiring.triager.decide(parsed, self._wiring.workspace_of(open_checkout(repo_dir)), listen).result
        assert result
        return result

    def dry_run(self, source: str, repo_dir: Path | None, filters: Filters, save: Path | None) -> DryRun:
        from caretaker.app.dry_run import DryRun

        return DryRun(self._inputs(source, repo_dir), filters, save)

    def backtest(
        self, source: str, repo_dir: Path | None, limits: Limits, save: Path | None, fresh: bool
    ) -> BacktestRun:
        from caretaker.app.backtest import BacktestRun

        return BacktestRun(self._inputs(source, repo_dir), limits, save, fresh)

    def locate(self, source: str, repo_dir: Path | None, top: int) -> Iterator[tuple[InputRow, Leads | None]]:
        from caretaker.app import searches

        return searches.locate(self._inputs(source, repo_dir), top)

    def brief(self, source: str, repo_dir: Path | None, run: Path | None = None) -> Brief:
        from caretaker.app.brief import brief

        return brief(self._inputs(source, repo_dir), run)

    def fixed(self, source: str, repo_dir: Path | None, top: int) -> Iterator[tuple[InputRow, Fixes | None]]:
        from caretaker.app import searches

        return searches.fixed(self._inputs(source, repo_dir), top)

    def read_export(self, path: str) -> list[InputRow]:
        return self._inputs("-", None).read(path)

    def similar(
        self, source: str, export: list[InputRow] | None, top: int
    ) -> Iterator[tuple[InputRow, list[Similar] | None]]:
        from caretaker.app import searches

        return searches.similar(self._inputs(source, None), export, top)

    def labels(
        self, source: str, export: list[InputRow] | None, top: int
    ) -> Iterator[tuple[InputRow, list[Suggestion] | None]]:
        from caretaker.app import searches

        return searches.labels(self._inputs(source, None), export, top)

    def report(self, run: Path | None, output: Path, limit: int) -> int:
        """Write the page for a saved run, or for the store. Returns the number of issues on it."""
        from caretaker.app.report import report_of_run, report_of_store

        if run:
            return report_of_run(self._wiring, run, output, self._notify)
        return report_of_store(self._wiring, limit, output, self._notify)

    def workbench(self, repo_dir: Path | None) -> Workbench:
        from caretaker.app.workbench import Workbench

        return Workbench(self._wiring.settings, repo_dir)

    def compare(self, first: Path, second: Path) -> dict[str, Any]:
        from caretaker.trial.comparison import compare

        return compare(first, second)

    # Setting it up.

    def init(self, repo_dir: Path | None, repository: str | None, force: bool) -> Written:
        from caretaker.app.init import write_config

        return write_config(self._wiring, repo_dir, repository, force, self._notify)

    def doctor(self, repository: str | None, repo_dir: Path | None) -> Iterator[Finding]:
        from caretaker.app.doctor import Examination

        return Examination(self._wiring, repository, repo_dir).findings()

    # Live work.

    def job(self, payload: Payload) -> bool:
        """False after a failure that is worth one more run."""
        from caretaker.app.runs import run_job

        return run_job(self._wiring, payload)

    def learn(self, repository: str | None) -> Iterator[tuple[str, LabelModel]]:
        from caretaker.app.runs import run_learning

        return run_learning(self._wiring, repository)

    def sweep(self, now: bool) -> Swept:
        from caretaker.app.runs import run_sweep

        return run_sweep(self._wiring, now)

    def inbox(self) -> Inbox:
        from caretaker.app.inbox import Inbox

        return Inbox(self._wiring)

    def relay(self) -> Relay:
        return self._wiring.relay

    def stateless_round(self, trigger: Activity, is_rerun: bool, dry_run: bool) -> Record:
        from caretaker.app.stateless import stateless_round

        return stateless_round(self._wiring, trigger, is_rerun, dry_run)

    def catch_up(self, repository: str) -> Iterator[Record]:
        from caretaker.app.stateless import catch_up

        return catch_up(self._wiring, repository)

    def application(self, run: Path, decisions: Path | None = None) -> Application:
        from caretaker.app.apply import Application

        return Application(self._wiring, run, self._notify, decisions)

    # The store.

    def record(self, issue: str) -> Record:
        from caretaker.worker.records import NoRecord

        if (record := self._wiring.records.get(ref := read_ref(issue))) is None:
            raise NoRecord(ref)
        return record

    def records(self, status: str | None, limit: int) -> dict[str, list[Record]]:
        from caretaker.app import store

        return store.by_state(self._wiring.records, status, limit)

    def scores(self, repository: str | None, since: datetime | None) -> Iterator[dict[str, Any]]:
        from caretaker.app.score import scores

        return scores(self._wiring, repository, since, self._notify)

    def stopped_labels(self) -> list[LabelStop]:
        from caretaker.app.stops import stopped_labels

        return stopped_labels(self._wiring)

    def retry(self, issue: str) -> Record:
        from caretaker.app import store

        return store.retry(self._wiring, read_ref(issue))

    def approve(self, issue: str) -> Approved:
        from caretaker.app.approve import approve

        return approve(self._wiring, read_ref(issue))

    def _inputs(self, source: str, repo_dir: Path | None) -> Inputs:
        return Inputs(source, repo_dir, self._engine, self._notify)

    @cached_property
    def _wiring(self) -> Wiring:
        from caretaker.app.settings import Settings
        from caretaker.app.wiring import Wiring

        return Wiring(Settings.from_environment(CARETAKER_ENGINE=self._engine))
