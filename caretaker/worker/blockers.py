"""The issues that block one, and the list of the plans that wait for them to close."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from caretaker.domain.errors import CaretakerError, IssueGone, NotFound, SetupError
from caretaker.domain.issue.closing import named_blockers
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.record import lifecycle, thread
from caretaker.domain.record.record import Note, Record
from caretaker.domain.verdict.holds import is_for_blockers
from caretaker.domain.verdict.status import TRIAGED
from caretaker.worker.ports import GitHub
from caretaker.worker.records import Records

log = logging.getLogger(__name__)

_NOTE = "blocked"
# Each costs a few requests. The rest have their turn at the next look.
_AT_ONE_LOOK = 25


class Waiter(BaseModel):
    ref: IssueRef
    blockers: list[str] = []
    """Their keys, as far as they are known."""


class Blocked(Note):
    waiting: list[Waiter] = []
    """The one that was looked at longest ago comes first."""


def blockers_of(github: GitHub, issue: Issue) -> list[Issue]:
    """Its dependencies and the issues that its text names, open or closed."""
    found = [read_issue(raw) for raw in github.blockers(issue.ref)] if issue.dependencies else []
    for ref in named_blockers(issue):
        with suppress(IssueGone, SetupError):
            found += _named_blocker(github, ref, issue.ref)
    return list({each.ref.key: each for each in found}.values())


def _named_blocker(github: GitHub, ref: IssueRef, blocked: IssueRef) -> list[Issue]:
    """A 404 may pass, so a number that the repository has reached counts as open until it can be read."""
    try:
        return [read_issue(github.issue(ref), ref.repository)]
    except NotFound:
        if ref.repository.lower() != blocked.repository.lower():  # it may be private, for good
            return []
        newest = next(github.issues(ref.repository, state="all", per_page="1"), {"number": 0})
        return [Issue(ref, "")] if ref.number <= max(newest["number"], blocked.number) else []


def wait_for_blockers(records: Records, ref: IssueRef, blockers: Sequence[IssueRef] = ()) -> None:
    _note(records, ref, Waiter(ref=ref, blockers=[each.key for each in blockers]))


def look_again(records: Records, github: GitHub, closed: IssueRef | None = None) -> list[Record]:
    """Start a new round for each plan whose last blocker has closed, since that has probably changed the code.

    With `closed`, only the plans that wait for that issue are looked at.
    """
    waiting = [each for each in records.note(_NOTE, Blocked).waiting if not closed or closed.key in each.blockers]
    restarted = []
    for waiter in waiting[:_AT_ONE_LOOK]:
        try:
            restarted.append(_look_at(records, github, waiter))
        except CaretakerError as error:
            log.warning("The blockers of %s are left to the next sweep: %s", waiter.ref, error)
    return list(filter(None, restarted))


def _look_at(records: Records, github: GitHub, waiter: Waiter) -> Record | None:
    def is_waiting(record: Record) -> bool:
        is_held = record.status == TRIAGED and is_for_blockers(record.caretaker.held)
        return is_held and not lifecycle.is_taken(record, records.now())

    def restart(record: Record) -> bool:
        assert issue
        if was_waiting := is_waiting(record):
            thread.note_issue(record, issue)
            lifecycle.new_round(record)
        return was_waiting

    _note(records, waiter.ref, waiter)  # to the back first, so that one which fails holds up no other
    record = records.get(waiter.ref)
    if record and (record.in_triage or record.undelivered):  # it is listed just before its hold is stored
        return None
    if record and is_waiting(record) and (issue := _fetch(github, record.ref)):
        blockers = [each.ref for each in blockers_of(github, issue) if each.is_open]
        if issue.is_open and (blockers or issue.open_dependencies):
            wait_for_blockers(records, waiter.ref, blockers)
            return None
        if issue.is_open:
            record, is_restarted = records.change(record.ref, restart)
            return record if is_restarted else None  # a later look takes it off the list, unless it is held anew
    _note(records, waiter.ref, None)
    return None


def _fetch(github: GitHub, ref: IssueRef) -> Issue | None:
    try:
        return read_issue(github.issue(ref), ref.repository)
    except NotFound:  # that may pass
        raise
    except IssueGone:
        return None


def _note(records: Records, ref: IssueRef, waiter: Waiter | None) -> None:
    def put_last(note: Blocked) -> None:
        note.waiting = [each for each in note.waiting if each.ref.key != ref.key] + ([waiter] if waiter else [])

    records.note(_NOTE, Blocked, put_last)
