"""Load the prompts and schemas that ship in `.gemini/`, and the further skills that a config names."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from caretaker.agent.model import Schema
from caretaker.domain.errors import InputError, SettingsError
from caretaker.domain.text.front_matter import read_front_matter

PACKAGE = Path(__file__).parent.parent
# The wheel carries the folder inside the package; a clone has it at the root.
ASSETS = PACKAGE / "_gemini" if (PACKAGE / "_gemini").is_dir() else PACKAGE.parent / ".gemini"


@dataclass(frozen=True)
class Skill:
    """A `SKILL.md`."""

    name: str
    description: str
    body: str


@cache
def instructions(stage: str) -> str:
    # Our own front matter is skipped unread, which spares every job the loading of YAML.
    body = (ASSETS / "skills" / stage / "SKILL.md").read_text("utf-8").split("---\n", 2)[2].strip()
    return (ASSETS / "triage_orchestrator.md").read_text("utf-8") + f"\n{body}\n"


@cache
def output_schema(stage: str) -> Schema:
    schema: Schema = json.loads((ASSETS / "skills" / stage / "schema.json").read_text("utf-8"))
    return schema


def parse_skill(text: str, source: str) -> Skill:
    with suppress(InputError, KeyError):
        fields, body = read_front_matter(text)
        return Skill(fields["name"], fields["description"], body)
    raise SettingsError(f"{source} must open with YAML between `---` lines that gives a `name` and a `description`.")
