"""One query's matches in one collection: the raw material of the signals and the passages."""

from collections import Counter
from typing import NamedTuple
from zlib import crc32

import numpy as np

from caretaker.repo.index.postings import Floats, Hits
from caretaker.repo.index.words import terms
from caretaker.repo.ranking.collection import Collection
from caretaker.repo.ranking.query import Query, damped


class Definitions(NamedTuple):
    names: list[str]
    worth: Floats
    """For each name: more when it is rare, repeated in the issue and defined in few files."""
    in_sections: Hits
    in_files: Hits


class Search:
    def __init__(self, query: Query, collection: Collection) -> None:
        self.query, self.collection = query, collection
        index, sections = collection.index, len(collection.owner)

        in_sections = index.text.find(query.terms)
        self.hits = in_sections.grouped(collection.owner)
        self.rarity = self.hits.rarity(collection.with_text, len(query.terms))
        self.rarity_of = dict(zip(query.terms, self.rarity.tolist(), strict=True))
        self.saturated = self.hits.saturated(collection.lengths)
        self.section_scores = in_sections.total(
            (query.overall + query.prose) * in_sections.rarity(sections, len(query.terms)),
            in_sections.saturated(collection.section_lengths, b=0.5),
            sections,
        )

        phrases, self.phrase_starts = np.unique(query.phrases, return_index=True)
        self.phrases = index.phrases.find(phrases)
        holders = np.bincount(self.phrases.grouped(collection.owner).term, minlength=len(phrases))
        # Three or four words in a row are often shared by chance.
        self.quoted = (self.phrases.total(1 / holders.clip(1), 1, sections) - 2).clip(0)

        self.names = self.definitions(query.names)
        self.title_names = self.definitions(query.title_names)
        self.members = self.definitions(query.members)

    def bm25(self, weights: Floats) -> Floats:
        return self.hits.total(weights * self.rarity, self.saturated, self.collection.size)

    def definitions(self, mentions: Counter[str]) -> Definitions:
        in_sections = self.collection.index.names.find(
            [crc32(name.encode(errors="replace")) for name in mentions]
        )
        in_files = in_sections.grouped(self.collection.owner)
        definers = np.bincount(in_files.term, self.collection.main[in_files.doc], len(mentions))
        wholes = (terms(name.rpartition(".")[2].encode(errors="replace")) or (0,) for name in mentions)
        rarity = np.array([self.rarity_of.get(whole[-1], 1.0) for whole in wholes])
        worth = damped(mentions.values()) * rarity / np.sqrt(definers.clip(1))
        return Definitions(list(mentions), worth, in_sections, in_files)
