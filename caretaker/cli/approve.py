"""`caretaker approve`: say what became of the plan."""

from caretaker.cli.console import notice, say
from caretaker.domain.record.commands import live_ready
from caretaker.worker.approve import Approved


def show(approved: Approved) -> int:
    record, obstacle = approved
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
