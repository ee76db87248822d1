"""The judge: a model that holds a plan against the real fix, and a draft against what the maintainers wrote.

It runs on a finished entry, in a conversation of its own, so nothing that it is shown can reach triage.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass

from caretaker.agent.budget import Budget
from caretaker.agent.loop import Agent, Task
from caretaker.agent.skills import instructions, output_schema
from caretaker.backlog.attempt import spent_of
from caretaker.backlog.saved_run import Opinion, SavedTriage
from caretaker.domain.config import Config, ModelChoice
from caretaker.domain.errors import TriageFailed
from caretaker.domain.text.secrets import mask
from caretaker.evaluate.grading import grade
from caretaker.triage.context.section import fence, under_headings

_LONGEST_REPORT = 6000


@dataclass(frozen=True)
class Judge:
    agent: Agent
    config: Config
    secrets: Collection[str]

    @property
    def model(self) -> str:
        return self._choice.name or self.agent.model.name

    @property
    def _choice(self) -> ModelChoice:
        return self.config.models.get("judge", ModelChoice())

    def has_work_on(self, entry: SavedTriage) -> bool:
        """An answer is paid for again only when the config names another model."""
        old = entry.opinion
        return bool(_pair(entry)) and not (old and old.answer and self._choice.name in (None, old.model))

    def judge(self, entry: SavedTriage) -> Opinion:
        """A failed attempt keeps any earlier answer. An outage is raised, as the next entry would meet it too."""
        issue, budget, system = entry.issue, Budget(self.config.budgets), instructions("judge")
        if guidance := self.config.guidance.get("judge"):
            system += f"\n## From this repository's maintainers\n{guidance}\n"
        report = "The issue", fence(f"Title: {issue.title}\n\n{issue.body[:_LONGEST_REPORT]}")
        message = under_headings([report, ("How it ended", grade(entry).ending), *_pair(entry)])
        task = Task("judge", system, message, output_schema("judge"), lambda *_: [], (), 3, self._choice)
        opinion = entry.opinion or Opinion()
        try:
            said = self.agent.run(task, budget, lambda _: None)
            changes = {"answer": said["answer"], "reason": mask(said["reason"], self.secrets), "model": self.model}
        except TriageFailed as error:
            changes = {"error": mask(str(error), self.secrets)}
        spent = spent_of(budget, self.config)
        return opinion.model_copy(update={"error": "", "spent": opinion.spent + spent} | changes)


def _pair(entry: SavedTriage) -> list[tuple[str, str]]:
    """Caretaker's work and the people's, or nothing if either is missing."""
    result, truth = entry.result, entry.truth
    if result and truth and result["workable_spec"] and truth.diff:
        plan = json.dumps(result["workable_spec"], indent=1, ensure_ascii=False)
        return [("The plan", fence(plan)), ("The real fix", fence(truth.diff))]
    if result and truth and "draft" in result and truth.said:
        said = "\n\n".join(map(fence, truth.said))
        return [("The draft", fence(result["draft"]["text"])), ("What the maintainers wrote, the oldest first", said)]
    return []
