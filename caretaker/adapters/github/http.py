"""Requests to GitHub through PyGithub, with its unsafe defaults off and its errors put in our terms."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import urlsplit

import requests
from github import Auth, Github, GithubException
from github.Requester import Requester
from jwt import PyJWTError
from urllib3 import Retry

from caretaker.domain.errors import (
    CaretakerError,
    IssueClosed,
    IssueGone,
    NotFound,
    RateLimited,
    SetupError,
    Unavailable,
    Undeliverable,
)

# Later versions drop fields that are read here, such as merge_commit_sha.
_API_VERSION = "2022-11-28"
_REDIRECTS = (301, 302, 303, 307, 308)
_MOVED_TO = re.compile(r".*?(/repos(?:itories)?/.*)")
_REPOSITORY = re.compile(r"/repos/[^/]+/[^/?]+")
_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')


@dataclass(frozen=True)
class App:
    """The credentials of a GitHub App's installation."""

    id: str
    private_key: str
    installation_id: int


class _Moved(IssueGone):
    def __init__(self, target: str) -> None:
        super().__init__("The issue was transferred.")
        self.target = target


class Forbidden(SetupError):
    """The credentials lack a permission."""


class _Detour(Exception):
    """A redirect that is not GitHub's, such as to a sign-in page."""


class _NoRetryNoRedirect(Retry):
    """Turns off retries, which would repeat a POST, and redirects, which may lead into another repository."""

    def increment(self, method: str | None = None, url: str | None = None, *args: Any, **kwargs: Any) -> Self:
        if response := kwargs.get("response"):
            target = urlsplit(response.headers.get("Location", "")).path
            response.close()
            moved = _MOVED_TO.match(target)
            if response.status in (302, 303) or target == urlsplit(url or "").path or not moved:
                raise _Detour
            raise _Moved(moved[1])
        return super().increment(method, url, *args, **kwargs)


