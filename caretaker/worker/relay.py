"""Act on Pub/Sub messages: start a job for each issue, and apply egress messages to GitHub."""

import base64
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from caretaker.domain.errors import InputError
from caretaker.domain.issue.issue import Issue, IssueRef, split_repository
from caretaker.domain.issue.payload import Payload, read_number, read_payload
from caretaker.domain.record.record import Action, ActionKind
from caretaker.domain.text.encoding import encode
from caretaker.domain.text.marker import is_our_event
from caretaker.worker.allowlist import is_allowed
from caretaker.worker.courier import Courier
from caretaker.worker.follower import Follower
from caretaker.worker.launch import store_and_refer

_NEEDS = {
    "COMMENT": "commentBody",
    "LABEL": "labels",
    "UNLABEL": "labels",
    "REACTION": "commentId",
    "SUGGEST": "labels",
    "TYPE": "issueType",
}
_ONLY_IF_STORED = ("READY", "CLOSE")


class EgressPayload(BaseModel):
    owner: str
    repo: str
    issueNumber: Any
    commentBody: Annotated[str, Field(max_length=65_400)] = ""
    labels: list[str] = []
    commentId: int = 0
    reaction: str = "eyes"
    rationales: dict[str, str] = {}
    issueType: str = ""
    suggest: bool = False


class Egress(BaseModel):
    action: ActionKind
    payload: EgressPayload
    event_id: Annotated[str, Field(pattern=r"^[\w-]{1,100}$")]


@dataclass
class Relay:
    """Handles the messages of the two push subscriptions."""

    repositories: Sequence[str]
    courier: Courier
    start_job: Callable[[str], None]
    complete: Callable[[Payload], Issue] = field(default=lambda payload: payload.issue, kw_only=True)
    follower: Follower | None = field(default=None, kw_only=True)
    # An issue with no record has no lease to take.
    _locks: list[threading.Lock] = field(default_factory=lambda: [threading.Lock() for _ in range(64)])

    def issue(self, message: dict[str, Any], message_id: str) -> None:
        payload = read_payload(message)
        self._require_allowed(payload.issue.ref)
        message = store_and_refer(self.courier.records, payload, self.complete)
        self.start_job(base64.b64encode(encode(message)).decode())

    def egress(self, message: dict[str, Any], message_id: str) -> None:
        try:
            # Other services send no event id, but Pub/Sub's id is the same on each redelivery.
            parsed = Egress.model_validate({"event_id": f"pubsub-{message_id}", **message})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}.") from None
        payload = parsed.payload
        if parsed.action in _NEEDS and not getattr(payload, _NEEDS[parsed.action]):
            raise InputError(f"A {parsed.action} message needs `{_NEEDS[parsed.action]}`.")
        ref = IssueRef(*split_repository(f"{payload.owner}/{payload.repo}"), read_number(payload.issueNumber))
        self._require_allowed(ref)
        record = self.courier.records.get(ref) if parsed.action in _ONLY_IF_STORED else None
        if parsed.action in _ONLY_IF_STORED and not (is_our_event(parsed.event_id) and record):
            raise InputError(f"A {parsed.action} message must name an action that Caretaker has stored.")
        with self._locks[hash(ref.key) % len(self._locks)]:
            self.courier.relay(ref, Action(kind=parsed.action, message=parsed.model_dump()))
        # The sweep sends a ready event's pointer again to have its hand-over followed.
        if self.follower and record and (handover := record.handover(parsed.event_id)) and handover.look_at:
            self.follower.look_at(record, handover)

    def _require_allowed(self, ref: IssueRef) -> None:
        if not is_allowed(ref.repository, self.repositories, self.courier.records):
            raise InputError(f"{ref.repository} is not in CARETAKER_REPOSITORIES.")
