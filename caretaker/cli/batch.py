"""What the commands that work through many issues share: threads and a progress bar."""

import sys
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Sequence[T], threads: int, name: str) -> Iterator[R]:
    """Results in the items' order. The pool's threads are daemons, so Ctrl-C waits for no model call."""
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=len(items) < 2 or not sys.stderr.isatty(),
    )
    with ThreadPool(threads) as pool, bar:
        yield from bar.track(pool.imap(work, items), total=len(items), description=name)
