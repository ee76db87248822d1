"""Verdicts that need no model."""

from caretaker.domain.result import Judgement
from caretaker.domain.secrets import holds_secret
from caretaker.triage.gate.report import Report


def certain_verdict(report: Report) -> Judgement | None:
    if holds_secret(f"{report.title}\n{report.text}"):
        return Judgement("NEEDS_INFO", "The report holds what looks like a credential.", sensitive=True)
    if not report.text and len(report.title) < 5:
        return Judgement("EMPTY", "Neither the title nor the body says anything.")
    return None
