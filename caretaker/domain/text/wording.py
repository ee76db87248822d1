"""Small helps for sentences."""

import re
from collections.abc import Callable, Sequence

Notify = Callable[[str], None]
"""Takes a remark for the person who waits, such as that a clone is being fetched."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def code_block(text: str, info: str = "") -> str:
    """The text in a fence that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{info}\n{text}\n{fence}"


def action_in_words(kind: str, labels: Sequence[str]) -> str:
    words = {"READY": "hand the plan over, as a ready event", "UNLABEL": "remove the label", "TYPE": "set the type"}
    return f"{words.get(kind, kind.lower())} {', '.join(labels)}".strip()


def held_back(reason: str) -> str:
    return f"The plan is held until a maintainer approves it. {reason}" if reason else ""
