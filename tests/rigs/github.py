"""One stateful GitHub: issues, comments, labels and their events, App tokens, git over HTTP, and faults."""

import base64
import itertools
import os
import random
import re
import subprocess
import threading
import time
import zlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote, urlencode

import jwt

from caretaker.domain.text.marker import without_marker
from tests.rigs import github_fixes
from tests.rigs.coding_agents import CodingAgents
from tests.rigs.http import Response, Server

TOKEN, APP_TOKEN, ACTIONS_TOKEN = "test-personal-token", "test-installation-token", "test-actions-token"
MAINTAINER, APP, ACTIONS = "maintainer", "caretaker[bot]", "github-actions[bot]"
_ACCOUNTS = {TOKEN: MAINTAINER, APP_TOKEN: APP, ACTIONS_TOKEN: ACTIONS}
_ISSUE = r"/repos/([^/]+/[^/]+)/issues/(\d+)"


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def refusal(status, message="Failed", **headers):
    return Response(status, {"message": message}, {name.replace("_", "-"): value for name, value in headers.items()})


def said(issue):
    return [without_marker(comment) for comment in issue.bot_comments]


def _rights(role):
    """Any other name is a custom role that builds on triage."""
    return {"triage": role != "read", "push": role in ("write", "maintain", "admin")}


def _open(issues):
    return sum(each.state == "open" for each in issues)


