"""Work that begins and ends in one process: a job, a sweep, or learning."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from caretaker.domain.issue.issue import split_repository
from caretaker.domain.issue.payload import Payload
from caretaker.setup.wiring import Wiring
from caretaker.worker.launch import prepare_job
from caretaker.worker.missed import catch_up
from caretaker.worker.sweep import END_OF_TIME, Sweeper, end_pauses

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel


class Swept(NamedTuple):
    statuses: Counter[str]
    next_due: datetime | None
    succeeded: bool


def run_job(wiring: Wiring, payload: Payload) -> bool:
    wiring.require_checkout_of([payload.issue.ref.repository])
    worker = wiring.worker
    wiring.earlier_issues.is_one_shot = True
    try:
        issue = payload.issue if payload.stored else prepare_job(wiring.intake, payload)
        return worker.work(issue.ref, issue, stored=payload.stored, wait=True)
    finally:
        worker.stop()


def run_learning(wiring: Wiring, repository: str | None) -> Iterator[tuple[str, "LabelModel"]]:
    names = ["/".join(split_repository(repository))] if repository else wiring.settings.require_repositories()
    for name in names:
        model = wiring.earlier_issues.refresh(name, wiring.config_of(name))
        if wiring.settings.caretaker_embeddings:
            wiring.earlier_issues.index(wiring.earlier_issues.history(name))
        yield name, model


def run_sweep(wiring: Wiring, now: bool) -> Swept:
    records, worker = wiring.records, wiring.worker
    if wiring.settings.target_cwd:
        waiting = (record.ref.repository for record in records.due(1000, END_OF_TIME) if record.in_triage)
        wiring.require_checkout_of([*wiring.settings.repositories, *waiting])
    found_all = catch_up(wiring.intake)
    if now:
        end_pauses(records)
    sweeper = Sweeper(records, worker.work, wiring.settings.caretaker_workers)
    try:
        swept = sweeper.sweep()
    finally:
        worker.stop()
    statuses = Counter(record.status for record in map(records.get, swept) if record)
    next_due = next((record.caretaker.due_at for record in records.due(1, END_OF_TIME)), None)
    return Swept(statuses, next_due, found_all and not sweeper.failed)
