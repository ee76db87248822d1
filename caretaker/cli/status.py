"""`caretaker status`: show what the store holds."""

from collections.abc import Iterator

from caretaker.cli.console import notice, say, say_json
from caretaker.cli.views import show_result
from caretaker.domain.record.record import Record
from caretaker.domain.text.wording import held_back, plural
from caretaker.domain.verdict.status import OUR_STATUSES
from caretaker.setup.facade import Caretaker


def status(app: Caretaker, issue: str | None, state: str | None, limit: int, as_json: bool) -> None:
    if issue:
        record = app.record(issue)
        if as_json:
            say_json(record.model_dump())
        else:
            _show_in_full(record)
        return
    state = state and state.upper().replace("-", "_")
    groups = app.records(state, limit + 1)
    for name, group in groups.items():
        if not as_json:
            say(f"{name} ({len(group) if len(group) <= limit else f'more than {limit}'})")
        for record in group[:limit]:
            if as_json:
                say_json({"issue": str(record.ref), "status": name, "problems": list(_problems(record))})
            else:
                say(f"  {record.ref}  {' '.join(record.github_metadata.title.split())[:80]}")
                for problem in _problems(record):
                    say(f"      {problem}")
    if not groups and not as_json:
        known = "" if state in OUR_STATUSES else f" Caretaker's states are {', '.join(OUR_STATUSES)}."
        say(f"No record is {state}.{known}" if state else "There are no records yet.")
    # With --json, every line of standard output is an issue.
    for stop in app.stopped_labels():
        (notice if as_json else say)(f"{stop.repository}: {stop}")


def _problems(record: Record) -> Iterator[str]:
    ours = record.caretaker
    if record.error:
        yield str(record.error)
    if ours.held:
        yield held_back(ours.held)
    if record.undelivered:
        yield "Undelivered: " + ", ".join(action.kind for action in record.undelivered)
    yield from dict.fromkeys(filter(None, [ours.delivery_error, *(action.reason for action in ours.actions)]))
    if ours.due_at:
        yield f"Due at {ours.due_at:%Y-%m-%d %H:%M:%S} UTC"


def _show_in_full(record: Record) -> None:
    ours = record.caretaker
    say(f"{record.ref}  {record.github_metadata.title}")
    say(f"{record.status} after {plural(record.triage_attempts, 'attempt')}")
    if record.lock.holder:
        say(f"Locked by {record.lock.holder} until {record.lock.expires_at}")
    for problem in _problems(record):
        say(problem)
    if ours.result:
        show_result(ours.result, ours.actions, planned=False)
    else:
        for action in ours.actions:
            say(f"{action.kind} {', '.join(action.labels)} ({action.state})")
    if ours.trace:
        say(f"Trace, in the traces folder or bucket: {ours.trace}")
