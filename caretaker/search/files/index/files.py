"""The index of a set of files, brought up to date by reading only those that changed."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import FileKind, is_generated, kind_of
from caretaker.search.files.index import store
from caretaker.search.files.index.outline import Role, parse, plain_outline
from caretaker.search.files.index.postings import Corpus, Ints, Postings, join, only
from caretaker.search.files.index.sections import COLUMNS, Section, sections
from caretaker.search.files.index.terms import exact, name_term, terms, tokens

_LARGEST_FILE = 1_000_000
_LARGEST_CONFIG = 100_000
_BATCH_CHARACTERS = 3_000_000
_WORTH_SAVING = 0.002
"""The share of files that must have changed."""
_MINIFIED_LINE = 300


class SourceFile(NamedTuple):
    path: str
    stamp: str
    digest: str
    text: str


class FileIndex(NamedTuple):
    # One entry for each file.
    paths: list[str]
    stamps: list[str]
    digests: list[str]
    kinds: Ints
    name_terms: Ints
    section_counts: Ints
    # One entry for each section. A file's sections are adjacent, and it has at least one.
    outline: Ints
    """Rows of the numbers in a `Section`."""
    lengths: Ints
    # Postings whose documents are sections.
    text: Postings
    phrases: Postings
    names: Postings
    """The exact names of a definition, in the section that holds its first line."""
    name_words: Postings
    """The terms of its name, in all its sections."""
    # Postings whose documents are files.
    path_terms: Postings


_BY_SECTION = ("outline", "lengths", "text", "phrases", "names", "name_words")


def index_files(checkout: Checkout, paths: Sequence[str], cache_dir: Path | None, name: str) -> FileIndex:
    old = store.load(cache_dir, name, FileIndex) or _build([])
    stamps = dict(zip(old.paths, old.stamps, strict=True))
    suspects = [path for path in paths if stamps.get(path) != checkout.files[path].stamp]
    digests = dict(zip(old.paths, old.digests, strict=True))
    unchanged = set(paths)

    def changed() -> Iterator[SourceFile]:
        for document in _read(checkout, suspects):
            stamps[document.path] = document.stamp
            if digests.get(document.path) != document.digest:
                unchanged.remove(document.path)
                yield document

    added = [_build(batch) for batch in _batches(changed())]
    index = old._replace(stamps=[stamps[path] for path in old.paths])
    if added or len(unchanged) < len(old.paths):
        kept = np.array([path in unchanged for path in old.paths], bool)
        parts = [only(index, kept, **dict.fromkeys(_BY_SECTION, np.repeat(kept, old.section_counts))), *added]
        index = join(parts, **{field: [len(part.lengths) for part in parts] for field in _BY_SECTION})
    elif index.stamps == old.stamps:
        return old
    # Analysing a few files again next time is quicker than writing a large index now.
    if len(suspects) + abs(len(paths) - len(old.paths)) > len(paths) * _WORTH_SAVING:
        store.save(cache_dir, name, index)
    return index


def worth_reading(path: str, size: int) -> bool:
    kind = kind_of(path)
    largest = _LARGEST_CONFIG if kind in (FileKind.CONFIG, FileKind.FOREIGN) else _LARGEST_FILE
    return kind not in (FileKind.DATA, FileKind.FIXTURE) and size <= largest


def _read(checkout: Checkout, paths: Sequence[str]) -> Iterator[SourceFile]:
    """The files with their text. One that is not read still gets an entry, so that it can be found by its path."""
    wanted = dict.fromkeys(path for path in paths if worth_reading(path, checkout.files[path].size))
    yield from (SourceFile(path, checkout.files[path].stamp, "", "") for path in paths if path not in wanted)
    for path, text in checkout.read_many(list(wanted)):
        del wanted[path]
        digest = sha1(text.encode(), usedforsecurity=False).hexdigest()
        yield SourceFile(path, checkout.files[path].stamp, digest, text)
    # Whatever kept these from being read may pass, so they get no stamp to be trusted by.
    yield from (SourceFile(path, "", "", "") for path in wanted)


def _batches(documents: Iterable[SourceFile]) -> Iterator[list[SourceFile]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _classify(path: str, text: str) -> FileKind:
    kind = kind_of(path)
    if kind is FileKind.SOURCE and len(text) > 2000 + _MINIFIED_LINE * text.count("\n"):
        return FileKind.DATA
    return FileKind.DATA if kind in (FileKind.SOURCE, FileKind.CONFIG) and is_generated(text) else kind


def _defined(section: Section) -> list[bytes]:
    defines = section.start <= section.head < section.end and section.role != Role.TEST
    return [name.encode() for name in section.names] if defines else []


def _build(documents: Sequence[SourceFile]) -> FileIndex:
    kinds, counts, texts = [], [], []
    outline: list[Section] = []
    for path, _, _, text in documents:
        kinds.append(kind := _classify(path, text))
        text = "" if kind is FileKind.DATA else text
        lines = text.split("\n")
        # Parsing takes as long as all the rest, and functions are seldom sought among tests or borrowed code.
        is_parsed = kind not in (FileKind.TEST, FileKind.FOREIGN)
        found = list(sections(parse(path, text) if is_parsed else plain_outline(text), lines))
        counts.append(len(found))
        outline += found
        texts += ["\n".join(lines[section.start : section.end]) for section in found]
    corpus = Corpus(map(tokens, texts))
    is_quotable = np.array([kind in (FileKind.SOURCE, FileKind.CONFIG) for kind in kinds], bool)
    return FileIndex(
        paths=[document.path for document in documents],
        stamps=[document.stamp for document in documents],
        digests=[document.digest for document in documents],
        kinds=np.array(kinds, np.int8),
        name_terms=np.array([name_term(document.path) for document in documents], np.uint32),
        section_counts=np.array(counts, np.int32),
        outline=np.array([section[:COLUMNS] for section in outline], np.int32).reshape(-1, COLUMNS),
        lengths=corpus.lengths,
        text=corpus.postings(terms),
        phrases=corpus.phrases(np.repeat(is_quotable, counts)),
        names=Corpus(map(_defined, outline)).postings(exact),
        name_words=Corpus([name.encode() for name in section.names[:1]] for section in outline).postings(terms),
        path_terms=Corpus(tokens(document.path.rsplit(".", 1)[0]) for document in documents).postings(terms),
    )
