"""The one way through triage: quality, code_explorer, effort and spec_generator. The first two may end the run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from caretaker.agent.events import StageFinished, StageStarted
from caretaker.domain.text.secrets import mask_json
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import words_for
from caretaker.domain.verdict.result import (
    DEFAULT_QUESTIONS,
    NO_TEST,
    Exploration,
    Judgement,
    Match,
    Metadata,
    Result,
    Run,
    Spec,
)
from caretaker.domain.verdict.status import TRIAGED
from caretaker.domain.verdict.table import verdict_for
from caretaker.repo.history import Past
from caretaker.triage import labelling, sorted_by_people
from caretaker.triage.case import Case, Engine
from caretaker.triage.certain import certain_verdict
from caretaker.triage.owners import OwnerSearch
from caretaker.triage.validation import validate_result


def triage(case: Case, engine: Engine, writer: CommentWriter) -> Result:
    found = Exploration(primary_source_files=[], related_files=[], test_file=NO_TEST, exploration_notes="", evidence=[])
    spec, owners = Spec(), None
    case.workspace.blame.graph.count_issue()
    with _stage(case, "quality"):
        verdict, chosen_labels = _judge(case, engine)
    if _goes_on(verdict):
        with _stage(case, "code_explorer"):
            found = engine.explore(case)
        verdict["outcome"] = found["outcome"]
        if commit := found.get("fix_commit"):
            verdict["fixed_by"] = {"commit": commit, "tag": Past(case.workspace.checkout).first_tag(commit)}
    if _goes_on(verdict):
        owners = OwnerSearch(case.workspace, found)
        with _stage(case, "effort"):
            estimate = engine.estimate(case, found)
            verdict["effort_estimate"] = estimate["effort_estimate"]
            verdict["effort_reasoning"] = estimate["effort_reasoning"]
        with _stage(case, "spec_generator"):
            spec = Spec(issue_id=str(case.issue.ref)) | engine.specify(case, found)
        verdict["outcome"] = found["outcome"]  # a plan that strays from the findings lowers it
    else:
        _word_ending(verdict, case, writer)

    unmasked = Result(triage_metadata=verdict, workable_spec=spec, exploration=found, run=_run(case, engine))
    labelling.add_labels(unmasked, case, chosen_labels)
    if owners:
        unmasked["owners"] = owners.result(spec)
    if verdict["outcome"] and (regression := case.fixes.regression) and regression.suspects:
        unmasked["suspects"] = regression.as_json()
    result: Result = mask_json(unmasked, writer.secrets)
    validate_result(result)
    return result


def _goes_on(verdict: Metadata) -> bool:
    return verdict_for(verdict).status == TRIAGED


def _word_ending(verdict: Metadata, case: Case, writer: CommentWriter) -> None:
    """OK promises a spec. A program that knows only the five qualities does no harm by posting this comment."""
    row = verdict_for(verdict)
    if verdict["quality"] in ("OK", "NEEDS_INFO") and not verdict["sensitive"]:
        verdict["quality"] = "NEEDS_INFO"
        ours = words_for(row, verdict, case.workspace.config, writer) or row.says
        verdict["comment"] = ours or verdict["comment"] or DEFAULT_QUESTIONS


@contextmanager
def _stage(case: Case, name: str) -> Iterator[None]:
    started = case.budget.seconds
    case.emit(StageStarted(name))
    yield
    case.emit(StageFinished(name, case.budget.seconds - started))


def _judge(case: Case, engine: Engine) -> tuple[Metadata, list[str] | None]:
    if reason := sorted_by_people.reason_to_skip(case.issue, case.workspace.config, case.settled.is_asked_for):
        return _metadata(Judgement("NEEDS_INFO", reason)) | {"skipped": True}, None
    judgement = _consistent(
        certain_verdict(case.report, case.issue.replies) or case.attachments.verdict or engine.judge(case)
    )
    if judgement.sensitive:
        # Never OK, so that no plan exists for an embedding program to publish.
        return _metadata(replace(judgement, quality="NEEDS_INFO", comment="")), None
    if judgement.contradictory and not case.settled.is_bug:
        return _metadata(judgement) | {"kind": "", "contradictory": True}, None
    if case.settled.is_bug:
        judgement = replace(judgement, quality="OK", kind="bug")
    elif judgement.quality == "EMPTY" and case.report.has_image:
        ask = "Thanks for the report. Could you put into text what the screenshot shows, and what led to it?"
        judgement = replace(judgement, quality="NEEDS_INFO", kind="bug", comment=judgement.comment or ask)
    verdict = _metadata(sorted_by_people.defer(judgement, case.issue, case.known_kind))
    if case.known_kind:
        verdict["labelled_as"] = case.known_kind
    if judgement.duplicate_of and (match := _confirm(case, judgement.duplicate_of)):
        verdict["same_as"] = match
    return verdict, judgement.labels


def _confirm(case: Case, number: int) -> Match | None:
    # Weak models fill in every field, so a number that was not offered is passed over.
    offered = next((each for each in case.similar if each.ref.number == number), None)
    first = offered and case.earlier_issues.original(offered, case.workspace.config)
    if first is None or (first.is_open and case.settled.is_no_duplicate):
        return None
    match = Match(number=first.ref.number, open=first.is_open)
    if not first.is_open:
        filed, closed = case.issue.created_at, first.closed_at
        match["was_fixed"] = not first.is_declined and not (filed and closed and closed > filed)
    return match


def _consistent(judgement: Judgement) -> Judgement:
    """Fill in the quality or the kind from the other. A model's contradictions have been dealt with before."""
    quality, kind = judgement.quality, judgement.kind
    if kind == "elsewhere" or (kind in ("question", "task") and quality != "SPAM"):
        return replace(judgement, quality="NEEDS_INFO")
    if quality in ("SPAM", "EMPTY"):
        return replace(judgement, kind=None)
    if quality == "FEATURE":
        return replace(judgement, kind="feature")
    return replace(judgement, kind="bug")


def _metadata(judgement: Judgement) -> Metadata:
    asks = judgement.quality == "NEEDS_INFO"
    verdict = Metadata(
        quality=judgement.quality,
        kind=judgement.kind or "",
        outcome="",
        reasoning=judgement.reasoning,
        comment=judgement.comment.strip() if asks else "",
        effort_estimate="",
        effort_reasoning="",
        confident=judgement.confident,
        sensitive=judgement.sensitive,
    )
    if asks and judgement.nothing_new:
        verdict["nothing_new"] = True
    return verdict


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
    return run
