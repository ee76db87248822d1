"""Download an issue's uploads from GitHub. No error and no log line names an address, since it may be signed."""

import html
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

from caretaker.adapters.github.http import Connection
from caretaker.domain.errors import CaretakerError, InputError
from caretaker.domain.issue.issue import Issue
from caretaker.domain.lazy import lazy
from caretaker.issues.uploads import UUID, is_upload, links_in

MAX_BYTES = 10 * 2**20
MAX_REDIRECTS = 3
SILENT_SECONDS = 8

_THREAD = "attachments"
_WITH_HTML = "application/vnd.github.full+json"
_TOO_SLOW = "the download took too long"

# These log whole addresses and answers when an embedding program turns on debugging.
for _logger in ("urllib3.connection", "urllib3.connectionpool", "github.Requester"):
    logging.getLogger(_logger).addFilter(lambda record: threading.current_thread().name != _THREAD)


class Withheld(InputError):
    """GitHub may give the file to somebody who is signed in."""


def download(
    server_url: str, api: Connection | None, issue: Issue, links: Sequence[str], seconds: float
) -> list[bytes | InputError]:
    """One outcome for each link. `api` has credentials for this server."""
    downloads = Downloads(server_url, api, issue, time.monotonic() + seconds)
    done: list[bytes | InputError] = []

    def work() -> None:
        for link in links:
            done.append(downloads.outcome(link))

    # In a thread, because a socket's timeout bounds neither a name lookup nor headers that trickle in.
    thread = threading.Thread(target=work, name=_THREAD, daemon=True)
    thread.start()
    thread.join(seconds)
    return [*done, *(InputError(_TOO_SLOW) for _ in links)][: len(links)]


class Downloads:
    def __init__(self, server_url: str, api: Connection | None, issue: Issue, deadline: float) -> None:
        self._server_url = server_url
        self._api = api
        self._issue = issue
        self._deadline = deadline

    def outcome(self, link: str) -> bytes | InputError:
        try:
            for url, token in self._ways_to(link):
                try:
                    return self._follow(url, token)
                except Withheld:
                    continue
            return InputError("GitHub does not give it out")
        except InputError as error:
            return error
        except (CaretakerError, OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            return InputError(f"the download failed with {type(error).__name__}")

    def _ways_to(self, link: str) -> Iterator[tuple[str, str | None]]:
        yield link, None
        if not self._api or not self._issue.ref.number:
            return
        if uuid := re.search(UUID, urlsplit(link).path):
            signed = (each for each in self._rendered_links if each != link and uuid[0] in urlsplit(each).path)
            if url := next(signed, None):
                yield url, None
        # Or anybody could have a private repository's file read out on a public issue.
        if self._is_private:
            yield link, self._api.token()

    @lazy
    def _rendered_links(self) -> list[str]:
        """GitHub signs the links of private images when it renders a text."""
        assert self._api
        path = f"/repos/{self._issue.ref.repository}/issues/{self._issue.ref.number}"
        texts = [self._api.request("GET", path, accept=_WITH_HTML)]
        if self._issue.replies:
            texts += self._api.pages(f"{path}/comments", _WITH_HTML)
        links = (html.unescape(link) for text in texts for link in links_in(text.get("body_html") or ""))
        return [link for link in links if is_upload(link, self._server_url) and urlsplit(link).query]

    @lazy
    def _is_private(self) -> bool:
        assert self._api
        return bool(self._api.request("GET", f"/repos/{self._issue.ref.repository}").get("private"))

    def _follow(self, url: str, token: str | None) -> bytes:
        for _ in range(MAX_REDIRECTS + 1):
            is_on_server = urlsplit(url).netloc.lower() == urlsplit(self._server_url).netloc.lower()
            if not is_upload(url, self._server_url):
                # The server's other pages are where it sends those who have not signed in.
                raise Withheld if is_on_server else InputError("it leads to a host that is not allowed")
            with requests.Session() as session, self._get(session, url, token if is_on_server else None) as response:
                if response.status_code == 200:
                    return self._body(response)
                if response.status_code in (401, 403, 404):
                    raise Withheld
                if not response.is_redirect:
                    raise InputError(f"GitHub answered {response.status_code}")
                url, token = urljoin(url, response.headers["Location"]), None
        raise InputError("it redirects too often")

    def _get(self, session: requests.Session, url: str, token: str | None) -> requests.Response:
        """Through the adapter, because a session adds passwords from .netrc and reads a redirect's whole body."""
        headers = {"User-Agent": "caretaker"} | ({"Authorization": f"token {token}"} if token else {})
        request = requests.Request("GET", url, headers).prepare()
        options = session.merge_environment_settings(url, {}, True, None, None)
        return session.get_adapter(url).send(request, timeout=min(self._seconds_left(), SILENT_SECONDS), **options)

    def _body(self, response: requests.Response) -> bytes:
        too_large = InputError(f"it is larger than {MAX_BYTES >> 20} MB")
        if (response.raw.length_remaining or 0) > MAX_BYTES:
            raise too_large
        data = bytearray()
        while piece := response.raw.read1(2**16, decode_content=True):
            self._seconds_left()
            data += piece
            if len(data) > MAX_BYTES:
                raise too_large
        return bytes(data)

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise InputError(_TOO_SLOW)
        return left
