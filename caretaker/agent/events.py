"""What happens during a run. The terminal, the logs and the stored trace all listen to these."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from caretaker.domain.text.secrets import mask_json
from caretaker.domain.verdict.result import Tokens


@dataclass(frozen=True)
class StageStarted:
    stage: str


@dataclass(frozen=True)
class AttachmentOpened:
    stage: str
    name: str
    problem: str
    """Why it was not read, if it was not."""


@dataclass(frozen=True)
class Prompted:
    stage: str
    system: str
    message: str


@dataclass(frozen=True)
class ModelReplied:
    stage: str
    model: str
    text: str
    thoughts: str
    tokens: Tokens
    seconds: float


@dataclass(frozen=True)
class ToolCalled:
    stage: str
    name: str
    arguments: Mapping[str, Any]
    output: str
    refused: bool


@dataclass(frozen=True)
class Retried:
    """A model call failed or gave nothing usable, and is made again."""

    stage: str
    reason: str


@dataclass(frozen=True)
class StageFinished:
    stage: str
    seconds: float


Event = StageStarted | AttachmentOpened | Prompted | ModelReplied | ToolCalled | Retried | StageFinished
Listener = Callable[[Event], None]


def masking(listen: Listener, secrets: Collection[str]) -> Listener:
    """Hide secrets in the events that a Python caller is given, since it may log them."""
    return lambda event: listen(replace(event, **mask_json(vars(event), secrets)))
