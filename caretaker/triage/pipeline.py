"""The one way through triage: the stages in order, until one of them ends the run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from caretaker.agent.events import StageFinished, StageStarted
from caretaker.domain.text.secrets import mask_json
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import words_for
from caretaker.domain.verdict.result import DEFAULT_QUESTIONS, Draft, Result, Run, Spec
from caretaker.domain.verdict.status import TRIAGED
from caretaker.domain.verdict.table import verdict_for
from caretaker.triage.case import Case
from caretaker.triage.engines import Engine, OfflineEngine
from caretaker.triage.labelling import add_labels
from caretaker.triage.stages import code_explorer, effort, quality, spec_generator
from caretaker.triage.stages.stage import Stage
from caretaker.triage.validation import validate_result

STAGES: Sequence[Stage[Any]] = (
    quality.Quality(),
    code_explorer.CodeExplorer(),
    effort.Effort(),
    spec_generator.SpecGenerator(),
)


def triage(case: Case, engine: Engine, writer: CommentWriter) -> Result:
    case.workspace.checkout.graph.count_issue()
    for stage in STAGES:
        started = case.budget.seconds
        case.emit(StageStarted(stage.name))
        stage.run(case, partial(engine.answer, stage, case))
        case.emit(StageFinished(stage.name, case.budget.seconds - started))
        if verdict_for(case.verdict).status != TRIAGED and not (stage is STAGES[0] and _seeks_answer(case, engine)):
            break

    case.result["run"] = _run(case, engine)
    if verdict_for(case.verdict).status != TRIAGED:
        _end_without_plan(case, writer)
    if "reply" in case.found and verdict_for(case.verdict).draft:
        case.result["draft"] = Draft(text=writer.draft(case.result))
    add_labels(case)
    if case.verdict["outcome"] and (regression := case.fixes.regression) and regression.suspects:
        case.result["suspects"] = regression.as_json()
    result: Result = mask_json(case.result, writer.secrets)
    validate_result(result)
    return result


def _seeks_answer(case: Case, engine: Engine) -> bool:
    """Whether this is a question that goes on to the explorer, for a draft."""
    is_question = verdict_for(case.verdict).draft == "question"
    return is_question and bool(engine.model) and case.workspace.config.replies.answers_questions


def _end_without_plan(case: Case, writer: CommentWriter) -> None:
    """Turn OK, which promises a plan, into NEEDS_INFO, whichever stage ended the run.

    A program that knows only the five qualities does no harm by posting the comment.
    """
    verdict, row = case.verdict, verdict_for(case.verdict)
    case.result["workable_spec"] = Spec()
    verdict.update({"effort_estimate": "", "effort_reasoning": ""})
    if verdict["quality"] in ("OK", "NEEDS_INFO") and not verdict["sensitive"]:
        verdict["quality"] = "NEEDS_INFO"
        ours = words_for(row, case.result, case.workspace.config, writer) or row.says
        verdict["comment"] = ours or verdict["comment"] or DEFAULT_QUESTIONS


def _run(case: Case, engine: Engine) -> Run:
    budget = case.budget
    run = Run(
        engine=engine.name,
        model=engine.model,
        commit=case.workspace.checkout.commit,
        model_calls=len(budget.calls),
        tokens=budget.tokens,
        seconds=round(budget.seconds, 3),
    )
    if (cost := budget.cost(case.workspace.config.prices)) is not None:
        run["cost"] = cost
    if repository := case.workspace.config.code.repository:
        run["repository"] = repository
    if case.workspace.branch:
        run["branch"] = case.workspace.branch
    if isinstance(engine, OfflineEngine) and engine.is_ready:
        run["offline_ready"] = True
    return run
