"""The inbox while it is open: its items, what the maintainer has done with each, and the work that follows."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from caretaker.backlog.proposals import propose
from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.errors import CaretakerError, NotFound, SetupError, Unavailable, describe
from caretaker.domain.record.decision import Refused
from caretaker.domain.record.record import Action
from caretaker.domain.record.waiting import Group
from caretaker.domain.text.secrets import mask
from caretaker.inbox.choice import Choice, Form
from caretaker.inbox.fate import Fate, fate_of
from caretaker.inbox.item import Item, triaged_again, what_changed
from caretaker.inbox.journal import Journal, Progress
from caretaker.inbox.sender import Sender

log = logging.getLogger(__name__)

_ON_ITS_WAY = ("accepted", "sending")


class Row(NamedTuple):
    item: Item
    fate: Fate = Fate()
    choice: Choice = Choice()
    is_locked: bool = False
    """Its decision is on its way, so it can be undone but not edited."""


class Inbox:
    def __init__(
        self,
        items: Iterable[Item],
        journal: Journal,
        sender: Sender,
        triage: Callable[[Item, str], SavedTriage],
        ask_github: Callable[[], Iterator[Item]] | None,
        undo_seconds: float,
    ) -> None:
        self.undo_seconds = undo_seconds
        self._journal, self._sender, self._triage, self._ask_github = journal, sender, triage, ask_github
        self._lock, self._triaging_slots = threading.RLock(), threading.Semaphore(2)
        self._items: dict[str, Item] = {}
        self._due: dict[str, float] = {}
        """When each decision is next to be sent."""
        self._triaging: set[str] = set()
        self._changed_at: dict[str, int] = {}
        self.version = 0
        self._asked_at, self.is_asking, self.problem = float("-inf"), False, ""
        for item in items:
            self._take_in(item)

    def rows(self, since: int = 0) -> tuple[int, list[Row]]:
        """The present version, and the rows that have changed since an earlier one."""
        with self._lock:
            return self.version, [self.row(key) for key, version in self._changed_at.items() if version > since]

    def row(self, key: str) -> Row:
        with self._lock:
            if key not in self._items:
                raise Refused("This inbox has no such issue. Reload the page.")
            item, progress = self._items[key], self._progress(key)
            fate = Fate("triaging") if key in self._triaging else fate_of(progress, item.record)
            return Row(item, fate, progress.choice, progress.step in _ON_ITS_WAY)

    def preview(self, row: Row) -> tuple[list[Action], str]:
        if not row.item.issue.ref.number:
            return [], "It has not been filed, so there is nowhere to send anything."
        return Form(row.item, row.choice).preview(self._sender.intake.records.now(), self._sender.to_outbox)

    def edit(self, key: str, choice: Choice) -> None:
        with self._lock:
            self._require_idle(key, or_accepted=False)
            self._write(key, choice=choice)

    def accept(self, key: str, shown: str) -> None:
        with self._lock:
            self._require_idle(key, or_accepted=False)
            if (row := self.row(key)).item.stamp != shown or key in self._triaging:
                raise Refused("It has changed since it was shown. Look at it again.")
            if refusal := self.preview(row)[1]:
                raise Refused(refusal)
            self._write(key, step="accepted", shown=shown, remark="")
            self._due[key] = time.monotonic() + self.undo_seconds

    def skip(self, key: str) -> None:
        with self._lock:
            self._require_idle(key, or_accepted=True)
            item = self._items[key]
            if item.record and item.record.caretaker.decided and item.record.undelivered:
                self._items[key] = replace(self._sender.withdraw(item), group=item.group)
            elif self.row(key).fate.word in ("sent", "rehearsed"):
                raise Refused("It has been sent already.")
            self._due.pop(key, None)
            self._write(key, step="skipped", remark="")

    def undo(self, key: str) -> None:
        with self._lock:
            if self._progress(key).step not in ("accepted", "skipped"):
                raise Refused("It is too late to undo. Change it on GitHub, or decide again here.")
            self._due.pop(key, None)
            self._write(key, step="open", remark="")

    def triage_again(self, key: str) -> None:
        with self._lock:
            self._require_idle(key, or_accepted=False)
            if key not in self._triaging:
                self._triaging.add(key)
                self._touch(key)
                threading.Thread(target=self._run_triage, args=[key], daemon=True).start()

    def look_at(self, key: str) -> None:
        """Triage an issue that has not been, now that the maintainer has come to it."""
        with self._lock:
            if self.row(key).item.is_untriaged and self._progress(key).step == "open":
                self.triage_again(key)

    def refresh(self, if_older_than: float) -> None:
        """Bring the list into line with the store and GitHub, in the background."""
        with self._lock:
            if self._ask_github and not self.is_asking and time.monotonic() - self._asked_at > if_older_than:
                self.is_asking = True
                threading.Thread(target=self._run_refresh, args=[self._ask_github, self.version], daemon=True).start()

    @property
    def unsent(self) -> int:
        return len(self._due)

    def send_forever(self) -> None:
        while True:
            with self._lock:
                key = min(self._due, key=self._due.__getitem__, default="")
                if is_due := bool(key) and self._due[key] <= time.monotonic():
                    del self._due[key]
                    is_new = self._progress(key).step == "accepted"
            if is_due:
                self._send(key, is_new)
            else:
                time.sleep(0.1)

    def _send(self, key: str, is_new: bool) -> None:
        try:
            if not is_new or self._store(key):
                item = self._sender.deliver(self._items[key])
                with self._lock:
                    self._items[key] = item
                    self._write(key, step="stored", remark="", **({} if item.for_action else {"triage": None}))
                    if item.record and item.record.undelivered:
                        self._try_later(key, 0)
        except Exception as error:
            with self._lock:
                why, is_stored = self._explain(error), self._progress(key).step == "stored"
                if is_stored or (isinstance(error, Unavailable | SetupError) and not isinstance(error, NotFound)):
                    self._write(key, step="stored" if is_stored else "accepted", remark=why)
                    self._try_later(key, getattr(error, "retry_after", 0))
                else:
                    self._write(key, step="refused", remark=why)

    def _store(self, key: str) -> bool:
        """Store the decision, unless it has been undone or the issue has to be shown again."""
        with self._lock:
            if (progress := self._progress(key)).step != "accepted" or key in self._due:
                return False
            self._write(key, step="sending")
        before = self._items[key]
        self._items[key] = item = self._sender.look_again(before)
        if item.stamp != progress.shown and item.issue.is_open and not item.issue.is_locked:
            what = what_changed(before.issue, item.issue)
            remark = f"Its {what} changed on GitHub." if what else "It has changed since you accepted it."
            self._write(key, step="changed", remark=f"{remark} Nothing was sent, so look at it again.")
            return False
        self._sender.store(item, progress.choice)
        self._write(key, step="stored")
        return True

    def _try_later(self, key: str, at_least: float) -> None:
        self._due[key] = time.monotonic() + max(at_least, self._sender.intake.timing.retry.total_seconds(), 1)

    def _run_triage(self, key: str) -> None:
        changes: dict[str, Any]
        try:
            with self._triaging_slots:
                item = self._sender.look_again(self._items[key])
                entry = self._triage(item, self._progress(key).choice.hint)
            item, changes = _with_triage(item, entry), {"triage": entry, "step": "open", "remark": ""}
        except Exception as error:
            item, changes = self._items[key], {"step": "refused", "remark": f"Triage failed. {self._explain(error)}"}
            if item.is_untriaged:
                failed = replace(item.proposal, entry=item.entry.model_copy(update={"error": changes["remark"]}))
                item = replace(item, proposal=failed, group=Group.FAILURES)
        with self._lock:
            self._items[key] = item
            self._triaging.discard(key)
            self._write(key, **changes | ({"step": "skipped"} if self._progress(key).step == "skipped" else {}))

    def _run_refresh(self, ask_github: Callable[[], Iterator[Item]], started: int) -> None:
        def is_untouched(key: str) -> bool:
            is_busy = key in self._triaging or (key in self._items and self._progress(key).step == "sending")
            return self._changed_at.get(key, 0) <= taken_in.get(key, started) and not is_busy

        try:
            listed, taken_in, self.problem = set[str](), dict[str, int](), ""
            for item in ask_github():
                with self._lock:
                    listed.add(item.key)
                    if is_untouched(item.key):
                        self._take_in(item)
                        taken_in[item.key] = self.version
            with self._lock:
                for key in filter(is_untouched, self._items.keys() - listed):
                    self._items[key] = replace(self._items[key], group=None)
                    self._touch(key)
        except Exception as error:
            self.problem = f"The list could not be checked against GitHub. {self._explain(error)}"
        self._asked_at, self.is_asking = time.monotonic(), False

    def _take_in(self, item: Item) -> None:
        """Add or replace an item, and go on from where the maintainer had got with it."""
        key, progress = item.key, self._journal.latest.get(item.key)
        if item.for_action:
            item = replace(item, record=self._sender.intake.records.get(item.issue.ref))
        self._items[key] = item
        self._touch(key)
        if progress is None:
            return
        was_stored = progress.step == "sending" and item.record and item.record.caretaker.decided
        if progress.origin == item.origin:
            self._items[key] = _with_triage(item, progress.triage) if progress.triage else item
            if progress.step == "sending":
                self._write(key, step="accepted")
        elif was_stored:
            self._write(key, step="stored", triage=None)
        elif progress.step == "stored":
            self._journal.write(Progress(issue=key, origin=item.origin))
        else:
            step = "changed" if progress.step in _ON_ITS_WAY else "open"
            remark = "It has changed since you accepted it, so nothing was sent." if step == "changed" else ""
            self._write(key, step=step, remark=remark, triage=None)
        if (step := self._progress(key).step) == "accepted" or (
            step == "stored" and item.record and item.record.undelivered
        ):
            self._due.setdefault(key, time.monotonic() + self.undo_seconds)

    def _require_idle(self, key: str, or_accepted: bool) -> None:
        if self.row(key).is_locked and not (or_accepted and self._progress(key).step == "accepted"):
            raise Refused("Its decision is on its way. Undo that first.")

    def _progress(self, key: str) -> Progress:
        return self._journal.latest.get(key) or Progress(issue=key, origin="")

    def _write(self, key: str, **changes: Any) -> None:
        with self._lock:
            self._journal.write(self._progress(key).model_copy(update=changes | {"origin": self._items[key].origin}))
            self._touch(key)

    def _touch(self, key: str) -> None:
        self.version += 1
        self._changed_at[key] = self.version

    def _explain(self, error: Exception) -> str:
        if not isinstance(error, CaretakerError | OSError):
            log.error("%s", describe(error), exc_info=error)
        return mask(describe(error), self._sender.courier.secrets)[:2000]


def _with_triage(item: Item, entry: SavedTriage) -> Item:
    return triaged_again(item, propose(entry, item.proposal.config, item.proposal.operator))
