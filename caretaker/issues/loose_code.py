"""Recognise code that was pasted without a fence, so that no line of it is taken for boilerplate."""

import re
from collections.abc import Sequence
from itertools import groupby

from caretaker.issues.frames import FRAME

STATEMENT = r"""[ \t]*+(?:
    (?:>>>|\$|In\ \[\d+\]:|\#include|import|def|class|return|local|const|let|var|func|fn)\ [^\n]*+
  | from\ [\w.]++\ import\ [^\n]*+ | //[^\n]*+ | (?:if|for|while|with|try|else|elif|except)\b[^\n]*+(?<=:)
  | [A-Za-z_$@][\w.:$\[\]]*+(?:\(|\ [:+-]?=\ )[^\n]*+ | [^\s<][^\n]*+(?<=[;{}])
  | <(?!(?:details|summary|b|strong|pre|img|video|br|https?)\b)[a-z][\w-]*+[\ >][^\n]*+
)$"""
_CODE = re.compile(rf"{STATEMENT} | (?:\ \ |\t)[ \t]*+[^\s*+\d<-] | [a-z_][\w-]*+:(?:\ \S++)?$", re.X)
_ELLIPSIS = re.compile(r"\s*(?:#|//|--)?\s*(?:\.{3,}|…)\s*")


def lines_of_code(lines: Sequence[str]) -> set[int]:
    """The paragraphs that hold code, an ellipsis beside one, and the blank lines between them."""
    runs = [list(run) for _, run in groupby(range(len(lines)), lambda at: not lines[at].strip())]
    code = {number for number, run in enumerate(runs) if any(_is_code(lines[at]) for at in run)}
    for number, run in enumerate(runs):
        if {number - 2, number + 2} & code and all(_ELLIPSIS.fullmatch(lines[at]) for at in run):
            code.add(number)
    gaps = {number + 1 for number in code if number + 2 in code}
    return {at for number in code | gaps for at in runs[number]}


def _is_code(line: str) -> bool:
    return bool(_CODE.match(line) or FRAME.match(line))
