"""Everything about one commit of a repository that its issues share."""

from pathlib import Path

from caretaker.agent.skills import Skill
from caretaker.domain.config import Config
from caretaker.repo.blame import Blame
from caretaker.repo.checkout import Checkout, Commit
from caretaker.search.codebase import Codebase

Setup = tuple[Config, tuple[Skill, ...]]


class Workspace(Codebase):
    """A searchable checkout, with the config and the skills that it is triaged under."""

    def __init__(
        self, checkout: Checkout, cache_dir: Path | None = None, *, setup: Setup, home: "Workspace | None" = None
    ) -> None:
        """`home` is the workspace whose config said that the code is here. The issue templates are there too."""
        self.config, self.skills = setup
        super().__init__(checkout, self.config.exclude, cache_dir)
        self.blame, self.home = Blame(checkout), home
        self.branch = self.config.code.branch if home else ""
        self.is_fetched = isinstance(checkout, Commit)
        if home:
            self.templates = home.templates
