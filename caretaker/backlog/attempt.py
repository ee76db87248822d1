"""Triage one issue into a line for a saved run."""

from datetime import UTC, datetime
from typing import Any, get_args

from caretaker.agent.budget import Budget
from caretaker.agent.events import Event, Listener
from caretaker.agent.skills import instructions
from caretaker.backlog.saved_run import SavedTriage, Spent
from caretaker.domain.config import SkillName
from caretaker.domain.errors import TriageFailed
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.text.secrets import mask, mask_json
from caretaker.triage.case import Engine
from caretaker.triage.trace import Trace
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Setup, Workspace


def recipe_of(engine: Engine, setup: Setup) -> str:
    """A saved answer is used again only for the same model, prompts and config."""
    config, skills = setup
    prompts = map(instructions, get_args(SkillName))
    return digest(engine.name, str(engine.model), config.model_dump_json(), repr(skills), *prompts)


def dry_run(triager: Triager, issue: Issue, workspace: Workspace, listen: Listener | None = None) -> SavedTriage:
    """A failed attempt becomes an entry. An outage or a wrong key is raised, as the next issue would meet it too."""
    trace, budget = Trace(str(issue.ref)), Budget(workspace.config.budgets)

    def emit(event: Event) -> None:
        trace(event)
        if listen:
            listen(event)

    outcome: dict[str, Any]
    try:
        outcome = vars(triager.decide(issue, workspace, emit, budget=budget))
    except TriageFailed as error:
        outcome = {"error": mask(str(error), triager.secrets)}
    cost = budget.cost(workspace.config.prices)
    return SavedTriage(
        issue=issue,
        recipe=recipe_of(triager.engine, (workspace.config, workspace.skills)),
        repository_url=f"{triager.server_url}/{issue.ref.repository}",
        spent=Spent(calls=len(budget.calls), tokens=budget.tokens["total"], seconds=budget.seconds, cost=cost),
        config=workspace.config.model_dump(mode="json", exclude_defaults=True),
        saved_at=datetime.now(UTC),
        events=mask_json(trace.events, triager.secrets),
        **outcome,
    )
