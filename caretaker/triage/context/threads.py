"""Earlier issues, put into words for the model.

Each comment has a fence of its own, and who wrote it is said outside that, so nobody can pose as a maintainer.
"""

import re

from caretaker.domain.issue.issue import Issue, Reply
from caretaker.domain.issue.threads import is_earlier
from caretaker.domain.text.wording import plural
from caretaker.issues.report import read_report
from caretaker.triage.case import Case
from caretaker.triage.context.section import fence, section, size

_TITLE_BYTES, _LAST_WORDS_BYTES, _FEWEST_BYTES = 150, 220, 130
_REPORT_BYTES, _COMMENT_BYTES, _THREAD_BYTES = 3000, 1500, 8500
_WHO = {"maintainer": "A maintainer", "reporter": "Its reporter", "bystander": "Someone who is no maintainer"}
_NOT_THEIR_WORDS = re.compile(r"^ {0,3}(?:>|/caretaker\b).*\n*", re.MULTILINE)


@section("Earlier issues that may be the same", budget=10_000)
def candidates(case: Case) -> str:
    return "\n\n".join(summary(case, earlier, report_bytes=400) for earlier in case.similar)


@section("Earlier issues like it, and how they ended", budget=8000)
def endings(case: Case) -> str:
    return "\n\n".join(summary(case, earlier, report_bytes=0) for earlier in case.similar)


def summary(case: Case, earlier: Issue, report_bytes: int) -> str:
    """How the issue ended, the start of its report, and the last that maintainers said."""
    said, room = list[str](), _LAST_WORDS_BYTES
    for reply in reversed(earlier.replies):
        words = _NOT_THEIR_WORDS.sub("", reply.body).strip()
        # A last "Thanks" leaves room for the answer before it.
        if reply.role == "maintainer" and words and room >= _FEWEST_BYTES:
            said.insert(0, _start(words, room))
            room -= size(words) + 10
    last_words = (
        "\nMaintainers' last words, which may not be their conclusion:\n" + fence("\n\n".join(said)) if said else ""
    )
    return _report(case, earlier, report_bytes) + last_words


def whole(case: Case, earlier: Issue) -> str:
    """The report and its comments. Where they do not all fit, the maintainers' and the latest come first."""
    shown, room = dict[int, str](), _THREAD_BYTES
    latest_first = list(enumerate(earlier.replies))[::-1]
    for place, reply in sorted(latest_first, key=lambda each: each[1].role != "maintainer"):
        if size(text := _comment(reply)) <= room:
            shown[place], room = text, room - size(text)
    parts = [_report(case, earlier, _REPORT_BYTES), *(shown[place] for place in sorted(shown))]
    if left_out := len(earlier.replies) - len(shown):
        parts.append(f"[Left out, for lack of room: {plural(left_out, 'comment')}.]")
    return "\n\n".join(parts)


def _report(case: Case, earlier: Issue, limit: int) -> str:
    report = read_report(earlier.title, earlier.body if limit else "", case.workspace.templates)
    # A short extract has no room for a form's headings and versions.
    body = report.text if limit == _REPORT_BYTES else f"{report.prose}\n{report.pasted}".strip()
    text = f"{_start(report.title, _TITLE_BYTES)}\n\n{_start(body, limit)}".strip()
    filed_by = ", filed by a maintainer" if earlier.by_maintainer else ""
    return f"#{earlier.ref.number}, {_ending(earlier, case.issue)}{filed_by}:\n{fence(text)}"


def _ending(earlier: Issue, issue: Issue) -> str:
    when = f" on {earlier.closed_at:%Y-%m-%d}" if earlier.closed_at else ""
    state = "open" if earlier.is_open else f"closed{when}"
    if original := earlier.duplicate_of:
        return f"{state}, a duplicate" + (f" of #{original}" if is_earlier(original, issue) else "")
    return state if earlier.is_open else f"{state} as {'not planned' if earlier.is_declined else 'completed'}"


def _comment(reply: Reply) -> str:
    when = f", {reply.updated_at:%Y-%m-%d}" if reply.updated_at else ""
    return f"{_WHO[reply.role]}{when}:\n{fence(_start(reply.body.strip(), _COMMENT_BYTES))}"


def _start(text: str, limit: int) -> str:
    return text if size(text) <= limit else text.encode(errors="replace")[:limit].decode(errors="ignore") + " […]"
