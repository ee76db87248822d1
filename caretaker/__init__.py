"""Caretaker triages GitHub issues. The names in `__all__` are its whole Python API; see docs/commands.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from caretaker.agent.events import (
        AttachmentOpened,
        Event,
        ModelReplied,
        Prompted,
        Retried,
        StageFinished,
        StageStarted,
        ToolCalled,
    )
    from caretaker.api import brief, locate, triage_issue
    from caretaker.domain.errors import CaretakerError
    from caretaker.domain.verdict.result import Result

__all__ = [
    "AttachmentOpened",
    "CaretakerError",
    "Event",
    "ModelReplied",
    "Prompted",
    "Result",
    "Retried",
    "StageFinished",
    "StageStarted",
    "ToolCalled",
    "brief",
    "locate",
    "triage_issue",
]


def __getattr__(name: str) -> Any:
    # Late, because this file loads before the command line can catch Ctrl-C.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = {"CaretakerError": "domain.errors", "Result": "domain.verdict.result"}
    home = "api" if name.islower() else homes.get(name, "agent.events")
    return getattr(import_module(f"caretaker.{home}"), name)
