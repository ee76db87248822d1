"""The only door to a repository's files.

A checkout lists what may be read, once, and reads nothing that is not on that list. So `..`, outside
paths, links that lead out, `.git`, ignored files and credentials need no check anywhere else.
"""

import copy
import os
import posixpath
import re
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, Self

from caretaker.domain.errors import CaretakerError, InputError, SettingsError, Unavailable
from caretaker.domain.text.credentials import PRIVATE_KEY
from caretaker.domain.text.encoding import to_text
from caretaker.repo.commit_graph import CommitGraph
from caretaker.repo.git import SOUND_MARK, GitError, blobs, git, is_git_dir

MAX_FILE_BYTES = 4_000_000

_HIDDEN = re.compile(
    r"""(?:^|/)(?:
        \.(?:git|ssh|aws|gnupg|kube)(?:/|$)
      | (?: \.env(?:rc)?(?:[._-](?!example$|sample$|template$)[^/]*)? | [^/]*\.env
          | \.(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials) | \.docker/config\.json
          | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
          | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt))?
          | (?:client_secret|service[-_]?account|gha-creds-)[^/]*\.json
          | [^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)
        )$
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_SUBMODULE = re.compile(r"^[ \t]*+path *= *(.{1,200})", re.MULTILINE)


class Unreadable(CaretakerError):
    """The path is not one that the checkout gives out."""


class ListedFile(NamedTuple):
    size: int
    stamp: str
    """Differs whenever the content may: a blob id, or what the file system says of the file."""


def is_private(path: str) -> bool:
    return _HIDDEN.search(path) is not None


def folders_above(path: str) -> Iterator[str]:
    """The folders that hold the path, the nearest first. The root is the empty string."""
    while path:
        yield (path := path.rpartition("/")[0])


def decode(data: bytes) -> str | None:
    """The text with plain line ends, or None for a binary file."""
    text = to_text(data, errors="replace")
    return None if "\0" in text[:8000] else text.replace("\r\n", "\n")


class Checkout(ABC):
    root: Path
    commit: str | None
    files: dict[str, ListedFile]
    graph: CommitGraph
    left_out: tuple[str, ...] = ()
    """The patterns that `without` was given."""
    _links: Mapping[str, str] = {}

    @abstractmethod
    def _load(self, paths: Sequence[str]) -> Iterator[bytes | None]: ...

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder that holds a readable file. The root is the empty string."""
        found = {""}
        for path in self.files:
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return frozenset(found)

    @cached_property
    def absent_submodules(self) -> tuple[str, ...]:
        """The submodules whose files are not here: all of a commit's, and those not checked out in a folder."""
        declared = map(str.strip, _SUBMODULE.findall(self.read_or_empty(".gitmodules")))
        return tuple(path for path in declared if path not in self.folders and not self.withholds(f"{path}/"))

    def without(self, patterns: Sequence[str]) -> Self:
        """The same checkout, but for the paths that these .gitignore patterns match, and links to them."""
        if not patterns:
            return self
        rest = copy.copy(self)
        for derived in ("folders", "absent_submodules", "_is_left_out"):
            vars(rest).pop(derived, None)
        rest.left_out = (*self.left_out, *patterns)
        rest.files = {
            path: listed
            for path, listed in self.files.items()
            if not any(map(rest._is_left_out, {path, self._links.get(path, path)}))
        }
        return rest

    def withholds(self, path: str) -> bool:
        """Whether the path would be kept off the list if it existed, as one in an earlier commit may have."""
        return is_private(path) or (bool(self.left_out) and self._is_left_out(path))

    @cached_property
    def _is_left_out(self) -> Callable[[str], bool]:
        from pathspec import GitIgnoreSpec

        try:
            return GitIgnoreSpec.from_lines(self.left_out).match_file
        except (ValueError, re.error) as error:
            raise SettingsError(f"The paths to leave out must be .gitignore patterns. {error}") from None

    def require_files(self) -> None:
        if not self.files:
            raise SettingsError(f"{self.root} has no readable files. Name a checkout, with --repo-dir or TARGET_CWD.")

    @staticmethod
    def normalise(path: str) -> str:
        """The spelling that `files` and `folders` use."""
        path = path.strip().replace("\\", "/")
        if path != "/" and (path.startswith(("/", "~/")) or path[1:3] == ":/" or ".." in path.split("/")):
            raise Unreadable(f"{path} is outside the repository. Give a path relative to its root.")
        return "" if path in ("", ".", "./", "/") else posixpath.normpath(path)

    def read(self, path: str) -> str:
        path = self.normalise(path)
        if path in self.folders:
            raise Unreadable(f"{path or '.'} is a folder, not a file.")
        if path not in self.files:
            raise Unreadable(f"{path} does not exist, or is ignored or private.")
        for _, text in self.read_many([path]):
            return text
        raise Unreadable(f"{path} is binary, holds a private key or is over {MAX_FILE_BYTES:,} bytes.")

    def read_or_empty(self, path: str) -> str:
        return "".join(text for _, text in self.read_many([path]))

    def read_many(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield (path, text) for each path that is readable text, and pass over the rest."""
        wanted = [path for path in paths if path in self.files and self.files[path].size <= MAX_FILE_BYTES]
        if not wanted:
            return
        for path, data in zip(wanted, self._load(wanted), strict=True):
            text = None if data is None else decode(data)
            if text is not None and not ("PRIVATE KEY" in text and PRIVATE_KEY.search(text)):
                yield path, text


class Commit(Checkout):
    """One commit, read straight from git's objects: no fetch or edit can change it."""

    def __init__(self, git_dir: Path, revision: str, graph: CommitGraph | None = None) -> None:
        """The `graph` of a later commit serves this one too."""
        self.root = git_dir
        self.commit = git(git_dir, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
        self.graph = graph or CommitGraph(git_dir, self.commit)
        self.files = {}
        for line in git(git_dir, "ls-tree", "-r", "-l", "-z", "--full-tree", self.commit).split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, _, blob, size = facts.split()
            if mode.startswith("100") and size.isdigit() and not _HIDDEN.search(path):
                self.files[path] = ListedFile(int(size), blob)

    def _load(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        try:
            yield from blobs(self.root, [self.files[path].stamp for path in paths])
        except GitError as error:
            with suppress(OSError):
                (self.root / SOUND_MARK).unlink()
                raise Unavailable(f"The cached clone {self.root} seems damaged. The next run mends it.") from None
            raise Unavailable(f"{self.root} seems damaged ({error}). Check it with `git fsck`.") from None


def _is_link(info: os.stat_result) -> bool:
    # On Windows a junction is a link too.
    return stat.S_ISLNK(info.st_mode) or bool(getattr(info, "st_reparse_tag", 0))


def _stamp(info: os.stat_result) -> str:
    # A second write within one tick of the file system's clock would leave these times as they are,
    # so a file that new gets a stamp that never comes again.
    tick = 2_000_000_000 if info.st_ctime_ns % 1_000_000_000 == 0 else 20_000_000
    now = time.time_ns()
    unsettled = now if abs(now - info.st_ctime_ns) < tick else ""
    return f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}:{unsettled}"


def _known_to_git(root: Path) -> list[str]:
    """The files that git does not ignore, with those of the submodules that are checked out."""
    names = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
    if ".gitmodules" in names:
        for entry in git(root, "ls-files", "-z", "--stage").split("\0"):
            folder = root / (name := entry.partition("\t")[2])
            if entry.startswith("160000") and (folder / ".git").exists() and folder.resolve() == folder:
                with suppress(GitError):
                    names += [f"{name}/{inner}" for inner in _known_to_git(folder)]
    return names


class Folder(Checkout):
    """A folder as it is on disk, with or without git."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Name the root of a checkout.")
        self.root = root = root.resolve()
        self.commit = None
        if (self.root / ".git").exists():
            with suppress(GitError):
                self.commit = git(self.root, "rev-parse", "--verify", "HEAD").strip()
        self.graph = CommitGraph(self.root, self.commit)
        listed = self._list()
        # A bare clone has no `.git` in its name, and its config may hold a token.
        heads = (name.removesuffix("HEAD") for name in listed if name.rpartition("/")[2] == "HEAD")
        git_dirs = tuple(folder for folder in heads if is_git_dir(self.root / folder))
        names = {name for name in listed if not (_HIDDEN.search(name) or name.startswith(git_dirs))}
        self.files = {}
        self._links = links = dict[str, str]()

        @cache
        def is_real(folder: str) -> bool:
            parent = folder.rpartition("/")[0]
            return not folder or (is_real(parent) and not _is_link(os.lstat(f"{root}/{folder}")))

        for name in sorted(names):
            path = f"{self.root}/{name}"
            with suppress(OSError, ValueError, RuntimeError):
                info = os.lstat(path)
                if _is_link(info) or not is_real(name.rpartition("/")[0]):
                    links[name] = Path(path).resolve().relative_to(self.root).as_posix()
                    if links[name] not in names:
                        continue
                    info = os.stat(path)
                if stat.S_ISREG(info.st_mode):
                    self.files[name] = ListedFile(info.st_size, _stamp(info))

    def require_files(self) -> None:
        if not self.files and _is_bare(self.root):
            raise SettingsError(f"{self.root} is a bare clone, and this needs a work tree. Name an ordinary clone.")
        super().require_files()

    def _list(self) -> list[str]:
        with suppress(GitError):
            if listed := _known_to_git(self.root):
                return listed
        from caretaker.repo.walk import walk

        return list(walk(self.root))

    def is_current(self) -> bool:
        """True only if opening the folder again would give the same. It takes a fraction of that time."""
        root = f"{self.root}/"
        with ThreadPoolExecutor(1) as pool, suppress(OSError, GitError):
            asked = pool.submit(lambda: (git(self.root, "rev-parse", "--verify", "HEAD").strip(), self._list()))
            if all(_stamp(os.stat(root + name)) == entry.stamp for name, entry in self.files.items()):
                head, names = asked.result()
                differing = (name for name in self.files.keys() ^ names if not _HIDDEN.search(name))
                return head == self.commit and not any(os.path.isfile(root + name) for name in differing)
        return False

    def _load(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        for path in paths:
            try:
                with open(f"{self.root}/{path}", "rb") as file:
                    # Asking for the limit outright would allocate that much for every file.
                    yield file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES))
            except OSError:
                yield None


def open_checkout(root: Path) -> Checkout:
    """A folder that somebody named: its files, or for a bare clone the committed tree."""
    if not _is_bare(root):
        return Folder(root)
    try:
        return Commit(root.resolve(), "HEAD")
    except GitError:
        cure = "Point HEAD at a branch, with `git symbolic-ref HEAD refs/heads/main`, or clone it again."
        raise SettingsError(f"{root} is a bare clone whose HEAD leads to no commit. {cure}") from None


def _is_bare(root: Path) -> bool:
    with suppress(GitError):
        return git(root, "rev-parse", "--is-inside-work-tree").strip() == "false"
    return False
