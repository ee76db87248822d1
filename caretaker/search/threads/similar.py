"""Rank the earlier issues that an issue may duplicate.

Two issues are compared in five views, each a TF-IDF cosine, and in a sixth if there is an embedder. The earlier
one's comments and ending then move the score. All of it comes from before the issue asked about was filed, so a
backtest sees exactly what live triage would have seen.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain, count, pairwise
from math import inf, nan
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.threads import found_duplicate_at
from caretaker.issues.logs import FRAME, shorten_logs
from caretaker.issues.report import Report, read_report
from caretaker.issues.templates import Templates
from caretaker.search.files.index.terms import spelling, stems
from caretaker.search.files.weights import read_weights
from caretaker.search.threads.embeddings import Embedder

Doubles = NDArray[np.float64]

VIEWS = ("stems", "names", "spelling", "errors", "frames")
# `python -m benchmarks.similar` prints the values that fit its data best.
WEIGHTS, STRONG = read_weights(Path(__file__).with_name("similar.json"))["duplicate"]
WORTH_READING = 0.15
_WORTH_LISTING = 0.02
"""For a search, whose few words match only a little of any issue."""
_COMMENT_WEIGHT, _CLOSED_SHARE, _DUPLICATE_SHARE = 0.25, 0.75, 0.8

_TITLE_REPEATS = 3
_BOILERPLATE_AFTER = 3
"""A sentence that this many earlier issues hold word for word comes from a template."""
_MAX_CHARACTERS = 12_000
_MAX_SPELLED, _MAX_OF_A_COMMENT = 300, 1200
_SAME_SUBJECT = 0.5
"""Embeddings this alike only share a subject. Counting from here lets one threshold serve with and without them."""

_NAME = re.compile(r"[a-z_]\w+", re.ASCII)
_FRAME_NAME = re.compile(r"[A-Za-z_]{4,}")
_HASH = re.compile(r"\b(?:0x)?[0-9a-f]{7,}\b")
_ERROR = re.compile(r"error|panic|assert|exception|fatal|fail|overflow")


@dataclass(frozen=True)
class Similar:
    issue: Issue
    score: float
    """From 0 to 1."""
    strong: bool
    """Whether the match is worth showing at all."""


class SimilarIndex:
    """One repository's issues, ready to be compared with another. Safe to share between threads."""

    def __init__(self, issues: Sequence[Issue], embedder: Embedder | None = None) -> None:
        self.by_number = by_number = {issue.ref.number: issue for issue in issues if issue.ref.number}
        self._numbers = sorted(by_number)
        self._issues = [by_number[number] for number in self._numbers]
        self._said_in: dict[str, list[int]] = {}
        rows = {view: _Rows() for view in VIEWS}
        texts = []
        for position, issue in enumerate(self._issues):
            report = read_report(issue.title, issue.body, Templates())
            if embedder:
                texts.append(_embedded_text(report))
            for view, terms in self._terms(report, position).items():
                rows[view].add(terms)
            for line in set(report.prose.split("\n")):
                self._said_in.setdefault(line, []).append(position)
        self._views = {view: _View(rows[view]) for view in VIEWS}
        self._threads = _Threads(self._issues)
        self._meanings = (embedder, embedder.embed(texts)) if embedder and texts else None
        self._weights = np.array([WEIGHTS[view] for view in ((*VIEWS, "meaning") if self._meanings else VIEWS)])

    def rank(self, issue: Issue, top: int = 5) -> list[Similar]:
        scores = self.with_threads(issue, blend(self.compare(issue), self._weights))
        # The sort is stable, so of two equal matches the older comes first.
        best = np.argsort(-scores, kind="stable")[: max(top, 0)]
        return [
            Similar(self._issues[at], round(score, 4), score >= STRONG)
            for at, score in zip(best.tolist(), scores[best].tolist(), strict=True)
            if score > 0
        ]

    def candidates(self, issue: Issue) -> list[Issue]:
        """The few that are worth a model's reading. Most originals are not strong matches, so the bar is lower."""
        return [match.issue for match in self.rank(issue, 5) if match.score >= WORTH_READING]

    def search(self, query: Issue) -> list[Issue]:
        """The few that best match some words, which are given as an issue's title."""
        return [match.issue for match in self.rank(query, 5) if match.score >= _WORTH_LISTING]

    def with_threads(self, issue: Issue, scores: Doubles) -> Doubles:
        """The earlier issues' scores, moved by what had been said and decided on them when this one was filed."""
        terms = self._terms(read_report(issue.title, issue.body, Templates()), len(scores))
        return self._threads.adjust(scores, Counter(terms["stems"]), _seconds(issue.created_at))

    def compare(self, issue: Issue) -> Doubles:
        """The cosine with each earlier issue: a row for each view, of NaN where this issue has no terms."""
        earlier = bisect_left(self._numbers, issue.ref.number) if issue.ref.number else len(self._numbers)
        report = read_report(issue.title, issue.body, Templates())
        terms = self._terms(report, earlier)
        cosines = [self._views[view].cosines(Counter(terms[view]), earlier) for view in VIEWS]
        if self._meanings:
            embedder, vectors = self._meanings
            text = _embedded_text(report)
            alike = vectors[:earlier] @ embedder.embed([text])[0] if text.strip() else np.full(earlier, np.nan)
            cosines.append((np.minimum(alike, 1) - _SAME_SUBJECT) / (1 - _SAME_SUBJECT))
        return np.array(cosines)

    def _terms(self, report: Report, earlier: int) -> dict[str, list[str]]:
        own = (
            line
            for line in report.prose.split("\n")
            if bisect_left(self._said_in.get(line, ()), earlier) < _BOILERPLATE_AFTER or _ERROR.search(line.lower())
        )
        return _views_of(report.title[:1000], "\n".join(own)[:_MAX_CHARACTERS], shorten_logs(report.pasted))


