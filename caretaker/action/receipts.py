"""The reactions by which one run of the Action tells the next what has been done."""

import logging
from collections.abc import Callable
from functools import partial

from caretaker.domain.errors import CaretakerError, Unavailable
from caretaker.domain.issue.timeline import Timeline
from caretaker.domain.record.commands import live_ready
from caretaker.domain.record.record import Record
from caretaker.domain.verdict.status import NEEDS_INFO
from caretaker.worker.history import RECEIPT, SENT
from caretaker.worker.ports import GitHub

log = logging.getLogger(__name__)


def mark_round(github: GitHub, timeline: Timeline, record: Record) -> None:
    """👀 on a comment says that a round has read it, and on the issue that triage no longer waits for anything."""
    replies = [(moment.id, activity) for moment, activity in timeline.activities if activity.comment]
    places = [id for id, activity in replies if activity.asks_for_triage or id == replies[-1][0]]
    asked = timeline.remarks[-1] if timeline.remarks else None
    if asked and record.status == NEEDS_INFO and asked.event_id in (a.event_id for a in record.caretaker.actions):
        # The same questions still stand. An edit has no comment of its own to take the receipt.
        places += [asked.moment.id] * all(id in timeline.receipts or id < asked.moment.id for id in places)
    places = [place for place in places if place not in timeline.receipts] + [0] * (record.status != NEEDS_INFO)
    # An account reacts only once, so the issue's receipt is renewed to carry this round's time.
    if 0 in timeline.receipts:
        _try(github, partial(github.unreact, record.ref, timeline.receipts[0].id))
    for place in places:
        _try(github, partial(github.react, record.ref, place, RECEIPT))


def mark_orders(github: GitHub, timeline: Timeline, record: Record) -> None:
    """🚀 on the issue says that its plan has been sent, and 👀 on a command that it was followed."""
    ours, ready = record.caretaker, live_ready(record)
    if timeline.sent and not ours.conversation.basis.was_sent:
        _try(github, partial(github.unreact, record.ref, timeline.sent.id))
    if ready and ready.state == "done":
        _try(github, partial(github.react, record.ref, 0, SENT))
    followed = {action.message["payload"]["commentId"] for action in ours.actions if action.kind == "REACTION"}
    for _, activity in () if record.undelivered else timeline.activities:
        if activity.kind == "ordered" and activity.order and activity.order.comment_id in followed:
            _try(github, partial(github.react, record.ref, activity.order.comment_id, RECEIPT))


def _try(github: GitHub, write: Callable[[], None]) -> None:
    for tries_left in (2, 1, 0):
        try:
            github.wait_to_write()
            write()
            break
        except CaretakerError as error:
            if not (tries_left and isinstance(error, Unavailable)):
                log.warning("No receipt was left, so a re-run would do this round again: %s", error)
                break
