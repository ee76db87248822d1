"""What a tag's name says: which package, and which version of it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

SUFFIX = r"[.-]?((?:a|b|rc|alpha|beta)\.?\d{1,3})"
_TAG = re.compile(rf"(?:(.*?)[-_@/])??v?(\d{{1,6}}(?:[._]\d{{1,6}}){{1,3}})(?:{SUFFIX})?")
_NO_RELEASE = re.compile(r"\b(?:nightly|snapshot|canary|dev|alpha|beta|rc|pre|preview)\b|\d\.\d")
_NO_PACKAGE = ("", "release", "releases", "rel", "version", "v")
MAIN = ""
"""The package that the repository is named after."""


class Version(NamedTuple):
    numbers: tuple[int, ...]
    """Without zeros at the end, so that 3.1 is 3.1.0."""
    is_final: bool
    suffix: str


def read_version(numbers: str, suffix: str | None) -> Version:
    parts = re.sub(r"(?:[._]0+)+$", "", numbers)
    return Version(tuple(map(int, re.split(r"[._]", parts))), not suffix, (suffix or "").replace(".", ""))


def by_package(tags: Iterable[str], repository: str) -> dict[str, dict[Version, str]]:
    """Each package's versions with their tags. Of several tags for one version, it is the plainest."""
    own = (*_NO_PACKAGE, repository.partition("/")[2].lower())
    packages: dict[str, dict[Version, str]] = {}
    for tag in sorted(tags, key=len, reverse=True):
        if (match := _TAG.fullmatch(tag.lower())) and not _NO_RELEASE.search(prefix := match[1] or ""):
            name = prefix.rpartition("/")[2]
            packages.setdefault(MAIN if name in own else name, {})[read_version(match[2], match[3])] = tag
    return {MAIN: next(iter(packages.values()))} if len(packages) == 1 else packages
