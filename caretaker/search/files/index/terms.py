"""Split text into words, and words into the numbers that the index stores."""

import re
import threading
from functools import lru_cache
from zlib import crc32

import Stemmer

_LONGEST = 120
_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256))
# Chinese, Japanese and Korean are written without spaces, so each character is a part.
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[\u3040-\u9fff\uac00-\ud7af]|[^\W\d_A-Za-z]+")
_STOP_WORDS = """
about also am an and are as at be been being but by can could did do does for from had has have he how if in
into is it its just like me my of on or our please she should so some than thanks that the their them then
there these they this those to us very was we were what when where which while who why will with would
you your
"""
_STOP = frozenset(_STOP_WORDS.split())
_NAMED_BY_FOLDER = ("index", "__init__", "mod", "main", "lib", "tests")
_TEST_AFFIX = re.compile(r"^test[_-]|[_-]tests?$|Tests?$")
_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


def tokens(text: str) -> list[bytes]:
    """Runs of letters, digits and underscores. On bytes this is several times faster than a pattern."""
    return text.encode(errors="replace").translate(_SPACES).split()


def _stem(word: str) -> int:
    with _stemming:
        return crc32(_stemmer.stemWord(word).encode())


@lru_cache(maxsize=1 << 15)
def _part_term(part: str) -> int:
    """0 for a part that says nothing."""
    part = part.lower()
    return 0 if (len(part) == 1 and part.isascii()) or part.isdigit() or part in _STOP else _stem(part)


@lru_cache(maxsize=1 << 16)
def _terms(word: bytes) -> tuple[int, ...]:
    parts = _PART.findall(word.decode(errors="replace"))
    found = tuple(filter(None, map(_part_term, parts)))
    return (*found, _stem("".join(parts).lower())) if len(parts) > 1 and not parts[0].isdigit() else found


def terms(word: bytes) -> tuple[int, ...]:
    """The stems of a word's parts, then of the whole, so that `parse_args` also matches `parseArgs`."""
    return _terms(word[:_LONGEST])


def exact(word: bytes) -> tuple[int]:
    return (crc32(word),)


def name_term(path: str) -> int:
    """What a file is called: one term for `a/fooBar.ts`, `foo-bar/index.js` and `test_foo_bar.py`."""
    folder, _, name = path.rpartition("/")
    name = name.lstrip(".").partition(".")[0]
    if name in _NAMED_BY_FOLDER and folder:
        name = folder.rpartition("/")[2]
    found = terms(b"_".join(tokens(_TEST_AFFIX.sub("", name))))
    return found[-1] if found else 0
