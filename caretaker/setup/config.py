"""Find a repository's config, and open its checkouts under that config."""

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from caretaker.agent.skills import parse_skill
from caretaker.disk.home import index_folder
from caretaker.domain.config import CONFIG_PATH, Config, parse_config
from caretaker.domain.errors import SettingsError
from caretaker.repo.checkout import Checkout, Commit, Folder, Unreadable, decode, open_checkout
from caretaker.repo.git import is_git_dir
from caretaker.triage.workspace import Setup, Workspace


class ConfigFinder:
    """The one order in which a config is looked for: the operator's, then the checkout's, then GitHub's."""

    def __init__(self, operators_file: Path | None, read_github: Callable[[str, str], bytes | None]) -> None:
        self._operators_file, self._read_github = operators_file, read_github

    @cached_property
    def operators(self) -> Setup | None:
        return _in_file(self._operators_file) if self._operators_file else None

    def setup_of(self, checkout: Checkout) -> Setup:
        """The config and the skills for a checkout that is open already."""
        return self.operators or _in_checkout(checkout) or (Config(), ())

    def find(self, place: Path | None, repository: str | None = None) -> Config | None:
        """The config alone, with no clone. `place` is a folder or a file. GitHub is asked only about a `repository`."""
        if setup := self.operators or (_at(place) if place else None):
            return setup[0]
        # GitHub answers alike for a file that is gone and one that the token may not read.
        data = self._read_github(repository, CONFIG_PATH) if repository else None
        return None if data is None else parse_config(decode(data) or "", CONFIG_PATH)


class Workspaces:
    """Opens workspaces, and keeps each one with its indexes for as long as its checkout is unchanged."""

    def __init__(self, configs: ConfigFinder, keeps_only_last: bool = False) -> None:
        self._configs, self._keeps_only_last = configs, keeps_only_last
        self._kept: dict[tuple[Path, Path | None], Workspace] = {}
        self._opening = threading.Lock()

    def open(self, folder: Path, commit: str | None = None, home: Workspace | None = None) -> Workspace:
        """The folder as it is on disk, or one commit of it. With a `home`, that one's config rules, and not its own."""
        with self._opening:
            known = self._kept.get(place := (folder.resolve(), home.whole.root if home else None))
            known = known if known and known.home is home else None
            old = known.whole if known else None
            if known and (known.whole.commit == commit if commit else isinstance(old, Folder) and old.is_current()):
                return known
            new = Commit(folder, commit) if commit else open_checkout(folder)
            if not (old and (old.commit, old.files) == (new.commit, new.files)):
                if self._keeps_only_last and not home:
                    self._kept.clear()
                setup = (home.config, home.skills) if home else self._configs.setup_of(new)
                self._kept[place] = Workspace(new, index_folder(new.root), setup=setup, home=home)
            return self._kept[place]


def _at(place: Path) -> Setup | None:
    if place.is_file():
        return _in_file(place)
    # Opening a folder lists all of its files, so look for this one first.
    return _in_checkout(open_checkout(place)) if (place / CONFIG_PATH).is_file() or is_git_dir(place) else None


def _in_checkout(checkout: Checkout) -> Setup | None:
    """The repository's own config. It can name only files that the checkout gives out."""
    return _read(CONFIG_PATH, checkout.read) if CONFIG_PATH in checkout.files else None


def _in_file(path: Path) -> Setup:
    """An operator's config. Its paths are relative to it."""
    return _read(str(path.absolute()), lambda name: decode((path.parent / name).read_bytes()) or "")


def _read(name: str, read: Callable[[str], str]) -> Setup:
    try:
        config = parse_config(read(name), name)
        return config, tuple(parse_skill(read(path), path) for path in config.skills)
    except Unreadable as error:
        raise SettingsError(f"{name}: {error}") from None
    except OSError as error:
        raise SettingsError(f"Cannot read {error.filename}: {error.strerror}. Check CARETAKER_CONFIG.") from None
