"""What an issue points to in the checkout: stack frames, links, paths and `@` mentions."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from caretaker.issues.frames import PATH
from caretaker.repo.kinds import CODE, FileKind, extension, kind_of
from caretaker.repo.permalinks import URL, permalinks
from caretaker.search.files.leads import FOLDER, FRAME, INNERMOST, LINKED, NAMED, Reference
from caretaker.search.files.resolve import Resolved, Resolver
from caretaker.search.files.traces import Frame

Unbundle = Callable[[Frame, Resolved | None], Reference | None]
"""Finds the definition of a frame's function, given the file that the frame's path suggests."""

_MOST = 300
"""Frames or paths to look up, whatever the size of the text."""
_MENTION = re.compile(rf"(?<![\w.@~+%!$/\\-])({PATH})(?:(?::|#L|\(|[`\"']?,? (?:at |on )?line )(\d{{1,7}}))?")
_ELSEWHERE = re.compile(r"[~$%/\\]|[A-Za-z]:")
_SETTINGS_FOLDER = re.compile(r"(?:^|/)\.(?!github/|gitlab/|circleci/)[^/]+/")


def find_references(resolver: Resolver, text: str, trace: list[Frame], unbundle: Unbundle) -> list[Reference]:
    """The places that unboxed text and its frames point to, the most telling first."""
    stack = list(_stack(resolver, trace, unbundle))
    in_stack = {reference.path for reference in stack}
    named = [reference for reference in _mentions(resolver, text, trace) if reference.path not in in_stack]
    linked = [Reference(link.path, link.line, LINKED) for link in permalinks(resolver.checkout, text)]
    return list(dict.fromkeys([*stack[:1], *linked, *named, *stack[1:]]))


def _stack(resolver: Resolver, trace: list[Frame], unbundle: Unbundle) -> Iterator[Reference]:
    why = INNERMOST
    for frame in islice(dict.fromkeys(trace), _MOST):
        found = resolver.resolve(frame)
        if (not found or found.compiled) and not resolver.is_library(frame) and (defined := unbundle(frame, found)):
            yield defined._replace(why=f"{why} as `{defined.function}`")
            why = FRAME
        elif found and kind_of(found.path) is not FileKind.FOREIGN:
            yield Reference(found.path, None if found.compiled else frame.line, why, frame.function)
            why = FRAME


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _is_the_reporters_own(word: str, path: str) -> bool:
    """Whether the word means the reporter's own settings, although the project has a file of that name too."""
    if extension(path) in CODE or word.startswith("@"):
        return False
    return bool(_SETTINGS_FOLDER.search(path) or (_ELSEWHERE.match(word) and path.count("/") < 2))


def _mentions(resolver: Resolver, text: str, trace: list[Frame]) -> Iterator[Reference]:
    # A frame that did not resolve is another project's, even where a piece of its path would.
    in_frames, framed = {_name(frame.path) for frame in trace}, {frame.path for frame in trace}
    spelled = ((word.rstrip(".!"), line) for word, line in _MENTION.findall(URL.sub(" ", text)))
    likely = ((word, line) for word, line in spelled if re.search(r"[@./\\]|^[A-Z][a-z]+file$", word))
    for word, line in islice(dict.fromkeys(likely), _MOST):
        in_full = word in resolver.checkout.files and word not in framed
        if (_name(word) in in_frames and not in_full) or word.endswith((".class", ".dll")):
            continue
        path = word.removeprefix("@").removeprefix("./").rstrip("/")
        if word.startswith("@") and path and path in resolver.checkout.folders:
            yield Reference(path, None, FOLDER)
        elif (found := resolver.resolve(Frame(path, None, ""))) and not _is_the_reporters_own(word, found.path):
            yield Reference(found.path, None if found.compiled else int(line or 0) or None, NAMED)
