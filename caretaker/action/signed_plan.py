"""The plan's result, hidden in its comment, so that with no store the plan that was read is the one approved.

It is signed, because every workflow writes from one account, and some repeat what a reporter wrote.
"""

import base64
import hmac
import json
import zlib

from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.text.encoding import encode
from caretaker.domain.text.marker import hidden_plan_in, with_hidden_plan
from caretaker.domain.verdict.result import Result

_MAX_COMMENT = 65_536


def with_signed_plan(comment: str, result: Result, ref: IssueRef, key: str) -> str:
    packed = base64.b64encode(zlib.compress(encode(result))).decode()
    whole = with_hidden_plan(comment, f"{packed}.{_signature(packed, ref, key)}")
    return whole if key and len(whole) <= _MAX_COMMENT else comment


def signed_plan_in(comment: str, ref: IssueRef, key: str) -> Result | None:
    packed, _, signature = hidden_plan_in(comment).partition(".")
    if not (key and hmac.compare_digest(signature.encode(), _signature(packed, ref, key).encode())):
        return None
    result: Result = json.loads(zlib.decompress(base64.b64decode(packed)))
    return result


def _signature(packed: str, ref: IssueRef, key: str) -> str:
    return hmac.new(key.encode(), f"plan 1 {ref.key} {packed}".encode(), "sha256").hexdigest()
