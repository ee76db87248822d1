"""The parts of GitHub's REST API that Caretaker uses."""

import base64
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from caretaker.adapters.github.graphql import BadQuery, GitHubGraph, NoGraph
from caretaker.adapters.github.http import App, Connection, Forbidden
from caretaker.domain.errors import IssueGone, NotFound, RateLimited, SetupError, Undeliverable
from caretaker.domain.issue.github_shapes import Json, is_pull_request, login, repository_in
from caretaker.domain.issue.history import Edits
from caretaker.domain.issue.issue import IssueRef, split_repository
from caretaker.domain.issue.labels import has_label

# GitHub allows 500.
WRITES_PER_HOUR = 480
# GitHub allows 30, which other runs may share.
SEARCHES_PER_MINUTE = 20
_ROLE_SECONDS = 300


class GitHubApi:
    """One method for each request, with writes paced and people's roles remembered."""

    def __init__(self, connection: Connection, write_seconds: float = 1, bot_login: str | None = None) -> None:
        self._http = self.connection = connection
        self._write_seconds = write_seconds
        self._login = bot_login
        self._writes: deque[float] = deque(maxlen=WRITES_PER_HOUR)
        self._pacing = threading.Lock()
        self._roles: dict[str, bool] = {}
        self._roles_expire = 0.0
        self.token = connection.token
        self.graph = GitHubGraph(connection)
        # Search has a rate limit of its own, which must not pause the other requests.
        self._search = copy(connection)
        self._searches: deque[float] = deque(maxlen=SEARCHES_PER_MINUTE)

    @property
    def login(self) -> str:
        if self._login is None and isinstance(self._http.credentials, App):
            self._login = f"{self._http.request_as_app('/app')['slug']}[bot]"
        if self._login is None:
            try:
                self._login = login(self._http.request("GET", "/user"))
            except (Forbidden, NotFound):
                raise SetupError(
                    "GitHub does not say whose token this is. Set CARETAKER_BOT_LOGIN, such as my-app[bot]."
                ) from None
        return self._login

    def now(self) -> datetime | None:
        ahead = self._http.clock_ahead
        return None if ahead is None else datetime.fromtimestamp(int(time.monotonic() + ahead), UTC)

    def app_permissions(self) -> Json:
        """What the App may do. Empty for a token, whose permissions GitHub does not report."""
        app = self._http.credentials
        if not isinstance(app, App):
            return {}
        return dict(self._http.request_as_app(f"/app/installations/{app.installation_id}")["permissions"])

    def repository(self, repository: str) -> Json:
        return dict(self._http.request("GET", f"/repos/{repository}"))

    def labels(self, repository: str) -> dict[str, str]:
        """A repository's labels, each with its description."""
        return {each["name"]: each.get("description") or "" for each in self._http.pages(f"/repos/{repository}/labels")}

    def issue_types(self, repository: str) -> list[str]:
        try:
            types = self._http.request("GET", f"/repos/{repository}/issue-types")
            return [each["name"] for each in types if each.get("is_enabled", True)]
        except (Forbidden, NotFound):
            return []

    def repository_events(self, repository: str) -> Iterator[Json]:
        """The events of all its issues, the newest first."""
        with suppress(NotFound):
            yield from self._http.pages(f"/repos/{repository}/issues/events")

    def can_triage(self, repository: str, user: str, fresh: bool = False) -> bool | None:
        now, key = time.monotonic(), f"{repository} {user}".lower()
        if now > self._roles_expire:
            self._roles, self._roles_expire = {}, now + _ROLE_SECONDS
        roles = self._roles
        if self._http.credentials is None or repository in roles:
            return None
        if fresh or key not in roles:
            try:
                roles[key] = self._has_role(repository, user)
            except Forbidden:  # as for a user's token without push access
                roles[repository] = False
                return None
            except NotFound:  # a stranger gets an answer, so this is a 404 that may pass, or nobody's name
                return None
        return roles[key]

    def _has_role(self, repository: str, user: str) -> bool:
        found = self._http.request("GET", f"/repos/{repository}/collaborators/{quote(user, safe='')}/permission")
        # The triage role has the permission `read`, and a custom role has a name of its own.
        rights = (found.get("user") or {}).get("permissions") or {}
        has_role = found.get("permission") in ("admin", "write") or found.get("role_name") in ("triage", "maintain")
        return has_role or rights.get("triage") is True

    def issue(self, ref: IssueRef) -> Json:
        found = dict(self._http.request("GET", _path(ref)))
        home = str(repository_in(found) or ref.repository).lower()
        if home != ref.repository.lower() and home != self.repository(ref.repository)["full_name"].lower():
            raise IssueGone(f"The issue was transferred to {repository_in(found)}.")
        return found

    def edits(self, ref: IssueRef) -> Edits:
        return self.graph.edits(ref)

    def issues(self, repository: str, **filters: str) -> Iterator[Json]:
        listed = self._http.pages(f"/repos/{repository}/issues", **filters)
        return (issue for issue in listed if not is_pull_request(issue))

    def comments(self, ref: IssueRef) -> list[Json]:
        return list(self._http.pages(f"{_path(ref)}/comments"))

    def thread(self, ref: IssueRef) -> Json:
        """An issue with all of its comments and, where GraphQL tells it, its `duplicateOf`."""
        if is_pull_request(raw := self.issue(ref)):
            raise IssueGone(f"{ref} is a pull request.")
        if raw.get("state_reason") == "duplicate":
            with suppress(NoGraph, BadQuery, Forbidden):
                raw |= self.graph.threads(ref.repository, [ref.number]).get(ref.number, {})
        return raw | {"comments": self.comments(ref) if raw.get("comments") else []}

    def threads(self, repository: str, numbers: Sequence[int], at_any_cost: bool = False) -> dict[int, Json]:
        """The latest comments of those issues that exist. Without GraphQL each costs a request, if that is allowed."""
        try:
            return self.graph.threads(repository, numbers)
        except (NoGraph, BadQuery, Forbidden):
            if not at_any_cost:
                raise
        found = {}
        for number in numbers:
            with suppress(IssueGone):
                found[number] = {"comments": self.comments(IssueRef(*split_repository(repository), number))}
        return found

    def search_issues(self, repository: str, words: Sequence[str], needs_all: bool) -> list[Json]:
        """One page of the best matches. GitHub takes six plain words at most, with its five operators between them."""
        with self._pacing:
            now = time.monotonic()
            if len(self._searches) == SEARCHES_PER_MINUTE and (wait := self._searches[0] + 60 - now) > 0:
                raise RateLimited(f"This minute's {SEARCHES_PER_MINUTE} searches of GitHub are used up.", wait)
            self._searches.append(now)
        text = " ".join(words) if needs_all else f"( {' OR '.join(words)} )"
        asked = {"q": f"repo:{repository} is:issue {text}", "advanced_search": "true", "per_page": 30}
        found = self._search.request("GET", f"/search/issues?{urlencode(asked)}").get("items", ())
        here = (raw for raw in found if str(repository_in(raw)).lower() == repository.lower())
        return [raw for raw in here if not is_pull_request(raw)]

    def reactions(self, ref: IssueRef, comment_id: int) -> list[Json]:
        return list(self._http.pages(_reactions(ref, comment_id)))

    def events(self, ref: IssueRef) -> list[Json]:
        return list(self._http.pages(f"{_path(ref)}/events"))

    def file(self, repository: str, path: str) -> bytes | None:
        """A file of the default branch, read without a clone."""
        try:
            return base64.b64decode(self._http.request("GET", f"/repos/{repository}/contents/{path}")["content"])
        except NotFound:
            return None

    def timeline(self, ref: IssueRef) -> list[Json]:
        return list(self._http.pages(f"{_path(ref)}/timeline"))

    def blockers(self, ref: IssueRef) -> list[Json]:
        try:
            return list(self._http.pages(f"{_path(ref)}/dependencies/blocked_by"))
        except (Forbidden, Undeliverable):
            return []

    def linked_pulls(self, ref: IssueRef) -> Sequence[int] | None:
        return self.graph.linked_pulls(ref) if self._http.credentials else None

    def may_read_pulls(self, repository: str) -> bool:
        try:
            self._http.request("GET", f"/repos/{repository}/pulls?per_page=1")
        except (Forbidden, NotFound):
            return False
        return True

    def pull_request(self, repository: str, number: int) -> Json:
        return dict(self._http.request("GET", f"/repos/{repository}/pulls/{number}"))

    def wait_to_write(self) -> None:
        if not self._write_seconds:
            return
        with self._pacing:
            now = time.monotonic()
            if len(self._writes) == WRITES_PER_HOUR and (wait := self._writes[0] + 3600 - now) > 0:
                raise RateLimited(f"This hour's {WRITES_PER_HOUR} writes to GitHub are used up.", wait)
            turn = max(now, self._writes[-1] + self._write_seconds) if self._writes else now
            self._writes.append(turn)
        time.sleep(turn - now)

    def comment(self, ref: IssueRef, body: str) -> None:
        self._http.request("POST", f"{_path(ref)}/comments", {"body": body})

    def edit_comment(self, ref: IssueRef, comment_id: int, body: str) -> None:
        try:
            self._http.request("PATCH", f"/repos/{ref.repository}/issues/comments/{comment_id}", {"body": body})
        except NotFound:
            if any(each["id"] == comment_id for each in self.comments(ref)):
                raise
            self.comment(ref, body)

    def add_labels(self, ref: IssueRef, names: Sequence[str]) -> None:
        self._http.request("POST", f"{_path(ref)}/labels", {"labels": list(names)})

    def suggest_labels(self, ref: IssueRef, reasons: Mapping[str, str]) -> None:
        labels = [{"name": name, "rationale": why, "suggest": True} for name, why in reasons.items()]
        self._http.request("POST", f"{_path(ref)}/labels", {"labels": labels})

    def set_type(self, ref: IssueRef, name: str, suggest: bool) -> None:
        answer = self._http.request(
            "PATCH", _path(ref), {"type": {"value": name, "suggest": True} if suggest else name}
        )
        if not (suggest or answer.get("type")):
            raise Undeliverable(f"GitHub did not set the type {name}. That needs push access, and a type of that name.")

    def remove_label(self, ref: IssueRef, name: str) -> None:
        # PyGithub's own method leaves the slash in effort/small unescaped.
        try:
            self._http.request("DELETE", f"{_path(ref)}/labels/{quote(name, safe='')}")
        except NotFound:
            if has_label((each["name"] for each in self.issue(ref)["labels"]), name):
                raise

    def close(self, ref: IssueRef, duplicate_of: int) -> None:
        change: Json = {"state": "closed", "state_reason": "duplicate" if duplicate_of else "not_planned"}
        if duplicate_of and (id := self.issue(replace(ref, number=duplicate_of)).get("id")):
            change["duplicate_issue_id"] = id
        self._http.request("PATCH", _path(ref), change)

    def react(self, ref: IssueRef, comment_id: int, reaction: str) -> None:
        try:
            self._http.request("POST", _reactions(ref, comment_id), {"content": reaction})
        except NotFound:
            raise Undeliverable("GitHub does not find the comment.") from None

    def unreact(self, ref: IssueRef, reaction_id: int) -> None:
        with suppress(NotFound):
            self._http.request("DELETE", f"{_reactions(ref, 0)}/{reaction_id}")


def _path(ref: IssueRef) -> str:
    return f"/repos/{ref.repository}/issues/{ref.number}"


def _reactions(ref: IssueRef, comment_id: int) -> str:
    return (f"/repos/{ref.repository}/issues/comments/{comment_id}" if comment_id else _path(ref)) + "/reactions"
