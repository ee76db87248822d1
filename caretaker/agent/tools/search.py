"""Search the text of the checkout."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from caretaker.agent.toolbox import Query, Refused, tool
from caretaker.agent.tools.files import files_under, matching
from caretaker.agent.tools.output import MAX_OUTPUT_BYTES, clip, fit
from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import FileKind, is_test, kind_of
from caretaker.search.files.index.outline import outline_of

MAX_MATCHES = 50
MATCHES_PER_FILE = 8
"""What each file is sure of. Where few files match, they share the rest."""
MAX_CONTEXT = 10
SEARCH_SECONDS = 10.0
_NOT_A_REGEX = "The query was read as plain text; set `regex` if it is an expression."


class Hit(NamedTuple):
    line: int
    text: str


@tool
def search_directory(
    checkout: Checkout,
    query: Query,
    path: str = ".",
    regex: bool = False,
    include: Query = "*",
    context: int = 0,
    tests: bool = True,
) -> str:
    """Find lines that hold the query, ignoring case. Plain text unless `regex`. `include` is a glob.
    `context` adds up to 10 lines around each."""
    import regex as engine  # unlike `re`, it can time out

    # Compiling has no timeout, and nested counted repeats are expanded.
    if regex and math.prod(int(count) or 1 for count in re.findall(r"\{\s*(\d+)", query)) > 10_000:
        raise Refused("The expression's repeat counts are too large. Simplify it.")
    try:
        pattern = engine.compile(query if regex else engine.escape(query), engine.IGNORECASE | engine.MULTILINE)
    except (engine.error, RecursionError, OverflowError) as error:
        raise Refused(f"Not a valid regular expression: {error}. Leave `regex` out for plain text.") from None
    files = [file for file in matching(files_under(checkout, path), include) if tests or not is_test(file)]
    # Translations and lock files repeat a message so often that they would use up the matches.
    files.sort(key=lambda file: (kind_of(file) is FileKind.DATA, is_test(file)))
    deadline, found, notes = time.monotonic() + SEARCH_SECONDS, dict[str, tuple[str, list[Hit]]](), []
    try:
        for file, text in checkout.read_many(files):
            matches = pattern.finditer(text, timeout=max(deadline - time.monotonic(), 0), concurrent=True)
            if hits := list(islice(hits_in(text, (match.start() for match in matches)), MAX_MATCHES + 1)):
                found[file] = text, hits
                if _count(found.values(), MATCHES_PER_FILE) > MAX_MATCHES:
                    break
            if time.monotonic() > deadline:
                raise TimeoutError
    except TimeoutError:
        notes.append("[The search ran out of time. Simplify the query or narrow the path.]")
    if not found and not notes:
        looks_like_regex = not regex and re.search(r"[|\\]|\.\*", query)
        return f"No match. {_NOT_A_REGEX}" if looks_like_regex else "No match."
    return "\n".join([*_report(found, min(max(context, 0), MAX_CONTEXT)), *notes])


def hits_in(text: str, offsets: Iterable[int]) -> Iterator[Hit]:
    """A hit for each line that holds any of the offsets."""
    number, end = 0, -1
    for offset in offsets:
        if offset > end:
            number += 1 + text.count("\n", end + 1, offset)
            start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
            end = len(text) if end < 0 else end
            yield Hit(number, clip(text[max(start, offset - 120) : end].strip(), 200))


def _count(found: Iterable[tuple[str, list[Hit]]], each: int) -> int:
    return sum(min(len(hits), each) for _, hits in found)


def _report(found: dict[str, tuple[str, list[Hit]]], context: int) -> list[str]:
    shares = range(MATCHES_PER_FILE, MAX_MATCHES + 1)
    each = max((share for share in shares if _count(found.values(), share) <= MAX_MATCHES), default=MATCHES_PER_FILE)
    lines, room = list[str](), MAX_MATCHES
    for file, (text, hits) in found.items():
        shown = hits[: min(each, room)]
        room -= len(shown)
        lines += _with_context(file, text, shown, context) if context else [f"{file}:{n}: {line}" for n, line in shown]
        if shown and len(hits) > len(shown):
            lines.append(f"[{file} has more matches. Search it alone, or narrow the query.]")
    kept = fit(lines, MAX_OUTPUT_BYTES)
    is_cut = len(kept) < len(lines) or _count(found.values(), each) > MAX_MATCHES
    return [*kept, "[There are more matches. Narrow the query, `path` or `include`.]"] if is_cut else kept


def _with_context(file: str, text: str, hits: list[Hit], context: int) -> Iterator[str]:
    lines, last = text.removesuffix("\n").split("\n"), 0
    for hit in hits:
        first = max(hit.line - context, last + 1)
        if not last or first > last + 1:
            name = outline_of(file, text).name_at(hit.line - 1)
            yield f"{file}:{hit.line}: in {name}" if name else f"{file}:{hit.line}:"
        last = min(hit.line + context, len(lines))
        yield from (f"{number}| {clip(lines[number - 1], 200)}" for number in range(first, last + 1))
