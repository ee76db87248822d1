"""`caretaker backtest`: run one, and show its scores."""

import shlex
from itertools import groupby
from pathlib import Path
from typing import Any

from caretaker.backlog.saved_run import SavedTriage, saved_backtest
from caretaker.cli.console import notice, say, say_json, squeezed
from caretaker.cli.endings import show_endings
from caretaker.cli.trials import label_row, show_labels
from caretaker.cli.widgets import show_table, with_progress
from caretaker.domain.errors import CaretakerError, InputError, SettingsError, describe
from caretaker.domain.text.wording import plural
from caretaker.domain.verdict.table import title_of
from caretaker.evaluate.advice import FEWEST
from caretaker.evaluate.backtest import Backtest, Limits, have_judged
from caretaker.evaluate.judge import Judge
from caretaker.evaluate.metrics import summarise
from caretaker.setup import backtests
from caretaker.setup.dry_runs import use_offline_without_key
from caretaker.setup.inputs import Inputs

_RANKINGS = {"hit_at": "Caretaker's plan", "index_hit_at": "Its index alone", "bm25_hit_at": "Plain BM25"}
_LISTED = 10
_ADVICE = {"on": "Supported", "off": "Not supported", "more": "Needs more cases"}


def backtest(inputs: Inputs, limits: Limits, save: Path | None, fresh: bool, judged: bool, as_json: bool) -> int:
    agent = backtests.judges_agent(inputs) if judged else None
    given = use_offline_without_key(inputs)
    run = Backtest(backtests.closed_issues(inputs), inputs.wiring.triager, given, limits, save, notice)
    judge = agent and Judge(agent, run.cases.setup[0], inputs.wiring.settings.secrets)
    if judge:
        limits.require_prices(judge.config, [judge.model])
    entries = run.run(fresh, with_progress)
    status = _judge(run.save, entries, judge, limits) if judge else 0
    summary = summarise(entries)
    summary["unpaired"] += run.cases.left_out
    summary |= {"not_run": len(run.cases.chosen) - len(entries), "saved": str(run.save)}
    (say_json if as_json else _show)(summary)
    if summary["not_run"]:
        notice(f"The spending cap stopped the run with {summary['not_run']} to go. Raise it to carry on.")
    return 2 if run.cases.has_bad_rows else status


def show_saved(inputs: Inputs, limits: Limits, judged: bool, as_json: bool) -> int:
    entries, status = saved_backtest(path := Path(inputs.source)), 0
    if judged:
        config = backtests.config_now(inputs) or entries[-1].saved_config
        judge = Judge(backtests.judges_agent(inputs), config, inputs.wiring.settings.secrets)
        limits.require_prices(config, [judge.model])
        status = _judge(path, entries, judge, limits)
    (say_json if as_json else _show)(summarise(entries) | {"not_run": 0, "saved": str(path)})
    return status


def _judge(path: Path, entries: list[SavedTriage], judge: Judge, limits: Limits) -> int:
    """Returns the exit status. Whatever becomes of the judge, the scores are still shown."""
    status, again = 0, f"To carry on: caretaker backtest {shlex.quote(str(path))} --judge"
    try:
        have_judged(path, entries, judge, limits, notice, with_progress)
    except CaretakerError as error:
        notice(f"error: The judge stopped. {describe(error)}")
        status = 2 if isinstance(error, InputError | SettingsError) else 1
    for entry in entries:
        if entry.opinion and entry.opinion.error:
            notice(f"The judge failed on {entry.issue.ref}: {entry.opinion.error}")
    if left := sum(map(judge.has_work_on, entries)):
        cap = ", as the spending cap is reached" if limits.are_reached(entries) else ""
        notice(f"The judge has {left} to go{cap}. {again}")
    elif not any(entry.opinion for entry in entries):
        notice("Nothing was judged: the run has no plan with a fix's diff, and no draft with a maintainer's comment.")
    return status


