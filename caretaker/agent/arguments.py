"""Read and check what a model passes to a tool, forgiving the slips whose meaning is plain."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from caretaker.agent.model import FINISH, Schema, ToolCall, ToolSpec, Turn

_DECODER = json.JSONDecoder(strict=False)


def schema_errors(value: object, schema: Schema) -> list[str]:
    # Imported here to keep it off the job's path to its first model call.
    from jsonschema import Draft202012Validator

    errors = []
    for error in Draft202012Validator(schema).iter_errors(value):
        problem = {
            "pattern": f"must match {error.validator_value}".replace(r"match \S", "not be blank"),
            "maxLength": f"must have at most {error.validator_value} characters",
            "maxItems": f"must have at most {error.validator_value} items",
        }.get(str(error.validator), error.message if len(error.message) < 200 else f"…{error.message[-200:]}")
        errors.append(f"{'.'.join(map(str, error.absolute_path))}: {problem}".removeprefix(": "))
    return errors[:10]


def coerce(value: Any, schema: Schema) -> Any:
    """Drop nulls and unknown keys, fill in defaults, and undo slips such as "12" for 12 or "ok" for "OK"."""
    kind = schema.get("type")
    if isinstance(value, str) and kind != "string":
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if kind == "object" and isinstance(value, dict):
        shapes = schema["properties"]
        given = {
            name: shape.get("default") if value.get(name) is None else value[name] for name, shape in shapes.items()
        }
        return {name: coerce(each, shapes[name]) for name, each in given.items() if each is not None}
    if kind == "array" and isinstance(value, list):
        return [coerce(item, schema["items"]) for item in value]
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str):
        text = value.encode(errors="replace").decode()
        return next((option for option in schema.get("enum", ()) if option.lower() == text.strip().lower()), text)
    return value


def first_object(text: str) -> dict[str, Any] | None:
    """The first JSON object in the text, whatever prose or fences surround it."""
    for start in islice(re.finditer(r'\{\s*["}]', text), 20):
        with suppress(ValueError, RecursionError):
            found: dict[str, Any] = _DECODER.raw_decode(text, start.start())[0]
            return found
    return None


def calls_in(turn: Turn) -> Sequence[ToolCall]:
    """A turn's calls. Text that holds none counts as a `finish` with broken arguments."""
    return turn.calls or [call_in_text(turn.text) or ToolCall(FINISH, None)]


def is_garbage(calls: Sequence[ToolCall], offered: Sequence[ToolSpec]) -> bool:
    """Whether no call, right or wrong, so much as names an offered tool and one of its parameters."""
    parameters = {tool.name: tool.parameters["properties"] for tool in offered}
    return not any(name in parameters.get(call.name, ()) for call in calls for name in call.arguments or ())


def call_in_text(text: str) -> ToolCall | None:
    """The call that a weak model wrote as text. A bare answer counts as a call of `finish`."""
    if (found := first_object(text)) is None:
        return None
    arguments = found.get("arguments", found.get("parameters"))
    if isinstance(found.get("name"), str) and arguments is not None:
        return ToolCall(found["name"], arguments if isinstance(arguments, dict) else first_object(str(arguments)))
    return ToolCall(FINISH, found)
