"""Find an issue's plan, in the store, in a saved run or by triaging it, and write the brief."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from caretaker.backlog.dry_run import DryRun, Filters
from caretaker.backlog.saved_run import SavedTriage, read_entries
from caretaker.disk.home import home
from caretaker.domain.errors import InputError, TriageFailed
from caretaker.domain.issue.issue import Issue, IssueRef, split_repository
from caretaker.domain.record.commands import instructions_for_plan, standing_of_plan
from caretaker.domain.record.record import Record
from caretaker.domain.text.wording import Notify
from caretaker.domain.verdict.brief import write_brief
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.result import Result
from caretaker.domain.verdict.status import OUR_STATUSES, TRIAGED
from caretaker.domain.verdict.table import verdict_for
from caretaker.issues.sources import Remote
from caretaker.worker.records import Records


class Brief(NamedTuple):
    issue: str
    brief: str


@dataclass
class BriefWriter:
    """Writes a brief from the first plan that it finds."""

    store_if_any: Callable[[], Records | None]
    dry_run: Callable[[Filters], DryRun]
    writer_for: Callable[[str], CommentWriter]
    notify: Notify

    def brief(self, source: str, remote: Remote | None, run: Path | None) -> Brief:
        ref = IssueRef(*split_repository(remote.repository), remote.number) if remote and remote.number else None
        if run or _is_run(source):
            entry = _only_entry(run or Path(source), ref)
        elif ref and (records := self.store_if_any()) and (stored := self._from_record(ref, records.get(ref))):
            return stored
        elif ref and (found := _newest_entry(ref)):
            self.notify(f"This is the plan that {found[0]} holds.")
            entry = found[1]
        elif (remote and not ref) or (dry_run := self.dry_run(Filters(limit=2))).is_backlog:
            raise InputError(f"{source} is more than one issue. Name one, as owner/repo#42 or a file.")
        else:
            entry = dry_run.result()
        return self._written(entry.issue, entry.result, entry.error or entry.reason)

    def _from_record(self, ref: IssueRef, record: Record | None) -> Brief | None:
        if not (record and (ours := record.caretaker).issue and ours.result):
            return None
        # A hand-over or a reset leaves the last round's result in the record.
        if ours.result["workable_spec"] and record.status in OUR_STATUSES and record.status != TRIAGED:
            raise TriageFailed(
                f"{ref} is {record.status}, so its last plan no longer stands. `caretaker status` shows more."
            )
        why = str(record.error or "")
        return self._written(ours.issue, ours.result, why, standing_of_plan(record), instructions_for_plan(record))

    def _written(
        self, issue: Issue, result: Result | None, why: str, remark: str = "", instructions: str = ""
    ) -> Brief:
        name = str(issue.ref) if issue.ref.number else "The issue"
        if result is None:
            raise TriageFailed(f"{name} has no plan, because its triage failed: {why}")
        if not result["workable_spec"]:
            why = why or verdict_for(result["triage_metadata"]).why
            raise TriageFailed(f"{name} has no plan to hand over. {why} `caretaker triage` or `status` shows more.")
        writer = self.writer_for(issue.ref.repository)
        return Brief(str(issue.ref), write_brief(issue, result, writer, remark, instructions))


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
