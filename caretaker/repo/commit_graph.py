"""git's table of which commit changed which path. It makes a blame, or a long walk, several times as quick."""

import subprocess
import threading
import weakref
from contextlib import suppress
from pathlib import Path

from caretaker.disk.files import mark_used, scratch_folder
from caretaker.repo.git import LOCAL_ONLY, GitError, git, start_git

# Writing it takes as long as about ten blames, so a few issues do without.
WORTHWHILE_ISSUES = 10
_SECONDS = 60


class CommitGraph:
    """A graph that is written in the background, in a temporary folder and never into a user's repository."""

    def __init__(self, root: Path, commit: str | None) -> None:
        self._root, self._commit = root, commit
        self._issues = 0
        self._folder = Path()
        self._writer: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def count_issue(self) -> None:
        with self._lock, suppress(GitError, OSError):
            self._issues += 1
            if self._issues == WORTHWHILE_ISSUES and self._commit:
                self._start(self._root, self._commit)

    @property
    def variables(self) -> dict[str, str]:
        """The variables that make git use the graph. There are none until it is written."""
        if not self._writer or self._writer.poll() != 0:
            return {}
        # After an idle day, the folder may have been cleared away as abandoned.
        mark_used(self._folder)
        return {"GIT_OBJECT_DIRECTORY": str(self._folder)} if self._folder.exists() else {}

    def _start(self, root: Path, commit: str) -> None:
        objects = root / git(root, "rev-parse", "--git-path", "objects").removesuffix("\n")
        scratch = scratch_folder()
        weakref.finalize(self, scratch.cleanup)
        folder = self._folder = Path(scratch.name)
        # git reads only the first graph that it finds, so ours stands first and borrows the repository's objects.
        (folder / "info").mkdir()
        (folder / "info" / "alternates").write_bytes(bytes(objects.resolve()))
        variables = LOCAL_ONLY | {"GIT_OBJECT_DIRECTORY": str(folder)}
        command = ("commit-graph", "write", "--stdin-commits", "--changed-paths")
        self._writer = start_git(root, *command, stdin=f"{commit}\n", env=variables)
        limit = threading.Timer(_SECONDS, self._writer.kill)
        limit.daemon = True
        limit.start()
        weakref.finalize(self, _end, self._writer, limit)


def _end(writer: subprocess.Popen[bytes], limit: threading.Timer) -> None:
    limit.cancel()
    writer.kill()
    writer.wait()
