"""A job's payload: what it is told when it is launched, and what it adds to that from GitHub."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from caretaker.domain.errors import CaretakerError, NotFound
from caretaker.domain.issue.github_shapes import NotForUs, comment_event, read_issue
from caretaker.domain.issue.issue import Issue, Reply, with_triage_of
from caretaker.domain.issue.payload import Payload, read_text, write_payload
from caretaker.domain.record import conversation
from caretaker.domain.record.commands import has_command
from caretaker.domain.record.record import Record
from caretaker.worker.history import with_thread
from caretaker.worker.intake import Intake
from caretaker.worker.ports import GitHub
from caretaker.worker.records import Records

log = logging.getLogger(__name__)


def store_and_refer(records: Records, payload: Payload, complete: Callable[[Payload], Issue]) -> dict[str, Any]:
    """Put the text in the issue's record, and return a message that only names the issue.

    An execution keeps its environment for any viewer to read, so that must hold no issue text.
    `complete` adds what another service's message leaves out, as the job would have done.
    """
    ref = payload.issue.ref
    if not (payload.stored and (known := records.get(ref)) and known.caretaker.issue):
        issue = payload.issue if payload.stored else complete(payload)
        records.change(ref, lambda record: conversation.apply_job(record, issue, records.now()), create=True)
    return write_payload(Issue(ref, "", ""), "issues")


def prepare_job(intake: Intake, payload: Payload) -> Issue:
    """Add what a job's payload leaves out, where there are credentials. The job can do without it."""
    issue = payload.issue
    try:
        with suppress(NotFound):
            intake.identify_once(issue.ref.repository)
        known = intake.records.get(issue.ref) if intake.github else None
        if intake.github and (known is None or known.in_triage or issue.replies):
            issue = _completed(intake, intake.github, issue, known)
    except CaretakerError as error:
        log.warning("%s is triaged from the payload alone: %s", issue.ref, error, extra={"issue": issue.ref})
    known = intake.records.get(issue.ref) if issue.replies else None
    author = issue.author or (known.caretaker.issue.author if known and known.caretaker.issue else "")
    return replace(issue, replies=tuple(_with_role(reply, payload.sender, author) for reply in issue.replies))


def _completed(intake: Intake, github: GitHub, issue: Issue, known: Record | None) -> Issue:
    """The issue without the payload's comment, if GitHub has that: it is then stored as a webhook's would be."""
    raw = github.issue(issue.ref)
    current = replace(read_issue(raw, issue.ref.repository), ref=issue.ref)
    issue = with_triage_of(current, replace(issue, author=current.author))
    is_old = current.created_at is not None and intake.records.now() - current.created_at > timedelta(days=1)
    if known is None and (raw.get("comments") or (current.labels and is_old)) and (restore := intake.restorer(issue)):
        intake.records.change(issue.ref, restore, create=True)
    elif known and (removals := intake.removals(known)):
        now = intake.records.now()
        intake.records.change(issue.ref, lambda record: conversation.apply_events(record, removals, now, intake.timing))
    has_no_text = known is not None and known.caretaker.issue is None
    comments = github.comments(issue.ref) if raw.get("comments") and (issue.replies or has_no_text) else []
    texts = {reply.body.strip() for reply in issue.replies}
    same = [each for each in comments if read_text(each.get("body"), "comment").strip() in texts]
    unseen = () if same else issue.replies
    if has_no_text:
        return replace(issue, replies=(*with_thread(github, current, comments).replies, *unseen))
    if known and same:
        with suppress(NotForUs):
            intake.store([comment_event(current, same[-1])])
    return replace(issue, replies=unseen)


def _with_role(reply: Reply, sender: str, author: str) -> Reply:
    """A payload's comment as the reporter's or a maintainer's. Where no name tells which, a command is the latter's."""
    if reply.updated_at:  # GitHub has said
        return reply
    by_maintainer = sender.lower() != author.lower() if sender and author else has_command(reply.body)
    return replace(reply, role="maintainer") if by_maintainer else reply
