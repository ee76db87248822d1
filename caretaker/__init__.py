"""Caretaker triages GitHub issues. The names in `__all__` are its whole Python API; see docs/commands.md."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import caretaker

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
    return getattr(import_module(f"caretaker.{homes.get(name, 'agent.events')}"), name)


def triage_issue(
    issue: Mapping[str, Any],
    repo_dir: str | os.PathLike[str],
    *,
    engine: Literal["gemini", "openai", "offline"] | None = None,
    on_event: Callable[[caretaker.Event], None] | None = None,
) -> caretaker.Result:
    """Triage one issue against a checkout. Nothing is stored or sent.

    `issue` has the job's fields: `repository`, `issue_number`, `title`, `body` and perhaps `comment`.
    Keys and the default engine come from the environment. Raises CaretakerError.
    """
    from pathlib import Path

    from caretaker.setup.facade import Caretaker

    return Caretaker(engine).triage(issue, Path(repo_dir), on_event or (lambda event: None))


def locate(issue: Mapping[str, Any] | str, repo_dir: str | os.PathLike[str], *, top: int = 10) -> dict[str, Any]:
    """Rank the files and tests that an issue is about, as `caretaker locate --json` does. No model is called.

    `issue` is as for `triage_issue`, or a string: a URL, owner/repo#42 or the text itself. Raises CaretakerError.
    """
    from pathlib import Path

    from caretaker.setup.facade import Caretaker

    return dict(Caretaker().workbench(Path(repo_dir)).locate(issue, top, lambda remark: None))


def brief(
    issue: Mapping[str, Any] | str,
    repo_dir: str | os.PathLike[str],
    *,
    engine: Literal["gemini", "openai", "offline"] | None = None,
) -> str:
    """The Markdown task for a coding agent, as `caretaker brief` prints it. Nothing is stored or sent.

    `issue` is as for `locate`. Raises CaretakerError, also when the verdict comes with no plan.
    """
    from pathlib import Path

    from caretaker.setup.facade import Caretaker

    return Caretaker(engine).workbench(Path(repo_dir)).brief(issue, lambda remark: None).brief
