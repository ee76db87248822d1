"""The offline engine's verdict."""

from collections.abc import Sequence

from caretaker.domain.issue import Reply
from caretaker.domain.result import DEFAULT_QUESTIONS, Judgement
from caretaker.triage.gate.report import Report


def judge(report: Report, replies: Sequence[Reply]) -> Judgement:
    if len(report.text) + sum(len(reply.body) for reply in replies if reply.role != "bot") < 40:
        return Judgement("NEEDS_INFO", "The report is too thin to act on.", DEFAULT_QUESTIONS)
    return Judgement("OK", "It reads as a bug report.")
