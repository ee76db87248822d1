"""The first message of each stage. What rarely changes comes first, for the prompt cache."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from caretaker.agent.tools import fit, list_directory, numbered
from caretaker.domain.issue import digest
from caretaker.domain.result import NO_TEST, Exploration
from caretaker.domain.secrets import mask
from caretaker.repo.checkout import Checkout, Unreadable
from caretaker.repo.frameworks import detect_framework
from caretaker.repo.references import references
from caretaker.triage.case import Case
from caretaker.triage.gate.logs import shorten
from caretaker.triage.gate.report import read_report

TREE_ENTRIES = 200
TREE_BYTES = 6000
# The issue and the code share this, and the code gets between the two bounds.
BRIEF_BYTES, MIN_CODE_BYTES, MAX_CODE_BYTES = 28_000, 8000, 20_000
EVIDENCE_BYTES = 10_000
EARLIER_ISSUE_CHARACTERS = 900

_FENCE_TAG = re.compile(r"<(?=[\W_]{0,20}untrusted)", re.IGNORECASE)


def fence(text: str) -> str:
    """The id is a hash of the text, so the text cannot hold its own closing tag in any spelling."""
    text = _FENCE_TAG.sub("&lt;", text)
    tag = f'untrusted_context id="{digest(text)}"'
    return f"<{tag}>\n{text}\n</{tag}>"


def for_quality(case: Case) -> str:
    parts = [f"Repository: {case.issue.ref.repository}", _thread(case)]
    if case.similar:
        parts.append("# Earlier issues that may be the same")
    for earlier in case.similar:
        report = read_report(earlier.title, earlier.body, case.workspace.templates)
        text = mask(f"{report.title}\n\n{report.text}")[:EARLIER_ISSUE_CHARACTERS]
        parts.append(f"#{earlier.ref.number}, {'open' if earlier.is_open else 'closed'}:\n{fence(text)}")
    return "\n\n".join(parts)


def for_explorer(case: Case) -> str:
    checkout, thread = case.workspace.checkout, _thread(case)
    room = min(max(BRIEF_BYTES - len(thread.encode()), MIN_CODE_BYTES), MAX_CODE_BYTES)
    shown: set[tuple[str, int]] = set()
    pointed = _pack(_pointed_to(case, shown), room * 2 // 5)
    leads = _pack(_leads(case, shown), room - len(pointed.encode()))
    ranking = "\n".join(f"- {lead.path}: {lead.why}" for lead in case.leads.files)
    tests = ", ".join(test.path for test in case.leads.tests[:4])
    return _sections(
        ("Repository", f"{case.issue.ref.repository} at {checkout.commit or 'an uncommitted state'}"),
        ("Layout", tree(checkout)),
        ("Date", case.today.isoformat()),
        ("", thread),
        ("Code that the issue points to", pointed),
        ("Leads from the index, best first", "\n\n".join(filter(None, [ranking, leads]))),
        ("Tests that may fit", tests),
    )


def for_planning(case: Case, found: Exploration) -> str:
    """`effort` and `spec_generator` get the explorer's answer and the code around it, not its history."""
    checkout = case.workspace.checkout
    test = None if found["test_file"] == NO_TEST else found["test_file"]
    places = [(each["path"], each["line"]) for each in found["evidence"]]
    shown: set[tuple[str, int]] = set()
    code = (_excerpt(checkout, path, line - 12, line + 18, "", shown) for path, line in places)
    return _sections(
        ("", _thread(case)),
        ("Findings", fence(json.dumps(found, ensure_ascii=False))),
        ("Code around the evidence", _pack(code, EVIDENCE_BYTES)),
        ("Detected test framework", detect_framework(checkout, found["primary_source_files"][0], test)),
    )


@lru_cache(maxsize=1)
def tree(checkout: Checkout) -> str:
    """Breadth first, so that a cut falls on the deepest level, where folders come before files."""
    entries = [*(f"{folder}/" for folder in checkout.folders if folder), *checkout.files]
    entries.sort(key=lambda path: (path.rstrip("/").count("/"), not path.endswith("/"), _is_aside(path), path))
    kept = fit(entries[:TREE_ENTRIES], TREE_BYTES)
    more = [f"[{len(entries) - len(kept):,} more; use list_directory.]"] if kept != entries else []
    return "\n".join(kept + more)


def _is_aside(path: str) -> bool:
    return path.startswith((".", "test", "doc", "example"))


def _thread(case: Case) -> str:
    parts = ["# The issue", fence(f"Title: {case.report.title}\n\n{case.report.text}")]
    if case.report.has_image:
        parts.append("It has an image or video that you cannot see.")
    for reply in (reply for reply in case.issue.replies if reply.body):
        who = "Our earlier questions" if reply.role == "bot" else f"Reply from the {reply.role}"
        parts.append(f"{who}:\n{fence(shorten(reply.body))}")
    return "\n\n".join(parts)


def _pointed_to(case: Case, shown: set[tuple[str, int]]) -> Iterator[str]:
    checkout = case.workspace.checkout
    for reference in references(checkout, f"{case.report.title}\n{case.text}")[:8]:
        if reference.path in checkout.folders:
            entries = fit(list_directory(checkout, reference.path).split("\n"), 1000)
            yield "\n".join([f"## {reference.path}/ ({reference.why})", *entries])
        else:
            start, end = (reference.line - 12, reference.line + 12) if reference.line else (1, 50)
            yield _excerpt(checkout, reference.path, start, end, reference.why, shown)


def _leads(case: Case, shown: set[tuple[str, int]]) -> Iterator[str]:
    # The best file's third passage is about as likely to matter as the third file's first.
    ranked = [
        (file_rank + rank, lead.path, passage)
        for file_rank, lead in enumerate(case.leads.files)
        for rank, passage in enumerate(lead.passages)
    ]
    for _, path, passage in sorted(ranked, key=lambda each: each[0]):
        if (path, passage.line) not in shown:
            lines = fit(numbered(passage.text.removesuffix("\n").split("\n"), passage.start), 5000)
            yield "\n".join([f"## {path}", *lines])


def _excerpt(checkout: Checkout, path: str, start: int, end: int, why: str, shown: set[tuple[str, int]]) -> str:
    start = max(start, 1)
    with suppress(Unreadable):
        lines = fit(numbered(checkout.read(path).removesuffix("\n").split("\n")[start - 1 : end], start), 3000)
        if lines and (path, (start + end) // 2) not in shown:
            shown.update((path, number) for number in range(start, start + len(lines)))
            return "\n".join([f"## {path} ({why})" if why else f"## {path}", *lines])
    return ""


def _pack(blocks: Iterator[str], room: int) -> str:
    kept = []
    for block in filter(None, blocks):
        if (size := len(block.encode()) + 2) <= room:
            kept.append(block)
            room -= size
    return "\n\n".join(kept)


def _sections(*sections: tuple[str, str]) -> str:
    return "\n\n".join(f"# {title}\n{text}" if title else text for title, text in sections if text)
