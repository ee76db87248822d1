"""The commits that led to a checkout. Nothing here looks past its commit, or into a file that it would not give out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from caretaker.domain.lazy import lazy
from caretaker.domain.text.credentials import PRIVATE_KEY
from caretaker.repo.checkout import MAX_FILE_BYTES, Checkout, decode
from caretaker.repo.git import LOCAL_ONLY, GitError, blobs, git
from caretaker.repo.log import PLAIN_DIFF, LoggedCommit, git_log, git_log_until

_MOST_FOUND = 40

Found = tuple[list[LoggedCommit], bool]
"""Commits, the newest first, and whether the search got to the end."""


class History:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout

    @lazy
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
            return next(iter(self.tags("--contains", sha, "--sort=v:refname", "--sort=creatordate")), None)
        return None

    def tags(self, *options: str) -> list[str]:
        return self._git("for-each-ref", *options, "--format=%(refname:lstrip=2)", "refs/tags").split()

    def commit(self, name: str) -> LoggedCommit:
        return git_log(self.checkout.root, "-1", name, "--", timeout=10)[0]

    def as_far_as(self, tag: str) -> str:
        """The tag's commit if it is older than ours, as on a release branch. Else the last that the two share."""
        ours, theirs = self.commit(str(self.checkout.commit)), self.commit(f"refs/tags/{tag}")
        shared = self._git("merge-base", ours.sha, theirs.sha).strip()
        return theirs.sha if shared != ours.sha and theirs.time < ours.time else shared

    def search_messages(self, words: str, paths: Sequence[str], seconds: float) -> Found:
        return self._search(["--fixed-strings", f"--grep={words}"], paths, seconds)

    def search_changes(self, text: str, paths: Sequence[str], seconds: float) -> Found:
        """Commits that added or removed a line that holds the text, each with the files in which it did."""
        pattern = re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)
        # The edge of a shallow clone seems to add every file.
        options = (f"-G{pattern}", "--name-only", f"--min-parents={1 if self.is_shallow else 0}")
        commits, is_whole = self._search(options, paths, seconds)
        listed = (each._replace(paths=[path for path in each.paths if path in self.checkout.files]) for each in commits)
        return [commit for commit in listed if commit.paths], is_whole

    def hunks(self, sha: str, paths: Sequence[str], most_files: int) -> Iterator[tuple[str, list[list[str]]]]:
        """The commit's change to each readable file under the paths, as runs of `-` and `+` lines."""
        root = () if self.is_shallow else ("--root",)
        base = ("diff-tree", "-r", "--no-commit-id", "--diff-merges=first-parent", *PLAIN_DIFF, *root)
        fields = self._git(*base, "--raw", "-z", sha, "--", *paths).split("\0")
        versions = {path: facts.split()[2:4] for facts, path in zip(fields[::2], fields[1::2], strict=False)}
        listed = [path for path in versions if path in self.checkout.files][:most_files]
        for path, _ in self.checkout.read_many(listed):
            if all(map(_was_readable, blobs(self.checkout.root, versions[path]))):
                runs = re.split(r"(?m)^@@ .*\n", self._git(*base, "--unified=0", sha, "--", path))[1:]
                yield path, [[line.rstrip() for line in run.split("\n") if line[:1] in ("-", "+")] for run in runs]

    def _search(self, options: Sequence[str], paths: Sequence[str], seconds: float) -> Found:
        which = (f"-{_MOST_FOUND}", str(self.checkout.commit), "--", *paths)
        return git_log_until(self.checkout.root, "--regexp-ignore-case", *options, *which, seconds=seconds)

    def _git(self, *args: str) -> str:
        return git(self.checkout.root, *args, env=LOCAL_ONLY, timeout=10)


def _was_readable(data: bytes | None) -> bool:
    """Whether a version of a file may be shown. None stands for one that does not exist."""
    text = decode(data or b"") if len(data or b"") <= MAX_FILE_BYTES else None
    return text is not None and not PRIVATE_KEY.search(text)
