"""A checkout that is ready to be searched, for any number of issues."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.domain.issue.github_shapes import Json, reopened_in
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.issues.report import read_report
from caretaker.issues.templates import Templates, read_templates
from caretaker.repo.checkout import Checkout
from caretaker.repo.history import merged_pulls
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.search.files.background import WORTHWHILE_BYTES, Indexer
from caretaker.search.files.docs import Docs
from caretaker.search.files.leads import Leads
from caretaker.search.fixes.found import Fixes

if TYPE_CHECKING:
    from caretaker.repo.generated import GeneratedFiles
    from caretaker.search.files.locator import Locator
    from caretaker.search.fixes.finder import FixFinder


class Codebase:
    """A checkout with its indexes. They need numpy, so each is loaded when it is first asked for."""

    def __init__(self, whole: Checkout, exclude: Sequence[str], cache_dir: Path | None) -> None:
        self.whole, self.checkout = whole, whole.without(exclude)
        self._cache_dir = cache_dir
        self._locator: Locator | None = None
        self._fix_finder: FixFinder | None = None
        self._indexer: Indexer | None = None
        self._starting, self._loading = threading.Lock(), threading.Lock()

    @cached_property
    def templates(self) -> Templates:
        return read_templates(self.whole)

    @cached_property
    def docs(self) -> Docs:
        return Docs(self.checkout)

    @cached_property
    def merged_pulls(self) -> list[tuple[str, str]]:
        return merged_pulls(self.checkout)

    @cached_property
    def generated(self) -> "GeneratedFiles":
        from caretaker.repo.generated import GeneratedFiles

        return GeneratedFiles(self.whole)

    @cached_property
    def generated_names(self) -> list[str]:
        """The generated and vendored files and folders. The index has read every header already."""
        index = self.locator().files.index
        unread = (path for path, kind in zip(index.paths, index.kinds, strict=True) if kind == FileKind.DATA)
        names = self.generated.named_briefly(path for path in unread if kind_of(path) is not FileKind.DATA)
        return [name for name in names if name in self.checkout.files or name[:-1] in self.checkout.folders]

    def index_in_background(self) -> None:
        with self._starting:
            if self._indexer or self._locator or not self._cache_dir:
                return
            if sum(entry.size for entry in self.checkout.files.values()) > WORTHWHILE_BYTES:
                self._indexer = Indexer(self.checkout, self._cache_dir)

    @property
    def is_indexed(self) -> bool:
        return self._locator is not None

    def locator(self) -> "Locator":
        with self._loading:
            if self._locator is None:
                from caretaker.search.files.locator import Locator

                self.checkout.require_files()
                if self._indexer:
                    self._indexer.wait()
                self._locator = Locator(self.checkout, self._cache_dir)
            return self._locator

    def fix_finder(self) -> "FixFinder":
        with self._loading:
            if self._fix_finder is None:
                from caretaker.search.fixes.finder import FixFinder

                self._fix_finder = FixFinder(self.checkout, self._cache_dir)
            return self._fix_finder

    def leads_for(self, issue: Issue, top: int) -> Leads:
        """The files and tests that an issue is about."""
        return self.locator().locate(*self._words_of(issue), top)

    def fixes_for(self, issue: Issue, top: int, events: Callable[[IssueRef], list[Json]] | None) -> Fixes:
        """The commits that may have fixed an issue. Its `events` on GitHub tell when it was reopened."""
        title, text = self._words_of(issue)
        leads = self.locator().locate(title, text)
        found = self.fix_finder().find(issue, title, text, leads, top)
        # The events cost a request, so they are read only where they can change the answer.
        if events and (found.strong or issue.reopened_at):
            reopened = reopened_in(events(issue.ref)) or issue.reopened_at
            if reopened != issue.reopened_at:
                return self.fix_finder().find(replace(issue, reopened_at=reopened), title, text, leads, top)
        return found

    def _words_of(self, issue: Issue) -> tuple[str, str]:
        report = read_report(issue.title, issue.body, self.templates)
        return report.title, report.with_replies(issue.replies)
