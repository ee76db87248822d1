"""What an HTTP error means where the providers agree."""

import re

from caretaker.domain.errors import CaretakerError, ModelUnavailable, NoAnswer, RequestRejected, SetupError

# What reading an answer raises when it is not JSON, or not in the protocol's shape.
MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError)
# Not the word "billing", which an ordinary rate limit's message has too.
_UNPAID = re.compile(r"insufficient_quota|credit_balance|credits are depleted|prepayment|spending cap", re.IGNORECASE)


def by_status(server: str, status: int, said: str, details: str, wait: float, cure: str) -> CaretakerError:
    """`said` is shown, and `details` is the whole answer. `cure` is for a server that rejects every request."""
    if status == 402 or (status == 429 and _UNPAID.search(details)):
        return SetupError(f"{server} wants payment ({said}). Check the account's billing and its spending limit.")
    # A request that is larger than a whole minute's allowance would wait for ever.
    if status == 429 and "request too large" not in details.lower():
        return ModelUnavailable(f"{server} is unavailable ({said}).", wait)
    if status in (408, 499) or status >= 500:
        return (ModelUnavailable if wait else NoAnswer)(f"{server} is unavailable ({said}).", wait)
    return RequestRejected(f"{server} rejected the request ({said}).", cure)
