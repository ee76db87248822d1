"""Write to the terminal. Text from issues and models stays text: no markup, escape sequence or command."""

import json
import sys

from caretaker.domain.text.escapes import disarm, disarm_json


def squeezed(text: object) -> str:
    """A title or a name with single spaces for all of its white space."""
    return " ".join(disarm(str(text)).split())


def _one_line(text: str) -> str:
    """The text on one line, after any blank ones. A later line break came with a title, and would forge a row."""
    line = text.lstrip("\n")
    return text.removesuffix(line) + disarm(line).replace("\n", " ").replace("\t", " ")


def say(text: str = "") -> None:
    print(_one_line(text), flush=True)


def notice(text: str) -> None:
    print(_one_line(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(disarm_json(json.dumps(value, default=lambda time: time.isoformat())), flush=True)


def show_bad_row(number: int, error: str, as_json: bool) -> None:
    notice(f"error: row {number}: {error}")
    if as_json:
        say_json({"row": number, "error": error})
