"""Find a file's definitions and where they end, by patterns that need no parser."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from caretaker.repo.kinds import CODE, extension
from caretaker.search.files.index.logic import without_remarks

_MODIFIER = (
    r"(?:(?:export|default|declare|pub(?:\([\w ]{1,20}\))?|public|private|protected|internal|static|final|abstract"
    r"|sealed|override|async|unsafe|const|typedef|data|get|set|open|suspend|inline|local|partial|fileprivate"
    r"|mutating|extern \"C\"|template ?<[^\n]{0,120}>) )"
)
_KEYWORD = (
    rf"{_MODIFIER}{{0,5}}(?:def(?:p|module|macrop?)?|class|function\*?|func(?: \([^)\n]{{1,80}}\))?|fn|fun|interface"
    r"|struct|enum(?: class)?|trait|type|record|macro_rules!|# *define) (?:[\w$]++[.:](?=\w))*+([\w$]++)"
)
_GENERAL = (
    rf"{_KEYWORD}|(?:unsafe )?impl(?:<[^\n]{{1,120}}?>)? (?:[^\n]{{1,120}}? for )?(?:\w++::)*+(\w++)"
    r"|(?:module|extension|protocol|object|mod) (\w++)(?!;)"
    r"|(?<=\n)(?:pub(?:\(\w++\))? )?(?:const|static|var) (\w++)|[\w.]{1,60}\.(\w++) = function\b"
)
_NOT_A_STATEMENT = r"(?!(?:if|for|while|switch|catch|return|else|new|throw|await|case|do|function|super)\b)"
_PYTHON = r"(?:(?:async |cp?)?def|(?:cdef )?class) (?:\w++ )?(\w++)|(?<=\n)(\w++)(?::[^=\n]{1,80})? = "
_SCRIPT = (
    rf"{_KEYWORD}|(?<=\n)(?:export )?(?:const|let|var) ([\w$]++)"
    r"|export default (?:async )?(?:function ?)?[({]()"
    r"|(?:const |(?:private |static |readonly ){1,3}|[\w$.]{1,60}\.)?([\w$]++)(?: =|:) (?:async )?"
    r"(?:function\b|use[CM]\w+[(<]|(?:\([^()\n]{0,200}\)(?:: [^=\n]{1,80})?|\w++) =>|\($)"
    rf"|{_MODIFIER}{{1,4}}[*#]?([\w$]++)[(<]"
    rf"|{_NOT_A_STATEMENT}\*?([\w$]++)(?:<[^\n()]{{1,80}}>)?\((?:[^()'\"\n]{{0,200}}\)(?:: [^\n]{{1,80}})? \{{$"
    r"|(?=\n *+\w++\??: [^\n]{1,120},\n))"
)
_TYPED = (
    rf"(?:template ?<[^\n]{{0,200}}> )?{_KEYWORD}(?![^\n]{{0,80}}\()"
    rf"|{_NOT_A_STATEMENT}(?:[\w@<][\w<>\[\],.:*&?]{{0,80}}+ ){{1,8}}[*&]{{0,3}}"
    r"(?:\w++::){0,4}(\w++)\([^;\n]{0,300}+$|(?<=\n)(?:\w++::){0,4}(\w++)\([^;\n]{0,300}+$|# *define (\w++)"
)


@cache
def _pattern(definition: str) -> re.Pattern[str]:
    # Starting on a literal line break lets the engine skip from line to line.
    return re.compile(rf"\n(?P<indent>[ \t]{{0,16}}+)(?=\S)(?:{definition})", re.MULTILINE)


_DEFINITIONS = {
    suffix: definition
    for suffixes, definition in (
        ("py pyi pyx pxd", _PYTHON),
        ("js jsx mjs cjs ts tsx mts cts vue svelte astro", _SCRIPT),
        ("java cs c h cc cpp cxx hh hpp y cu dart", _TYPED),
    )
    for suffix in suffixes.split()
}
_CONTINUES = tuple(")]}>{")
"""A long signature ends at the depth at which it began."""
_CLOSES = re.compile(r"[)\]}]++[;,]?$|\}, \[|end\b")
_AT_THE_MARGIN = re.compile(r"#|\w++:$|where\b|rescue\b|ensure$")
"""Directives, labels and clauses, which say nothing of depth."""


class Definition(NamedTuple):
    line: int
    """Counted from 0, like every line number in the index."""
    name: str
    owner: str
    """The definition that this one is indented under, or the empty string."""
    owner_line: int = -1


def definitions(path: str, text: str) -> Iterator[Definition]:
    return definitions_in_code(path, without_remarks(path, text))


def definitions_in_code(path: str, code: str) -> Iterator[Definition]:
    """For text whose remarks are gone."""
    if extension(path) not in CODE:
        return
    code = "\n" + code
    line = offset = 0
    enclosing = [(-1, "", -1)]
    for match in _pattern(_DEFINITIONS.get(extension(path), _GENERAL)).finditer(code):
        line += code.count("\n", offset, match.start())
        offset = match.start()
        indent, name = len(match["indent"]), match[match.lastindex or 0]
        if code[match.end("indent")] == "#":
            yield Definition(line, name, "")
            continue
        while enclosing[-1][0] >= indent:
            enclosing.pop()
        if name:
            yield Definition(line, name, *enclosing[-1][1:])
            enclosing.append((indent, name, line))


def name_at(path: str, line: str) -> str:
    return next((definition.name for definition in definitions_in_code(path, line)), "")


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def enclosing_heads(path: str, lines: Sequence[str], line: int) -> Iterator[int]:
    """The definitions that the line is, or is indented under, from the inside out."""
    depth = None
    for at in range(min(line, len(lines) - 1), -1, -1):
        code = lines[at].strip()
        if not code or code.startswith(_CONTINUES) or (at < line and _AT_THE_MARGIN.match(code)):
            continue
        if depth is None or _depth(lines[at]) < depth:
            depth = _depth(lines[at])
            if name_at(path, lines[at]):
                yield at
            if not depth:
                return


def enclosing_name(path: str, lines: list[str], line: int) -> str:
    """The innermost definition that the line is, or is indented under."""
    return next((name_at(path, lines[head]) for head in enclosing_heads(path, lines, line)), "")


def enclosing_lines(path: str, lines: Sequence[str], line: int) -> range | None:
    """All of that definition."""
    head = next(enclosing_heads(path, lines, line), None)
    if head is None:
        return None
    last, depth = head, _depth(lines[head])
    for at in range(head + 1, len(lines)):
        code = lines[at].strip()
        if code and _depth(lines[at]) > depth:
            last = at
        elif code and _depth(lines[at]) == depth and _CLOSES.match(code):
            last = at
            if not any(after.strip() == "{" for after in lines[at + 1 : at + 2]):
                break
        elif code and _depth(lines[at]) == depth and code.startswith(_CONTINUES):
            last = at
        elif code and not _AT_THE_MARGIN.match(code):
            break
    return range(head, max(last, line) + 1)
