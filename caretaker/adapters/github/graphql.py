"""What only GitHub's GraphQL API tells, or tells cheaply: what closed an issue, and many timelines at once."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from caretaker.adapters.github.http import Connection, Forbidden
from caretaker.domain.errors import NotFound, RateLimited, Unavailable, Undeliverable
from caretaker.domain.issue.github_shapes import Json, login, open_numbers, read_event, read_issue, read_time, timestamp
from caretaker.domain.issue.history import RECEIPT, Closer, Edit, Edits, IssueEvent, IssueHistory
from caretaker.domain.issue.issue import Issue, IssueRef, is_app
from caretaker.domain.text.marker import marker_in

log = logging.getLogger(__name__)

# GitHub charges a point for each hundred lists that a query may open, and stops one after ten seconds.
# So a page is small, and no list is nested in the timeline.
_CLOSINGS = """
fragment pull on PullRequest {
  number merged mergeCommit { oid } repository { nameWithOwner }
  commits(first: 1) { totalCount } files(first: 100) { totalCount nodes { path } }
}
fragment closings on Issue {
  closings: timelineItems(itemTypes: [CLOSED_EVENT], last: 1) { nodes { ... on ClosedEvent { closer {
    ...pull
    ... on Commit { oid repository { nameWithOwner } associatedPullRequests(first: 1) { nodes { ...pull } } }
  } } } }
}"""
_EVENTS = """
fragment who on Actor { __typename login }
fragment events on Issue {
  timelineItems(first: 100, after: $later, itemTypes: [
    ISSUE_COMMENT LABELED_EVENT UNLABELED_EVENT CLOSED_EVENT REOPENED_EVENT ASSIGNED_EVENT MILESTONED_EVENT
  ]) {
    pageInfo { hasNextPage endCursor }
    nodes {
      __typename
      ... on IssueComment { createdAt actor: author { ...who } id body authorAssociation }
      ... on LabeledEvent { createdAt actor { ...who } label { name } }
      ... on UnlabeledEvent { createdAt actor { ...who } label { name } }
      ... on ClosedEvent { createdAt actor { ...who } }
      ... on ReopenedEvent { createdAt actor { ...who } }
      ... on AssignedEvent { createdAt actor { ...who } assignee { __typename } }
      ... on MilestonedEvent { createdAt actor { ...who } }
    }
  }
}"""
CLOSER = (
    """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { ...closings } }
}"""
    + _CLOSINGS
)
LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } }
}"""
LINKED_PULLS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    closedByPullRequestsReferences(first: 20) { nodes { number state } }
  } }
}"""
EDITS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    userContentEdits(first: 100) { nodes { editedAt editor { login } } }
    comments(last: 100) { nodes { fullDatabaseId lastEditedAt editor { login } } }
  } }
}"""
ISSUES = (
    """query($owner: String!, $name: String!, $since: DateTime!, $after: String, $later: String) {
  repository(owner: $owner, name: $name) {
    issues(first: 25, after: $after, filterBy: {since: $since}, orderBy: {field: CREATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number title state stateReason createdAt lastEditedAt authorAssociation author { ...who } ...events ...closings
        reactions(content: EYES, first: 20) { nodes { createdAt user { login } } }
      }
    }
  }
}"""
    + _EVENTS
    + _CLOSINGS
)
LATER_EVENTS = (
    """query($owner: String!, $name: String!, $number: Int!, $later: String) {
  repository(owner: $owner, name: $name) { issue(number: $number) { ...events } }
}"""
    + _EVENTS
)
REACTIONS = """query($ids: [ID!]!) {
  nodes(ids: $ids) { ... on IssueComment { id reactionGroups { content reactors { totalCount } } } }
}"""
_THREAD = """
fragment thread on Issue {
  number duplicateOf { number repository { nameWithOwner } }
  comments(last: 30) { nodes {
    id body isMinimized createdAt lastEditedAt authorAssociation author { __typename login }
  } }
}"""
_AT_ONCE = timedelta(seconds=5)


class NoGraph(Unavailable):
    """The server speaks REST alone."""


class BadQuery(Unavailable):
    """The server does not know a field, as an older Enterprise Server may not."""


