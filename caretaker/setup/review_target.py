"""What `review` or `report` was pointed at, and its issues."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from caretaker.backlog.current_config import what_has_moved
from caretaker.backlog.proposals import Proposal, propose
from caretaker.backlog.saved_run import latest_entries, saved_backtest
from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, InputError, SettingsError, SetupError, Unavailable
from caretaker.domain.issue.issue import split_repository
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.record import Record
from caretaker.domain.text.wording import Notify
from caretaker.evaluate.score.gather import distinct, usual_start
from caretaker.inbox.item import Item, from_run
from caretaker.inbox.rehearsal import copy_of, only_writes_outbox
from caretaker.inbox.sources import Sources
from caretaker.setup.dry_runs import proposer, to_outbox
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring, sqlite_records
from caretaker.triage.trace import events_in
from caretaker.worker.records import Records
from caretaker.worker.status import waiting_records

_NO_MODEL = "The Action keeps no drafts or plans. To have them written again here, set `GEMINI_API_KEY` and restart."


class Target:
    """A run, a repository, or with neither the store."""

    def __init__(
        self, settings: Settings, run: Path | None, repository: str, notify: Notify, limit: int = 1000
    ) -> None:
        self.run, self.repository = run, repository and "/".join(split_repository(repository))
        self._limit, self._notify, self.remark = limit, notify, ""
        self.is_rehearsal = False
        self._real: Records | None = None
        """The store whose records a rehearsal copies."""
        self.entries = list(latest_entries(run).values()) if run else []
        if run and not self.entries:
            raise InputError(f"{run} has no issues yet. Name a run that `triage` or `backtest` saved.")
        is_served = (
            has_label(settings.repositories, self.repository) if self.repository else bool(settings.repositories)
        )
        self.is_live = not self.run and (not self.repository or is_served)
        self.is_local = any(entry.issue.ref.owner == "local" for entry in self.entries)
        self.is_backtest = any(entry.truth for entry in self.entries)
        if run and self.is_backtest:
            self.entries = saved_backtest(run, keep_events=True)
        self.wiring = Wiring(self._completed(settings, is_servers=is_served and self.is_live))

    def _completed(self, settings: Settings, is_servers: bool) -> Settings:
        """The settings, with what a person at a terminal would expect where they set nothing."""
        changes: dict[str, object] = {}
        if settings.caretaker_engine is None and not settings.has_gemini:
            changes["caretaker_engine"] = "offline"
        if self.is_local:  # GitHub does not know these issues
            anonymous = dict.fromkeys(("github_token", "gh_app_id", "gh_private_key"), "")
            changes |= {"caretaker_actions": "file", "gh_installation_id": None, **anonymous}
        elif not (settings.caretaker_actions or settings.project_id or is_servers) and Wiring(settings).has_github:
            changes["caretaker_actions"] = "github"
        return settings.model_copy(update=changes)

    @cached_property
    def sources(self) -> Sources:
        wiring = self.wiring
        operator = proposer(wiring).operator
        return Sources(cache(self._config_of), operator, wiring.settings.server_url, wiring.github_if_any)

    def _config_of(self, repository: str) -> Config:
        try:
            return self.wiring.config_of(repository)
        except Unavailable as error:
            self._notify(f"The config of {repository} could not be read, so the default one stands in: {error}")
            return Config()

    def report_items(self) -> list[Item]:
        if self.run:
            return self._of_run([])
        records = self._records(is_report=True)
        self._score(records)
        items = [self.sources.of_record(record) for record in records]
        if records and not self.wiring.has_github:
            self._notify("Set GITHUB_TOKEN to check the list against GitHub, and to add the score by week.")
        elif records:
            try:
                items = list(self.sources.of_store(records))
            except CaretakerError as error:
                self._notify(f"The list could not be checked against GitHub: {error}")
        return list(map(self.with_trace, items))

    def rehearse_in(self, file: Path) -> None:
        """Keep decisions in a store of their own, unless the real one too has only ever written to the outbox."""
        wiring = self.wiring
        if self.is_live and only_writes_outbox(self._records()):
            return
        self._real, _ = wiring.records if self.is_live else None, wiring.stops  # which stay the real store's
        wiring.records, self.is_rehearsal = sqlite_records(file), True
        wiring.courier.code_of = lambda repository: None

    def first_items(self) -> list[Item]:
        """Those that can be shown without waiting for GitHub."""
        if self.run:
            return self._of_run(self.wiring.records.recent(max(self._limit, 2 * len(self.entries))))
        if self.is_live:
            return [self.sources.of_record(record) for record in self._records()]
        self.wiring.writing_github.repository(self.repository)
        self.remark = _NO_MODEL if self.wiring.is_offline else ""
        return []

    def latest_items(self) -> Iterator[Item]:
        """The store's or the repository's, as GitHub has them now."""
        records = self._records()
        if not self.is_live:
            yield from self.sources.of_repository(self.repository, [each for each in records if each.caretaker.decided])
        elif not self.wiring.has_github:
            yield from map(self.sources.of_record, records)
        else:
            yield from (items := list(self.sources.of_store(records)))
            if not self.sources.scores:  # once, since it takes many requests
                self._score(records)
                yield from filter(lambda item: item.corrections, map(self.sources.with_corrections, items))

    def with_trace(self, item: Item) -> Item:
        """The item with its record's trace, which is read only when it is shown."""
        name, traces = item.record.caretaker.trace if item.record else "", self.wiring.traces
        with suppress(CaretakerError, ValueError):
            if name and traces and not item.entry.events and (trace := traces.read(name)):
                entry = item.entry.model_copy(update={"events": events_in(trace)})
                return replace(item, proposal=replace(item.proposal, entry=entry))
        return item

    def _of_run(self, records: list[Record]) -> list[Item]:
        plans = proposer(self.wiring)
        if self.is_backtest:
            return [from_run(Proposal(each, each.saved_config, plans.operator, each.plan)) for each in self.entries]
        try:
            proposals = plans.proposals(self.entries)
        except SettingsError:
            raise
        except (SetupError, Unavailable) as error:
            self._notify(f"Today's config could not be read, so the page goes by the run's: {error}")
            proposals = [propose(entry, None, plans.operator) for entry in self.entries]
        if remark := what_has_moved(proposals):
            self._notify(remark)
        self.remark = remark
        return list(self.sources.of_run(proposals, records, to_outbox(self.wiring.settings)))

    def _records(self, is_report: bool = False) -> list[Record]:
        store = self._real or self.wiring.records
        found = store.recent(self._limit) if is_report else [*store.recent(self._limit), *waiting_records(store)]
        ours = (each for each in found if self.repository.lower() in ("", each.ref.repository.lower()))
        records = {each.ref.key: each for each in ours}.values()
        return [copy_of(each, self.wiring.records) if self._real else each for each in records]

    def _score(self, records: list[Record]) -> None:
        wiring, start = self.wiring, usual_start()
        for name in distinct(each.ref.repository for each in records) if wiring.has_github else ():
            try:
                found = wiring.scorer.gather(name, self.sources.config_of(name), start)
                self.sources.add_score(wiring.scorer.score(name, start, found))
            except CaretakerError as error:
                self._notify(f"The score of {name} is left out: {error}")
