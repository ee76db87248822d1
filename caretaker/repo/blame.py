"""Who last changed some lines, as of a checkout's commit."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from caretaker.disk.files import scratch_folder
from caretaker.domain.text.encoding import to_text
from caretaker.repo.checkout import Checkout
from caretaker.repo.git import LOCAL_ONLY, GitError, git
from caretaker.repo.history import History

_ENTRY = re.compile(
    r"^([0-9a-f]{40,}) \d+ (\d+).*\nauthor (.*)\nauthor-mail (.*)\n((?:[^\t].*\n)*)\t(.*)", re.MULTILINE
)
_FULL_ID = re.compile(r"^[ \t]*([0-9a-f]{64}|[0-9a-f]{40})\b", re.MULTILINE | re.IGNORECASE)
_BOT = re.compile(r"\b(?:ro)?bot\b|_bot\b|^(?:dependabot|renovate|github[ -]actions?|bors)\b", re.IGNORECASE)


class LastChange(NamedTuple):
    sha: str
    author: str
    """Empty for a bot."""


class Blame:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._history = checkout, History(checkout)

    def names(self, lines: Mapping[str, Sequence[int]], seconds: float = 5) -> list[str]:
        """The lines' authors, those with the most first. A file that git cannot blame in time adds none."""
        names = Counter(each.author for each in self.changes(lines, seconds) if each.author)
        return [name for name, _ in names.most_common()]

    def changes(self, lines: Mapping[str, Sequence[int]], seconds: float = 5) -> list[LastChange]:
        """The last change to each line for which git can tell it."""
        if not (self._checkout.commit and lines):
            return []
        deadline, changes = time.monotonic() + seconds, list[LastChange]()
        with suppress(GitError, OSError), scratch_folder() as folder:
            # A bare clone has no file to point git at, and one bad line would make git refuse the whole list.
            listed = self._checkout.read_or_empty(".git-blame-ignore-revs")
            (ignored := Path(folder, "ignored")).write_text("\n".join(_FULL_ID.findall(listed)))
            # The edge of a shallow clone seems to have written every older line.
            root = "--no-root" if self._history.is_shallow else "--root"
            options = (root, "--no-ignore-revs-file", f"--ignore-revs-file={ignored}")
            for path, text in list(self._checkout.read_many(lines)):
                with suppress(GitError):
                    changes += self._in_file(path, text, lines[path], options, deadline - time.monotonic())
        return changes

    def _in_file(
        self, path: str, text: str, numbers: Sequence[int], options: Sequence[str], seconds: float
    ) -> Iterator[LastChange]:
        current, commit = text.removesuffix("\n").split("\n"), str(self._checkout.commit)
        ranges = [f"-L{number},{number}" for number in numbers if 0 < number <= len(current)]
        if not ranges or seconds <= 0:
            return
        mailmap = ("-c", f"mailmap.blob={commit}:.mailmap")
        command = ("blame", "--line-porcelain", "--no-textconv", *options, *ranges, commit, "--", path)
        variables = LOCAL_ONLY | self._checkout.graph.variables
        blamed = git(self._checkout.root, *mailmap, *command, env=variables, timeout=seconds)
        for sha, number, author, address, facts, line in _ENTRY.findall(blamed):
            # An edit that is not committed moves the lines, and the number would then blame another.
            is_same = to_text(line.encode(), "replace").strip() == current[int(number) - 1].strip()
            is_person = not (_BOT.search(author) or "[bot]" in address)
            if is_same and "boundary" not in facts.split("\n"):
                yield LastChange(sha, _plain(author) if is_person else "")


def _plain(author: str) -> str:
    """The name without the email address or the `@` that some people put in it."""
    words = ("".join(filter(str.isprintable, word)).lstrip("@") for word in author.split())
    return " ".join(word for word in words if word and "@" not in word)[:60]
