"""`caretaker compare`: show two backtests side by side."""

from pathlib import Path
from typing import Any

from caretaker.cli.console import say, say_json, squeezed
from caretaker.cli.widgets import show_table
from caretaker.domain.text.wording import plural
from caretaker.evaluate.comparison import compare
from caretaker.evaluate.headlines import headlines


def show_comparison(first_run: Path, second_run: Path, as_json: bool) -> None:
    found = compare(first_run, second_run)
    if as_json:
        say_json(found)
        return
    better, worse, same = (len(found[name]) for name in ("better", "worse", "same"))
    say(f"The second run is better on {plural(better, 'issue')}, worse on {worse} and the same on {same}.")
    if found["significant"]:
        winner = "second" if better > worse else "first"
        say(f"That is more than chance (p = {found['p_value']:.2g}), so the {winner} run is the better one.")
    elif better or worse:
        say(f"That could be chance (p = {found['p_value']:.2g}). Backtest more issues to tell the runs apart.")
    if alone := len(found["only_first"]) + len(found["only_second"]):
        say(f"Left out, because only one run has them: {plural(alone, 'issue')}.")
    for side in ("first", "second"):
        say(f"\nThe {side} run")
        for line in headlines(found[side]):
            say(f"  {line}")
    say()
    first, second = _column(found["first"]), _column(found["second"])
    show_table([("", "First", "Second"), *((name, first[name], second[name]) for name in first)])
    for change in ("worse", "better"):
        if found[change]:
            say(f"\n{change.capitalize()} in the second run")
        for row in (row for row in found["issues"] if row["change"] == change):
            say(f"  {row['issue']}  {squeezed(row['title'])[:80]}  ({row['ending']})")
            say(f"      First:   {_result(row['first'])}")
            say(f"      Second:  {_result(row['second'])}")


def _column(run: dict[str, Any]) -> dict[str, object]:
    hits = {
        f"A fixed file in the top {n}": "-" if share is None else f"{share:.0%}" for n, share in run["hit_at"].items()
    }
    return {
        "Model": ", ".join(run["models"]),
        **hits,
        "Failed": run["failed"],
        "Model calls": f"{run['calls']:,}",
        "Tokens": f"{run['tokens']:,}",
        "Seconds": f"{run['seconds']:,.1f}",
        "Cost": "no prices in the config" if run["cost"] is None else f"{run['cost']:.4f}",
    }


def _result(side: dict[str, Any]) -> str:
    spent = f"cost {side['cost']:.4f}" if side["cost"] else plural(side["tokens"], "token")
    return f"{side['result']} ({spent})"
