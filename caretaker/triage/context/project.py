"""Sections on the project: which it is, and when."""

from caretaker.triage.case import Case
from caretaker.triage.context.section import section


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
