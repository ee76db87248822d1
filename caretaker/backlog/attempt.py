"""Triage one issue into a line for a saved run."""

from datetime import UTC, datetime
from typing import Any

from caretaker.agent.budget import Budget
from caretaker.agent.events import Event, Listener
from caretaker.backlog.saved_run import SavedTriage, Spent
from caretaker.domain.config import Config
from caretaker.domain.errors import TriageFailed
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.text.secrets import mask, mask_json
from caretaker.triage.case import Settled
from caretaker.triage.engines import Engine
from caretaker.triage.fingerprint import fingerprint
from caretaker.triage.trace import Trace
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Setup, Workspace


def recipe_of(engine: Engine, setup: Setup) -> str:
    """What a saved answer was made with: what the user chose, then Caretaker's own fingerprint.

    The answer is used again only for the same recipe.
    """
    config, skills = setup
    # The judge comes after triage, so its model, guidance and price can change at no cost.
    idle = set(config.prices) - config.triage_models(engine.model)
    chosen = config.model_dump_json(exclude={"models": {"judge"}, "guidance": {"judge"}, "prices": idle})
    return f"{digest(engine.name, str(engine.model), chosen, repr(skills))}-{fingerprint()}"


def is_from_this_version(entry: SavedTriage) -> bool:
    return entry.recipe.endswith(fingerprint())


def spent_of(budget: Budget, config: Config) -> Spent:
    cost = budget.cost(config.prices)
    return Spent(calls=len(budget.calls), tokens=budget.tokens["total"], seconds=budget.seconds, cost=cost)


def dry_run(
    triager: Triager, issue: Issue, workspace: Workspace, listen: Listener | None = None, settled: Settled | None = None
) -> SavedTriage:
    """Triage one issue and send nothing.

    A failed attempt becomes an entry. An outage or a wrong key is raised, as the next issue would meet it too.
    """
    trace, budget = Trace(str(issue.ref)), Budget(workspace.config.budgets)

    def emit(event: Event) -> None:
        trace(event)
        if listen:
            listen(event)

    outcome: dict[str, Any]
    try:
        outcome = vars(triager.decide(issue, workspace, emit, settled, budget))
    except TriageFailed as error:
        outcome = {"error": mask(str(error), triager.secrets)}
    return SavedTriage(
        issue=issue,
        recipe=recipe_of(triager.engine, (workspace.config, workspace.skills)),
        repository_url=f"{triager.server_url}/{issue.ref.repository}",
        spent=spent_of(budget, workspace.config),
        config=workspace.config.model_dump(mode="json", exclude_defaults=True),
        saved_at=datetime.now(UTC),
        events=mask_json(trace.events, triager.secrets),
        **outcome,
    )
