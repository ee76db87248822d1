"""Build a request around what a server has refused, since each OpenAI-compatible one refuses something else."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

FIRST_CAP, LARGEST_CAP = 2048, 32_768


class Quirk(Enum):
    """Something that a server refuses: the options that it changes, and what the refusal says. The first fit wins."""

    TOOLS_NEED_RESPONSES = "model", r"v1/responses"
    NO_RESPONSES = "", r""  # told by the status alone
    NO_CAP = "max_tokens max_completion_tokens", r"too large|context length|maximum allowed|less than or equal"
    NO_MAX_TOKENS = "max_tokens", r"max_tokens"
    NO_SCHEMA = "response_format", r""
    NO_FORCED_TOOLS = "tool_choice", r"tool.choice"
    NO_THINKING = "reasoning_effort reasoning", r"reasoning|thinking"


Quirks = frozenset[Quirk]


@dataclass
class Habits:
    """What a model has shown of itself, kept so that later stages do not pay to find it out again."""

    quirks: Quirks = frozenset()
    max_tokens: int = FIRST_CAP
    """Low, because a weak model rambles until it is stopped. It grows for one that thinks at length."""
    writes_prose: bool = False

    def remember(self, quirks: Quirks) -> None:
        """Keep the quirks of a request that got through. An error alone may quote the issue, and so say anything."""
        # Where even the first cap did not fit, one prompt was long, which says nothing of the next.
        self.quirks |= quirks - {Quirk.NO_CAP} if self.max_tokens == FIRST_CAP else quirks

    def options(self, quirks: Quirks, thinking: str | None, answer_schema: dict[str, Any] | None) -> dict[str, Any]:
        """A request's options. `answer_schema` is given when the model must finish."""
        can_force = Quirk.NO_FORCED_TOOLS not in quirks
        options: dict[str, Any] = {"tool_choice": "required" if can_force else "auto"}
        effort = None if Quirk.NO_THINKING in quirks else thinking
        if uses_responses(quirks):
            return options | ({"reasoning": {"effort": effort}} if effort else {})
        if effort := "none" if Quirk.TOOLS_NEED_RESPONSES in quirks else effort:
            options["reasoning_effort"] = effort
        if Quirk.NO_CAP not in quirks:
            # The older name goes first: OpenAI says when it wants the newer, but Ollama ignores that one in silence.
            options["max_completion_tokens" if Quirk.NO_MAX_TOKENS in quirks else "max_tokens"] = self.max_tokens
        if answer_schema and self.writes_prose and can_force and Quirk.NO_SCHEMA not in quirks:
            # A server that ignores the demand for a tool call can still hold the model to a schema.
            schema = {"name": "finish", "schema": answer_schema}
            options |= {"tool_choice": "none", "response_format": {"type": "json_schema", "json_schema": schema}}
        return options


def uses_responses(quirks: Quirks) -> bool:
    return Quirk.TOOLS_NEED_RESPONSES in quirks and Quirk.NO_RESPONSES not in quirks


def quirk_behind(status: int, message: str, known: Quirks, sent: dict[str, Any]) -> Quirk | None:
    """A new quirk that would explain this refusal of the options that were `sent`."""
    if status in (404, 405, 501) and uses_responses(known):
        return Quirk.NO_RESPONSES
    for quirk in Quirk:
        options, sign = quirk.value
        is_possible = status in (400, 422) or (status == 404 and sign)
        if is_possible and quirk not in known and sent.keys() & options.split() and re.search(sign, message, re.I):
            return quirk
    return None
