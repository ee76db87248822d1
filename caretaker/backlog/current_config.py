"""Hold a saved dry run against the config as it is today."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from caretaker.backlog.proposals import Operator, Proposal, propose
from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.config import CONFIG_PATH, Config, parse_config
from caretaker.domain.text.wording import plural
from caretaker.repo.checkout import Folder, decode
from caretaker.search.labels.stopped_store import stopped_labels
from caretaker.setup.wiring import Wiring
from caretaker.triage.workspace import setup_from, setup_in


def operator_of(wiring: Wiring) -> Operator:
    return Operator(wiring.settings.approval, wiring.settings.secrets)


def proposals_for(entries: Sequence[SavedTriage], wiring: Wiring) -> list[Proposal]:
    @cache
    def config_now(place: str, repository: str) -> Config | None:
        """From where the run read it, since a checkout's may not have been pushed. None if that is out of reach."""
        if wiring.operator_setup:
            return wiring.operator_setup[0]
        if place:
            return _config_at(Path(place))
        if (folder := wiring.settings.target_cwd) and (folder / CONFIG_PATH).is_file():
            return _config_at(folder)
        data = wiring.github.file(repository, CONFIG_PATH) if wiring.has_github else None
        # GitHub answers alike for a file that is gone and one that the token may not read.
        return None if data is None else parse_config(decode(data) or "", CONFIG_PATH)

    @cache
    def stopped_in(repository: str) -> list[str]:
        return [stop.label for stop in stopped_labels(wiring, repository)]

    def proposal_for(entry: SavedTriage) -> Proposal:
        repository, operator = entry.issue.ref.repository, operator_of(wiring)
        if entry.result is None:
            return propose(entry, None, operator)
        if entry.result.get("labels"):
            operator = operator._replace(stopped_labels=stopped_in(repository))
        return propose(entry, config_now(entry.config_from, repository), operator)

    return list(map(proposal_for, entries))


def what_has_moved(proposals: Sequence[Proposal]) -> str:
    if not (moved := [proposal for proposal in proposals if proposal.has_moved]):
        return ""
    issues = plural(len(moved), "issue")
    if any(proposal.operator.stopped_labels for proposal in moved):
        return f"Since the run, a label has been stopped or the config has changed. That affects {issues}."
    return f"The config has changed since the run, and with it what {issues} would get."


def _config_at(place: Path) -> Config | None:
    if place.is_dir():
        return setup_in(Folder(place))[0] if (place / CONFIG_PATH).is_file() else Config()
    return setup_from(place)[0] if place.is_file() else None
