"""The signals by name, and those that come from the files as they are now."""

from collections.abc import Sequence

import numpy as np

from caretaker.repo.kinds import FileKind
from caretaker.search.files.index.postings import Floats, Hits
from caretaker.search.files.index.terms import name_term
from caretaker.search.files.leads import FOLDER, LINKED, NAMED, Lead, Reference
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.ranking.commits import commit_words, similar_commits
from caretaker.search.files.ranking.search import SPECIFIC, Search, Signal

PENALTIES = frozenset(("off_topic", "stray_path"))
PRIORS = PENALTIES | {"in_functions"}
"""These move a file that matches, and make none match."""

Signals = dict[str, Signal]


def file_signals(search: Search, references: Sequence[Reference]) -> Signals:
    query = search.query
    return {
        **_wording(
            search,
            title=[search.bm25(query.title * search.rarity)],
            prose=[search.bm25(query.prose)],
            compounds=[search.bm25(query.title_pairs), search.bm25(query.body_pairs)],
            best_section=[_best_section(search)],
            code=[search.bm25(query.code)],
            name_words=[_name_words(search)],
            class_in_title=[search.collection.best_by_file(search.class_in_title)],
        ),
        "path": _path(search),
        "file_name": _file_name(search),
        "defines": _defines(search),
        "quote": _quote(search),
        "stack_trace": _stack_trace(search, references),
        "linked": _linked(search, references),
        "named": _named(search, references),
        "commit_words": commit_words(search),
        "similar_commits": similar_commits(search),
        "in_functions": Signal(search.collection.in_functions, lambda _: ""),
        "stray_path": _stray_path(search),
        "off_topic": _off_topic(search, references),
    }


def test_signals(search: Search, references: Sequence[Reference]) -> Signals:
    query = search.query
    return {
        **_wording(
            search,
            title=[search.bm25(query.title * search.rarity)],
            body=[search.bm25(query.body * search.rarity)],
            best_section=[_best_section(search)],
        ),
        "path": _path(search),
        "file_name": _file_name(search),
        "named": _named(search, references),
        "similar_commits": similar_commits(search),
    }


def _best_terms(hits: Hits, worth: Floats, file: int) -> list[int]:
    held = hits.term[hits.doc == file]
    held = held[worth[held] >= worth[held].max(initial=0) / 5]
    return list(held[np.argsort(-worth[held], kind="stable")])


def _code(names: Sequence[str]) -> str:
    return ", ".join(f"`{name[:60]}`" for name in list(dict.fromkeys(names))[:3])


def _wording(search: Search, **scores: Sequence[Floats]) -> Signals:
    """Signals that share one reason. Each is the mean of its scaled parts."""
    query, hits = search.query, search.hits

    def why(file: int) -> str:
        best = _best_terms(hits, query.overall * search.rarity**2, file)
        spelled = [query.spelling[query.terms[term]] for term in best if query.terms[term] in query.spelling]
        return f"mentions {_code([word.decode(errors='replace') for word in spelled]) or 'words of the issue'}"

    return {
        name: Signal(np.mean([search.scaled(part) for part in parts], axis=0), why) for name, parts in scores.items()
    }


def _best_section(search: Search) -> Floats:
    """The score of each file's best section, to which a second good one adds a little."""
    collection = search.collection
    return np.bincount(collection.owner, search.section_scores**6, collection.size) ** (1 / 6)


def _name_words(search: Search) -> Floats:
    """BM25 in which a file's text is the names that it defines."""
    query, collection = search.query, search.collection
    hits = search.in_names.grouped(collection.owner)
    wanted = (query.body + query.body_pairs) * hits.rarity(collection.size, len(query.terms))
    return hits.total(wanted, hits.saturated(collection.lengths), collection.size)


def _stray_path(search: Search) -> Signal:
    """A penalty for rare words in a path that the issue lacks, such as another platform or plug-in."""
    collection, words = search.collection, search.collection.index.path_terms
    said = np.sort(search.query.terms)
    unsaid = collection.path_rarity * (said.searchsorted(words.terms) == said.searchsorted(words.terms, "right"))
    return Signal(np.bincount(words.docs, unsaid, collection.size) / 2, lambda _: "")


