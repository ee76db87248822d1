"""Keep a model's saved results from being replaced because a setting was forgotten."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from caretaker.backlog.attempt import is_from_this_version
from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.config import Config
from caretaker.domain.errors import SettingsError
from caretaker.triage.engines import Engine


class GivenSettings(NamedTuple):
    """What the user set, before any default or fall back to the offline engine."""

    engine: str | None
    model: str
    config: Path | None
    issues: str = ""


def is_paid(entry: SavedTriage) -> bool:
    return bool(entry.result and entry.result["run"]["engine"] != "offline")


def refuse_unasked_change(path: Path, entries: Iterable[SavedTriage], given: GivenSettings, engine: Engine) -> None:
    """Stop if the run was made with an engine, model, config or export that only a default now stands in for."""
    for entry in filter(is_paid, entries):
        if cause := _forgotten(entry, given, engine):
            raise _refusal(path, cause)


def refuse_other_version(path: Path, entries: Iterable[SavedTriage], engine: Engine) -> None:
    """Stop if this model's results were made with other prompts or code, which an upgrade brings unasked."""
    for entry in filter(is_paid, entries):
        if entry.result and entry.result["run"]["model"] == engine.model and not is_from_this_version(entry):
            cause = "another version of Caretaker made them, which may have asked the model differently."
            raise _refusal(path, f"{cause} Resume with that version, or use them as they are.")


def refuse_lost_checkout(path: Path, entry: SavedTriage, config: Config) -> None:
    """Stop if a cached clone's config stands in for that of the checkout in which the result was made."""
    if is_paid(entry) and entry.config_from and entry.saved_config != config:
        raise _refusal(path, f"they used the config in {entry.config_from}. Give that as --repo-dir to resume.")


def _refusal(path: Path, cause: str) -> SettingsError:
    return SettingsError(f"{path} holds a model's results, and {cause} For a separate run, give --save another file.")


def _forgotten(entry: SavedTriage, given: GivenSettings, engine: Engine) -> str:
    assert entry.result
    name, model = entry.result["run"]["engine"], entry.result["run"]["model"]
    if name != engine.name:
        if given.engine:
            return ""
        if name == "gemini":
            return "GEMINI_API_KEY is not set. Set it to resume, or replace them with --engine offline."
        return f"CARETAKER_ENGINE is not set. Set it to {name} to resume, or replace them with --engine {engine.name}."
    if model != engine.model and not given.model:
        return f"CARETAKER_MODEL is not set. Set it to {model} to resume, or to {engine.model} to replace them."
    if entry.config_from and Path(entry.config_from).is_file() and not given.config:
        return f"CARETAKER_CONFIG is not set. Set it to {entry.config_from} to resume."
    if entry.issues_from and not given.issues:
        return f"--issues is not given. Give it {entry.issues_from} to resume."
    return ""
