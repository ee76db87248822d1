"""Build the inbox for what `review` was pointed at, and tell `apply` what has been done in it."""

from collections.abc import Iterable
from pathlib import Path

from caretaker.backlog.saved_run import SavedTriage
from caretaker.disk.home import home
from caretaker.domain.issue.issue import digest
from caretaker.inbox.board import Board
from caretaker.inbox.inbox import Inbox
from caretaker.inbox.journal import Journal, read_journal
from caretaker.inbox.sender import Sender
from caretaker.inbox.triage_again import SecondLook
from caretaker.setup.dry_runs import to_outbox
from caretaker.setup.review_target import Target
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring
from caretaker.triage.workspace import Workspace


def open_inbox(target: Target, repo_dir: Path | None) -> Inbox:
    wiring, settings = target.wiring, target.wiring.settings
    name = str(target.run.resolve()) if target.run else "" if target.is_live else target.repository.lower()
    board = Board(Journal(journal := _journal_of(name, settings.actions, settings)))
    if settings.actions == "file":
        target.rehearse_in(journal.with_name("rehearsal.db"))

    def workspace_for(entry: SavedTriage) -> Workspace:
        made_in = Path(entry.config_from) if entry.config_from and Path(entry.config_from).is_dir() else None
        return wiring.workspace(entry.issue.ref.repository, repo_dir or made_in)

    items, agent = target.first_items(), settings.caretaker_handoff
    sender = Sender(wiring.intake, wiring.courier, to_outbox(settings), agent, target.sources.of_record)
    triage = SecondLook(lambda: wiring.triager, workspace_for, wiring.github_if_any)
    list_again = None if target.run else target.latest_items
    read_thread = target.sources.thread_of if target.run and wiring.has_github else None
    return Inbox(items, board, sender, triage, list_again, read_thread, settings.caretaker_undo_seconds)


def taken_up_in_inbox(wiring: Wiring, run: Path, entries: Iterable[SavedTriage]) -> set[str]:
    """The keys of the issues that were edited, skipped or decided in the run's inbox, or that any has yet to send."""
    settings, keys = wiring.settings, set[str]()
    # A rehearsal of `apply` must leave out what the real one would.
    for actions in ("file", "github", "pubsub") if settings.actions == "file" else (settings.actions,):
        latest = read_journal(_journal_of(str(run.resolve()), actions, settings))
        keys |= {key for key, progress in latest.items() if not progress.is_untouched}
    for ref in (entry.issue.ref for entry in entries if entry.issue.ref.key not in keys):
        record = wiring.records.get(ref)
        if record and record.undelivered and record.caretaker.decided and record.caretaker.decided.is_from_inbox:
            keys.add(ref.key)
    return keys


def _journal_of(name: str, actions: str, settings: Settings) -> Path:
    return home() / "inboxes" / digest(name, actions, settings.api_url, settings.project_id) / "decisions.jsonl"
