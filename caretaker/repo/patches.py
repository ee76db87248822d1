"""Read what many commits changed, in memory that does not grow with the size of a change."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from caretaker.repo.checkout import Checkout
from caretaker.repo.git import GitError, git
from caretaker.repo.log import BUFFERED, PLAIN_DIFF

_ATTRIBUTES = Path(__file__).with_name("patches.attributes")
_SWEEPING = 300
"""A commit that touches more files is not read: it reformats or imports, and is slow to compare."""
_MOST_LINES, _LONGEST_LINE = 400, 300
"""Of one file's change."""
_HEADER = re.compile(rb"([0-9a-f]{40,64})\n")


class FilePatch(NamedTuple):
    path: str
    added: list[bytes]
    removed: list[bytes]
    heads: list[bytes]
    """The first lines of the functions that were changed."""
    is_new: bool = False


def write_patches(checkout: Checkout, bases: Mapping[str, str], file: Path) -> dict[str, list[FilePatch]]:
    """Have git write each commit's difference from its base.

    Returns the commits whose files a partial clone lacks, each with as much as is known: its paths, or nothing.
    """
    try:
        listed = re.split(r"(?m)^([0-9a-f]{40,64})$", _compare(checkout, bases, "--raw"))
    except GitError:
        file.write_bytes(b"")
        return {sha: [] for sha in bases}
    small = {sha: raw for sha, raw in zip(listed[1::2], listed[2::2], strict=True) if raw.count("\n") <= _SWEEPING}
    marks = ("--output-indicator-new=>", "--output-indicator-old=<")
    options = ("--patch", "--unified=0", "--no-prefix", "--irreversible-delete", *marks, f"--output={file}")
    try:
        _compare(checkout, {sha: bases[sha] for sha in small}, *options)
        return {}
    except GitError:
        absent = _absent(checkout, {*small, *(bases[sha] for sha in small)})
    lacking = {sha: raw for sha, raw in small.items() if not absent.isdisjoint(raw.split())}
    _compare(checkout, {sha: bases[sha] for sha in small if sha not in lacking}, *options)
    return {
        sha: _given_out(checkout, [FilePatch(path, [], [], []) for path in re.findall(r"\t(.*)", raw)])
        for sha, raw in lacking.items()
    }


def _compare(checkout: Checkout, bases: Mapping[str, str], *options: str) -> str:
    # Git takes a larger file for binary, and does not compare it.
    settings = ("-c", f"core.attributesFile={_ATTRIBUTES}", "-c", "core.bigFileThreshold=1m")
    pairs = "".join(f"{sha} {base}\n" for sha, base in bases.items())
    return git(checkout.root, *settings, "diff-tree", "--stdin", "-r", *PLAIN_DIFF, *options, stdin=pairs, env=BUFFERED)


def _absent(checkout: Checkout, commits: Iterable[str]) -> set[str]:
    """The objects of these commits that a partial clone lacks. Asked in this way, git does not fetch them."""
    options = ("--objects", "--missing=print", "--quiet", "--no-walk", "--stdin")
    listed = git(checkout.root, "rev-list", *options, stdin="".join(f"{sha}\n" for sha in commits), env=BUFFERED)
    return {line[1:] for line in listed.split() if line.startswith("?")}


def read_patches(checkout: Checkout, file: Path) -> Iterator[tuple[str, list[FilePatch]]]:
    """Each commit in that file with its changes, less those to paths that the checkout would not give out."""
    sha, patches, patch = "", list[FilePatch](), FilePatch("", [], [], [])
    with file.open("rb") as lines:
        for line in lines:
            if (mark := line[:1]) in b"<>":
                if len(side := patch.added if mark == b">" else patch.removed) < _MOST_LINES:
                    side.append(line[1:_LONGEST_LINE])
            elif mark == b"@":
                patch.heads.append(line.partition(b" @@")[2])
            elif line.startswith(b"diff --git "):
                both = line.removeprefix(b"diff --git ").rstrip(b"\n")
                patch = FilePatch(both[: len(both) // 2].decode(errors="replace").strip('"'), [], [], [])
                patches.append(patch)
            elif line.startswith(b"new file"):
                patches[-1] = patch._replace(is_new=True)
            elif header := _HEADER.fullmatch(line):
                if sha:
                    yield sha, _given_out(checkout, patches)
                sha, patches = header[1].decode(), []
    if sha:
        yield sha, _given_out(checkout, patches)


def _given_out(checkout: Checkout, patches: list[FilePatch]) -> list[FilePatch]:
    return [patch for patch in patches if patch.path in checkout.files or not checkout.withholds(patch.path)]
