"""What a maintainer can do in the inbox, and how its list is kept up to date."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.issue import Issue
from caretaker.domain.record.decision import Refused
from caretaker.domain.record.waiting import Group
from caretaker.inbox.board import Board
from caretaker.inbox.choice import Choice
from caretaker.inbox.item import Comment, Item, round_of, triaged_again
from caretaker.inbox.outgoing import Outgoing
from caretaker.inbox.sender import Sender


class Inbox:
    def __init__(
        self,
        items: Iterable[Item],
        board: Board,
        sender: Sender,
        triage: Callable[[Item, str], SavedTriage],
        list_again: Callable[[], Iterator[Item]] | None,
        read_thread: Callable[[Issue], list[Comment]] | None,
        undo_seconds: float,
    ) -> None:
        self.board, self.sender, self.outgoing = board, sender, Outgoing(board, sender)
        self._triage, self._list_again, self._undo_seconds = triage, list_again, undo_seconds
        self._read_thread, self._threads_read = read_thread, set[tuple[str, str]]()
        self._triaging_slots = threading.Semaphore(2)
        self._listed_at, self.is_listing, self.problem = float("-inf"), False, ""
        for item in items:
            self._take_in(item)

    def edit(self, key: str, changes: Choice) -> None:
        """Keep the fields that `changes` sets. Another tab may have set the others."""
        with self.board.lock:
            self._require_unlocked(key)
            choice = self.board.progress(key).choice
            self.board.note(key, choice=choice.model_copy(update=changes.model_dump(exclude_unset=True)))

    def accept(self, key: str, stamp: str, choice: Choice | None = None) -> None:
        """Queue the decision, if the issue and the choice are what the page showed."""
        with self.board.lock:
            self._require_unlocked(key)
            self._require_at_rest(key)
            if key in self.board.triaging:
                raise Refused("Triage has not finished.")
            if (row := self.board.row(key)).item.stamp != stamp or choice not in (None, row.choice):
                raise Refused("It has changed since it was shown. Look at it again.")
            actions, refusal = self.sender.preview(row.item, row.choice)
            if refusal:
                raise Refused(refusal)
            self.board.note(key, step="accepted", promise=self.sender.promise(row.item, actions), remark="")
            self.outgoing.add(key, self._undo_seconds)

    def skip(self, key: str) -> None:
        with self.board.lock:
            self._require_at_rest(key)
            if (row := self.board.row(key)).fate.word in ("sent", "rehearsed"):
                raise Refused("It has been sent already.")
            self.board.put(
                self.sender.withdraw(row.item) if row.item.has_unsent else row.item, step="skipped", remark=""
            )
            self.outgoing.due.pop(key, None)

    def undo(self, key: str) -> None:
        with self.board.lock:
            if self.board.progress(key).step not in ("accepted", "skipped") or self.outgoing.under_way == key:
                raise Refused("It is too late to undo. Change it on GitHub, or decide again here.")
            self.board.note(key, step="stored" if self.board.items[key].has_unsent else "open", remark="")
            if not self.board.items[key].has_unsent:
                self.outgoing.due.pop(key, None)

    def triage_again(self, key: str) -> None:
        with self.board.lock:
            self._require_unlocked(key)
            if self.board.items[key].has_unsent:
                raise Refused("An earlier decision is still to be sent. Skip the issue first, which withdraws that.")
            if key not in self.board.triaging:
                self.board.triaging.add(key)
                self.board.note(key, step="open")
                threading.Thread(target=self._run_triage, args=[key], daemon=True).start()

    def look_at(self, key: str) -> None:
        """Get what the issue lacks, its triage or a run's whole thread, now that the maintainer has come to it."""
        with self.board.lock:
            if (row := self.board.row(key)).item.is_untriaged and not (row.fate.word or row.item.has_unsent):
                self.triage_again(key)
            if self._read_thread and (shown := (key, row.item.stamp)) not in self._threads_read:
                self._threads_read.add(shown)
                threading.Thread(target=self._add_thread, args=[self._read_thread, row.item], daemon=True).start()

    def refresh(self, if_older_than: float) -> None:
        """Bring the list into line with the store and GitHub, in the background."""
        with self.board.lock:
            if self._list_again and not self.is_listing and time.monotonic() - self._listed_at > if_older_than:
                self.is_listing = True
                threading.Thread(
                    target=self._run_refresh, args=[self._list_again, self.board.version], daemon=True
                ).start()

    def _run_triage(self, key: str) -> None:
        board, item = self.board, self.board.items[key]
        entry, failure = board.progress(key).triage, ""
        try:
            with self._triaging_slots:
                entry = self._triage(item := self.sender.fetch_again(item), board.progress(key).choice.hint)
            item = triaged_again(item, entry)
        except Exception as error:
            failure = f"Triage failed. {self.sender.explain(error)}"
            if item.is_untriaged:
                failed = replace(item.proposal, entry=item.entry.model_copy(update={"error": failure}))
                item = replace(item, proposal=failed, group=Group.FAILURES)
        with board.lock:
            board.triaging.discard(key)
            step = "skipped" if board.progress(key).step == "skipped" else "refused" if failure else "open"
            board.put(item, step=step, remark=failure, seen=item.issue, triage=entry)

    def _add_thread(self, read_thread: Callable[[Issue], list[Comment]], item: Item) -> None:
        with suppress(CaretakerError):  # the run has the replies that triage read
            if thread := read_thread(item.issue):
                with self.board.lock:
                    self.board.put(replace(self.board.items[item.key], thread=thread))

    def _run_refresh(self, list_again: Callable[[], Iterator[Item]], started: int) -> None:
        board, listed, taken_in = self.board, set[str](), dict[str, int]()

        def is_untouched(key: str) -> bool:
            is_busy = key in board.triaging or key == self.outgoing.under_way
            return board.changed_at.get(key, 0) <= taken_in.get(key, started) and not is_busy

        try:
            for item in list_again():
                with board.lock:
                    listed.add(item.key)
                    if is_untouched(item.key):
                        self._take_in(item)
                        taken_in[item.key] = board.version
            with board.lock:
                for key in filter(is_untouched, board.items.keys() - listed):
                    board.put(replace(board.items[key], group=None))
            self.problem = ""
        except Exception as error:
            self.problem = f"The list could not be checked against GitHub. {self.sender.explain(error)}"
        self._listed_at, self.is_listing = time.monotonic(), False

    def _take_in(self, item: Item) -> None:
        """Add or replace an item, and go on from where the maintainer had got with it."""
        board, key, progress = self.board, item.key, self.board.progress(item.key)
        # A run is cleared once. Elsewhere, a new start brings back what still waits, and forgets an old failure.
        is_sent = progress.step == "stored" and not item.has_unsent
        is_over = item.group and (is_sent or (progress.step == "refused" and not progress.triage))
        if self._list_again and is_over and key not in board.items:
            board.put(item, step="open", remark="", triage=None)
            return
        if progress.step == "storing" and round_of(item.record) != progress.replaces:
            board.put(item, step="stored", stored=progress.choice)
        elif key not in board.journal.latest or progress.origin == item.origin:
            item = replace(item, issue=progress.seen) if progress.seen and not self._list_again else item
            item = triaged_again(item, progress.triage) if progress.triage else item
            board.put(self.sender.as_recorded(item) if is_sent and item.is_from_marks and item.record else item)
        elif progress.step in ("accepted", "storing"):
            board.put(item, step="changed", remark="It has changed, so nothing was sent.", seen=None, triage=None)
        else:
            board.put(item, step="open", remark="", seen=None, triage=None)
        if board.progress(key).step == "storing":
            board.note(key, step="accepted")
        if (step := board.progress(key).step) == "accepted" or (step == "stored" and item.has_unsent):
            self.outgoing.due.setdefault(key, time.monotonic() + self._undo_seconds)
        else:
            self.outgoing.due.pop(key, None)

    def _require_unlocked(self, key: str) -> None:
        if self.board.row(key).is_locked:
            raise Refused("Its decision is on its way. Undo that first.")

    def _require_at_rest(self, key: str) -> None:
        if self.outgoing.under_way == key:
            raise Refused("It is being sent just now.")
