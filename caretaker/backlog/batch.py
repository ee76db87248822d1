"""Work through many issues on a few threads."""

from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
    """Results in the items' order. The pool's threads are daemons, so Ctrl-C waits for no model call."""
    with ThreadPool(threads) as pool:
        yield from pool.imap(work, items)
