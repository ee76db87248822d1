"""The inbox's items and how far the maintainer has got with each. The page and the work behind it share this."""

import threading
from typing import Any, NamedTuple

from caretaker.domain.record.decision import Refused
from caretaker.inbox.choice import Choice
from caretaker.inbox.fate import Fate, fate_of
from caretaker.inbox.item import Item
from caretaker.inbox.journal import Journal, Progress


class Row(NamedTuple):
    item: Item
    fate: Fate = Fate()
    choice: Choice = Choice()
    is_locked: bool = False
    """Its decision is on its way, so it can be undone but not edited."""


class Board:
    def __init__(self, journal: Journal) -> None:
        self.journal, self.lock = journal, threading.RLock()
        self.items: dict[str, Item] = {}
        self.triaging: set[str] = set()
        self.version = 0
        self.changed_at: dict[str, int] = {}

    def rows(self, since: int = 0) -> tuple[int, list[Row]]:
        """The present version, and the rows that have changed since an earlier one."""
        with self.lock:
            return self.version, [self.row(key) for key, version in self.changed_at.items() if version > since]

    def row(self, key: str) -> Row:
        with self.lock:
            if key not in self.items:
                raise Refused("This inbox has no such issue. Reload the page.")
            item, progress = self.items[key], self.progress(key)
            fate = Fate("triaging") if key in self.triaging else fate_of(progress, item.record)
            return Row(item, fate, progress.choice, progress.step in ("accepted", "storing"))

    def progress(self, key: str) -> Progress:
        return self.journal.latest.get(key) or Progress(issue=key, origin="")

    def put(self, item: Item, **progress: Any) -> None:
        """Show the item as it is now, and write down any change in the maintainer's progress with it."""
        with self.lock:
            before = self.progress(item.key)
            if progress := _forgetting_what_was_sent(before, item) | progress:
                self.journal.write(before.model_copy(update=progress | {"origin": item.origin}))
            self.version += 1
            self.items[item.key], self.changed_at[item.key] = item, self.version

    def note(self, key: str, **progress: Any) -> None:
        with self.lock:
            self.put(self.items[key], **progress)


def _forgetting_what_was_sent(progress: Progress, item: Item) -> dict[str, Any]:
    """Clear a choice once it has gone, whoever sent it, or the next decision would send its edits again."""
    sent, blank = progress.stored, Choice(approve=progress.stored.approve)
    if progress.step != "stored" or item.has_unsent or sent == blank:
        return {}
    is_over = item.origin != progress.origin or fate_of(progress, item.record).is_done
    edits_since = {name: value for name, value in progress.choice if value != getattr(sent, name)}
    return {"choice": blank.model_copy(update=edits_since), "stored": blank} if is_over else {}
