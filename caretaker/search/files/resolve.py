"""Match a path from someone else's machine to a file in the checkout."""

import re
from functools import lru_cache
from typing import NamedTuple

from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.search.files.index.outline import outline_of
from caretaker.search.files.packages import Packages
from caretaker.search.files.traces import Frame

_BUILT_FROM = {
    "js": ("ts", "tsx", "jsx"),
    "mjs": ("mts", "ts", "js"),
    "cjs": ("cts", "ts", "js"),
    "pyc": ("py",),
    "class": ("java", "kt", "scala"),
    "dll": ("cs", "fs"),
}
_OUTPUT = frozenset(("dist", "build", "out", "esm", "cjs"))
_LAYOUT = _OUTPUT | {"src", "lib", "Sources", ".", "..", ""}
"""Folders that building and installing add or take away."""
_ORIGIN = re.compile(r"^(?:file://|https?://(?:localhost|[\d.]+)(?::\d+)?|webpack[\w-]*://.*?/\./|\.\.\.[^./]*/)")
"""What comes before a path: a development server, or the rest of a folder's name that Lua cut."""
_DECLARED = re.compile(r"^(?:package|namespace) ([\w.]+)", re.MULTILINE)
_SYSTEM = re.compile(r"(?:System|Microsoft|UnityEngine|javax?|jdk|androidx?|kotlinx?)\b")
_MOST_NAMESAKES = 12
"""How many files of one name are read to tell them apart."""


class Resolved(NamedTuple):
    path: str
    compiled: bool
    """The path was of a file built from this one, so its line numbers mean nothing here."""


class _Contents(NamedTuple):
    namespace: str
    names: frozenset[str]


def _steps(path: str) -> list[str]:
    """The folders that matter, from the file upwards."""
    return [folder for folder in reversed(path.split("/")[:-1]) if folder not in _LAYOUT]


def _spelling(frame: Frame) -> str:
    path = re.sub(r"[\\/]+", "/", _ORIGIN.sub("", frame.path))
    return f"app:{frame.app}/{path}" if frame.app and path.endswith((".ex", ".exs", ".erl")) else path


class Resolver:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._packages = Packages(checkout)
        self._by_name: dict[str, list[str]] = {}
        for path in checkout.files:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
        self._contents = lru_cache(maxsize=256)(self._read)

    def _read(self, path: str) -> _Contents:
        text = self.checkout.read_or_empty(path)
        declared = _DECLARED.search(text)
        names = frozenset(each.name for each in outline_of(path, text).definitions)
        return _Contents(declared[1] if declared else "", names)

    def is_library(self, frame: Frame) -> bool:
        return self._packages.is_library(_spelling(frame))

    def resolve(self, frame: Frame) -> Resolved | None:
        """The frame's file. None when it is another project's, or when several fit equally well."""
        spelled = _spelling(frame)
        if "/" in spelled and spelled in self.checkout.files and not spelled.startswith(("dist/", "build/")):
            return Resolved(spelled, compiled=False)
        name = spelled.rpartition("/")[2]
        stem, _, suffix = name.rpartition(".")
        names = [name, *(f"{stem}.{source}" for source in _BUILT_FROM.get(suffix, ()))]
        candidates = [path for name in names for path in self._by_name.get(name, ())]
        fits = {path: self._fit(spelled, path) for path in self._plausible(frame, spelled, candidates)}
        # A name without folders could be anyone's, so the function must bear it out.
        if frame.function and not frame.namespace and spelled == name and len(fits) <= _MOST_NAMESAKES:
            fits = {path: fits[path] for path in self._defining(frame, list(fits))}
        most = max(fits.values(), default=None)
        best = [path for path, fit in fits.items() if fit == most]
        if 1 < len(best) <= _MOST_NAMESAKES:
            best = self._defining(frame, best)
        if len(best) != 1:
            return None
        built = _OUTPUT.intersection(spelled.split("/")).difference(best[0].split("/"))
        return Resolved(best[0], compiled=not best[0].endswith(name) or ("js" in suffix and bool(built)))

    def _defining(self, frame: Frame, paths: list[str]) -> list[str]:
        """The files that have most of the frame's names, or else those that define nothing to go by."""
        if not frame.function:
            return paths
        held = {path: len({frame.function, frame.owner} & self._contents(path).names) for path in paths}
        most = max(held.values(), default=0)
        best = [path for path in paths if held[path] == most and (most or not self._contents(path).names)]
        return [path for path in best if frame.app and frame.app in path.split("/")] or best

    def _plausible(self, frame: Frame, spelled: str, candidates: list[str]) -> list[str]:
        if not candidates:
            return []
        if installed := self._packages.installed(spelled):
            inside = _steps(installed.inside)
            at_home = [path for path in candidates if path.startswith(installed.homes)]
            return [path for path in at_home if _steps(path)[: len(inside)] == inside]
        candidates = [path for path in candidates if self._packages.may_be_ours(spelled, path)]
        if frame.namespace:
            return [path for path in candidates[:_MOST_NAMESAKES] if self._is_in_namespace(frame, spelled, path)]
        # Swift puts the module before the file's name, wherever in the module the file is.
        if spelled.endswith(".swift") and spelled.count("/") == 1:
            return [path for path in candidates if spelled.partition("/")[0] in path.split("/")] or candidates
        return [path for path in candidates if _ends_alike(spelled, path)]

    def _is_in_namespace(self, frame: Frame, spelled: str, path: str) -> bool:
        if declared := self._contents(path).namespace:
            # In .NET, the class around a nested one reads as part of the namespace.
            nested = path.endswith(".cs") and frame.namespace.rpartition(".")[0] == declared
            return frame.namespace == declared or nested
        if f"/{path.rpartition('/')[0]}".replace("/", ".").endswith(f".{frame.namespace}"):
            return True
        return "/" in spelled and not _SYSTEM.match(frame.namespace) and _ends_alike(spelled, path)

    @staticmethod
    def _fit(spelled: str, path: str) -> tuple[int, bool, bool, int]:
        pairs = zip(_steps(spelled), _steps(path), strict=False)
        shared = [*(theirs == ours for theirs, ours in pairs), False].index(False)
        ending = len(path) if f"/{spelled}".endswith(f"/{path}") else 0
        return shared, path == spelled, kind_of(path) is FileKind.SOURCE, ending


def _ends_alike(spelled: str, path: str) -> bool:
    """Whether one path ends with the other, or they share their last two folders."""
    return all(theirs == ours for theirs, ours in zip(_steps(spelled)[:2], _steps(path), strict=False))
