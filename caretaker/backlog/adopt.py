"""Store a maintainer's decision on an issue, if the issue still fits it."""

from collections.abc import Callable, Collection
from datetime import datetime
from secrets import token_hex

from caretaker.domain.issue.closing import named_blockers
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.record import decision
from caretaker.domain.record.commands import CommandContext
from caretaker.domain.record.decision import Refused, Ruling
from caretaker.domain.record.record import ActionKind, Record
from caretaker.domain.verdict.holds import is_for_blockers
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import AUTO_CLOSE, state_in_words
from caretaker.worker.blockers import wait_for_blockers
from caretaker.worker.records import Records


def require_open(current: Issue) -> None:
    if current.is_locked or not current.is_open:
        raise Refused(f"The issue is {'locked' if current.is_open else 'closed'}.")


def require_unchanged(saved: Issue, current: Issue, plan: Plan, unread_until: datetime | None = None) -> None:
    """Raise Refused if the plan no longer fits. `unread_until` is the time of a dry run that could read no replies."""
    require_open(current)
    if [reply.body for reply in saved.replies] != [reply.body for reply in current.replies]:
        is_old = unread_until and all(
            reply.updated_at and reply.updated_at <= unread_until for reply in current.replies
        )
        # A comment could ask what a reply has answered, and a verdict could close what a reply has explained.
        if not is_old or plan.comment or plan.status == AUTO_CLOSE:
            raise Refused("It has replies that the dry run did not see. Run triage again with GITHUB_TOKEN set.")
    is_sorted = current.by_maintainer > saved.by_maintainer or (
        kind_named([current.type, *current.labels]) not in (None, kind_named([saved.type, *saved.labels]))
    )
    if is_sorted and plan.status == AUTO_CLOSE:
        raise Refused("The dry run did not see who filed it or how it is labelled. Run triage again.")
    is_touched = saved.updated_at and current.updated_at and saved.updated_at != current.updated_at
    if is_touched or (saved.title, saved.body) != (current.title, current.body):
        raise Refused("It has changed since the dry run.")


def is_settled(record: Record, to_outbox: Collection[ActionKind]) -> bool:
    """Whether a round stands that a saved run must not replace. A rehearsal does not, nor what is still unsent."""
    decided, is_only_written = record.caretaker.decided, decision.is_only_in_outbox(record)
    if record.in_triage:
        return False
    if decision.is_rehearsal(to_outbox):
        return not (decided and decided.is_rehearsal and is_only_written)
    return not (is_only_written or (decided and (record.undelivered or not decided.ruling)))


def already(record: Record) -> str:
    return f"It is already {state_in_words(record.status)}."


def adopt(
    records: Records,
    issue: Issue,
    ruling: Ruling,
    context: CommandContext,
    to_outbox: Collection[ActionKind],
    check: Callable[[Record], None],
) -> None:
    """Store the ruling, in one write with `check`, which raises Refused if the record is not what it was made for."""

    def take(record: Record) -> None:
        check(record)
        decision.take(record, ruling, issue, token_hex(10), context, records.now(), to_outbox)

    record, _ = records.change(issue.ref, take, create=True)
    if is_for_blockers(record.caretaker.held):
        wait_for_blockers(records, issue.ref, named_blockers(issue))
