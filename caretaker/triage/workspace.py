"""Everything about one commit of a repository that its issues share."""

from pathlib import Path

from caretaker.agent.skills import Skill
from caretaker.domain.config import Config
from caretaker.repo.blame import Blame
from caretaker.repo.checkout import Checkout
from caretaker.search.codebase import Codebase

Setup = tuple[Config, tuple[Skill, ...]]


class Workspace(Codebase):
    """A searchable checkout, with the config and the skills that it is triaged under."""

    def __init__(self, checkout: Checkout, cache_dir: Path | None = None, *, setup: Setup) -> None:
        self.config, self.skills = setup
        super().__init__(checkout, self.config.exclude, cache_dir)
        self.blame = Blame(checkout)
