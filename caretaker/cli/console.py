"""Write to the terminal. Text from issues and models stays text: no markup, escape sequence or command."""

import json
import sys
from typing import TYPE_CHECKING

from caretaker.domain.text.escapes import disarm, disarm_json

if TYPE_CHECKING:
    from caretaker.issues.sources import InputRow


def printable(text: str) -> str:
    """For text that may take several lines."""
    return disarm(text)


def _one_line(text: str) -> str:
    """Blank lines may go before it. A later line break came with a title or a name, and would forge a row."""
    line = text.lstrip("\n")
    return text.removesuffix(line) + printable(line).replace("\n", " ").replace("\t", " ")


def say(text: str = "") -> None:
    print(_one_line(text), flush=True)


def notice(text: str) -> None:
    print(_one_line(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(disarm_json(json.dumps(value, default=lambda time: time.isoformat())), flush=True)


def show_bad_row(row: "InputRow", as_json: bool) -> None:
    notice(f"error: row {row.number}: {row.error}")
    if as_json:
        say_json({"row": row.number, "error": row.error})
