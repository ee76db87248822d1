"""Sections on the issue itself: the report, its replies, its files and its labels."""

from collections.abc import Iterator, Sequence

from caretaker.domain.config import Budgets
from caretaker.domain.text.wording import plural
from caretaker.issues.logs import shorten_logs
from caretaker.triage.case import Case
from caretaker.triage.context.section import fence, section, size
from caretaker.triage.sorted_by_people import set_by_people

# Every call sends them again. GitHub's longest report fits whole, even at three bytes to a character.
REPORT_BYTES, THREAD_BYTES = 200_000, 80_000
_LEAST_SCALE = 0.2
"""Both shrink with a budget of tokens that is below the default, but no further than this."""
_FRAME_BYTES = 130
"""For the heading and the fence around a reply."""
_SMALLEST_CUT = 500
_BRIEF_BYTES = 700
DECIDED = (
    "This issue was left to the maintainers, and one has answered in the replies. Their choice is settled, even if it "
    "changes behaviour: work towards a plan for the option that they chose, and do not give `needs_decision`."
)


@section("", budget=240_000)
def thread(case: Case) -> str:
    """The report, and as much of the replies and the attached files as it leaves room for."""
    report = f"Title: {case.report.title}\n\n{case.report.text}"
    replies = _replies(case)
    scale = min(max(case.budget.limits.tokens / Budgets().tokens, _LEAST_SCALE), 1)
    whole = int(THREAD_BYTES * scale)
    files = [size(text) + _FRAME_BYTES for text in case.attachments.texts]
    replied = sum(size(body) + _FRAME_BYTES for _, body in replies)
    share = _fair_share([replied, sum(files)], max(whole - size(report), whole // 3))
    attached = _attached(case, _fair_share(files, share))
    # A long reply must not crowd out the questions that it answers.
    longest = share if replied <= share or len(replies) == 1 else share // 2
    parts = [_fence_within(report, int(REPORT_BYTES * scale)), *_newest(replies, share, longest), *attached]
    return "\n\n".join(["# The issue", *parts])


@section("A maintainer has decided", budget=300)
def decision(case: Case) -> str:
    return DECIDED if case.settled.is_decided else ""


@section("The issue, in brief", budget=4000)
def in_brief(case: Case) -> str:
    """The reporter's own words, with no code or logs, the newest replies and the attachments, each cut short."""
    report = _fence_within(f"Title: {case.report.title}\n\n{case.report.prose}", _BRIEF_BYTES)
    replies = _newest(_replies(case), 3 * _BRIEF_BYTES, _BRIEF_BYTES)
    return "\n\n".join([report, *replies, *_attached(case, _BRIEF_BYTES)])


@section("", budget=8000)
def labels_so_far(case: Case) -> str:
    """Whether a maintainer wrote the issue, and who set its type and its labels."""
    issue, theirs = case.issue, set_by_people(case.issue, case.workspace.templates)
    named = [("type", issue.type)] if issue.type else []
    named += [("label", label) for label in issue.labels[:30]]
    parts = ["A maintainer of this repository wrote the issue."] if issue.by_maintainer else []
    for is_theirs, who in ((True, "People have set"), (False, "The issue's template set")):
        if lines := "\n".join(f"{what}: {name}" for what, name in named if (name in theirs) == is_theirs):
            parts.append(f"{who}:\n{fence(lines)}")
    return "\n\n".join(parts)


def _replies(case: Case) -> list[tuple[str, str]]:
    return [
        ("Our earlier questions" if reply.role == "bot" else f"Reply from the {reply.role}", shorten_logs(reply.body))
        for reply in case.issue.replies
        if reply.body
    ]


def _attached(case: Case, limit: int) -> Iterator[str]:
    attachments = case.attachments
    for name, file in attachments.files:
        yield "An attached file:\n" + _fence_within(f"Name: {name}\n\n{file.text}", limit)
    if images := attachments.images:
        names = _fence_within("\n".join(name for name, _ in images), limit)
        yield f"This message comes with {plural(len(images), 'image')}, as untrusted as the issue:\n{names}"
    elif attachments.description:
        yield f"What its images show, as a model wrote it down:\n{_fence_within(attachments.description, limit)}"
    elif case.report.has_image:
        yield "It has an image or video that you cannot see."
    if attachments.unread:
        yield "Attachments that you cannot see:\n" + _fence_within("\n".join(attachments.unread[:20]), limit)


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
        if limit < min(size(body), _SMALLEST_CUT):
            break
        shown.append(f"{who}:\n{_fence_within(body, limit)}")
        room -= min(size(body), limit) + _FRAME_BYTES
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
