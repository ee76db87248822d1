"""The plans that a maintainer's decisions on a saved dry run lead to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from caretaker.backlog.decision_file import Decision
from caretaker.backlog.proposals import Proposal
from caretaker.domain.config import Config
from caretaker.domain.errors import InputError
from caretaker.domain.issue.labels import has_label, label_key
from caretaker.domain.text.marker import shows_draft
from caretaker.domain.verdict.plan import Plan, hand_over_plan, posting_draft, without_picks
from caretaker.domain.verdict.result import LabelPick, Metadata, Result
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, NEEDS_HUMAN, TRIAGED
from caretaker.domain.verdict.table import verdict_for
from caretaker.triage.labelling import suits_kind

# What the result must say for each verdict's row of the table to apply.
_SAYS: dict[str, dict[str, Any]] = {
    "OK": {"quality": "OK", "kind": "bug"},
    "NEEDS_INFO": {"quality": "NEEDS_INFO", "kind": "bug"},
    "DUPLICATE": {"quality": "NEEDS_INFO", "kind": "bug"},
    "ALREADY_FIXED": {"quality": "NEEDS_INFO", "kind": "bug", "outcome": "already_fixed"},
    "QUESTION": {"quality": "NEEDS_INFO", "kind": "question"},
    "TASK": {"quality": "NEEDS_INFO", "kind": "task"},
    "ELSEWHERE": {"quality": "NEEDS_INFO", "kind": "elsewhere"},
    "FEATURE": {"quality": "FEATURE", "kind": "feature"},
    "SPAM": {"quality": "SPAM", "kind": ""},
    "EMPTY": {"quality": "EMPTY", "kind": ""},
    "LEFT_ALONE": {"skipped": True},
}
_LACKS = {
    "OK": "wrote no plan",
    "ANSWERED": "drafted no reply",
    "DUPLICATE": "found no open original",
    "ALREADY_FIXED": "found no commit",
}
SKIPPED = "You decided so."
_BY_STATUS = {TRIAGED: "OK", LABELED: "LEFT_ALONE"}


def choices(proposal: Proposal) -> dict[str, Plan]:
    """The verdicts that a maintainer can give the issue instead."""
    return {name: plan for name in (NEEDS_HUMAN, "ANSWERED", *_SAYS) if (plan := _with_verdict(proposal, name))}


def decide_all(
    proposals: Sequence[Proposal], decisions: Mapping[str, Decision], in_inbox: Collection[str]
) -> list[tuple[Proposal, Plan | str]]:
    """Each issue's plan, or why it is left out. Anything in doubt is refused before a single issue is touched."""
    keys = {proposal.entry.issue.ref.key for proposal in proposals}
    # A misspelt name would otherwise send what was meant to be skipped. The page misspells none.
    strays = (key for key, decision in decisions.items() if key not in keys and not decision.shown)
    problems = [f"{key[:100]}: The run has no such issue. Name each as owner/repo#42." for key in strays]
    is_from_page = any(decision.shown for decision in decisions.values())
    steps: list[tuple[Proposal, Plan | str]] = []
    for proposal in proposals:
        decision = decisions.get((ref := proposal.entry.issue.ref).key)
        if decision and decision.skip:
            steps.append((proposal, SKIPPED))
        elif decision is None and ref.key in in_inbox:
            steps.append(
                (proposal, "A maintainer has taken it up in the inbox. Name it in --decisions to overrule that.")
            )
        elif proposal.entry.result is None:
            steps.append((proposal, "Its triage failed."))
        elif decision is None and is_from_page:
            steps.append((proposal, "It was not on the page that the decisions came from."))
        elif proposal.refusal:
            problems.append(f"{ref}: {proposal.refusal}")
        else:
            try:
                steps.append((proposal, _decide(proposal, decision or Decision())))
            except InputError as error:
                problems.append(f"{ref}: {error}")
    if problems:
        more = f" There are {len(problems) - 5:,} more." if len(problems) > 5 else ""
        raise InputError(f"Nothing was applied. {' '.join(problems[:5])}{more}")
    return steps


def _decide(proposal: Proposal, decision: Decision) -> Plan:
    assert proposal.plan
    plan = with_finding(proposal, decision.verdict) if decision.verdict else proposal.plan
    if decision.shown and not proposal.was_shown(plan, decision.shown):
        is_same_text = proposal.stamp(plan).partition("-")[0] == decision.shown.partition("-")[0]
        changed = "What would be sent" if is_same_text else "Its text"
        raise InputError(f"{changed} has changed since the decision. Decide on it in `caretaker review`.")
    if decision.labels is not None:
        plan = with_labels(plan, decision.labels, proposal.config)
    return plan if decision.comment is None else replace(plan, comment=decision.comment)


