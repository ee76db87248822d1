"""Which labels exclude one another, going by how the project has used them."""

import numpy as np

from caretaker.search.labels.history import Flags, LabelHistory
from caretaker.search.labels.names import split_family

_MIN_EXPECTED = 5
_MIN_IN_FAMILY = 30
_SLIPS = 0.04
"""People do sometimes leave both on."""


def find_rivals(history: LabelHistory) -> Flags:
    """A symmetric table of the pairs that would often have met by chance, but hardly ever did."""
    has = history.has[history.has.any(axis=1)].astype(np.float32)
    together, counts = has.T @ has, has.sum(axis=0)
    expected = np.outer(counts, counts) / max(len(has), 1)
    rivals: Flags = (expected >= _MIN_EXPECTED) & (together <= _SLIPS * expected)
    # Two rare priorities would seldom meet anyway. The rest of their family shows that an issue gets only one.
    families = [split_family(name)[0] for name in history.names]
    for family in set(families) - {""}:
        members = np.array(families) == family
        held = has[:, members].sum(axis=1)
        if (held > 0).sum() >= _MIN_IN_FAMILY and (held > 1).sum() <= _SLIPS * (held > 0).sum():
            rivals |= np.outer(members, members) & (together <= _SLIPS * np.minimum.outer(counts, counts))
    np.fill_diagonal(rivals, False)
    return rivals
