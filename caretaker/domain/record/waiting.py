"""What waits for a maintainer. The inbox and `status` both open on these groups."""

from enum import StrEnum

from caretaker.domain.record.record import Record
from caretaker.domain.verdict.status import AUTO_CLOSE, NEEDS_HUMAN, TRIAGED


class Group(StrEnum):
    PLANS = "Plans to approve"
    ANSWERS = "Answers to post"
    DECISIONS = "Decisions to make"
    OBJECTIONS = "Objections"
    FAILURES = "Failures"


def waiting_in(record: Record) -> Group | None:
    ours, is_open = record.caretaker, record.caretaker.issue is None or record.caretaker.issue.is_open
    if ours.handed_over_for == "objection" and record.status == NEEDS_HUMAN:
        return Group.OBJECTIONS  # even on a closed issue, since the closing may be what is objected to
    if not is_open:
        return None
    if (record.in_triage and record.error) or (record.undelivered and ours.delivery_error):
        return Group.FAILURES
    if record.status == NEEDS_HUMAN and ours.handed_over_for == "failure":
        return Group.FAILURES
    if record.status == TRIAGED and ours.held:
        return Group.PLANS
    if unposted_draft(record) and ours.conversation.verdict != "needs_decision":
        return Group.ANSWERS
    return Group.DECISIONS if record.status == NEEDS_HUMAN else None


def unposted_draft(record: Record) -> str:
    ours = record.caretaker
    is_past = record.in_triage or ours.conversation.is_answered or ours.handed_over_for or record.status == AUTO_CLOSE
    return ours.result["draft"]["text"] if ours.result and "draft" in ours.result and not is_past else ""
