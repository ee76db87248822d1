"""Tell a file's logic from its comments, docstrings and imports, which mention everything and do nothing."""

import re
from functools import cache

from caretaker.repo.kinds import CODE, extension

# Each pattern starts on a line break or a quote, and one that is never closed runs to the end: both keep it linear.
_TRIPLE_QUOTED = r'"""(?s:.*?)(?:"""|\Z)' + r"|'''(?s:.*?)(?:'''|\Z)"
_REMARKS = {
    suffix: remark
    for suffixes, remark in (
        ("py pyi pyx pxd", rf"\n[ \t]*+(?:#.*|[rRuU]?(?:{_TRIPLE_QUOTED}))|{_TRIPLE_QUOTED}"),
        ("rb sh bash zsh fish pl pm r jl ps1 nim jq tf", r"\n[ \t]*+#.*"),
        ("ex exs", rf"\n[ \t]*+(?:#.*|@\w*doc (?:~S)?(?:{_TRIPLE_QUOTED}))"),
        ("lua hs sql", r"\n[ \t]*+--.*"),
    )
    for suffix in suffixes.split()
}
_SLASHED = r"\n[ \t]*+(?://.*|/\*(?s:.*?)(?:\*/|\Z))"
_IMPORT = re.compile(
    r"\n(?=\S)(?:(?:from [\w.]++ c?|c?)import\b[^\n({]*+(?:\([^()]*+\)|\{[^{}]*+\})?"
    r"|(?:pub )?use [^\n{]*+(?:\{[^;]{0,2000}+)?"
    r"|using [\w. ]++;|# *+include\b|package [\w.]|require(?:_relative|_once)? ['\"]"
    r"|export (?:type )?(?:\*|\{[^{}]*+\}) from"
    r"|(?:const|let|var|local) (?:[\w$]++|\{[^{}]*+\}) = require\b|['\"]use strict).*"
)


@cache
def _pattern(remark: str) -> re.Pattern[str]:
    return re.compile(remark)


def _blank(match: re.Match[str]) -> str:
    # What does not start its line is a string, matched only so that its closing quotes open nothing.
    return "\n" * match[0].count("\n") if match[0][0] == "\n" else match[0]


def without_remarks(path: str, text: str) -> str:
    """The same lines, with those of comments and docstrings empty."""
    if extension(path) not in CODE:
        return text
    return _pattern(_REMARKS.get(extension(path), _SLASHED)).sub(_blank, f"\n{text}")[1:]


def logic_of(path: str, text: str) -> str:
    """The same lines, with those of imports empty too."""
    if extension(path) not in CODE:
        return text
    return _IMPORT.sub(_blank, f"\n{without_remarks(path, text)}")[1:]
