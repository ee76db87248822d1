"""Tell whether the code that a plan quotes is still there. Lines that only moved, or were indented anew, are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from caretaker.domain.issue.issue import digest
from caretaker.domain.text.secrets import MASK
from caretaker.domain.verdict.result import Evidence, Result
from caretaker.repo.checkout import Checkout

_MOST_PLACES = 500


def quoted_lines(checkout: Checkout, evidence: Sequence[Evidence]) -> list[str]:
    """A digest of each quote's whole lines, once for every copy of them in its file. A quote may be part of a line."""
    digests = []
    for each in evidence:
        places = list(_places(checkout, each))
        own = next((lines for line, lines in places if line == each["line"]), None)
        digests += [lines for _, lines in places if lines == own]
    return digests


def has_code_changed(checkout: Checkout, result: Result) -> bool:
    found = [[lines for _, lines in _places(checkout, each)] for each in result["exploration"]["evidence"]]
    return not all(found) or bool(Counter(result.get("quoted_lines", ())) - Counter(d for each in found for d in each))


def _places(checkout: Checkout, evidence: Evidence) -> Iterator[tuple[int, str]]:
    """Where the quote stands in its file: the number of the first line, and a digest of the lines."""
    pattern = r"\s+".join(map(re.escape, evidence["quote"].split())).replace(re.escape(MASK), r"[\s\S]+?")
    for path, text in checkout.read_many([evidence["path"]]):
        for match in islice(re.finditer(pattern, text), _MOST_PLACES):
            start, end = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.end())
            yield text.count("\n", 0, start) + 1, digest(path, *text[start : end if end >= 0 else None].split())
