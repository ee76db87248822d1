"""Two rules that overrule the weights, which are fitted to issues that say much more than where it broke."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from caretaker.search.files.index.postings import Floats
from caretaker.search.files.leads import LINKED, Reference
from caretaker.search.files.ranking.search import Search

_SHORT, _TERSE = 25, 10
"""Distinct terms in an issue's title and sentences."""
_IDENTIFIER = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]|\w\.\w")
_HEAD_START = 1.5


def overruled(shares: Floats, search: Search, references: Sequence[Reference]) -> Floats:
    shares = shares.copy()
    numbers, said = search.collection.numbers, search.query.title + search.query.prose
    stack = [numbers[each.path] for each in references if each.is_frame and each.path in numbers]
    if stack and search.wanted[stack[0]]:
        # The innermost frame wins over its callers, unless the reporter singles one out.
        singled_out = {numbers.get(each.path) for each in references if each.why == LINKED}
        if stack[0] not in (titled := set(search.title_names.in_files.doc.tolist())):
            singled_out |= titled
        if np.count_nonzero(said) <= _SHORT:
            rivals = [*stack, int(shares.argmax())]
        else:
            wording = search.bm25(said)
            rivals = [file for file in stack if wording[file] <= wording[stack[0]]]
        _put_before(shares, stack[0], [file for file in rivals if file not in singled_out])
    elif not references and np.count_nonzero(said) <= _TERSE:
        # With little else to go by, the only file that defines the name in the title comes first.
        found = search.definitions(Counter(name for name in search.query.title_names if _IDENTIFIER.search(name)))
        definers = {file for file in found.in_files.doc.tolist() if search.wanted[file]}
        if len(definers) == 1:
            _put_before(shares, definers.pop(), [int(shares.argmax())])
    return shares / (shares.sum() or 1)


def _put_before(shares: Floats, file: int, rivals: Sequence[int]) -> None:
    most = shares[[rival for rival in rivals if rival != file]].max(initial=0)
    shares[file] = _HEAD_START * most if most >= shares[file] else shares[file]
