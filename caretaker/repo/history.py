"""The commits that led to a checkout. Nothing here looks past its commit, or into a file that it would not give out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from caretaker.domain.text.credentials import PRIVATE_KEY
from caretaker.repo.checkout import MAX_FILE_BYTES, Checkout, decode
from caretaker.repo.git import LOCAL_ONLY, GitError, blobs, git, git_until

# A repository's own config could name programs for these.
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-renames", "--no-color")
_MOST_FOUND = 40


class Matching(NamedTuple):
    commits: dict[str, list[str]]
    """Newest first, each with the files that matched."""
    is_whole: bool


class PastCommit(NamedTuple):
    sha: str
    time: int
    date: str
    message: str


@dataclass(frozen=True)
class Past:
    checkout: Checkout

    @property
    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    def resolve(self, name: str) -> str | None:
        """The whole id of a commit of this history, given the start of it."""
        if self.checkout.commit and re.fullmatch(r"[0-9a-fA-F]{7,64}", name := name.strip()):
            with suppress(GitError):
                sha = self._git("rev-parse", "--verify", f"{name}^{{commit}}").strip()
                self._git("merge-base", "--is-ancestor", sha, self.checkout.commit)
                return sha
        return None

    def first_tag(self, sha: str) -> str | None:
        with suppress(GitError):
            tags = self._git(
                "for-each-ref",
                "--contains",
                sha,
                "--sort=v:refname",
                "--sort=creatordate",
                "--count=1",
                "--format=%(refname:lstrip=2)",
                "refs/tags",
            )
            return tags.strip() or None
        return None

    def tags(self) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags").split()

    def as_far_as(self, tag: str) -> str:
        """The tag's commit if it is older than ours, as on a release branch. Else the last that the two share."""
        ours, theirs = str(self.checkout.commit), self._git("rev-parse", f"refs/tags/{tag}^{{commit}}").strip()
        shared = self._git("merge-base", ours, theirs).strip()
        times = {commit.sha: commit.time for commit in self.describe([ours, theirs])}
        return theirs if shared != ours and times[theirs] < times[ours] else shared

    def saying(self, words: str, paths: Sequence[str], seconds: float) -> Matching:
        return self._search(["--fixed-strings", f"--grep={words}"], paths, seconds)

    def changing(self, text: str, paths: Sequence[str], seconds: float) -> Matching:
        """Commits that added or removed a line that holds the text."""
        pattern = re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)
        # The edge of a shallow clone seems to add every file.
        found = self._search([f"-G{pattern}", "--name-only", *["--min-parents=1"] * self.is_shallow], paths, seconds)
        listed = {sha: [path for path in files if path in self.checkout.files] for sha, files in found.commits.items()}
        return Matching({sha: files for sha, files in listed.items() if files}, found.is_whole)

    def describe(self, shas: Sequence[str]) -> list[PastCommit]:
        """Newest first."""
        text = self._git("log", "-z", "--no-walk", "--format=%H %ct %cs %B", *shas, "--") if shas else ""
        fields = (entry.split(" ", 3) for entry in text.split("\0") if entry)
        return [PastCommit(sha, int(time), date, message.strip()) for sha, time, date, message in fields]

    def hunks(self, sha: str, paths: Sequence[str], most_files: int) -> Iterator[tuple[str, list[list[str]]]]:
        """The commit's change to each readable file under the paths, as runs of `-` and `+` lines."""
        base = (
            "diff-tree",
            "-r",
            "--no-commit-id",
            "--diff-merges=first-parent",
            *_PLAIN,
            *["--root"] * (not self.is_shallow),
        )
        fields = self._git(*base, "--raw", "-z", sha, "--", *paths).split("\0")
        versions = {path: facts.split()[2:4] for facts, path in zip(fields[::2], fields[1::2], strict=False)}
        listed = [path for path in versions if path in self.checkout.files][:most_files]
        for path, _ in self.checkout.read_many(listed):
            if all(map(_was_readable, blobs(self.checkout.root, versions[path]))):
                runs = re.split(r"(?m)^@@ .*\n", self._git(*base, "--unified=0", sha, "--", path))[1:]
                yield path, [[line.rstrip() for line in run.split("\n") if line[:1] in ("-", "+")] for run in runs]

    def _search(self, options: Sequence[str], paths: Sequence[str], seconds: float) -> Matching:
        assert self.checkout.commit
        command = ("log", *_PLAIN, "--regexp-ignore-case", f"-{_MOST_FOUND}", "--format=%x00%H", *options)
        text, is_whole = git_until(
            self.checkout.root, *command, self.checkout.commit, "--", *paths, env=LOCAL_ONLY, seconds=seconds
        )
        entries = (list(filter(None, entry.split("\n"))) for entry in text.split("\0")[1:])
        return Matching({lines[0]: lines[1:] for lines in entries if lines}, is_whole)

    def _git(self, *args: str) -> str:
        return git(self.checkout.root, *args, env=LOCAL_ONLY, timeout=10)


def _was_readable(data: bytes | None) -> bool:
    """None stands for a version that does not exist, as before the file was added."""
    text = decode(data or b"") if len(data or b"") <= MAX_FILE_BYTES else None
    return text is not None and not PRIVATE_KEY.search(text)
