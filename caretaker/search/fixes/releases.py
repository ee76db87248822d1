"""Which release a reporter runs, and which is the first to hold a fix."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from caretaker.domain.issue.issue import Issue
from caretaker.domain.lazy import lazy
from caretaker.domain.verdict.result import Fix
from caretaker.repo.backports import tags_with_change
from caretaker.repo.git import GitError
from caretaker.repo.history import History
from caretaker.repo.tags import MAIN, Version, by_package, read_version
from caretaker.search.fixes.versions import Mention, versions_run

_CLOCKS_DIFFER_BY = 24 * 3600
_MOST_MENTIONS = 10


class Build(NamedTuple):
    """What a reporter runs."""

    name: str
    version: Version | None
    commit: str | None
    """None if the report gives no tag or commit that the checkout knows of."""


def _series(version: Version) -> Version:
    """For a patch release, the release that it patches: it may come from a branch, without what has landed since."""
    return read_version(".".join(map(str, version.numbers[:2])), None) if version.is_final else version


@lru_cache(maxsize=1)
def _top_folders(folders: frozenset[str]) -> set[str]:
    return {path.removeprefix("src/").partition("/")[0].lower() for path in folders}


class Releases:
    """The releases of the package that one issue is about. `text` is its report, without the replies."""

    def __init__(self, history: History, issue: Issue, text: str, today: date = date.max) -> None:
        self.history, self._issue, self._text = history, issue, text
        known = (name for name, tag in history.tags.items() if tag.date <= today.isoformat())
        self._packages = by_package(known, issue.ref.repository)

    @lazy
    def names(self) -> set[str]:
        """What a report may call the package, in lower case."""
        return {self._package} if self._package else self._main_names

    @lazy
    def _main_names(self) -> set[str]:
        name = self._issue.ref.repo.lower()
        return {name, *name.split("-"), *_top_folders(self.history.checkout.folders)} - self._packages.keys()

    @lazy
    def _package(self) -> str:
        """The main one, unless the report gives the version of another and not of that."""
        text = self._text.lower()
        others = (name for name in self._packages if name and name in text)
        named = next((name for name in others if re.search(rf"(?<![\w-]){re.escape(name)}[ @=:\"`v]+\d", text)), MAIN)
        said = versions_run(self._text, self._main_names) if named else ()
        return MAIN if any(each.version in self._packages.get(MAIN, ()) for each in said) else named

    @property
    def tags(self) -> Mapping[Version, str]:
        return self._packages.get(self._package, {})

    @property
    def finals(self) -> list[Version]:
        return sorted(each for each in self.tags if each.is_final)

    @lazy
    def running(self) -> Build | None:
        """The newest in which the reporter saw the fault. A field for the version outranks the report's prose."""
        said = versions_run(self._text, self.names)
        said = [each for each in said if each.is_labelled] or list(filter(self._was_out, said))
        for reply in self._issue.replies:
            said += versions_run(reply.body, self.names) if reply.role == "reporter" else []
        builds = list(filter(None, map(self._build, list(dict.fromkeys(said))[-_MOST_MENTIONS:])))
        if len(builds) > 1 and all(each.commit for each in builds) and not all(each.version for each in builds):
            return max(builds, key=lambda each: self.history.commit(str(each.commit)).time)
        return max(reversed(builds), key=lambda each: (each.version is None, each.version or ()), default=None)

    def _was_out(self, said: Mention) -> bool:
        """A report may also speak of a release that was yet to come."""
        tag, filed = said.version and self.tags.get(said.version), self._issue.created_at
        return not (tag and filed) or self.history.tags[tag].time <= filed.timestamp() + _CLOCKS_DIFFER_BY

    def _build(self, said: Mention) -> Build | None:
        if said.version and (tag := self.tags.get(said.version)):
            return Build(tag, said.version, self.history.tags[tag].commit)
        commit = self.history.resolve(said.commit)
        return Build(said.words, said.version, commit) if commit or said.is_labelled else None

    def first_with(self, sha: str) -> Fix | None:
        """The commit with the first final release to move to. None if the reporter runs the commit already."""
        build = self.running
        with suppress(GitError):
            tags, held = self.tags or self._of_folder(sha), tags_with_change(self.history, sha)
            holding = sorted(version for version, tag in tags.items() if tag in held and version.is_final)
            if build and (build.name in held or self._has(build, sha, holding)):
                return None
            newer = [each for each in holding if not (build and build.version) or each > build.version]
            fix = Fix(commit=sha, tag=tags[newer[0]] if newer else None)
            if tags and not holding:
                fix["unreleased"] = True
            return fix
        return None if build else Fix(commit=sha, tag=None)

    def _has(self, build: Build, sha: str, holding: list[Version]) -> bool:
        if build.commit:
            return self.history.leads_to(sha, build.commit)
        if build.version and (holding or not self.finals or _series(build.version) <= self.finals[-1]):
            return bool(holding) and build.version >= holding[0]
        # A build of a later series than every release may have whatever had landed when the issue was filed.
        filed = self._issue.created_at
        return not filed or self.history.commit(sha).time <= filed.timestamp()

    def _of_folder(self, sha: str) -> Mapping[Version, str]:
        """Where no package is the main one, the tags of that whose folder the commit changed."""
        folders = (part for each in self.history.changed(sha, []) for part in each.path.lower().split("/")[:-1])
        return next((self._packages[name] for name in folders if name in self._packages), {})
