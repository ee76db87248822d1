"""`caretaker status`, `retry` and `approve`: an operator's commands on the store."""

from collections.abc import Iterator

from caretaker.cli.console import notice, say, say_json, squeezed
from caretaker.cli.views import show_result
from caretaker.domain.record import following
from caretaker.domain.record.commands import live_ready
from caretaker.domain.record.record import Record
from caretaker.domain.record.waiting import Group, unposted_draft, waiting_in
from caretaker.domain.text.wording import held_back, plural
from caretaker.domain.verdict.status import OUR_STATUSES, state_in_words
from caretaker.issues.sources import read_ref
from caretaker.setup.wiring import Wiring
from caretaker.worker.approve import approve
from caretaker.worker.records import NoRecord
from caretaker.worker.status import by_state, retry, waiting_records


def run_retry(wiring: Wiring, issue: str) -> None:
    ref = retry(wiring.intake, read_ref(issue)).ref
    say(f"{ref} is queued for a new round, which `caretaker serve` or `caretaker sweep` will run.")


def run_approve(wiring: Wiring, issue: str) -> int:
    record, obstacle = approve(wiring.intake, wiring.courier, read_ref(issue))
    ready, why = live_ready(record), obstacle.words if obstacle else ""
    if ready and ready.state == "pending":
        problem = record.caretaker.delivery_error or "Another delivery is under way."
        notice(f"{record.ref} is approved, but its ready event has not left. {problem} `caretaker sweep` tries again.")
        return 1
    if ready and (obstacle is None or obstacle.is_done):
        places = {"written": "is in the outbox", "published": "is on its way to the relay"}
        place = places.get(ready.state, "has been sent")
        say(f"{record.ref}: {why or f'The ready event {place}, approved by {ready.approved_by}.'}")
        return 0
    queued = " `caretaker serve` or `caretaker sweep` runs the round." if record.in_triage else ""
    notice(f"Nothing was sent for {record.ref}. {why}{queued}")
    return 1


def status(wiring: Wiring, issue: str | None, state: str | None, limit: int, as_json: bool) -> None:
    if issue:
        if (record := wiring.records.get(ref := read_ref(issue))) is None:
            raise NoRecord(ref)
        if as_json:
            say_json(record.model_dump())
        else:
            _show_in_full(record)
        return
    state = state and state.upper().replace("-", "_")
    groups = by_state(wiring.records, state, limit + 1)
    if as_json:
        for record in (each for group in groups.values() for each in group[:limit]):
            line = {"issue": str(record.ref), "status": record.status, "problems": list(_problems(record))}
            handovers = [each.model_dump() for each in record.caretaker.handovers]
            say_json(line | {"handovers": handovers} if handovers else line)
    elif not groups:
        known = "" if state in OUR_STATUSES else f" Caretaker's states are {', '.join(OUR_STATUSES)}."
        say(f"No record is {state}.{known}" if state else "There are no records yet.")
    else:
        if not state:
            _show_inbox(waiting_records(wiring.records), limit)
        for name, group in groups.items():
            if rest := [record for record in group if state or not waiting_in(record)]:
                count = f"at least {min(len(rest), limit)}" if len(group) > limit else len(rest)
                _show_group(f"{state_in_words(name).capitalize()} ({count}; --state {name})", rest[:limit])
    # With --json, every line of standard output is an issue.
    for stop in wiring.stops.in_force():
        (notice if as_json else say)(f"{stop.repository}: {stop}")


def _show_inbox(waiting: list[Record], limit: int) -> None:
    for group in Group:
        members = [record for record in waiting if waiting_in(record) is group]
        _show_group(f"{group} ({len(members)})", members[:limit])
    say("`caretaker review` goes through them.\n" if waiting else "Nothing needs you.\n")


def _show_group(heading: str, records: list[Record]) -> None:
    say(heading)
    for record in records:
        say(f"  {record.ref}  {squeezed(record.github_metadata.title)[:80]}")
        for remark in _remarks(record):
            say(f"      {remark}")


def _remarks(record: Record) -> list[str]:
    return list(dict.fromkeys([*map(following.describe, record.caretaker.handovers), *_problems(record)]))


def _problems(record: Record) -> Iterator[str]:
    ours = record.caretaker
    if record.error:
        yield str(record.error)
    if ours.held:
        yield held_back(ours.held)
    if unposted_draft(record):
        yield "A reply is drafted. Comment `/caretaker answer` to post it."
    if record.undelivered:
        yield "Undelivered: " + ", ".join(action.kind for action in record.undelivered)
    yield from dict.fromkeys(filter(None, [ours.delivery_error, *(action.reason for action in ours.actions)]))
    if ours.due_at and (record.in_triage or record.undelivered):
        yield f"Due at {ours.due_at:%Y-%m-%d %H:%M:%S} UTC"


def _show_in_full(record: Record) -> None:
    ours = record.caretaker
    say(f"{record.ref}  {record.github_metadata.title}")
    say(f"It is {state_in_words(record.status)} ({record.status}), after {plural(record.triage_attempts, 'attempt')}.")
    if record.lock.holder:
        say(f"Locked by {record.lock.holder} until {record.lock.expires_at}")
    for remark in _remarks(record):
        say(remark)
    if ours.result:
        show_result(ours.result, ours.actions, planned=False)
    else:
        for action in ours.actions:
            say(f"{action.kind} {', '.join(action.labels)} ({action.state})")
    if ours.trace:
        say(f"Trace, in the traces folder or bucket: {ours.trace}")
