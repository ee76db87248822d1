"""An index of files joined to their history, with what every search of it needs worked out once."""

import numpy as np

from caretaker.repo.kinds import FileKind
from caretaker.search.files.index.files import FileIndex
from caretaker.search.files.index.history import CommitIndex
from caretaker.search.files.index.outline import Role
from caretaker.search.files.index.postings import Floats, Hits, Ints, Mask, Postings
from caretaker.search.files.index.terms import hashes


def _relative(lengths: Ints | Floats, typical: Ints | Floats) -> Floats:
    return lengths / max(typical.sum() / max(len(typical), 1), 1.0)


class Collection:
    def __init__(self, index: FileIndex, history: CommitIndex, main: FileKind) -> None:
        self.index, self.history = index, history
        self.size = len(index.paths)
        self.numbers = {path: number for number, path in enumerate(index.paths)}
        self.main = index.kinds == main
        self.declares_only = np.array([path.endswith((".d.ts", ".pyi")) for path in index.paths], bool)

        self.owner = np.repeat(np.arange(self.size), index.section_counts)
        self.first_section = np.cumsum(index.section_counts) - index.section_counts
        self.starts, self.ends, self.heads, self.outer, self.roles, self.logic = index.outline.T
        self.opens = (np.diff(self.heads, prepend=-2) != 0) | (self.starts == 0)
        """Which sections are the first of their definition."""
        files = self.owner.astype(np.int64) << 32
        self.outer_section = np.searchsorted(files | self.starts, files | self.outer.clip(0), side="right") - 1
        """For each section, the one in which the definition around it begins."""
        inside = np.bincount(self.owner, self.logic * (self.roles == Role.FUNCTION), self.size)
        self.in_functions = inside / (np.bincount(self.owner, self.logic, self.size) + 5)
        """The share of each file's logic that is in functions, and not in tables or declarations."""

        self.name_lengths = np.bincount(index.name_words.docs, minlength=len(self.owner)).clip(1)
        lengths = np.bincount(self.owner, index.lengths, self.size)
        self.with_text = int(np.count_nonzero(lengths))
        self.lengths = _relative(lengths, lengths[self.main])
        self.section_lengths = _relative(index.lengths, index.lengths)
        path_lengths = np.bincount(index.path_terms.docs, index.path_terms.times, self.size)
        self.path_lengths = _relative(path_lengths, path_lengths)
        _, word, holders = np.unique(index.path_terms.terms, return_inverse=True, return_counts=True)
        self.path_rarity = np.log(self.size / holders)[word] / np.log(self.size + 2)
        """For each word of each path, from 0 when all paths have it to 1 when no other does."""

        self.commits = len(history.commits)
        self.breadth = np.bincount(history.paths.docs, minlength=self.commits)
        message_lengths = np.bincount(history.messages.docs, history.messages.times, self.commits)
        self.message_lengths = _relative(message_lengths, message_lengths)
        file, commit, _ = history.paths.find(hashes(index.paths))
        self.changes = np.bincount(file, minlength=self.size)
        self.history_lengths = _relative(self.changes, self.changes[self.changes > 0])
        self.touched = Postings.of(commit, file)
        """The files that each commit changed, with commits in the place of terms."""

    def best_by_file(self, by_section: Floats) -> Floats:
        return np.maximum.reduceat(by_section, self.first_section)

    def by_file(self, in_commits: Hits, terms: Mask) -> Hits:
        """The matches of these terms in commits, as matches in the files that they touched."""
        kept = terms[in_commits.term]
        hit, file, _ = self.touched.find(in_commits.doc[kept])
        return Hits._make(Postings.of(in_commits.term[kept][hit], file))
