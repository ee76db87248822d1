"""What earlier rounds forbid this one: saying a thing twice, asking for ever, or repeating what was overruled."""

from dataclasses import replace

from caretaker.domain.issue.issue import Reply
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record import thread
from caretaker.domain.record.messages import comment_action
from caretaker.domain.record.record import Action, PostedComment, Record
from caretaker.domain.text.marker import shows_plan, without_marker, wording
from caretaker.domain.verdict.plan import Plan, hand_over_plan, without_picks
from caretaker.domain.verdict.status import NEEDS_HUMAN, NEEDS_INFO
from caretaker.domain.verdict.table import verdict_named

MAX_QUESTION_ROUNDS = 3


def avoid_repeats(plan: Plan, record: Record) -> Plan:
    ours, verdict = record.caretaker, verdict_named(plan.verdict)
    if verdict is None or plan.status == NEEDS_HUMAN:
        return plan

    def to_person(because: str) -> Plan:
        handed = hand_over_plan(f"{verdict.why} {because}", ours.human_label, plan.result)
        return replace(handed, verdict=plan.verdict)

    if verdict.once and verdict.name in ours.conversation.past_verdicts:
        return to_person("That has been said once, and did not settle it.")
    if plan.status != NEEDS_INFO:
        is_overruled = has_label(ours.conversation.dismissed, plan.mark)
        return to_person(f"But a maintainer has taken `{plan.mark}` off.") if is_overruled else plan
    asked = [reply.body for reply in ours.issue.replies if reply.role == "bot"] if ours.issue else []
    if asked and plan.result and plan.result["triage_metadata"].get("nothing_new"):
        return replace(plan, comment=asked[-1])
    if same := next((each for each in asked if _asks_the_same(each, plan)), None):
        return replace(plan, comment=same)
    if ours.questions_asked >= MAX_QUESTION_ROUNDS:
        return to_person(f"It is still unclear after {MAX_QUESTION_ROUNDS} rounds of questions.")
    return plan


def _asks_the_same(earlier: str, plan: Plan) -> bool:
    """Whether an earlier comment has the plan's questions, whatever its footer."""
    without_footer = earlier.rpartition("\n\n")[0] or earlier
    return wording(earlier) == wording(plan.comment) or wording(without_footer) == wording(plan.questions)


def suggest_once(plan: Plan, record: Record) -> Plan:
    """The plan without what was suggested before. One that was turned down leaves no trace on the issue."""
    ours = record.caretaker
    if not (plan.result and plan.result.get("only_suggest")):
        return plan
    result = without_picks(plan.result)
    result["labels"] = [pick for pick in plan.picks if not has_label(ours.picked, pick["name"])]
    result["issue_type"] = "" if plan.issue_type == ours.picked_type else plan.issue_type
    return replace(plan, result=result)


def say_once(record: Record, action: Action) -> Action:
    """Note a comment. A repeat becomes the earlier comment again, which is sent only if it never was."""
    if action.kind != "COMMENT":
        return action
    ours, text = record.caretaker, without_marker(action.comment)
    conversation, words = ours.conversation, wording(text)
    if is_plan := shows_plan(action.comment):
        # It takes the place of the last plan's comment, so that one's words may be needed again.
        conversation.comments = [each for each in conversation.comments if not each.is_plan or each.wording == words]
    if earlier := next((each for each in conversation.comments if each.wording == words), None):
        action = comment_action(record.ref, earlier.event_id, text)
        action.state = "pending" if earlier.state == "dropped" else earlier.state
    else:
        conversation.comments.append(PostedComment(event_id=action.event_id, wording=words, is_plan=is_plan))
    if record.status == NEEDS_INFO:
        ours.questions_asked += len(thread.add_replies(record, [Reply(action.event_id, "bot", text)]))
    return action
