"""Make files that only their owner can read, replace them whole, and clear away what was left behind."""

import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory, gettempdir
from typing import BinaryIO

from caretaker.domain.text.encoding import encode

HOUR, DAY = 3600, 86_400
UNUSED_CACHE_SECONDS = 30 * DAY
_DRAFT, _SCRATCH = ".caretaker-draft-", "caretaker-scratch-"


def make_private_folder(folder: Path) -> None:
    """Create a folder and any missing parents. One that exists is left as it is, since it may be shared."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(0o700, exist_ok=True)


def open_private(path: Path) -> BinaryIO:
    """Open a file to read and append, creating it and its folder if need be."""
    make_private_folder(path.parent)
    return open(path, "a+b", opener=_private)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def make_private(paths: Iterable[Path]) -> None:
    """Take away other users' access, where the path exists and its file system allows it."""
    for path in paths:
        with suppress(OSError):
            if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077 and not path.is_symlink():
                path.chmod(mode & ~0o077)


@contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[BinaryIO]:
    """Write a file in one step: a reader never sees half of it, and a failure leaves the old one as it was.

    A file that exists keeps its permissions.
    """
    with naming(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout
            with path.open("wb") as device:
                yield device
            return
        path = path.resolve()
        if private:
            make_private_folder(path.parent)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
        remove_older(path.parent.glob(f"{_DRAFT}*"), HOUR)
        draft = path.with_name(f"{_DRAFT}{token_hex(8)}")
        try:
            with open(draft, "xb", opener=_private if private else None) as file:
                with suppress(OSError):
                    shutil.copymode(path, draft)
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def append_line(file: BinaryIO, message: object) -> None:
    """Add a line of JSON: the whole of it, or none."""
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


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in an error, which a failed write leaves out."""
    try:
        yield
    except OSError as error:
        if error.errno and (not error.filename or _DRAFT in str(error.filename)):
            error.filename = str(path)
        raise


def scratch_folder() -> TemporaryDirectory[str]:
    """A temporary folder. Any that has not changed for a day is taken for a killed process's, and removed."""
    remove_older(Path(gettempdir()).glob(f"{_SCRATCH}*"), DAY)
    return TemporaryDirectory(prefix=_SCRATCH, ignore_cleanup_errors=True)


def mark_used(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


def remove_older(paths: Iterable[Path], seconds: float) -> None:
    """Remove the files and folders that have not changed for so long. Another process may be doing the same."""
    for path in list(paths):
        with suppress(OSError):
            facts = path.lstat()
            if time.time() - facts.st_mtime < seconds:
                continue
            if stat.S_ISDIR(facts.st_mode):
                shutil.rmtree(path)
            else:
                path.unlink()
