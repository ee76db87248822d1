"""Find the case in a test file that is most like an issue."""

import re
from collections import Counter
from itertools import pairwise

from caretaker.search.files.index.terms import terms, terms_in, tokens

_CASE = re.compile(
    r"\s*(?:(?:async |pub |public )*(?:def|func(?:tion)?!?|fn|void|sub) [Tt]est|(?:it|test|specify)(?:\.\w+)?[( ]['\"`]"
    r"|(?:TEST|TEST_[A-Z]+)\(|@[Tt]est|#\[(?:\w+::)?test|\[(?:Test|Fact|Theory))"
)


def nearest_case(text: str, about: str) -> tuple[int, list[str]]:
    """The case's first line, counted from 1, and its lines. A file whose cases cannot be told apart is one case."""
    lines = text.split("\n")
    # An annotation and the function under it open one case.
    starts = [at for at, line in enumerate(lines) if _CASE.match(line)]
    annotated = {at + 1 for at in starts if lines[at].lstrip().startswith(("@", "#[", "["))}
    starts = [at for at in starts if at not in annotated]
    spans = pairwise([*(starts or [0]), len(lines)])
    words = {(start, end): set(tokens("\n".join(lines[start:end][:20]))) for start, end in spans}
    # The cases of one file share most of their words, so each is looked up once.
    wanted = terms_in(about)
    telling = {word: found for word in set().union(*words.values()) if (found := wanted.intersection(terms(word)))}
    held = {span: {term for word in telling.keys() & each for term in telling[word]} for span, each in words.items()}
    holders = Counter(term for each in held.values() for term in each)
    start, end = max(held, key=lambda span: round(sum(holders[term] ** -0.5 for term in held[span]), 6))
    return start + 1, "\n".join(lines[start:end]).rstrip().split("\n")
