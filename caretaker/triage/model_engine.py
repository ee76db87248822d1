"""The four stages, each as one skill that a model fills in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from caretaker.agent.events import Retried
from caretaker.agent.loop import Agent, ImagesRefused, Output, Task
from caretaker.agent.skills import instructions, output_schema
from caretaker.agent.toolbox import bind, skill_tools
from caretaker.agent.tools import FUNCTIONS
from caretaker.agent.tools.files import view_file
from caretaker.agent.tools.symbols import view_symbol
from caretaker.domain.config import ModelChoice, SkillName
from caretaker.domain.errors import PromptFailed
from caretaker.domain.verdict.result import Estimate, Exploration, Judgement, Spec
from caretaker.triage import labelling
from caretaker.triage.case import Case
from caretaker.triage.context import messages
from caretaker.triage.verify import check_exploration, check_judgement, check_spec

# For stages that read no code: loading a further skill or two, the answer, and its two repairs.
SHORT_STAGE_TURNS = 5


@dataclass(frozen=True)
class ModelEngine:
    name: str
    agent: Agent

    @property
    def model(self) -> str:
        return self.agent.model.name

    def judge(self, case: Case) -> Judgement:
        case.workspace.index_in_background()
        case.search_ahead()
        try:
            answer = self._run("quality", case, messages.for_quality(case), check_judgement)
        except ImagesRefused as refusal:
            case.emit(Retried("quality", f"{refusal} The images are left out."))
            case.attachments.give_up_images()
            return self.judge(case)
        except PromptFailed as failure:
            if not case.similar:
                raise
            # The brief quotes earlier issues, and one that always fails must not fail all that resemble it.
            case.emit(Retried("quality", f"{failure} The earlier issues are left out."))
            case.similar = ()
            return self.judge(case)
        judgement = Judgement(**{"labels": [], **answer})
        return case.attachments.put_into_words(judgement.images_show, judgement)

    def explore(self, case: Case) -> Exploration:
        case.finish_search()
        check = partial(check_exploration, case.workspace.checkout)
        return cast(Exploration, self._run("code_explorer", case, messages.for_explorer(case), check))

    def estimate(self, case: Case, found: Exploration) -> Estimate:
        return cast(Estimate, self._run("effort", case, messages.for_planning(case, found)))

    def specify(self, case: Case, found: Exploration) -> Spec:
        check = partial(check_spec, case.workspace.checkout, found)
        return cast(Spec, self._run("spec_generator", case, messages.for_planning(case, found), check))

    def _run(
        self, stage: SkillName, case: Case, message: str, check: Callable[[Any, bool], list[str]] = lambda *_: []
    ) -> Output:
        workspace, config = case.workspace, case.workspace.config
        system, schema = instructions(stage), output_schema(stage)
        tools, turns = skill_tools(workspace.skills), SHORT_STAGE_TURNS
        if stage == "quality":
            system, schema = labelling.with_groups(system, schema, config)
        if guidance := config.guidance.get(stage):
            system += f"\n## From this repository's maintainers\n{guidance}\n"
        if stage == "code_explorer":
            tools, turns = (
                [*(bind(function, workspace.checkout) for function in FUNCTIONS.values()), *tools],
                config.budgets.turns,
            )
        elif stage == "spec_generator":
            tools, turns = (
                [bind(view_symbol, workspace.checkout), bind(view_file, workspace.checkout), *tools],
                turns + 1,
            )
        choice = config.models.get(stage, ModelChoice())
        task = Task(stage, system, message, schema, check, tools, turns, choice, case.attachments.pictures)
        return self.agent.run(task, case.budget, case.emit)
