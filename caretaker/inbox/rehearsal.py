"""A rehearsal works on a store of its own, so that it changes nothing."""

from collections.abc import Iterable

from caretaker.domain.record.record import Record
from caretaker.worker.records import Records


def only_writes_outbox(records: Iterable[Record]) -> bool:
    """Whether these are a server's whose own actions go to the outbox, so that deciding there is no rehearsal."""
    states = {action.state for record in records for action in record.caretaker.actions}
    return states <= {"written", "dropped"}


def copy_of(real: Record, rehearsal: Records) -> Record:
    """The record's copy, which follows it until it is decided on."""

    def follow(copy: Record) -> None:
        if not (copy.caretaker.decided and copy.caretaker.decided.is_rehearsal):
            for name, value in real.model_copy(deep=True):
                setattr(copy, name, value)

    return rehearsal.change(real.ref, follow, create=True)[0]
