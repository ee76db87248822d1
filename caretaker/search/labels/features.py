"""An issue as a TF-IDF vector. Terms are kept as checksums, which keeps a saved model small.

The body is read nearly as it stands. Template headings and version lines tell of the kind of issue and its
platform, and stripping them would take longer than all the rest of the learning.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from caretaker.domain.issue.issue import Issue
from caretaker.search.files.index.terms import parts, spelling, stem, stems, tokens

Floats = NDArray[np.float32]
Keys = NDArray[np.uint32]
TermCounts = tuple[Keys, Floats]

# A key's two lowest bits name its view. Each view is scaled to its own length, so a long body cannot drown the title.
_TITLE, _SPELLING, _TEXT, _AUTHOR = range(4)
_VIEW_LENGTHS = np.array([0.3, 0.48, 0.82, 0.1], np.float32)
_TITLE_REPEATS = 3
_OPENING = 400
_HEAD, _TAIL = 4_000, 1_000
_MAX_TERMS = 60_000

_COMMENT = re.compile(r"<!--(?:(?!<!--).){0,2000}?-->", re.S)
_HEADING = re.compile(r"^#+ .*", re.M)
_SEPARATOR = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Vocabulary:
    keys: Keys
    """Sorted. The first is 0, and stands for every term that is not known."""
    rarity: Floats

    @classmethod
    def of(cls, issues: Sequence[TermCounts], wanted: Sequence[Keys]) -> "Vocabulary":
        """The terms that two issues share, and those that are wanted anyway."""
        unknown = np.zeros(1, np.uint32)
        keys, holders = np.unique(np.concatenate([unknown, *(keys for keys, _ in issues), *wanted]), return_counts=True)
        kept = np.isin(keys, np.concatenate([unknown, *wanted]))
        commonest = np.argsort(-holders, kind="stable")[:_MAX_TERMS]
        kept[commonest] |= holders[commonest] > 1
        rarity = (1 + np.log((len(issues) + 2) / (np.minimum(holders[kept], len(issues)) + 1))) ** 0.7
        return cls(keys[kept], rarity.astype(np.float32))

    def find(self, keys: Keys) -> NDArray[np.intp]:
        columns = np.searchsorted(self.keys, keys, side="right") - 1
        return np.where(self.keys[columns] == keys, columns, 0)

    def vector(self, terms: TermCounts) -> tuple[NDArray[np.intp], Floats]:
        """The columns of the known terms, and their values."""
        keys, counts = terms
        columns, views = self.find(keys), keys & 3
        values = (1 + np.log(counts)) * self.rarity[columns]
        values *= _VIEW_LENGTHS[views] / np.sqrt(np.bincount(views, values**2))[views]
        return columns[columns > 0], values[columns > 0]


def count_terms(issue: Issue) -> TermCounts:
    title, body = _read(issue)
    title_stems = stems(title)
    opening = _HEADING.sub("", body[: 3 * _OPENING])[:_OPENING]
    text = " ".join([title] * _TITLE_REPEATS + [opening, body])
    packed = [
        _pack([*title_stems, *map(" ".join, pairwise(["^", *title_stems]))], _TITLE),
        *map(_pack_spelling, _SEPARATOR.split(title)),
        # Splitting at punctuation first leaves few distinct chunks, and each of them is stemmed only once.
        *map(_pack_text, tokens(text)),
        _pack([issue.author.lower()] if issue.author not in ("", "ghost") else [], _AUTHOR),
    ]
    distinct, counts = np.unique(_unpack(packed), return_counts=True)
    return distinct, counts.astype(np.float32)


def keys_of_word(word: str) -> Keys:
    """The terms by which an issue would mention it."""
    return _unpack([_pack_text(word.encode()), _pack(stems(word), _TITLE)])


def words_of(issue: Issue) -> tuple[list[str], Keys, NDArray[np.intp]]:
    """The issue's words as they are first written, the terms that they give rise to, and each term's word."""
    first = {stem(word): word for word in reversed(parts("\n".join(_read(issue))))}
    packed = [_pack_text(word.encode()) + _pack([root], _TITLE) + _pack_spelling(word) for root, word in first.items()]
    owners = np.repeat(np.arange(len(packed)), np.array([len(each) // 4 for each in packed], np.intp))
    return list(first.values()), _unpack(packed), owners


def _read(issue: Issue) -> tuple[str, str]:
    body = _COMMENT.sub("", issue.body)
    # Forms ask for the platform last.
    return issue.title[:300], body if len(body) <= _HEAD + _TAIL else f"{body[:_HEAD]}\n{body[-_TAIL:]}"


def _pack(terms: Iterable[str], view: int) -> bytes:
    """Keys as bytes, which join several times faster than lists of numbers."""
    return b"".join([(crc32(term.encode(errors="replace")) & ~3 | view).to_bytes(4, "little") for term in terms])


def _unpack(packed: Iterable[bytes]) -> Keys:
    return np.frombuffer(b"".join(packed), "<u4")


@lru_cache(maxsize=50_000)
def _pack_text(chunk: bytes) -> bytes:
    return _pack(stems(chunk.decode()), _TEXT)


@lru_cache(maxsize=20_000)
def _pack_spelling(word: str) -> bytes:
    return _pack(spelling(word), _SPELLING)
