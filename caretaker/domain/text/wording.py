"""Small helps for sentences."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def held_back(reason: str) -> str:
    return f"The ready event is held until a maintainer approves it. {reason}" if reason else ""
