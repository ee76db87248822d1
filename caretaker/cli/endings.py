"""Show what Caretaker did against how the issues ended, for a backtest and for the live score."""

from typing import Any

from caretaker.cli.console import say
from caretaker.cli.widgets import show_table
from caretaker.evaluate.endings import ENDINGS
from caretaker.evaluate.headlines import COLUMNS, headlines


def show_endings(summary: dict[str, Any]) -> None:
    for line in headlines(summary):
        say(line)
    say()
    counts = summary["endings"]
    used = [key for key in COLUMNS if any(each[key] for each in counts.values())]
    rows = [(title, *(counts[ending][key] for key in ("cases", *used))) for ending, title in ENDINGS.items()]
    show_table([("Ending", "Issues", *(COLUMNS[key][0] for key in used)), *rows])
