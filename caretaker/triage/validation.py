"""Check the shape of a whole result, with the same schemas that each `finish` is held to."""

from typing import Any

from caretaker.agent.arguments import schema_errors
from caretaker.agent.model import Schema
from caretaker.agent.skills import output_schema
from caretaker.domain.errors import TriageFailed


class InvalidResult(TriageFailed, ValueError):
    pass


def validate_result(data: Any) -> None:
    quality = output_schema("quality")["properties"]["quality"]
    errors = schema_errors(data, _object(triage_metadata=_object(quality=quality)))
    if not errors and data["triage_metadata"]["quality"] == "OK":
        effort = output_schema("effort")["properties"]["effort_estimate"]
        issue_id = {"type": "string", "pattern": r"^[\w.-]+/[\w.-]+#\d+$"}
        plan = output_schema("spec_generator")
        spec = _object(issue_id=issue_id, **{name: plan["properties"][name] for name in plan["required"]})
        errors = schema_errors(data, _object(triage_metadata=_object(effort_estimate=effort), workable_spec=spec))
    if errors:
        raise InvalidResult(f"The result is not valid: {'; '.join(errors)}")


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}
