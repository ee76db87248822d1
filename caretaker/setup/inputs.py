"""From a command's SOURCE and --repo-dir to issues and the checkouts they belong to."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.domain.errors import InputError, IssueGone
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.issue import IssueRef, split_repository
from caretaker.issues.sources import InputRow, is_export, name_of, read_file, read_remote, row_of
from caretaker.repo.checkout import Checkout, Commit, open_checkout
from caretaker.repo.git import is_git_dir
from caretaker.repo.remotes import checkout_root, remotes_of

if TYPE_CHECKING:
    from caretaker.domain.config import Config
    from caretaker.setup.wiring import Wiring

Notify = Callable[[str], None]
"""Takes a remark for the person who waits, such as that a clone is being fetched."""


class Inputs:
    def __init__(self, source: str, repo_dir: Path | None, engine: str | None, notify: Notify) -> None:
        self.notify = notify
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
        # Not at the top: `locate` on a file and a folder needs none of it.
        from caretaker.setup.settings import Settings
        from caretaker.setup.wiring import Wiring

        settings = Settings.from_environment(CARETAKER_ENGINE=self._engine)
        return Wiring(
            settings.at_server(self.remote.server_url) if self.remote and self.remote.server_url else settings
        )

    def use_offline_without_key(self) -> None:
        settings = self.wiring.settings
        if settings.caretaker_engine is None and not settings.has_gemini:
            self.notify("GEMINI_API_KEY is not set, so this uses the offline engine: it gives leads, not a diagnosis.")
            self.wiring.settings = settings.model_copy(update={"caretaker_engine": "offline"})

    def read(self, path: str, needs_body: bool = False) -> list[InputRow]:
        """A search can go by titles. A verdict on them would ask every reporter for what they have written."""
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
        """None if the issue's repository has to be cloned."""
        return self._here if self.repo_dir or self._is_here(row) or not row.names_repository else None

    def place_of(self, row: InputRow) -> Path | str:
        """The same for all rows that share a checkout."""
        assert row.issue
        return self.folder_for(row) or row.issue.ref.repository.lower()

    def checkout_for(self, row: InputRow) -> Checkout:
        assert row.issue
        if folder := self.folder_for(row):
            if self._remotes and row.names_repository and not self._is_here(row):
                named = row.issue.ref.repository
                self.notify(f"Note: {folder} is a clone of {self._remotes[0]}, but the issue is in {named}.")
            return open_checkout(folder)
        self.notify(f"Fetching {row.issue.ref.repository}…")
        return Commit(*self.wiring.clones.fetch(row.issue.ref.repository))

    def config_for(self, row: InputRow) -> "Config":
        """Without a clone. An export is read with no request to GitHub."""
        from caretaker.domain.config import CONFIG_PATH, Config
        from caretaker.triage.workspace import setup_in

        assert row.issue
        if self.wiring.operator_setup:
            return self.wiring.operator_setup[0]
        if self.folder_for(row) and ((self._here / CONFIG_PATH).is_file() or is_git_dir(self._here)):
            return setup_in(open_checkout(self._here))[0]
        return self.wiring.config_of(row.issue.ref.repository) if self.remote else Config()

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
