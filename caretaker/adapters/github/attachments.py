"""Download an issue's uploads from GitHub. No error and no log line names an address, since it may be signed."""

import html
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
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
    """A file that GitHub refused, and may give to somebody who is signed in."""


def download(
    server_url: str, api: Connection | None, issue: Issue, links: Sequence[str], seconds: float
) -> list[bytes | InputError]:
    """Each link's file, or why there is none. `api` has credentials for this server."""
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


@dataclass
class Downloads:
    server_url: str
    api: Connection | None
    issue: Issue
    deadline: float

    def outcome(self, link: str) -> bytes | InputError:
        try:
            for url, token in self._ways_to(link):
                with suppress(Withheld):
                    return self._follow(url, token)
            return InputError("GitHub does not give it out")
        except InputError as error:
            return error
        except (CaretakerError, OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            return InputError(f"the download failed with {type(error).__name__}")

    def _ways_to(self, link: str) -> Iterator[tuple[str, str | None]]:
        yield link, None
        if not self.api or not self.issue.ref.number:
            return
        if uuid := re.search(UUID, urlsplit(link).path):
            signed = (each for each in self._rendered_links if each != link and uuid[0] in urlsplit(each).path)
            if url := next(signed, None):
                yield url, None
        # Or anybody could have a private repository's file read out on a public issue.
        if self._is_private:
            yield link, self.api.token()

    @lazy
    def _rendered_links(self) -> list[str]:
        """The issue's links as GitHub renders them, which signs those of private images."""
        assert self.api
        path = f"/repos/{self.issue.ref.repository}/issues/{self.issue.ref.number}"
        texts = [self.api.request("GET", path, accept=_WITH_HTML)]
        if self.issue.replies:
            texts += self.api.pages(f"{path}/comments", _WITH_HTML)
        links = (html.unescape(link) for text in texts for link in links_in(text.get("body_html") or ""))
        return [link for link in links if is_upload(link, self.server_url) and urlsplit(link).query]

    @lazy
    def _is_private(self) -> bool:
        assert self.api
        return bool(self.api.request("GET", f"/repos/{self.issue.ref.repository}").get("private"))

    def _follow(self, url: str, token: str | None) -> bytes:
        for _ in range(MAX_REDIRECTS + 1):
            is_on_server = urlsplit(url).netloc.lower() == urlsplit(self.server_url).netloc.lower()
            if not is_upload(url, self.server_url):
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
        """Send one request through the adapter: a session adds passwords from .netrc and reads a redirect's body."""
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
        if (left := self.deadline - time.monotonic()) <= 0:
            raise InputError(_TOO_SLOW)
        return left
