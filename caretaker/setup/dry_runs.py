"""Build what makes and reads dry runs. It is apart from `Wiring` so that a job loads none of it."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from caretaker.backlog.brief import Brief, BriefWriter
from caretaker.backlog.current_config import Proposer
from caretaker.backlog.dry_run import DryRun, Filters
from caretaker.backlog.paid_results import GivenSettings
from caretaker.backlog.proposals import Operator
from caretaker.domain.config import Config
from caretaker.domain.record.record import ACTION_KINDS, ActionKind
from caretaker.issues.sources import InputRow
from caretaker.search.labels.learner import LabelLearner
from caretaker.setup.inputs import Inputs
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring
from caretaker.triage.exported_issues import Archive, ExportedIssues, of_repository

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel


def dry_run(inputs: Inputs, filters: Filters, save: Path | None = None) -> DryRun:
    listed = inputs.rows(needs_body=True)
    exported = [] if inputs.remote else list(listed)
    rows = filters.apply(exported or listed)
    wiring, given = inputs.wiring, use_offline_without_key(inputs)
    return DryRun(
        rows,
        is_backlog=len(rows) > 1 or bool(inputs.remote and not inputs.remote.number),
        is_remote=bool(inputs.remote),
        save=save,
        triager=wiring.triager,
        workspace_for=inputs.once_per_place(inputs.workspace_for),
        github=wiring.github if inputs.remote else wiring.github_if_any,
        has_credentials=wiring.has_github,
        operator=_operator(wiring),
        given=given,
        notify=inputs.notify,
        closed={row.issue.ref.key for row in exported if row.issue and not row.issue.is_open},
    )


def brief(inputs: Inputs, run: Path | None = None) -> Brief:
    wiring = inputs.wiring
    writer = BriefWriter(wiring.records_if_any, lambda filters: dry_run(inputs, filters), wiring.writer, inputs.notify)
    return writer.brief(inputs.source, inputs.remote, run)


def use_export(inputs: Inputs, path: str | None) -> int:
    """Have triage take its earlier issues from --issues, if given. Returns the exit status that bad rows call for."""
    rows, status = inputs.earlier(path)
    if path and rows is not None:
        inputs.issues_from = path if path == "-" else str(Path(path).resolve())
        live = inputs.wiring.earlier_issues
        archive = Archive(lambda: (row.thread for row in rows), live.index)
        inputs.wiring.exported_issues = ExportedIssues(archive, _learning_from(rows, inputs.wiring.learner))
    return status


def _learning_from(rows: list[InputRow], learner: LabelLearner) -> "Callable[[str, Config, bool], LabelModel | None]":
    """Learn each repository's labels from an export, once, as `labels --issues` does."""
    issues, models, learning = [row.thread for row in rows], dict[str, "LabelModel"](), threading.Lock()

    def model_of(repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        with learning:
            if repository not in models and config.learned_labels.apply:
                models[repository] = learner.learn(of_repository(issues, repository), config)
            return models.get(repository)

    return model_of


def proposer(wiring: Wiring) -> Proposer:
    return Proposer(_operator(wiring), wiring.configs.find, wiring.settings.target_cwd, wiring.stops)


def to_outbox(settings: Settings) -> tuple[ActionKind, ...]:
    """The kinds of action that these settings write to the outbox."""
    if settings.actions == "file":
        return ACTION_KINDS
    return () if settings.project_id or settings.caretaker_handoff else ("READY",)


def use_offline_without_key(inputs: Inputs) -> GivenSettings:
    """Fall back to the offline engine if there is no key. Returns what the user had chosen."""
    settings = inputs.wiring.settings
    if settings.caretaker_engine is None and not settings.has_gemini:
        inputs.notify("GEMINI_API_KEY is not set, so this uses the offline engine: it gives leads, not a diagnosis.")
        inputs.wiring.settings = settings.model_copy(update={"caretaker_engine": "offline"})
    return GivenSettings(
        settings.caretaker_engine, settings.caretaker_model, settings.caretaker_config, inputs.issues_from
    )


def _operator(wiring: Wiring) -> Operator:
    return Operator(wiring.settings.approval, wiring.settings.secrets)
