"""`doctor`'s check of the models: a real tool call, over two turns, with each one that the config names."""

from typing import NamedTuple, get_args

from caretaker.agent.loop import Agent
from caretaker.agent.model_test import try_model
from caretaker.domain.config import Config, ModelChoice, SkillName


class ModelCheck(NamedTuple):
    passed: bool
    text: str


def check_models(agent: Agent, config: Config) -> ModelCheck:
    """Raises what a triage would if a server is down or set up wrongly."""
    choices = dict.fromkeys(config.models.get(skill, ModelChoice()) for skill in get_args(SkillName))
    for choice in choices:
        if shortcoming := try_model(agent.model, choice, agent.timeout).shortcoming:
            name = choice.name or agent.model.name
            return ModelCheck(
                False, f"{name} answered, but {shortcoming}. Expect failed runs, or choose another model."
            )
    names = ", ".join(sorted({choice.name or agent.model.name for choice in choices}))
    return ModelCheck(True, f"{names} answered a long prompt, called a tool and used its result.")
