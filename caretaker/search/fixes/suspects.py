"""The suspects for a regression: commits that touched the located code since a release that worked."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from caretaker.repo.changes import Change
from caretaker.repo.checkout import Checkout
from caretaker.repo.history import History
from caretaker.repo.log import git_log
from caretaker.search.files.leads import Leads
from caretaker.search.files.ranking.query import Query
from caretaker.search.fixes.found import RankedCommit, Regression, shown
from caretaker.search.fixes.index import index_changes
from caretaker.search.fixes.signals import Comparison
from caretaker.search.fixes.versions import Version, version_of, versions_in
from caretaker.search.fixes.window import Window

_MOST_COMPARED = 200
_FEWEST_FILES = 2


class Releases:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._history = checkout, History(checkout)

    @cached_property
    def _tags(self) -> Mapping[Version, str]:
        """The tag of each version. Of several, it is the plainest."""
        tags = sorted(self._history.tags(), key=len, reverse=True)
        return {version: tag for tag in tags if (version := version_of(tag))}

    def regression(self, repository: str, query: Query, leads: Leads) -> Regression | None:
        if not (span := self._span(repository, query.text)) or not leads.files:
            return None
        worked, broken = span
        end = self._history.as_far_as(broken) if broken else str(self._checkout.commit)
        paths = [lead.path for lead in leads.files[: max(leads.supported, _FEWEST_FILES)]]
        which = (f"-{_MOST_COMPARED}", "--no-merges", "--min-parents=1", end, f"^refs/tags/{worked}", "--", *paths)
        changes = [Change([commit], commit.parents[0], 0) for commit in git_log(self._checkout.root, *which)]
        if not changes:
            return Regression(worked, broken, ())
        window = Window(index_changes(self._checkout, changes, None), changes)
        comparison = Comparison(window, query, leads)
        suspects = (
            RankedCommit(each.head.sha, shown(each.subject), each.head.date, comparison.touches(at))
            for at in np.argsort(-comparison.suspicion(), kind="stable").tolist()
            for each in [changes[at]]
        )
        return Regression(worked, broken, tuple(suspects))

    def _span(self, repository: str, text: str) -> tuple[str, str | None] | None:
        """The last tag that is said to have worked, and the first after it that the report names."""
        name = repository.partition("/")[2].lower()
        packages = (path.removeprefix("src/").partition("/")[0].lower() for path in self._checkout.folders)
        said = versions_in(text, {name, *name.split("-"), *packages})
        if not (said.worked or said.began):
            return None
        tags = self._tags
        worked = max(said.worked & tags.keys(), default=None)
        if worked is None and (began := min(said.began & tags.keys(), default=None)):
            worked = max((each for each in tags if each.is_final and each < began), default=None)
        if worked is None:
            return None
        broken = min((each for each in said.began | said.others if each in tags and each > worked), default=None)
        return tags[worked], tags[broken] if broken else None
