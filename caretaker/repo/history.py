"""The commits that led to a checkout. Nothing here looks past its commit, or into a file that it would not give out."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from caretaker.domain.lazy import lazy
from caretaker.domain.text.credentials import PRIVATE_KEY
from caretaker.repo.checkout import MAX_FILE_BYTES, Checkout, decode
from caretaker.repo.git import LOCAL_ONLY, GitError, blobs, git, git_until
from caretaker.repo.log import PLAIN_DIFF, LoggedCommit, git_log, git_log_until

_MOST_FOUND, _MOST_NAMED = 40, 20
_CLOCKS_DIFFER_BY = 30 * 24 * 3600
_PULL_SECONDS = 5.0
_RENAME_SECONDS = 3.0
"""What one `History` may spend on finding where old files went."""
COMMIT_ID = re.compile(r"(?:\b|(?<=[+.-]g))[0-9a-f]{7,64}\b")
"""In lower case. `git describe` puts a g before it."""
_OWN_PULL = re.compile(r"^Merge pull request #(\d+)|#(\d+)\)?$")
_RENAME = re.compile(r"R\d+\0([^\0]+)\0([^\0]+)\0")
_CHANGED = re.compile(r":\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]+)|\w+)\0([^\0]+)\0")

Found = tuple[list[LoggedCommit], bool]
"""Commits, the newest first, and whether the search got to the end."""


class Tag(NamedTuple):
    commit: str
    time: int
    date: str


class ChangedFile(NamedTuple):
    path: str
    old_path: str
    """Empty unless the commit renamed it."""
    blobs: tuple[str, str]


def pulls_named(text: str, repository: str) -> list[str]:
    """The numbers that may be this repository's pull requests. A debugger's frames are numbered alike."""
    return re.findall(rf"(?i)(?:{re.escape(repository)}(?:#|/pull/)|(?<![\w&])#)(\d{{1,9}})\b(?!:? +0x|  \S)", text)


def own_pull(commit: LoggedCommit) -> str:
    """The number of the pull request that the commit merged, if its subject gives one."""
    match = _OWN_PULL.search(commit.message.partition("\n")[0])
    return match[1] or match[2] if match else ""


def merged_pulls(checkout: Checkout) -> list[tuple[str, str]]:
    """The number and the commit of each pull request that the history merged, the newest first."""
    if not checkout.commit:
        return []
    options = ("--extended-regexp", r"--grep=^Merge pull request #[0-9]|#[0-9]+\)?$", checkout.commit, "--")
    commits, _ = git_log_until(checkout.root, *options, seconds=_PULL_SECONDS)
    return [(pull, each.sha) for each in commits if (pull := own_pull(each))]


@lru_cache(maxsize=256)
def _commit(root: Path, sha: str) -> LoggedCommit:
    return git_log(root, "-1", sha, "--", timeout=10)[0]


@lru_cache(maxsize=256)
def _require_ancestor(root: Path, sha: str, later: str) -> None:
    """Only a yes is remembered, since a clone that is deepened may turn a no into one."""
    git(root, "merge-base", "--is-ancestor", sha, later, env=LOCAL_ONLY, timeout=10)


def _descendants(root: Path, sha: str, *ends: str) -> set[str]:
    """Unlike `--contains`, this does not read the whole history before the commit."""
    since = f"--max-age={max(_commit(root, sha).time - _CLOCKS_DIFFER_BY, 0)}"
    walk = ("--ancestry-path", since, "--ignore-missing", *ends, f"^{sha}", "--")
    return set(git(root, "rev-list", *walk, env=LOCAL_ONLY, timeout=10).split())


@lru_cache(maxsize=4)
def _tags_known_to(root: Path, ours: str, refs: str) -> dict[str, Tag]:
    """Remembered until `refs` changes, since every issue asks, and far behind the tips the walk is slow."""
    fields = "%(refname:lstrip=2) %(creatordate:unix) %(creatordate:short) %(objectname) %(*objectname)"
    listed = git(root, "for-each-ref", f"--format={fields}", "refs/tags", env=LOCAL_ONLY, timeout=10)
    tags = {row[0]: Tag(row[-1], int(row[1]), row[2]) for row in map(str.split, listed.split("\n")) if len(row) > 3}
    if not (tags and (later := _descendants(root, ours, "--tags", "--branches", "--remotes", "HEAD"))):
        return tags
    until = _commit(root, ours).time
    return {
        name: tag for name, tag in tags.items() if tag.commit == ours or (tag.time <= until and tag.commit not in later)
    }


class History:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._became: dict[str, str | None] = {}
        self._rename_seconds = _RENAME_SECONDS

    @lazy
    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    def resolve(self, name: str) -> str | None:
        """The whole id of a commit of this history, given the start of it."""
        if self.checkout.commit and re.fullmatch(r"[0-9a-fA-F]{7,64}", name := name.strip()):
            with suppress(GitError):
                sha = self._git("rev-parse", "--verify", f"{name}^{{commit}}").strip()
                return sha if self.leads_to(sha, self.checkout.commit) else None
        return None

    def named_in(self, text: str) -> list[str]:
        """The commits of this history whose ids are in the text."""
        names = list(dict.fromkeys(COMMIT_ID.findall(text.lower())))[:_MOST_NAMED]
        return list(dict.fromkeys(filter(None, map(self.resolve, names))))

    def leads_to(self, sha: str, later: str) -> bool:
        with suppress(GitError):
            _require_ancestor(self.checkout.root, sha, later)
            return True
        return False

    @lazy
    def tags(self) -> Mapping[str, Tag]:
        """The tags on any branch. If the history goes on past the checkout, only those that were there in its day."""
        if self.checkout.commit:
            with suppress(GitError):
                return _tags_known_to(self.checkout.root, self.checkout.commit, self._git("show-ref", "--head"))
        return {}

    def tags_holding(self, sha: str) -> set[str]:
        holding = {sha, *_descendants(self.checkout.root, sha, "--tags")}
        return {name for name, tag in self.tags.items() if tag.commit in holding}

    def commit(self, sha: str) -> LoggedCommit:
        return _commit(self.checkout.root, sha)

    def since(self, sha: str) -> set[str]:
        """The commits of this history that did not lead to that one."""
        return set(self._git("rev-list", str(self.checkout.commit), f"^{sha}", "--").split())

    def search_messages(self, words: str, paths: Sequence[str], seconds: float) -> Found:
        return self._search(["--fixed-strings", f"--grep={words}"], paths, seconds)

    def search_changes(self, text: str, paths: Sequence[str], seconds: float) -> Found:
        """Commits that added or removed a line that holds the text, each with the files in which it did."""
        pattern = re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)
        # The edge of a shallow clone seems to add every file.
        options = (f"-G{pattern}", "--name-only", f"--min-parents={1 if self.is_shallow else 0}")
        return self._search(options, paths, seconds)

    def earlier_names(self, path: str, seconds: float) -> list[str]:
        """What a file was called before, the latest name first."""
        options = ("--follow", "--diff-filter=R", "--name-status", "-z", "--format=", str(self.checkout.commit))
        listed, _ = git_until(self.checkout.root, "log", *options, "--", path, env=LOCAL_ONLY, seconds=seconds)
        names = [old for old, _ in _RENAME.findall(listed) if not self.checkout.withholds(old)]
        self._became |= dict.fromkeys(names, self.name_today(path))
        return names

    def name_today(self, path: str) -> str | None:
        """The checkout's name for a file of any commit. None if it was deleted, or is not given out."""
        if path in self.checkout.files:
            return path
        if path not in self._became and not self.checkout.withholds(path) and self._rename_seconds > 0:
            started, self._became[path], renames = time.monotonic(), None, {}
            for last in self._search(["-1"], [path], self._rename_seconds)[0]:
                with suppress(GitError):
                    renames = {each.old_path: each.path for each in self.changed(last.sha, [])}
            self._rename_seconds -= time.monotonic() - started
            self._became[path] = self.name_today(renames[path]) if path in renames else None
        return self._became.get(path)

    def changed(self, sha: str, paths: Sequence[str]) -> list[ChangedFile]:
        """The files under the paths that the commit changed, less those that would be withheld."""
        listed = _CHANGED.findall(self._diff(sha, paths, "--raw", "-z"))
        files = (ChangedFile(path, old, (before, after)) for before, after, old, path in listed)
        return [each for each in files if not any(map(self.checkout.withholds, {each.path, each.old_path} - {""}))]

    def hunks(self, sha: str, file: ChangedFile) -> list[list[str]] | None:
        """The commit's change to a file, as runs of `-` and `+` lines. None if it may not be shown."""
        if None in self.texts(file.path, file.blobs):
            return None
        runs = re.split(r"(?m)^@@ .*\n", self._diff(sha, [file.path, file.old_path or file.path], "--unified=0"))[1:]
        return [[line.rstrip() for line in run.split("\n") if line[:1] in ("-", "+")] for run in runs]

    def texts(self, path: str, versions: Sequence[str]) -> Iterator[str | None]:
        """Earlier versions of a file, by their objects' names. One that does not exist is empty.

        None stands for one that could not be read if it were today's, and for all if today's cannot.
        """
        is_given_out = any(self.checkout.read_many([self.name_today(path) or ""]))
        for data in blobs(self.checkout.root, versions):
            text = decode(data or b"") if is_given_out and len(data or b"") <= MAX_FILE_BYTES else None
            yield None if text is None or PRIVATE_KEY.search(text) else text

    def _diff(self, sha: str, paths: Sequence[str], *options: str) -> str:
        root = () if self.is_shallow else ("--root",)
        base = ("diff-tree", "-r", "--no-commit-id", "--diff-merges=first-parent", *PLAIN_DIFF, "-M", *root)
        return self._git(*base, *options, sha, "--", *paths)

    def _search(self, options: Sequence[str], paths: Sequence[str], seconds: float) -> Found:
        which = (str(self.checkout.commit), "--", *paths)
        return git_log_until(
            self.checkout.root, "--regexp-ignore-case", f"-{_MOST_FOUND}", *options, *which, seconds=seconds
        )

    def _git(self, *args: str) -> str:
        return git(self.checkout.root, *args, env=LOCAL_ONLY, timeout=10)
