"""`caretaker backtest`: run one, and show its scores."""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

from caretaker.cli.console import notice, say, say_json
from caretaker.cli.trials import label_row, show_labels
from caretaker.cli.widgets import show_table, with_progress
from caretaker.domain.errors import InputError
from caretaker.domain.text.wording import plural
from caretaker.evaluate.backtest import BacktestRun, ClosedIssues, Limits
from caretaker.evaluate.fix_commits import FixCommits
from caretaker.issues.sources import InputRow
from caretaker.repo.checkout import Checkout, Commit, open_checkout
from caretaker.setup.dry_runs import use_offline_without_key
from caretaker.setup.inputs import Inputs

_RANKINGS = {"hit_at": "Caretaker's plan", "index_hit_at": "Its index alone", "bm25_hit_at": "Plain BM25"}


def backtest(inputs: Inputs, limits: Limits, save: Path | None, fresh: bool, concurrency: int, as_json: bool) -> int:
    wiring, given, rows = inputs.wiring, use_offline_without_key(inputs), inputs.rows("closed", needs_body=True)
    source = ClosedIssues(inputs.source, rows, bool(inputs.remote), bool(inputs.repo_dir), partial(_open, inputs))
    run = BacktestRun(source, wiring.triager, wiring.configs.setup_of, given, limits, save, notice)
    with run.steps(concurrency, fresh) as (total, steps):
        for _ in with_progress(steps, total, "Backtesting"):
            pass
    summary = run.summary()
    if as_json:
        say_json(summary)
    else:
        _show_scores(summary)
    if summary["not_run"]:
        notice(f"The spending cap stopped the run with {summary['not_run']} to go. Raise it to carry on.")
    return 2 if run.has_bad_rows else 0


def _open(inputs: Inputs, row: InputRow) -> tuple[Checkout, FixCommits]:
    assert row.issue
    wiring = inputs.wiring
    if folder := inputs.folder_for(row):
        newest = open_checkout(folder)
    else:
        notice(f"Fetching the history of {row.issue.ref.repository}…")
        newest = Commit(*wiring.clones.fetch(row.issue.ref.repository, whole_history=True))
    if newest.commit is None:
        raise InputError(f"{folder} has no git history, which a backtest needs. Give --repo-dir the root of a clone.")
    github = wiring.github if inputs.remote else wiring.github_if_any
    return newest, FixCommits(newest.root, newest.commit, github, wiring.graph.closer if wiring.has_github else None)


def _show_scores(summary: dict[str, Any]) -> None:
    closed, intervals = summary["real_bugs_closed"], summary["intervals"]
    held = f" Held back: {summary['held']}, of which {summary['held_hits']} named one." if summary["held"] else ""
    say(f"Ready events that named a fixed file: {summary['ready_hits']} of {summary['ready']}.{held}")
    span = intervals["real_bugs_closed"]
    rate = f" (95% interval {100 * span[0]:.0f}-{span[1]:.0%})" if span else ""
    say(
        "  ".join([f"Real bugs that would get auto-close: {len(closed)} of {summary['real_bugs']}{rate}", *closed[:10]])
    )
    if summary["ready_for_no_bug"]:
        say(f"Ready events for issues that the project did not call a bug: {summary['ready_for_no_bug']}")
    say(f"Paired with a fix: {summary['cases']}. Not paired: {summary['unpaired']}. Failed: {summary['failed']}.")
    if summary["cases"]:
        say()
        rows = [("A fixed file in the", *(f"top {depth}" for depth in summary["hit_at"]), "(95% intervals)")]
        for name, title in _RANKINGS.items():
            rows.append((title, *(_share(share, intervals[name][depth]) for depth, share in summary[name].items())))
        show_table(rows)
    if summary["test_cases"]:
        tests = _share(summary["test_hit"], intervals["test_hit"])
        say(f"A test that the fix changed: {tests} of {summary['test_cases']}")
    if summary["verdicts"]:
        say("\nVerdicts, by the project's label or type")
        show_table(
            (label, ", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
            for label, counts in summary["verdicts"].items()
        )
        if summary["labels"] and (summary["labels"]["cases"] or summary["labels"]["scores"]):
            _show_labels(summary["labels"])
        each = summary["per_issue"]
        spent = f"{each['calls']:.1f} model calls, {each['tokens']:,.0f} tokens, {each['seconds']:.1f} s"
        say(f"\nPer issue: {spent}" + ("" if each["cost"] is None else f", cost {each['cost']:.4f}"))
        say(f"Read each run: caretaker report {shlex.quote(summary['saved'])}")


def _show_labels(labels: dict[str, Any]) -> None:
    cases, history = plural(labels["cases"], "labelled case"), plural(labels["history"], "older issue")
    say(f"\nLabels, against what the maintainers set on {cases}, after learning from {history}")
    rows = []
    for each in labels["scores"]:
        name = f"{each['name']} (described)" if each["source"] == "described" else each["name"]
        rows.append(label_row(name, each["examples"], each["picked"], each["right"], each["applied"]))
    show_labels(rows)
    if picked := labels["applied"]["picked"]:
        say(f"  Learned labels that would be applied and were right: {labels['applied']['right']} of {picked}")
    if unscored := labels["applied_to_unlabelled"]:
        say(f"  Not scored, because they would go on cases that nobody labelled: {unscored}")
    if labels["caveat"]:
        say(f"  {labels['caveat']}")


def _share(share: float, interval: tuple[float, float]) -> str:
    return f"{share:.0%} ({100 * interval[0]:.0f}-{100 * interval[1]:.0f})"
