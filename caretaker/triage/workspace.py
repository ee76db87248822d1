"""Everything about one commit of a repository that its issues share."""

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.agent.skills import Skill, parse_skill
from caretaker.domain.config import CONFIG_PATH, Config, parse_config
from caretaker.domain.errors import SettingsError
from caretaker.issues.templates import Templates, read_templates
from caretaker.repo.blame import Blame
from caretaker.repo.checkout import Checkout, Unreadable, decode
from caretaker.search.files.background import WORTHWHILE_BYTES, Indexer

if TYPE_CHECKING:
    from caretaker.search.files.locator import Locator
    from caretaker.search.fixes.finder import FixFinder

Setup = tuple[Config, tuple[Skill, ...]]


class Workspace:
    def __init__(self, checkout: Checkout, cache_dir: Path | None = None, setup: Setup | None = None) -> None:
        self.config, self.skills = setup or setup_in(checkout)
        self.whole, self.checkout = checkout, checkout.without(self.config.exclude)
        self.blame = Blame(checkout)
        self._cache_dir = cache_dir
        self._locator: Locator | None = None
        self._fix_finder: FixFinder | None = None
        self._indexer: Indexer | None = None
        self._starting, self._loading = threading.Lock(), threading.Lock()

    @cached_property
    def templates(self) -> Templates:
        return read_templates(self.whole)

    def index_in_background(self) -> None:
        with self._starting:
            if self._indexer or self._locator or not self._cache_dir:
                return
            if sum(entry.size for entry in self.checkout.files.values()) > WORTHWHILE_BYTES:
                self._indexer = Indexer(self.checkout, self._cache_dir)

    @property
    def is_indexed(self) -> bool:
        return self._locator is not None

    def locator(self) -> "Locator":
        with self._loading:
            if self._locator is None:
                from caretaker.search.files.locator import Locator

                self.checkout.require_files()
                if self._indexer:
                    self._indexer.wait()
                self._locator = Locator(self.checkout, self._cache_dir)
            return self._locator

    def fix_finder(self) -> "FixFinder":
        with self._loading:
            if self._fix_finder is None:
                from caretaker.search.fixes.finder import FixFinder

                self._fix_finder = FixFinder(self.checkout, self._cache_dir)
            return self._fix_finder


def setup_in(checkout: Checkout) -> Setup:
    """The repository's own config. It can name only files that the checkout gives out."""
    return _setup(CONFIG_PATH, checkout.read) if CONFIG_PATH in checkout.files else (Config(), ())


def setup_from(path: Path) -> Setup:
    """The operator's config. Its paths are relative to it."""
    return _setup(str(path.absolute()), lambda name: decode((path.parent / name).read_bytes()) or "")


def _setup(name: str, read: Callable[[str], str]) -> Setup:
    try:
        config = parse_config(read(name), name)
        return config, tuple(parse_skill(read(path), path) for path in config.skills)
    except Unreadable as error:
        raise SettingsError(f"{name}: {error}") from None
    except OSError as error:
        raise SettingsError(f"Cannot read {error.filename}: {error.strerror}. Check CARETAKER_CONFIG.") from None
