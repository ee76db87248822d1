"""An index of files joined to their history, with what every search of it needs worked out once."""

from functools import cached_property
from zlib import crc32

import numpy as np

from caretaker.repo.kinds import FileKind
from caretaker.search.files.index.files import FileIndex
from caretaker.search.files.index.history import History
from caretaker.search.files.index.postings import Floats, Hits, Ints, Mask, Postings, spans
from caretaker.search.files.index.sections import SectionRole


def _relative(lengths: Ints | Floats, typical: Ints | Floats) -> Floats:
    return lengths / max(typical.sum() / max(len(typical), 1), 1.0)


class Collection:
    def __init__(self, index: FileIndex, history: History, main: FileKind) -> None:
        self.index, self.history = index, history
        self.size = len(index.paths)
        self.numbers = {path: number for number, path in enumerate(index.paths)}
        self.main = index.kinds == main

        self.owner = np.repeat(np.arange(self.size), index.section_counts)
        self.first_section = np.cumsum(index.section_counts) - index.section_counts
        self.starts, self.ends, self.heads, self.outer, self.roles, self.logic = index.outline.T
        lengths = np.bincount(self.owner, index.lengths, self.size)
        self.with_text = int(np.count_nonzero(lengths))
        self.lengths = _relative(lengths, lengths[self.main])
        self.section_lengths = _relative(index.lengths, index.lengths)
        path_lengths = np.bincount(index.path_terms.docs, index.path_terms.times, self.size)
        self.path_lengths = _relative(path_lengths, path_lengths)

        self.commits = len(history.commits)
        self.breadth = np.bincount(history.paths.docs, minlength=self.commits)
        message_lengths = np.bincount(history.messages.docs, history.messages.times, self.commits)
        self.message_lengths = _relative(message_lengths, message_lengths)
        file, commit, _ = history.paths.find([crc32(path.encode()) for path in index.paths])
        self.changes = np.bincount(file, minlength=self.size)
        self.history_lengths = _relative(self.changes, self.changes[self.changes > 0])
        self._touched = file[np.argsort(commit, kind="stable")]
        self._touched_counts = np.bincount(commit, minlength=self.commits)
        self._touched_starts = np.cumsum(self._touched_counts) - self._touched_counts

    @cached_property
    def opens(self) -> Mask:
        """Which sections are the first of their definition."""
        opens: Mask = (np.diff(self.heads, prepend=-2) != 0) | (self.starts == 0)
        return opens

    @cached_property
    def outer_section(self) -> Ints:
        """For each section, the one in which the definition around it begins."""
        files = self.owner.astype(np.int64) << 32
        after: Ints = np.searchsorted(files | self.starts, files | self.outer.clip(0), side="right")
        return after - 1

    @cached_property
    def name_lengths(self) -> Ints:
        return np.bincount(self.index.name_words.docs, minlength=len(self.owner)).clip(1)

    @cached_property
    def in_functions(self) -> Floats:
        """The share of each file's logic that is in functions, and not in tables or declarations."""
        inside = np.bincount(self.owner, self.logic * (self.roles == SectionRole.FUNCTION), self.size)
        return inside / (np.bincount(self.owner, self.logic, self.size) + 5)

    @cached_property
    def path_rarity(self) -> Floats:
        """For each word of each path, from 0 when all paths have it to 1 when no other does."""
        _, word, holders = np.unique(self.index.path_terms.terms, return_inverse=True, return_counts=True)
        rarity: Floats = np.log(self.size / holders)[word] / np.log(self.size + 2)
        return rarity

    @cached_property
    def declares_only(self) -> Mask:
        return np.array([path.endswith((".d.ts", ".pyi")) for path in self.index.paths], bool)

    def best_by_file(self, by_section: Floats) -> Floats:
        return np.maximum.reduceat(by_section, self.first_section)

    def touched(self, commits: Ints) -> tuple[Ints, Ints]:
        """For each change made by these commits: the position of the commit among them, and the file."""
        counts = self._touched_counts[commits]
        files = self._touched[spans(self._touched_starts[commits], counts)]
        return np.repeat(np.arange(len(commits)), counts), files

    def by_file(self, in_commits: Hits, terms: Mask) -> Hits:
        """The matches of these terms in commits, as matches in the files that they touched."""
        kept = terms[in_commits.term]
        hit, file = self.touched(in_commits.doc[kept])
        return Hits._make(Postings.of(in_commits.term[kept][hit], file))