@dataclass
class Issue:
    github: "FakeGitHub"
    repository: str
    number: int
    title: str
    body: str
    author: str = "reporter"
    state: str = "open"
    locked: bool = False
    deleted: bool = False
    moved_to: "Issue | None" = None
    created_at: str = field(default_factory=now)
    updated_at: str = field(default_factory=now)
    closed_at: str | None = None
    edited_at: str | None = None
    state_reason: str | None = None
    duplicate_of: "Issue | None" = None
    association: str = "NONE"
    type: str | None = None
    assignees: list = field(default_factory=list)
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    events: list = field(default_factory=list)
    suggestions: list = field(default_factory=list)
    edits: list = field(default_factory=list)
    blocked_by: list = field(default_factory=list)
    blocking: list = field(default_factory=list)
    sub_issues: list = field(default_factory=list)
    linked_pulls: list = field(default_factory=list)

    @property
    def path(self):
        return f"/repos/{self.repository}/issues/{self.number}"

    @property
    def id(self):
        return zlib.crc32(self.path.encode())

    @property
    def json(self):
        names = (
            "id",
            "number",
            "title",
            "body",
            "state",
            "locked",
            "created_at",
            "updated_at",
            "closed_at",
            "state_reason",
        )
        done = len(self.sub_issues) - _open(self.sub_issues)
        return {name: getattr(self, name) for name in names} | {
            "issue_dependencies_summary": {
                "blocked_by": _open(self.blocked_by),
                "total_blocked_by": len(self.blocked_by),
                "blocking": _open(self.blocking),
                "total_blocking": len(self.blocking),
            },
            "sub_issues_summary": {
                "total": len(self.sub_issues),
                "completed": done,
                "percent_completed": 100 * done // max(len(self.sub_issues), 1),
            },
            "url": self.github.api + self.path,
            "html_url": f"{self.github.url}/{self.repository}/issues/{self.number}",
            "user": user(self.author),
            "labels": [{"name": name} for name in self.labels],
            "author_association": self.association,
            "type": self.type and {"name": self.type},
            "assignees": [user(login) for login in self.assignees],
            "comments": len(self.comments),
            "closed_by": next((e["actor"] for e in reversed(self.events) if e["event"] == "closed"), None),
        }

    @property
    def bot_comments(self):
        return [
            each["body"]
            for each in self.comments
            if each["user"]["login"] in _ACCOUNTS.values() and "<!--" in each["body"]
        ]

    def say(self, body, login="reporter", association="NONE"):
        self.updated_at = now()
        comment = {"id": next(self.github.ids), "body": body, "user": user(login), "author_association": association}
        comment |= {
            "created_at": now(),
            "updated_at": now(),
            "issue_url": self.github.api + self.path,
            "reactions": {"eyes": 0},
        }
        self.comments.append(comment)
        return comment

    def edit(self, body, login=None):
        self.body, self.updated_at, self.edited_at = body, now(), now()
        self.edits.append({"created_at": now(), "login": login or self.author})

    def edit_comment(self, comment, body, login):
        """A second later, or the edit would not show."""
        last = datetime.fromisoformat(max(comment["updated_at"], self.updated_at))
        later = f"{last + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"
        before, self.updated_at = comment["body"], max(later, now())
        comment.update(body=body, updated_at=self.updated_at)
        self.github.editors[comment["id"]] = login
        return self.delivery("edited", comment, login, changes={"body": {"from": before}})

    def depend_on(self, blocker):
        self.blocked_by.append(blocker)
        blocker.blocking.append(self)

    def rename(self, title):
        self.title, self.updated_at = title, now()
        self._happened("renamed", self.author)

    def grow_older(self, minutes=1):
        """Put all that has happened back, since GitHub's times are whole seconds."""

        def earlier(time):
            return time and f"{datetime.fromisoformat(time) - timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"

        self.edited_at = earlier(self.edited_at)
        reactions = (self.github.reactions.get(each, ()) for each in (self.path, *(c["id"] for c in self.comments)))
        for item in itertools.chain(self.comments, self.events, self.edits, *reactions):
            item.update({name: earlier(item[name]) for name in ("created_at", "updated_at") if name in item})

    def set_label(self, name, present=True, login=MAINTAINER):
        name = self.github.spelling(name, self.labels)
        if (name in self.labels) != present:
            (self.labels.append if present else self.labels.remove)(name)
            self.updated_at = now()
            self._happened("labeled" if present else "unlabeled", login, label={"name": name})

    def set_state(self, state, login=MAINTAINER):
        self.state, self.updated_at, self.closed_at = state, now(), now() if state == "closed" else None
        self._happened("closed" if state == "closed" else "reopened", login)

    def set_type(self, name, login=MAINTAINER):
        self.type = name
        self._happened("issue_type_added" if name else "issue_type_removed", login)

    def _happened(self, event, login, **details):
        self.events.append(
            {"event": event, "actor": user(login), "id": next(self.github.ids), "created_at": now()} | details
        )

    def delivery(self, action="opened", comment=None, sender=None, **more):
        """The webhook's event name and body."""
        repository = {"id": self.github.id_of(self.repository), "full_name": self.repository}
        body = {"action": action, "issue": self.json, "repository": repository} | more
        if comment:
            return "issue_comment", body | {"comment": comment, "sender": user(sender) if sender else comment["user"]}
        if "label" in more:
            body["label"] = {"name": self.github.spelling(more["label"]["name"])}
        return "issues", body | {"sender": user(sender or self.author)}


