"""The decisions that wait to be sent: first for their time to be undone, and after a failure for another try."""

import time

from caretaker.domain.errors import NotFound, SetupError, Unavailable
from caretaker.inbox.board import Board
from caretaker.inbox.item import round_of, what_changed
from caretaker.inbox.sender import Sender

_PATIENCE_SECONDS = 10


class Outgoing:
    def __init__(self, board: Board, sender: Sender) -> None:
        self._board, self._sender = board, sender
        self.due: dict[str, float] = {}
        self._is_stopped, self.under_way = False, ""
        """The key of the one that is being sent just now."""

    def add(self, key: str, seconds: float) -> None:
        self.due[key] = time.monotonic() + seconds

    def send_forever(self) -> None:
        while not self._is_stopped:
            if not self.send_next(time.monotonic()):
                time.sleep(0.1)

    def stop(self) -> int:
        """Let the one under way finish, within reason. Returns how many are left."""
        self._is_stopped, deadline = True, time.monotonic() + _PATIENCE_SECONDS
        while self.under_way and time.monotonic() < deadline:
            time.sleep(0.1)
        return len({*self.due, self.under_way} - {""})

    def send_next(self, now: float) -> bool:
        """Send the decision that has been due for longest. False if none is due."""
        board = self._board
        with board.lock:
            key = min(self.due, key=self.due.__getitem__, default="")
            if not key or self.due[key] > now:
                return False
            del self.due[key]
            self.under_way = key
        try:
            if board.progress(key).step == "stored" or self._store(key):
                self._deliver(key)
        except Exception as error:
            why, is_stored = self._sender.explain(error), board.progress(key).step == "stored"
            if is_stored or (isinstance(error, Unavailable | SetupError) and not isinstance(error, NotFound)):
                self._try_later(key, getattr(error, "retry_after", 0))
                board.note(key, step="stored" if is_stored else "accepted", remark=why)
            else:
                board.note(key, step="refused", remark=why)
        finally:
            self.under_way = ""
        return True

    def _store(self, key: str) -> bool:
        """Store the decision, unless it would no longer do just what was accepted."""
        board, before, progress = self._board, self._board.items[key], self._board.progress(key)
        board.put(item := self._sender.fetch_again(before), step="storing", replaces=round_of(item.record))
        promise = self._sender.promise(item, self._sender.preview(item, progress.choice)[0])
        if promise != progress.promise and item.issue.is_open and not item.issue.is_locked:
            remark = f"{what_changed(before, item)} Nothing was sent, so look at it again."
            board.note(key, step="changed", remark=remark, seen=item.issue)
            return False
        item = self._sender.store(item, progress.choice)
        triage = progress.triage if item.is_from_marks else None
        board.put(item, step="stored", stored=progress.choice, remark="", seen=None, triage=triage)
        return True

    def _deliver(self, key: str) -> None:
        board = self._board
        item = self._sender.deliver(board.items[key])
        with board.lock:
            board.put(item, remark="")
            if item.record and item.record.undelivered:
                self._try_later(key, 0)

    def _try_later(self, key: str, at_least: float) -> None:
        self.add(key, max(at_least, self._sender.intake.timing.retry.total_seconds(), 1))
