"""Turn a provider's HTTP error into ours, where the providers agree."""

import re

from caretaker.agent.model import without_images
from caretaker.domain.errors import CaretakerError, ModelUnavailable, NoAnswer, RequestRejected, SetupError

# What reading an answer raises when it is not JSON, or not in the protocol's shape.
MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError)
# Not the word "billing", which an ordinary rate limit's message has too.
_UNPAID = re.compile(r"insufficient_quota|credit_balance|credits are depleted|prepayment|spending cap", re.IGNORECASE)


def shortened(message: object) -> str:
    return without_images(str(message)).strip().rstrip(".")[:300]


def by_status(server: str, status: int, summary: str, details: str, wait: float, cure: str) -> CaretakerError:
    """The error for a status. `details` is the whole answer, and `cure` is for a server that rejects every request."""
    if status == 402 or (status == 429 and _UNPAID.search(details)):
        return SetupError(f"{server} wants payment ({summary}). Check the account's billing and its spending limit.")
    # A request that is larger than a whole minute's allowance would wait for ever.
    if status == 429 and "request too large" not in details.lower():
        return ModelUnavailable(f"{server} is unavailable ({summary}).", wait)
    if status in (408, 499) or status >= 500:
        return (ModelUnavailable if wait else NoAnswer)(f"{server} is unavailable ({summary}).", wait)
    return RequestRejected(f"{server} rejected the request ({summary}).", cure)
