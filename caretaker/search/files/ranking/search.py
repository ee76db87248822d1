"""One query's matches in one collection: the raw material of the signals and the passages."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple
from zlib import crc32

import numpy as np

from caretaker.domain.lazy import lazy
from caretaker.search.files.index.postings import Floats, Hits
from caretaker.search.files.index.terms import terms
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.ranking.query import Query, damped

SPECIFIC, VAGUE = 8, 0.4


class Signal(NamedTuple):
    """A number for every file, and a way to put one file's number into words."""

    values: Floats
    why: Callable[[int], str]
    emphasis: float = 1
    """How much its reason tells a reader, next to one about shared words."""


class Definitions(NamedTuple):
    names: list[str]
    worth: Floats
    """For each name: more when it is rare, repeated in the issue and defined in few files."""
    in_sections: Hits
    in_files: Hits

    def by_section(self, sections: int) -> Floats:
        return self.in_sections.total(self.worth, 1, sections)


class Search:
    def __init__(self, query: Query, collection: Collection) -> None:
        self.query, self.collection = query, collection
        index, sections = collection.index, len(collection.owner)
        self.wanted = collection.main | np.isin(index.kinds, query.topics)
        """The files of the kinds that the issue is about."""

        self.in_sections = in_sections = index.text.find(query.terms)
        self.hits = in_sections.grouped(collection.owner)
        self.rarity = self.hits.rarity(collection.with_text, len(query.terms))
        self._rarity_of = dict(zip(query.terms, self.rarity.tolist(), strict=True))
        self._saturated = self.hits.saturated(collection.lengths)
        self.section_rarity = in_sections.rarity(sections, len(query.terms))
        self.section_scores = in_sections.total(
            (query.overall + query.prose) * self.section_rarity,
            in_sections.saturated(collection.section_lengths, b=0.5),
            sections,
        )
        self.in_commits = collection.history.messages.find(query.terms)

    # The search for tests needs none of the next few.

    @lazy
    def worth(self) -> dict[int, float]:
        return dict(zip(self.query.terms, (self.query.overall * self.rarity).tolist(), strict=True))

    @lazy
    def quoted(self) -> Floats:
        """For each section, how much of the issue it holds word for word."""
        owner, phrases = self.collection.owner, self.collection.index.phrases.find(self.query.phrases)
        holders = np.bincount(phrases.grouped(owner).term, minlength=len(self.query.phrases))
        # Three or four words in a row are often shared by chance.
        return (phrases.total(1 / holders.clip(1), 1, len(owner)) - 2).clip(0)

    @lazy
    def names(self) -> Definitions:
        return self.definitions(self.query.names)

    @lazy
    def title_names(self) -> Definitions:
        return self.definitions(self.query.title_names)

    @lazy
    def named(self) -> Floats:
        return self.names.by_section(len(self.collection.owner))

    @lazy
    def in_names(self) -> Hits:
        return self.collection.index.name_words.find(self.query.terms)

    @lazy
    def name_rarity(self) -> Floats:
        return self.in_names.rarity(len(self.collection.owner), len(self.query.terms))

    @lazy
    def class_in_title(self) -> Floats:
        """For each section, how well the title's words match the name of the definition around it."""
        query, collection = self.query, self.collection
        wanted = (query.title + query.title_pairs.clip(0, 1)) * self.name_rarity
        likeness = self.in_names.total(wanted, 1, len(collection.owner)) / np.sqrt(collection.name_lengths)
        return np.where(collection.outer >= 0, likeness[collection.outer_section], 0)

    def scaled(self, values: Floats) -> Floats:
        """1 for the best wanted file. Others may exceed that, though not by much."""
        best = values[self.wanted].max(initial=0) or values.max(initial=0)
        return np.minimum(values / best, 1.5) if best else values

    def bm25(self, weights: Floats) -> Floats:
        return self.hits.total(weights * self.rarity, self._saturated, self.collection.size)

    def definitions(self, mentions: Counter[str]) -> Definitions:
        in_sections = self.collection.index.names.find([crc32(name.encode(errors="replace")) for name in mentions])
        in_files = in_sections.grouped(self.collection.owner)
        definers = np.bincount(in_files.term, self.wanted[in_files.doc], len(mentions))
        wholes = (terms(name.rpartition(".")[2].encode(errors="replace")) or (0,) for name in mentions)
        rarity = np.array([self._rarity_of.get(whole[-1], 1.0) for whole in wholes])
        worth = damped(mentions.values()) * rarity / np.sqrt(definers.clip(1))
        return Definitions(list(mentions), worth, in_sections, in_files)
