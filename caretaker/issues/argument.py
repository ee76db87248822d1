"""One issue that a program names or quotes. Unlike a command's SOURCE, it is never the name of a file."""

import re
from collections.abc import Mapping
from typing import Any

from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.payload import read_payload
from caretaker.issues.sources import InputRow, Remote, read_remote, read_rows, row_of

NamedIssue = str | Mapping[str, Any]

_FORMS = "Give an issue's URL, owner/repo#42, or its text."


def read_named(issue: NamedIssue, here: str) -> Remote | InputRow:
    """`here` is the checkout's repository, for an issue that names none."""
    if not isinstance(issue, str):
        return InputRow(1, read_payload(issue).issue)
    if not (text := issue.strip()):
        raise InputError(f"The issue is empty. {_FORMS}")
    if (remote := read_remote(text, here)) and remote.number:
        return remote
    if re.fullmatch(r"https?://\S+", text):
        raise InputError(f"{text[:200]} is not the address of an issue. {_FORMS}")
    rows = read_rows(text, here)
    if len(rows) == 1 and rows[0].issue:
        return rows[0]
    # Text that only looks like an export, such as a pasted JSON error.
    return row_of(1, read_issue({"body": text}, here), {"body": text})
