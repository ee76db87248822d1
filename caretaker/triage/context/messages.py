"""The first message of each stage. What rarely changes comes first, for the prompt cache."""

import json
from collections.abc import Iterator

from caretaker.domain.verdict.result import NO_TEST, Exploration
from caretaker.issues.report import read_report
from caretaker.repo.frameworks import detect_framework
from caretaker.triage import labelling
from caretaker.triage.case import Case
from caretaker.triage.context import code, fixes
from caretaker.triage.sorted_by_people import set_by_people
from caretaker.triage.thread import fence, show_thread

EARLIER_ISSUE_CHARACTERS = 900


def for_quality(case: Case) -> str:
    parts = [
        f"Repository: {case.issue.ref.repository}",
        show_thread(case),
        *_triage_so_far(case),
        *labelling.hints(case),
    ]
    if case.similar:
        parts.append("# Earlier issues that may be the same")
    for earlier in case.similar:
        report = read_report(earlier.title, earlier.body, case.workspace.templates)
        text = f"{report.title}\n\n{report.text}"[:EARLIER_ISSUE_CHARACTERS]
        parts.append(f"#{earlier.ref.number}, {'open' if earlier.is_open else 'closed'}:\n{fence(text)}")
    return "\n\n".join(parts)


def _triage_so_far(case: Case) -> Iterator[str]:
    issue, theirs = case.issue, set_by_people(case.issue, case.workspace.templates)
    if issue.by_maintainer:
        yield "A maintainer of this repository wrote the issue."
    for is_theirs, who in ((True, "People have set"), (False, "The issue's template set")):
        names = [f"type: {issue.type}"] * (bool(issue.type) and (issue.type in theirs) == is_theirs)
        names += [f"label: {label}" for label in issue.labels[:30] if (label in theirs) == is_theirs]
        if names:
            yield f"{who}:\n" + fence("\n".join(names))


def for_explorer(case: Case) -> str:
    checkout, thread = case.workspace.checkout, show_thread(case)
    commits = [(title, fence(lines)) for title, lines in fixes.for_explorer(case.fixes)]
    return _sections(
        ("Repository", f"{case.issue.ref.repository} at {checkout.commit or 'an uncommitted state'}"),
        ("Layout", code.layout(case)),
        ("Date", case.today.isoformat()),
        ("", thread),
        *code.first_screen(case, len((thread + _sections(*commits)).encode())),
        *commits,
    )


def for_planning(case: Case, found: Exploration) -> str:
    """`effort` and `spec_generator` get the explorer's answer and the code around it, not its history."""
    checkout = case.workspace.checkout
    test = None if found["test_file"] == NO_TEST else found["test_file"]
    return _sections(
        ("", show_thread(case)),
        ("Findings", fence(json.dumps(found, ensure_ascii=False))),
        ("Code around the evidence", code.around(checkout, found["evidence"])),
        ("Detected test framework", detect_framework(checkout, found["primary_source_files"][0], test)),
    )


def _sections(*sections: tuple[str, str]) -> str:
    return "\n\n".join(f"# {title}\n{text}" if title else text for title, text in sections if text)
