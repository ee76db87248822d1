"""The tokeniser that every search and classifier shares: text into words, words into stems, stems into numbers."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from string import digits
from zlib import crc32

import Stemmer

from caretaker.issues.words import UNSPACED

_LONGEST = 120
_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256))
_PART = re.compile(rf"[A-Z]?[a-z]+|[A-Z]+(?![a-z])\d*|[^\W\x00-\x7f{UNSPACED}]+")
# Korean has spaces, but writes a word and its particles as one.
_PAIR = re.compile(rf"(?=([{UNSPACED}\uac00-\ud7af]{{2}}))")
_STOP_WORDS = """
about also am an and are as at be been being but by can could did do does for from had has have he how if in
into is it its just like me my of on or our please she should so some than thanks that the their them then
there these they this those to us very was we were what when where which while who why will with would
you your
"""
_STOP = frozenset(_STOP_WORDS.split())
_NAMED_BY_FOLDER = ("index", "__init__", "mod", "main", "lib", "tests")
_TEST_AFFIX = re.compile(r"^test[_-]|[_-]tests?$|Tests?$")


def tokens(text: str) -> list[bytes]:
    """Runs of letters, digits and underscores. On bytes this is several times faster than a pattern."""
    return text.encode(errors="replace").translate(_SPACES).split()


def parts(text: str) -> list[str]:
    """Words, parts of identifiers, and pairs of characters in the scripts that have no spaces."""
    found = _PART.findall(text)
    return found if text.isascii() else found + _PAIR.findall(text)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and costs next to nothing to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word.lower()))


def stems(text: str) -> list[str]:
    return list(map(stem, parts(text)))


def spelling(text: str) -> list[str]:
    """Runs of four letters, which survive typos, abbreviations and the endings of other languages."""
    return list(chain.from_iterable(map(_runs, text.lower().split())))


@lru_cache(maxsize=50_000)
def _runs(word: str) -> tuple[str, ...]:
    return tuple(f" {word} "[start : start + 4] for start in range(len(word) - 1))


def hashes(names: Iterable[str]) -> list[int]:
    """The numbers that an index stores for these stems, names or paths."""
    return [crc32(name.encode(errors="replace")) for name in names]


def exact(word: bytes) -> tuple[int]:
    return (crc32(word),)


def terms(word: bytes) -> tuple[int, ...]:
    """The hashed stems of a word's parts, then of the whole, so that `parse_args` also matches `parseArgs`."""
    return _terms(word[:_LONGEST])


def terms_in(text: str) -> set[int]:
    return set(chain.from_iterable(map(terms, set(tokens(text)))))


@lru_cache(maxsize=1 << 16)
def _terms(word: bytes) -> tuple[int, ...]:
    text = word.decode(errors="replace")
    found = parts(text)
    telling = tuple(filter(None, map(_part_term, found)))
    whole = "".join(filter(str.isalnum, text))
    is_compound = whole[:1].isalpha() and (found != [whole] or whole[-1].isdigit())
    return (*telling, *hashes([stem(whole)])) if is_compound else telling


@lru_cache(maxsize=1 << 15)
def _part_term(part: str) -> int:
    """The hashed stem of a part, or 0 for one that says nothing."""
    part = part.rstrip(digits).lower()
    return 0 if (len(part) == 1 and part.isascii()) or part in _STOP else hashes([stem(part)])[0]


def name_term(path: str) -> int:
    """What a file is called: one term for `a/fooBar.ts`, `foo-bar/index.js` and `test_foo_bar.py`."""
    folder, _, name = path.rpartition("/")
    name = name.lstrip(".").partition(".")[0]
    if name in _NAMED_BY_FOLDER and folder:
        name = folder.rpartition("/")[2]
    found = terms(b"_".join(tokens(_TEST_AFFIX.sub("", name))))
    return found[-1] if found else 0
