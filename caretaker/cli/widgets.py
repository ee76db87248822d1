"""Tables and the progress bar, drawn by Rich."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from caretaker.cli.console import say, squeezed

T = TypeVar("T")


def show_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns. A cell is never markup, and a row is never wrapped or cut."""
    table = Table(box=None, show_header=False, padding=(0, 1, 0, 2))
    for row in rows:
        table.add_row(*(Text(squeezed(cell)) for cell in row))
    for line in Console(width=1_000_000).render_lines(table, pad=False):
        say("".join(segment.text for segment in line).rstrip())


def rate(count: int, total: int) -> str:
    return f"{count / total:.0%} ({count} of {total})" if total else "-"


def with_progress(results: Iterable[T], total: int, name: str) -> Iterator[T]:
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=total < 2 or not sys.stderr.isatty(),
    ) as bar:
        yield from bar.track(results, total=total, description=name)
