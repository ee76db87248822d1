"""Build the inbox for what `review` was pointed at."""

from pathlib import Path

from caretaker.backlog.saved_run import SavedTriage
from caretaker.disk.home import home
from caretaker.domain.issue.issue import digest
from caretaker.inbox.board import Board
from caretaker.inbox.inbox import Inbox
from caretaker.inbox.journal import Journal
from caretaker.inbox.sender import Sender
from caretaker.inbox.triage_again import SecondLook
from caretaker.setup.dry_runs import to_outbox
from caretaker.setup.review_target import Target
from caretaker.triage.workspace import Workspace


def open_inbox(target: Target, repo_dir: Path | None) -> Inbox:
    wiring, settings = target.wiring, target.wiring.settings
    name = str(target.run.resolve()) if target.run else "" if target.is_live else target.repository.lower()
    folder = home() / "inboxes" / digest(name, settings.actions, settings.api_url, settings.project_id)
    board = Board(Journal(folder / "decisions.jsonl"))
    if settings.actions == "file":
        target.rehearse_in(folder / "rehearsal.db")

    def workspace_for(entry: SavedTriage) -> Workspace:
        made_in = Path(entry.config_from) if entry.config_from and Path(entry.config_from).is_dir() else None
        return wiring.workspace(entry.issue.ref.repository, repo_dir or made_in)

    items, agent = target.first_items(), settings.caretaker_handoff
    sender = Sender(wiring.intake, wiring.courier, to_outbox(settings), agent, target.sources.of_record)
    triage = SecondLook(lambda: wiring.triager, workspace_for, wiring.github_if_any)
    list_again = None if target.run else target.latest_items
    return Inbox(items, board, sender, triage, list_again, settings.caretaker_undo_seconds)
