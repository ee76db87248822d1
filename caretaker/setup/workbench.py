"""Answer one question after another about a checkout that someone is editing. Its index stays in memory."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from caretaker.backlog.brief import Brief, brief
from caretaker.backlog.dry_run import DryRun, Filters
from caretaker.domain.errors import CaretakerError, InputError, TriageFailed
from caretaker.issues.argument import NamedIssue, read_named
from caretaker.issues.report import read_report
from caretaker.issues.sources import InputRow, Remote
from caretaker.repo.checkout import Checkout, Folder
from caretaker.repo.remotes import checkout_root
from caretaker.search import queries
from caretaker.search.answers import Located, SimilarIssues, fixes_json, leads_json, similar_json, triage_json
from caretaker.setup.inputs import Inputs, Notify
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring
from caretaker.triage.workspace import Workspace

_MOST = 1000


class _WarmWiring(Wiring):
    """Keeps the last workspace for as long as its checkout is unchanged."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.kept: Workspace | None = None
        self._keeping = threading.Lock()

    def workspace_of(self, checkout: Checkout) -> Workspace:
        with self._keeping:
            old = self.kept and self.kept.whole
            if not (old and (old.root, old.commit, old.files) == (checkout.root, checkout.commit, checkout.files)):
                self.kept = super().workspace_of(checkout)
            assert self.kept
            return self.kept


class _AskedIssue(Inputs):
    wiring: _WarmWiring

    def __init__(self, issue: NamedIssue, repo_dir: Path | None, wiring: _WarmWiring, notify: Notify) -> None:
        super().__init__("-", repo_dir, None, notify)
        self.wiring, self.source = wiring, ""  # so that nothing looks for a file
        if isinstance(named := read_named(issue, self.local_name), Remote):
            # The address may come from a model that has read a stranger's text.
            if named.server_url and wiring.settings.at_server(named.server_url) is not wiring.settings:
                raise InputError(
                    f"Issues are read only from {wiring.settings.server_url}. "
                    "For another GitHub host, set GITHUB_SERVER_URL. Or give the issue's text."
                )
            self.remote = named
            (named,) = super().rows()
        assert named.issue
        self.row, self.issue = named, named.issue

    def rows(self, *args: object, **filters: object) -> Iterator[InputRow]:
        yield self.row

    def checkout_for(self, row: InputRow) -> Checkout:
        folder = self.folder_for(row)
        # Some editors start their servers in the home folder, which must not be indexed.
        if folder and not self.repo_dir and not (folder / ".git").exists():
            raise InputError(f"{folder} is not a git checkout. Start `caretaker mcp` with --repo-dir DIR.")
        old = self.wiring.kept and self.wiring.kept.whole
        is_ours = self._is_here(row) or not self._remotes
        if folder and is_ours and isinstance(old, Folder) and old.root == folder.resolve() and old.is_current():
            return old
        return super().checkout_for(row)


class Workbench:
    """Threads may share one. Each method passes its remarks to `notify`."""

    def __init__(self, settings: Settings, repo_dir: Path | None) -> None:
        self._wiring = _WarmWiring(settings)
        self._repo_dir = repo_dir or settings.target_cwd
        if self._repo_dir and not self._repo_dir.is_dir():
            raise InputError(f"{self._repo_dir} is not a folder. Name the root of a checkout.")

    def prepare(self) -> None:
        """Start on the index ahead of the first question, which will meet and report any fault."""
        folder = self._repo_dir or checkout_root(Path.cwd())
        if (folder / ".git").exists():
            with suppress(CaretakerError, OSError):
                self._wiring.workspace_of(Folder(folder)).index_in_background()

    def locate(self, issue: NamedIssue, top: int, notify: Notify) -> Located:
        if not 1 <= top <= _MOST:
            raise InputError(f"`top` must be from 1 to {_MOST}.")
        asked = self._read(issue, notify)
        workspace = self._wiring.workspace_of(asked.checkout_for(asked.row))
        report = read_report(asked.issue.title, asked.issue.body, workspace.templates)
        leads = workspace.locator().locate(report.title, report.with_replies(asked.issue.replies), top)
        return leads_json(asked.issue, leads)

    def similar(self, issue: NamedIssue, top: int, notify: Notify) -> SimilarIssues:
        asked = self._read(issue, notify)
        if asked.issue.ref.owner == "local":
            raise InputError("The checkout has no GitHub remote to read earlier issues from. Give owner/repo#42.")
        ((_, matches),) = queries.similar(asked, None, top)
        return similar_json(asked.issue, matches or [])

    def fixed(self, issue: NamedIssue, top: int, notify: Notify) -> dict[str, object]:
        asked = self._read(issue, notify)
        workspace = self._wiring.workspace_of(asked.checkout_for(asked.row))
        report = read_report(asked.issue.title, asked.issue.body, workspace.templates)
        text, locator, finder = report.with_replies(asked.issue.replies), workspace.locator(), workspace.fix_finder()
        return fixes_json(asked.issue, queries.fixes_of(asked, asked.issue, report.title, text, locator, finder, top))

    def triage(self, issue: NamedIssue, notify: Notify) -> dict[str, Any]:
        entry = DryRun(self._read(issue, notify), Filters([], False, None, None), None).result()
        if not entry.result:
            raise TriageFailed(f"Triage failed: {entry.error} Try again, or use `locate`, which needs no model.")
        return triage_json(entry)

    def brief(self, issue: NamedIssue, notify: Notify) -> Brief:
        return brief(self._read(issue, notify), None)

    def _read(self, issue: NamedIssue, notify: Notify) -> _AskedIssue:
        return _AskedIssue(issue, self._repo_dir, self._wiring, notify)
