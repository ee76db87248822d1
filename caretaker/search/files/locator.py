"""Rank a checkout's files, functions and tests for an issue."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caretaker.issues.templates import read_templates
from caretaker.repo.checkout import Checkout
from caretaker.repo.generated import marked
from caretaker.repo.kinds import FileKind, is_test, kind_of
from caretaker.search.files.index.files import index_files
from caretaker.search.files.index.history import NO_HISTORY, index_history
from caretaker.search.files.index.postings import Floats
from caretaker.search.files.index.terms import terms, tokens
from caretaker.search.files.leads import Lead, Leads, Reference, Spot
from caretaker.search.files.notes import notes
from caretaker.search.files.passages import Picker
from caretaker.search.files.ranking.blend import WEIGHTS_FILE, Blend, RankingWeights, softmax
from caretaker.search.files.ranking.bundles import unbundle
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.ranking.commits import changed_together, tested_by
from caretaker.search.files.ranking.functions import FILE, Shortlist
from caretaker.search.files.ranking.pointers import overruled
from caretaker.search.files.ranking.query import Query
from caretaker.search.files.ranking.search import Search
from caretaker.search.files.ranking.signals import Signals, file_signals, test_signals, twin
from caretaker.search.files.references import find_references
from caretaker.search.files.resolve import Resolver
from caretaker.search.files.traces import both_ends
from caretaker.search.files.weights import read_weights

SHORTLIST = 20
"""How many files have their functions ranked."""
_WITH_PASSAGES = 10
_MOST_SPOTS = 120
_LIKELIEST = 5
"""How many files guide the search for tests, and can be called supported."""
_SUPPORTED = 0.3
"""Of the best file's score."""
_WITHOUT_FUNCTIONS = 0.05
"""How much of its share a file can count on, whatever its functions earn."""


class Analysis(NamedTuple):
    """An issue's signals, before any weights."""

    search: Search
    references: list[Reference]
    files: Signals
    tests: Signals
    """Those that do not depend on the files' ranking."""


def _untestable(path: str) -> bool:
    return kind_of(path) is FileKind.DOCS or path.startswith(".github/")


