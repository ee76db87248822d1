"""How a hand-over is followed to its end. Like the lifecycle, these edit the copy they are handed."""

from datetime import datetime, timedelta

from caretaker.domain.errors import Held
from caretaker.domain.issue.issue import digest
from caretaker.domain.record import lifecycle, repeats
from caretaker.domain.record.messages import comment_action
from caretaker.domain.record.record import Handover, Record
from caretaker.domain.text.marker import HANDED_OVER, event_id
from caretaker.domain.verdict.status import TRIAGED

_SOONEST, _LATEST = timedelta(minutes=5), timedelta(hours=6)
_RUN_FOLLOWED, _PULL_FOLLOWED = timedelta(days=2), timedelta(days=90)
_WORDS = {
    "tried": "The coding agent was asked to start, and GitHub has not confirmed it.",
    "running": "The coding agent is at work.",
    "failed": "The coding agent's run failed.",
    "no_pull": "The coding agent left no pull request.",
    "unknown": "What became of the coding agent's run is not known.",
    "open": "The coding agent's pull request is open.",
    "merged": "The coding agent's pull request was merged.",
    "closed": "The coding agent's pull request was closed without merging.",
}


def describe(handover: Handover) -> str:
    links = {"Run": handover.run_url, "Pull request": handover.pull_url}
    return " ".join([_WORDS[handover.state], *(f"{name}: {url}" for name, url in links.items() if url)])


def require_first(earlier: list[Handover], event_id: str) -> None:
    if any(each.event_id != event_id for each in earlier):
        raise Held("A coding agent has been started for this issue before.")


def note(record: Record, handover: Handover, now: datetime) -> None:
    """Store what is known of a hand-over, and when to look again. One that came to nothing goes to a person."""
    ours, age = record.caretaker, now - handover.at
    handover = handover.model_copy(update={"look_at": None})
    is_on_its_way = any(a.event_id == handover.event_id and a.is_open for a in ours.actions)
    if handover.state in ("tried", "running") or (age < _PULL_FOLLOWED and (handover.state == "open" or is_on_its_way)):
        handover.look_at = now + min(max(age / 4, _SOONEST), _LATEST)
    ours.handovers = list({each.event_id: each for each in [*ours.handovers, handover]}.values())
    # A later round has a plan of its own, which an earlier run says nothing about.
    is_this_rounds = handover.event_id == event_id(ours.conversation.basis.token, "ready")
    if handover.came_to_nothing and is_this_rounds and not is_on_its_way:
        bring_back(record, handover)


def update(record: Record, before: Handover, after: Handover, now: datetime) -> None:
    """Store what a look has found, unless another process has learnt something meanwhile."""
    stored = record.handover(before.event_id)
    if stored and (stored.state, stored.run_id) == (before.state, before.run_id):
        # By when the look was due, so that one failed look after a long pause gives nothing up.
        is_overdue = after.state in ("tried", "running") and (before.look_at or now) - after.at > _RUN_FOLLOWED
        note(record, after.model_copy(update={"state": "unknown"}) if is_overdue else after, now)


def stop(record: Record, event_id: str) -> None:
    if handover := record.handover(event_id):
        handover.look_at = None


def forget(record: Record, event_id: str) -> None:
    record.caretaker.handovers = [each for each in record.caretaker.handovers if each.event_id != event_id]


def bring_back(record: Record, handover: Handover) -> None:
    """Give the issue to a person, and say why on it."""
    issue = record.caretaker.issue
    if record.status != TRIAGED or not (issue and issue.is_open):
        return
    token = digest(record.ref.key, handover.event_id, str(handover.at))
    lifecycle.hand_over(record, describe(handover), token)
    text = f"{describe(handover)}\n\nThis issue needs a maintainer. `/caretaker triage` makes a new plan to approve."
    # Last, because the Action takes the comment to mean that the labels are set.
    comment = comment_action(record.ref, event_id(token, HANDED_OVER), text)
    record.caretaker.actions.append(repeats.say_once(record, comment))
