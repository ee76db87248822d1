"""Read issues, comments and webhook deliveries as GitHub's REST API, `gh --json` and exports spell them."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

from caretaker.domain.errors import InputError
from caretaker.domain.issue.history import BEGINNING, EventKind, IssueEvent, Moment, Who
from caretaker.domain.issue.issue import (
    MEMBERS,
    Activity,
    ActivityKind,
    Issue,
    IssueRef,
    Reply,
    digest,
    is_app,
    split_repository,
)
from caretaker.domain.issue.payload import read_number, read_text, unwrap
from caretaker.domain.text.marker import is_our_comment, is_our_event, last_reply_in, marker_in, token_and_kind, wording

Json = dict[str, Any]

ISSUE_URL = re.compile(r"(https?://[^/\s]+)(?:/api/v3)?(?:/repos)?/([\w.-]+/[\w.-]+)/issues/(\d+)/?(?:[?#]\S*)?")
_KINDS: dict[tuple[str, str], ActivityKind] = {
    ("issues", "opened"): "opened",
    ("issues", "edited"): "edited",
    ("issues", "closed"): "closed",
    ("issues", "reopened"): "reopened",
    ("issues", "unlocked"): "unlocked",
    ("issues", "labeled"): "labeled",
    ("issues", "unlabeled"): "unlabeled",
    ("issue_comment", "created"): "commented",
    ("issue_comment", "edited"): "comment_edited",
    ("issue_comment", "deleted"): "comment_deleted",
}


class NotForUs(Exception):
    """A well-formed delivery that calls for nothing. The message is the reason."""


def read_issue(data: Json, repository: str | None = None) -> Issue:
    """An issue with its replies. `repository` is used when the data names none."""
    if "title" not in data and "body" not in data:
        raise InputError("An issue needs a `title` or a `body`. With gh, ask for --json number,title,body.")
    url = ISSUE_URL.fullmatch(str(_first(data, "html_url", "url")))
    number = _first(data, "issue_number", "number")
    ref = IssueRef(
        *split_repository(repository_in(data) or repository),
        read_number(number) if number is not None else int(url[3]) if url else 0,
    )
    blockers, pulls = _list(data, "blockedBy"), _list(data, "closedByPullRequestsReferences")
    issue = Issue(
        ref,
        unwrap(read_text(data.get("title"), "title")),
        unwrap(read_text(data.get("body"), "body")),
        author=login(_first(data, "user", "author", "sender")),
        created_at=read_time(_first(data, "created_at", "createdAt")),
        updated_at=read_time(_first(data, "updated_at", "updatedAt")),
        closed_at=read_time(_first(data, "closed_at", "closedAt")),
        is_open=str(data.get("state") or "open").lower() == "open",
        labels=tuple(map(_name, _list(data, "labels"))),
        is_locked=data.get("locked") is True,
        type=_name(_first(data, "type", "issueType") or ""),
        assignees=tuple(map(login, _list(data, "assignees") or filter(None, [data.get("assignee")]))),
        association=_association(data),
        is_declined=str(_first(data, "state_reason", "stateReason")).lower() in ("not_planned", "duplicate"),
        reopened_at=_reopened_at(data),
        dependencies=_count(data, "issue_dependencies_summary", "total_blocked_by") or len(blockers),
        open_dependencies=_count(data, "issue_dependencies_summary", "blocked_by") or len(open_numbers(blockers)),
        sub_issues=_count(data, "sub_issues_summary", "total")
        or _count(data, "subIssuesSummary", "total")
        or len(_list(data, "subIssues")),
        linked_pulls=open_numbers(pulls),
    )
    return with_comments(issue, [each for each in _list(data, "comments") if isinstance(each, dict)])


def open_numbers(linked: Iterable[object]) -> tuple[int, ...]:
    """The numbers of the linked issues or pull requests that are open. `gh` may leave their state out."""
    numbered = (each for each in linked if isinstance(each, dict) and type(each.get("number")) is int)
    return tuple(each["number"] for each in numbered if str(each.get("state", "open")).lower() == "open")


def reopened_in(events: Iterable[object]) -> datetime | None:
    reopenings = (each for each in events if isinstance(each, dict) and each.get("event") == "reopened")
    return max(filter(None, (read_time(each.get("created_at")) for each in reopenings)), default=None)


def _reopened_at(data: Json) -> datetime | None:
    if known := reopened_in(_list(data, "timeline") + _list(data, "events")):
        return known
    if str(_first(data, "state_reason", "stateReason")).lower() == "reopened":
        return read_time(_first(data, "updated_at", "updatedAt")) or datetime.now(UTC)
    return None


def with_comments(issue: Issue, comments: list[Json], members: Collection[str] = ()) -> Issue:
    """Add what the reporter and the maintainers said. `members` are maintainers who pass for bystanders."""
    events = (event for event, is_ours in comment_events(issue, comments) if not (is_ours or event.by_bot))
    replies = [e.comment for e in events if e.comment and (e.by_reporter or e.by_member or e.actor in members)]
    return replace(issue, replies=(*issue.replies, *replies))


def comment_events(issue: Issue, comments: Iterable[Json]) -> Iterator[tuple[Activity, bool]]:
    """Each comment of a whole thread, and whether it is one of ours."""
    known: dict[str, str] = {}
    for comment in comments:
        event = comment_event(issue, comment)
        body = str(comment.get("body") or "")
        if is_ours := is_our_comment(body, known, event.by_outsider):
            known[str(marker_in(body))] = wording(body)
        yield event, is_ours


def comment_event(issue: Issue, comment: Json) -> Activity:
    actor = login(_first(comment, "user", "author"))
    body = read_text(comment.get("body"), "comment")
    reply = Reply(
        str(comment.get("id") or digest(body)),
        "reporter" if actor.lower() == issue.author.lower() else "maintainer",
        "" if comment.get("minimized") or comment.get("isMinimized") else body,
        read_time(_first(comment, "updated_at", "created_at", "createdAt")),
    )
    by_bot = is_bot(_first(comment, "user", "author"))
    return Activity("commented", issue, actor, reply, _association(comment), by_bot=by_bot, has_thread=True)


def read_events(listed: Iterable[Json], author: str = "", bot: str = "") -> list[IssueEvent]:
    """Those of an issue's events that Caretaker has a use for."""
    return [read_event(raw, author, bot) for raw in listed if raw.get("event") in get_args(EventKind)]


