"""The functions that a Python program may call. The package itself gives them out."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from caretaker.agent.events import Event, masking
from caretaker.domain.issue.payload import read_payload
from caretaker.domain.verdict.result import Result
from caretaker.mcp.workbench import Workbench
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring


def triage_issue(
    issue: Mapping[str, Any],
    repo_dir: str | os.PathLike[str],
    *,
    engine: Literal["gemini", "openai", "offline"] | None = None,
    on_event: Callable[[Event], None] | None = None,
) -> Result:
    """Triage one issue against a checkout. Nothing is stored or sent.

    `issue` has the job's fields: `repository`, `issue_number`, `title`, `body` and perhaps `comment`.
    Keys and the default engine come from the environment. Raises CaretakerError.
    """
    parsed, wiring = read_payload(issue).issue, Wiring(Settings.from_environment(CARETAKER_ENGINE=engine))
    listen = masking(on_event or (lambda event: None), wiring.settings.secrets)
    result = wiring.triager.decide(parsed, wiring.workspace(parsed.ref.repository, Path(repo_dir)), listen).result
    assert result
    return result


def locate(issue: Mapping[str, Any] | str, repo_dir: str | os.PathLike[str], *, top: int = 10) -> dict[str, Any]:
    """Rank the files and tests that an issue is about, as `caretaker locate --json` does. No model is called.

    `issue` is as for `triage_issue`, or a string: a URL, owner/repo#42 or the text itself. Raises CaretakerError.
    """
    return dict(Workbench(Settings.from_environment(), Path(repo_dir)).locate(issue, top, lambda remark: None))


def brief(
    issue: Mapping[str, Any] | str,
    repo_dir: str | os.PathLike[str],
    *,
    engine: Literal["gemini", "openai", "offline"] | None = None,
) -> str:
    """The Markdown task for a coding agent, as `caretaker brief` prints it. Nothing is stored or sent.

    `issue` is as for `locate`. Raises CaretakerError, also when triage ends with no plan.
    """
    workbench = Workbench(Settings.from_environment(CARETAKER_ENGINE=engine), Path(repo_dir))
    return workbench.brief(issue, lambda remark: None).brief
