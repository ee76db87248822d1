"""The signals. Each gives every file a number, and can put its number for one file into words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from caretaker.repo.index.postings import Floats, Hits
from caretaker.repo.index.words import name_term
from caretaker.repo.kinds import Kind
from caretaker.repo.leads import Lead
from caretaker.repo.ranking.search import Definitions, Search
from caretaker.repo.references import FOLDER, FRAME, INNERMOST, NAMED_ALONE, Reference

FROM_HISTORY = frozenset(("commit_words", "similar_commit", "changed_together"))
PENALTY = "off_topic"


class Signal(NamedTuple):
    values: Floats
    why: Callable[[int], str]
    specific: bool = False
    """Its reason tells a reader more than shared words do."""


Signals = dict[str, Signal]


def file_signals(search: Search, references: Sequence[Reference]) -> Signals:
    pointed = _pointed_to(search, references)
    return {
        **_wording(search),
        **_place(search),
        **_defining(search),
        **_history(search),
        "quote": _quote(search),
        "stack_trace": _stack_trace(search, references),
        "pointed_to": pointed,
        PENALTY: _off_topic(search, pointed),
    }


def test_signals(search: Search, references: Sequence[Reference], sources: Sequence[Lead]) -> Signals:
    pointed = _pointed_to(search, references)
    return {
        **_wording(search),
        **_place(search),
        **_history(search),
        "changed_together": _changed_together(search, sources),
        "twin": _twin(search, sources),
        "pointed_to": pointed,
        PENALTY: _off_topic(search, pointed),
    }


def _best_terms(hits: Hits, worth: Floats, file: int) -> list[int]:
    held = hits.term[hits.doc == file]
    return [term for term in held[np.argsort(-worth[held], kind="stable")].tolist() if worth[term]]


def _code(names: Sequence[str]) -> str:
    return ", ".join(f"`{name[:60]}`" for name in list(dict.fromkeys(names))[:3])


def _wording(search: Search) -> Signals:
    query, collection, hits = search.query, search.collection, search.hits

    def why(file: int) -> str:
        best = _best_terms(hits, query.overall * search.rarity, file)[:6]
        spelled = [query.spelling[query.terms[term]] for term in best if query.terms[term] in query.spelling]
        return (
            f"mentions {_code([word.decode(errors='replace') for word in spelled]) or 'words of the issue'}"
        )

    uses = hits.times * collection.main[hits.doc]
    share = hits.times / (np.bincount(hits.term, uses, len(query.terms))[hits.term] + hits.times - uses + 2)
    # A soft maximum: a second good section adds a little.
    sections = np.bincount(collection.owner, search.section_scores**6, collection.size) ** (1 / 6)
    scores = {
        "title": search.bm25(query.title * search.rarity),
        "prose": search.bm25(query.prose),
        "body": search.bm25(query.body * search.rarity),
        "compounds": search.bm25(3 * query.title_pairs + query.body_pairs),
        "home_of_words": hits.total(query.overall * search.rarity, share, collection.size),
        "best_section": sections,
    }
    return {name: Signal(collection.scaled(values), why) for name, values in scores.items()}


def _place(search: Search) -> Signals:
    query, collection = search.query, search.collection
    hits = collection.index.path_terms.find(query.terms)
    path = hits.total(query.overall * search.rarity, hits.saturated(collection.path_lengths), collection.size)
    name = np.zeros(collection.size)
    for term in np.flatnonzero(query.title + query.title_pairs):
        name[collection.index.name_terms == query.terms[term]] = search.rarity[term] / search.rarity.max()
    return {
        "path": Signal(collection.scaled(path), lambda _: "its path matches the issue"),
        "file_name": Signal(name, lambda _: "the title has its name"),
    }


def _defining(search: Search) -> Signals:
    collection = search.collection

    def signal(found: Definitions, scale: Callable[[Floats], Floats]) -> Signal:
        def why(file: int) -> str:
            return f"defines {_code([found.names[_best_terms(found.in_files, found.worth, file)[0]]])}"

        return Signal(scale(found.in_files.total(found.worth, 1, collection.size)), why, specific=True)

    return {
        "defines": signal(search.names, lambda worth: np.log1p(worth) / 3),
        "defines_title": signal(search.title_names, collection.scaled),
        "defines_member": signal(search.members, collection.scaled),
    }


def _quote(search: Search) -> Signal:
    collection = search.collection
    best = np.zeros(collection.size)
    quoting = np.flatnonzero(search.quoted)
    np.maximum.at(best, collection.owner[quoting], search.quoted[quoting])
    return Signal(np.log1p(best).clip(0, 2), lambda _: "holds text that the issue quotes", specific=True)


def _stack_trace(search: Search, references: Sequence[Reference]) -> Signal:
    numbers = search.collection.numbers
    values, reasons = np.zeros(search.collection.size), dict[int, str]()
    for reference in references:
        file = numbers.get(reference.path)
        if file is not None and file not in reasons and reference.why.startswith((INNERMOST, FRAME)):
            reasons[file] = reference.why
            values[file] = 1 / len(reasons)
    return Signal(values, reasons.__getitem__, specific=True)


def _pointed_to(search: Search, references: Sequence[Reference]) -> Signal:
    collection = search.collection
    values, reasons = np.zeros(collection.size), dict[int, str]()
    for reference in references:
        if reference.why.startswith((INNERMOST, FRAME)):
            continue
        if (file := collection.numbers.get(reference.path)) is not None:
            values[file], reasons[file] = (
                max(values[file], 0.4 if reference.why == NAMED_ALONE else 1),
                reference.why,
            )
        elif reference.why == FOLDER:
            inside = [path.startswith(f"{reference.path}/") for path in collection.index.paths]
            values = np.maximum(values, np.array(inside) / 2)
    return Signal(values, lambda file: reasons.get(file, "in a folder that the issue names"), specific=True)


def _off_topic(search: Search, pointed: Signal) -> Signal:
    kinds = search.collection.index.kinds
    values = np.where(np.isin(kinds, (Kind.FOREIGN, Kind.DATA)), 2.0, 1.0)
    values[search.collection.main | np.isin(kinds, search.query.topics) | (pointed.values == 1)] = 0
    return Signal(values, lambda _: "")


def _history(search: Search) -> Signals:
    query, collection = search.query, search.collection
    in_commits = collection.history.subjects.find(query.terms)
    in_files = collection.by_file(in_commits)
    words = in_files.total(
        (4 * query.title + query.prose) * in_files.rarity(collection.size, len(query.terms)),
        in_files.saturated(collection.history_lengths),
        collection.size,
    )
    likeness = in_commits.total(
        (3 * query.title + query.body) * in_commits.rarity(collection.commits, len(query.terms)),
        in_commits.saturated(collection.subject_lengths),
        collection.commits,
    )
    alike = np.flatnonzero(likeness)
    commit, file = collection.touched(alike)
    closest = np.zeros(collection.size)
    np.maximum.at(closest, file, likeness[alike][commit])
    return {
        name: Signal(collection.scaled(values), lambda _: "changed by earlier commits on this subject")
        for name, values in (("commit_words", words), ("similar_commit", closest))
    }


def _changed_together(search: Search, sources: Sequence[Lead]) -> Signal:
    collection = search.collection
    values = np.zeros(collection.size)
    for source in sources:
        commits = collection.history.paths.find([crc32(source.path.encode())]).doc
        commit, file = collection.touched(commits)
        together = np.bincount(file, collection.breadth[commits][commit] ** -0.5, collection.size)
        values += source.score * together / (together[collection.main].max(initial=0) + 0.5)
    return Signal(np.sqrt(values), lambda _: "usually changes with the likeliest files", specific=True)


def _twin(search: Search, sources: Sequence[Lead]) -> Signal:
    index = search.collection.index
    values = np.zeros(search.collection.size)
    for source in sources:
        twins = np.flatnonzero(index.name_terms == (name_term(source.path) or -1))
        # In a monorepo many tests share a name; the one in the same package is meant.
        folders = set(source.path.split("/")[:-1])
        shared = np.array([1.0 + len(folders.intersection(index.paths[twin].split("/"))) for twin in twins])
        values[twins] += source.score * (shared / shared.max(initial=1)) ** 2
    return Signal(values, lambda _: "named after one of the likeliest files", specific=True)