class Connection:
    """A way to one GitHub server with one set of credentials, which threads can share."""

    def __init__(self, api_url: str, credentials: str | App | None, timeout: float) -> None:
        self.credentials = credentials
        self.api_url = api_url
        self._timeout = timeout
        self._per_thread = threading.local()
        self._limited_until = 0.0
        self.clock_ahead: float | None = None
        """How far GitHub's clock is at least ahead of `time.monotonic`, by the date on its last answer."""
        self._renamed: dict[str, str] = {}
        """Where GitHub now keeps each renamed repository, by its old path."""

    def request(self, verb: str, path: str, body: object = None, accept: str | None = None) -> Any:
        return self._ask(verb, path, None, body, accept)[1]

    def request_as_app(self, path: str) -> Any:
        assert isinstance(self.credentials, App)
        auth = Auth.AppAuth(self.credentials.id, self.credentials.private_key)
        return self._exchange(self._connect(auth), "GET", path, None, None)[1]

    def pages(self, path: str, accept: str | None = None, /, **filters: str) -> Iterator[Any]:
        parameters: dict[str, str] | None = {"per_page": "100", **filters}
        while True:
            headers, page = self._ask("GET", path, parameters, None, accept)
            if not isinstance(page, list):
                raise self._not_github(f"GET {path}")
            yield from page
            if not (following := _NEXT_PAGE.search(headers.get("link", ""))):
                return
            path, parameters = following[1], None

    def token(self) -> str | None:
        auth = self._requester().auth
        return auth.token if auth else None

    def _ask(self, verb: str, path: str, *details: Any) -> tuple[dict[str, Any], Any]:
        """Make a request, following a renamed repository but never a transferred issue."""
        home = match[0] if (match := _REPOSITORY.match(path)) else ""

        def exchange() -> tuple[dict[str, Any], Any]:
            place = self._renamed.get(home, home) + path.removeprefix(home)
            return self._exchange(self._requester(), verb, place, *details)

        try:
            return exchange()
        except NotFound:
            pass  # GitHub's replicas lag, and a request that got a 404 did nothing, so it is safe to repeat
        except _Moved:
            if not (home and self._follow_rename(home)):
                raise
        return exchange()

    def _follow_rename(self, home: str) -> bool:
        """Whether the repository was renamed. Then it redirects itself, while after a transfer only the issue does."""
        try:
            self._exchange(self._requester(), "GET", home, None, None)
        except _Moved as moved:
            self._renamed[home] = moved.target
        return home in self._renamed

    def _requester(self) -> Requester:
        """This thread's own requester, because PyGithub's keeps the request in progress on itself."""
        if not hasattr(self._per_thread, "requester"):
            auth: Auth.Auth | None = None
            if isinstance(app := self.credentials, App):
                auth = Auth.AppAuth(app.id, app.private_key).get_installation_auth(app.installation_id)
            elif isinstance(self.credentials, str):
                auth = Auth.Token(self.credentials)
            self._per_thread.requester = self._connect(auth)
        requester: Requester = self._per_thread.requester
        if isinstance(requester.auth, Auth.AppInstallationAuth):
            # Fetched apart, so that a 404 for the installation is not taken for a deleted issue.
            try:
                with self._explained("the App's token"):
                    token = requester.auth.token
            except Undeliverable:
                raise SetupError("GitHub has no such installation. Check GH_APP_ID and GH_INSTALLATION_ID.") from None
            if not token:
                del self._per_thread.requester  # or PyGithub would keep that answer
                raise self._not_github("the App's token")
        return requester

    def _connect(self, auth: Auth.Auth | None) -> Requester:
        return Github(
            auth=auth,
            base_url=self.api_url,
            api_version=_API_VERSION,
            timeout=max(int(self._timeout), 1),
            retry=_NoRetryNoRedirect(
                total=0, status_forcelist=_REDIRECTS, allowed_methods=None, respect_retry_after_header=False
            ),
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def _exchange(
        self,
        requester: Requester,
        verb: str,
        path: str,
        parameters: dict[str, str] | None,
        body: object,
        accept: str | None = None,
    ) -> tuple[dict[str, Any], Any]:
        asked = {"Accept": accept} if accept else None
        with self._explained(f"{verb} {path}"):
            headers, data = requester.requestJsonAndCheck(verb, path, parameters, asked, body)
        with suppress(KeyError, ValueError):
            self.clock_ahead = parsedate_to_datetime(headers["date"]).timestamp() - time.monotonic()
        # Only a write may be answered with nothing.
        if not (_is_json(data) or (data is None and verb != "GET")):
            raise self._not_github(f"{verb} {path}")
        return headers, data

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        if (wait := self._limited_until - time.time()) > 0:
            raise RateLimited(f"GitHub's rate limit lasts another {wait:.0f} s.", wait)
        try:
            yield
        except requests.RequestException as error:
            raise Unavailable(f"{self.api_url} did not answer ({what}: {type(error).__name__}).") from None
        except GithubException as error:
            raise self._explain(error, what) from None
        except PyJWTError:
            raise SetupError("GH_PRIVATE_KEY is not a private key. Give it the whole of the App's .pem file.") from None
        except (ValueError, _Detour):
            raise self._not_github(what) from None

    def _not_github(self, what: str) -> Unavailable:
        cure = "Check GITHUB_API_URL, and any proxy or sign-in page on the way."
        return Unavailable(f"{self.api_url} did not answer {what} with JSON from GitHub's API. {cure}")

    def _explain(self, error: GithubException, what: str) -> CaretakerError:
        status, headers = error.status, error.headers or {}
        message = str(error.data.get("message", "") if isinstance(error.data, dict) else "")[:200].rstrip(".")
        is_spent = headers.get("x-ratelimit-remaining") == "0"
        is_limited = status == 403 and (is_spent or "retry-after" in headers or "rate limit" in message.lower())
        if status == 429 or is_limited or (status == 422 and _is_throttled(error.data)):
            wait = 60.0
            if headers.get("retry-after", "").isdigit():
                wait = int(headers["retry-after"])
            elif is_spent and "x-ratelimit-reset" in headers:
                wait = max(float(headers["x-ratelimit-reset"]) - time.time(), 1)
            self._limited_until = time.time() + wait
            advice = "" if self.credentials else " Set GITHUB_TOKEN for a higher one."
            return RateLimited(f"GitHub's rate limit lasts another {wait:.0f} s.{advice}", wait)
        if status < 500 and not _is_json(error.data):  # a proxy's 404 must not end an issue's actions
            return self._not_github(f"{what} ({status})")
        if status == 404:
            return NotFound(f"Not found ({what}): it was deleted, is misspelt, or is private to GITHUB_TOKEN.")
        if status == 410:
            return IssueGone(f"The issue was deleted ({what}).")
        if status == 403 and re.search("locked|archived", message, re.IGNORECASE):
            return (IssueClosed if "is locked" in message else IssueGone)(f"{message}.")
        if status == 401:
            return SetupError(f"GitHub refused the credentials ({message}). Check GITHUB_TOKEN, or the GH_* variables.")
        if status == 403:
            return Forbidden(f"GitHub refused {what} ({message}). Give the token read and write access to issues.")
        if status == 422:
            return Undeliverable(f"GitHub rejected {what}: {message}.")
        return Unavailable(f"GitHub answered {what} with {status}.")


def _is_json(data: object) -> bool:
    """Whether the answer was JSON. PyGithub hands over any other text as {"data": text}."""
    return isinstance(data, list) or (isinstance(data, dict) and not isinstance(data.get("data"), str))


def _is_throttled(data: object) -> bool:
    """Whether a 422 is from GitHub's guard against spam, which lets the same request pass later."""
    errors = data.get("errors") if isinstance(data, dict) else None
    codes = [each.get("code") for each in errors if isinstance(each, dict)] if isinstance(errors, list) else []
    return "abuse" in codes or "submitted too quickly" in str(data)
