"""The triage function of the worker that Caretaker replaces, for programs that embed it."""

import json
from typing import Any

from caretaker import triage_issue
from caretaker.domain.errors import describe


def process_issue_triage(payload: dict[str, Any], target_cwd: str) -> tuple[bool, str]:
    """True and the result as JSON, or False and the error. Nothing is stored or sent."""
    try:
        return True, json.dumps(triage_issue(payload, target_cwd))
    except Exception as error:
        return False, describe(error)
