"""Hold a saved dry run against the config as it is today."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from caretaker.backlog.proposals import Operator, Proposal, propose
from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.config import Config
from caretaker.domain.text.wording import plural
from caretaker.search.labels.stopped_store import StopStore


@dataclass
class Proposer:
    """Works out what each line of a saved run would send today."""

    operator: Operator
    find_config: Callable[[Path | None, str | None], Config | None]
    usual_folder: Path | None
    stops: StopStore

    def proposals(self, entries: Sequence[SavedTriage]) -> list[Proposal]:
        config_now, stops_in = cache(self._config_now), cache(self.stops.in_force)

        def proposal_for(entry: SavedTriage) -> Proposal:
            repository, operator = entry.issue.ref.repository, self.operator
            if entry.result is None:
                return propose(entry, None, operator)
            if entry.result.get("labels"):
                operator = operator._replace(stopped_labels=[stop.label for stop in stops_in(repository)])
            return propose(entry, config_now(entry.config_from, repository), operator)

        return list(map(proposal_for, entries))

    def _config_now(self, place: str, repository: str) -> Config | None:
        """The config from where the run read it, since a checkout's may not have been pushed. None if out of reach."""
        if not place:
            return self.find_config(self.usual_folder, repository)
        return self.find_config(Path(place), None) or (Config() if Path(place).is_dir() else None)


def what_has_moved(proposals: Sequence[Proposal]) -> str:
    if not (moved := [proposal for proposal in proposals if proposal.has_moved]):
        return ""
    issues = plural(len(moved), "issue")
    if any(proposal.operator.stopped_labels for proposal in moved):
        return f"Since the run, a label has been stopped or the config has changed. That affects {issues}."
    return f"The config has changed since the run, and with it what {issues} would get."
