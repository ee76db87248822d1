"""Answer one question after another about a checkout that someone is editing. Its index stays in memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from caretaker.backlog.brief import Brief
from caretaker.backlog.dry_run import Filters, triage_json
from caretaker.domain.errors import CaretakerError, InputError, TriageFailed
from caretaker.domain.text.wording import Notify
from caretaker.issues.argument import NamedIssue, read_named
from caretaker.issues.sources import InputRow, Remote
from caretaker.repo.remotes import checkout_root
from caretaker.search.answers import Located, SimilarIssues, fixes_json, leads_json, similar_json
from caretaker.setup.config import Workspaces
from caretaker.setup.dry_runs import brief, dry_run
from caretaker.setup.inputs import Inputs
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring
from caretaker.triage.workspace import Workspace

_MOST = 1000


class _AskedIssue(Inputs):
    """The inputs for one issue that a program names or quotes."""

    def __init__(self, issue: NamedIssue, repo_dir: Path | None, wiring: Wiring, notify: Notify) -> None:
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

    def workspace_for(self, row: InputRow) -> Workspace:
        folder = self.folder_for(row)
        # Some editors start their servers in the home folder, which must not be indexed.
        if folder and not self.repo_dir and not (folder / ".git").exists():
            raise InputError(f"{folder} is not a git checkout. Start `caretaker mcp` with --repo-dir DIR.")
        return super().workspace_for(row)


class Workbench:
    """The editor's tools and the Python API. Threads may share one. Each method passes its remarks to `notify`."""

    def __init__(self, settings: Settings, repo_dir: Path | None) -> None:
        self._wiring = Wiring(settings)
        self._wiring.workspaces = Workspaces(self._wiring.configs, keeps_only_last=True)
        self._repo_dir = repo_dir or settings.target_cwd
        if self._repo_dir and not self._repo_dir.is_dir():
            raise InputError(f"{self._repo_dir} is not a folder. Name the root of a checkout.")

    def prepare(self) -> None:
        """Start on the index ahead of the first question, which will meet and report any fault."""
        folder = self._repo_dir or checkout_root(Path.cwd())
        if (folder / ".git").exists():
            with suppress(CaretakerError, OSError):
                self._wiring.workspaces.open(folder).index_in_background()

    def locate(self, issue: NamedIssue, top: int, notify: Notify) -> Located:
        if not 1 <= top <= _MOST:
            raise InputError(f"`top` must be from 1 to {_MOST}.")
        asked = self._read(issue, notify)
        return leads_json(asked.issue, asked.workspace_for(asked.row).leads_for(asked.issue, top))

    def similar(self, issue: NamedIssue, top: int, notify: Notify) -> SimilarIssues:
        asked = self._read(issue, notify)
        if asked.issue.ref.owner == "local":
            raise InputError("The checkout has no GitHub remote to read earlier issues from. Give owner/repo#42.")
        earlier = self._wiring.issue_cache.with_threads(asked.issue.ref.repository.lower()).issues
        return similar_json(asked.issue, self._wiring.earlier_issues.index(earlier).rank(asked.issue, top))

    def fixed(self, issue: NamedIssue, top: int, notify: Notify) -> dict[str, object]:
        asked = self._read(issue, notify)
        events = self._wiring.github.events if asked.remote else None
        return fixes_json(asked.issue, asked.workspace_for(asked.row).fixes_for(asked.issue, top, events))

    def triage(self, issue: NamedIssue, notify: Notify) -> dict[str, Any]:
        entry = dry_run(self._read(issue, notify), Filters()).result()
        if not entry.result:
            raise TriageFailed(f"Triage failed: {entry.error} Try again, or use `locate`, which needs no model.")
        return triage_json(entry)

    def brief(self, issue: NamedIssue, notify: Notify) -> Brief:
        return brief(self._read(issue, notify))

    def _read(self, issue: NamedIssue, notify: Notify) -> _AskedIssue:
        return _AskedIssue(issue, self._repo_dir, self._wiring, notify)
