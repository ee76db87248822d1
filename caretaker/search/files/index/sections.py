"""Cut a file into the pieces that are ranked: one for each definition, and several for a long one."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from caretaker.search.files.index.outline import Definition, Outline, Role

SECTION_LINES = 30
_LONGEST_COMMENT = 60


class Section(NamedTuple):
    start: int
    end: int
    head: int
    """The line of the definition that the section belongs to, or -1."""
    owner: int
    """The line of the definition around that one, or -1."""
    role: Role
    logic: int
    """How many of its lines are logic."""
    names: tuple[str, ...]
    """What the definition is called, alone and after its owner."""


COLUMNS = len(Section._fields) - 1


def sections(outline: Outline, lines: list[str]) -> Iterator[Section]:
    """Sections that hold every line once. A definition takes the comment above it."""
    start, current = 0, Definition("", Role.NONE, -1, range(0), None)
    for following in outline.definitions:
        if following.line > current.line:
            top = max(following.lines.start, current.line + 1)
            highest = max(current.line + 1, top - _LONGEST_COMMENT)
            while top > highest and lines[top - 1] and not outline.is_logic[top - 1]:
                top -= 1
            yield from _cut(outline, current, start, top)
            start, current = top, following
    yield from _cut(outline, current, start, len(lines))


def _cut(outline: Outline, definition: Definition, start: int, end: int) -> Iterator[Section]:
    name, role, line, _, owner = definition
    names = (name, f"{owner.name}.{name}") if owner else (name,) if name else ()
    for left in range(ceil((end - start) / SECTION_LINES), 0, -1):
        cut = start + (end - start) // left
        yield Section(start, cut, line, owner.line if owner else -1, role, sum(outline.is_logic[start:cut]), names)
        start = cut
