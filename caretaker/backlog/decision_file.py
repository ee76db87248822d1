"""The file of a maintainer's decisions, as a program or a person writes it."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from caretaker.domain.config import as_label
from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import ISSUE_URL
from caretaker.domain.text.encoding import load_json, to_text

DECISIONS_VERSION = 1
MAX_LABEL, MAX_LABELS, MAX_COMMENT = 50, 100, 65_000
"""GitHub's limits, less room for the comment's marker."""
_MAX_BYTES = 64 * 1024 * 1024


LabelName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LABEL), AfterValidator(as_label)
]


class Decision(BaseModel):
    """What a maintainer decided on one issue. With nothing set, it accepts the proposal."""

    model_config = ConfigDict(extra="forbid", strict=True)

    version: int = Field(default=DECISIONS_VERSION, le=DECISIONS_VERSION)
    skip: bool = False
    verdict: str | None = None
    labels: list[LabelName] | None = Field(default=None, max_length=MAX_LABELS)
    comment: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_COMMENT)] | None = None
    shown: str | None = None
    """What was shown for the decision, in a file that an earlier release's page downloaded."""


def read_decisions(path: Path) -> dict[str, Decision]:
    """The decisions in a file, by the key of each issue."""
    try:
        with path.open("rb") as file:
            if len(data := file.read(_MAX_BYTES + 1)) > _MAX_BYTES:
                raise InputError(f"It is over {_MAX_BYTES >> 20} MiB. Is it the file of decisions?")
        decisions = _parse(load_json(text := to_text(data)))
        json.loads(text, strict=False, object_pairs_hook=_refuse_repeats)
        return decisions
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a file of decisions.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _refuse_repeats(pairs: list[tuple[str, object]]) -> None:
    """Refuse a repeated key. JSON keeps the last, which would undo a skip that was added further up."""
    for name, count in Counter(name for name, _ in pairs).most_common(1):
        if count > 1:
            raise InputError(f"{name[:100]} is there twice. Keep one.")


def _parse(document: object) -> dict[str, Decision]:
    if not isinstance(document, dict):
        raise InputError('It must be one JSON object, such as {"owner/repo#1": {"skip": true}}.')
    decisions: dict[str, Decision] = {}
    for name, given in document.items():
        url = ISSUE_URL.fullmatch(name.strip())
        key = (f"{url[2]}#{url[3]}" if url else name.strip()).lower()
        if key in decisions:
            raise InputError(f"{name[:100]} is there twice. Keep one.")
        try:
            decisions[key] = Decision.model_validate(given)
        except ValidationError as error:
            raise InputError(f"{name[:100]}: {_explain(error)}") from None
    return decisions


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return 'a decision is a JSON object, such as {"skip": true}.'
    field = str(first["loc"][0])[:40]
    if field == "version":
        return "this decision is from a newer Caretaker. Upgrade this one."
    if first["type"] == "extra_forbidden":
        return f"unknown key `{field}`. The keys are skip, verdict, labels and comment."
    return f"`{field}`: {first['msg'].removeprefix('Value error, ').replace('Input should', 'the value should')}."
