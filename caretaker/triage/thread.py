"""The report, its replies and its files as every stage sees them: fenced, and within a budget of bytes."""

import re
from collections.abc import Sequence
from functools import partial

from caretaker.domain.config import Budgets
from caretaker.domain.issue.issue import digest
from caretaker.domain.text.invisible import visible
from caretaker.domain.text.wording import plural
from caretaker.issues.logs import shorten_logs
from caretaker.triage.case import Case

# Every call sends them again. GitHub's longest report fits whole, even at three bytes to a character.
REPORT_BYTES, THREAD_BYTES = 200_000, 80_000
_LEAST_SCALE = 0.2
"""Both shrink with a budget of tokens that is below the default, but no further than this."""
_FRAME_BYTES = 130
"""For the heading and the fence around a reply."""
_SMALLEST_CUT = 500

_FENCE_TAG = re.compile(r"<(?=[\W_]{0,20}untrusted)", re.IGNORECASE)


def fence(text: str) -> str:
    """Mark text as untrusted. The id is its hash, so it cannot hold its own closing tag in any spelling."""
    text = _FENCE_TAG.sub("&lt;", visible(text))
    tag = f'untrusted_context id="{digest(text)}"'
    return f"<{tag}>\n{text}\n</{tag}>"


def show_thread(case: Case) -> str:
    report = f"Title: {case.report.title}\n\n{case.report.text}"
    replies = [
        ("Our earlier questions" if reply.role == "bot" else f"Reply from the {reply.role}", shorten_logs(reply.body))
        for reply in case.issue.replies
        if reply.body
    ]
    scale = min(max(case.budget.limits.tokens / Budgets().tokens, _LEAST_SCALE), 1)
    whole = int(THREAD_BYTES * scale)
    files = [_size(text) + _FRAME_BYTES for text in case.attachments.texts]
    said = sum(_size(body) + _FRAME_BYTES for _, body in replies)
    share = _fair_share([said, sum(files)], max(whole - _size(report), whole // 3))
    attached = case.attachments.for_brief(case.report, partial(_fence_within, limit=_fair_share(files, share)))
    # A long reply must not crowd out the questions that it answers.
    longest = share if said <= share or len(replies) == 1 else share // 2
    parts = [_fence_within(report, int(REPORT_BYTES * scale)), *_newest(replies, share, longest), *attached]
    return "\n\n".join(["# The issue", *parts])


def _fair_share(needs: Sequence[int], room: int) -> int:
    """The most that any one may take so that all fit. What the small ones leave goes to the large."""
    left = room
    for served, need in enumerate(sorted(needs)):
        if need > (share := left // (len(needs) - served)):
            return share
        left -= need
    return room


def _newest(replies: Sequence[tuple[str, str]], room: int, longest: int) -> list[str]:
    shown = []
    for who, body in reversed(replies):
        limit = min(longest, room - _FRAME_BYTES)
        if limit < min(_size(body), _SMALLEST_CUT):
            break
        shown.append(f"{who}:\n{_fence_within(body, limit)}")
        room -= min(_size(body), limit) + _FRAME_BYTES
    if left_out := len(replies) - len(shown):
        shown.append(f"The thread is too long to show whole. Left out here: {plural(left_out, 'older comment')}.")
    return shown[::-1]


def _fence_within(text: str, limit: int) -> str:
    """Fence the text, or its start and its end if it has more than `limit` bytes."""
    data, half = text.encode(errors="replace"), limit // 2
    if len(data) <= limit:
        return fence(text)
    start, end = (part.decode(errors="ignore") for part in (data[:half], data[len(data) - half :]))
    note = f"{len(data) - 2 * half:,} bytes left out"
    return fence(f"{start}\n[… {note} …]\n{end}") + f"\nThat was too long to show whole: {note} in the middle."


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
