"""An issue, read once into what the signals compare with the index."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from itertools import islice, pairwise

import numpy as np

from caretaker.repo.kinds import FileKind
from caretaker.search.files.index.postings import Floats, phrases_of
from caretaker.search.files.index.terms import terms, tokens
from caretaker.search.files.ranking.cleaning import is_sentence, own_lines
from caretaker.search.files.traces import both_ends, frames, unbox

_MOST_CHARACTERS = 16_000
_MOST_TERMS = 500
_NAME = re.compile(r"\w{2,80}")
_MEMBER = re.compile(r"\b(?=(\w{1,80}+)(?:\.|::|#)(\w{1,80}))")
_CODE_NAME = re.compile(r"(?<=[.`@])\w+|\b\w++(?=[(`])|\b(?=\w*[_A-Z])\w+")
_TOPICS = {
    FileKind.DOCS: r"docs?|documentation|readme|typos?|tutorial|guide|changelog|(?:broken|dead) links?",
    FileKind.CONFIG: r"ci|workflows?|github actions?|dockerfile|makefile|dependabot|bump|cve",
    FileKind.EXAMPLE: r"examples?|samples?|demo|benchmarks?",
}


def _count(text: str) -> Counter[int]:
    return Counter(term for word in tokens(text) for term in terms(word))


def _compounds(text: str) -> Counter[int]:
    """Neighbouring words as one, for "parse args" and `--dry-run` to find `parseArgs` and `dry_run`."""
    pairs = (pair for pair in pairwise(tokens(text)) if all(word.isalpha() and terms(word) for word in pair))
    return Counter(terms(b"_".join(pair))[-1] for pair in pairs)


class Query:
    def __init__(self, title: str, body: str, form_lines: Container[str] = ()) -> None:
        title, body = title[:500], unbox(body)
        self.text = f"{title}\n{body}"
        self.frames = frames(self.text)
        self.topics = [kind for kind, topic in _TOPICS.items() if re.search(rf"(?i)(?<![\w.])(?:{topic})\b", title)]
        """The kinds of file besides source code that the title speaks of."""

        lines = list(own_lines(body, title, form_lines))
        own = both_ends("\n".join(line for line, _ in lines), _MOST_CHARACTERS)
        sentences = "\n".join(line for line, outside in lines if outside and is_sentence(line))
        self.said = said = f"{title}\n{own}"

        in_title, in_body, in_prose = _count(title), _count(own), _count(sentences[:_MOST_CHARACTERS])
        title_pairs, body_pairs = _compounds(title), _compounds(own)
        single = list(islice({**in_title, **in_prose, **in_body}, _MOST_TERMS))
        self.terms = list(dict.fromkeys([*single, *title_pairs, *islice(body_pairs, _MOST_TERMS)]))
        # How much each of `terms` counts in each part of the issue.
        self.title = self._weights(in_title).clip(0, 1)
        self.body = self._weights(in_body)
        self.prose = self._weights(in_prose)
        self.title_pairs = self._weights(title_pairs)
        self.body_pairs = self._weights(body_pairs)
        self.overall = 2 * self.title + self.body
        as_code = Counter(term for name in set(_CODE_NAME.findall(said)) for term in terms(name.encode())[-1:])
        self.code = self._weights(as_code).clip(0, 1) * self.overall

        spoken = tokens(said)
        self.spelling = {term: word for word in reversed(spoken) for term in terms(word)[-1:]}
        self.phrases = phrases_of(spoken)
        self.names = Counter(_NAME.findall(said) + [".".join(member) for member in _MEMBER.findall(said)])
        self.plain_words = {name for name in self.names if name.isalpha()}.difference(_CODE_NAME.findall(said))
        """The names that are nowhere written as code."""
        self.title_names = Counter(_CODE_NAME.findall(title) + [".".join(m) for m in _MEMBER.findall(title)])

    def _weights(self, counts: Counter[int]) -> Floats:
        return damped(counts.get(term, 0) for term in self.terms)


def damped(counts: Iterable[int]) -> Floats:
    """Counts as weights. Saying a thing twice does not make it twice as important."""
    times = np.fromiter(counts, float)
    return np.where(times > 0, 1 + np.log(times.clip(1)), 0)
