"""How a record moves between statuses.

Each function depends only on its arguments and edits the copy of the record that it is handed.
The store then writes that copy with one compare-and-set, or runs the function again on a newer one.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum

from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.issue.labels import has_label, without_labels
from caretaker.domain.record import repeats
from caretaker.domain.record.messages import actions_for
from caretaker.domain.record.record import Basis, Claim, HandedOverFor, Lock, Record
from caretaker.domain.text.marker import shows_draft
from caretaker.domain.text.replies import reporters_text
from caretaker.domain.verdict.plan import Plan, hand_over_plan
from caretaker.domain.verdict.result import Result
from caretaker.domain.verdict.status import NEEDS_HUMAN, OUR_STATUSES, TRIAGING, UNTRIAGED

MAX_ATTEMPTS = 2
FREE_STALLS = 3


class LeaseLost(CaretakerError):
    """Another run or a new round has the issue, so this run may store and send nothing."""


class Found(Enum):
    CLAIMED = "claimed"
    LOCKED = "another run holds the lock"
    WAITING = "its next run is not due yet"
    EXHAUSTED = "both attempts are used, so it goes to a person"
    SETTLED = "it needs no triage"


@dataclass(frozen=True)
class Timing:
    lease: timedelta = timedelta(seconds=900)
    retry: timedelta = timedelta(seconds=30)
    settle: timedelta = timedelta(seconds=10)
    """How long the text must stay unchanged after an edit."""

    @property
    def delivery(self) -> timedelta:
        return min(self.lease, timedelta(seconds=60))

    def backoff(self, failures: int) -> timedelta:
        return min(self.retry * (1 << min(failures, 12)), timedelta(hours=1))


def claim(record: Record, holder: str, token: str, now: datetime, timing: Timing) -> Found:
    ours, lock = record.caretaker, record.lock
    if not record.in_triage or ours.issue is None:
        return Found.SETTLED
    if lock.is_live(now) and lock.holder != holder and not record.was_reset:
        return Found.LOCKED
    if record.triage_attempts >= MAX_ATTEMPTS:
        hand_over(record, f"Gave up after {MAX_ATTEMPTS} attempts. {record.error or 'Neither finished.'}", token)
        return Found.EXHAUSTED
    if ours.not_before and ours.not_before > now:
        return Found.WAITING
    _drop_last_round(record)
    record.status = TRIAGING
    record.triage_attempts += 1
    record.lock = Lock(holder=holder, expires_at=now + timing.lease)
    ours.claim = Claim(token=token, holder=holder)
    ours.not_before = None
    return Found.CLAIMED


def renew(record: Record, token: str, now: datetime, timing: Timing) -> None:
    _require_claim(record, token)
    record.lock.expires_at = now + timing.lease


def commit(record: Record, token: str, fingerprint: str, plan: Plan, at: datetime | None = None) -> bool:
    """Store the verdict with its actions. False if the text changed meanwhile: the issue is queued again.

    `at` is the time by GitHub's clock, which also dates the commands. Ours may be ahead of it, or behind.
    """
    _require_claim(record, token)
    ours = record.caretaker
    assert ours.issue
    if ours.issue.fingerprint != fingerprint:
        release(record, token)
        return False
    plan = repeats.avoid_repeats(plan, record)
    conclude(record, plan, token)
    ours.conversation.basis.as_of = max(filter(None, (at, ours.issue.updated_at)), default=None)
    keep_result(record, plan.result)
    return True


def keep_result(record: Record, result: Result | None) -> None:
    """Store the result of the round that has just been concluded."""
    ours = record.caretaker
    ours.conversation.is_answered = any(shows_draft(each.comment) for each in ours.actions if not each.is_aside)
    if ours.result:
        ours.earlier_runs = [*ours.earlier_runs, dict(ours.result["run"])][-100:]
    ours.result = result


def fail(record: Record, token: str, error: str) -> bool:
    """Store a failed attempt. True if the issue gets another."""
    _require_claim(record, token)
    if record.triage_attempts >= MAX_ATTEMPTS:
        hand_over(record, error, token)
        return False
    _unlock(record, UNTRIAGED)
    record.error = error
    return True


def release(record: Record, token: str) -> None:
    """Give the lock and the attempt back."""
    _require_claim(record, token)
    _unlock(record, UNTRIAGED)
    record.triage_attempts = max(0, record.triage_attempts - 1)


def pause(record: Record, token: str, reason: str, now: datetime, at_least: timedelta, timing: Timing) -> None:
    release(record, token)
    record.error = reason
    record.caretaker.not_before = now + max(at_least, timing.backoff(record.caretaker.pauses))
    record.caretaker.pauses += 1


def pause_stalled(record: Record, token: str, reason: str, now: datetime, timing: Timing) -> bool:
    """Pause an issue that the model alone leaves unanswered. False once that is too often to be chance."""
    if record.caretaker.stalls >= FREE_STALLS:
        return False
    pause(record, token, reason, now, timedelta(), timing)
    record.caretaker.stalls += 1
    return True


def hand_over(record: Record, reason: str, token: str, why: HandedOverFor = "failure") -> None:
    _drop_last_round(record)
    # The token is varied because a later verdict may be made under the same one, as in the Action.
    conclude(record, hand_over_plan(reason, record.caretaker.human_label), digest(token, "hand-over"))
    record.caretaker.handed_over_for = why
    for action in record.caretaker.actions:
        action.even_if_closed |= why == "objection"


def is_taken(record: Record, now: datetime) -> bool:
    """Whether a later stage, such as the PR generator, has the issue."""
    is_locked_by_another = record.lock.is_live(now) and not (record.status == TRIAGING or record.was_reset)
    return record.status not in OUR_STATUSES or is_locked_by_another


def new_round(record: Record) -> None:
    _drop_last_round(record)
    _unlock(record, UNTRIAGED)
    record.triage_attempts = 0
    record.error = None
    record.caretaker.not_before = None
    record.caretaker.pauses = record.caretaker.stalls = 0


def _require_claim(record: Record, token: str) -> None:
    ours = record.caretaker.claim
    if record.status != TRIAGING or not ours or ours.token != token or ours.holder != record.lock.holder:
        raise LeaseLost(f"{record.ref} was taken over or reset during this run, so its result is discarded.")


def _unlock(record: Record, status: str) -> None:
    record.status = status
    record.lock = Lock()
    record.caretaker.claim = None


def conclude(record: Record, plan: Plan, token: str) -> None:
    """End the round with this plan: store its status, its actions, and what later rounds must know of it."""
    ours = record.caretaker
    _unlock(record, plan.status)
    record.error = plan.reason or None
    record.workable_spec = plan.result["workable_spec"] if plan.result else {}
    ours.not_before, ours.pauses, ours.stalls, ours.held = None, 0, 0, plan.held
    ours.hold_labels = plan.hold_labels
    picks = [pick["name"] for pick in plan.picks]
    outdated = [name for pick in plan.picks for name in pick["excludes"]]
    replaced = [label for label in ours.picked if has_label(outdated, label)]
    stale = without_labels([*ours.labelled, *replaced], [*plan.labels, *picks])
    plan = repeats.suggest_once(plan, record)
    actions = actions_for(plan, record.ref, token, stale, ours.conversation.instructions)
    ours.actions += [repeats.say_once(record, action) for action in actions]
    written = {*ours.labelled, *ours.picked, *(write.name for write in ours.label_writes)}
    theirs = without_labels(ours.issue.labels if ours.issue else (), written)
    ours.labelled = [*stale, *without_labels(plan.labels, theirs)]
    ours.picked = without_labels([*ours.picked, *picks], replaced)
    ours.picked_type = plan.issue_type or ours.picked_type
    conversation = ours.conversation
    conversation.verdict, conversation.instructions = plan.verdict, ""
    conversation.mark = "" if has_label(conversation.dismissed, plan.mark) else plan.mark
    conversation.judged = ours.issue.fingerprint if ours.issue else ""
    if ours.issue:
        conversation.basis = basis_of(ours.issue, token)
    conversation.maintainer_spoke = conversation.is_reopened = False
    if plan.status != NEEDS_HUMAN and plan.verdict not in conversation.past_verdicts:
        conversation.past_verdicts.append(plan.verdict)


def basis_of(issue: Issue, token: str = "") -> Basis:
    read_up_to = max((reply.number for reply in issue.replies), default=0)
    return Basis(text=reporters_text(issue), as_of=issue.updated_at, read_up_to=read_up_to, token=token)


def _drop_last_round(record: Record) -> None:
    ours = record.caretaker
    states = {action.event_id: action.state for action in ours.actions}
    for posted in ours.conversation.comments:
        posted.state = states.get(posted.event_id, posted.state)
    unsent = {action.event_id for action in ours.actions if action.state in ("pending", "dropped")}
    if ours.issue and any(reply.id in unsent for reply in ours.issue.replies):
        # The reporter never saw those questions.
        ours.issue = replace(ours.issue, replies=tuple(r for r in ours.issue.replies if r.id not in unsent))
        ours.questions_asked = max(0, ours.questions_asked - 1)
    ours.actions = [a for a in ours.actions if a.is_aside and a.is_open][-5:]
    ours.delivery_failures, ours.delivery_error, ours.held, ours.not_found_since = 0, "", "", None
    ours.handed_over_for, ours.decided = "", None
    if not ours.rate_limited:
        ours.retry_at = None
