"""A tool is a function of what it reads. Its signature gives its schema, and its docstring its description."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any, TypeVar

from pydantic import Field, create_model

from caretaker.agent.model import Schema, ToolSpec
from caretaker.agent.skills import Skill
from caretaker.domain.errors import CaretakerError

ACTIVATE_SKILL = "activate_skill"
Query = Annotated[str, Field(min_length=1, max_length=300)]
Function = TypeVar("Function", bound=Callable[..., str])

FUNCTIONS: dict[str, Callable[..., str]] = {}


class Refused(CaretakerError):
    """A call that is not run. The model is told why and goes on."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    run: Callable[..., str]


def tool(function: Function) -> Function:
    FUNCTIONS[function.__name__] = function
    return function


def bind(function: Callable[..., str], subject: object) -> Tool:
    return Tool(_spec(function), partial(function, subject))


def skill_tools(skills: Sequence[Skill]) -> list[Tool]:
    """`activate_skill`, if there is anything to activate. Its schema depends on the config."""
    bodies = {skill.name: skill.body for skill in skills}
    listing = "".join(f"\n- {skill.name}: {skill.description}" for skill in skills)
    names = {"name": {"type": "string", "enum": list(bodies)}}
    parameters = {"type": "object", "properties": names, "required": ["name"]}
    spec = ToolSpec(ACTIVATE_SKILL, f"Load the maintainers' further instructions on:{listing}", parameters)
    return [Tool(spec, lambda name: bodies[name])] if skills else []


@cache
def _spec(function: Callable[..., str]) -> ToolSpec:
    _subject, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters}
    schema: Schema = create_model("Arguments", **fields).model_json_schema()
    # Titles and defaults would be paid for in every request.
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
        part.pop("default", None)
    return ToolSpec(function.__name__, " ".join(str(function.__doc__).split()), schema)
