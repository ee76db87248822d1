"""Find the commit that fixed an issue, and so the commit to triage it at."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from caretaker.backlog.saved_run import Truth
from caretaker.domain.errors import InputError, IssueGone
from caretaker.domain.issue.closing import closed_by, closing_pulls
from caretaker.domain.issue.github_shapes import Json, repository_in
from caretaker.domain.issue.history import Closer
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.issues.trackers import OWN_PROJECT
from caretaker.repo.git import GitError, git
from caretaker.repo.kinds import FileKind, is_test, kind_of
from caretaker.repo.log import LoggedCommit, git_log

# A merge that changes more is a release or a sync, and says nothing about one issue.
MAX_FIX_FILES = 30


class LinkedPulls(Protocol):
    def timeline(self, ref: IssueRef) -> list[Json]: ...

    def pull_request(self, repository: str, number: int) -> Json: ...


@dataclass
class FixCommits:
    git_dir: Path
    head: str
    github: LinkedPulls | None
    closer_of: Callable[[IssueRef], Closer | None] | None
    _closing: dict[str, dict[int, list[str]]] = field(default_factory=dict)

    def pair(self, issue: Issue, row: Mapping[str, Any]) -> Truth | None:
        if row.get("base_commit") and row.get("fix_files"):
            return self._from_row(row)
        filed = issue.created_at.timestamp() if issue.created_at else 0
        for source, base, fix in () if OWN_PROJECT in row else self._candidates(issue):
            # An older commit with the same number speaks of another tracker.
            if self._log[fix].time >= filed and (truth := self._compare(base, fix, source)):
                return truth
        return None

    def commit_when_filed(self, issue: Issue) -> str | None:
        """The commit to triage an issue with no fix at. One with no date gets the newest."""
        filed = issue.created_at.timestamp() if issue.created_at else float("inf")
        return next((commit for commit in self._mainline if self._log[commit].time <= filed), None)

    def _from_row(self, row: Mapping[str, Any]) -> Truth | None:
        fixed, tests = row["fix_files"], row.get("test_files") or []
        if not all(isinstance(paths, list) and all(isinstance(p, str) for p in paths) for paths in (fixed, tests)):
            raise InputError("`fix_files` and `test_files` must be lists of paths.")
        try:
            base = git(self.git_dir, "rev-parse", "--verify", "--end-of-options", f"{row['base_commit']}^{{commit}}")
        except GitError:
            return None
        return Truth(commit=base.strip(), fix_files=fixed, test_files=tests, paired_by="the row")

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
            base = git(self.git_dir, "rev-parse", "--verify", f"{fix}~{1 if is_one else closer.commits}")
            yield source, base.strip(), fix

    def _compare(self, base: str, fix: str, source: str) -> Truth | None:
        fields = git(self.git_dir, "diff-tree", "-r", "-z", "--no-renames", "--name-status", base, fix).split("\0")
        changes = dict(zip(fields[1::2], fields[::2], strict=False))
        # A new file cannot be found, and a changelog entry is not the fix.
        changed = [path for path, how in changes.items() if how != "A" and not is_test(path)]
        fixed = [path for path in changed if kind_of(path) is FileKind.SOURCE] or changed
        if not 0 < len(fixed) <= MAX_FIX_FILES:
            return None
        return Truth(commit=base, fix_files=fixed, test_files=list(filter(is_test, changes)), paired_by=source)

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
        return {each.sha: each for each in git_log(self.git_dir, "--date-order", self.head, "--", timeout=600)}

    @cached_property
    def _mainline(self) -> list[str]:
        line = [self.head]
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
