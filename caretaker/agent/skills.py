"""Load the prompts and schemas that ship in `.gemini/`, and the further skills that a config names."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from caretaker.agent.model import Schema
from caretaker.domain.errors import SettingsError

_PACKAGE = Path(__file__).parent.parent
# The wheel carries the folder inside the package; a clone has it at the root.
ASSETS = _PACKAGE / "_gemini" if (_PACKAGE / "_gemini").is_dir() else _PACKAGE.parent / ".gemini"

_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*\n", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str


@cache
def instructions(stage: str) -> str:
    skill = (ASSETS / "skills" / stage / "SKILL.md").read_text("utf-8")
    return (ASSETS / "triage_orchestrator.md").read_text("utf-8") + "\n" + _FRONTMATTER.sub("", skill, count=1)


@cache
def output_schema(stage: str) -> Schema:
    schema: Schema = json.loads((ASSETS / "skills" / stage / "schema.json").read_text("utf-8"))
    return schema


def parse_skill(text: str, source: str) -> Skill:
    import yaml

    match = _FRONTMATTER.match(text)
    try:
        fields = yaml.safe_load(match[1]) if match else None
    except (yaml.YAMLError, RecursionError):
        fields = None
    if match and isinstance(fields, dict):
        name, description = fields.get("name"), fields.get("description")
        if isinstance(name, str) and isinstance(description, str):
            return Skill(name, description, text[match.end() :].strip())
    raise SettingsError(f"{source} must open with YAML between `---` lines that gives a `name` and a `description`.")
