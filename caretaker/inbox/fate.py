"""What has become of a decision, in the words of its row."""

from typing import NamedTuple

from caretaker.domain.record.decision import left_undone
from caretaker.domain.record.record import Record
from caretaker.inbox.journal import Progress


class Fate(NamedTuple):
    word: str = ""
    why: str = ""

    @property
    def is_done(self) -> bool:
        """Whether it needs the maintainer no more."""
        return self.word in ("accepted", "sent", "rehearsed", "skipped")


def fate_of(progress: Progress, record: Record | None) -> Fate:
    if progress.step in ("accepted", "storing"):
        return Fate("waiting" if progress.remark else "accepted", progress.remark)
    if progress.step != "stored" or record is None:
        return Fate("" if progress.step == "open" else progress.step, progress.remark)
    ours = record.caretaker
    if record.undelivered:
        why = ours.delivery_error or progress.remark
        return Fate("waiting" if why else "accepted", why)
    if ours.decided is None:
        return Fate("refused", str(record.error or "The report or the code has changed, so it needs a new triage."))
    if ours.held and progress.stored.approve:
        return Fate("refused", ours.held)
    remarks, states = left_undone(record), {action.kind: action.state for action in ours.actions}
    dropped = {kind for kind, state in states.items() if state == "dropped"}
    is_refused = bool(dropped) and (dropped == states.keys() or not dropped.isdisjoint(("COMMENT", "READY", "CLOSE")))
    if ours.decided.is_rehearsal:
        return Fate("rehearsed", " ".join(remarks))
    if states.get("READY") == "written":
        remarks.append("The plan is in the outbox, since CARETAKER_HANDOFF names no coding agent.")
    if "published" in states.values():
        remarks.append("It is published, for the relay to apply.")
    return Fate("refused" if is_refused else "sent", " ".join(remarks))
