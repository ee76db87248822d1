"""A file's definitions and its lines of logic, as tree-sitter parses them. Lines are counted from 0."""

import pkgutil
import re
import time
import tomllib
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from caretaker.repo.kinds import extension

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query

_Matches = list[dict[str, list["Node"]]]
"""For each match of a query, the nodes that it captured by the names of the captures."""
_SECONDS, _SECONDS_A_BYTE = 0.3, 2e-6
"""Several times what code takes. Recovering from endless syntax errors takes quadratic time and memory."""
_AFTER_THE_NAME = re.compile(r"<.*>|(?<=[^\s*&])\s*[(\[].*| (?:when|\+) .*", re.DOTALL)
_MOST_SIGNS, _SIGNS_KEPT = 1000, 200
_NO_WORDS = re.compile(rb"[^A-Za-z0-9\x80-\xff]{%d,}" % _MOST_SIGNS)
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


class Role(IntEnum):
    NONE = 0
    """Of the lines before the first definition."""
    FUNCTION = 1
    TYPE = 2
    VALUE = 3
    TEST = 4
    """In the file that it tests, as in Rust."""


class Definition(NamedTuple):
    name: str
    role: Role
    line: int
    """The one that holds its name."""
    lines: range
    """All of it, with its decorators."""
    owner: "Definition | None"
    """The definition that this one is inside."""


class Outline(NamedTuple):
    definitions: list[Definition]
    """In order, so that each comes after its owner."""
    is_logic: list[bool]
    """For each line. Comments, docstrings and imports are not: they mention everything and do nothing."""

    def around(self, line: int) -> list[Definition]:
        """The definitions that hold the line, from the inside out."""
        return [each for each in reversed(self.definitions) if line in each.lines]

    def name_at(self, line: int) -> str:
        return next((each.name for each in self.around(line)), "")


def plain_outline(text: str) -> Outline:
    return Outline([], [bool(line.strip()) for line in text.split("\n")])


def parse(path: str, text: str) -> Outline:
    """The outline of a file. It is a plain one for a language with no grammar, or if parsing runs out of time."""
    source = text.encode(errors="replace")
    if not (grammar := _grammar(extension(path))) or not (matches := _matches(source, *grammar)):
        return plain_outline(text)
    logic = bytearray(source)
    for remark in _captured(matches, "remark"):
        _overwrite(logic, *remark.byte_range)
    return Outline(list(_definitions(source, matches)), [bool(line.strip()) for line in bytes(logic).split(b"\n")])


outline_of = lru_cache(maxsize=512)(parse)
"""Issues often lead to the same files."""


@cache
def _grammar(suffix: str) -> "tuple[Language, Query, dict[str, str]] | None":
    tables = tomllib.loads(Path(__file__).with_name("grammars.toml").read_text("utf-8"))
    for table in tables.values():
        if suffix in table["extensions"].split():
            from tree_sitter import Language, Query

            table = tables.get(table.get("like"), {}) | table
            language = Language(pkgutil.resolve_name(table["grammar"])())
            return language, Query(language, table["query"]), table.get("rewrites", {})
    return None


def _matches(source: bytes, language: "Language", query: "Query", rewrites: dict[str, str]) -> _Matches:
    from tree_sitter import Parser, QueryCursor

    readable = bytearray(source)
    for pattern, replacement in rewrites.items():
        for match in re.finditer(pattern.encode(), source):
            _overwrite(readable, *match.span(1), replacement.encode())
    # Recovery from a long run of operators is one step that no deadline stops, and it can take gigabytes.
    for run in _NO_WORDS.finditer(source):
        if sum(map(len, run[0].split())) > _MOST_SIGNS:
            _overwrite(readable, run.start() + _SIGNS_KEPT, run.end() - _SIGNS_KEPT)
    deadline = time.thread_time() + _SECONDS + _SECONDS_A_BYTE * len(source)

    def is_late(*_: object) -> bool:
        return time.thread_time() > deadline

    try:
        # Only a parser that reads piece by piece can be stopped.
        tree = Parser(language).parse(lambda at, _: bytes(readable[at : at + 4096]), progress_callback=is_late)
    except ValueError:
        return []
    matches = QueryCursor(query).matches(tree.root_node, progress_callback=is_late)
    return [] if is_late() else [captures for _, captures in matches]


def _captured(matches: _Matches, capture: str) -> Iterator["Node"]:
    return (match[capture][0] for match in matches if capture in match)


def _overwrite(source: bytearray, start: int, end: int, text: bytes = b"") -> None:
    source[start:end] = text + source[start + len(text) : end].translate(_SPACES)


def _lines(node: "Node") -> range:
    # A directive ends with its line break.
    return range(node.start_point.row, node.end_point.row + bool(node.end_point.column))


def _definitions(source: bytes, matches: _Matches) -> Iterator[Definition]:
    attributes = {line for node in _captured(matches, "attribute") for line in _lines(node)}
    tests = {line for node in _captured(matches, "tests") for line in _lines(node)}
    # A constant that holds a function matches twice, and the later role wins.
    nodes = {
        match[capture][0]: (role, name)
        for capture, role in (("value", Role.VALUE), ("type", Role.TYPE), ("function", Role.FUNCTION))
        for match in matches
        if capture in match
        if (name := match["name"][0] if "name" in match else match[capture][0].child_by_field_name("name"))
    }
    enclosing: list[tuple[int, Definition]] = []
    line = -1
    for node in sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte)):
        (role, name), lines = nodes[node], _lines(node)
        # The name may come with its owner, its type arguments and its parameters.
        spelled = source[name.start_byte : name.end_byte][:300].decode(errors="replace")
        if not (words := re.findall(r"[\w$]+", _AFTER_THE_NAME.sub("", spelled))):
            continue
        while enclosing and enclosing[-1][0] <= node.start_byte:
            enclosing.pop()
        top, previous, line = lines.start, line, name.start_point.row
        while top - 1 in attributes and top - 1 > previous:
            top -= 1
        owner = enclosing[-1][1] if enclosing else None
        definition = Definition(words[-1], Role.TEST if line in tests else role, line, range(top, lines.stop), owner)
        enclosing.append((node.end_byte, definition))
        yield definition
