"""What the loop needs from a model. Each adapter keeps the history in its own SDK's types."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from caretaker.domain.config import ModelChoice
from caretaker.domain.verdict.result import Tokens
from caretaker.issues.attachments import Picture

Schema = dict[str, Any]

FINISH = "finish"

# Checked by us after the call. Gemini rejects them, and local servers turn them into huge grammars.
_LOCAL_KEYWORDS = ("pattern", "minLength", "maxLength", "default")


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Schema


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any] | None
    """None if they were not a JSON object."""


@dataclass(frozen=True)
class Turn:
    """One reply of the model."""

    tokens: Tokens
    calls: Sequence[ToolCall] = ()
    text: str = ""
    thoughts: str = ""
    problem: str = ""
    """Why the reply is unusable. Such a reply is left out of the history."""
    blocked: bool = False
    """The provider refused, and would again."""


class Chat(Protocol):
    """One conversation."""

    def say(self, text: str, images: Sequence[Picture] = ()) -> None: ...

    def answer(self, outputs: Sequence[str]) -> None:
        """One output for each call of the last turn, in order."""

    def reply(self, must_finish: bool, timeout: float) -> Turn:
        """One reply, with no retry after an outage. Raises ModelUnavailable, SetupError or RequestRejected."""


class ChatModel(Protocol):
    name: str

    def start(self, system: str, tools: Sequence[ToolSpec], choice: ModelChoice) -> Chat: ...


def count_tokens(prompt: int | None = 0, cached: int | None = 0, output: int | None = 0) -> Tokens:
    return Tokens(input=prompt or 0, cached=cached or 0, output=output or 0, total=(prompt or 0) + (output or 0))


def without_images(error: str) -> str:
    """An error without the image data in it, since some servers quote the request that they reject."""
    return re.sub(r"(?<=base64,)[\w+/=-]+|[\w+/=-]{200,}", "…", error)


def portable(schema: Schema) -> Schema:
    """The schema without the keywords that providers do not take."""
    kept = {keyword: value for keyword, value in schema.items() if keyword not in _LOCAL_KEYWORDS}
    if "properties" in kept:
        kept["properties"] = {name: portable(each) for name, each in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = portable(kept["items"])
    return kept
