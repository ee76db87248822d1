"""The suspects for a regression: commits that touched the located code since a release that worked."""

import numpy as np

from caretaker.repo.changes import Change
from caretaker.repo.log import git_log
from caretaker.search.files.leads import Leads
from caretaker.search.files.ranking.query import Query
from caretaker.search.fixes.found import RankedCommit, Regression, shown
from caretaker.search.fixes.index import index_changes
from caretaker.search.fixes.releases import Releases
from caretaker.search.fixes.signals import Comparison
from caretaker.search.fixes.versions import versions_in
from caretaker.search.fixes.window import Window

_MOST_COMPARED = 200
_FEWEST_FILES = 2


def find_regression(releases: Releases, query: Query, leads: Leads) -> Regression | None:
    if not (span := _span(releases, query.text)) or not leads.files:
        return None
    worked, broken = span
    checkout, tags = releases.history.checkout, releases.history.tags
    end = tags[broken].commit if broken else str(checkout.commit)
    paths = [lead.path for lead in leads.files[: max(leads.supported, _FEWEST_FILES)]]
    which = (f"-{_MOST_COMPARED}", "--no-merges", "--min-parents=1", end, f"^{tags[worked].commit}", "--", *paths)
    changes = [Change([commit], commit.parents[0], 0) for commit in git_log(checkout.root, *which)]
    if not changes:
        return Regression(worked, broken, ())
    window = Window(index_changes(checkout, changes, None), changes)
    comparison = Comparison(window, query, leads)
    suspects = (
        RankedCommit(each.head.sha, shown(each.subject), each.head.date, comparison.touches(at))
        for at in np.argsort(-comparison.suspicion(), kind="stable").tolist()
        for each in [changes[at]]
    )
    return Regression(worked, broken, tuple(suspects))


def _span(releases: Releases, text: str) -> tuple[str, str | None] | None:
    """The last tag that is said to have worked, and the first after it that the report names."""
    said, tags = versions_in(text, releases.names), releases.tags
    worked = max(said.worked & tags.keys(), default=None)
    if worked is None and (began := min(said.began & tags.keys(), default=None)):
        worked = max((each for each in releases.finals if each < began), default=None)
    if worked is None:
        return None
    broken = min((each for each in said.began | said.others if each in tags and each > worked), default=None)
    return tags[worked], tags[broken] if broken else None
