"""Where Caretaker keeps its files. Apart from the settings, so that `locate` starts fast."""

import os
from pathlib import Path

from caretaker.disk.files import UNUSED_CACHE_SECONDS, make_private, mark_used, remove_older
from caretaker.domain.issue.issue import digest

# These are closed to other users, rather than the folder that holds them, which may be shared.
_IN_CACHE = ("issues", "labels", "embeddings")
_DATABASE = ("caretaker.db", "caretaker.db-wal", "caretaker.db-shm")
_IN_HOME = (*_IN_CACHE, *_DATABASE, "outbox.jsonl", "runs", "rosters", "inboxes", "traces", "clones", "index")

ANY_DIGEST = "[0-9a-f]" * len(digest())
"""A glob for the folders that Caretaker has named."""


def home() -> Path:
    if chosen := os.environ.get("CARETAKER_HOME", "").strip():
        folder = Path(chosen).expanduser()
    else:
        folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "caretaker"
    make_private(folder / name for name in _IN_HOME)
    return folder


def cache_folder(chosen: Path | None) -> Path:
    if chosen is None:
        return home()
    make_private(chosen / name for name in _IN_CACHE)
    return chosen


def index_folder(checkout_root: Path) -> Path:
    """Where a checkout's indexes are kept. Those of checkouts that are no longer used are removed."""
    folder = home() / "index" / digest(str(checkout_root.resolve()))
    mark_used(folder)
    remove_older(folder.parent.glob(ANY_DIGEST), UNUSED_CACHE_SECONDS)
    return folder
