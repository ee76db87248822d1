"""Which tools the model may use. The rules ship with the worker and are never read from a checkout."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from caretaker.agent.model import FINISH
from caretaker.agent.skills import ASSETS
from caretaker.agent.toolbox import ACTIVATE_SKILL
from caretaker.agent.tools import FUNCTIONS
from caretaker.domain.errors import SetupError
from caretaker.domain.text.encoding import to_text


@dataclass(frozen=True)
class Rule:
    tools: tuple[str, ...]
    allow: bool
    priority: float


@dataclass(frozen=True)
class Policy:
    rules: tuple[Rule, ...]

    def allows(self, tool: str) -> bool:
        matching = [rule for rule in self.rules if tool in rule.tools or "*" in rule.tools]
        return bool(matching) and max(matching, key=lambda rule: (rule.priority, not rule.allow)).allow


def load_policy(folder: Path = ASSETS / "policies") -> Policy:
    rules = []
    for path in sorted(folder.glob("*.toml")):
        try:
            for rule in tomllib.loads(to_text(path.read_bytes())).get("rule", ()):
                tools = [rule["toolName"]] if isinstance(rule["toolName"], str) else rule["toolName"]
                rules.append(Rule(tuple(tools), rule["decision"] == "allow", float(rule.get("priority", 0))))
        except (ValueError, KeyError, TypeError) as error:
            raise SetupError(f"{path} is broken ({error}). Each [[rule]] needs toolName and decision.") from None
    policy = Policy(tuple(rules))
    named = {tool for rule in rules for tool in rule.tools}
    if unnamed := [tool for tool in (*FUNCTIONS, ACTIVATE_SKILL) if tool not in named]:
        raise SetupError(f"The policy in {folder} does not name {', '.join(unnamed)}. Allow or deny each by name.")
    if not policy.allows(FINISH):
        raise SetupError(f"The policy in {folder} denies `finish`, so no stage could end. Allow it.")
    return policy
