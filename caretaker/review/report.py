"""Write the HTML page for a saved run or the live store."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from caretaker.backlog.current_config import Proposer, what_has_moved
from caretaker.backlog.proposals import propose
from caretaker.backlog.saved_run import SavedTriage, Spent, latest_entries
from caretaker.disk.files import replacing
from caretaker.domain.errors import CaretakerError, InputError, SettingsError, SetupError, Unavailable
from caretaker.domain.issue.issue import Issue
from caretaker.domain.record.record import Record
from caretaker.domain.text.marker import without_marker
from caretaker.domain.text.wording import Notify
from caretaker.review.render import render
from caretaker.review.rows import backlog_row, finished_row
from caretaker.triage.trace import events_in


def report_of_run(run: Path, proposer: Proposer, output: Path, notify: Notify) -> int:
    """Write the page for a saved run. Returns the number of issues on it."""
    entries = list(latest_entries(run).values())
    if output.exists() and output.samefile(run):
        raise InputError(f"--output would overwrite {run}. Name another file.")
    _require_some(entries, str(run))
    if any(entry.truth for entry in entries):
        _write(render(list(map(finished_row, entries)), "Backtest"), output)
        return len(entries)
    try:
        proposals = proposer.proposals(entries)
    except SettingsError:
        raise
    except (SetupError, Unavailable) as error:
        notify(f"Today's config could not be read, so the page goes by the run's: {error}")
        proposals = [propose(entry, None, proposer.operator) for entry in entries]
    if remark := what_has_moved(proposals):
        notify(remark)
    _write(render(list(map(backlog_row, proposals)), "Dry run", run.resolve(), remark), output)
    return len(entries)


def report_of_store(entries: list[SavedTriage], scores: list[dict[str, Any]], output: Path) -> int:
    """Write the page for the store's records. Returns the number of issues on it."""
    _require_some(entries, "The store")
    _write(render(list(map(finished_row, entries)), "Live triage", scores=scores), output)
    return len(entries)


def _require_some(entries: list[SavedTriage], source: str) -> None:
    if not entries:
        raise InputError(f"{source} has no issues yet. Name a run that `triage` or `backtest` saved.")


def _write(page: str, output: Path) -> None:
    with replacing(output, private=False) as file:
        file.write(page.encode(errors="replace"))


def entry_of(record: Record, server_url: str, read_trace: Callable[[str], bytes | None], notify: Notify) -> SavedTriage:
    """A record with its trace, in the shape of a saved run's line."""
    ours = record.caretaker
    entry = SavedTriage(
        issue=ours.issue or Issue(record.ref, record.github_metadata.title),
        repository_url=f"{server_url}/{record.ref.repository}",
        result=ours.result,
        status=record.status,
        ready=any(action.kind == "READY" and action.state != "dropped" for action in ours.actions),
        held=ours.held,
        labels=tuple(label for action in ours.actions if action.kind == "LABEL" for label in action.labels),
        comment="".join(without_marker(action.comment) for action in ours.actions),
    )
    if ours.result:
        run = ours.result["run"]
        entry.spent = Spent(
            calls=run["model_calls"], tokens=run["tokens"]["total"], seconds=run["seconds"], cost=run.get("cost")
        )
        entry.reason = str(record.error or "")
    else:
        entry.error = str(record.error or "")
    try:
        if ours.trace and (trace := read_trace(ours.trace)):
            entry.events = events_in(trace)
    except (CaretakerError, ValueError) as error:
        notify(f"The trace of {record.ref} could not be read: {error}")
    return entry
