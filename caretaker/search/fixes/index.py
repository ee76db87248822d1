"""The index of the changes that landed on the main line."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caretaker.disk.files import scratch_folder
from caretaker.repo.changes import Change
from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import FileKind, extension, kind_of
from caretaker.repo.log import TRAILER
from caretaker.repo.patches import FilePatch, read_patches, write_patches
from caretaker.search.files.index import store
from caretaker.search.files.index.postings import Corpus, Ints, Postings, join, only
from caretaker.search.files.index.terms import exact, terms, tokens

_STORED_AS = "changes3"
"""Count this up when changes are turned into words in another way."""
_BATCH = 250
_MOST_KEPT = 12_000
_MOST_BYTES = 20_000
"""Of each part of one change."""
_DEFINED = re.compile(rb"(\w+)\s*[(<]|\b(?:class|struct|def|impl) (\w+)")
_SAYS_FIX = re.compile(r"(?i)\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bug|close[sd]|resolve[sd]|regression|crash)\b")
_NEWS = re.compile(r"(?i)change|news|history|release|whats.?new")

FACTS = ("source_files", "new_source_files", "source_lines", "says_fix", "is_unread")
WORDED = ("subject", "message", "notes", "tests", "functions", "whole")
_Patches = Iterable[tuple[str, list[FilePatch]]]


class ChangeIndex(NamedTuple):
    """What each change said and did. It is one document of each of the postings."""

    keys: list[str]
    left_out: list[str]
    facts: Ints
    """A column for each of `FACTS`, and then for each of `WORDED` how many different terms it has."""
    subject: Postings
    message: Postings
    notes: Postings
    """What it added to the docs and the change log."""
    tests: Postings
    """What it added to them."""
    functions: Postings
    """The names of those that it changed, word by word."""
    whole: Postings
    """All of those, with the code that it added and removed and the words of its paths."""
    paths: Postings
    said_phrases: Postings
    added_phrases: Postings
    removed_phrases: Postings
    test_phrases: Postings


def key_of(change: Change) -> str:
    """What a change is stored under. A clone that is deepened may show more of the same commit."""
    return f"{change.head.sha} {change.base[:7]} {len(change.commits)}"


def index_changes(
    checkout: Checkout, changes: Sequence[Change], cache_dir: Path | None, old: ChangeIndex | None = None
) -> ChangeIndex:
    """An index that has these changes, and those that it had before while there is room."""
    old = old or _load(checkout, cache_dir)
    known = set(old.keys)
    if not (missing := [change for change in changes if key_of(change) not in known]):
        return old
    if len(known) + len(missing) > _MOST_KEPT:
        wanted = set(map(key_of, changes))
        old = only(old, np.array([key in wanted for key in old.keys], bool))
    index = join([old, *_read(checkout, missing)])._replace(left_out=list(checkout.left_out))
    store.save(cache_dir, _STORED_AS, index)
    return index


def _load(checkout: Checkout, cache_dir: Path | None) -> ChangeIndex:
    stored = store.load(cache_dir, _STORED_AS, ChangeIndex)
    if stored is None or stored.left_out != list(checkout.left_out):
        return _build([], [], {})
    # The clone may have been given the files since.
    is_unread = stored.facts[:, FACTS.index("is_unread")] > 0
    return only(stored, ~is_unread) if is_unread.any() else stored


def _read(checkout: Checkout, changes: Sequence[Change]) -> Iterator[ChangeIndex]:
    """An index for each batch. Git compares the next batch while this thread reads the last."""
    batches = [changes[start : start + _BATCH] for start in range(0, len(changes), _BATCH)]
    with scratch_folder() as folder, ThreadPoolExecutor(1) as pool:

        def write(number: int) -> tuple[Path, dict[str, list[FilePatch]]]:
            file = Path(folder, str(number % 2))
            return file, write_patches(checkout, {e.head.sha: e.base for e in batches[number] if e.base}, file)

        coming = pool.submit(write, 0)
        for number, batch in enumerate(batches, 1):
            file, unread = coming.result()
            if number < len(batches):
                coming = pool.submit(write, number)
            yield _build(batch, chain(read_patches(checkout, file), unread.items()), unread)


class _Parts(NamedTuple):
    words: Mapping[str, list[bytes]]
    facts: Sequence[int]


@lru_cache(maxsize=1 << 13)
def _role(path: str) -> str:
    """Which part of a change the file counts as. Empty for what is vendored, built or mere data."""
    kind = kind_of(path)
    if kind is FileKind.DOCS or (
        kind is FileKind.DATA and extension(path) in ("", "md", "rst", "txt") and _NEWS.search(path)
    ):
        return "notes"
    if kind in (FileKind.TEST, FileKind.FIXTURE):
        return "tests"
    return {FileKind.SOURCE: "source", FileKind.CONFIG: "other", FileKind.EXAMPLE: "other"}.get(kind, "")


def _words(lines: Sequence[bytes]) -> list[bytes]:
    return tokens(b"\n".join(lines)[:_MOST_BYTES].decode(errors="replace"))


def _parts(change: Change, patches: Sequence[FilePatch]) -> _Parts:
    notes, tests, source, other = (
        [patch for patch in patches if _role(patch.path) == role] for role in ("notes", "tests", "source", "other")
    )
    message = TRAILER.sub("", "\n".join(commit.message for commit in change.commits))[:_MOST_BYTES]
    added = _words([line for patch in source + other for line in patch.added])
    removed = _words([line for patch in source + other for line in patch.removed])
    heads = (_DEFINED.search(head) for head in dict.fromkeys(head for patch in source for head in patch.heads))
    words = {
        "subject": tokens(change.subject),
        "message": tokens(message),
        "notes": _words([line for patch in notes for line in patch.added]),
        "added": added,
        "removed": removed,
        "tests": _words([line for patch in tests for line in patch.added]),
        "functions": [head[1] or head[2] for head in heads if head],
        "path_words": sorted({word for patch in source + tests + other for word in tokens(patch.path)}),
        "paths": [patch.path.encode() for patch in patches],
    }
    lines = sum(len(patch.added) + len(patch.removed) for patch in source)
    new = sum(patch.is_new for patch in source)
    return _Parts(words, (len(source), new, lines, bool(_SAYS_FIX.search(message))))


def _build(changes: Sequence[Change], patches: _Patches, unread: Container[str]) -> ChangeIndex:
    by_sha = {change.head.sha: change for change in changes}
    read = {sha: _parts(by_sha[sha], files) for sha, files in patches}
    parts = [read.get(change.head.sha) or _parts(change, []) for change in changes]
    everyone = np.ones(len(parts), bool)

    def corpus(*names: str) -> Corpus:
        return Corpus([word for name in names for word in each.words[name]] for each in parts)

    tests = corpus("tests")
    index = ChangeIndex(
        keys=list(map(key_of, changes)),
        left_out=[],
        facts=np.array(
            [(*each.facts, sha in unread) for sha, each in zip(by_sha, parts, strict=True)], np.int32
        ).reshape(-1, len(FACTS)),
        subject=corpus("subject").postings(terms),
        message=corpus("message").postings(terms),
        notes=corpus("notes").postings(terms),
        tests=tests.postings(terms),
        functions=corpus("functions").postings(terms),
        whole=corpus("message", "notes", "tests", "functions", "added", "removed", "path_words").postings(terms),
        paths=corpus("paths").postings(exact),
        said_phrases=corpus("message", "notes").phrases(everyone),
        added_phrases=corpus("added").phrases(everyone),
        removed_phrases=corpus("removed").phrases(everyone),
        test_phrases=tests.phrases(everyone),
    )
    sizes = [np.bincount(getattr(index, name).docs, minlength=len(parts)) for name in WORDED]
    return index._replace(facts=np.column_stack([index.facts, *sizes]).astype(np.int32))
