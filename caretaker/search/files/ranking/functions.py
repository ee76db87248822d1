"""The signals that rank the functions of the likeliest files, a long function part by part."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from caretaker.search.files.index.outline import Role
from caretaker.search.files.index.postings import Floats, Ints, Mask, spans
from caretaker.search.files.index.terms import hashes
from caretaker.search.files.leads import Reference
from caretaker.search.files.ranking.search import Search

FILE = "file"
"""The signal that the file's own ranking gives: the logarithm of its share."""
_LONE_LINES = 2
_NEARBY_LINES = 30
_CLEAR_QUOTE = 1


class Shortlist:
    """The sections of some files. Every array here has one entry for each of them."""

    def __init__(self, search: Search, references: Sequence[Reference], files: Ints) -> None:
        self._search = search
        collection = self._collection = search.collection
        counts = collection.index.section_counts[files]
        self.sections = spans(collection.first_section[files], counts)
        self.file = np.repeat(np.arange(len(files)), counts)
        """A position in `files`."""
        self._firsts, self._counts = np.cumsum(counts) - counts, counts[self.file]
        self._places = np.full(len(collection.owner), -1)
        self._places[self.sections] = np.arange(len(self.sections))
        self._definition = np.cumsum(collection.opens[self.sections]) - 1
        self._starts, self._ends = collection.starts[self.sections], collection.ends[self.sections]
        self._quoted = self._whole(search.quoted[self.sections])
        self._framed, self._linked = self._pointed_at(references)

    def signals(self) -> dict[str, Floats]:
        search, query, collection, at = self._search, self._search.query, self._collection, self.sections
        hits = search.in_sections.among(self._places)
        saturated = hits.saturated(collection.section_lengths[at], b=0.5)
        # A word that is all over its file says which file, but not where in it.
        pair = hits.term * len(self._firsts) + self.file[hits.doc]
        telling = saturated * np.log1p(self._counts[hits.doc] / np.bincount(pair)[pair])
        words = hits.total((query.overall + query.prose) * search.rarity, telling, len(at))

        in_names, name_lengths = search.in_names.among(self._places), collection.name_lengths[at]
        outer, nested = collection.outer_section[at], collection.outer[at] >= 0
        members = search.definitions(Counter({name: n for name, n in query.names.items() if "." in name}))
        same_file = self.file[1:] == self.file[:-1]
        overall = _scaled(words)
        return {
            "words": self._scaled_by_file(words),
            "title": _scaled(hits.total(query.title * search.rarity, telling, len(at))),
            "prose": _scaled(hits.total(query.prose * search.section_rarity, saturated, len(at))),
            "neighbour": np.maximum(np.r_[0, overall[:-1] * same_file], np.r_[overall[1:] * same_file, 0]),
            "named": np.log1p(self._whole(search.named[at])) / 2,
            "named_in_full": np.log1p(self._whole(members.by_section(len(collection.owner))[at])) / 2,
            "name_words": self._scaled_by_file(
                in_names.total((query.body + query.body_pairs) * search.name_rarity, 1, len(at)) / name_lengths**0.5
            ),
            "name_in_title": in_names.total((query.title + query.title_pairs).clip(0, 1), 1, len(at)) / name_lengths,
            "class_named": np.log1p(search.named[outer]) / 2 * nested,
            "class_in_title": self._scaled_by_file(search.class_in_title[at]),
            "quote": np.log1p(self._quoted).clip(0, 3),
            "stack_trace": self._framed,
            "linked": self._linked,
            "is_function": (collection.roles[at] == Role.FUNCTION).astype(float),
            "logic": np.log1p(collection.logic[at]),
            "wordiness": np.log1p(collection.index.lengths[at]),
            "file_size": np.log(self._counts),
        }

    def exact(self) -> Mask:
        """Which sections are of a function that holds a quoted message, or whose name is in the title."""
        titled = self._search.title_names.by_section(len(self._places))[self.sections]
        is_function = self._collection.roles[self.sections] == Role.FUNCTION
        exact: Mask = is_function & ((self._whole(titled) > 0) | (self._quoted >= _CLEAR_QUOTE))
        return exact

    def worth_showing(self) -> Mask:
        """Which sections hold logic and are no tests. A lone declaration must be pointed to, or be all there is."""
        logic, roles = self._collection.logic[self.sections], self._collection.roles[self.sections]
        pointed = (self._search.named[self.sections] > 0) | (self._quoted > 0) | (self._linked + self._framed >= 1)
        code = (logic > 0) & (roles != Role.TEST)
        worth: Mask = code & ((roles == Role.FUNCTION) | (logic > _LONE_LINES) | pointed)
        worth |= code & (np.bincount(self.file, worth)[self.file] == 0)
        return worth

    def _whole(self, values: Floats) -> Floats:
        """For each section, the sum over all the parts of its function."""
        sums: Floats = np.bincount(self._definition, values).astype(float)[self._definition]
        return sums

    def _scaled_by_file(self, values: Floats) -> Floats:
        best: Floats = np.maximum.reduceat(values, self._firsts).clip(1e-9)
        return values / best.take(self.file)

    def _pointed_at(self, references: Sequence[Reference]) -> tuple[Floats, Floats]:
        framed, linked = np.zeros((2, len(self.sections)))
        owners, depth = self._collection.owner[self.sections], 0
        for reference in references:
            depth += reference.is_frame
            here = owners == self._collection.numbers.get(reference.path, -1)
            if not here.any():
                continue
            line = reference.line or 0
            distance = np.maximum(self._starts + 1 - line, line - self._ends).clip(0)
            holds = here & (distance == 0)
            if reference.is_frame:
                # The reporter's version has other line numbers, but mostly the same names.
                named = self._places[self._collection.index.names.find(hashes([reference.function])).doc]
                named = named[(named >= 0) & here[named]]
                inside = named[np.argsort(distance[named])[:1]] if len(named) else holds
                function = np.isin(self._definition, self._definition[inside])
                framed = np.maximum(framed, function * (0.5 + 0.5 / depth + 0.25 * holds))
            elif line:
                linked = np.maximum(linked, here * (holds + np.exp(-distance / _NEARBY_LINES)) / 2)
        return framed, linked


def _scaled(values: Floats) -> Floats:
    return values / (values.max(initial=0) or 1)