class FakeGitHub(Server):
    """Laid out as Enterprise is, with the API under /api/v3."""

    def __init__(self, git_root=None, failure_rate=0.0):
        super().__init__()
        self.api, self.git_root, self.failure_rate = f"{self.url}/api/v3", git_root, failure_rate
        self.issues, self.pulls, self.reactions = {}, {}, {}
        self.roles = {MAINTAINER: "admin"}
        self.label_names, self.descriptions, self.types = [], {}, []
        self.agents = CodingAgents(self)
        self.closers, self.points = {}, 0
        self.editors, self.renamed = {}, {}
        self.not_found_rate, self.is_hidden = 0.0, False
        self.public = set()
        self.app_key = None
        self.app_rights = {"issues": "write"}
        self.page_size = 100
        self.requests, self.searches = [], []
        self.fetches = 0
        self.ids = itertools.count(1000)
        self._spellings = {}
        self._faults = []
        self._lock = threading.RLock()
        self._random = random.Random(1)

    @property
    def environment(self):
        return {"GITHUB_TOKEN": TOKEN, "GITHUB_SERVER_URL": self.url, "CARETAKER_WRITE_SECONDS": "0"}

    @property
    def writes(self):
        return [(method, path) for method, path in self.requests if method != "GET" and "/repos/" in path]

    def open(self, title, body, repository="acme/shop", number=None, **facts):
        number = number or 1 + max((n for name, n in self.issues if name == repository.lower()), default=0)
        issue = self.issues[repository.lower(), number] = Issue(self, repository, number, title, body, **facts)
        issue.labels = [self.spelling(name) for name in issue.labels]
        return issue

    def spelling(self, label, on_issue=()):
        """A label's name in the letter case that it was created with. Its first use creates it."""
        known = next((name for name in (*on_issue, *self.label_names) if name.lower() == label.lower()), None)
        if known:
            self._spellings[label.lower()] = known
        return self._spellings.setdefault(label.lower(), label)

    def id_of(self, repository):
        first = next((old for old, new in self.renamed.items() if new == repository.lower()), repository.lower())
        return zlib.crc32(first.encode())

    def rename(self, old, new):
        with self._lock:
            self.renamed[old] = new
            for repository, number in [key for key in self.issues if key[0] == old]:
                issue = self.issues[new, number] = self.issues.pop((repository, number))
                before, issue.repository = issue.path, new
                self.reactions[issue.path] = self.reactions.pop(before, [])
            Path(self.git_root, new).symlink_to(Path(self.git_root, old))

    def fault(self, method, pattern, effect, times=1):
        """`effect` is a Response, or a function of a callable that handles the request as usual."""
        self._faults += [(method, pattern, effect)] * times

    def handle(self, request):
        if ".git/" in request.path:
            self.fetches += 1
            return self._git(request)
        request.path = request.path.removeprefix("/api/v3")
        with self._lock:
            self.requests.append((request.method, request.path))
            fault = next((f for f in self._faults if f[0] == request.method and re.search(f[1], request.path)), None)
            if fault:
                self._faults.remove(fault)
            luck = self._random.random()
        if fault:
            return fault[2] if isinstance(fault[2], Response) else fault[2](lambda: self._route(request))
        if luck < self.failure_rate:
            # Half of the failures come after the request has taken effect.
            if luck < self.failure_rate / 2:
                self._route(request)
            return refusal(502)
        if luck > 1 - self.not_found_rate or (self.is_hidden and request.path.startswith("/repos")):
            return refusal(404, "Not Found")
        return self._route(request)

    def _route(self, request):
        token = request.headers.get("Authorization", "").rpartition(" ")[2]
        if request.path.startswith("/app"):
            return self._app(request, token)
        login = _ACCOUNTS.get(token)
        if not login and (token or request.method != "GET"):
            return refusal(401, "Bad credentials")
        if request.path == "/user":
            return Response(200, user(login)) if login == MAINTAINER else refusal(403, "Resource not accessible")
        with self._lock:
            for old, new in self.renamed.items():
                by_id = f"/repositories/{self.id_of(new)}"
                if f"{request.path.lower()}/".startswith(f"/repos/{old}/"):
                    target = self.api + by_id + request.path[len(f"/repos/{old}") :]
                    return refusal(301 if request.method == "GET" else 307, "Moved Permanently", Location=target)
                request = replace(request, path=request.path.replace(by_id, f"/repos/{new}"))
            if response := self.agents.route(request, login) or github_fixes.route(self, request, login):
                return response
            if request.path == "/search/issues":
                return self._search(request.query["q"], int(request.query.get("per_page", 30)))
            if match := re.fullmatch(_ISSUE + "(.*)", request.path):
                return self._issue(request, login, self.issues.get((match[1].lower(), int(match[2]))), match[3])
            match = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", request.path)
            return self._repository(request, login, match[1].lower(), match[2]) if match else refusal(404)

    def _search(self, query, most):
        """Whole words in the title, the body or a comment. GitHub refuses a long query, or one with many operators."""
        self.searches.append(query)
        text = re.sub(r"\w+:\S+", "", query)
        if len(text) > 256 or len(re.findall(r"\b(?:AND|OR|NOT)\b", text)) > 5:
            return refusal(422, "Validation Failed")
        words, needs = set(re.findall(r"\w+", text.replace(" OR ", " ").lower())), any if " OR " in text else all

        def matches(issue):
            said = " ".join([issue.title, issue.body, *(each["body"] for each in issue.comments)]).lower()
            return needs(word in re.findall(r"\w+", said) for word in words)

        names = re.findall(r"repo:(\S+)", query.lower())
        found = [each.json for (name, _), each in self.issues.items() if name in names and matches(each)]
        return Response(200, {"total_count": len(found), "items": found[:most]})

    def _app(self, request, token):
        try:
            jwt.decode(token, self.app_key, ["RS256"])
        except (jwt.PyJWTError, TypeError):
            return refusal(401, "A JSON web token could not be decoded")
        if request.path == "/app":
            return Response(200, {"slug": APP.removesuffix("[bot]")})
        if request.path == "/app/installations/7/access_tokens":
            expires = f"{datetime.fromtimestamp(time.time() + 3600, UTC):%Y-%m-%dT%H:%M:%SZ}"
            return Response(201, {"token": APP_TOKEN, "expires_at": expires})
        return Response(200, {"permissions": self.app_rights}) if request.path.endswith("/7") else refusal(404)

    def _issue(self, request, login, issue, rest):
        if issue is None or issue.deleted:
            return refusal(404, "Not Found") if issue is None else refusal(410, "This issue was deleted")
        if issue.moved_to:
            return refusal(301, "Moved Permanently", Location=self.api + issue.moved_to.path + rest)
        match request.method, rest:
            case "GET", "":
                return Response(200, issue.json)
            case "PATCH", "":
                if request.json.get("state", issue.state) != issue.state:
                    issue.set_state(request.json["state"], login)
                    issue.state_reason, original = (
                        request.json.get("state_reason"),
                        request.json.get("duplicate_issue_id"),
                    )
                    issue.duplicate_of = next((each for each in self.issues.values() if each.id == original), None)
                if isinstance(wanted := request.json.get("type"), dict):
                    issue.suggestions.append(wanted)
                elif wanted in self.types:
                    issue.set_type(wanted, login)
                return Response(200, issue.json)
            case _, "/reactions":
                return self._reactions(request, login, issue.path)
            case "DELETE", _ if rest.startswith("/reactions/"):
                self.reactions[issue.path] = [e for e in self.reactions[issue.path] if f"/reactions/{e['id']}" != rest]
                return Response(204, b"")
            case "GET", "/comments":
                return self._page(request, issue.comments)
            case "GET", "/dependencies/blocked_by":
                return self._page(request, [each.json for each in issue.blocked_by])
            case "GET", "/events" | "/timeline":
                return self._page(request, issue.events)
            case "POST", "/comments":
                if issue.locked:
                    return refusal(403, "Unable to create comment because issue is locked.")
                body = request.json["body"]
                return Response(201, issue.say(body, login, "OWNER")) if len(body) <= 65536 else refusal(422)
            case "POST", "/labels" if any(isinstance(each, dict) for each in request.json["labels"]):
                issue.suggestions += [each | {"name": self.spelling(each["name"])} for each in request.json["labels"]]
                return Response(200, issue.json["labels"])
            case "POST", "/labels":
                if any(len(name) > 50 for name in request.json["labels"]):
                    return refusal(422, "Validation Failed")
                for name in request.json["labels"] or list(issue.labels):
                    issue.set_label(name, bool(request.json["labels"]), login)
                return Response(200, issue.json["labels"])
            case "DELETE", _ if rest.count("/") == 2:
                if (name := self.spelling(unquote(rest.rpartition("/")[2]), issue.labels)) in issue.labels:
                    issue.set_label(name, False, login)
                    return Response(200, issue.json["labels"])
        return refusal(404, "Not Found")

    def _repository(self, request, login, name, rest):
        issues = [each for (repository, _), each in self.issues.items() if repository == name and not each.deleted]
        since, state = request.query.get("since", ""), request.query.get("state", "open")
        if rest == "":
            rights = _rights(self.roles.get(login, "read"))
            names = {
                "id": self.id_of(name),
                "full_name": name,
                "default_branch": "trunk",
                "private": name not in self.public,
            }
            return Response(200, names | {"permissions": rights})
        if rest == "/labels":
            return self._page(request, [{"name": n, "description": self.descriptions.get(n)} for n in self.label_names])
        if rest == "/issue-types" and self.types:
            return Response(200, [each if isinstance(each, dict) else {"name": each} for each in self.types])
        if rest == "/issues/events":
            events = [event | {"issue": {"number": each.number}} for each in issues for event in each.events]
            return self._page(request, sorted(events, key=lambda event: -event["id"]))
        if rest == "/issues":
            listed = [each.json for each in reversed(issues) if state in ("all", each.state)]
            return self._page(
                request, [each for each in [*listed, *self.pulls.values()] if each["updated_at"] >= since]
            )
        if rest == "/pulls":
            return self._page(request, list(self.pulls.values()))
        if match := re.fullmatch(r"/pulls/(\d+)", rest):
            return Response(200, self.pulls[int(match[1])])
        if match := re.fullmatch(r"/collaborators/([^/]+)/permission", rest):
            if not login or (login == MAINTAINER and not _rights(self.roles[login])["push"]):
                return refusal(403 if login else 401, "Must have push access to view collaborator permission.")
            rights = _rights(role := self.roles.get(match[1], "read"))
            base = "admin" if role == "admin" else "write" if rights["push"] else "read"
            return Response(200, {"permission": base, "role_name": role, "user": {"permissions": rights}})
        if (match := re.fullmatch(r"/issues/comments/(\d+)", rest)) and request.method == "PATCH":
            comment = next((c for each in issues for c in each.comments if c["id"] == int(match[1])), None)
            if comment and len(request.json["body"]) <= 65536:
                comment.update(body=request.json["body"], updated_at=now())
                return Response(200, comment)
        if match := re.fullmatch(r"/issues/comments/(\d+)/reactions", rest):
            comment = next((c for each in issues for c in each.comments if c["id"] == int(match[1])), None)
            return self._reactions(request, login, comment["id"], comment.get("reactions")) if comment else refusal(404)
        if rest.startswith("/contents/") and (file := Path(self.git_root or "", name, rest[10:])).is_file():
            return Response(200, {"encoding": "base64", "content": base64.encodebytes(file.read_bytes()).decode()})
        return refusal(404, "Not Found")

    def _reactions(self, request, login, subject, counts=None):
        reactions = self.reactions.setdefault(subject, [])
        if request.method == "GET":
            return self._page(request, reactions)
        new = request.json | {"user": user(login)}
        if not any(each.items() >= new.items() for each in reactions):
            reactions.append(new | {"id": next(self.ids), "created_at": now()})
            if counts is not None:
                counts[new["content"]] = counts.get(new["content"], 0) + 1
        return Response(200, {})

    def _page(self, request, items):
        size, page = min(int(request.query.get("per_page", 30)), self.page_size), int(request.query.get("page", 1))
        following = f'<{self.api}{request.path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        return Response(
            200, items[(page - 1) * size : page * size], {"Link": following} if page * size < len(items) else {}
        )

    def _git(self, request):
        """Every repository is private."""
        credentials = base64.b64decode(request.headers.get("Authorization", "").rpartition(" ")[2]).decode()
        if credentials.rpartition(":")[2] not in _ACCOUNTS:
            return refusal(401, "Authentication failed")
        variables = {
            "GIT_PROJECT_ROOT": str(self.git_root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": request.path.replace(".git/", "/.git/").lower(),
            "QUERY_STRING": urlencode(request.query),
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, capture_output=True, env=os.environ | variables
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Response(int(headers.pop("Status", "200")[:3]), body, headers)
