"""Rank the commits that may have fixed an issue."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from caretaker.domain.issue.issue import Issue
from caretaker.domain.lazy import lazy
from caretaker.domain.text.wording import plural
from caretaker.repo.changes import Change, first_parents, read_changes
from caretaker.repo.checkout import Checkout
from caretaker.repo.git import GitError
from caretaker.repo.history import History
from caretaker.search.files.leads import Leads
from caretaker.search.files.ranking.query import Query
from caretaker.search.files.weights import Linear, read_weights
from caretaker.search.fixes.found import Fixes, RankedCommit
from caretaker.search.fixes.index import ChangeIndex, index_changes
from caretaker.search.fixes.messages import Reverts
from caretaker.search.fixes.ranking import WEIGHTS_FILE, Objections, Running, rank
from caretaker.search.fixes.releases import Releases
from caretaker.search.fixes.signals import Comparison
from caretaker.search.fixes.suspects import find_regression
from caretaker.search.fixes.window import Window

BEFORE_FILING = timedelta(days=180)
"""Reporters run old releases."""
UNDATED, DEEPEST = 5000, 10_000
_MARGIN = 100
"""This many older commits in a row end the search, since one alone may come from a wrong clock."""
_MOST_SUSPECTS = 5


class FixFinder:
    """Searches one checkout's history, and reads only as much as its issues need. Threads may share one."""

    def __init__(self, checkout: Checkout, cache_dir: Path | None, model: Linear | None = None) -> None:
        self._checkout, self._cache_dir = checkout, cache_dir
        self._history = History(checkout)
        self._model = model or read_weights(WEIGHTS_FILE)["fix"]
        self._turn = threading.Lock()
        self._depth, self._changes, self._reverts = 0, list[Change](), Reverts([])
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
            notes, regression, running = [], None, None
            try:
                releases = Releases(self._history, issue, issue.body if issue.replies else text)
                regression = find_regression(releases, query, leads)
                if (build := releases.running) and build.commit:
                    running = Running(build.name, self._history.since(build.commit))
            except GitError as error:
                notes.append(f"The commits since the releases that the report names could not be read: {error}")
            commits: list[RankedCommit] = []
            if self._index and (changes := [each for each in self._changes if each.depth < depth]):
                window = Window(self._index, changes)
                objections = Objections(issue, self._reverts, regression, running)
                commits = rank(changes, Comparison(window, query, leads), objections, self._model, top)
                notes += self._gaps(issue, depth, int(window.facts["is_unread"].sum()))
        regression = regression and replace(regression, suspects=regression.suspects[:_MOST_SUSPECTS])
        return Fixes(tuple(commits), regression, tuple(notes))

    @lazy
    def _line(self) -> list[tuple[int, str]]:
        return first_parents(self._checkout, DEEPEST + 1)

    def _depth_for(self, issue: Issue, undated: int) -> int:
        if issue.created_at is None:
            return min(undated, len(self._line))
        since = issue.created_at.timestamp() - BEFORE_FILING.total_seconds()
        depth = 0
        for at, (time, _) in enumerate(self._line[:DEEPEST]):
            if time >= since and at - depth < _MARGIN:
                depth = at + 1
        return depth

    def _reach(self, depth: int) -> None:
        if depth <= self._depth:
            return
        # Doubling keeps a backlog of ever older issues from reading the history again for each.
        depth = min(max(depth, 2 * self._depth), DEEPEST)
        changes = read_changes(self._checkout, self._line[depth][1] if depth < len(self._line) else None)
        self._index = index_changes(self._checkout, changes, self._cache_dir, self._index)
        self._depth, self._changes, self._reverts = depth, changes, Reverts(changes)

    def _gaps(self, issue: Issue, depth: int, unread: int) -> list[str]:
        gaps = []
        if depth == len(self._line) and self._history.is_shallow:
            gaps.append("This clone is shallow, so older commits were not searched. `git fetch --unshallow` gets them.")
        elif depth < len(self._line) and (issue.created_at is None or depth == DEEPEST):
            because = "" if issue.created_at else ", because the issue has no `created_at`"
            gaps.append(f"Only the last {depth:,} commits of the main line were searched{because}.")
        if unread:
            gaps.append(f"This clone lacks files of {plural(unread, 'commit')}, whose changes were not compared.")
        return gaps
