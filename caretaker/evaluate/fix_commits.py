"""Find in a clone the commit to triage an issue at, and the change that fixed it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

from caretaker.domain.errors import InputError, IssueGone
from caretaker.domain.issue.closing import closed_by, closing_pulls
from caretaker.domain.issue.github_shapes import Json, repository_in
from caretaker.domain.issue.history import Closer
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.text.credentials import PRIVATE_KEY
from caretaker.domain.text.secrets import mask
from caretaker.issues.trackers import OWN_PROJECT
from caretaker.repo.checkout import Checkout
from caretaker.repo.git import GitError, git
from caretaker.repo.kinds import FileKind, is_test, kind_of
from caretaker.repo.log import PLAIN_DIFF, LoggedCommit, git_log

# A merge that changes more is a release or a sync, and says nothing about one issue.
MAX_FIX_FILES = 30
_LONGEST_DIFF = 20_000
_SKEW = 50
"""A commit's date can be older than its parents', so this many of them are checked too."""


class Fix(NamedTuple):
    """That an issue was fixed, and as much as is known of how."""

    source: str
    files: list[str]
    tests: list[str]
    base: str = ""
    commit: str = ""


class LinkedPulls(Protocol):
    def timeline(self, ref: IssueRef) -> list[Json]: ...

    def pull_request(self, repository: str, number: int) -> Json: ...


@dataclass
class FixCommits:
    checkout: Checkout
    """The newest, less what the config excludes."""
    github: LinkedPulls | None
    closer_of: Callable[[IssueRef], Closer | None] | None
    _closing: dict[str, dict[int, list[str]]] = field(default_factory=dict)

    def commit_for(self, issue: Issue, row: Json) -> str | None:
        """The row's own, or else the main line's on the day of filing, which says nothing of how the issue ended."""
        if row.get("base_commit"):
            return self._resolve(row["base_commit"])
        filed, line = issue.created_at.timestamp() if issue.created_at else float("inf"), self._mainline
        past = (at for at, commit in enumerate(line) if self._log[commit].time <= filed)
        return next((line[at] for at in past if all(self._log[c].time <= filed for c in line[at : at + _SKEW])), None)

    def find(self, issue: Issue, row: Json, may_search: bool) -> Fix | None:
        named = self._resolve(row["fix_commit"]) if row.get("fix_commit") else None
        if files := row.get("fix_files"):
            tests = row.get("test_files") or []
            if not all(isinstance(paths, list) and all(isinstance(p, str) for p in paths) for paths in (files, tests)):
                raise InputError("`fix_files` and `test_files` must be lists of paths.")
            return Fix("the row", files, tests, commit=named or "")
        candidates: Iterable[tuple[str, str, str]] = ()
        found = Fix("the row", [], []) if row.get("fix_commit") else None
        if named and named in self._log:
            candidates = self._with_its_merge(named, "the row")
        elif may_search and OWN_PROJECT not in row:
            candidates = self._candidates(issue)
        filed = issue.created_at.timestamp() if issue.created_at else 0
        for source, base, fix in candidates:
            # An older commit with the same number speaks of another tracker.
            if self._log[fix].time >= filed and (found := self._compare(base, fix, source)).files:
                break
        return found

    def named_at(self, commit: str, fix: Fix) -> list[str]:
        """The fix's files by their names at an earlier commit, less those that were yet to be written."""
        if fix.base in ("", commit) or not fix.files:
            return fix.files
        there = self._git("ls-tree", "-z", "--name-only", commit, "--", *fix.files).split("\0")
        names = {path: path for path in there}
        if not all(path in names for path in fix.files):
            moves = self._git(
                "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", commit, fix.base
            ).split("\0")
            names |= dict(zip(moves[2::3], moves[1::3], strict=False))
        return [names[path] for path in fix.files if path in names]

    def diff(self, fix: Fix) -> str:
        """The change to the fix's files, as far as a model may be shown it."""
        paths, text = [path for path in fix.files if not self.checkout.withholds(path)], ""
        if paths and fix.commit:
            with suppress(GitError):
                text = self._git("diff-tree", "-p", *PLAIN_DIFF, fix.base or f"{fix.commit}^", fix.commit, "--", *paths)
        return "" if PRIVATE_KEY.search(text) else mask(text[: 2 * _LONGEST_DIFF])[:_LONGEST_DIFF]

    def _resolve(self, name: object) -> str | None:
        with suppress(GitError, ValueError):
            return self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
        return None

    def _git(self, *args: str) -> str:
        return git(self.checkout.root, *args, env={"GIT_LITERAL_PATHSPECS": "1"})

    def _candidates(self, issue: Issue) -> Iterator[tuple[str, str, str]]:
        """Each possible fix as (source, base, fix), the likeliest first."""
        for commit in self._closing_commits(issue.ref.repository).get(issue.ref.number, []):
            yield from self._with_its_merge(commit, "the git log")
        if self.closer_of and issue.ref.number and (closer := self.closer_of(issue.ref)):
            yield from self._merged(closer, issue.ref)
        # Without credentials there is no GraphQL, and an issue that was closed by hand has no closer.
        if self.github and issue.ref.number:
            with suppress(IssueGone):
                yield from self._linked(self.github, issue.ref)

    def _with_its_merge(self, commit: str, source: str) -> Iterator[tuple[str, str, str]]:
        # The whole merge first: an earlier commit of the same branch may already hold part of the fix.
        for fix in dict.fromkeys([self._merged_by[commit], commit]):
            if parents := self._log[fix].parents:
                yield source, parents[0], fix

    def _linked(self, github: LinkedPulls, ref: IssueRef) -> Iterator[tuple[str, str, str]]:
        for event in github.timeline(ref):
            if event.get("event") == "closed" and event.get("commit_id"):
                yield from self._merged(Closer(ref.repository, event["commit_id"]), ref)
            pull = next(closing_pulls([event], ref), None)
            if pull is None or str(repository_in(pull)).lower() != ref.repository.lower():
                continue
            merged = github.pull_request(ref.repository, pull["number"])
            if merged.get("merged_at") and (fix := merged.get("merge_commit_sha")):
                yield from self._merged(Closer(ref.repository, fix, pull["number"], merged.get("commits", 1)), ref)

    def _merged(self, closer: Closer, ref: IssueRef) -> Iterator[tuple[str, str, str]]:
        source, fix = "GitHub", closer.commit
        if fix not in self._log or closer.repository.lower() != ref.repository.lower():
            return
        if closer.pull is None:
            yield from self._with_its_merge(fix, source)
            return
        # Rebased, the pull request is several commits; squashed, one that carries its number.
        is_one = len(self._log[fix].parents) > 1 or f"#{closer.pull}" in self._log[fix].message
        with suppress(GitError):
            base = self._git("rev-parse", "--verify", f"{fix}~{1 if is_one else closer.commits}")
            yield source, base.strip(), fix

    def _compare(self, base: str, fix: str, source: str) -> Fix:
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", "--name-status", base, fix).split("\0")
        changes = dict(zip(fields[1::2], fields[::2], strict=False))
        # A new file cannot be found, and a changelog entry is not the fix.
        changed = [path for path, how in changes.items() if how != "A" and not is_test(path)]
        fixed = [path for path in changed if kind_of(path) is FileKind.SOURCE] or changed
        if len(fixed) > MAX_FIX_FILES:
            return Fix(source, [], [], base, fix)
        return Fix(source, fixed, list(filter(is_test, changes)), base, fix)

    def _closing_commits(self, repository: str) -> dict[int, list[str]]:
        if repository not in self._closing:
            found = self._closing[repository] = {}
            for id, commit in reversed(self._log.items()):
                if not commit.message.startswith("Revert "):
                    for number in closed_by(commit.message, repository):
                        found.setdefault(number, []).append(id)
        return self._closing[repository]

    @cached_property
    def _log(self) -> dict[str, LoggedCommit]:
        """Every commit, newest first."""
        log = git_log(self.checkout.root, "--date-order", str(self.checkout.commit), "--", timeout=600)
        return {each.sha: each for each in log}

    @cached_property
    def _mainline(self) -> list[str]:
        line = [str(self.checkout.commit)]
        while parents := self._log[line[-1]].parents:
            line.append(parents[0])
        return line

    @cached_property
    def _merged_by(self) -> dict[str, str]:
        """For each commit, the one on the main line that brought it in."""
        merged_by: dict[str, str] = {}
        for main in reversed(self._mainline):
            waiting = [main]
            while waiting:
                if (commit := waiting.pop()) not in merged_by:
                    merged_by[commit] = main
                    waiting += self._log[commit].parents
        return merged_by
