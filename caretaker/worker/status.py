"""What an operator asks of the store: its records, and a new round for one."""

from caretaker.domain.errors import InputError, IssueGone
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record import conversation, thread
from caretaker.domain.record.record import Record
from caretaker.domain.record.waiting import waiting_in
from caretaker.domain.verdict.status import LABELED, NEEDS_HUMAN, OUR_STATUSES, TRIAGED
from caretaker.worker.history import fetch_issue
from caretaker.worker.intake import Intake
from caretaker.worker.records import Records
from caretaker.worker.sweep import END_OF_TIME

MOST_READ = 1000


def retry(intake: Intake, ref: IssueRef) -> Record:
    """Queue an issue for a new round."""
    try:
        fetched = fetch_issue(intake.github, ref) if intake.github else None
    except IssueGone as error:
        raise InputError(f"{ref}: {error}") from None

    known = intake.records.get(ref)
    removals = intake.removals(known) if known else []
    restore = intake.restorer(fetched) if fetched and not known else None

    def start_again(record: Record) -> None:
        if restore:
            restore(record)
        conversation.apply_events(record, removals, intake.records.now(), intake.timing)
        conversation.retry(record, intake.records.now())
        if fetched:
            thread.note_whole(record, fetched, intake.records.now())
        if record.caretaker.issue is None:
            raise InputError(f"The record of {ref} has no issue text. Set GITHUB_TOKEN so that it can be fetched.")

    return intake.records.change(fetched.ref if fetched else ref, start_again, create=fetched is not None)[0]


def waiting_records(records: Records) -> list[Record]:
    """Those that wait for a maintainer, among the newest of each status that can."""
    found = records.due(MOST_READ, END_OF_TIME)
    found += (each for name in (NEEDS_HUMAN, TRIAGED, LABELED) for each in records.with_status(name, MOST_READ))
    return list(filter(waiting_in, {record.ref.key: record for record in found}.values()))


def by_state(records: Records, state: str | None, limit: int) -> dict[str, list[Record]]:
    """The records by status. Each query is bounded, so this costs the same however many there are."""
    found = records.with_status(state, limit) if state else [*records.due(limit, END_OF_TIME), *records.recent(limit)]
    for name in () if state else OUR_STATUSES:
        found += records.with_status(name, limit)
    groups: dict[str, list[Record]] = {name: [] for name in OUR_STATUSES}
    for record in {record.ref.key: record for record in found}.values():
        groups.setdefault(record.status, []).append(record)
    return {name: group for name, group in groups.items() if group}