class GitHubGraph:
    """GitHub's GraphQL API. It needs credentials, and its hourly limit is apart from that of the REST API."""

    def __init__(self, connection: Connection) -> None:
        self._http = connection
        self._url = connection.api_url.rstrip("/").removesuffix("/v3") + "/graphql"
        self._has_warned = False

    def closer(self, ref: IssueRef) -> Closer | None:
        return _closer(self._issue(CLOSER, ref))

    def last_edited(self, ref: IssueRef) -> datetime | None:
        """When the body last changed, which nothing in the REST API tells."""
        try:
            return read_time(self._issue(LAST_EDIT, ref).get("lastEditedAt"))
        except NoGraph:
            return None

    def linked_pulls(self, ref: IssueRef) -> Sequence[int] | None:
        """The open pull requests that would close it. The REST API does not name one that is linked in the sidebar."""
        try:
            linked = self._issue(LINKED_PULLS, ref).get("closedByPullRequestsReferences")
        except (NoGraph, Forbidden, BadQuery, Undeliverable):
            return None
        return open_numbers(_nodes(linked)) if linked else None

    def edits(self, ref: IssueRef) -> Edits:
        """Who has edited the body and the comments. None of them, where GitHub will not say."""
        try:
            found = self._issue(EDITS, ref)
        except (NoGraph, Forbidden, BadQuery):
            return None
        body = [Edit(0, login(e["editor"]), _time(e, "editedAt")) for e in _nodes(found.get("userContentEdits"))]
        edited = (each for each in _nodes(found.get("comments")) if each["lastEditedAt"])
        comments = [Edit(int(e["fullDatabaseId"]), login(e["editor"]), _time(e, "lastEditedAt")) for e in edited]
        return sorted([*body, *comments], key=lambda edit: edit.at) if found else None

    def histories(self, repository: str, since: datetime) -> Iterator[IssueHistory]:
        """The histories of the issues that have changed since then, the newest first."""
        owner, name = repository.split("/")
        after = None
        while True:
            found = self._ask(ISSUES, owner=owner, name=name, since=timestamp(since), after=after).get("repository")
            if not found:
                raise Forbidden(f"GitHub shows no issues of {repository}. Check its name, and the token's access.")
            rows = [
                (raw, read_issue(raw | {"author": _account(raw["author"])}, repository))
                for raw in _nodes(found["issues"])
            ]
            timelines = [self._timeline(issue.ref, raw["timelineItems"]) for raw, issue in rows]
            marked = [item["id"] for items in timelines for item in items if marker_in(item.get("body", ""))]
            reactions = self._reactions(marked)
            for (raw, issue), items in zip(rows, timelines, strict=True):
                events = [_event(issue, item, place, reactions) for place, item in enumerate(items)]
                events += [read_event(each | {"content": RECEIPT}, issue.author) for each in _nodes(raw["reactions"])]
                events.sort(key=lambda event: event.at)
                closer = None if issue.is_open else _closer(raw)
                edited_at, reason = read_time(raw["lastEditedAt"]), raw["stateReason"] or ""
                yield IssueHistory(issue, events, closer=closer, state_reason=reason, edited_at=edited_at)
            if not (after := _cursor(found["issues"])):
                return

    def threads(self, repository: str, numbers: Sequence[int]) -> dict[int, Json]:
        """The last comments and the original of each issue that exists. Up to a hundred cost one point."""
        owner, name = repository.split("/")
        each = " ".join(f"n{number}: issue(number: {number}) {{ ...thread }}" for number in numbers)
        query = f"query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {each} }} }}"
        found = self._ask(query + _THREAD, owner=owner, name=name).get("repository")
        if not found:
            raise Forbidden(f"GitHub shows no issues of {repository}. Check its name, and the token's access.")
        issues = filter(None, found.values())
        return {raw["number"]: raw | {"comments": list(map(_comment, _nodes(raw["comments"])))} for raw in issues}

    def with_files(self, closer: Closer) -> Closer:
        """The commit with its files. GraphQL does not list them, so this costs a REST request."""
        commit = self._http.request("GET", f"/repos/{closer.repository}/commits/{closer.commit}")
        files = [each["filename"] for each in commit.get("files", ())]
        return replace(closer, files=files, has_more_files=len(files) >= 300)

    def _timeline(self, ref: IssueRef, page: Json | None) -> list[Json]:
        items = _nodes(page)
        while later := _cursor(page):
            page = self._issue(LATER_EVENTS, ref, later=later).get("timelineItems")
            items += _nodes(page)
        return _without_hand_overs(items)

    def _reactions(self, ids: list[str]) -> dict[str, dict[str, int]]:
        pages = (self._ask(REACTIONS, ids=ids[start : start + 100]) for start in range(0, len(ids), 100))
        return {
            comment["id"]: {each["content"]: each["reactors"]["totalCount"] for each in comment["reactionGroups"] or ()}
            for page in pages
            for comment in _nodes(page)
        }

    def _issue(self, query: str, ref: IssueRef, **variables: object) -> Json:
        """What a query finds of one issue, which is nothing for one that is gone."""
        found = self._ask(query, owner=ref.owner, name=ref.repo, number=ref.number, **variables)
        return (found.get("repository") or {}).get("issue") or {}

    def _ask(self, query: str, **variables: object) -> Json:
        """Run a query. Errors come with status 200, and leave null in place of what they concern."""
        try:
            answer = self._http.request("POST", self._url, {"query": query, "variables": variables}) or {}
        except NotFound:
            raise NoGraph(f"There is no GraphQL API at {self._url}. Check GITHUB_API_URL.") from None
        for error in answer.get("errors") or ():
            kind, message = str(error.get("type")), str(error.get("message"))[:200].rstrip(".")
            if kind.startswith("RATE_LIMIT"):
                raise RateLimited("GitHub's rate limit for GraphQL is used up. Try again in an hour.", 3600)
            if kind not in ("NOT_FOUND", "FORBIDDEN", "INSUFFICIENT_SCOPES"):
                failure = Unavailable if "data" in answer else BadQuery
                raise failure(f"GitHub could not answer a GraphQL query: {message}.")
            if kind != "NOT_FOUND" and not self._has_warned:
                self._has_warned = True
                log.warning(
                    "Pull requests and fixes may be missed (%s). Let the token read pull requests and contents.",
                    message,
                )
        if not (isinstance(answer.get("data"), dict) or answer.get("errors")):
            raise Unavailable(f"{self._url} did not answer as GitHub's GraphQL API does. Check GITHUB_API_URL.")
        return answer.get("data") or {}


