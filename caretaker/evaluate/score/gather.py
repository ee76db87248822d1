"""Gather what the score is made from: the issues' timelines on GitHub, and the records if there is a store."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any, Protocol

from caretaker.domain.config import Config
from caretaker.domain.errors import SetupError, Undeliverable
from caretaker.domain.issue.history import Closer, IssueHistory
from caretaker.domain.issue.issue import is_app
from caretaker.domain.record.record import Handover, Record
from caretaker.evaluate.grading import Grade
from caretaker.evaluate.headlines import against_endings
from caretaker.evaluate.score.attribution import ACTIONS, Attributed, accounts_seen, attribute
from caretaker.evaluate.score.closed import grade_live
from caretaker.evaluate.score.fates import FateReader, Fates, maintainers_in
from caretaker.evaluate.score.plans import plan_of
from caretaker.evaluate.score.tally import tally
from caretaker.search.labels.stopped import STOP_PERIOD
from caretaker.search.labels.stopped_store import StopStore
from caretaker.worker.ports import CodingAgent
from caretaker.worker.records import Records, utc_now

log = logging.getLogger(__name__)

# With these, a score uses at most 600 of an Action's 1,000 GraphQL points an hour, and 200 of its REST requests.
MAX_ISSUES, _MAX_COMMITS = 5000, 200
_CHECKED_LIVE = 500


class Histories(Protocol):
    def histories(self, repository: str, since: datetime) -> Iterator[IssueHistory]: ...

    def with_files(self, fix: Closer, /) -> Closer: ...


@dataclass(frozen=True)
class Gathered:
    fates: list[Fates]
    grades: list[Grade]
    """Of the issues that are closed."""
    records: list[Record]
    is_cut: bool


@dataclass
class Scorer:
    """Scores live triage, and stops the learned labels that maintainers keep correcting."""

    graph: Histories
    records: Records | None
    stops: StopStore
    server_url: str
    our_account: Callable[[], str | None]
    """The account that triaged, if it is known. A personal token's is seldom that one."""
    agent: CodingAgent | None = None

    def score(self, repository: str, since: datetime, found: Gathered) -> dict[str, Any]:
        heading = {"repository": repository, "since": since.date(), "complete": not found.is_cut}
        stops = [stop.model_dump() | {"message": str(stop)} for stop in self.stops.in_force(repository)]
        handovers = [each.model_dump(exclude={"look_at"}) for each in self._handovers(repository, since, found)]
        figures = tally(found.fates, found.records, self.server_url) | against_endings(found.grades)
        return heading | figures | {"stopped_labels": stops, "handovers": handovers}

    def _handovers(self, repository: str, since: datetime, found: Gathered) -> list[Handover]:
        """The newest first: those of the records, or else those that GitHub shows."""
        handovers = [each for record in found.records for each in record.caretaker.handovers]
        if self.agent and not found.records:
            triaged = {each.issue.ref.number for each in found.fates}
            try:
                handovers = [each for each in self.agent.handovers(repository, since) if each.issue in triaged]
            except (SetupError, Undeliverable) as error:
                log.warning("Hand-overs are left out: %s", error)
        return sorted(handovers, key=lambda each: each.at, reverse=True)

    def gather(
        self, repository: str, config: Config, since: datetime, limit: int = MAX_ISSUES, with_fixes: bool = True
    ) -> Gathered:
        histories = list(islice(self.graph.histories(repository, since), limit))
        recent = self.records.recent(limit) if self.records else []
        records = {each.ref.key: each for each in recent if each.ref.repository.lower() == repository.lower()}
        if self.records and len(recent) == limit:  # the listing may have stopped short of some
            missing = (each.issue.ref for each in histories if each.issue.ref.key not in records)
            records |= {record.ref.key: record for record in map(self.records.get, missing) if record}
        # In a person's account, the records tell our writes from theirs better than anything on the issue.
        accounts = {name for name in self._accounts(histories) if is_app(name) or not records}
        every = [attribute(each, records.get(each.issue.ref.key), accounts, config) for each in histories]
        maintainers = maintainers_in(every)
        triaged = [each for each in every if each.of_rounds and each.of_rounds[0].at >= since]
        triaged = list(self._with_fixed_files(triaged)) if with_fixes else triaged
        fates = [FateReader(each, maintainers, config).read() for each in triaged]
        grades = [grade_live(each, config) for each in triaged if not each.history.issue.is_open]
        marked = {each.issue.ref.key for each in fates}
        paid_for = [
            each for key, each in records.items() if key in marked or (each.created_at and each.created_at >= since)
        ]
        return Gathered(fates, grades, paid_for, is_cut=len(histories) == limit)

    def stop_failing_labels(self, repository: str, config: Config, found: Gathered | None = None) -> None:
        """Stop the labels that fail in what was `found`, or else in the latest issues."""
        since, reviews = usual_start(), defaultdict[str, list[bool]](list)
        found = found or self.gather(repository, config, since, _CHECKED_LIVE, with_fixes=False)
        for use in sorted((use for each in reversed(found.fates) for use in each.labels), key=lambda use: use.at):
            if use.is_learned and use.fate != "unreviewed" and use.at > since:
                reviews[use.name].append(use.fate == "kept")
        self.stops.update(repository, reviews, config.learned_labels.precision)

    def _accounts(self, histories: list[IssueHistory]) -> set[str]:
        return {ours.lower()} if (ours := self.our_account()) else accounts_seen(histories) or {ACTIONS}

    def _with_fixed_files(self, issues: list[Attributed]) -> Iterator[Attributed]:
        left = _MAX_COMMITS
        for each in issues:
            if left and (fix := each.history.closer) and fix.files is None and plan_of(each):
                left -= 1
                with suppress(SetupError, Undeliverable):
                    each = replace(each, history=replace(each.history, closer=self.graph.with_files(fix)))
            yield each


def usual_start() -> datetime:
    """Where a score begins, unless somebody asks for another date."""
    return utc_now() - STOP_PERIOD


def distinct(repositories: Iterable[str]) -> list[str]:
    return sorted({name.lower(): name for name in repositories}.values())
