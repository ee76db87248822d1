"""Bring a checkout's index cache up to date in a process of its own.

A thread would hold the interpreter, and so slow down a verdict that needs no code.
"""

import os
import subprocess
import sys
import weakref
from pathlib import Path

from caretaker.repo.checkout import Checkout, Commit, Folder

# Below this, indexing takes less time than starting a process.
WORTHWHILE_BYTES = 1_000_000


class Indexer:
    """The indexing process. Whatever becomes of it, the cache is whole or absent, and the locator copes with both."""

    def __init__(self, checkout: Checkout, cache_dir: Path) -> None:
        commit = checkout.commit if isinstance(checkout, Commit) else None
        self._process = subprocess.Popen(
            # With -P, nothing is imported from the working directory, which may be the checkout.
            [sys.executable, "-P", "-m", __name__, checkout.root, cache_dir, commit or "", *checkout.left_out],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        weakref.finalize(self, _end, self._process)

    def wait(self) -> None:
        self._process.wait()


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(5)
    from caretaker.search.files.locator import Locator

    root, cache, revision, *left_out = sys.argv[1:]
    whole = Commit(Path(root), revision) if revision else Folder(Path(root))
    Locator(whole.without(left_out), Path(cache))
