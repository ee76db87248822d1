"""`caretaker triage`: one issue in full, or a backlog line by line."""

import shlex
from collections import Counter
from pathlib import Path

from caretaker.backlog.dry_run import Deleted, DryRun
from caretaker.backlog.saved_run import SavedTriage
from caretaker.cli.console import notice, say, say_json, show_bad_row
from caretaker.cli.progress import with_progress
from caretaker.cli.views import show_event, show_result
from caretaker.domain.record.messages import actions_for
from caretaker.domain.record.record import Action
from caretaker.domain.text.wording import held_back, plural
from caretaker.evaluate.metrics import named_files, verdict_of
from caretaker.issues.sources import InputRow
from caretaker.search.answers import triage_json


def triage(run: DryRun, concurrency: int, as_json: bool) -> int:
    if not run.rows:
        notice("No issue matches.")
        return 0
    verdicts: Counter[str] = Counter()
    deleted, unread = [], 0
    results = run.results(concurrency, None if run.is_backlog else show_event)
    try:
        for row, entry in zip(run.rows, with_progress(results, len(run.rows), "Triaging"), strict=True):
            if entry is None:
                show_bad_row(row, as_json)
                continue
            if isinstance(entry, Deleted):
                deleted.append(entry.ref)
                if as_json:
                    say_json({"row": row.number, "skipped": "Its line was deleted from the saved run."})
                continue
            verdicts[verdict_of(entry)] += 1
            unread += not entry.saw_replies
            if as_json:
                _print_json(row, entry)
            elif run.is_backlog:
                first_file = "".join(named_files(entry)[:1])
                say(f"#{entry.issue.ref.number:<7} {verdict_of(entry):<13} {entry.issue.title[:50]:<50}  {first_file}")
            elif entry.result:
                show_result(entry.result, _actions(entry), planned=True, remarks=[entry.reason, held_back(entry.held)])
            if entry.error:
                notice(f"error: {f'row {row.number}: ' * run.is_backlog}{entry.error}")
    finally:
        results.close()
        if run.save and deleted:
            again = shlex.join(["caretaker", "triage", str(deleted[0]), "--save", str(run.save)])
            notice(f"Left out {plural(len(deleted), 'issue')} that you deleted from the run. To put one back: {again}")
        if run.save and unread:
            cure = "Export `comments` too, or set a GITHUB_TOKEN that can see them."
            notice(f"No replies were read for {plural(unread, 'issue')}. {cure}")
        if run.save and verdicts:
            _say_what_next(run.save, verdicts, len(run.rows) - len(deleted))
    return 2 if any(row.issue is None for row in run.rows) else 1 if verdicts["FAILED"] else 0


def _actions(entry: SavedTriage) -> list[Action]:
    return actions_for(entry.plan, entry.issue.ref, "dry-run")


def _print_json(row: InputRow, entry: SavedTriage) -> None:
    if entry.result:
        say_json(triage_json(entry))
    else:
        say_json({"row": row.number, "error": entry.error})


def _say_what_next(save: Path, verdicts: Counter[str], total: int) -> None:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    path = shlex.quote(str(save))
    notice(f"\n{plural(verdicts.total(), 'issue')}: {counts}. Nothing was posted.")
    if verdicts.total() < total or verdicts["FAILED"]:
        notice(f"Run the rest:  the same command with --save {path}")
    notice(f"Review them:   caretaker report {path}")
    notice(f"Or apply all:  CARETAKER_ACTIONS=github caretaker apply {path}")
