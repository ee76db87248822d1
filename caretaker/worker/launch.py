"""What a job is told. An execution keeps its environment for any viewer to read, so that holds no issue text."""

from collections.abc import Callable
from typing import Any

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.payload import Payload, write_payload
from caretaker.domain.record import conversation
from caretaker.worker.records import Records


def store_and_refer(records: Records, payload: Payload, complete: Callable[[Payload], Issue]) -> dict[str, Any]:
    """Put the text in the issue's record, and return a message that only names the issue.

    `complete` adds what another service's message leaves out, as the job would have done.
    """
    ref = payload.issue.ref
    if not (payload.stored and (known := records.get(ref)) and known.caretaker.issue):
        issue = payload.issue if payload.stored else complete(payload)
        records.change(ref, lambda record: conversation.apply_job(record, issue, records.now()), create=True)
    return write_payload(Issue(ref, "", ""), "issues")
