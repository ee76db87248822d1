"""How an issue compares with each change, as numbers to be weighed and as reasons to be read."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from caretaker.search.files.index.postings import Floats, Hits
from caretaker.search.files.index.terms import hashes
from caretaker.search.files.leads import Lead, Leads
from caretaker.search.files.ranking.query import Query
from caretaker.search.fixes.index import WORDED
from caretaker.search.fixes.window import Window

_SHARES_WORDS = {
    "message": "its message has",
    "notes": "its docs have",
    "tests": "it adds tests with",
    "whole": "its change has",
}
_QUOTES = {
    "removed_phrases": "it removes text that the report quotes",
    "test_phrases": "its tests repeat the report's example",
    "added_phrases": "it adds text that the report quotes",
    "said_phrases": "it repeats the report's words",
}
_A_QUOTE = 0.45
"""Three phrases that no other change has. Fewer are often shared by chance."""
_TELLING = 0.3
"""Of the locator's best score, or of the worth of the best shared word."""
_MOST_REASONS, _MOST_WORDS = 4, 10

_Named = Iterator[tuple[str, Floats]]


def _is_part(word: str, other: str) -> bool:
    return len(word) < len(other) and word.lower() in other.lower()


class Comparison:
    def __init__(self, window: Window, query: Query, leads: Leads) -> None:
        self._window, self._query, self._leads = window, query, leads
        self._hits = {part: window.find(getattr(window.index, part), query.terms) for part in WORDED}
        self._rarity = {part: window.rarity(hits, len(query.terms)) for part, hits in self._hits.items()}
        self._in_files = self._touching(leads.files)
        evidence = dict((*self._wording(), *self._quoting(), *self._place()))
        self.matches = np.any(list(evidence.values()), axis=0)
        self.signals: Mapping[str, Floats] = evidence | dict((*self._differences(), *self._shape()))

    def _touching(self, leads: Sequence[Lead]) -> Hits:
        return self._window.find(self._window.index.paths, hashes(lead.path for lead in leads))

    def _bm25(self, part: str, weights: Floats) -> Floats:
        hits, window = self._hits[part], self._window
        # Over a whole change, what counts is how many of the words are there, not how often.
        hits = hits._replace(times=hits.times.clip(0, 1)) if part == "whole" else hits
        return hits.total(weights * self._rarity[part] ** 2, hits.saturated(window.lengths(part)), window.size)

    def _covered(self, part: str, weights: Floats) -> Floats:
        worth = weights * self._rarity["whole"]
        share: Floats = self._hits[part].total(worth, 1, self._window.size) / (worth.sum() + 0.2)
        return share

    def _wording(self) -> _Named:
        query = self._query
        for part in ("message", "tests", "functions", "whole"):
            scores = self._bm25(part, query.overall + query.prose + query.body_pairs / 2)
            # The best of a few poor matches must not pass for a good one.
            yield f"report_in_{part}", scores / (scores.max() + 0.3)
        worth = query.title * self._rarity["notes"] ** 2
        yield "title_in_notes", self._bm25("notes", query.title) / (np.sqrt(worth @ worth) + 1)
        yield "title_in_message", self._covered("message", query.title)
        yield "names_in_whole", self._covered("whole", query.code)

    def _quoting(self) -> _Named:
        window, phrases = self._window, self._query.phrases
        for part in _QUOTES:
            hits = window.find(getattr(window.index, part), phrases)
            holders = np.bincount(hits.term, minlength=len(phrases))
            yield part, np.log1p(hits.total(1 / holders.clip(1), 1, window.size)) / 3

    def _place(self) -> _Named:
        files, tests = self._leads.files, self._leads.tests
        for name, leads, hits in (("files", files, self._in_files), ("tests", tests, self._touching(tests))):
            share = hits.total(np.array([lead.score for lead in leads]), 1, self._window.size)
            yield f"located_{name}", np.log1p(100 * share) / np.log(101)

    def _differences(self) -> _Named:
        """What the report and a change do not share, which gives away the fix of a neighbouring bug."""
        window, worth = self._window, self._query.title * self._rarity["whole"] ** 2
        yield "title_left_out", np.sqrt((worth.sum() - self._hits["whole"].total(worth, 1, window.size)).clip(0))
        shared = self._hits["subject"].total(self._rarity["subject"] ** 2, 1, window.size)
        yield "other_subject", np.sqrt((window.worth(window.index.subject) - shared).clip(0))

    def _shape(self) -> _Named:
        """A change's size and make-up. Not whether it has tests: every fitted fix has, and many others have none."""
        facts = self._window.facts
        yield "says_fix", facts["says_fix"].astype(float)
        # An issue about the docs or the build is fixed without any source code.
        code = facts["source_files"] + facts["is_unread"] + len(self._query.topics)
        yield "has_code", code.clip(0, 1).astype(float)
        yield "has_notes", facts["notes"].clip(0, 1).astype(float)
        yield "new_files", facts["new_source_files"].clip(0, 1).astype(float)
        yield "code_size", np.log1p(facts["source_lines"]) / 5
        yield "message_size", np.log1p(facts["message"]) / 4
        yield "notes_size", np.log1p(facts["notes"]) / 5

    def suspicion(self) -> Floats:
        """How much each change looks like the fault's cause, by where it was and what it was about."""
        names = ("located_files", "report_in_functions", "report_in_whole", "report_in_message", "added_phrases")
        total: Floats = np.sum([self.signals[name] for name in names], axis=0)
        return total

    def touches(self, at: int, least: float = 0) -> str:
        files = self._leads.files
        touched = (files[lead] for lead in self._in_files.term[self._in_files.doc == at])
        return next((f"it changes {lead.path}" for lead in touched if lead.score >= least * files[0].score), "")

    def reasons(self, at: int) -> list[str]:
        message, notes, tests, whole = (self._shared(part, at) for part in _SHARES_WORDS)
        quotes = [why for part, why in _QUOTES.items() if self.signals[part][at] > _A_QUOTE]
        reasons = list(filter(None, [message, self.touches(at, _TELLING), *quotes[:2], tests, notes]))
        return reasons[:_MOST_REASONS] or [whole or self.touches(at)]

    def _shared(self, part: str, at: int) -> str:
        query, hits = self._query, self._hits[part]
        worth, held = query.overall * self._rarity[part] ** 2, hits.term[hits.doc == at]
        held = held[worth[held] > _TELLING * worth[held].max(initial=0)]
        best = held[np.argsort(-worth[held], kind="stable")][:_MOST_WORDS]
        words = [query.spelling.get(query.terms[term], b"")[:60].decode(errors="replace") for term in best]
        # `select_related` says all that `select` would.
        whole = [f"`{word}`" for word in words if word and not any(_is_part(word, each) for each in words)]
        return f"{_SHARES_WORDS[part]} {', '.join(whole[:3])}" if whole else ""
