"""What the reporter wrote, without the boilerplate around it."""

from dataclasses import dataclass

from caretaker.triage.gate.logs import shorten
from caretaker.triage.gate.templates import Templates


@dataclass(frozen=True)
class Report:
    title: str
    text: str
    has_image: bool


def read_report(title: str, body: str, templates: Templates) -> Report:
    text = "\n".join(line for line in body.splitlines() if line not in templates.lines)
    return Report(title.strip(), shorten(text).strip(), "![" in body or "<img" in body)
