"""Cut a file into the pieces that are ranked: one for each definition, and several for a long one."""

import re
from collections.abc import Iterator
from enum import IntEnum
from math import ceil
from typing import NamedTuple

from caretaker.search.files.index.logic import logic_of
from caretaker.search.files.index.outline import definitions_in_code

SECTION_LINES = 30

_PREAMBLE = ("@", "#[", "[", "template")
_TYPE = re.compile(r"\b(?:class|interface|struct|enum|trait|type|record|impl|(?:def)?module|mod|protocol)\b ?[\w<]")
_VALUE = re.compile(r"\s*(?:# *define|[^(]*= (?!.*(?:function\b|=>|\($)))")
_INLINE_TESTS = re.compile(r"#\[cfg\((?:all\()?test\b.*\n(?:pub\S* )?mod \w+ \{")


class SectionRole(IntEnum):
    LOOSE = 0
    """Before the first definition, or in a file without any."""
    FUNCTION = 1
    TYPE = 2
    VALUE = 3
    TEST = 4
    """In a file of tests, or at the end of the file that it tests, as in Rust."""


class Section(NamedTuple):
    start: int
    end: int
    head: int
    """The line of the definition that the section belongs to, or -1."""
    owner: int
    """The line of the definition around that one, or -1."""
    role: int
    logic: int
    """How many lines are not blank, remarks or imports."""
    names: tuple[str, ...]
    """What the definition is called, alone and after its owner."""


COLUMNS = len(Section._fields) - 1


def _role(head: str) -> SectionRole:
    if _TYPE.search(head[:200].partition("(")[0].partition(" = ")[0]) and ") {" not in head:
        return SectionRole.TYPE
    return SectionRole.VALUE if _VALUE.match(head[:200]) else SectionRole.FUNCTION


def sections(path: str, text: str, lines: list[str], of_tests: bool = False) -> Iterator[Section]:
    """Every line once. A definition takes the comment and the decorators above it."""
    code = logic_of(path, text)
    logic = code.split("\n")
    tests = _INLINE_TESTS.search(code) if path.endswith(".rs") else None
    tests_from = 0 if of_tests else code.count("\n", 0, tests.start()) if tests else len(lines)

    def parts(start: int, end: int, head: int, owner: int, names: tuple[str, ...]) -> Iterator[Section]:
        role = SectionRole.LOOSE if head < 0 else SectionRole.TEST if head >= tests_from else _role(logic[head])
        for left in range(ceil((end - start) / SECTION_LINES), 0, -1):
            cut = start + (end - start) // left
            piece = logic[start:cut]
            yield Section(start, cut, head, owner, role, len(piece) - piece.count(""), names)
            start = cut

    start, head, around, names = 0, -1, -1, tuple[str, ...]()
    for line, name, owner, owner_line in definitions_in_code(path, code):
        top, highest = line, max(head + 1, line - 60)
        while (
            top > highest and lines[top - 1] and (not logic[top - 1] or logic[top - 1].lstrip().startswith(_PREAMBLE))
        ):
            top -= 1
        yield from parts(start, top, head, around, names)
        start, head, around, names = top, line, owner_line, (name, f"{owner}.{name}") if owner else (name,)
    yield from parts(start, len(lines), head, around, names)
