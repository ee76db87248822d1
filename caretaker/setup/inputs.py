"""Turn a command's SOURCE and --repo-dir into issues and the checkouts they belong to."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from caretaker.disk.home import index_folder
from caretaker.domain.errors import InputError, IssueGone, SettingsError, Unavailable
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.issue import IssueRef, split_repository
from caretaker.domain.text.wording import Notify
from caretaker.issues.sources import InputRow, is_export, name_of, read_file, read_remote, row_of
from caretaker.repo.checkout import Commit, open_checkout
from caretaker.repo.remotes import checkout_root, remotes_of
from caretaker.search.codebase import Codebase

if TYPE_CHECKING:
    from caretaker.setup.wiring import Wiring
    from caretaker.triage.workspace import Workspace

T = TypeVar("T")


class Inputs:
    """A command's issues and checkouts. `Wiring` is loaded late, since `locate` on a file does without it."""

    def __init__(self, source: str, repo_dir: Path | None, engine: str | None, notify: Notify) -> None:
        self.notify = notify
        self.issues_from = ""
        """The export that triage takes its earlier issues from, if any."""
        self._engine = engine
        self.repo_dir = repo_dir or (Path(target) if (target := os.environ.get("TARGET_CWD")) else None)
        if self.repo_dir and not self.repo_dir.is_dir():
            raise InputError(f"{self.repo_dir} is not a folder. Give --repo-dir the root of a checkout.")
        self.source, self.remote = source, None
        if not is_export(source.strip()):
            self.remote = read_remote(source, self.local_name)
            if self.remote is None and "://" in source and "/pull/" in source:
                raise InputError(f"{source} is a pull request. Name an issue.")
            if self.remote is None:
                raise InputError(f"There is no file {source[:200]}. Give a file, -, an issue's URL, or owner/repo#42.")

    @cached_property
    def wiring(self) -> "Wiring":
        from caretaker.setup.settings import Settings
        from caretaker.setup.wiring import Wiring

        settings = Settings.from_environment(CARETAKER_ENGINE=self._engine)
        return Wiring(
            settings.at_server(self.remote.server_url) if self.remote and self.remote.server_url else settings
        )

    def read(self, path: str, needs_body: bool = False) -> list[InputRow]:
        """The rows of a file. A search can go by titles, but a verdict would ask reporters for what they wrote."""
        rows = read_file(path, self.local_name)
        read = [row for row in rows if row.issue]
        if read and all(row.lacks_body for row in read):
            fault = f"{name_of(path)} has no `body` field"
            cure = "Export it again with that field, as `gh issue list --json number,title,body` does."
            # One issue on its own may be a title that somebody typed, or a job's payload.
            if needs_body and (len(read) > 1 or read[0].is_exported):
                raise InputError(f"{fault}, so every issue would seem empty. {cure}")
            self.notify(f"Note: {fault}, so only titles are read. {cure}")
        return rows

    def earlier(self, path: str | None) -> tuple[list[InputRow] | None, int]:
        """The good rows of --issues, if it was given, and the exit status that its bad rows call for."""
        if not path:
            return None, 0
        if path == self.source == "-":
            raise InputError("SOURCE and --issues cannot both be standard input. Put one of them in a file.")
        rows = self.read(path)
        bad = [row for row in rows if row.issue is None]
        for row in bad:
            self.notify(f"error: {path}, row {row.number}: {row.error}")
        return [row for row in rows if row.issue], 2 if bad else 0

    def rows(self, state: str = "open", needs_body: bool = False) -> Iterator[InputRow]:
        if self.remote is None:
            rows = self.read(self.source, needs_body)
            if not rows:
                raise InputError(f"{name_of(self.source)} holds no issues. Pull requests do not count.")
            if len(rows) == 1 and rows[0].error:
                raise InputError(f"{name_of(self.source)}: {rows[0].error}")
            yield from rows
            return
        from caretaker.worker.history import fetch_issue

        github, repository = self.wiring.github, self.remote.repository
        try:
            if self.remote.number:
                yield InputRow(1, fetch_issue(github, IssueRef(*split_repository(repository), self.remote.number)))
            else:
                for number, raw in enumerate(github.issues(repository, state=state), 1):
                    yield row_of(number, read_issue(raw, repository), raw | {"repository": repository})
        except IssueGone as error:
            name = f"{repository}#{self.remote.number}" if self.remote.number else repository
            raise InputError(f"{name}: {error}") from None

    def folder_for(self, row: InputRow) -> Path | None:
        """The folder that holds the issue's code, or None if its repository has to be cloned."""
        return self._here if self.repo_dir or self._is_here(row) or not row.names_repository else None

    def place_of(self, row: InputRow) -> Path | str:
        """A key that is the same for all rows that share a checkout."""
        assert row.issue
        return self.folder_for(row) or row.issue.ref.repository.lower()

    def once_per_place(self, open_for: Callable[[InputRow], T]) -> Callable[[InputRow], T]:
        """Open each checkout once for all of its rows, and try one that is out of reach only once."""
        opened, opening = dict[Path | str, T | Unavailable](), threading.Lock()

        def shared(row: InputRow) -> T:
            with opening:
                if (place := self.place_of(row)) not in opened:
                    try:
                        opened[place] = open_for(row)
                    except Unavailable as error:
                        opened[place] = error
            if isinstance(found := opened[place], Unavailable):
                raise found
            return found

        return shared

    def workspace_for(self, row: InputRow) -> "Workspace":
        return self._workspace(row, *self._checkout_for(row))

    def _workspace(self, row: InputRow, folder: Path, commit: str | None) -> "Workspace":
        assert row.issue
        opened = self.wiring.workspaces.open(folder, commit)
        return self.wiring.code_for(row.issue.ref.repository, opened, None if commit else folder)

    def codebase_for(self, row: InputRow) -> Codebase:
        """As much of a workspace as a search needs. It starts sooner, and does without a config that is wrong."""
        folder, commit = self._checkout_for(row)
        whole, exclude = Commit(folder, commit) if commit else open_checkout(folder), []
        whole.require_files()
        if os.environ.get("CARETAKER_CONFIG", "").strip() or ".github/caretaker.toml" in whole.files:
            try:
                config = self.wiring.configs.setup_of(whole)[0]
            except SettingsError as error:
                self.notify(f"No path is left out, because the config cannot be used. {error}")
            else:
                if config.code.repository or config.code.branch:
                    return self._workspace(row, folder, commit)
                exclude = config.exclude
        return Codebase(whole, exclude, index_folder(whole.root))

    def _checkout_for(self, row: InputRow) -> tuple[Path, str | None]:
        """A folder, or a cached clone and its newest commit."""
        assert row.issue
        named = row.issue.ref.repository
        if not (folder := self.folder_for(row)):
            self.notify(f"Fetching {named}…")
            return self.wiring.clones.fetch(named)
        if self._remotes and row.names_repository and not self._is_here(row):
            self.notify(f"Note: {folder} is a clone of {self._remotes[0]}, but the issue is in {named}.")
        return folder, None

    @cached_property
    def local_name(self) -> str:
        return (
            self._remotes[0]
            if self._remotes
            else "local/" + (re.sub(r"[^\w-]", "", self._here.resolve().name, flags=re.ASCII)[:100] or "repo")
        )

    def _is_here(self, row: InputRow) -> bool:
        assert row.issue
        return row.issue.ref.repository.lower() in map(str.lower, self._remotes)

    @cached_property
    def _here(self) -> Path:
        return self.repo_dir or checkout_root(Path.cwd())

    @cached_property
    def _remotes(self) -> list[str]:
        return remotes_of(self._here)
