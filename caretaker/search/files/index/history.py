"""The index of the commits that led to a checkout: what each said, and which files it touched."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caretaker.repo.checkout import Checkout
from caretaker.repo.git import GitError, git
from caretaker.repo.log import BUFFERED, TRAILER, LoggedCommit, git_log
from caretaker.search.files.index import store
from caretaker.search.files.index.postings import Corpus, Postings, join, only
from caretaker.search.files.index.terms import exact, terms, tokens

DEPTH = 10_000
_MESSAGE_CHARACTERS = 1000
_SWEEPING = 30
"""A commit that touches more files than this says little about any of them."""


class CommitIndex(NamedTuple):
    commits: list[str]
    tip: list[str]
    """The commit whose history this is, if any."""
    messages: Postings
    paths: Postings


def index_history(checkout: Checkout, cache_dir: Path | None) -> CommitIndex:
    """The index of the last `DEPTH` commits. Empty for a plain folder, or when git cannot give them."""
    if checkout.commit:
        with suppress(GitError):
            return _update(checkout, checkout.commit, cache_dir)
    return NO_HISTORY


def _update(checkout: Checkout, tip: str, cache_dir: Path | None) -> CommitIndex:
    old = store.load(cache_dir, "history", CommitIndex) or NO_HISTORY
    # A shorter history is quick to list again, and may have been deepened since.
    if old.tip == [tip] and len(old.commits) == DEPTH:
        return old
    # One parent exactly: neither merges nor the edge of a shallow clone, which seems to add every file.
    walk = ("rev-list", f"-{DEPTH}", "--min-parents=1", "--max-parents=1", tip, "--")
    listed = git(checkout.root, *walk, env=BUFFERED | checkout.graph.variables).split()
    wanted, known = set(listed), set(old.commits)
    if wanted == known:
        return old
    missing = "".join(f"{sha}\n" for sha in listed if sha not in known)
    new = git_log(checkout.root, "--name-only", "--no-walk=unsorted", "--stdin", stdin=missing) if missing else []
    index = join([only(old, np.array([sha in wanted for sha in old.commits], bool)), _build(new)])._replace(tip=[tip])
    store.save(cache_dir, "history", index)
    return index


def _build(commits: Sequence[LoggedCommit]) -> CommitIndex:
    messages = Corpus(tokens(TRAILER.sub("", commit.message[:_MESSAGE_CHARACTERS])) for commit in commits)
    paths = Corpus([path.encode() for path in each.paths] if len(each.paths) <= _SWEEPING else [] for each in commits)
    return CommitIndex([commit.sha for commit in commits], [], messages.postings(terms), paths.postings(exact))


NO_HISTORY = _build([])
