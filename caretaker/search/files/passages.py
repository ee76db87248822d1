"""Join the best spots into passages, and find the most telling line of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from caretaker.search.files.index.outline import outline_of
from caretaker.search.files.index.terms import terms_in
from caretaker.search.files.leads import Passage, Reference, Spot

PASSAGE_LINES = 60
_MOST = 15
"""Beyond these, a file gets only its best passage."""
_WORTH_JOINING = 0.03
"""Of the score of a passage's best spot."""
_LONGEST_LINE = 500
_MOST_CHARACTERS = 5000
_REMARK = ("#", "//", "/*", "*", '"""', ">>>", "import ", "from ", "use ")


@dataclass
class _Stretch:
    best: Spot
    start: int
    end: int
    score: float

    def widen(self, start: int, end: int) -> bool:
        start, end = min(start, self.start), max(end, self.end)
        if end - start >= PASSAGE_LINES:
            return False
        self.start, self.end = start, end
        return True


def _stretches(spots: Sequence[Spot]) -> list[_Stretch]:
    """The passages' extents. Each spot, the best first, joins one near it or starts one."""
    by_file: dict[str, list[_Stretch]] = {}
    for spot in spots:
        others = by_file.setdefault(spot.path, [])
        before = max((other for other in others if other.start <= spot.start), key=lambda o: o.start, default=None)
        after = min((other for other in others if other.start > spot.start), key=lambda o: o.start, default=None)
        for near in sorted(filter(None, (before, after)), key=lambda near: (near.end < spot.start, -near.score)):
            inside = near.start <= spot.start <= near.end
            belongs = spot.head == near.best.head or spot.score >= _WORTH_JOINING * near.best.score
            if inside or (belongs and near.widen(spot.start, spot.end)):
                near.score += spot.score
                break
        else:
            others.append(_Stretch(spot, spot.start, spot.end, spot.score))
    return sorted((each for file in by_file.values() for each in file), key=lambda each: -each.score)


class Picker:
    def __init__(self, worth: Mapping[int, float], references: Sequence[Reference]) -> None:
        self._worth, self._references = worth, references

    def passages(self, spots: Sequence[Spot], texts: Mapping[str, str]) -> dict[str, list[Passage]]:
        found: dict[str, list[Passage]] = {path: [] for path in texts}
        for rank, stretch in enumerate(_stretches([spot for spot in spots if spot.path in texts])):
            path = stretch.best.path
            if (rank < _MOST or not found[path]) and (passage := self._passage(stretch, texts[path])):
                found[path].append(passage)
        return found

    def _passage(self, stretch: _Stretch, text: str) -> Passage | None:
        best, path = stretch.best, stretch.best.path
        lines, outline = text.split("\n"), outline_of(path, text)
        # The file may have become shorter since it was indexed.
        numbers = range(stretch.start - 1, min(stretch.end, len(lines)))
        # The top of a file is mostly licence and imports.
        filled = [number for number in numbers if (lines[number].strip() if best.head else outline.is_logic[number])]
        readable = [n for n in filled if best.start <= n + 1 <= best.end and len(lines[n]) <= _LONGEST_LINE]
        if not readable:
            return None
        marked = (found.line - 1 for found in self._references if found.path == path and found.line)
        # A trace from another version may point at a bare `try:` or `return`, which shows nothing.
        line = next((number for number in marked if number in readable and len(lines[number].split()) > 1), None)
        if line is None:
            line = max(readable, key=lambda number: self._tells(lines[number]))
        first, last = filled[0], filled[-1]
        size = sum(len(each) + 1 for each in lines[first : last + 1])
        while size > _MOST_CHARACTERS:
            if line - first > last - line:
                size, first = size - len(lines[first]) - 1, first + 1
            else:
                size, last = size - len(lines[last]) - 1, last - 1
        name = outline.name_at(max(line, best.head - 1))
        return Passage(first + 1, last + 1, "\n".join(lines[first : last + 1]), line + 1, name, round(stretch.score, 6))

    def _tells(self, line: str) -> float:
        worth = sum(self._worth.get(term, 0) for term in terms_in(line))
        return worth / 3 if line.lstrip().startswith(_REMARK) else worth
