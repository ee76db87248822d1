"""Sections on what the explorer found. Later stages get these, and do not pay for its conversation."""

import json

from caretaker.domain.verdict.result import NO_TEST
from caretaker.repo.frameworks import detect_framework
from caretaker.triage.case import Case
from caretaker.triage.context.section import fence, section


@section("Findings", budget=64_000)
def answer(case: Case) -> str:
    return fence(json.dumps(case.found, ensure_ascii=False))


@section("Findings", budget=16_000)
def in_brief(case: Case) -> str:
    """The findings without their quotes."""
    return fence(json.dumps({key: value for key, value in case.found.items() if key != "evidence"}, ensure_ascii=False))


@section("Detected test framework", budget=300)
def test_framework(case: Case) -> str:
    test = None if case.found["test_file"] == NO_TEST else case.found["test_file"]
    return detect_framework(case.workspace.checkout, case.found["primary_source_files"][0], test)
