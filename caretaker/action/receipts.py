"""The reactions by which one run of the Action tells the next what has been done."""

import logging
from collections.abc import Callable
from functools import partial

from caretaker.domain.errors import CaretakerError, Unavailable
from caretaker.domain.issue.history import RECEIPT, SENT, THE_ISSUE, IssueHistory
from caretaker.domain.record.commands import live_ready
from caretaker.domain.record.record import Record
from caretaker.domain.verdict.status import NEEDS_INFO
from caretaker.worker.ports import GitHub

log = logging.getLogger(__name__)


def mark_round(github: GitHub, history: IssueHistory, record: Record) -> None:
    """Put 👀 on the replies that the round has read, and on the issue unless triage waits for an answer."""
    places = [each.id for each in history.replies if each.asks_for_triage or each is history.replies[-1]]
    places = [place for place in places if place not in history.receipts]
    asked = history.verdicts[-1] if history.verdicts else None
    if record.status != NEEDS_INFO:
        places.append(THE_ISSUE)
    elif asked and asked.id not in history.receipts and all(place < asked.id for place in places):
        # Where the same questions still stand after an edit, they take the receipt, which an edit has no place for.
        places += [asked.id] if any(action.event_id == asked.marker for action in record.caretaker.actions) else []
    # An account reacts only once, so the issue's receipt is renewed to carry this round's time.
    if receipt := history.receipts.get(THE_ISSUE):
        _try(github, partial(github.unreact, record.ref, receipt.id))
    for place in places:
        _try(github, partial(github.react, record.ref, place, RECEIPT))


def mark_commands(github: GitHub, history: IssueHistory, record: Record) -> None:
    """Put 🚀 on the issue once its plan has been sent, and 👀 on each command that was followed."""
    ours, ready = record.caretaker, live_ready(record)
    if history.of(SENT) and not ours.conversation.basis.was_sent:
        _try(github, partial(github.unreact, record.ref, history.last(SENT).id))
    if ready and ready.state == "done":
        _try(github, partial(github.react, record.ref, THE_ISSUE, SENT))
    followed = {action.message["payload"]["commentId"] for action in ours.actions if action.kind == "REACTION"}
    for event in () if record.undelivered else history.of("commented"):
        if event.command and not event.reply and event.id in followed:
            _try(github, partial(github.react, record.ref, event.id, RECEIPT))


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
