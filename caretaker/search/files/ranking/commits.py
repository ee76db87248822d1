"""The signals that come from earlier commits."""

from collections.abc import Mapping, Sequence

import numpy as np

from caretaker.search.files.index.postings import Floats
from caretaker.search.files.index.terms import hashes
from caretaker.search.files.leads import Lead
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.ranking.search import VAGUE, Search, Signal

_LIKELIEST_TESTS = 8


def _same_subject(_: int) -> str:
    return "changed by earlier commits on this subject"


def commit_words(search: Search) -> Signal:
    """BM25 in which a file's text is the messages of all the commits that touched it."""
    query, collection = search.query, search.collection
    wanted = (4 * query.title + query.prose) * search.rarity
    hits = collection.by_file(search.in_commits, wanted > 0)
    values = hits.total(wanted, hits.saturated(collection.history_lengths, k1=2), collection.size)
    return Signal(search.scaled(values), _same_subject, emphasis=VAGUE)


def similar_commits(search: Search) -> Signal:
    query, collection, hits = search.query, search.collection, search.in_commits
    wanted = (3 * query.title + query.body) * hits.rarity(collection.commits, len(query.terms))
    likeness = hits.total(wanted, hits.saturated(collection.message_lengths), collection.commits)
    alike = np.flatnonzero(likeness)
    commit, file, _ = collection.touched.find(alike)
    # The power lets a few close commits outvote many distant ones.
    votes = np.bincount(
        file, (likeness[alike] ** 4 / collection.breadth[alike].clip(1) ** 0.5)[commit], collection.size
    )
    # A file that is always changing has been in some similar commit by chance.
    return Signal(search.scaled(np.sqrt(votes / (collection.changes + 5) ** 0.3)), _same_subject, emphasis=VAGUE)


def _companions(collection: Collection, path: str, spread: float) -> Floats:
    """How often each file changed with this one. A commit that touched many counts for less."""
    commits = collection.history.paths.find(hashes([path])).doc
    commit, file, _ = collection.touched.find(commits)
    return np.bincount(file, collection.breadth[commits][commit] ** -spread, collection.size).astype(float)


def changed_together(tests: Collection, sources: Sequence[Lead]) -> Signal:
    values = np.zeros(tests.size)
    for source in sources:
        together = _companions(tests, source.path, 0.5)
        values += source.score * together / (together.max(initial=0) + 0.5)
    return Signal(np.sqrt(values), lambda _: "usually changes with the likeliest files")


def tested_by(search: Search, tests: Collection, signals: Mapping[str, Signal]) -> Signal:
    """The files that change with the tests most like the issue. A report uses the code as its tests do."""
    collection = search.collection
    likeness = np.sum([signal.values for signal in signals.values()], axis=0).round(9)
    odds = np.exp(1.5 * likeness) - 1
    values = np.zeros(collection.size)
    for test in np.flatnonzero(odds > np.sort(odds)[::-1][_LIKELIEST_TESTS:].max(initial=0)):
        together = _companions(collection, tests.index.paths[test], 1.0) * collection.main
        together /= np.sqrt(collection.changes + 3)
        values += odds[test] / odds.sum() * together / (together.max(initial=0) + 0.1)
    return Signal(np.sqrt(values), lambda _: "changes with tests that resemble the issue", emphasis=VAGUE)
