"""`ISSUE_DETAILS`, and the fields that every other way of giving an issue shares with it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from caretaker.domain.errors import InputError
from caretaker.domain.issue.issue import Issue, IssueRef, Reply, digest, split_repository
from caretaker.domain.text.encoding import encode, from_base64, load_json
from caretaker.domain.text.secrets import mask_incoming

# GitHub's own limit is 65,536 characters, which is at most 256 KiB.
MAX_TEXT_BYTES = 512 * 1024
# Cloud Run caps a variable at 32 KiB, which is 24,576 bytes before base64.
MAX_PAYLOAD_BYTES = 24_000

_WRAPPED = re.compile(r"\s*<untrusted_context>\n?(.*?)\n?</untrusted_context>\s*", re.DOTALL)
_ESCAPED_CLOSE = re.compile(r"\\(?=<\s*/\s*untrusted_context)|(?<=<)\\(?=/untrusted_context)", re.IGNORECASE)


@dataclass(frozen=True)
class Payload:
    issue: Issue
    stored: bool = False
    """The record already has the text, and this copy may be cut short."""
    sender: str = ""


def decode_details(details: str) -> Payload:
    if not details.strip():
        raise InputError("ISSUE_DETAILS is not set. Give it the base64 of the issue's JSON; see docs/contract.md.")
    if (text := from_base64(details)) is None:
        raise InputError("ISSUE_DETAILS is not base64 of UTF-8 text. Encode the issue's JSON, as `base64` does.")
    try:
        return read_payload(load_json(text))
    except InputError as error:
        raise InputError(f"ISSUE_DETAILS: {error}") from None


def read_payload(data: object) -> Payload:
    if not isinstance(data, Mapping):
        raise InputError("The issue must be a JSON object with issue_number, repository, title and body.")
    ref = IssueRef(*split_repository(data.get("repository")), read_number(data.get("issue_number")))
    title, body = (unwrap(read_text(data.get(name), name)) for name in ("title", "body"))
    replies = (reply,) if (reply := read_reply(data.get("comment"))) else ()
    sender = read_text(data.get("sender"), "sender")
    return Payload(Issue(ref, title, body, "" if replies else sender, replies), data.get("stored") is True, sender)


def read_reply(comment: object) -> Reply | None:
    text = unwrap(read_text(comment, "comment"))
    return Reply(digest(text.strip()), "reporter", text) if text.strip() else None


def write_payload(issue: Issue, event_type: str) -> dict[str, Any]:
    """The message for an issue whose record has the whole text. It carries as much as fits."""
    body = issue.body
    while True:
        names = {"issue_number": issue.ref.number, "repository": issue.ref.repository, "sender": issue.author}
        message = {**names, "title": issue.title[:256], "body": body, "event_type": event_type, "stored": True}
        if (excess := len(encode(message)) - MAX_PAYLOAD_BYTES) <= 0 or not body:
            return message
        body = body[: -(excess // 6 + 1)]


def read_number(value: object) -> int:
    # Data frames export whole numbers as 42.0.
    digits = value.strip().removeprefix("#") if isinstance(value, str) else str(value).removesuffix(".0")
    if not re.fullmatch(r"[0-9]{1,15}", digits) or int(digits) == 0:
        shown = json.dumps(value, default=str)[:40]
        raise InputError(f"The issue number must be a whole number above 0, such as 42, not {shown}.")
    return int(digits)


def read_text(value: object, name: str) -> str:
    """Every title, body and comment comes in here, so no credential gets further."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InputError(f"`{name}` must be text or null, not {type(value).__name__}.")
    # JSON can spell half a surrogate pair, which nothing downstream can encode.
    data = value.encode(errors="replace")
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"`{name}` is {len(data):,} bytes; the limit is {MAX_TEXT_BYTES:,}. Shorten it.")
    return mask_incoming(data.decode().replace("\r\n", "\n").replace("\0", ""))


def unwrap(text: str) -> str:
    match = _WRAPPED.fullmatch(text)
    return _ESCAPED_CLOSE.sub("", match[1]) if match else text
