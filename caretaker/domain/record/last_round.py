"""Read how Caretaker's last round on an issue ended, from the marks that it left there.

A comment's marker names its verdict. A label proves little, since every workflow of a repository writes from one
account, so the Action ends each round by leaving a fresh 👀 as a receipt. The first release left no receipts.
"""

import re
from dataclasses import dataclass, replace

from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Activity, digest, is_app
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import has_label
from caretaker.domain.issue.timeline import BEGINNING, END, LabelEvent, Moment, Remark, Timeline
from caretaker.domain.text.marker import NOTICE, QUESTIONS, token_and_kind
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, NEEDS_HUMAN, NEEDS_INFO, TRIAGED
from caretaker.domain.verdict.table import LEFT_ALONE, VERDICTS, verdict_named


@dataclass(frozen=True)
class Ending:
    plan: Plan
    moment: Moment
    read_up_to: int
    """The id of the last reply that the round is known to have read."""
    remark: Remark | None = None
    """Its comment, if the round left no later mark."""


def round_token(timeline: Timeline, up_to: float = float("inf")) -> str:
    """The same thread gives the same token, and so the same event ids. It ends in the id of the last reply."""
    said = [(moment.id, each) for moment, each in timeline.activities if each.comment and moment.id <= up_to]
    replies = tuple(each.comment for _, each in said if each.comment and each.by_reporter)
    command = next((id for id, each in reversed(said) if each.asks_for_triage), None)
    return f"{digest(replace(timeline.issue, replies=replies).fingerprint, str(command))}_{said[-1][0] if said else 0}"


def is_edited_since(ending: Ending, timeline: Timeline) -> bool:
    if ending.remark is None:
        return False
    token, _ = token_and_kind(ending.remark.event_id)
    return token.partition("_")[0] != round_token(timeline, ending.read_up_to).partition("_")[0]


def last_ending(timeline: Timeline, config: Config, trusted_before: Moment) -> Ending | None:
    """`trusted_before` is the moment before which a label counts with no receipt, as the first release's do."""
    remark = timeline.remarks[-1] if timeline.remarks else None
    since = remark.moment if remark else BEGINNING
    if 0 in timeline.receipts:
        trusted_before = max(timeline.receipts.values())
    elif remark and _read_up_to(remark) is not None and timeline.has_reactions:
        trusted_before = BEGINNING
    labelled = [
        (event, plan)
        for event in our_labels(timeline)
        if since < event.moment < trusted_before
        and not _is_withdrawn(event.name, timeline)
        and (plan := _plan_of_label(event.name, config))
    ]
    if labelled:
        # Other workflows set a label like `needs-triage` on every issue.
        event, plan = ([each for each in labelled if _is_telling(each[1], timeline)] or labelled)[-1]
        return Ending(plan, event.moment, _last_reply_before(event.moment, timeline))
    if remark is None:
        return Ending(_plan_of_receipt(timeline, config), timeline.receipts[0], 0) if 0 in timeline.receipts else None
    plan, read = plan_of_remark(remark, timeline, config), _read_up_to(remark)
    read = _last_reply_before(remark.moment, timeline) if read is None else read
    is_over = plan.status == NEEDS_INFO or _is_withdrawn(plan.mark, timeline)
    if is_over and timeline.receipts.get(0, BEGINNING) > remark.moment:
        return Ending(_plan_of_receipt(timeline, config), timeline.receipts[0], read)
    return Ending(plan, remark.moment, read, remark)


def plan_of_remark(remark: Remark, timeline: Timeline, config: Config) -> Plan:
    _, kind = token_and_kind(remark.event_id)
    if kind == "comment":
        kind = _kind_in_first_release(remark, timeline, config)
    if kind == NOTICE:
        return Plan(AUTO_CLOSE, labels=_named(config.labels["auto_close"]))
    if (verdict := verdict_named("needs_info" if kind == QUESTIONS else kind)) is None:
        return Plan(NEEDS_HUMAN, labels=_named(config.labels["needs_human"]))
    return Plan(verdict.status, labels=_named(config.labels.get(verdict.name, "")), verdict=verdict.name)


