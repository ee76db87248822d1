"""The index of the commits that led to a checkout: what each said, and which files it touched."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caretaker.repo.checkout import Checkout
from caretaker.repo.git import GitError, git
from caretaker.search.files.index import store
from caretaker.search.files.index.postings import Corpus, Postings
from caretaker.search.files.index.terms import exact, terms, tokens

DEPTH = 10_000
_MESSAGE_CHARACTERS = 1000
_TRAILER = re.compile(r"\n(?:[\w-]{1,30}-[Bb]y|git-svn-id|Change-Id): .*")
_SWEEPING = 30
"""A commit that touches more files than this says little about any of them."""
# A partial clone would otherwise fetch each missing tree from its remote, and git flush each line.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "none", "GIT_FLUSH": "0"}


class History(NamedTuple):
    commits: list[str]
    tip: list[str]
    """The commit whose history this is, if any."""
    messages: Postings
    paths: Postings


def index_history(checkout: Checkout, cache_dir: Path | None) -> History:
    """Empty for a plain folder, or when git cannot give the history."""
    if checkout.commit:
        with suppress(GitError):
            return _update(checkout.root, checkout.commit, cache_dir)
    return NO_HISTORY


def _update(root: Path, commit: str, cache_dir: Path | None) -> History:
    old = store.load(cache_dir, "history", History)
    # A shorter history is quick to list again, and may have been deepened since.
    if old and old.tip == [commit] and len(old.commits) == DEPTH:
        return old
    # One parent exactly: neither merges nor the edge of a shallow clone, which seems to add every file.
    window = (f"-{DEPTH}", "--min-parents=1", "--max-parents=1", commit, "--")
    if old:
        listed = git(root, "rev-list", *window, env=_ENVIRONMENT).split()
        if set(listed) == set(old.commits):
            return old
        history = _moved(root, old, listed)
    else:
        history = _log(root, *window)
    history = history._replace(tip=[commit])
    store.save(cache_dir, "history", history)
    return history


def _moved(root: Path, old: History, commits: Sequence[str]) -> History:
    """The history of exactly these commits, reading only those that the old one lacks."""
    wanted, known = set(commits), set(old.commits)
    kept = np.array([commit in wanted for commit in old.commits], bool)
    missing = "".join(f"{commit}\n" for commit in commits if commit not in known)
    new = _log(root, "--no-walk=unsorted", "--stdin", stdin=missing) if missing else NO_HISTORY
    sizes = [int(kept.sum()), len(new.commits)]
    return History(
        [*compress(old.commits, kept), *new.commits],
        [],
        Postings.join([old.messages.only(kept), new.messages], sizes),
        Postings.join([old.paths.only(kept), new.paths], sizes),
    )


def _log(root: Path, *which: str, stdin: str = "") -> History:
    options = ("--no-renames", "--name-only", "--format=%x00%H %B%x00")
    return _parse(git(root, "log", *options, *which, stdin=stdin, env=_ENVIRONMENT))


def _parse(log: str) -> History:
    commits, messages, touched = [], [], []
    fields = log.split("\0")
    for header, names in zip(fields[1::2], fields[2::2], strict=False):
        commit, _, message = header.partition(" ")
        paths = list(filter(None, names.split("\n")))
        commits.append(commit)
        messages.append(tokens(_TRAILER.sub("", message[:_MESSAGE_CHARACTERS])))
        touched.append([path.encode() for path in paths] if len(paths) <= _SWEEPING else [])
    return History(commits, [], Corpus(messages).postings(terms), Corpus(touched).postings(exact))


NO_HISTORY = _parse("")
