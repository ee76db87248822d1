"""Write the HTML page for a saved run or the live store."""

from pathlib import Path

from caretaker.backlog.current_config import operator_of, proposals_for, what_has_moved
from caretaker.backlog.proposals import propose
from caretaker.backlog.saved_run import SavedTriage, Spent, latest_entries
from caretaker.disk.files import replacing
from caretaker.domain.errors import CaretakerError, InputError, SettingsError, SetupError, Unavailable
from caretaker.domain.issue.issue import Issue
from caretaker.domain.record.record import Record
from caretaker.domain.text.marker import without_marker
from caretaker.evaluate.score.gather import scores_for_report
from caretaker.review.render import render
from caretaker.review.rows import backlog_row, finished_row
from caretaker.setup.inputs import Notify
from caretaker.setup.wiring import Wiring
from caretaker.triage.trace import events_in


def report_of_run(wiring: Wiring, run: Path, output: Path, notify: Notify) -> int:
    entries = list(latest_entries(run).values())
    if output.exists() and output.samefile(run):
        raise InputError(f"--output would overwrite {run}. Name another file.")
    _require_some(entries, str(run))
    if any(entry.truth for entry in entries):
        _write(render(list(map(finished_row, entries)), "Backtest"), output)
        return len(entries)
    try:
        proposals = proposals_for(entries, wiring)
    except SettingsError:
        raise
    except (SetupError, Unavailable) as error:
        notify(f"Today's config could not be read, so the page goes by the run's: {error}")
        proposals = [propose(entry, None, operator_of(wiring)) for entry in entries]
    if remark := what_has_moved(proposals):
        notify(remark)
    _write(render(list(map(backlog_row, proposals)), "Dry run", run.resolve(), remark), output)
    return len(entries)


def report_of_store(wiring: Wiring, limit: int, output: Path, notify: Notify) -> int:
    entries = [_entry(record, wiring, notify) for record in wiring.records.recent(limit)]
    _require_some(entries, "The store")
    scores = scores_for_report(wiring, (entry.issue.ref.repository for entry in entries), notify)
    _write(render(list(map(finished_row, entries)), "Live triage", scores=scores), output)
    return len(entries)


def _require_some(entries: list[SavedTriage], source: str) -> None:
    if not entries:
        raise InputError(f"{source} has no issues yet. Name a run that `triage` or `backtest` saved.")


def _write(page: str, output: Path) -> None:
    with replacing(output, private=False) as file:
        file.write(page.encode(errors="replace"))


def _entry(record: Record, wiring: Wiring, notify: Notify) -> SavedTriage:
    ours = record.caretaker
    entry = SavedTriage(
        issue=ours.issue or Issue(record.ref, record.github_metadata.title),
        repository_url=f"{wiring.settings.server_url}/{record.ref.repository}",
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
        if ours.trace and wiring.traces and (trace := wiring.traces.read(ours.trace)):
            entry.events = events_in(trace)
    except (CaretakerError, ValueError) as error:
        notify(f"The trace of {record.ref} could not be read: {error}")
    return entry