def read_event(raw: Json, author: str = "", bot: str = "") -> IssueEvent:
    """An event, a comment or a reaction, and who did it as far as GitHub shows. `bot` is Caretaker's account."""
    kind: EventKind = _first(raw, "event", "content") or "commented"
    user = _first(raw, "actor", "user")
    actor, by_member = login(user), _association(raw) in MEMBERS
    who: Who
    if actor.lower() == bot.lower():
        who = "caretaker"
    elif is_bot(user):
        who = "program"
    elif actor.lower() == author.lower():
        who = "reporter"
    else:  # anyone can comment and react, and the rest takes triage rights
        who = "maintainer" if by_member or "event" in raw else "bystander"
    event = IssueEvent(kind, moment_of(raw), actor, who, by_member, label=_name(raw.get("label") or ""))
    if marker := marker_in(raw.get("body") or ""):
        marker_kind, read = token_and_kind(marker)[1] if is_our_event(marker) else "", last_reply_in(marker) or 0
        return replace(event, marker=marker, marker_kind=marker_kind, read_up_to=read, text=raw["body"])
    return event


def moment_of(raw: Json) -> Moment:
    return Moment(read_time(_first(raw, "created_at", "createdAt")) or BEGINNING.at, int(raw.get("id") or 0))


def read_delivery(name: str, data: object) -> Activity:
    if not isinstance(data, dict):
        raise InputError("A delivery must be a JSON object.")
    if name == "ping":
        raise NotForUs("pong")
    if name not in ("issues", "issue_comment"):
        raise NotForUs(f"{name[:50] or 'unnamed'} events are not used")
    action, raw, comment = data.get("action"), data.get("issue"), data.get("comment")
    if not isinstance(action, str) or not isinstance(raw, dict):
        raise InputError(f"An {name} delivery needs `action` and `issue`.")
    if (kind := _KINDS.get((name, action))) is None:
        raise NotForUs(f"{name}.{action[:50]} starts nothing")
    if is_pull_request(raw):
        raise NotForUs("pull requests are not triaged")
    issue = read_issue({**raw, "repository": data.get("repository")})
    if not issue.ref.number:
        raise InputError("The delivery's issue has no number.")
    by_bot = is_bot(data.get("sender"))
    if name == "issues":
        label = str(data["label"].get("name")) if isinstance(data.get("label"), dict) else ""
        actor, has_thread = login(data.get("sender")), bool(raw.get("comments"))
        event = Activity(kind, issue, actor, label=label, by_bot=by_bot, has_thread=has_thread)
    elif isinstance(comment, dict) and type(comment.get("id")) is int:
        editor = login(data.get("sender") or comment.get("user")) if kind == "comment_edited" else ""
        event = replace(comment_event(issue, comment), kind=kind, editor=editor)
    else:
        raise InputError("An issue_comment delivery needs `comment` with its `id`.")
    if (by_bot or event.by_bot) and not _matters_from_a_bot(event):
        raise NotForUs("bots are ignored")
    id = data["repository"].get("id") if isinstance(data.get("repository"), dict) else None
    return replace(event, repository_id=id if type(id) is int else 0)


def _matters_from_a_bot(event: Activity) -> bool:
    if event.kind == "opened":
        return event.by_reporter  # the config may allow this App
    if event.kind == "edited":
        return not event.by_reporter  # the record keeps the newest text, whoever wrote it
    return event.kind in ("closed", "reopened", "unlocked")


def repository_in(data: Json) -> object:
    named = data.get("repository")
    if isinstance(named, dict):
        named = _first(named, "full_name", "nameWithOwner")
    url = ISSUE_URL.fullmatch(str(_first(data, "html_url", "url")))
    return named or (url[2] if url else str(data.get("repository_url") or "").partition("/repos/")[2])


def is_pull_request(data: Json) -> bool:
    return data.get("pull_request") is not None


def is_bot(user: object) -> bool:
    is_marked = isinstance(user, dict) and (user.get("type") == "Bot" or user.get("is_bot") is True)
    return is_marked or is_app(login(user))


def login(user: object) -> str:
    return str((user.get("login") if isinstance(user, dict) else user) or "ghost")[:100]


def read_time(value: object) -> datetime | None:
    if not value:
        return None
    try:
        time = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise InputError(f"{str(value)[:40]!r} is not a time. Write it like 2026-01-31T12:00:00Z.") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def _name(thing: object) -> str:
    return str(thing.get("name") if isinstance(thing, dict) else thing).encode(errors="replace").decode()[:200]


def _association(data: Json) -> str:
    return _name(_first(data, "author_association", "authorAssociation") or "NONE").strip().upper()


def _first(data: Json, *names: str) -> Any:
    return next((data[name] for name in names if data.get(name) is not None), None)


def _count(data: Json, summary: str, name: str) -> int:
    count = data[summary].get(name) if isinstance(data.get(summary), dict) else 0
    return count if type(count) is int else 0


def _list(data: Json, name: str) -> list[Any]:
    return data[name] if isinstance(data.get(name), list) else []
