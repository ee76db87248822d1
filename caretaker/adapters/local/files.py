"""Messages and traces on the local disk."""

import time
from contextlib import suppress
from pathlib import Path

from caretaker.disk.files import HOUR, append_line, make_private, open_private, replacing
from caretaker.domain.record.record import Document

_KEPT_TRACE_BYTES = 100_000_000
# As the worker names them. The folder may hold other programs' files too.
_TRACES = "*/*/[0-9]*/????????T??????Z-*.json"


class JsonLines:
    """An append-only file that several processes may share."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def publish(self, message: Document) -> None:
        from filelock import lock_descriptor

        with open_private(self.path) as file:
            lock_descriptor(file.fileno())
            append_line(file, message)


class TraceFolder:
    """Keeps the newest traces, up to a total size."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, name: str, data: bytes) -> None:
        self._prune_hourly()
        with replacing(self._folder / name) as file:
            file.write(data)

    def read(self, name: str) -> bytes | None:
        try:
            return (self._folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def _prune_hourly(self) -> None:
        # The time is kept on disk because each job is a new process.
        stamp = self._folder / ".pruned"
        with suppress(OSError):
            if stamp.exists() and time.time() - stamp.stat().st_mtime < HOUR:
                return
            stamp.touch(0o600)
        newest_first = sorted(self._folder.glob(_TRACES), key=lambda trace: trace.name, reverse=True)
        make_private(newest_first)
        total = 0
        for trace in newest_first:
            with suppress(OSError):
                total += trace.stat().st_size
                if total > _KEPT_TRACE_BYTES:
                    trace.unlink()
                    trace.parent.rmdir()
