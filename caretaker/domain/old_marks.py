"""Upgrade the marks that earlier releases left on issues, so that the rest of the code reads only today's."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from caretaker.domain.config import Config
from caretaker.domain.issue.history import BEGINNING, END, THE_ISSUE, IssueEvent, IssueHistory, Moment
from caretaker.domain.text.marker import ANSWER, NOTICE, RESTART, last_reply_in, without_marker

_FAILED_RUNS_WAIT = timedelta(days=1)


def upgrade_answer(comment: IssueEvent) -> IssueEvent:
    """Mark an answer that promised a new round, which the second release told only by its words."""
    is_restart = comment.marker_kind == ANSWER and "since the plan was made, so triage runs again" in comment.text
    return replace(comment, marker_kind=RESTART) if is_restart else comment


def upgrade_comments(history: IssueHistory, config: Config) -> IssueHistory:
    """Give each verdict's comment its kind, and the last reply that its round read.

    The first release marked all but its questions as `comment`. Like a server, it named no reply and left no receipt.
    """

    def upgraded(comment: IssueEvent) -> IssueEvent:
        if comment.marker_kind == "comment":
            comment = replace(comment, marker_kind=_kind_of(comment, history, config))
        if last_reply_in(comment.marker) is None:
            comment = replace(comment, read_up_to=history.last_read_before(comment.moment), needs_receipt=False)
        return comment

    return replace(history, events=[upgraded(each) if each in history.verdicts else each for each in history.events])


def upgrade_labels(history: IssueHistory, config: Config, now: datetime, before: Moment = BEGINNING) -> IssueHistory:
    """Let our labels count with no receipt, as the first release's did. The comments must be upgraded first.

    All of them count once the effort label is old. Until then, only those set `before` the present run's own event do.
    """
    expects_receipt = history.has_reactions and bool(history.verdicts) and history.verdicts[-1].needs_receipt
    if expects_receipt or THE_ISSUE in history.receipts:
        return history
    efforts = [each for each in history.of("labeled", by="caretaker") if each.changes(*config.effort_labels)]
    until = END if efforts and is_old_effort(efforts[-1], config, now) else before
    events = [replace(e, needs_receipt=False) if e.label and e.moment < until else e for e in history.events]
    return replace(history, events=events)


def is_old_effort(event: IssueEvent, config: Config, now: datetime) -> bool:
    """Whether this is an effort label too old to be what a failed run has just left."""
    return event.changes(*config.effort_labels) and event.at < now - _FAILED_RUNS_WAIT


def _kind_of(comment: IssueEvent, history: IssueHistory, config: Config) -> str:
    """What a comment of the first release was, by its text or by the label that followed it."""
    text, texts = without_marker(comment.text), config.comments
    label = next((each for each in history.of("labeled", by="caretaker") if each.moment > comment.moment), None)
    if text in (texts["feature"], texts["not_actionable"]) or (label and label.changes(config.labels["auto_close"])):
        return NOTICE
    is_link = re.fullmatch(re.escape(texts["duplicate"]).replace(r"\{issue\}", r"#\d+"), text)
    return "duplicate" if is_link or (label and label.changes(config.labels["duplicate"])) else "ok"
