"""One fingerprint of everything in Caretaker that shapes a request to the model."""

from functools import cache
from pathlib import Path

from caretaker.agent.skills import ASSETS, PACKAGE
from caretaker.domain.issue.issue import digest

# Whole folders, so that no new stage, section or tool can be forgotten. The stages and the sections are in the first,
# the tools in the second, and the rest read the issue and choose the code that the sections show.
_CODE = ("triage", "agent", "issues", "search", "repo", "domain/text")
FOLDERS = (ASSETS, *(PACKAGE / folder for folder in _CODE))


@cache
def fingerprint() -> str:
    """The same for every install of one version, wherever it is and whatever its line ends."""
    return digest(*(path.read_text("utf-8") for folder in FOLDERS for path in _sources(folder)))


def _sources(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("[!.]*") if path.suffix in (".py", ".md", ".json", ".toml"))
    return sorted(found, key=Path.as_posix)