def is_unfinished(ending: Ending, timeline: Timeline) -> bool:
    """Whether a run of the Action posted its comment and stopped short of its receipt."""
    remark, last_receipt = ending.remark, max(timeline.receipts.values(), default=BEGINNING)
    return remark is not None and _read_up_to(remark) is not None and last_receipt < remark.moment


def our_labels(timeline: Timeline) -> list[LabelEvent]:
    return [event for event in timeline.label_events if event.added and event.actor.lower() == timeline.bot.lower()]


def moment_of_trigger(trigger: Activity, timeline: Timeline) -> Moment:
    if trigger.kind == "opened":
        return BEGINNING
    commented = (m for m, each in timeline.activities if each.comment and each.comment == trigger.comment)
    return next(commented, END)


def _plan_of_receipt(timeline: Timeline, config: Config) -> Plan:
    """For a round that left only its receipt: a plan whose label was a person's, or a verdict with no label."""
    issue = timeline.issue
    touched = [*issue.labels, *(event.name for event in timeline.label_events)]
    has_no_effort = len(config.effort_labels) == 3 and not any(
        has_label(touched, name) for name in config.effort_labels
    )
    if timeline.sent or timeline.plan_comment or not has_no_effort:
        return Plan(TRIAGED, verdict="ok")
    is_left_alone = config.skip.reason_for(issue) or kind_named([issue.type, *issue.labels]) == "feature"
    return Plan(LABELED, verdict=LEFT_ALONE if is_left_alone else "task")


def _plan_of_label(name: str, config: Config) -> Plan | None:
    """For a label that can be all that a round leaves."""
    if name.lower() in map(str.lower, config.effort_labels):
        return Plan(TRIAGED, labels=(name,), verdict="ok")
    if name.lower() == config.labels["needs_human"].lower():
        return Plan(NEEDS_HUMAN, labels=(name,))
    for verdict in (each for each in VERDICTS if each.status == LABELED and config.verdicts.get(each.name) == "label"):
        if name.lower() == config.labels.get(verdict.name, "").lower():
            return Plan(LABELED, labels=(name,), verdict=verdict.name)
    return None


def _is_withdrawn(name: str, timeline: Timeline) -> bool:
    """Whether a later round took the label off. With a personal token that may as well have been a maintainer."""
    last = next((event for event in reversed(timeline.label_events) if event.name.lower() == name.lower()), None)
    return last is not None and not last.added and last.actor.lower() == timeline.bot.lower() and is_app(last.actor)


def _is_telling(plan: Plan, timeline: Timeline) -> bool:
    return plan.status != NEEDS_HUMAN and has_label(timeline.issue.labels, plan.labels[0])


def _kind_in_first_release(remark: Remark, timeline: Timeline, config: Config) -> str:
    """Its markers told only questions from other comments, so the text or the label that followed must tell."""
    followed = next((event.name.lower() for event in our_labels(timeline) if event.moment > remark.moment), None)
    texts = config.comments
    if remark.text in (texts["feature"], texts["not_actionable"]) or followed == config.labels["auto_close"].lower():
        return NOTICE
    is_link = re.fullmatch(re.escape(texts["duplicate"]).replace(r"\{issue\}", r"#\d+"), remark.text)
    return "duplicate" if is_link or followed == config.labels["duplicate"].lower() else "ok"


def _read_up_to(remark: Remark) -> int | None:
    _, _, last_reply = token_and_kind(remark.event_id)[0].partition("_")
    return int(last_reply) if last_reply.isdecimal() else None


def _last_reply_before(moment: Moment, timeline: Timeline) -> int:
    """A command needs a receipt of its own, so nothing from an unanswered one on counts as read."""
    read = 0
    for at, each in timeline.activities:
        if each.comment and at < moment and not (each.asks_for_triage and at.id not in timeline.receipts):
            read = at.id
        elif each.comment:
            break
    return read


def _named(label: str) -> tuple[str, ...]:
    return (label,) if label else ()
