"""What a repository tells whoever changes its files: where its instructions are, and how its tests are run."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from caretaker.domain.verdict.result import Guides, TestCommand
from caretaker.repo.checkout import Checkout

_IN_ANY_FOLDER = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "CONTRIBUTING.md", "CONTRIBUTING.rst")
_AT_THE_ROOT = (".github/copilot-instructions.md", ".cursorrules", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md")
_MOST_COMMANDS = 4
# A span of code, a fenced block, or an indented line.
_CODE = re.compile(r"^ *```.*\n((?:(?! *```).*\n)*+) *```|`([^`\n]+)`|^(?: {4}|\t)(.+)", re.MULTILINE)
_RUNS_TESTS = re.compile(
    r"(?:\w+=\S+ )*+(?:(?:uv|poetry|hatch|pdm) run |python3? -m |npx |bundle exec )?"
    r"(?:(?:pytest|unittest|tox|nox|vitest|jest|rspec|ctest|busted)(?: .*)?"
    r"|(?:make|just|npm|pnpm|yarn|bun|deno|cargo|go|mvn|gradle|dotnet|mix|rake|swift|bazel|meson|\./\S+)"
    r" (?!(?:install|add|i|get) )(?:\S+ ){0,3}(?:\w*tests?|check)(?:[:-]\S+)?(?: .*)?"
    r"|\./\S*tests?(?:\.\w+)?(?: .*)?)"
)
_MANIFESTS = {
    "package.json": (r'"test": *"(?!echo )', "npm test"),
    "Makefile": (r"(?m)^test:", "make test"),
    "justfile": (r"(?m)^test\b.*:", "just test"),
}


def guides_for(checkout: Checkout, files: Sequence[str]) -> Guides:
    """The instructions that govern these files, the nearest first, and the commands that they or a manifest give."""
    above = {folder for path in files for folder in PurePosixPath(path).parents}
    folders = sorted(above, key=lambda folder: (-len(folder.parts), folder))

    def nearby(*names: str) -> list[str]:
        return [str(folder / name) for folder in folders for name in names]

    instructions = dict(checkout.read_many([*nearby(*_IN_ANY_FOLDER), *_AT_THE_ROOT]))
    commands: dict[str, str] = {}
    for path, text in [*instructions.items(), *checkout.read_many(["README.md", "README.rst"])]:
        for line in (line for code in _CODE.findall(text) for line in "".join(code).split("\n")):
            command = line.partition(" #")[0].strip().removeprefix("$ ")
            if len(command) < 200 and _RUNS_TESTS.fullmatch(command):
                commands.setdefault(command, path)
    for path, text in () if commands else checkout.read_many(nearby(*_MANIFESTS)):
        sign, command = _MANIFESTS[path.rpartition("/")[2]]
        if re.search(sign, text):
            commands.setdefault(command, path)
    tests = [TestCommand(command=command, path=path) for command, path in commands.items()]
    return Guides(instructions=list(instructions), tests=tests[:_MOST_COMMANDS])
