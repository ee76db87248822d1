"""The changes that one issue is held against. Words are rare or common among these alone, whatever else is cached."""

from collections.abc import Sequence

import numpy as np

from caretaker.repo.changes import Change
from caretaker.search.files.index.postings import Floats, Hits, Ints, Postings
from caretaker.search.fixes.index import FACTS, WORDED, ChangeIndex, key_of

_FEWEST = 100
"""In a shorter history no word would count as rare."""


class Window:
    """Some of an index's changes, numbered from 0 in the order in which they are given."""

    def __init__(self, index: ChangeIndex, changes: Sequence[Change]) -> None:
        self.index, self.size = index, len(changes)
        numbers = {key: number for number, key in enumerate(index.keys)}
        documents = [numbers[key_of(change)] for change in changes]
        self._place = np.full(len(index.keys), -1, np.int32)
        self._place[documents] = np.arange(self.size)
        self.facts = dict(zip(FACTS + WORDED, index.facts[documents].T, strict=True))

    def find(self, postings: Postings, terms: Ints | Sequence[int]) -> Hits:
        return postings.find(terms).among(self._place)

    def rarity(self, hits: Hits, terms: int) -> Floats:
        """Each term's rarity, from 1 for a term that at most one change has, to 0 for one that they all have."""
        size = max(self.size, _FEWEST) + 1
        rarity: Floats = np.log(size / np.bincount(hits.term, minlength=terms).clip(1)) / np.log(size)
        return rarity

    def worth(self, postings: Postings) -> Floats:
        """For each change, the sum of its terms' squared rarity."""
        place = self._place[postings.docs]
        distinct, term = np.unique(postings.terms[place >= 0], return_inverse=True)
        hits = Hits(term, place[place >= 0], postings.times[place >= 0])
        return hits.total(self.rarity(hits, len(distinct)) ** 2, 1, self.size)

    def lengths(self, part: str) -> Floats:
        """The length of each change's part, relative to the mean of those that have one."""
        sizes = self.facts[part]
        lengths: Floats = sizes * np.count_nonzero(sizes) / max(sizes.sum(), 1)
        return lengths
