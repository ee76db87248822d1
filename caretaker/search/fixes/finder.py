"""Rank the commits that may have fixed an issue."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import numpy as np

from caretaker.domain.issue.issue import Issue
from caretaker.domain.text.wording import plural
from caretaker.repo.checkout import Checkout
from caretaker.repo.git import GitError
from caretaker.repo.history import Past
from caretaker.repo.landings import Landing, first_parents, read_landings
from caretaker.search.files.leads import Leads
from caretaker.search.files.ranking.query import Query
from caretaker.search.fixes.claims import Reverts
from caretaker.search.fixes.found import Fixes, RankedCommit
from caretaker.search.fixes.index import ChangeIndex, index_changes, key_of
from caretaker.search.fixes.ranking import Objections, rank
from caretaker.search.fixes.signals import Comparison
from caretaker.search.fixes.suspects import Releases
from caretaker.search.fixes.weights import FixWeights, shipped_weights
from caretaker.search.fixes.window import Window

BEFORE_FILING = timedelta(days=180)
"""Reporters run old releases."""
UNDATED, DEEPEST = 5000, 10_000
_MARGIN = 100
"""This many older commits in a row end the search, since one alone may come from a wrong clock."""
_MOST_SUSPECTS = 5


class FixFinder:
    """Reads only as much history as its issues need. Threads may share one."""

    def __init__(self, checkout: Checkout, cache_dir: Path | None, weights: FixWeights | None = None) -> None:
        self._checkout, self._cache_dir = checkout, cache_dir
        self._releases, self._weights = Releases(checkout), weights or shipped_weights()
        self._line, self._times, self._is_whole = list[str](), np.zeros(0, np.int64), False
        self._turn = threading.Lock()
        self._depth, self._landings, self._documents = 0, list[Landing](), list[int]()
        self._reverts = Reverts([])
        self._index: ChangeIndex | None = None
        self._failure = "" if checkout.commit else f"{checkout.root} has no git history to search. Name a clone."

    def prepare(self, issues: Iterable[Issue], undated: int = UNDATED) -> None:
        """Read in one go what all of these will need. One with no date needs the last `undated` of the main line."""
        with self._turn:
            try:
                if not self._failure:
                    self._reach(max((self._depth_for(issue, undated) for issue in issues), default=0))
            except GitError as error:
                self._failure = f"The history could not be read: {error}"

    def find(self, issue: Issue, title: str, text: str, leads: Leads, top: int, undated: int = UNDATED) -> Fixes:
        self.prepare([issue], undated)
        if self._failure:
            return Fixes(notes=(self._failure,))
        with self._turn:
            query, depth = Query(title, text), self._depth_for(issue, undated)
            notes, regression = [], None
            try:
                regression = self._releases.regression(issue.ref.repository, query, leads)
            except GitError as error:
                notes.append(f"The commits since the release that worked could not be read: {error}")
            commits: list[RankedCommit] = []
            if self._index and (landings := [each for each in self._landings if each.depth < depth]):
                window = Window(self._index, self._documents[: len(landings)])
                objections = Objections(issue, self._reverts, regression)
                commits = rank(landings, Comparison(window, query, leads), objections, self._weights, top)
                notes += self._gaps(issue, depth, int(window.facts["is_unread"].sum()))
        regression = regression and replace(regression, suspects=regression.suspects[:_MOST_SUSPECTS])
        return Fixes(tuple(commits), regression, tuple(notes))

    @cached_property
    def _is_shallow(self) -> bool:
        return Past(self._checkout).is_shallow

    def _list(self, depth: int) -> bool:
        """List the main line to beyond that depth. False if there was no more to do."""
        if self._is_whole or len(self._line) > min(depth, DEEPEST):
            return False
        most = min(max(depth, 4 * len(self._line), 1000), DEEPEST) + 1
        listed = first_parents(self._checkout, most)
        self._line, self._is_whole = [sha for _, sha in listed], len(listed) < most
        self._times = np.array([time for time, _ in listed], np.int64)
        return True

    def _depth_for(self, issue: Issue, undated: int) -> int:
        if issue.created_at is None:
            self._list(undated)
            return min(undated, len(self._line))
        since = issue.created_at.timestamp() - BEFORE_FILING.total_seconds()
        while True:
            recent = np.flatnonzero(self._times >= since)
            gaps = np.flatnonzero(np.diff(recent, prepend=-1) > _MARGIN)
            depth = int(recent[: gaps.min(initial=len(recent))].max(initial=-1)) + 1
            if not self._list(depth + _MARGIN):
                return min(depth, DEEPEST)

    def _reach(self, depth: int) -> None:
        if depth <= self._depth:
            return
        # Doubling keeps a backlog of ever older issues from reading the history again for each.
        depth = min(max(depth, 2 * self._depth), DEEPEST)
        self._list(depth)
        landings = read_landings(self._checkout, self._line[depth] if depth < len(self._line) else None)
        self._index = index_changes(self._checkout, landings, self._cache_dir, self._index)
        documents = {key: number for number, key in enumerate(self._index.keys)}
        self._depth, self._landings, self._reverts = depth, landings, Reverts(landings)
        self._documents = [documents[key_of(landing)] for landing in landings]

    def _gaps(self, issue: Issue, depth: int, unread: int) -> list[str]:
        gaps = []
        if depth == len(self._line) and self._is_shallow:
            gaps.append("This clone is shallow, so older commits were not searched. `git fetch --unshallow` gets them.")
        elif depth < len(self._line) and (issue.created_at is None or depth == DEEPEST):
            because = "" if issue.created_at else ", because the issue has no `created_at`"
            gaps.append(f"Only the last {depth:,} commits of the main line were searched{because}.")
        if unread:
            gaps.append(f"This clone lacks files of {plural(unread, 'commit')}, whose changes were not compared.")
        return gaps