def blend(cosines: Doubles, weights: Doubles) -> Doubles:
    """The weighted mean of the views that apply, so that an issue without a trace can still score 1."""
    applies = ~np.isnan(cosines).all(axis=1)
    scores: Doubles = weights[applies] @ cosines[applies] / (weights[applies].sum() or 1)
    return scores


def _views_of(title: str, prose: str, pasted: str) -> dict[str, list[str]]:
    frames: list[str] = []
    rest: list[str] = []
    for line in _HASH.sub("", f"{prose}\n{pasted[:_MAX_CHARACTERS]}").split("\n"):
        (frames if FRAME.match(line) else rest).append(line)
    body = "\n".join(rest)
    errors = "\n".join(line[:300] for line in rest if _ERROR.search(line.lower()))
    return {
        "stems": stems(title) * _TITLE_REPEATS + stems(body),
        "names": _NAME.findall(title.lower()) * _TITLE_REPEATS + _NAME.findall(body.lower()),
        "spelling": spelling(title) * _TITLE_REPEATS + spelling(prose[:_MAX_SPELLED]),
        "errors": [f"{first} {second}" for first, second in pairwise(stems(errors))],
        "frames": _FRAME_NAME.findall(" ".join(frames)),
    }


def _embedded_text(report: Report) -> str:
    return f"{report.title}\n{report.prose}\n{report.pasted}"[:_MAX_CHARACTERS]


def _seconds(time: datetime | None) -> float:
    """What has no date is known only today, and an issue that has none is asked about today."""
    return time.timestamp() if time else inf


