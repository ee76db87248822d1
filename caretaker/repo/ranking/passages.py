"""Pick the sections of a file that best match the issue, and the most telling line of each."""

from collections.abc import Sequence

import numpy as np

from caretaker.repo.index.outline import name_at
from caretaker.repo.index.postings import Floats
from caretaker.repo.index.words import terms, words
from caretaker.repo.leads import Passage
from caretaker.repo.ranking.search import Search
from caretaker.repo.references import Reference

_MOST = 3
_GOOD_ENOUGH = 0.5
"""Of the best section's score."""
_LONGEST_LINE = 500
_MOST_CHARACTERS = 4000
_NOT_LOGIC = ("#", "//", "/*", "*", '"""', ">>>", "import ", "from ", "use ")


class Picker:
    def __init__(self, search: Search, references: Sequence[Reference]) -> None:
        self._search, self._references = search, references
        query, sections = search.query, len(search.collection.owner)
        self._worth = dict(zip(query.terms, (query.overall * search.rarity).tolist(), strict=True))
        self._named = sum(
            (found.in_sections.total(found.worth, 1, sections) for found in (search.names, search.members)),
            start=search.title_names.in_sections.total(search.title_names.worth, 1, sections),
        )

    def passages(self, path: str, text: str) -> tuple[Passage, ...]:
        collection = self._search.collection
        sections = collection.sections(collection.numbers[path])
        outline = collection.index.outline[sections]
        marked = [found.line - 1 for found in self._references if found.path == path and found.line]
        scores = self._scores(sections, marked)
        lines = text.split("\n")
        best = np.argsort(-scores, kind="stable")[:_MOST]
        good = outline[best[scores[best] >= _GOOD_ENOUGH * scores[best[0]]]].tolist()
        found = (self._passage(path, lines, start, end, head, marked) for start, end, head in good)
        return tuple(filter(None, found))

    def _scores(self, sections: slice, marked: list[int]) -> Floats:
        starts, ends, heads = self._search.collection.index.outline[sections].T
        wording = self._search.section_scores[sections]
        scores = wording / (wording.max() or 1)
        scores += A * np.log1p(self._named[sections]) + B * np.log1p(self._search.quoted[sections])
        scores += E * np.log1p(self._search.collection.index.lengths[sections])
        for depth, line in enumerate(marked):
            scores += C * ((starts <= line) & (line < ends)) / (1 + depth)
        # What comes before the first definition is mostly imports, which mention everything.
        return np.where(heads < 0, scores * D, scores)

    def _passage(
        self, path: str, lines: list[str], start: int, end: int, head: int, marked: list[int]
    ) -> Passage | None:
        # The file may have become shorter since it was indexed.
        filled = [number for number in range(start, min(end, len(lines))) if lines[number].strip()]
        readable = [number for number in filled if len(lines[number]) <= _LONGEST_LINE]
        if not readable:
            return None
        line = next((number for number in marked if number in readable), None)
        if line is None:
            line = max(readable, key=lambda number: self._tells(lines[number]))
        first, last = filled[0], filled[-1]
        size = sum(len(text) + 1 for text in lines[first : last + 1])
        while size > _MOST_CHARACTERS:
            if line - first > last - line:
                size, first = size - len(lines[first]) - 1, first + 1
            else:
                size, last = size - len(lines[last]) - 1, last - 1
        name = name_at(path, lines[head]) if 0 <= head < len(lines) else ""
        return Passage(first + 1, last + 1, "\n".join(lines[first : last + 1]), line + 1, name)

    def _tells(self, line: str) -> float:
        worth = sum(
            self._worth.get(term, 0) for term in {term for word in words(line) for term in terms(word)}
        )
        return worth / 3 if line.lstrip().startswith(_NOT_LOGIC) else worth


A, B, C, D, E = 0.1, 0.2, 1.0, 0.5, 0.0