def _path(search: Search) -> Signal:
    query, collection = search.query, search.collection
    hits = collection.index.path_terms.find(query.terms)
    wanted = query.body if query.body.any() else query.title
    values = hits.total(wanted * search.rarity, hits.saturated(collection.path_lengths), collection.size)
    return Signal(search.scaled(values), lambda _: "its path matches the issue")


def _file_name(search: Search) -> Signal:
    query, collection = search.query, search.collection
    values = np.zeros(collection.size)
    for term in np.flatnonzero(query.title + query.title_pairs):
        values[collection.index.name_terms == query.terms[term]] = search.rarity[term] / search.rarity.max()
    return Signal(values, lambda _: "the title has its name")


def _defines(search: Search) -> Signal:
    found = search.names

    def why(file: int) -> str:
        return f"defines {_code([found.names[_best_terms(found.in_files, found.worth, file)[0]]])}"

    return Signal(np.log1p(search.collection.best_by_file(search.named)) / 2, why, emphasis=SPECIFIC)


def _quote(search: Search) -> Signal:
    best = search.collection.best_by_file(search.quoted)
    return Signal(np.log1p(best).clip(0, 2), lambda _: "holds text that the issue quotes", emphasis=SPECIFIC)


def _stack_trace(search: Search, references: Sequence[Reference]) -> Signal:
    numbers = search.collection.numbers
    values, reasons = np.zeros(search.collection.size), dict[int, str]()
    for reference in references:
        file = numbers.get(reference.path)
        if file is not None and file not in reasons and reference.is_frame:
            reasons[file] = reference.why
            # Other frames also count through their path's words and their quoted line; these cannot.
            values[file] = (2 if reference.why.endswith("`") else 1) / len(reasons)
    return Signal(values, reasons.__getitem__, emphasis=SPECIFIC)


def _linked(search: Search, references: Sequence[Reference]) -> Signal:
    numbers = search.collection.numbers
    values = np.zeros(search.collection.size)
    values[[numbers[path] for path, _, why, _ in references if why == LINKED and path in numbers]] = 1
    # Reporters link to the documentation to show what they expected.
    return Signal(values * (search.collection.index.kinds != FileKind.DOCS), lambda _: LINKED, emphasis=SPECIFIC)


def _named(search: Search, references: Sequence[Reference]) -> Signal:
    collection = search.collection
    values, named = np.zeros(collection.size), set()
    for path, _, why, _ in references:
        if why == FOLDER:
            values = np.maximum(values, [0.5 * file.startswith(f"{path}/") for file in collection.index.paths])
        elif why == NAMED and (file := collection.numbers.get(path)) is not None:
            values[file] = 1
            named.add(file)
    return Signal(values, lambda file: NAMED if file in named else f"in a {FOLDER}", emphasis=SPECIFIC)


def _off_topic(search: Search, references: Sequence[Reference]) -> Signal:
    """A penalty for anything but source code, unless the issue is about it."""
    collection, kinds = search.collection, search.collection.index.kinds
    values = np.where(np.isin(kinds, (FileKind.FOREIGN, FileKind.DATA)), 2.0, 1.0)
    values[search.wanted] = collection.declares_only[search.wanted] / 2
    for path, *_ in references:
        if (file := collection.numbers.get(path)) is not None:
            # A `package.json` or `README.md` in the body is usually the reporter's own.
            in_full = "/" in path and path in search.query.text and kinds[file] != FileKind.DOCS
            if in_full or path.rpartition("/")[2] in search.query.text.partition("\n")[0]:
                values[file] = 0
    return Signal(values, lambda _: "")


def twin(tests: Collection, sources: Sequence[Lead]) -> Signal:
    index = tests.index
    values = np.zeros(tests.size)
    for source in sources:
        twins = np.flatnonzero(index.name_terms == (name_term(source.path) or -1))
        # In a monorepo many tests share a name; the one in the same package is meant.
        folders = set(source.path.split("/")[:-1])
        shared = np.array([1.0 + len(folders.intersection(index.paths[twin].split("/"))) for twin in twins])
        values[twins] += source.score * (shared / shared.max(initial=1)) ** 2
    return Signal(values, lambda _: "named after one of the likeliest files", emphasis=SPECIFIC)
