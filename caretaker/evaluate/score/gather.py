"""Gather what the score is made from: the issues' timelines on GitHub, and the records if there is a store."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, InputError, SettingsError, SetupError, Undeliverable
from caretaker.domain.issue.history import IssueHistory
from caretaker.domain.issue.issue import is_app
from caretaker.domain.record.record import Record
from caretaker.evaluate.score.attribution import ACTIONS, Attributed, accounts_seen, attribute
from caretaker.evaluate.score.judging import Judge, Judged, maintainers_in
from caretaker.evaluate.score.plans import plan_of
from caretaker.evaluate.score.tally import tally
from caretaker.issues.sources import read_remote
from caretaker.repo.remotes import checkout_root, remotes_of
from caretaker.search.labels.stopped import STOP_PERIOD
from caretaker.search.labels.stopped_store import has_store, stop_failing_labels, stopped_labels
from caretaker.setup.inputs import Notify
from caretaker.setup.wiring import Wiring
from caretaker.worker.records import utc_now

# With these, a score uses at most 600 of an Action's 1,000 GraphQL points an hour, and 200 of its REST requests.
MAX_ISSUES, _MAX_COMMITS = 5000, 200


@dataclass(frozen=True)
class Gathered:
    judged: list[Judged]
    records: list[Record]
    is_cut: bool


def scores(wiring: Wiring, repository: str | None, since: datetime | None, notify: Notify) -> Iterator[dict[str, Any]]:
    if repository:
        remote = read_remote(repository)
        if remote is None or remote.number:
            raise InputError(f"Name the repository as owner/repo, not {repository[:100]!r}.")
        wiring = Wiring(wiring.settings.at_server(remote.server_url)) if remote.server_url else wiring
        repository = remote.repository
    names = [repository] if repository else _usual_repositories(wiring)
    if not wiring.has_github:
        raise SettingsError("The score is read from GitHub. Set GITHUB_TOKEN to a token that can read the issues.")
    for name in names:
        config = wiring.config_of(name)
        start = since.replace(tzinfo=UTC) if since else utc_now() - STOP_PERIOD
        found = gather(wiring, name, config, start, MAX_ISSUES)
        try:
            stop_failing_labels(wiring, name, found.judged, config)
        except (CaretakerError, OSError) as error:
            notify(f"No label could be stopped: {error}")
        yield _score(wiring, name, start, found)


def scores_for_report(wiring: Wiring, repositories: Iterable[str], notify: Notify) -> list[dict[str, Any]]:
    """The rest of the report needs only the store, so it is written even where GitHub cannot be read."""
    found, start, names = [], utc_now() - STOP_PERIOD, _distinct(repositories)
    if names and not wiring.has_github:
        notify("Set GITHUB_TOKEN to add the score by week.")
        return []
    for name in names:
        try:
            found.append(_score(wiring, name, start, gather(wiring, name, wiring.config_of(name), start, MAX_ISSUES)))
        except CaretakerError as error:
            notify(f"The score of {name} is left out: {error}")
    return found


def gather(
    wiring: Wiring, repository: str, config: Config, since: datetime, limit: int, with_fixes: bool = True
) -> Gathered:
    histories = list(islice(wiring.graph.histories(repository, since), limit))
    recent = wiring.records.recent(limit) if has_store(wiring) else []
    records = {each.ref.key: each for each in recent if each.ref.repository.lower() == repository.lower()}
    if len(recent) == limit:  # the listing may have stopped short of some
        missing = (each.issue.ref for each in histories if each.issue.ref.key not in records)
        records |= {record.ref.key: record for record in map(wiring.records.get, missing) if record}
    # In a person's account, the records tell our deeds from theirs better than anything on the issue.
    accounts = {name for name in _accounts(wiring, histories) if is_app(name) or not records}
    every = [attribute(each, records.get(each.issue.ref.key), accounts, config) for each in histories]
    maintainers = maintainers_in(every)
    triaged = [each for each in every if each.of_rounds and each.of_rounds[0].at >= since]
    judged = [
        Judge(each, maintainers, config).judge()
        for each in (_with_fixed_files(wiring, triaged) if with_fixes else triaged)
    ]
    marked = {each.issue.ref.key for each in judged}
    paid_for = [
        each for key, each in records.items() if key in marked or (each.created_at and each.created_at >= since)
    ]
    return Gathered(judged, paid_for, is_cut=len(histories) == limit)


def _score(wiring: Wiring, repository: str, since: datetime, found: Gathered) -> dict[str, Any]:
    heading = {"repository": repository, "since": since.date(), "complete": not found.is_cut}
    stops = [stop.model_dump() | {"message": str(stop)} for stop in stopped_labels(wiring, repository)]
    return heading | tally(found.judged, found.records, wiring.settings.server_url) | {"stopped_labels": stops}


def _accounts(wiring: Wiring, histories: list[IssueHistory]) -> set[str]:
    """A personal token says nothing here: whoever asks for the score is seldom the account that triaged."""
    if wiring.settings.caretaker_bot_login or wiring.settings.gh_app_id:
        return {wiring.github.login.lower()}
    return accounts_seen(histories) or {ACTIONS}


def _with_fixed_files(wiring: Wiring, issues: list[Attributed]) -> Iterator[Attributed]:
    left = _MAX_COMMITS
    for each in issues:
        if left and (fix := each.history.closer) and fix.files is None and plan_of(each):
            left -= 1
            with suppress(SetupError, Undeliverable):
                each = replace(each, history=replace(each.history, closer=wiring.graph.with_files(fix)))
        yield each


def _usual_repositories(wiring: Wiring) -> list[str]:
    recorded = (record.ref.repository for record in wiring.records.recent(100)) if has_store(wiring) else ()
    names = _distinct(wiring.settings.repositories) or _distinct(recorded) or remotes_of(checkout_root(Path.cwd()))[:1]
    if not names:
        raise InputError("Name the repository, as in `caretaker score owner/repo`.")
    return names


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted({name.lower(): name for name in names}.values())
