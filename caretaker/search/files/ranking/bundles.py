"""Place stack frames from a bundle, whose path and line say nothing, by the function's name."""

import re

from caretaker.search.files.index.terms import hashes
from caretaker.search.files.leads import FRAME, Reference
from caretaker.search.files.ranking.collection import Collection
from caretaker.search.files.resolve import Resolved
from caretaker.search.files.traces import Frame

_SCRIPT = re.compile(r".*(?:\.[cm]?js|bundle|/\$bunfs/.*)")
_SHORTEST_NAME = 4
"""Minifiers make up shorter names."""


def unbundle(collection: Collection, frame: Frame, suggested: Resolved | None) -> Reference | None:
    """The definition of the frame's function: in the suggested file, or else in the only file that has one."""
    if len(frame.function) < _SHORTEST_NAME or not (suggested or _SCRIPT.fullmatch(frame.path)):
        return None
    # Bundlers tell two things of one name apart as `_Cart` and `total2`.
    function, owner = frame.function, frame.owner.lstrip("_").rstrip("0123456789")
    for name in (f"{owner}.{function}", function, function.lstrip("_").rstrip("0123456789")):
        sections = collection.index.names.find(hashes([name])).doc
        sections = sections[collection.main[collection.owner[sections]]]
        places = {collection.index.paths[collection.owner[section]]: section for section in sections}
        if suggested and (suggested.path in places or not _SCRIPT.fullmatch(frame.path)):
            places = {path: section for path, section in places.items() if path == suggested.path}
        if len(places) == 1:
            [(path, section)] = places.items()
            return Reference(path, int(collection.heads[section]) + 1, FRAME, name.rpartition(".")[2])
    return None
