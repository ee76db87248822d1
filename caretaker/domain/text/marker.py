"""Event ids, and the hidden marker that ties a comment to one."""

import re
from collections.abc import Mapping

from caretaker.domain.issue.issue import digest
from caretaker.domain.text.secrets import mask_incoming

QUESTIONS, NOTICE, HANDED_OVER = "questions", "notice", "human"
# The comments that put a question to the reporter.
ASKING = (QUESTIONS, "already_fixed")
# Comments that a maintainer's command called for, outside any round. A restart is an answer that promises a round.
ANSWER, RESTART, PLAN, DRAFT = "answer", "restart", "plan", "draft"
COMMAND = "command"
"""A maintainer's command to the Action. It is posted with no marker, or the Action would take it for its own words."""
PLAN_OPENING = "**Automatic triage.**"
AUTOMATIC = "_This answer is automatic. If it is wrong or does not help, reply and a maintainer will take a look._"

_PREFIX = "caretaker-"
_MARKER = re.compile(r"(?:\A|\n)<!-- caretaker:([\w-]+) -->\s*\Z")
_HIDDEN_PLAN = re.compile(r"\n<!-- caretaker-plan:([\w+/=.]+) -->\s*\Z")


def event_id(token: str, kind: str) -> str:
    """An action's id. A round has at most one action of each kind."""
    return f"{_PREFIX}{token}-{kind}"


def numbered_ready_id(issue: int, token: str) -> str:
    """A ready event's id in the Action. It names the issue, so that a run's title leads back to that."""
    return event_id(f"{issue}-{token}", "ready")


def ready_id_in(title: str) -> tuple[str, int]:
    """The ready event's id in a run's title, or "", and the issue that it names, or 0."""
    match = re.search(rf"{_PREFIX}(?:(\d{{1,9}})-)?\w+-ready", title)
    return (match[0], int(match[1] or 0)) if match else ("", 0)


def token_and_kind(event_id: str) -> tuple[str, str]:
    token, _, kind = event_id.removeprefix(_PREFIX).rpartition("-")
    return token, kind


def last_reply_in(event_id: str) -> int | None:
    """The id of the last reply that the round had read, with which the Action ends its tokens."""
    last_reply = token_and_kind(event_id)[0].partition("_")[2]
    return int(last_reply) if last_reply.isdecimal() else None


def is_aside(event_id: str) -> bool:
    return token_and_kind(event_id)[1] in (ANSWER, RESTART, PLAN, DRAFT, "reaction")


def shows_plan(body: str) -> bool:
    """Whether a comment of ours shows a plan. The first release marked one as `comment`."""
    return token_and_kind(marker_in(body) or "")[1] in ("ok", PLAN, "comment") and PLAN_OPENING in body


def shows_draft(body: str) -> bool:
    """Whether a comment of ours is a drafted reply, posted on a command or at once, even if it was reworded."""
    return token_and_kind(marker_in(body) or "")[1] in (DRAFT, "answered") or AUTOMATIC in body


def is_our_event(event_id: str) -> bool:
    return event_id.startswith(_PREFIX)


def with_marker(body: str, event_id: str) -> str:
    return body if marker_in(body) == event_id else f"{body}\n\n<!-- caretaker:{event_id} -->"


def without_marker(body: str) -> str:
    return _HIDDEN_PLAN.sub("", _MARKER.sub("", body)).strip()


def with_hidden_plan(body: str, signed: str) -> str:
    """Hide a signed plan just above the comment's marker."""
    return with_marker(f"{without_marker(body)}\n\n<!-- caretaker-plan:{signed} -->", str(marker_in(body)))


def hidden_plan_in(body: str) -> str:
    match = _HIDDEN_PLAN.search(_MARKER.sub("", body))
    return match[1] if match else ""


def marker_in(body: str) -> str | None:
    """The event id in a comment's marker. Only the last line counts, so nothing quoted can pass for one."""
    match = _MARKER.search(body[-300:])
    return match[1] if match else None


def has_marker(body: str, event_id: str) -> bool:
    """Whether this is the comment with that event id. A command gets one answer, of whichever kind."""
    return (marker_in(body) or "").replace(f"-{RESTART}", f"-{ANSWER}") == event_id.replace(f"-{RESTART}", f"-{ANSWER}")


def wording(body: str) -> str:
    """A digest of what a comment says, which is the same as it was sent and as it comes back."""
    return digest(*mask_incoming(without_marker(body)).lower().split())


def is_our_comment(body: str, known: Mapping[str, str], by_outsider: bool) -> bool:
    """Whether Caretaker wrote this comment.

    With a personal token we write from a maintainer's account, and anyone can paste our words with their marker.
    `known` has the wording of each comment that is known to be ours, by its marker.
    """
    if (marker := marker_in(body)) is None:
        return False
    return known[marker] == wording(body) if marker in known else not by_outsider
