"""Take what the webhook hears, and see that the work gets done: by threads here, or by jobs in the cloud."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.issue import Activity, IssueRef
from caretaker.domain.issue.payload import write_payload
from caretaker.setup.wiring import Wiring
from caretaker.worker.missed import catch_up
from caretaker.worker.sweep import Sweeper

log = logging.getLogger(__name__)


class WebhookQueue:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring, settings = wiring, wiring.settings
        self.secret = settings.require(
            "GITHUB_WEBHOOK_SECRET", "Give it the secret from the webhook's settings on GitHub."
        )
        repositories = settings.require_repositories()
        self._topic = wiring.topic("TOPIC_ID") if settings.project_id else None
        self._sweeper = None
        if not self._topic:
            wiring.require_checkout_of(repositories)
            self._sweeper = Sweeper(wiring.records, wiring.worker.work, settings.caretaker_workers)

    def receive(self, activity: Activity, event: str) -> IssueRef:
        """Store the activity and start the work that it calls for. Raises NotForUs if there is none."""
        record = self._wiring.intake.receive(activity)
        try:
            if self._sweeper:
                self._sweeper.wake()
            elif self._topic and record.caretaker.issue:
                self._topic.publish(write_payload(record.caretaker.issue, event))
        except CaretakerError as error:
            log.error("%s is stored but not started, and is left to the sweep: %s", record.ref, error)
        return record.ref

    @contextmanager
    def working(self) -> Iterator[None]:
        """On one machine, work the queue and look for missed events for as long as this lasts."""
        wiring, stop = self._wiring, threading.Event()
        if not self._sweeper:
            try:
                wiring.intake.switch_on()
            except CaretakerError as error:
                # A new account's roles take minutes to arrive, and a crash here would fail the deployment.
                log.error("%s", error)
            yield
            return
        wiring.intake.switch_on()
        if wiring.settings.actions == "file":
            log.info("Actions go to outbox.jsonl in CARETAKER_HOME. Set CARETAKER_ACTIONS=github to apply them.")
        threading.Thread(target=self._sweeper.run_until, args=[stop], daemon=True).start()
        threading.Thread(target=self._catch_up, args=[stop], daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            wiring.worker.stop()

    def _catch_up(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                catch_up(self._wiring.intake)
            except Exception as error:
                log.error("The check for missed events failed: %s", describe(error))
            stop.wait(self._wiring.settings.caretaker_sweep_seconds)
