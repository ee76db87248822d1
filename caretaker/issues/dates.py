"""Read a date as a person or another tracker writes it."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import read_time

_CURE = "Write it like 2026-01-31 or 2026-01-31T12:00:00Z."
_DEFAULT, _OTHER_DEFAULT = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC)


def read_date(text: str) -> datetime:
    """The one time that the text can mean, in UTC. A text with no offset is in UTC already."""
    if re.fullmatch(r"1[0-9]{9}(?:[0-9]{3})?", text := text.strip()):  # seconds or milliseconds since 1970
        return datetime.fromtimestamp(int(text[:10]), UTC)
    with suppress(InputError, OverflowError):
        if time := read_time(text):
            return time.astimezone(UTC)
    try:
        first, *others = _readings(text[:100])
    except (ValueError, ArithmeticError):
        raise InputError(f"{text[:40]!r} is not a time. {_CURE}") from None
    if others:
        raise InputError(f"{text[:40]!r} can mean more than one day. {_CURE}")
    return first


def _readings(text: str) -> set[datetime]:
    """The time in each usual order of day, month and year. The defaults differ, so a missing part shows too."""
    from dateutil.parser import parse  # slow to load, and most files have only ISO dates

    text = re.sub(r"(?:GMT|UTC)(?=[+-])", "", text)  # dateutil would turn the sign round, as POSIX does
    may_swap = not re.match(r"[0-9]{4}", text)
    is_numeric = re.match(r"[0-9]+(?:\W+[0-9]|$)", text) is not None
    times = (
        parse(text, default=_DEFAULT, tzinfos=_offset),
        parse(text, default=_OTHER_DEFAULT, tzinfos=_offset, dayfirst=may_swap),
        parse(text, default=_DEFAULT, tzinfos=_offset, yearfirst=is_numeric),
    )
    return {time.astimezone(UTC) for time in times}


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError("A name such as CST or IST stands for several zones.")
    return seconds or 0
