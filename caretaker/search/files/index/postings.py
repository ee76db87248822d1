"""An inverted index in three arrays. Terms are hashes, so there is no vocabulary to load."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, count
from typing import Any, NamedTuple, Self, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
Index = TypeVar("Index", bound=NamedTuple)
"""Lists, arrays and postings about the same documents. The first field has an entry for each."""


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Every index of every span, in order."""
    ends = np.cumsum(lengths)
    at = np.repeat(starts - ends + lengths, lengths)
    at += np.arange(len(at))
    return at


def triples(hashes: Ints) -> NDArray[np.uint32]:
    """One hash for each three words in a row."""
    each = hashes.astype(np.uint32)
    return (each[:-2] * np.uint32(0x9E3779B1) + each[1:-1]) * np.uint32(0x85EBCA6B) + each[2:]


def phrases_of(words: Iterable[bytes]) -> NDArray[np.uint32]:
    # Without the counts, `unique` loads numpy's masked arrays, which would add to every job's memory.
    return np.unique(triples(np.array([crc32(word) for word in words], np.uint32)), return_counts=True)[0]


class Hits(NamedTuple):
    """For each match: which of the terms asked for, in which document, how often."""

    term: Ints
    doc: Ints
    times: Ints

    def grouped(self, owner: Ints) -> "Hits":
        """The same matches by the documents' owners, each of which owns a run of documents."""
        if not len(self.doc):
            return self
        doc = owner[self.doc]
        first = np.flatnonzero(np.r_[True, (doc[1:] != doc[:-1]) | (self.term[1:] != self.term[:-1])])
        return Hits(self.term[first], doc[first], np.add.reduceat(self.times, first, dtype=np.int32))

    def among(self, places: Ints) -> "Hits":
        """The matches in the documents that have a place other than -1, numbered by that place."""
        place = places[self.doc]
        return Hits(self.term[place >= 0], place[place >= 0], self.times[place >= 0])

    def rarity(self, documents: int, terms: int) -> Floats:
        holders = np.bincount(self.term, minlength=terms)
        return np.log1p((documents - holders + 0.5) / (holders + 0.5))

    def saturated(self, lengths: Floats, k1: float = 1.2, b: float = 0.75) -> Floats:
        """BM25's weight for each match. `lengths` are relative to the mean."""
        return self.times / (self.times + (k1 * (1 - b + b * lengths))[self.doc])

    def total(self, by_term: Floats, by_hit: Floats | float, documents: int) -> Floats:
        return np.bincount(self.doc, by_term[self.term] * by_hit, documents).astype(float)


class Postings(NamedTuple):
    """Sorted by term, then by document."""

    terms: NDArray[np.uint32]
    docs: NDArray[np.int32]
    times: NDArray[np.uint16]

    @classmethod
    def of(cls, terms: Ints, docs: Ints) -> Self:
        keys, times = np.unique(terms.astype(np.uint64) << 32 | docs.astype(np.uint64), return_counts=True)
        return cls((keys >> 32).astype(np.uint32), keys.astype(np.int32), times.clip(0, 65535).astype(np.uint16))

    @classmethod
    def join(cls, parts: Sequence[Self], sizes: Sequence[int]) -> Self:
        """One index, in which each part's documents follow those of the part before."""
        terms = np.concatenate([part.terms for part in parts])
        # The stable sort merges sorted runs, so adding a file to a large index takes linear time.
        order = np.argsort(terms, kind="stable")
        starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        docs = np.concatenate([part.docs + start for part, start in zip(parts, starts, strict=True)])
        return cls(terms.take(order), docs.take(order), np.concatenate([part.times for part in parts]).take(order))

    def only(self, wanted: Mask) -> Self:
        """Drop the other documents and close the gaps in the numbering."""
        kept = wanted.take(self.docs)
        numbers = np.cumsum(wanted, dtype=np.int32) - 1
        return type(self)(self.terms[kept], numbers.take(self.docs[kept]), self.times[kept])

    def find(self, terms: Ints | Sequence[int]) -> Hits:
        wanted = np.asarray(terms, np.uint32)
        starts = np.searchsorted(self.terms, wanted)
        lengths = np.searchsorted(self.terms, wanted, side="right") - starts
        at = spans(starts, lengths)
        return Hits(np.repeat(np.arange(len(wanted)), lengths), self.docs[at], self.times[at])


def only(index: Index, wanted: Mask, **otherwise: Mask) -> Index:
    """The index of the wanted documents. A field that is about other documents needs a mask of its own."""

    def kept(field: Any, mask: Mask) -> Any:
        if isinstance(field, Postings):
            return field.only(mask)
        return list(compress(field, mask)) if isinstance(field, list) else field[mask]

    return index._make(kept(field, otherwise.get(name, wanted)) for name, field in index._asdict().items())


def join(indexes: Sequence[Index], **otherwise: Sequence[int]) -> Index:
    """One index of all their documents. Postings of other documents need to be told how many each index has."""

    def joined(name: str, fields: Sequence[Any]) -> Any:
        if isinstance(fields[0], Postings):
            return Postings.join(fields, otherwise.get(name, [len(index[0]) for index in indexes]))
        return list(chain.from_iterable(fields)) if isinstance(fields[0], list) else np.concatenate(fields)

    return indexes[0]._make(map(joined, indexes[0]._fields, zip(*indexes, strict=True)))


class Corpus:
    """Numbered documents as lists of words. Each distinct word is analysed once; the rest is array work."""

    def __init__(self, documents: Iterable[Sequence[bytes]]) -> None:
        self._numbers: dict[bytes, int] = defaultdict(count().__next__)
        numbers: list[int] = []
        lengths = []
        for document in documents:
            numbers.extend(map(self._numbers.__getitem__, document))
            lengths.append(len(document))
        self.lengths = np.array(lengths, np.int32)
        self._words = np.fromiter(numbers, np.int32, len(numbers))
        self._docs = np.repeat(np.arange(len(lengths), dtype=np.int32), self.lengths)

    def postings(self, analyse: Callable[[bytes], Sequence[int]]) -> Postings:
        analysed = list(map(analyse, self._numbers))
        terms = np.fromiter(chain.from_iterable(analysed), np.uint32)
        sizes = np.fromiter(map(len, analysed), np.int32)
        starts, lengths = (np.cumsum(sizes) - sizes).take(self._words), sizes.take(self._words)
        return Postings.of(terms[spans(starts, lengths)], np.repeat(self._docs, lengths))

    def phrases(self, wanted: Mask) -> Postings:
        """Every three words in a row, in the wanted documents."""
        kept = np.repeat(wanted, self.lengths)
        hashes = np.fromiter(map(crc32, self._numbers), np.uint32).take(self._words[kept])
        docs = self._docs[kept]
        within = docs[2:] == docs[:-2]
        return Postings.of(triples(hashes)[within], docs[2:][within])
