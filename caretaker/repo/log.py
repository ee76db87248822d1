"""Read `git log`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from caretaker.repo.git import LOCAL_ONLY, git, git_until

# A repository's own config could name programs for the first two.
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-renames", "--no-color")
# Otherwise git flushes its output after each commit.
BUFFERED = LOCAL_ONLY | {"GIT_FLUSH": "0"}
_LOG = ("log", *PLAIN_DIFF, "--encoding=UTF-8", "--format=%x00%H%n%P%n%ct%n%cs%n%B%x00")
TRAILER = re.compile(r"(?m)^(?:[\w-]{1,30}-[Bb]y|git-svn-id|Change-Id): .*|^Merge (?:remote-tracking )?branch .*")
"""Lines of a message that say nothing about the change."""


class LoggedCommit(NamedTuple):
    sha: str
    parents: list[str]
    time: int
    date: str
    message: str
    paths: list[str]
    """Those that it changed, if `--name-only` was among the options."""


def git_log(
    root: Path, *options: str, env: Mapping[str, str] = BUFFERED, timeout: float = 120, stdin: str = ""
) -> list[LoggedCommit]:
    return _parse(git(root, *_LOG, *options, env=env, timeout=timeout, stdin=stdin))


def git_log_until(root: Path, *options: str, seconds: float) -> tuple[list[LoggedCommit], bool]:
    """The commits that git has listed when it ends or the time is up, and whether those are all."""
    text, is_whole = git_until(root, *_LOG, *options, env=LOCAL_ONLY, seconds=seconds)
    return _parse(text), is_whole


def _parse(text: str) -> list[LoggedCommit]:
    commits, fields = [], text.split("\0")
    for header, names in zip(fields[1::2], fields[2::2], strict=False):
        sha, parents, time, date, message = header.split("\n", 4)
        paths = list(filter(None, names.split("\n")))
        commits.append(LoggedCommit(sha, parents.split(), int(time or 0), date, message.strip(), paths))
    return commits