def _show(summary: dict[str, Any]) -> None:
    show_endings(summary)
    if closed := summary["real_bugs_closed"]:
        say(
            f"  Real bugs marked to be closed: {', '.join(closed[:_LISTED])}"
            + (" and more" if closed[_LISTED:] else "")
        )
    if summary["judge"]:
        _show_opinions(summary["judge"])
    if summary["sent"]:
        say()
        names = {"label": "Label {}", "comment": 'Comment for "{}"'}
        rows = [
            (names[each["kind"]].format(each["name"]), each["sent"], each["unwanted"], each["unknown"])
            for each in summary["sent"]
        ]
        show_table([("It would have sent", "Times", "Not set or would be undone", "Cannot be checked"), *rows])
    if summary["cases"]:
        _show_files(summary)
    if not summary["verdicts"]:
        return
    say("\nFindings, by the project's label or type")
    show_table(
        (label, ", ".join(f"{title_of(name)} {count}" for name, count in counts.items()))
        for label, counts in summary["verdicts"].items()
    )
    if summary["labels"] and (summary["labels"]["cases"] or summary["labels"]["scores"]):
        _show_labels(summary["labels"])
    say(f"\nPer issue{', with the judge' if summary['judge'] else ''}: {_spending(summary['per_issue'])}")
    say(f"Read each run: caretaker report {shlex.quote(summary['saved'])}")
    show_advice(summary["advice"])


def _show_opinions(judge: dict[str, Any]) -> None:
    say(f"\nModel-judged by {', '.join(judge['models']) or 'no model yet'}, for {_spending(judge['spent'])}")
    works = {"plans": "Plans, against the real fix", "drafts": "Drafts, against the maintainers' words"}
    show_table(
        [("", *map(str.capitalize, judge["plans"])), *((title, *judge[w].values()) for w, title in works.items())]
    )
    differing = [each for each in judge["issues"] if each["answer"] == "different"]
    for each in differing[:_LISTED]:
        say(f"  {each['issue']} is different: {squeezed(each['reason'])}")
    if differing[_LISTED:]:
        say("  --json has the reason for every answer.")


def _show_files(summary: dict[str, Any]) -> None:
    say(f"\nOn {plural(summary['cases'], 'issue')} with a known fix")
    intervals = summary["intervals"]
    rows = [("A fixed file in the", *(f"top {depth}" for depth in summary["hit_at"]))]
    for name, title in _RANKINGS.items():
        rows.append((title, *(_share(share, intervals[name][depth]) for depth, share in summary[name].items())))
    show_table(rows)
    if summary["test_cases"]:
        tests = _share(summary["test_hit"], intervals["test_hit"])
        say(f"  A test that the fix changed: {tests} of {summary['test_cases']}")


def show_advice(advice: list[dict[str, Any]]) -> None:
    say("\nAdvice")
    for kind, title in _ADVICE.items():
        for each in (each for each in advice if each["advice"] == kind):
            say(f"  {title}: {each['power']}. {each['why']}.")
    if not any(each["advice"] == "on" for each in advice):
        say(f"  Switch nothing on. A power needs {FEWEST} cases or more, and the low end of each range must be enough.")
    lines = dict.fromkeys(line for each in advice for line in each["lines"])
    settings = [line for line in lines if line.startswith("CARETAKER_")]
    # By table, as `init` writes them: TOML refuses `verdicts.ok = …` in a file that has [verdicts].
    keys = sorted(line.split(".", 1) for line in lines if line not in settings)
    if keys:
        say("  Set in caretaker.toml, adding each table that it lacks:")
    for table, ours in groupby(keys, key=lambda key: key[0]):
        for line in (f"[{table}]", *(line for _, line in ours)):
            say(f"    {line}")
    if settings:
        say("  Set in the environment:")
    for line in settings:
        say(f"    {line}")
    if "CARETAKER_APPROVAL=never" in settings:
        say("  Anyone's issue can then start an agent, and a backtest says nothing of hostile ones.")


def _spending(spent: dict[str, Any]) -> str:
    used = f"{round(spent['calls'], 1):g} model calls, {spent['tokens']:,.0f} tokens, {spent['seconds']:.1f} s"
    return used + ("" if spent["cost"] is None else f", cost {spent['cost']:.4f}")


def _show_labels(labels: dict[str, Any]) -> None:
    cases, history = plural(labels["cases"], "labelled case"), plural(labels["history"], "older issue")
    say(f"\nLearned and described labels, against what the maintainers set on {cases}, after learning from {history}")
    rows = []
    for each in (each for each in labels["scores"] if each["picked"] or (each["applied"] and each["examples"])):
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
