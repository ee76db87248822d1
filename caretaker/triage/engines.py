"""What answers a stage's question: a model, or rules and the index alone."""

from dataclasses import dataclass
from functools import partial

from caretaker.agent.loop import Agent, Output, Task
from caretaker.agent.toolbox import bind, skill_tools
from caretaker.domain.config import ModelChoice
from caretaker.triage.case import Case
from caretaker.triage.context.section import message
from caretaker.triage.stages.stage import Answer, Stage
from caretaker.triage.thread_tools import thread_tools


@dataclass(frozen=True)
class ModelEngine:
    """Gives each stage a conversation of its own with the model."""

    name: str
    agent: Agent

    @property
    def model(self) -> str:
        return self.agent.model.name

    def answer(self, stage: Stage[Answer], case: Case) -> Answer:
        return stage.with_model(case, partial(self._converse, stage, case))

    def _converse(self, stage: Stage[Answer], case: Case) -> Output:
        workspace, config = case.workspace, case.workspace.config
        system, schema = stage.prompt(config)
        if guidance := config.guidance.get(stage.name):
            system += f"\n## From this repository's maintainers\n{guidance}\n"
        task = Task(
            stage=stage.name,
            system=system,
            message=message(stage.sections, case),
            schema=schema,
            check=partial(stage.check, case),
            tools=[
                *(bind(tool, workspace.checkout) for tool in stage.tools),
                *(thread_tools(case) if stage.reads_threads else ()),
                *skill_tools(workspace.skills),
            ],
            turns=stage.turns(config),
            choice=config.models.get(stage.name, ModelChoice()),
            images=case.attachments.pictures,
        )
        return self.agent.run(task, case.budget, case.emit)


@dataclass(frozen=True)
class OfflineEngine:
    """Has each stage answer by its own rules. It offers leads and says that it knows no cause."""

    is_ready: bool = False
    """Its plans may go without approval."""
    name = "offline"
    model = None

    def answer(self, stage: Stage[Answer], case: Case) -> Answer:
        return stage.offline(case)


Engine = ModelEngine | OfflineEngine
