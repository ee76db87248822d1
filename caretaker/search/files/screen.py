"""Choose the lines of code that a model sees, for the most chance of holding the fault in each byte."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from caretaker.search.files.index.outline import outline_of
from caretaker.search.files.leads import INNERMOST, Leads, Reference, Spot

_LINE_OVERHEAD = 3
"""The bar and the space after a line's number, and its line break."""
_LONGEST_LINE = 400
_LONG_REMARK, _KEPT_OF_IT = 8, 3
"""Lines. Few faults are in a long comment, and its start says what the code is for."""
_SMALL_GAP = 3
_SPOT_OVERHEAD = 150
"""Bytes for the lines that say where a spot is."""
_REASON_BYTES = 40
_WHOLE_FUNCTION_BYTES = 5000
_AROUND = 12
_POINTERS, _EXACT_AMONG = 4, 3
_POINTED_SHARE = 0.45
"""Of the room, at most, for whole functions that are shown whatever their scores."""


def _long_remarks(is_logic: Sequence[bool]) -> Iterator[int]:
    """The lines to leave out of each long run of comments or imports."""
    for remark in re.finditer(rb"\0+", bytes(is_logic)):
        if len(run := range(remark.start() + 1, remark.end() + 1)) > _LONG_REMARK:
            yield from run if run[0] == 1 else run[_KEPT_OF_IT:-1]


class Listing:
    """One file, and the lines of it that have been chosen. They are counted from 1."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self._outline = path, outline_of(path, text)
        self.lines = text.removesuffix("\n").split("\n")
        self.chosen: set[int] = set()
        self._skipped = set(_long_remarks(self._outline.is_logic[: len(self.lines)]))

    def between(self, start: int, end: int) -> set[int]:
        return set(range(max(start, 1), min(end, len(self.lines)) + 1)) - self._skipped

    def cost(self, numbers: Iterable[int]) -> int:
        new = (number for number in numbers if number not in self.chosen)
        return sum(len(self.lines[n - 1][:_LONGEST_LINE].encode()) + len(str(n)) + _LINE_OVERHEAD for n in new)

    def first_line(self, spot: Spot) -> int:
        """A spot's first line of logic, or else its last line."""
        end = min(spot.end, len(self.lines))
        return next((n for n in range(max(spot.start, spot.head), end) if self._outline.is_logic[n - 1]), end)

    def under_heads(self, spot: Spot) -> set[int]:
        """A spot's lines, with the first line of the function and the class around them."""
        heads = self._outline.around(self.first_line(spot) - 1)[:2]
        return self.between(spot.start, spot.end) | {head.line + 1 for head in heads}

    def function_at(self, line: int, room: int) -> set[int]:
        """The whole function around the line if it fits, and otherwise its first line and the nearest that do."""
        if not 1 <= line <= len(self.lines):
            return set()
        function = next(iter(self._outline.around(line - 1)), None)
        if function and len(function.lines) > 1:
            first, wanted = {function.line + 1, line}, self.between(function.lines.start + 1, function.lines.stop)
        else:
            first, wanted = {line}, self.between(line - _AROUND, line + _AROUND)
        room -= self.cost(first)
        for number in sorted(wanted - first, key=lambda number: abs(number - line)):
            if (room := room - self.cost([number])) < 0:
                break
            first.add(number)
        return first

    def line_of(self, reference: Reference) -> int:
        """The line that is meant. A frame from another version has the right function, but another line."""
        line = reference.line or 0
        named = [each for each in self._outline.definitions if each.name == reference.function]
        if not named or any(line - 1 in each.lines for each in named):
            return line
        return min(named, key=lambda each: (each.line >= line, abs(each.line - line))).line + 1

    def runs(self) -> list[range]:
        """The chosen lines in order, with neighbours joined."""
        runs: list[range] = []
        for number in sorted(self.chosen):
            joins = runs and number - runs[-1].stop <= _SMALL_GAP
            runs.append(range(runs.pop().start if joins else number, number + 1))
        return runs


class Screen:
    def __init__(self, texts: Mapping[str, str], room: int) -> None:
        self.listings = {path: Listing(path, text) for path, text in texts.items()}
        self.room = room

    def add(self, path: str, numbers: set[int], heading_bytes: int = 0) -> None:
        """Choose all of these lines, or none if they do not fit."""
        listing = self.listings[path]
        cost = listing.cost(numbers) + (0 if listing.chosen else len(path) + heading_bytes + 6)
        if numbers and cost <= self.room:
            listing.chosen |= numbers
            self.room -= cost


def choose(leads: Leads, texts: Mapping[str, str], room: int) -> list[Listing]:
    """The lines to show: what the issue points to, then the spots that promise most for their size."""
    screen = Screen(texts, room)
    listings, reasons = screen.listings, {lead.path: len(lead.why) for lead in leads.files}
    spots = [spot for spot in leads.spots if spot.path in listings and spot.start <= len(listings[spot.path].lines)]
    # A file that the issue names gets its best spot, and so does each file that the scores support.
    owed = [each.path for each in leads.references if not each.is_frame and not each.line][:_POINTERS]
    owed += [lead.path for lead in leads.files[: leads.supported]]
    firsts = [spot for path in owed for spot in [each for each in spots if each.path == path][:1]]

    reserved = room * (1 - _POINTED_SHARE)
    for path, line in _pointed_to(leads.references, [*spots[:_EXACT_AMONG], *firsts], listings):
        if (spare := min(int(screen.room - reserved), _WHOLE_FUNCTION_BYTES)) > 0:
            screen.add(path, listings[path].function_at(line, spare), reasons.get(path, _REASON_BYTES))

    costs = {spot: listings[spot.path].cost(listings[spot.path].between(spot.start, spot.end)) for spot in spots}
    for spot in [*firsts, *sorted(spots, key=lambda spot: -spot.score / (costs[spot] + _SPOT_OVERHEAD))]:
        if costs[spot] <= screen.room:
            screen.add(spot.path, listings[spot.path].under_heads(spot), reasons.get(spot.path, _REASON_BYTES))
    return [listing for listing in listings.values() if listing.chosen]


def _pointed_to(
    references: Sequence[Reference], spots: Sequence[Spot], listings: Mapping[str, Listing]
) -> list[tuple[str, int]]:
    """Lines whose whole function should be shown: the innermost frame, exact matches, and lines given by number."""
    exact = [(spot.path, listings[spot.path].first_line(spot)) for spot in spots if spot.exact]
    given = [
        (each.path, listings[each.path].line_of(each))
        for each in references
        if each.path in listings and (each.why.startswith(INNERMOST) or (each.line and not each.is_frame))
    ]
    return [*given[:1], *exact, *given[1:_POINTERS]]
