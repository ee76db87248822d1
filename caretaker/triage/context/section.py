"""A named part of a stage's first message, held to a budget of bytes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from caretaker.domain.issue.issue import digest
from caretaker.domain.text.invisible import visible
from caretaker.triage.case import Case

_LIKE_A_FENCE = re.compile(r"<(?=[\W_]{0,20}untrusted)", re.IGNORECASE)
_FENCE = re.compile(r'^<(/?)(untrusted_context id="\w{20}")>$', re.MULTILINE)
_CUT = "\n[The rest of this section was too long to show.]"
_CLOSING_BYTES = 50


@dataclass(frozen=True)
class Section:
    heading: str
    """Empty if the text needs none, or brings its own."""
    budget: int
    """The most bytes of text. A section that may need more should choose what to leave out, since its end is cut."""
    write: Callable[[Case], str]

    def text(self, case: Case) -> str:
        text = self.write(case)
        return text if size(text) <= self.budget else _cut(text, self.budget)


def section(heading: str, budget: int) -> Callable[[Callable[[Case], str]], Section]:
    """Make a section of a function. Where it returns nothing, the heading is left out too."""
    return lambda write: Section(heading, budget, write)


def message(sections: Iterable[Section], case: Case) -> str:
    return under_headings((each.heading, each.text(case)) for each in sections)


def under_headings(parts: Iterable[tuple[str, str]]) -> str:
    return "\n\n".join(f"# {heading}\n{text}" if heading else text for heading, text in parts if text)


def fence(text: str) -> str:
    """Mark text as untrusted. The id is its hash, so it cannot hold its own closing tag in any spelling."""
    text = _LIKE_A_FENCE.sub("&lt;", visible(text))
    tag = f'untrusted_context id="{digest(text)}"'
    return f"<{tag}>\n{text}\n</{tag}>"


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _cut(text: str, budget: int) -> str:
    """The start of the text, with a fence closed if the cut left it open."""
    start = text.encode(errors="replace")[: max(budget - len(_CUT) - _CLOSING_BYTES, 0)].decode(errors="ignore")
    closing = [f"\n</{tag}>" for slash, tag in _FENCE.findall(start)[-1:] if not slash]
    return "".join([start, *closing, _CUT])
