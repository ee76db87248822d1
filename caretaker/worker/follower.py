"""Look at what has become of a record's hand-overs."""

import logging
from dataclasses import dataclass
from functools import partial

from caretaker.domain.errors import CaretakerError
from caretaker.domain.record import following
from caretaker.domain.record.messages import pointer_to
from caretaker.domain.record.record import Handover, Record
from caretaker.worker.ports import CodingAgent, Publisher
from caretaker.worker.records import Records

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Follower:
    """Asks GitHub, or has the relay ask, since the job holds no key for that. With neither, following ends."""

    records: Records
    agent: CodingAgent | None = None
    relay: Publisher | None = None

    def look_at_due(self, record: Record) -> None:
        for handover in record.caretaker.handovers:
            if handover.look_at and handover.look_at <= self.records.now():
                self.look_at(record, handover)

    def look_at(self, record: Record, handover: Handover) -> None:
        ref, seen = record.ref, handover
        if not (self.agent or self.relay):
            self.records.change(ref, partial(following.stop, event_id=handover.event_id))
            return
        try:
            if self.agent:
                seen = self.agent.look(ref, handover)
            elif self.relay:
                self.relay.publish(pointer_to(ref, handover.event_id))
        except CaretakerError as error:
            log.warning("The hand-over of %s could not be followed: %s", ref, error, extra={"issue": ref})
        self.records.change(ref, partial(following.update, before=handover, after=seen, now=self.records.now()))
