"""Keep the stopped labels where triage will find them: in the store, or for the Action in its cache."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from caretaker.disk.files import replacing
from caretaker.disk.home import cache_folder, home
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import digest
from caretaker.search.labels.stopped import STOP_PERIOD, STOPS_NOTE, StoppedLabel, StoppedLabels
from caretaker.worker.records import utc_now

if TYPE_CHECKING:
    from caretaker.evaluate.score.judging import Judged
    from caretaker.setup.wiring import Wiring


def has_store(wiring: "Wiring") -> bool:
    """Asked first, since opening the SQLite store would create it."""
    return bool(wiring.settings.project_id) or (home() / "caretaker.db").exists()


def stopped_labels(wiring: "Wiring", repository: str | None = None) -> list[StoppedLabel]:
    """From both places, since a store may have been opened after the cache was written, as in the Action."""
    kept = [_in_cache(wiring), *([wiring.records.note(STOPS_NOTE, StoppedLabels)] if has_store(wiring) else [])]
    stops = (stop for each in kept for stop in each.in_force(utc_now(), repository))
    return list({(stop.repository, stop.label.lower()): stop for stop in stops}.values())


def stop_failing_labels(wiring: "Wiring", repository: str, judged: "Sequence[Judged]", config: Config) -> None:
    now, reviews = utc_now(), defaultdict[str, list[bool]](list)
    for use in sorted((use for each in reversed(judged) for use in each.labels), key=lambda use: use.at):
        if use.is_learned and use.fate != "unreviewed" and use.at > now - STOP_PERIOD:
            reviews[use.name].append(use.fate == "kept")

    def update(stops: StoppedLabels) -> None:
        stops.update(repository, reviews, config.learned_labels.precision, now)

    if has_store(wiring):
        wiring.records.note(STOPS_NOTE, StoppedLabels, update)
    cached = _in_cache(wiring)
    if cached.stops or not has_store(wiring):
        before = cached.model_dump_json()
        update(cached)
        if (after := cached.model_dump_json()) != before:
            with replacing(_cache_file(wiring)) as file:
                file.write(after.encode())


def discard_damaged_stops(wiring: "Wiring") -> bool:
    """True if the cached stops were damaged, and so have to be worked out again."""
    try:
        StoppedLabels.model_validate_json(_cache_file(wiring).read_bytes())
    except ValidationError:
        _cache_file(wiring).unlink(missing_ok=True)
        return True
    except FileNotFoundError:
        pass
    return False


def _in_cache(wiring: "Wiring") -> StoppedLabels:
    try:
        return StoppedLabels.model_validate_json(_cache_file(wiring).read_bytes())
    except (OSError, ValidationError):
        return StoppedLabels()


def _cache_file(wiring: "Wiring") -> Path:
    settings = wiring.settings
    return cache_folder(settings.caretaker_cache) / "labels" / f"stopped-{digest(settings.api_url)}.json"
