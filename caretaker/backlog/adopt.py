"""Commit a plan from a saved dry run, through the same claim and commit as a live one."""

from collections.abc import Collection
from datetime import datetime
from secrets import token_hex

from caretaker.domain.issue.closing import named_blockers
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.record import lifecycle, thread
from caretaker.domain.record.lifecycle import Found
from caretaker.domain.record.record import ActionKind, Record, State
from caretaker.domain.text.marker import token_and_kind
from caretaker.domain.verdict.holds import is_for_blockers
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import AUTO_CLOSE, UNTRIAGED
from caretaker.worker.blockers import wait_for_blockers
from caretaker.worker.intake import Intake


class Skipped(Exception):
    """The plan no longer fits the issue. The message says why."""


def require_unchanged(saved: Issue, current: Issue, plan: Plan, unread_until: datetime | None = None) -> None:
    """Raise Skipped if the plan no longer fits. `unread_until` is the time of a dry run that could read no replies."""
    if not current.is_open:
        raise Skipped("it is closed")
    if [reply.body for reply in saved.replies] != [reply.body for reply in current.replies]:
        is_old = unread_until and all(
            reply.updated_at and reply.updated_at <= unread_until for reply in current.replies
        )
        # A comment could ask what a reply has answered, and a verdict could close what a reply has explained.
        if not is_old or plan.comment or plan.status == AUTO_CLOSE:
            raise Skipped("it has replies that the dry run did not see. Run triage again with GITHUB_TOKEN set")
    is_sorted = current.by_maintainer > saved.by_maintainer or (
        kind_named([current.type, *current.labels]) not in (None, kind_named([saved.type, *saved.labels]))
    )
    if is_sorted and plan.status == AUTO_CLOSE:
        raise Skipped("the dry run did not see who filed it or how it is labelled. Run triage again")
    is_touched = saved.updated_at and current.updated_at and saved.updated_at != current.updated_at
    if is_touched or (saved.title, saved.body) != (current.title, current.body):
        raise Skipped("it has changed since the dry run")


def is_only_in_outbox(record: Record, now: datetime) -> bool:
    """Whether all that Caretaker has done about the issue is to write to the outbox."""
    ours = record.caretaker
    states = {action.state for action in ours.actions} - {"dropped"}
    has_posted = ours.label_writes or any(each.state in ("done", "published") for each in ours.conversation.comments)
    is_ours = not (record.in_triage or lifecycle.is_taken(record, now) or record.github_metadata.pr_number)
    return is_ours and states == {"written"} and not has_posted and any(a.kind != "READY" for a in ours.actions)


def adopt(intake: Intake, issue: Issue, plan: Plan, human_label: str, to_outbox: Collection[ActionKind]) -> None:
    """Commit the plan. `to_outbox` has the kinds of action that go to the outbox, where none is written twice."""
    restore, records = intake.restorer(issue), intake.records

    def claim_and_commit(record: Record) -> None:
        token, written, created_at = token_hex(10), set[str](), record.created_at
        if "LABEL" not in to_outbox and is_only_in_outbox(record, records.now()):
            # The same event ids, in case a program has read the outbox and acted on it.
            token = token_and_kind(record.caretaker.actions[-1].event_id)[0]
            written = {action.event_id for action in record.caretaker.actions if action.state == "written"}
            record.status, record.triage_attempts, record.created_at = UNTRIAGED, 0, None
            record.caretaker = State(key=record.caretaker.key)
        if restore:
            restore(record)
        record.created_at = created_at
        if record.status != UNTRIAGED:
            raise Skipped(f"it is already {record.status}")
        thread.note_issue(record, issue)
        record.caretaker.human_label, record.caretaker.not_before = human_label, None
        if (found := lifecycle.claim(record, "apply", token, records.now(), intake.timing)) is not Found.CLAIMED:
            raise Skipped(found.value)
        if not lifecycle.commit(record, token, issue.fingerprint, plan):
            raise Skipped("it has changed since the dry run")
        for action in record.caretaker.actions:
            if action.kind in to_outbox and action.event_id in written:
                action.state = "written"

    records.change(issue.ref, claim_and_commit, create=True)
    if is_for_blockers(plan.held):
        wait_for_blockers(records, issue.ref, named_blockers(issue))