def with_finding(proposal: Proposal, verdict: str) -> Plan:
    assert proposal.plan
    name = verdict.strip().upper().replace("-", "_").replace(" ", "_")
    if plan := _with_verdict(proposal, name):
        return plan
    if name in (proposal.plan.status, proposal.plan.verdict.upper()):
        return proposal.plan
    # A status may stand for the verdict that gives it.
    if (plan := _with_verdict(proposal, _BY_STATUS.get(name, proposal.plan.verdict.upper()))) and plan.status == name:
        return plan
    lacks = _LACKS.get(_BY_STATUS.get(name, name))
    cause = f"The run {lacks} for it, so it cannot be {name}." if lacks else f"{verdict[:40]!r} is no finding for it."
    raise InputError(f"{cause} Choose from {', '.join(choices(proposal))}.")


def _with_verdict(proposal: Proposal, name: str) -> Plan | None:
    assert proposal.plan
    assert proposal.plan.result
    result, issue = proposal.plan.result, proposal.entry.issue
    if name == NEEDS_HUMAN:
        reason, label = "A maintainer chose this in a review.", proposal.config.labels["needs_human"]
        return hand_over_plan(
            reason, label, _keeping(result, [p for p in proposal.plan.picks if p["source"] != "kind"])
        )
    if name == "ANSWERED" and "draft" in result:
        return proposal.plan if shows_draft(proposal.plan.comment) else posting_draft(proposal.plan, proposal.config)
    if name not in _SAYS or (name == "OK" and not result["workable_spec"]):
        return None
    found = _saying(result["triage_metadata"], name)
    if verdict_for(found).name != name.lower():
        return None
    if found["kind"] != result["triage_metadata"]["kind"]:
        suited = (pick for pick in proposal.plan.picks if found["kind"] and suits_kind(pick["name"], found))
        result = _keeping(result, [pick for pick in suited if pick["source"] != "kind"])
    changed: Result = {**result, "triage_metadata": found}
    changed["workable_spec"] = result["workable_spec"] if name == "OK" else {}
    if verdict_for(found) != verdict_for(result["triage_metadata"]):
        changed.pop("draft", None)
    # Triage spares a maintainer's issue and a bot's. Here a maintainer has spoken.
    return proposal.plan_for(changed, replace(issue, association="NONE", author=""))


def _saying(was: Metadata, name: str) -> Metadata:
    found: dict[str, Any] = {"kind": "", **was, "confident": True, "sensitive": False}
    keeps_match = name == "DUPLICATE" or ("same_as" in was and not was["same_as"]["open"])
    kept = {"same_as": keeps_match, "fixed_by": name == "ALREADY_FIXED", "labelled_as": False, "skipped": False}
    found = {field: value for field, value in found.items() if kept.get(field, True)}
    if name != "OK":
        found |= {"outcome": "", "effort_estimate": "", "effort_reasoning": ""}
    if verdict_for(was).name != "needs_info":  # only then does the comment hold questions
        found["comment"] = ""
    return cast(Metadata, found | _SAYS[name])


def with_labels(plan: Plan, names: Sequence[str], config: Config) -> Plan:
    """The plan with these labels and no others, so that nothing is left to suggest."""
    if plan.result is None:
        return replace(plan, labels=tuple(names))
    wanted = {label_key(name): name for name in reversed(names)}
    # A later round withdraws a verdict's labels. The others are the maintainer's, and stay.
    ours = dict.fromkeys(map(label_key, (*plan.labels, *sorted(config.verdict_labels))))
    labels = tuple(wanted.pop(name) for name in ours if name in wanted)
    picks = {pick["name"]: pick for pick in plan.picks}
    result = plan.result.copy()
    result["labels"] = [
        picks.get(name, LabelPick(name=name, source="reviewed", why="a maintainer chose it", excludes=[]))
        | {"excludes": []}
        for name in reversed(wanted.values())
    ]
    if result.pop("only_suggest", False):
        result.pop("issue_type", None)
    is_spared = plan.status == AUTO_CLOSE and plan.mark and not has_label(labels, plan.mark)
    return replace(plan, status=LABELED if is_spared else plan.status, result=result, labels=labels, rivals=())


def _keeping(result: Result, picks: list[LabelPick]) -> Result:
    return without_picks(result) | {"labels": picks} if picks else without_picks(result)
