"""Show a run, its result and a backtest's scores to a person."""

import re
import shlex
import textwrap
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from caretaker.agent.events import Event, Retried, StageFinished, StageStarted, ToolCalled
from caretaker.cli.console import notice, plural, printable, say
from caretaker.domain.record import Action
from caretaker.domain.result import Result

_BULLET = re.compile(r"\d+[.:] |- ")
_STAGES = {
    "quality": "Judging the report",
    "code_explorer": "Exploring the code",
    "effort": "Estimating the effort",
    "spec_generator": "Writing the plan",
}


def show_event(event: Event) -> None:
    match event:
        case StageStarted():
            notice(f"{_STAGES[event.stage]}…")
        case ToolCalled() if event.name != "finish":
            arguments = " ".join(str(value)[:60] for value in event.arguments.values())
            notice(f"  {event.name[:40]} {arguments}{' (refused)' * event.refused}")
        case ToolCalled(refused=True):
            notice(f"  sent back for repair: {event.output.rpartition(chr(10))[2].removeprefix('- ')[:200]}")
        case Retried():
            notice(f"  trying again: {event.reason}")
        case StageFinished() if event.seconds >= 1:
            notice(f"  {event.seconds:.1f} s")


def show_result(result: Result, actions: Sequence[Action], *, planned: bool, reason: str = "") -> None:
    console = Console(highlight=False)

    def line(text: str, indent: int = 2, style: str = "") -> None:
        for part in printable(text).split("\n"):
            hang = len(bullet[0]) if (bullet := _BULLET.match(part)) else 0
            wrapped = textwrap.fill(
                part,
                min(console.width, 110),
                initial_indent=" " * indent,
                subsequent_indent=" " * (indent + hang),
                break_long_words=False,
                break_on_hyphens=False,
            )
            console.print(Text(wrapped, style), soft_wrap=True)

    def heading(text: str) -> None:
        console.print()
        line(text, 0, "bold")

    verdict, spec, found, run = (
        result["triage_metadata"],
        result["workable_spec"],
        result["exploration"],
        result["run"],
    )
    heading(
        "Verdict: for a person"
        if verdict["sensitive"]
        else f"Verdict: {verdict['quality']}{' (unsure)' * (not verdict['confident'])}"
    )
    line(verdict["reasoning"])
    if spec:
        heading(f"Effort: {verdict['effort_estimate']}")
        line(verdict["effort_reasoning"])
        heading("Files")
        for path in spec["implementation_plan"]["files_to_modify"]:
            line(path, style="cyan")
            for evidence in found["evidence"]:
                if evidence["path"] == path:
                    line(f"{evidence['line']}: {evidence['quote']}", 4, "dim")
        if found["related_files"]:
            line(f"See also: {', '.join(found['related_files'])}")
        heading("Cause")
        line(spec["summary"]["root_cause"])
        heading("Plan")
        for number, step in enumerate(spec["implementation_plan"]["steps"], 1):
            line(f"{number}. {step}")
        testing = spec["testing_strategy"]
        heading(f"Test: {testing['test_file']}" + f" ({testing['framework']})" * (testing["framework"] != "N/A"))
        for step in testing["verification_steps"]:
            line(f"- {step}")
    heading("Actions it would take" if planned else "Actions")
    if reason:
        line(reason)
    for action in actions:
        name = "ready-for-code event" if action.kind == "READY" else f"{action.kind.lower()} {', '.join(action.labels)}"
        line(name.strip() + ("" if planned else f" ({action.state})"))
        if action.kind == "COMMENT":
            line(action.message["payload"]["commentBody"].rpartition("<!--")[0].strip(), 4, "dim")
    spent = f"{plural(run['model_calls'], 'model call')}, {plural(run['tokens']['total'], 'token')}"
    cost = f", cost {run['cost']:.4f}" if "cost" in run else ""
    console.print()
    line(f"{run['model'] or 'Offline engine'}: {spent}, {run['seconds']:.1f} s{cost}", 0, "dim")


def show_scores(summary: dict[str, Any]) -> None:
    def share(value: float | None, interval: list[float] | None) -> str:
        return (
            "-" if value is None or not interval else f"{value:.0%} ({100 * interval[0]:.0f}-{100 * interval[1]:.0f})"
        )

    closed, intervals, each = summary["real_bugs_closed"], summary["intervals"], summary["per_issue"]
    say("  ".join([f"Real bugs that would get auto-close: {len(closed)} of {summary['real_bugs']}", *closed[:10]]))
    say(f"Paired with a fix: {summary['cases']}. Not paired: {summary['unpaired']}. Failed: {summary['failed']}.")
    if summary["cases"]:
        say(
            f"\n{'A fixed file in the':<22}"
            + "".join(f"{f'top {depth}':<16}" for depth in summary["hit_at"])
            + "(95% intervals)"
        )
        for title, name in (
            ("Caretaker's plan", "hit_at"),
            ("Its index alone", "index_hit_at"),
            ("Plain BM25", "bm25_hit_at"),
        ):
            say(
                f"  {title:<20}"
                + "".join(f"{share(v, intervals[name][k]):<16}" for k, v in summary[name].items()).rstrip()
            )
        tests = share(summary["test_hit"], intervals["test_hit"])
        say(f"A test that the fix changed: {tests} of {summary['test_cases']}")
    if summary["verdicts"]:
        say("\nVerdicts, by the project's label")
        for label, counts in summary["verdicts"].items():
            say(f"  {label:<20}" + ", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
        cost = "" if each["cost"] is None else f", cost {each['cost']:.4f}"
        say(
            f"\nPer issue: {each['calls']:.1f} model calls, {each['tokens']:,.0f} tokens, {each['seconds']:.1f} s{cost}"
        )
        say(f"Read each run: caretaker report {shlex.quote(summary['saved'])}")