class Locator:
    """Builds or updates the index of a checkout. Threads may share one."""

    def __init__(self, checkout: Checkout, cache_dir: Path | None, model: RankingWeights | None = None) -> None:
        # Git reads the history while this thread reads the files.
        histories = [NO_HISTORY]
        reader = threading.Thread(target=lambda: histories.append(index_history(checkout, cache_dir)), daemon=True)
        reader.start()
        tests = dict.fromkeys(filter(is_test, checkout.files))
        generated = marked(checkout, "generated")
        written = [path for path in checkout.files if not generated.get(path)]
        file_index = index_files(checkout, [p for p in written if p not in tests], cache_dir, "files")
        test_index = index_files(checkout, [p for p in tests if kind_of(p) is FileKind.TEST], cache_dir, "tests")
        reader.join()

        self.files = Collection(file_index, histories[-1], FileKind.SOURCE)
        self.tests = Collection(test_index, histories[-1], FileKind.TEST)
        self._checkout, self._resolver = checkout, Resolver(checkout)
        self._form_lines = read_templates(checkout).lines
        self._turn = threading.Lock()
        self._model = model or read_weights(WEIGHTS_FILE)

    def locate(self, title: str, body: str, top: int = 10) -> Leads:
        # Threads would only fight over the interpreter, each holding its own arrays meanwhile.
        with self._turn:
            analysis = self.analyse(title, body)
            leads = self.rank(analysis, top)
        query = analysis.search.query
        from_a_library = bool(query.frames) and self._resolver.is_library(query.frames[0])
        return replace(leads, notes=tuple(notes(self._checkout, self.files, query.said, from_a_library)))

    def analyse(self, title: str, body: str) -> Analysis:
        query = Query(title, body, self._form_lines)
        search = Search(query, self.files)
        references = find_references(self._resolver, query.text, query.frames, partial(unbundle, self.files))
        tests = test_signals(Search(query, self.tests), references)
        files = file_signals(search, references) | {"tested_by": tested_by(search, self.tests, tests)}
        return Analysis(search, references, files, tests)

    def rank(self, analysis: Analysis, top: int) -> Leads:
        search, references = analysis.search, analysis.references
        blend = Blend(self.files, analysis.files, self._model, "files")
        if not blend.shares.any() or top < 1:
            return Leads((), (), 0, references=tuple(references))
        spots = self._rank_functions(analysis, blend)
        files = blend.leads(max(top, _LIKELIEST))
        for_tests = self.with_sources(analysis, files)
        tests = Blend(self.tests, for_tests, self._model, "tests").leads(top)

        files = files[:top]
        texts = dict(self._checkout.read_many(lead.path for lead in files[:_WITH_PASSAGES]))
        passages = Picker(search.worth, references).passages(spots, texts)
        files = [replace(lead, passages=tuple(passages.get(lead.path, ()))) for lead in files]
        supported = sum(lead.score >= _SUPPORTED * files[0].score for lead in files[:_LIKELIEST])
        if all(_untestable(lead.path) for lead in files[:supported]):
            tests = []
        return Leads(tuple(files), tuple(tests), supported, spots=spots, references=tuple(references))

    def with_sources(self, analysis: Analysis, files: Sequence[Lead]) -> Signals:
        """All the signals for tests, once the files are ranked."""
        likeliest = files[:_LIKELIEST]
        return analysis.tests | {
            "twin": twin(self.tests, likeliest),
            "changed_together": changed_together(self.tests, likeliest),
        }

    def _rank_functions(self, analysis: Analysis, blend: Blend) -> tuple[Spot, ...]:
        """The best spots. What a file's functions earn also corrects its share in the blend."""
        search, references = analysis.search, analysis.references
        files = np.sort(blend.best(SHORTLIST))
        before, shortlist = blend.shares[files], Shortlist(search, references, files)
        signals = shortlist.signals() | {FILE: np.log(before)[shortlist.file]}
        totals = self._model["functions"].score(signals)
        shown = shortlist.worth_showing()
        scores = np.zeros(len(totals))
        scores[shown] = softmax(totals[shown])

        after = np.sqrt(before * (np.bincount(shortlist.file, scores) + _WITHOUT_FUNCTIONS * before))
        blend.shares[files] = after * before.sum() / after.sum()
        corrected = overruled(blend.shares, search, references)
        scores *= (corrected[files] / blend.shares[files])[shortlist.file]
        blend.shares = corrected
        return self._spots(shortlist, scores / (scores.sum() or 1))

    def _spots(self, shortlist: Shortlist, scores: Floats) -> tuple[Spot, ...]:
        files, exact, scores = self.files, shortlist.exact(), scores.round(12)
        order = np.argsort(-scores, kind="stable")
        best_of_each_file = order[np.unique(shortlist.file[order], return_index=True)[1]]
        spots = []
        for at in {*order[:_MOST_SPOTS], *best_of_each_file}:
            section = shortlist.sections[at]
            start, end, head = files.index.outline[section, :3].tolist()
            path = files.index.paths[files.owner[section]]
            spots.append(Spot(path, start + 1, end, float(scores[at]), head + 1, bool(exact[at])))
        return tuple(sorted((spot for spot in spots if spot.score), key=lambda spot: (-spot.score, spot)))

    def bm25(self, title: str, body: str, top: int = 10) -> list[str]:
        """The baseline: BM25 of the issue's whole text against whole files, tests aside."""
        files = self.files
        asked = sorted({term for word in tokens(both_ends(f"{title}\n{body}")) for term in terms(word)})
        hits = files.index.text.find(asked).grouped(files.owner)
        scores = hits.total(hits.rarity(files.with_text, len(asked)), hits.saturated(files.lengths), files.size)
        ranked = sorted((-scores[file].round(9), files.index.paths[file]) for file in np.flatnonzero(scores))
        return [path for _, path in ranked[:top]]
