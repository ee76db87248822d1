"""Whether a path on someone else's machine lies in an installed package, and whether that package is this one."""

import re
from functools import lru_cache
from typing import NamedTuple

from caretaker.repo.checkout import Checkout

_MOST_MANIFESTS = 300
_RUNTIME = re.compile(
    r"^/(?:node:|dart:|internal/[\w/]+\.js|<frozen |Swift/|Foundation/|_Concurrency/)|^/*rustc/"
    r"|/go[\d.]*/(?:libexec/)?src/(?![\w-]+\.)"
    r"|(?i:/lib/python[\d.]+/|/python\d+/lib/)|/lib/ruby/\d|/usr/(?:local/)?include/|/nvim/runtime/"
    r"|/(?:libsanitizer|compiler-rt|sysdeps|csu|nptl|glibc[\w.-]*|include/c\+\+)/"
    r"|//?(?:unpkg\.com|cdn[\w.-]*\.(?:com|net))/"
)
_BORROWED = re.compile(
    r"/(?:node_modules|_?vendor|third[_-]?party|_?deps|Pods|Carthage|checkouts|PackageCache|gems|\.pub-cache"
    r"|vcpkg\w*|\.conan2?|subprojects)/"
)
_IMPORT_PATH = re.compile(r".*/(?:(?:site|dist)-packages|[^/]+\.egg|share/lua/[\d.]+)/(.+)")
_MANAGERS = (
    (re.compile(r".*/node_modules/((?:@[^/]+/)?[^/]+)/(.+)"), "package.json", r'"name": *"{}"'),
    (re.compile(r".*/pkg/mod/([^@]+)@[^/]+/(.+)"), "go.mod", r"(?i)module {}\s"),
    (re.compile(r".*/registry/src/[^/]+/([^/]+?)-\d+\.[^/]+/(.+)"), "Cargo.toml", r'name *= *"{}"'),
    (re.compile(r".*/gems/([^/]+?)-(?:\d+\.[^/]+|[\da-f]{12})/(.+)"), ".gemspec", r"name *= *['\"]{}['\"]"),
    (re.compile(r".*/vendor/([^/]+/[^/]+)/(.+\.php)"), "composer.json", r'"name": *"{}"'),
    (re.compile(r"/(?:package:|packages/(?!.*/lib/))(\w+)/(.+\.dart)"), "pubspec.yaml", r"(?m)^name: *['\"]?{}\b"),
    (re.compile(r"/app:(\w+)/(.+)"), "mix.exs", r"app:? *:{}\b"),
    (re.compile(r".*/checkouts/([^/]+)/(.+\.swift)"), "Package.swift", r'Package\(\s*name: *"{}"'),
)
"""Where a package manager puts a package's name and files, and how a manifest declares that name."""
_OWN_CODE_TOO = ("pubspec.yaml", "mix.exs")
"""These languages name the package in every frame, so a name alone does not make it a library."""
_STANDARD = frozenset(("flutter", "flutter_test", "elixir", "stdlib", "kernel", "erts", "ex_unit", "mix"))


class Installed(NamedTuple):
    inside: str
    """The rest of the path."""
    homes: tuple[str, ...]
    """The folders of the checkout that the package is made from, each with its slash. Empty for a library."""


class Packages:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._manifests = lru_cache(maxsize=None)(self._read)

    def _read(self, name: str) -> dict[str, str]:
        paths = sorted((path for path in self._checkout.files if path.endswith(name)), key=len)
        ours = [path for path in paths if not _BORROWED.search(f"/{path}")]
        return dict(self._checkout.read_many(ours[:_MOST_MANIFESTS]))

    def installed(self, spelled: str) -> Installed | None:
        """The package that the path lies in, or None when no package manager's folder is in it."""
        for pattern, manifest, declaration in _MANAGERS:
            if found := pattern.match(f"/{spelled}"):
                return Installed(found[2], self._homes(found[1], manifest, declaration))
        return None

    def _homes(self, name: str, manifest: str, declaration: str) -> tuple[str, ...]:
        if manifests := self._manifests(manifest):
            declares = re.compile(declaration.format(re.escape(name)))
            return tuple(
                path[: path.rfind("/") + 1]
                for path, text in manifests.items()
                if declares.search(text) or path.rpartition("/")[2] == name + manifest
            )
        if manifest in _OWN_CODE_TOO:
            return () if name in _STANDARD else ("",)
        last = name.rpartition("/")[2]
        return ("",) if any(folder.rpartition("/")[2] == last for folder in self._checkout.folders) else ()

    def may_be_ours(self, spelled: str, path: str) -> bool:
        """Whether a path that is not `installed` lies outside any runtime and any borrowed code."""
        if imported := _IMPORT_PATH.match(f"/{spelled}"):
            return f"/{path}".endswith(f"/{imported[1]}")
        if _RUNTIME.search(f"/{spelled}"):
            return False
        return not _BORROWED.search(f"/{spelled}") or bool(_BORROWED.search(f"/{path}"))

    def is_library(self, spelled: str) -> bool:
        if installed := self.installed(spelled):
            return not installed.homes
        return not self.may_be_ours(spelled, "")
