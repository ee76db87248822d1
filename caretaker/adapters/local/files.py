"""Messages and traces on the local disk."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from caretaker.disk.files import HOUR, make_private, naming, open_private, replacing
from caretaker.domain.record.record import Document
from caretaker.domain.text.encoding import encode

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


def append_line(file: BinaryIO, message: Document) -> None:
    """Add the whole line, or none of it."""
    line = encode(message) + b"\n"
    if size := file.seek(0, os.SEEK_END):
        # A crash can leave half a line, which must not swallow this one.
        file.seek(-1, os.SEEK_END)
        line = line if file.read(1) == b"\n" else b"\n" + line
    with naming(Path(file.name)):
        try:
            # Past the file's buffer, which would try a failed write again when it is closed.
            while line:
                line = line[os.write(file.fileno(), line) :]
            os.fsync(file.fileno())
        except OSError:
            os.ftruncate(file.fileno(), size)
            raise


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
