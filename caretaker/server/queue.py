"""See that the work which the webhook stores gets done: by threads here, or by jobs in the cloud."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from caretaker.domain.errors import CaretakerError, describe
from caretaker.domain.issue.payload import write_payload
from caretaker.domain.record.record import Record
from caretaker.setup.wiring import Wiring
from caretaker.worker.intake import Intake
from caretaker.worker.missed import catch_up
from caretaker.worker.ports import Publisher
from caretaker.worker.sweep import Sweeper
from caretaker.worker.worker import Worker

log = logging.getLogger(__name__)


@dataclass
class JobQueue:
    """Starts a job for each event, by publishing it to a topic."""

    intake: Intake
    topic: Publisher

    def start(self, record: Record, event: str) -> None:
        try:
            if record.caretaker.issue:
                self.topic.publish(write_payload(record.caretaker.issue, event))
        except CaretakerError as error:
            log.error("%s is stored but not started, and is left to the sweep: %s", record.ref, error)

    @contextmanager
    def working(self) -> Iterator[None]:
        try:
            self.intake.switch_on()
        except CaretakerError as error:
            # A new account's roles take minutes to arrive, and a crash here would fail the deployment.
            log.error("%s", error)
        yield


class ThreadQueue:
    """Works the store on this machine, and looks for missed events, for as long as `working` lasts."""

    def __init__(self, intake: Intake, worker: Worker, threads: int, catch_up_seconds: float) -> None:
        self.intake, self._worker, self._catch_up_seconds = intake, worker, catch_up_seconds
        self._sweeper = Sweeper(intake.records, worker.work, threads)

    def start(self, record: Record, event: str) -> None:
        self._sweeper.wake()

    @contextmanager
    def working(self) -> Iterator[None]:
        self.intake.switch_on()
        stop = threading.Event()
        threading.Thread(target=self._sweeper.run_until, args=[stop], daemon=True).start()
        threading.Thread(target=self._catch_up, args=[stop], daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            self._worker.stop()

    def _catch_up(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                catch_up(self.intake)
            except Exception as error:
                log.error("The check for missed events failed: %s", describe(error))
            stop.wait(self._catch_up_seconds)


def queue_for(wiring: Wiring) -> JobQueue | ThreadQueue:
    settings, repositories = wiring.settings, wiring.settings.require_repositories()
    if settings.project_id:
        return JobQueue(topic=wiring.topic("TOPIC_ID"), intake=wiring.intake)
    wiring.require_checkout_of(repositories)
    return ThreadQueue(wiring.intake, wiring.worker, settings.caretaker_workers, settings.caretaker_sweep_seconds)
