"""One query's matches in one collection: the raw material of the signals and the passages."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from caretaker.search.files.index.postings import Floats, Hits
from caretaker.search.files.index.terms import hashes, terms
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.ranking.query import Query, damped

SPECIFIC, VAGUE = 8, 0.4
_COMMON_SHARE, _COMMON_FILES = 0.05, 20
"""A word is common in more than this share of the files, and more than this many."""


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
        self.worth = dict(zip(query.terms, (query.overall * self.rarity).tolist(), strict=True))

        phrases = index.phrases.find(query.phrases)
        holders = np.bincount(phrases.grouped(collection.owner).term, minlength=len(query.phrases))
        self.quoted = (phrases.total(1 / holders.clip(1), 1, sections) - 2).clip(0)
        """For each section, how much of the issue it holds word for word. A few words are often shared by chance."""

        self.names, self.title_names = self.definitions(self._meant_as_names()), self.definitions(query.title_names)
        self.named = self.names.by_section(sections)
        self.in_names = index.name_words.find(query.terms)
        self.name_rarity = self.in_names.rarity(sections, len(query.terms))
        titled = (query.title + query.title_pairs.clip(0, 1)) * self.name_rarity
        likeness = self.in_names.total(titled, 1, sections) / np.sqrt(collection.name_lengths)
        self.class_in_title = np.where(collection.outer >= 0, likeness[collection.outer_section], 0)
        """For each section, how well the title's words match the name of the definition around it."""

    def _meant_as_names(self) -> Counter[str]:
        """The issue's names, without the plain words that say nothing, or are common and not in the title."""
        query = self.query
        holders = np.bincount(self.hits.term, minlength=len(query.terms))
        is_common = (holders > max(self.collection.with_text * _COMMON_SHARE, _COMMON_FILES)) & (query.title == 0)
        common = {query.terms[at] for at in np.flatnonzero(is_common)}
        idle = {word for word in query.plain_words if common.issuperset(terms(word.encode(errors="replace")))}
        return Counter({name: times for name, times in query.names.items() if name not in idle})

    def scaled(self, values: Floats) -> Floats:
        """The values scaled to 1 for the best wanted file. Others may exceed that, though not by much."""
        best = values[self.wanted].max(initial=0) or values.max(initial=0)
        return np.minimum(values / best, 1.5) if best else values

    def bm25(self, weights: Floats) -> Floats:
        return self.hits.total(weights * self.rarity, self._saturated, self.collection.size)

    def definitions(self, mentions: Counter[str]) -> Definitions:
        in_sections = self.collection.index.names.find(hashes(mentions))
        in_files = in_sections.grouped(self.collection.owner)
        definers = np.bincount(in_files.term, self.wanted[in_files.doc], len(mentions))
        wholes = (terms(name.rpartition(".")[2].encode(errors="replace")) or (0,) for name in mentions)
        rarity = np.array([self._rarity_of.get(whole[-1], 1.0) for whole in wholes])
        worth = damped(mentions.values()) * rarity / np.sqrt(definers.clip(1))
        return Definitions(list(mentions), worth, in_sections, in_files)
