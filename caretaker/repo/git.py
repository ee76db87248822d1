"""Run git without letting a repository's own configuration start a program."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from caretaker.domain.errors import CaretakerError, no_room_for

_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "log.showSignature=false",
    # A container often mounts a checkout that another user owns.
    "safe.directory=*",
    "safe.bareRepository=all",
)
# Set inside git hooks, where they would point every command at the caller's repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# A partial clone would otherwise fetch what it lacks from its remote.
LOCAL_ONLY = {"GIT_ALLOW_PROTOCOL": "none", "GIT_LITERAL_PATHSPECS": "1"}
# A file in each cached clone. A reader that meets damage removes it, and the next fetch then checks every object.
SOUND_MARK = "caretaker-sound"
_NO_ROOM = re.compile(rb"(?m)^(?!remote:).*(?:No space left on device|Out of diskspace|[Qq]uota exceeded)")


class GitError(CaretakerError):
    pass


class GitRefused(GitError):
    """git ran to its end, and reported a failure."""


class GitOutOfRoom(GitError):
    """The disk is full, which says nothing about the repository or the server."""


def is_git_dir(folder: Path) -> bool:
    """Whether this holds git's own files: a bare clone, or the .git of another."""
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir() and (folder / "refs").is_dir()


def _command(directory: Path, args: Sequence[str]) -> list[str]:
    return ["git", "-C", str(directory), *(part for setting in _SETTINGS for part in ("-c", setting)), *args]


def _environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    return {**inherited, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **(extra or {})}


def git(
    directory: Path, *args: str, env: Mapping[str, str] | None = None, timeout: float = 120, stdin: str = ""
) -> str:
    try:
        done = subprocess.run(
            _command(directory, args), capture_output=True, input=stdin.encode(), env=_environment(env), timeout=timeout
        )
    except FileNotFoundError:
        raise GitError("git is not installed. Install it and put it on PATH.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {args[0]} took more than {timeout:.0f} s") from None
    if done.returncode:
        if _NO_ROOM.search(done.stderr):
            raise GitOutOfRoom(no_room_for(f"git's work on {directory}"))
        said = done.stderr.decode(errors="replace").strip().splitlines()
        raise GitRefused(f"git {args[0]} failed: {said[-1] if said else done.returncode}")
    return done.stdout.decode(errors="replace")


def blobs(directory: Path, ids: Sequence[str]) -> Iterator[bytes | None]:
    """Stream the objects' contents in order, with None for one that the clone lacks."""
    with subprocess.Popen(
        _command(directory, ("cat-file", "--batch", "--buffer")),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=_environment(),
    ) as process:
        requests, answers = process.stdin, process.stdout
        assert requests
        assert answers

        def ask() -> None:
            with suppress(OSError, ValueError), requests:
                requests.write("".join(f"{id_}\n" for id_ in ids).encode())

        # Both pipes are bounded, so one thread writing and then reading would block.
        asking = threading.Thread(target=ask, daemon=True)
        asking.start()
        try:
            for _ in ids:
                header = answers.readline().split()
                size = int(header[2]) + 1 if len(header) == 3 else 0
                data = answers.read(size)
                if not header or len(data) < size:
                    raise GitError("git cat-file stopped before it had given every file")
                yield data[:-1] if size else None
        finally:
            process.kill()
            asking.join()


def start_git(directory: Path, *args: str, env: Mapping[str, str], stdin: str) -> subprocess.Popen[bytes]:
    """For work in the background. The caller ends the process."""
    process = subprocess.Popen(
        _command(directory, args),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=_environment(env),
    )
    assert process.stdin
    with suppress(OSError), process.stdin:
        process.stdin.write(stdin.encode())
    return process


def git_until(directory: Path, *args: str, env: Mapping[str, str], seconds: float) -> tuple[str, bool]:
    """What git has written when it ends or the time is up, and whether it ended well."""
    try:
        command, variables = _command(directory, args), _environment({**env, "GIT_FLUSH": "1"})
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=variables, timeout=seconds)
    except subprocess.TimeoutExpired as late:
        return (late.stdout or b"").decode(errors="replace"), False
    return done.stdout.decode(errors="replace"), done.returncode == 0
