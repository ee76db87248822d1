"""Find an issue's plan, in the store, in a saved run or by triaging it, and write the brief."""

from pathlib import Path
from typing import NamedTuple

from caretaker.backlog.dry_run import DryRun, Filters
from caretaker.backlog.saved_run import SavedTriage, read_entries
from caretaker.disk.home import home
from caretaker.domain.errors import InputError, TriageFailed
from caretaker.domain.issue.issue import Issue, IssueRef, split_repository
from caretaker.domain.record.commands import standing_of_plan
from caretaker.domain.verdict.brief import write_brief
from caretaker.domain.verdict.result import Result
from caretaker.domain.verdict.status import OUR_STATUSES, TRIAGED
from caretaker.domain.verdict.table import verdict_for
from caretaker.setup.inputs import Inputs
from caretaker.setup.wiring import Wiring


class Brief(NamedTuple):
    issue: str
    brief: str


def brief(inputs: Inputs, run: Path | None) -> Brief:
    remote, wiring = inputs.remote, inputs.wiring
    ref = IssueRef(*split_repository(remote.repository), remote.number) if remote and remote.number else None
    if run or _is_run(inputs.source):
        entry = _only_entry(run or Path(inputs.source), ref)
    elif ref and (stored := _from_record(wiring, ref)):
        return stored
    elif ref and (found := _newest_entry(ref)):
        inputs.notify(f"This is the plan that {found[0]} holds.")
        entry = found[1]
    else:
        entry = _triaged(inputs)
    return _written(wiring, entry.issue, entry.result, entry.error or entry.reason)


def _from_record(wiring: Wiring, ref: IssueRef) -> Brief | None:
    has_store = wiring.settings.project_id or (home() / "caretaker.db").exists()
    record = wiring.records.get(ref) if has_store else None
    if not (record and (ours := record.caretaker).issue and ours.result):
        return None
    # A hand-over or a reset leaves the last round's result in the record.
    if ours.result["workable_spec"] and record.status in OUR_STATUSES and record.status != TRIAGED:
        raise TriageFailed(
            f"{ref} is {record.status}, so its last plan no longer stands. `caretaker status` shows more."
        )
    return _written(wiring, ours.issue, ours.result, str(record.error or ""), standing_of_plan(record))


def _is_run(source: str) -> bool:
    try:
        if not (path := Path(source)).is_file():
            return False
        with path.open("rb") as file:
            # The start of indented JSON would pass for a run's line that was cut short.
            return not file.readline().rstrip().endswith(b"{") and next(read_entries(path), None) is not None
    except (InputError, OSError):
        return False


def _only_entry(run: Path, ref: IssueRef | None) -> SavedTriage:
    entries = {entry.issue.ref.key: entry for entry in read_entries(run)}
    if ref and ref.key not in entries:
        raise InputError(f"{run} does not hold {ref}. Name another run, or leave --run out.")
    if not ref and len(entries) != 1:
        raise InputError(f"{run} holds {len(entries):,} issues. Name one: caretaker brief owner/repo#42 --run {run}")
    return entries[ref.key] if ref else entries.popitem()[1]


def _newest_entry(ref: IssueRef) -> tuple[Path, SavedTriage] | None:
    for run in sorted((home() / "runs").glob("*.jsonl"), key=lambda run: run.stat().st_mtime, reverse=True):
        try:
            entries = [each for each in read_entries(run) if each.issue.ref.key == ref.key and each.result]
        except InputError:
            continue
        # A backtest's plan is for the code as it once was.
        if entries and not entries[-1].truth:
            return run, entries[-1]
    return None


def _triaged(inputs: Inputs) -> SavedTriage:
    several = InputError(f"{inputs.source} is more than one issue. Name one, as owner/repo#42 or a file.")
    if inputs.remote and not inputs.remote.number:
        raise several
    run = DryRun(inputs, Filters([], False, None, 2), None)
    if run.is_backlog:
        raise several
    return run.result()


def _written(wiring: Wiring, issue: Issue, result: Result | None, why: str, remark: str = "") -> Brief:
    name = str(issue.ref) if issue.ref.number else "The issue"
    if result is None:
        raise TriageFailed(f"{name} has no plan, because its triage failed: {why}")
    if not result["workable_spec"]:
        why = why or verdict_for(result["triage_metadata"]).why
        raise TriageFailed(f"{name} has no plan to hand over. {why} `caretaker triage` or `status` shows more.")
    return Brief(str(issue.ref), write_brief(issue, result, wiring.writer(issue.ref.repository), remark))
