"""What the locator hands over. Importing this costs nothing, unlike the index behind it."""

from dataclasses import dataclass
from typing import NamedTuple

INNERMOST = "innermost frame of the stack trace"
FRAME = "in the stack trace"
LINKED = "linked from the issue"
NAMED = "named in the issue"
FOLDER = "folder named in the issue"


class Reference(NamedTuple):
    """A place that the issue points to."""

    path: str
    """A file, or a folder for an `@folder`."""
    line: int | None
    why: str
    function: str = ""

    @property
    def is_frame(self) -> bool:
        return self.why.startswith((INNERMOST, FRAME))


@dataclass(frozen=True)
class Passage:
    """Lines `start` to `end` of a file, counted from 1 and verbatim."""

    start: int
    end: int
    text: str
    line: int
    """The most telling line in it, never a blank one."""
    name: str
    """The function or class that the passage belongs to, or the empty string."""
    score: float = 0
    """Its share of the evidence, comparable between files."""


@dataclass(frozen=True)
class Lead:
    path: str
    score: float
    """This file's share of the evidence, from 0 to 1."""
    why: str
    passages: tuple[Passage, ...] = ()
    """The best first."""


class Spot(NamedTuple):
    """A function, or a part of a long one. Passages and the model's first screen are both made of these."""

    path: str
    start: int
    end: int
    """Counted as in a passage."""
    score: float
    head: int
    """The line of the definition that it belongs to, or 0 at the top of a file."""
    exact: bool
    """It holds a message that the issue quotes, or defines a name in the title."""


@dataclass(frozen=True)
class Leads:
    files: tuple[Lead, ...]
    tests: tuple[Lead, ...]
    supported: int
    """How many of the first files the scores support. 0 only when nothing matches."""
    notes: tuple[str, ...] = ()
    """Sentences that a reader should have before the leads."""
    spots: tuple[Spot, ...] = ()
    """The best first."""
    references: tuple[Reference, ...] = ()
