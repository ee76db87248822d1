"""Keep what a tool says within bounds."""

from collections.abc import Iterable, Sequence

MAX_OUTPUT_BYTES = 12_000
MAX_LINES = 200


def numbered(lines: Iterable[str], start: int) -> list[str]:
    return [f"{number}| {clip(line, 400)}" for number, line in enumerate(lines, start)]


def fit(lines: Iterable[str], limit: int) -> list[str]:
    """As many of the first lines as fit in `limit` bytes."""
    kept = []
    for line in lines:
        if (limit := limit - len(line.encode()) - 1) < 0:
            break
        kept.append(line)
    return kept


def fit_marked(lines: Sequence[str], limit: int) -> list[str]:
    """The same, with "…" in the place of those that do not fit."""
    kept = fit(lines, limit)
    return kept if len(kept) == len(lines) else [*kept, "…"]


def clip(line: str, length: int) -> str:
    return line if len(line) <= length else f"{line[:length]}… [line cut]"
