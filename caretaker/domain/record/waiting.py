"""What waits for a maintainer. The inbox and `status` both open on these groups."""

from enum import StrEnum

from caretaker.domain.issue.issue import Issue, is_app
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.record import Record
from caretaker.domain.verdict.status import AUTO_CLOSE, NEEDS_HUMAN, TRIAGED


class Group(StrEnum):
    PLANS = "Plans to approve"
    ANSWERS = "Answers to post"
    DECISIONS = "Decisions to make"
    OBJECTIONS = "Objections"
    FAILURES = "Failures"


def waiting_in(record: Record, seen: Issue | None = None) -> Group | None:
    """The record's group, if it waits. `seen` is the issue as GitHub has it now, where a person may have settled it."""
    ours, issue = record.caretaker, seen or record.caretaker.issue
    was_labelled = any(a.kind == "LABEL" and a.state == "done" and not a.reason for a in ours.actions)
    is_unlabelled = seen and seen.is_open and was_labelled and not has_label(seen.labels, ours.human_label)
    if record.status == NEEDS_HUMAN and ours.human_label and is_unlabelled:
        return None
    # A program's closing may be the very thing that is objected to.
    is_heard = issue is None or issue.is_open or is_app(ours.conversation.closed_by)
    if ours.handed_over_for == "objection" and record.status == NEEDS_HUMAN and is_heard:
        return Group.OBJECTIONS
    if issue and not issue.is_open:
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
