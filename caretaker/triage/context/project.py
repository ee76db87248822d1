"""Sections on the project: which it is, and what its earlier issues teach."""

from caretaker.triage.case import Case
from caretaker.triage.context.section import section

_LABELS, _LOWEST_SCORE = 5, 0.15


@section("", budget=300)
def name(case: Case) -> str:
    return f"Repository: {case.issue.ref.repository}"


@section("Repository", budget=300)
def revision(case: Case) -> str:
    repository = case.workspace.config.code.repository or case.issue.ref.repository
    return f"{repository} at {case.workspace.checkout.commit or 'an uncommitted state'}"


@section("Date", budget=10)
def date(case: Case) -> str:
    return case.today.isoformat()


@section("", budget=1200)
def likely_labels(case: Case) -> str:
    """What the learned labels suggest, if the model has labels to choose."""
    model = case.label_model(may_learn=False) if case.workspace.config.label_groups else None
    likely = [each for each in model.suggest(case.issue, _LABELS) if each.score >= _LOWEST_SCORE] if model else []
    named = ", ".join(f"`{each.name}` ({each.score:.0%})" for each in likely)
    return f"By its words alone, issues like this one were labelled: {named}." if named else ""
