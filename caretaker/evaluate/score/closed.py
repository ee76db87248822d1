"""Read a closed issue's ending and Caretaker's move from its history, to be graded as a backtest's are."""

from caretaker.backlog.saved_run import Truth
from caretaker.domain.config import Config
from caretaker.domain.issue.labels import label_key
from caretaker.domain.text.marker import NOTICE, QUESTIONS, shows_draft
from caretaker.domain.verdict.table import ANSWERED, verdict_for
from caretaker.evaluate.endings import ending_of, label_of
from caretaker.evaluate.grading import Act, Grade, Move, hold_against
from caretaker.evaluate.score.attribution import Attributed
from caretaker.evaluate.score.plans import is_touched, plan_of

_ACTS: dict[str, Act] = {NOTICE: "close", "duplicate": "duplicate", QUESTIONS: "ask", "already_fixed": "ask"}
"""By the kind of our comment."""


def grade_live(work: Attributed, config: Config) -> Grade:
    return hold_against(_move(work, config), _truth(work))


def _truth(work: Attributed) -> Truth:
    """Only people make an ending. Our own labels do not, and nor does a program that closes what we labelled."""
    history, plan, fix = work.history, plan_of(work), work.history.closer
    last = {label_key(event.label): event for event in history.of("labeled", "unlabeled")}
    labels = [event.label for event in last.values() if event.kind == "labeled" and event.by_person]
    reason = history.state_reason if any(event.by_person for event in history.of("closed")[-1:]) else ""
    truth = Truth(commit="", ending=ending_of(reason, labels, bool(fix)), label=label_of(labels))
    repository = history.issue.ref.repository
    if plan and fix and fix.repository.lower() == repository.lower() and is_touched(plan, fix, repository) is not None:
        truth.fix_files = list(fix.files or ())
    return truth


def _move(work: Attributed, config: Config) -> Move:
    """The furthest that any round went. With no record, a plan counts as sent unless its cause is only suspected."""
    state, plan = work.record and work.record.caretaker, plan_of(work)
    if plan or any(event.changes(*config.effort_labels) for event in work.ours):
        is_held = bool(state.held) if state else bool(plan and plan.outcome == "suspected")
        return Move("plan", "ok", not is_held, plan.files if plan else ())
    result = state.result if state else None
    is_posted = any(shows_draft(event.text) for event in work.ours)
    if is_posted or (result and "draft" in result):
        return Move("reply", verdict_for(result["triage_metadata"]).name if result else ANSWERED, is_posted)
    kinds = {event.marker_kind for event in work.ours}
    return next((Move(act, kind) for kind, act in _ACTS.items() if kind in kinds), Move("nothing"))