class _Threads:
    """The issues' comments, closings and originals, each with the time when it became known."""

    def __init__(self, issues: Sequence[Issue]) -> None:
        said = sorted(
            (_seconds(reply.updated_at), position, reply.body[:_MAX_OF_A_COMMENT])
            for position, issue in enumerate(issues)
            for reply in issue.replies
        )
        rows, titles = _Rows(), [stems(issue.title[:1000]) for issue in issues]
        for _, position, body in said:
            # Without the title, a comment of two words would match too well.
            rows.add(titles[position] + stems(body))
        self._comments = _View(rows)
        self._said_at = [time for time, _, _ in said]
        self._said_on = np.array([position for _, position, _ in said], np.intp)
        self._closed_at = np.array([nan if issue.is_open else _seconds(issue.closed_at) for issue in issues])
        positions = {issue.ref.number: position for position, issue in enumerate(issues)}
        # The latest first, so that a score passes down a chain.
        self._duplicates = [
            (positions[issue.ref.number], positions[issue.duplicate_of], _seconds(found_duplicate_at(issue)))
            for issue in reversed(issues)
            if issue.duplicate_of in positions
        ]

    def adjust(self, scores: Doubles, asked: Counter[str], now: float) -> Doubles:
        """Add each issue's best comment, let a duplicate stand for its original, and lean towards open issues."""
        earlier, best = len(scores), np.zeros(len(self._closed_at))
        if asked and (said := bisect_right(self._said_at, now)):
            np.maximum.at(best, self._said_on[:said], self._comments.cosines(asked, said))
        scores = scores + _COMMENT_WEIGHT * best[:earlier] * (1 - scores)
        for duplicate, original, known_at in self._duplicates:
            if max(duplicate, original) < earlier and known_at <= now:
                scores[original] = max(scores[original], scores[duplicate])
                scores[duplicate] *= _DUPLICATE_SHARE
        return np.where(self._closed_at[:earlier] <= now, _CLOSED_SHARE * scores, scores)


class _Rows:
    """For each text, the numbers of its terms and how often each occurs."""

    def __init__(self) -> None:
        self.vocabulary: dict[str, int] = defaultdict(count().__next__)
        self.rows: list[tuple[list[int], list[int]]] = []

    def add(self, terms: Iterable[str]) -> None:
        counts = Counter(terms)
        self.rows.append((list(map(self.vocabulary.__getitem__, counts)), list(counts.values())))


class _View:
    """Term counts, text after text, so that the texts before any point are a prefix of each array."""

    def __init__(self, texts: _Rows) -> None:
        self._vocabulary, rows = dict(texts.vocabulary), texts.rows
        self._starts = np.cumsum([0, *(len(terms) for terms, _ in rows)])
        self._terms = np.fromiter(chain.from_iterable(terms for terms, _ in rows), np.intp)
        self._counts = 1 + np.log(np.fromiter(chain.from_iterable(counts for _, counts in rows), np.float32))
        self._statistics = lru_cache(maxsize=1)(self._measure)

    def cosines(self, counts: Counter[str], earlier: int) -> Doubles:
        if not counts:
            return np.full(earlier, np.nan)
        rarity, lengths = self._statistics(earlier)
        # The last place of `rarity` stands for every term that no issue holds.
        terms = np.array([self._vocabulary.get(term, -1) for term in counts])
        query = (1 + np.log(list(counts.values()))) * rarity[terms]
        weights = np.zeros(len(rarity), np.float32)
        weights[terms] = query * rarity[terms] / np.linalg.norm(query)
        return self._sum_by_issue(self._weigh(weights, earlier), earlier) / lengths

    def _measure(self, earlier: int) -> tuple[NDArray[np.float32], Doubles]:
        holders = np.bincount(self._terms[: self._starts[earlier]], minlength=len(self._vocabulary) + 1)
        # A new term counts as held once, or nothing could match well among a handful of issues.
        rarity = np.log((max(earlier, 1) + 1) / (np.maximum(holders, 1) + 0.5)).astype(np.float32)
        return rarity, np.sqrt(self._sum_by_issue(self._weigh(rarity, earlier) ** 2, earlier)) + 1e-9

    def _weigh(self, weights: NDArray[np.float32], earlier: int) -> NDArray[np.float32]:
        end = self._starts[earlier]
        weighed: NDArray[np.float32] = weights[self._terms[:end]] * self._counts[:end]
        return weighed

    def _sum_by_issue(self, values: NDArray[np.float32], earlier: int) -> Doubles:
        sums = np.zeros(earlier)
        filled = np.diff(self._starts[: earlier + 1]) > 0
        sums[filled] = np.add.reduceat(values, self._starts[:earlier][filled])
        return sums
