"""A checkout's history as the changes that landed on it: a plain commit, or a merge with its branch."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from caretaker.repo.checkout import Checkout
from caretaker.repo.git import LOCAL_ONLY, git
from caretaker.repo.log import LoggedCommit, git_log

_LONGEST_BRANCH = 50
"""A merge of more commits is a release or a sync, and what landed on its branch is listed one by one."""
_MOST_COMMITS = 60_000
_MESSAGE_CHARACTERS = 6000


class Change(NamedTuple):
    commits: list[LoggedCommit]
    """The one that landed, then those of its branch."""
    base: str
    """What its change is measured from. Empty where that tells nothing, as at the edge of a shallow clone."""
    depth: int
    """How far down the first-parent line it came in."""

    @property
    def head(self) -> LoggedCommit:
        return self.commits[0]

    @property
    def subject(self) -> str:
        """The message's first line. For a merge, it is that of what was merged."""
        lines = list(filter(None, map(str.strip, self.head.message.split("\n")))) or [""]
        if len(self.commits) > 1 and lines[0].startswith(("Merge ", "Merged ", "Auto merge ")):
            if len(lines) > 1 and not lines[1].startswith(("#", "* ", "Conflicts:")):
                return lines[1]
            return self.commits[-1].message.partition("\n")[0]
        return lines[0]


def first_parents(checkout: Checkout, most: int) -> list[tuple[int, str]]:
    """The time and id of each commit of the main line, newest first."""
    options = ("--first-parent", "--timestamp", f"-{most}", str(checkout.commit), "--")
    listed = git(checkout.root, "rev-list", *options, env=LOCAL_ONLY | checkout.graph.variables).split()
    return list(zip(map(int, listed[::2]), listed[1::2], strict=True))


def read_changes(checkout: Checkout, after: str | None) -> list[Change]:
    """What has landed since that commit of the first-parent line, newest first."""
    tip = str(checkout.commit)
    logged = git_log(checkout.root, f"-{_MOST_COMMITS}", f"{after}..{tip}" if after else tip, "--")
    unplaced = {commit.sha: commit._replace(message=commit.message[:_MESSAGE_CHARACTERS]) for commit in logged}
    changes = []
    for depth, commit in reversed(list(enumerate(_line(tip, unplaced)))):
        # Branches nest to any depth, so this keeps a stack of its own.
        waiting = [commit]
        while waiting:
            head = waiting.pop()
            branch = _branch(head, unplaced)
            if len(branch) > _LONGEST_BRANCH:
                unplaced.pop(head.sha, None)
                waiting += [head._replace(parents=[]), *(c for p in head.parents[1:] for c in _line(p, unplaced))]
                continue
            for each in (head, *branch):
                unplaced.pop(each.sha, None)
            changes.append(Change([head, *branch], "".join(head.parents[:1]), depth))
    return changes[::-1]


def _line(sha: str, commits: Mapping[str, LoggedCommit]) -> Iterator[LoggedCommit]:
    while commit := commits.get(sha):
        yield commit
        sha = "".join(commit.parents[:1])


def _branch(merge: LoggedCommit, unplaced: Mapping[str, LoggedCommit]) -> list[LoggedCommit]:
    """What the merge brought in, or enough of it to tell that it is too long."""
    found: dict[str, LoggedCommit] = {}
    waiting = merge.parents[1:]
    while waiting and len(found) <= _LONGEST_BRANCH:
        if (commit := unplaced.get(waiting.pop())) and commit.sha not in found:
            found[commit.sha] = commit
            waiting += commit.parents
    return list(found.values())
