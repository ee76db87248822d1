"""The JSON of the searches, as the commands, the editor's tools and the Python API give it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, NotRequired

# Before Python 3.12, pydantic makes a schema only of this one.
from typing_extensions import TypedDict

from caretaker.domain.issue.issue import Issue
from caretaker.search.files.leads import Leads
from caretaker.search.fixes.found import Fixes

if TYPE_CHECKING:
    from caretaker.search.labels.model import Suggestion
    from caretaker.search.threads.similar import Similar


class Answer(TypedDict):
    issue: str | None
    remarks: NotRequired[list[str]]


class RankedPassage(TypedDict):
    start: int
    end: int
    name: str
    score: float


class RankedFile(TypedDict):
    path: str
    score: float
    why: str
    passages: list[RankedPassage]


class RankedTest(TypedDict):
    path: str
    score: float


class Located(Answer):
    files: list[RankedFile]
    tests: list[RankedTest]
    notes: list[str]


class RankedIssue(TypedDict):
    number: int
    score: float
    title: str
    strong: bool


class SimilarIssues(Answer):
    similar: list[RankedIssue]


def leads_json(issue: Issue, leads: Leads) -> Located:
    return {
        "issue": _name(issue),
        "files": [
            {
                "path": lead.path,
                "score": round(lead.score, 4),
                "why": lead.why,
                "passages": [
                    {"start": p.start, "end": p.end, "name": p.name, "score": round(p.score, 4)} for p in lead.passages
                ],
            }
            for lead in leads.files
        ],
        "tests": [{"path": test.path, "score": round(test.score, 4)} for test in leads.tests],
        "notes": list(leads.notes),
    }


def similar_json(issue: Issue, matches: "Sequence[Similar]") -> SimilarIssues:
    return {
        "issue": _name(issue),
        "similar": [
            {"number": m.issue.ref.number, "score": m.score, "title": m.issue.title, "strong": m.strong}
            for m in matches
        ],
    }


def fixes_json(issue: Issue, fixes: Fixes) -> dict[str, object]:
    return {"issue": _name(issue), **fixes.as_json()}


def labels_json(issue: Issue, suggestions: "Sequence[Suggestion]") -> dict[str, object]:
    return {"issue": _name(issue), "labels": [asdict(each) for each in suggestions]}


def _name(issue: Issue) -> str | None:
    return str(issue.ref) if issue.ref.number else None
