"""Split text into the terms by which issues are compared."""

import re
from functools import lru_cache
from itertools import chain

import Stemmer

from caretaker.issues.words import UNSPACED

_PART = re.compile(rf"[A-Z]?[a-z]+|[A-Z]+(?![a-z])\d*|[^\W\x00-\x7f{UNSPACED}]+")
_UNSPACED_PAIR = re.compile(rf"(?=([{UNSPACED}]{{2}}))")


def parts(text: str) -> list[str]:
    """Words, parts of identifiers, and pairs of characters in the scripts that have no spaces."""
    found = _PART.findall(text)
    return found if text.isascii() else found + _UNSPACED_PAIR.findall(text)


def stems(text: str) -> list[str]:
    return list(map(stem, parts(text)))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and costs next to nothing to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word.lower()))


def spelling(text: str) -> list[str]:
    """Runs of four letters, which survive typos, abbreviations and the endings of other languages."""
    return list(chain.from_iterable(map(_runs, text.lower().split())))


@lru_cache(maxsize=50_000)
def _runs(word: str) -> tuple[str, ...]:
    return tuple(f" {word} "[start : start + 4] for start in range(len(word) - 1))
