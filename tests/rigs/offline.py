"""The offline engine's verdict on a report and its replies."""

from caretaker.domain.issue.issue import Reply
from caretaker.issues.report import read_report
from caretaker.issues.templates import Templates
from caretaker.triage.certain import certain_verdict
from caretaker.triage.offline.judge import judge

ANSWER = "Run `kettle boil --litres 0` on 2.1. It raises ZeroDivisionError, but it should print a warning."


def verdict(title, body="", *replies, role="reporter"):
    thread = [Reply(str(number), role, reply) for number, reply in enumerate(replies)]
    report = read_report(title, body, Templates())
    return certain_verdict(report, thread) or judge(report, thread)
