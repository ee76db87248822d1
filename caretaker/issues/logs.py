"""Shorten huge logs around their errors and their first and last frames. Prose is left whole."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import TypeVar

from caretaker.issues.frames import FRAME as FRAME
from caretaker.issues.markdown import FENCE, plain_text, split_blocks

_T = TypeVar("_T")

MAX_TEXT = 70_000
"""Above the 65,536 characters that GitHub accepts, so that only a log is ever shortened in its issues."""
_HUGE_LOG = 8_000
_SHORT_LOG = 6_000

_LOG_LINE = re.compile(
    r"""[ \t]*+(?: \[?(?:\d{2,4}[-/])?\d\d[-/]\d\d[T\ ]\d\d: | \[?\d\d:\d\d:\d\d | \[\ *\d+[.%/] | \|
                 | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b | npm\ (?:ERR|WARN|error|warn|verb)
                 | [^\s:]{1,300}+:\d+:\d+:
                 | \[(?i:trace|debug|info|warn|warning|error)\] | (?i:trace|debug|info|warning|error):
                 | (?:Compiling|Downloading|Collecting|Installing|Building)\ \S+(?:\ v?\d|$) )""",
    re.X,
)
_FATAL = re.compile(r"(?i:fatal|panic|traceback|segmentation f|caused by)|[a-z](?:Error|Exception)\b|SIG[A-Z]{3}")
_ERROR = re.compile(r"(?i)error|\berr!|exception|fail|assert|abort|denied|cannot|timed out|错误|失败|エラー|ошибка")
_PIECE = re.compile(r"[^\n]{0,300}\n|[^\n]{1,300}\Z|[^\n]{150,300} |[^\n]{300}")
_SYMBOL = re.compile(r"[\d_/\\:;=<>{}\[\]()|@#$%^&*+\"-]")
_BLOB = re.compile(r"(?=[A-Za-z+/]{0,20}\d)[A-Za-z\d+/]{80}")
_NUMBER = re.compile(r"\b[\da-f]{6,}\b|\d+")


def shorten_logs(text: str) -> str:
    if len(text) <= _HUGE_LOG:
        return text
    blocks = split_blocks(plain_text(text))
    text = "\n".join(_shorten_block(block.text, block.is_code) for block in blocks)
    if len(text) <= MAX_TEXT:
        return text
    return _excerpt(_PIECE.findall(text), budget=MAX_TEXT - 6_000, ends=28_000)


def is_log(line: str) -> bool:
    """Whether a program, and not a person, seems to have written a line that is outside any code block."""
    if _LOG_LINE.match(line) or FRAME.match(line):
        return True
    if _is_foreign(line):
        return False
    return len(_SYMBOL.findall(line)) > len(line) / 4 or bool(_BLOB.search(line))


def _is_foreign(line: str) -> bool:
    return not line.isascii() and sum(char > "\x7f" and char.isalpha() for char in line) > len(line) / 4


def _is_prose(piece: str, in_code: bool) -> bool:
    if not in_code:
        return bool(piece.strip()) and not is_log(piece)
    # Forms often render a whole description as code.
    sentence = piece.count(" ") >= 7 and ". " in piece.replace("\n", " ") and not _SYMBOL.search(piece)
    return bool(FENCE.match(piece)) or ((sentence or _is_foreign(piece)) and not is_log(piece))


def _shorten_block(text: str, in_code: bool) -> str:
    if len(text) <= _HUGE_LOG:
        return text
    # A long line is cut into pieces, so that a log on one line is treated like any other.
    pieces: list[str] = _PIECE.findall(text)
    prose = [_is_prose(piece, in_code) for piece in pieces]
    parts = []
    # One or two lines that read like prose do not end a log, but they are kept.
    for between_logs, group in groupby(range(len(pieces)), lambda at: all(prose[max(at - 2, 0) : at + 1])):
        run = list(group)
        if between_logs or sum(len(pieces[at]) for at in run if not prose[at]) <= _HUGE_LOG:
            parts += [pieces[at] for at in run]
        else:
            pinned = [at - run[0] for at in run if prose[at]]
            parts.append(_excerpt([pieces[at] for at in run], _SHORT_LOG, ends=1_000, pinned=pinned))
    return "".join(parts)


def _excerpt(pieces: Sequence[str], budget: int, ends: int, pinned: Iterable[int] = ()) -> str:
    """Keep `ends` characters at either end, and spend the rest of the budget on errors and frames."""
    kept = set(pinned)
    everything = range(len(pieces))

    def keep(wanted: Iterable[int], room: int) -> None:
        for at in wanted:
            if at in everything and at not in kept:
                if (room := room - len(pieces[at])) < 0:
                    return
                kept.add(at)

    keep(everything, ends)
    keep(reversed(everything), ends)
    keep(_telling(pieces), budget - 2 * ends)
    parts = []
    for is_kept, group in groupby(everything, kept.__contains__):
        part = "".join(pieces[at] for at in group)
        lines = part.count("\n")
        note = f"[… {lines:,} lines left out …]\n" if lines > 1 else f"[… {len(part):,} characters left out …]\n"
        parts.append(part if is_kept or len(part) <= len(note) else note)
    return "".join(parts)


def _telling(pieces: Sequence[str]) -> Iterator[int]:
    """The places in a log, the most telling first."""
    fatal = _distinct(pieces, _FATAL)[:8]
    errors = [*fatal, *_distinct(pieces, _ERROR)[:12]]
    yield from errors
    for trace in _outside_in(_traces(pieces))[:4]:
        for frame in (*trace[:3], *trace[-3:]):
            yield from (frame, frame + 1)
    for distance in (1, -1, 2, -2, 3, 4, 5, 6):
        yield from (at + distance for at in errors)


def _distinct(pieces: Sequence[str], pattern: re.Pattern[str]) -> list[int]:
    """Where each message that matches is first seen. Messages that differ only in numbers are the same."""
    first: dict[str, int] = {}
    for at, piece in enumerate(pieces):
        if pattern.search(piece) and not FRAME.match(piece):
            first.setdefault(_NUMBER.sub("", piece), at)
    return _outside_in(list(first.values()))


def _traces(pieces: Sequence[str]) -> list[list[int]]:
    traces: list[list[int]] = []
    for at, piece in enumerate(pieces):
        if FRAME.match(piece):
            # A frame may be followed by a few lines of its source.
            if not traces or at - traces[-1][-1] > 3:
                traces.append([])
            traces[-1].append(at)
    return traces


def _outside_in(items: list[_T]) -> list[_T]:
    """Reorder as first, last, second, last but one: the cause is usually early and the crash late."""
    return list(chain.from_iterable(zip(items, reversed(items), strict=True)))[: len(items)]
