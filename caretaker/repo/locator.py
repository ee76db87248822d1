"""Rank a checkout's files for an issue."""

import re
from pathlib import Path

from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import Kind, kind_of
from caretaker.repo.leads import Lead, Leads, Passage


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))


class Locator:
    def __init__(self, checkout: Checkout, cache_dir: Path | None) -> None:
        self._checkout = checkout
        self._words = {path: _words(f"{path} {text}") for path, text in checkout.read_many(checkout.files)}

    def _rank(self, words: set[str], kind: Kind, top: int) -> tuple[Lead, ...]:
        scores = {p: len(words & w) / len(words) for p, w in self._words.items() if words & w}
        best = sorted((p for p in scores if kind_of(p) is kind), key=lambda p: -scores[p])[:top]
        return tuple(
            Lead(p, scores[p], "shares words with the issue", self._passages(p, words)) for p in best
        )

    def _passages(self, path: str, words: set[str]) -> tuple[Passage, ...]:
        lines = self._checkout.read(path).split("\n")
        at = max(range(len(lines)), key=lambda n: (len(words & _words(lines[n])), bool(lines[n].strip())))
        start, end = max(at - 5, 0), min(at + 6, len(lines))
        return (
            (Passage(start + 1, end, "\n".join(lines[start:end]), at + 1, ""),) if lines[at].strip() else ()
        )

    def locate(self, title: str, body: str, top: int = 10) -> Leads:
        words = _words(f"{title} {body}")
        files = self._rank(words, Kind.SOURCE, top)
        return Leads(files, self._rank(words, Kind.TEST, top), min(len(files), 1))

    def bm25(self, title: str, body: str, top: int = 10) -> list[str]:
        return [lead.path for lead in self.locate(title, body, top).files]