def _nodes(page: Json | None) -> list[Json]:
    return [node for node in (page or {}).get("nodes") or () if node]


def _cursor(page: Json | None) -> str | None:
    return page["pageInfo"]["endCursor"] if page and page["pageInfo"]["hasNextPage"] else None


def _time(node: Json, name: str = "createdAt") -> datetime:
    return datetime.fromisoformat(node[name])


def _account(actor: Json | None) -> str:
    """An account's name as the REST API spells it. GraphQL leaves `[bot]` off an App's name."""
    name = login(actor)
    return f"{name}[bot]" if actor and actor["__typename"] == "Bot" and not is_app(name) else name


def _comment(node: Json) -> Json:
    return node | {"author": _account(node["author"]), "updated_at": node["lastEditedAt"]}


def _without_hand_overs(items: list[Json]) -> list[Json]:
    """Leave out the assigning of a coding agent, and of the person whose token Caretaker did that with."""
    times = [_time(item) for item in items if (item.get("assignee") or {}).get("__typename") == "Bot"]
    return [
        item for item in items if not ("assignee" in item and any(abs(_time(item) - at) <= _AT_ONCE for at in times))
    ]


def _event(issue: Issue, item: Json, place: int, reactions: dict[str, dict[str, int]]) -> IssueEvent:
    """An item of a timeline. It has no number, so its place orders it within a second."""
    kind = {} if "body" in item else {"event": item["__typename"].removesuffix("Event").lower()}
    event = read_event(item | kind | {"id": place, "actor": _account(item["actor"]).lower()}, issue.author)
    return replace(event, reactions=reactions[item["id"]]) if item.get("id") in reactions else event


def _closer(issue: Json) -> Closer | None:
    # It is empty where a project's board closed the issue.
    if not (closer := next((each.get("closer") for each in _nodes(issue.get("closings"))), None)):
        return None
    pull = next((each for each in [closer, *_nodes(closer.get("associatedPullRequests"))] if each.get("merged")), None)
    if pull and pull["mergeCommit"]:
        files = [each["path"] for each in _nodes(pull["files"])]
        return Closer(
            pull["repository"]["nameWithOwner"],
            pull["mergeCommit"]["oid"],
            pull["number"],
            pull["commits"]["totalCount"],
            files,
            has_more_files=not pull["files"] or pull["files"]["totalCount"] > len(files),
        )
    return Closer(closer["repository"]["nameWithOwner"], closer["oid"]) if "oid" in closer else None
