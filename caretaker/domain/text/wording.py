"""Small helps for sentences."""

from collections.abc import Callable

Notify = Callable[[str], None]
"""Takes a remark for the person who waits, such as that a clone is being fetched."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def held_back(reason: str) -> str:
    return f"The ready event is held until a maintainer approves it. {reason}" if reason else ""
