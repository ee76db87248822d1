"""Run whatever is due: new work, expired leases, ended pauses, undelivered actions and hand-overs to follow."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.limits import USAGE_NOTE, Usage
from caretaker.domain.record.record import Record
from caretaker.worker.records import Records

log = logging.getLogger(__name__)

END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)
_BATCH = 200


class Sweeper:
    """Threads that work the store as a queue. They are daemons, so a signal never waits for a model."""

    def __init__(self, records: Records, work: Callable[[IssueRef], bool], threads: int) -> None:
        self._records = records
        self._work = work
        self._queue: queue.Queue[IssueRef] = queue.Queue()
        self._queued: set[str] = set()
        self._threads = threads
        self._wake = threading.Event()
        self.failed: set[IssueRef] = set()
        for _ in range(threads):
            threading.Thread(target=self._serve, daemon=True).start()

    def sweep(self) -> list[IssueRef]:
        """Run everything that is due now, once each."""
        seen: dict[IssueRef, None] = {}
        while due := [r.ref for r in self._records.due(len(seen) + _BATCH) if r.ref not in seen]:
            seen |= dict.fromkeys(due)
            for ref in due:
                self._queue.put(ref)
            self._queue.join()
        return list(seen)

    def wake(self) -> None:
        self._wake.set()

    def run_until(self, stop: threading.Event, poll_seconds: float = 1) -> None:
        # An issue that a run leaves due and unchanged, as under another service's lock, must not spin.
        tried: dict[tuple[str, datetime | None], float] = {}
        while not stop.is_set():
            self._wake.clear()
            tried = {state: at for state, at in tried.items() if time.monotonic() - at < poll_seconds}
            try:
                if self._queue.qsize() < self._threads:
                    for record in self._records.due(len(self._queued) + 4 * self._threads):
                        state = record.ref.key, record.caretaker.due_at
                        if record.ref.key not in self._queued and state not in tried:
                            tried[state] = time.monotonic()
                            self._queued.add(record.ref.key)
                            self._queue.put(record.ref)
            except CaretakerError as error:
                log.error("The queue could not be read: %s", error)
            self._wake.wait(poll_seconds)

    def _serve(self) -> None:
        while True:
            ref = self._queue.get()
            try:
                succeeded = self._work(ref)
            except Exception as error:
                log.error("%s: %s", ref, describe(error), exc_info=not isinstance(error, CaretakerError))
                succeeded = False
            (self.failed.discard if succeeded else self.failed.add)(ref)
            self._queued.discard(ref.key)
            self._queue.task_done()
            self.wake()


def end_pauses(records: Records) -> None:
    """Make all paused work due, for an operator who has mended the cause."""

    def resume(record: Record) -> None:
        ours = record.caretaker
        ours.not_before, ours.retry_at, ours.rate_limited = None, None, False
        for handover in ours.handovers:
            handover.look_at = handover.look_at and records.now()

    records.note(USAGE_NOTE, Usage, lambda usage: setattr(usage, "paused_until", None))
    for record in records.due(100_000, END_OF_TIME):
        records.change(record.ref, resume)
