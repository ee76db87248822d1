"""Read how Caretaker's last round on an issue ended, from the marks that it left there.

A comment's marker names its verdict. A label proves little, since every workflow of a repository writes from one
account, so the Action ends each round by leaving a fresh 👀 as a receipt.
"""

from dataclasses import dataclass, replace

from caretaker.domain.config import Config
from caretaker.domain.issue.history import BEGINNING, RECEIPT, SENT, THE_ISSUE, IssueEvent, IssueHistory, Moment
from caretaker.domain.issue.issue import digest, is_app
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.text.marker import NOTICE, QUESTIONS
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, NEEDS_HUMAN, NEEDS_INFO, TRIAGED
from caretaker.domain.verdict.table import LEFT_ALONE, VERDICTS, verdict_named


@dataclass(frozen=True)
class Ending:
    """How and when a round ended."""

    plan: Plan
    moment: Moment
    read_up_to: int
    """The id of the last reply that the round is known to have read."""
    comment: IssueEvent | None = None
    """Its comment, if the round left no later mark."""


def round_token(history: IssueHistory, up_to: float = float("inf")) -> str:
    """A round's token: a digest of the thread, and the id of its last reply. The same thread gives the same ids."""
    read = [each for each in history.replies if each.id <= up_to]
    replies = tuple(each.reply for each in read if each.reply and each.who == "reporter")
    command = next((each.id for each in reversed(read) if each.asks_for_triage), None)
    return f"{digest(replace(history.issue, replies=replies).fingerprint, str(command))}_{read[-1].id if read else 0}"


def last_ending(history: IssueHistory, config: Config, is_offline: bool = False) -> Ending | None:
    """The last round's ending, as a label tells it, or else a comment, or else a receipt alone."""
    comment = history.verdicts[-1] if history.verdicts else None
    ending = _ending_by_label(history, config, since=comment.moment if comment else BEGINNING)
    receipt = history.receipts.get(THE_ISSUE)
    if comment and not ending:
        plan = plan_of_comment(comment, config)
        is_passing = plan.status == NEEDS_INFO or _is_withdrawn(plan.mark, history)
        if not (is_passing and receipt and receipt > comment.moment):
            ending = Ending(plan, comment.moment, comment.read_up_to, comment)
    if ending and not (is_offline and receipt and _was_overruled(ending, history)):
        return ending
    return receipt and Ending(
        _plan_of_receipt(history, config, is_offline), receipt, comment.read_up_to if comment else 0
    )


def plan_of_comment(comment: IssueEvent, config: Config) -> Plan:
    if comment.marker_kind == NOTICE:
        status, name, label = AUTO_CLOSE, "", config.labels["auto_close"]
    elif verdict := verdict_named("needs_info" if comment.marker_kind == QUESTIONS else comment.marker_kind):
        status, name, label = verdict.status, verdict.name, config.labels.get(verdict.name, "")
    else:
        status, name, label = NEEDS_HUMAN, "", config.labels["needs_human"]
    return Plan(status, labels=(label,) if label else (), verdict=name)


def _ending_by_label(history: IssueHistory, config: Config, since: Moment) -> Ending | None:
    finished = history.last(RECEIPT) if THE_ISSUE in history.receipts else BEGINNING
    endings = [
        Ending(plan, event.moment, history.last_read_before(event.moment))
        for event in history.of("labeled", by="caretaker")
        if event.moment > since
        and (event.moment < finished or not event.needs_receipt)
        and not _is_withdrawn(event.label, history)
        and (plan := _plan_of_label(event, config))
    ]
    # Other workflows set a label like `needs-triage` on every issue.
    telling = [e for e in endings if e.plan.status != NEEDS_HUMAN and has_label(history.issue.labels, e.plan.labels[0])]
    return (telling or endings)[-1] if endings else None


def _plan_of_label(event: IssueEvent, config: Config) -> Plan | None:
    """The plan behind a label that can be all that a round leaves."""
    if event.changes(*config.effort_labels):
        return Plan(TRIAGED, labels=(event.label,), verdict="ok")
    if event.changes(config.labels["needs_human"]):
        return Plan(NEEDS_HUMAN, labels=(event.label,))
    for verdict in (each for each in VERDICTS if each.status == LABELED and config.verdicts.get(each.name) == "label"):
        if event.changes(config.labels.get(verdict.name, "")):
            return Plan(LABELED, labels=(event.label,), verdict=verdict.name)
    return None


def _plan_of_receipt(history: IssueHistory, config: Config, is_offline: bool) -> Plan:
    """The plan of a round that left only its receipt: one whose label was a person's, or a verdict with no label."""
    issue, efforts = history.issue, config.effort_labels
    kind = kind_named([issue.type, *issue.labels])
    # Where an effort has no label, a bug's plan may have left none.
    has_effort = any(has_label(issue.labels, e) or history.changes_to(e) for e in efforts)
    if history.of(SENT) or history.plan_comment or has_effort or (len(efforts) < 3 and kind in (None, "bug")):
        return Plan(TRIAGED, verdict="ok")
    if kind and config.verdicts.get(kind) == "label" and not config.skip.reason_for(issue):
        return Plan(LABELED, verdict=kind)
    if config.skip.reason_for(issue) or kind == "feature":
        return Plan(LABELED, verdict=LEFT_ALONE)
    # The offline engine's plans get no label. An approval triages again, and sends nothing if it was a task.
    return Plan(TRIAGED, verdict="ok") if is_offline and kind != "task" else Plan(LABELED, verdict="task")


def _was_overruled(ending: Ending, history: IssueHistory) -> bool:
    """Whether its label is gone, and a maintainer's call for triage has been followed since."""
    asked = (each.moment for each in history.replies if each.asks_for_triage and each.id in history.receipts)
    is_labelled = any(has_label(history.issue.labels, label) for label in ending.plan.labels)
    return not is_labelled and max(asked, default=BEGINNING) > ending.moment


def _is_withdrawn(label: str, history: IssueHistory) -> bool:
    """Whether a later round took the label off. With a personal token that may as well have been a maintainer."""
    last = history.changes_to(label)[-1:]
    return is_app(history.bot) and any(event.kind == "unlabeled" and event.who == "caretaker" for event in last)
