"""Links to a file at some revision, and where their lines are today."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from caretaker.repo.checkout import Checkout
from caretaker.repo.git import LOCAL_ONLY, GitError, git
from caretaker.repo.history import History
from caretaker.repo.log import PLAIN_DIFF

URL = re.compile(r"https?://[^\s<>\"'`)\]]{1,2000}+")
_LINK = re.compile(
    r"https?://[^/]+/[^/]+/[^/]+/(?:blob|blame|tree)/([^#?]+)[^#]*(?:#L(\d{1,7})(?:C\d+)?(?:-L(\d{1,7}))?)?"
)
_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_MOST, _MOST_TRACED = 300, 8


class Then(NamedTuple):
    """The linked lines at the link's own revision."""

    revision: str
    path: str
    start: int
    lines: list[str]
    are_the_same: bool


class Permalink(NamedTuple):
    path: str
    line: int | None
    """Both are today's."""
    then: Then | None = None


def permalinks(checkout: Checkout, text: str) -> Iterator[Permalink]:
    history = History(checkout)
    links = filter(None, map(_LINK.match, list(dict.fromkeys(URL.findall(text)))[:_MOST]))
    for number, link in enumerate(links):
        # A branch's name may hold slashes, so the path could start after any of them.
        parts = unquote(link[1]).rstrip(".,;:").split("/")
        splits = [("/".join(parts[:at]), "/".join(parts[at:])) for at in range(1, min(len(parts), 4))]
        start = int(link[2] or 0)
        plain = (Permalink(path, start or None) for _, path in splits if path in checkout.files)
        traced = (_trace(history, *each, start, int(link[3] or start)) for each in splits if number < _MOST_TRACED)
        if found := next(filter(None, traced), None) or next(plain, None):
            yield found


def _trace(history: History, revision: str, path: str, start: int, end: int) -> Permalink | None:
    """None unless the revision is a commit or a tag that the checkout may know of."""
    checkout = history.checkout
    if not (path.isprintable() and re.search(r"\d", revision)) or {"", ".", ".."} & set(path.split("/")):
        return None
    sha = history.resolve(revision) or (tag.commit if (tag := history.tags.get(revision)) else None)
    if not (sha and (today := history.name_today(path))):
        return None
    with suppress(GitError):
        [old] = history.texts(path, [f"{sha}:{path}"])
        if not (start and old and (lines := old.split("\n")[start - 1 : max(start, end)])):
            return Permalink(today, None)
        versions = (f"{sha}:{path}", f"{checkout.commit}:{today}")
        line = _moved(start, git(checkout.root, "diff", *PLAIN_DIFF, "--unified=0", *versions, env=LOCAL_ONLY))
        now, wanted = [each.strip() for each in checkout.read(today).split("\n")], [each.strip() for each in lines]
        if now[line - 1 : line] != wanted[:1] and now.count(wanted[0]) == 1:
            line = now.index(wanted[0]) + 1
        are_the_same = now[line - 1 : line - 1 + len(lines)] == wanted
        return Permalink(
            today, line, Then(revision[:12] if sha.startswith(revision) else revision, path, start, lines, are_the_same)
        )
    return None


def _moved(line: int, patch: str) -> int:
    """Where a line is after the patch. One that it replaced is at the start of what took its place."""
    shift = 0
    for hunk in _HUNK.findall(patch):
        old, removed, new, added = (int(each or 1) for each in hunk)
        if line < old + (not removed):
            break
        if line < old + removed:
            return max(new, 1)
        shift += added - removed
    return line + shift
