"""Bare clones, kept between runs and fetched before each."""

import base64
import logging
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from caretaker.disk.files import HOUR, UNUSED_CACHE_SECONDS, make_private_folder, mark_used, remove_older
from caretaker.domain.errors import SettingsError, Unavailable, no_room_for
from caretaker.domain.issue.issue import digest
from caretaker.repo.git import SOUND_MARK, GitError, GitOutOfRoom, GitRefused, git
from caretaker.repo.tags import MAIN, by_package

log = logging.getLogger(__name__)

# Enough history for the index, without a first fetch of many minutes.
_DEPTH = 2000
_RELEASES = 8
"""A shallow clone gets this many of the newest, since every tag would bring the history that it leaves out."""
_BRANCH = "refs/heads/default"
_RUBBISH = ".damaged-"
# A power cut or a full disk leaves these empty, which git never does.
_NEVER_EMPTY = ("HEAD", "config", "shallow", "refs/*/**/*", "objects/??/[0-9a-f]*", "objects/pack/pack-*.[ip][da]*")


class Clones:
    def __init__(self, folder: Path, server_url: str, token: Callable[[], str | None]) -> None:
        self._folder = folder
        self._server_url = server_url
        self._token = token
        self._fetches: dict[Path, tuple[float, str]] = {}

    def fetch(self, repository: str, whole_history: bool = False, branch: str = "") -> tuple[Path, str]:
        """The clone's folder and the newest commit of the branch, or else of the default one."""
        asked = time.monotonic()
        suffix, head = (f"@{digest(branch)}", f"refs/heads/{branch}") if branch else ("", "HEAD")
        clone = self._folder / f"{repository.lower()}{suffix}.git"
        make_private_folder(clone)
        mark_used(clone)
        remove_older(self._folder.glob("*/*.git"), UNUSED_CACHE_SECONDS)
        remove_older([*self._folder.glob(f"*/{_RUBBISH}????????"), *clone.glob("objects/pack/tmp_*")], HOUR)
        with FileLock(f"{clone}.lock"):
            # Threads that queued behind one fetch share the next.
            if whole_history or self._fetches.get(clone, (0.0, ""))[0] < asked:
                started = time.monotonic()
                try:
                    self._fetches[clone] = (started, self._update_or_replace(clone, repository, head, whole_history))
                except GitError as error:
                    # git does not always say that this is why it failed.
                    if isinstance(error, GitOutOfRoom) or not shutil.disk_usage(self._folder).free:
                        remove_older(clone.glob("objects/*/tmp_*"), 0)
                        raise Unavailable(no_room_for(clone)) from None
                    if branch and f"remote ref {head}" in str(error):
                        raise SettingsError(f"{repository} has no branch {branch}. Correct `code.branch`.") from None
                    raise Unavailable(
                        f"Cannot fetch {self._server_url}/{repository} ({error}). Check the name, any proxy, and "
                        "that GITHUB_TOKEN can read its contents; or use a checkout (--repo-dir, TARGET_CWD)."
                    ) from None
            return clone, self._fetches[clone][1]

    def _update_or_replace(self, clone: Path, repository: str, head: str, whole_history: bool) -> str:
        # We hold the only lock that counts, so any of git's own was left by a killed run.
        for stale in [*clone.glob("*.lock"), *clone.glob("refs/**/*.lock")]:
            stale.unlink(missing_ok=True)
        is_doubted = (clone / "HEAD").exists() and not (clone / SOUND_MARK).exists()
        if not _has_empty_file(clone) and (not is_doubted or _is_sound(clone, "--full")):
            try:
                commit = self._update(clone, repository, head, whole_history)
                if commit == self._fetches.get(clone, (0.0, ""))[1] or _has_every_file(clone, commit):
                    return commit
            except GitRefused:
                if _is_sound(clone, "--connectivity-only"):
                    raise
        log.warning("The cached clone of %s is damaged, so it is cloned again.", repository)
        # Moved first, so that a run which is killed leaves no half of it.
        with TemporaryDirectory(prefix=_RUBBISH, dir=clone.parent, ignore_cleanup_errors=True) as rubbish:
            clone.rename(Path(rubbish, "damaged"))
        clone.mkdir()
        return self._update(clone, repository, head, whole_history)

    def _update(self, clone: Path, repository: str, head: str, whole_history: bool) -> str:
        _git(clone, "init", "--quiet", "--bare", "--initial-branch=default")
        (clone / SOUND_MARK).touch()
        depth = []
        if whole_history and (clone / "shallow").exists():
            depth = ["--unshallow"]
        elif not whole_history and not _git(clone, "for-each-ref", _BRANCH):
            depth = [f"--depth={_DEPTH}"]
        url = f"{self._server_url}/{repository}.git"
        tags = self._compare_tags(clone, url)
        # Unless they are asked for, the tags on release branches do not come.
        releases = by_package(tags, repository).get(MAIN, {})
        wanted = [releases[version] for version in sorted(releases) if version.is_final][-_RELEASES:]
        is_shallow = not whole_history and (depth or (clone / "shallow").exists())
        source = [
            url,
            f"+{head}:{_BRANCH}",
            *(f"+refs/tags/{tag}:refs/tags/{tag}" for tag in (wanted if is_shallow else "*")),
        ]
        try:
            _git(clone, "fetch", "--quiet", *depth, *source, **self._login())
        except GitError as error:
            if not depth or "shallow" not in str(error):
                raise
        if depth:
            # A fetch with a depth can leave out tags, and some servers refuse it altogether.
            _git(clone, "fetch", "--quiet", *source, **self._login())
        return _git(clone, "rev-parse", "--verify", _BRANCH).strip()

    def _compare_tags(self, clone: Path, url: str) -> list[str]:
        """List the remote's tags, and delete ours that it has deleted or moved. The fetch brings a moved one back."""
        ours = _git(clone, "for-each-ref", "--format=%(objectname)%09%(refname)", "refs/tags")
        theirs = _git(clone, "ls-remote", "--tags", "--refs", url, **self._login())
        if outdated := set(ours.split("\n")) - {"", *theirs.split("\n")}:
            names = (line.partition("\t")[2] for line in outdated)
            _git(clone, "update-ref", "--stdin", stdin="".join(f"delete {name}\n" for name in names))
        return [line.partition("\trefs/tags/")[2] for line in theirs.split("\n")]

    def _login(self) -> dict[str, str]:
        """The variables that give git the token, which so reaches neither the clone's config nor the process list."""
        if not (token := self._token()):
            return {}
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self._server_url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}",
        }


def _git(clone: Path, *args: str, stdin: str = "", **variables: str) -> str:
    # Unless it is told, git passes over a damaged clone and works on whichever repository encloses it.
    return git(clone, *args, env={"GIT_DIR": ".", **variables}, timeout=900, stdin=stdin)


def _has_empty_file(clone: Path) -> bool:
    """Whether a file is empty that never should be, such as an old commit's object, which no fetch would notice."""
    for path in (path for pattern in _NEVER_EMPTY for path in clone.glob(pattern)):
        with suppress(FileNotFoundError):  # git may be packing in the background
            if path.is_file() and not path.stat().st_size:
                return True
    return False


def _has_every_file(clone: Path, commit: str) -> bool:
    return " BAD\t" not in _git(clone, "ls-tree", "-r", "-l", commit)


def _is_sound(clone: Path, how: str) -> bool:
    """Whether the clone passes git's check, which tells its faults from those of the server or the token."""
    try:
        _git(clone, "fsck", how, "--no-dangling")
    except GitRefused:
        return False
    return True
