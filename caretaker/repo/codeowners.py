"""Who owns a file, by GitHub's reading of CODEOWNERS.

The patterns are not quite gitignore's, so pathspec cannot match them: here `docs/*` does not reach subfolders.
"""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from caretaker.repo.checkout import Checkout

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_MAX_BYTES = 3_000_000
"""GitHub does not load a larger file."""
_WORD = re.compile(r"(?:\\.|\S)+")
# GitHub has no negation, no ranges of characters and no escaped `#` at the start.
_PATTERN = re.compile(r"(?!!|\\#|.*\*\*\*)(?:\\.|[^\[\]\\])+")
_OWNER = re.compile(r"@([A-Za-z0-9][\w-]*(?:/[\w.-]+)?)|[^@]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)


def codeowners_of(checkout: Checkout, paths: Iterable[str]) -> list[str]:
    """Users and teams, without the `@`. An owner that is given as an email address is left out."""
    place = next((place for place in _PLACES if place in checkout.files), None)
    if place is None or checkout.files[place].size > _MAX_BYTES:
        return []
    last_first = list(_rules(checkout.read_or_empty(place)))[::-1]
    found: dict[str, str] = {}
    for path in paths:
        for name in next((names for pattern, names in last_first if _matches(pattern, path)), []):
            found.setdefault(name.lower(), name)
    return list(found.values())


def _rules(text: str) -> Iterator[tuple[str, list[str]]]:
    for line in text.splitlines():
        if words := _WORD.findall(re.split(r"(?:^|(?<!\\)\s)#", line, maxsplit=1)[0]):
            owners = [_OWNER.fullmatch(word) for word in words[1:]]
            if _PATTERN.fullmatch(words[0]) and all(owners):
                glob = re.sub(r"\\(.)", lambda escape: f"[{escape[1]}]" if escape[1] in "*?[" else escape[1], words[0])
                yield glob, [owner[1] for owner in owners if owner and owner[1]]


def _matches(pattern: str, path: str) -> bool:
    steps, names = pattern.strip("/").split("/"), path.split("/")
    if "/" not in pattern.rstrip("/"):
        steps.insert(0, "**")
    if steps[-1] == "**":
        steps.append("*")
    # How many of the path's names the steps so far can have used up.
    reached = {0}
    for step in steps:
        if step == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], step)}
        if not reached:
            return False
    if pattern.endswith("/"):
        return min(reached) < len(names)
    return len(names) in reached or steps[-1] != "*"
