"""`caretaker triage`: one issue in full, or a backlog line by line."""

import shlex
from collections import Counter
from pathlib import Path

from rich.cells import set_cell_size

from caretaker.backlog.dry_run import Deleted, Filters, planned_actions, triage_json
from caretaker.cli.console import notice, say, say_json, show_bad_row, squeezed
from caretaker.cli.views import show_event, show_result
from caretaker.cli.widgets import with_progress
from caretaker.domain.text.wording import held_back, plural
from caretaker.domain.verdict.table import verdict_for
from caretaker.evaluate.metrics import named_files
from caretaker.setup.dry_runs import dry_run
from caretaker.setup.inputs import Inputs

_FAILED = "Failed"


def triage(inputs: Inputs, filters: Filters, save: Path | None, concurrency: int, as_json: bool) -> int:
    run = dry_run(inputs, filters, save)
    if not run.rows:
        notice("No issue matches.")
        return 0
    findings: Counter[str] = Counter()
    deleted, unread = [], 0
    results = run.results(concurrency, None if run.is_backlog else show_event)
    try:
        for row, entry in zip(run.rows, with_progress(results, len(run.rows), "Triaging"), strict=True):
            if entry is None:
                show_bad_row(row.number, row.error, as_json)
                continue
            if isinstance(entry, Deleted):
                deleted.append(entry.ref)
                if as_json:
                    say_json({"row": row.number, "skipped": "Its line was deleted from the saved run."})
                continue
            finding = verdict_for(entry.result["triage_metadata"]).title if entry.result else _FAILED
            findings[finding] += 1
            unread += not entry.saw_replies
            if as_json:
                say_json(triage_json(entry) if entry.result else {"row": row.number, "error": entry.error})
            elif run.is_backlog:
                title, first_file = set_cell_size(squeezed(entry.issue.title), 50), "".join(named_files(entry)[:1])
                say(f"#{entry.issue.ref.number:<7} {finding:<27} {title}  {first_file}")
            elif entry.result:
                remarks = entry.reason, held_back(entry.held)
                show_result(entry.result, planned_actions(entry), planned=True, remarks=remarks)
            if entry.error:
                where = f"#{entry.issue.ref.number}, row {row.number}: " if run.is_backlog else ""
                notice(f"error: {where}{entry.error}")
    finally:
        results.close()
        if run.save and deleted:
            again = shlex.join(["caretaker", "triage", str(deleted[0]), "--save", str(run.save)])
            notice(f"Left out {plural(len(deleted), 'issue')} that you deleted from the run. To put one back: {again}")
        if run.save and unread:
            cure = "Export `comments` too, or set a GITHUB_TOKEN that can see them."
            notice(f"No replies were read for {plural(unread, 'issue')}. {cure}")
        if run.save and findings:
            _say_what_next(run.save, findings, len(run.rows) - len(deleted))
    return 2 if any(row.issue is None for row in run.rows) else 1 if findings[_FAILED] else 0


def _say_what_next(save: Path, findings: Counter[str], total: int) -> None:
    counts = ", ".join(f"{finding} ({count})" for finding, count in findings.most_common())
    path = shlex.quote(str(save))
    notice(f"\n{plural(findings.total(), 'issue')}: {counts}. Nothing was posted.")
    if findings.total() < total or findings[_FAILED]:
        notice(f"Run the rest:  the same command with --save {path}")
    notice(f"Review them:   caretaker review {path}")
