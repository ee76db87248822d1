"""The messages that other services read."""

from collections.abc import Sequence

from caretaker.domain.errors import TriageFailed
from caretaker.domain.issue.issue import IssueRef, digest
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.record import Action, ActionKind, Document
from caretaker.domain.text.encoding import encode
from caretaker.domain.text.marker import ANSWER, HANDED_OVER, NOTICE, QUESTIONS, RESTART, event_id, with_marker
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import AUTO_CLOSE, NEEDS_HUMAN

# The ready event's consumer puts it in an environment variable.
MAX_READY_BYTES = 32_000
# GitHub's own limit. A file or a job's payload may hold a longer one.
_MAX_TITLE = 256
_CUT = "\n\n[Cut to fit. The rest is in the issue's comments.]"


def actions_for(
    plan: Plan, ref: IssueRef, token: str, stale_labels: Sequence[str] = (), instructions: str = ""
) -> list[Action]:
    actions = [comment_action(ref, event_id(token, _comment_kind(plan)), plan.comment)] if plan.comment else []
    if stale_labels:
        actions.append(removal(ref, token, stale_labels))
    suggests = bool(plan.result and plan.result.get("only_suggest"))
    excludes = {pick["name"]: pick["excludes"] for pick in plan.picks if not has_label(plan.labels, pick["name"])}
    if labels := [*plan.labels, *(() if suggests else excludes)]:
        actions.append(_egress("LABEL", ref, event_id(token, "label"), labels=labels))
        actions[-1].rivals, actions[-1].excludes = list(plan.rivals), excludes
    if plan.ready and plan.result:
        actions.append(ready_action(plan, ref, token, instructions=instructions))
    # Last, because not every repository has these features, and a refusal must not hold up the rest.
    if suggests and excludes:
        reasons = {pick["name"]: pick["why"] for pick in plan.picks}
        actions.append(_egress("SUGGEST", ref, event_id(token, "suggest"), labels=list(excludes), rationales=reasons))
        actions[-1].excludes = excludes
    if plan.issue_type:
        actions.append(_egress("TYPE", ref, event_id(token, "type"), issueType=plan.issue_type, suggest=suggests))
    return actions


def comment_action(ref: IssueRef, id: str, text: str) -> Action:
    return _egress("COMMENT", ref, id, commentBody=with_marker(text, id))


def _comment_kind(plan: Plan) -> str:
    """The part of a comment's marker from which the Action, which has no store, tells the verdict."""
    by_status = {AUTO_CLOSE: NOTICE, NEEDS_HUMAN: HANDED_OVER}
    return by_status.get(plan.status, QUESTIONS if plan.verdict == "needs_info" else plan.verdict)


def answer_token(ref: IssueRef, command_id: str) -> str:
    return digest(ref.key, command_id)


def answer(ref: IssueRef, command_id: str, text: str, restarts: bool = False) -> Action:
    action = comment_action(ref, event_id(answer_token(ref, command_id), RESTART if restarts else ANSWER), text)
    action.even_if_closed = True
    return action


def reaction(ref: IssueRef, comment_id: int) -> Action:
    token = digest(ref.key, str(comment_id))
    return _egress("REACTION", ref, event_id(token, "reaction"), commentId=comment_id, reaction="eyes")


def removal(ref: IssueRef, token: str, labels: Sequence[str]) -> Action:
    return _egress("UNLABEL", ref, event_id(token, "unlabel"), labels=list(labels))


def closing(ref: IssueRef, token: str, duplicate_of: int) -> Action:
    """Closes the issue as a duplicate, or with 0 as not planned. Only a maintainer's decision makes one."""
    reason = {"stateReason": "duplicate" if duplicate_of else "not_planned", "duplicateOf": duplicate_of}
    return _egress("CLOSE", ref, event_id(token, "close"), **reason).model_copy(update={"even_if_closed": True})


def _egress(kind: ActionKind, ref: IssueRef, id: str, **details: object) -> Action:
    payload = {"owner": ref.owner, "repo": ref.repo, "issueNumber": ref.number, **details}
    return Action(kind=kind, message={"action": kind, "payload": payload, "event_id": id})


def pointer_to(ref: IssueRef, ready_id: str) -> Document:
    """Asks our relay to send a stored ready event, or to follow it. With no plan in it, a forgery starts nothing."""
    return _egress("READY", ref, ready_id).message


def ready_action(plan: Plan, ref: IssueRef, token: str, approved_by: str = "", instructions: str = "") -> Action:
    result = plan.result
    assert result
    message = {
        "github_metadata": {"owner": ref.owner, "repo": ref.repo, "issue_number": ref.number},
        "title": plan.title[:_MAX_TITLE],
        "url": plan.url,
        "workable_spec": result["workable_spec"],
        "event_id": event_id(token, "ready"),
        "commit": result["run"]["commit"],
        **{f"code_{key}": value for key, value in result["run"].items() if key in ("repository", "branch")},
        "engine": result["run"]["engine"],
        "outcome": result["triage_metadata"]["outcome"] or "suspected",
        "evidence": result["exploration"]["evidence"],
        **({"approved_by": approved_by} if approved_by else {}),
        **({"instructions": instructions} if instructions else {}),
    }
    while len(encode(message)) >= MAX_READY_BYTES and instructions:
        instructions = instructions[: len(instructions) * 19 // 20]
        message["instructions"] = instructions + _CUT
    while (size := len(encode(message))) >= MAX_READY_BYTES and (title := str(message["title"])):
        message["title"] = title[: len(title) // 2]
    if size >= MAX_READY_BYTES:
        raise TriageFailed(f"The ready event would be {size:,} bytes; it must be under {MAX_READY_BYTES:,}.")
    return Action(kind="READY", message=message)
