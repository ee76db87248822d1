"""What a text points to in a checkout, without building an index."""

from caretaker.search.files.references import find_references
from caretaker.search.files.resolve import Resolver
from caretaker.search.files.traces import frames, unbox


def references(checkout, text):
    """The first reference to each file or folder."""
    text, first = unbox(text), {}
    for reference in find_references(Resolver(checkout), text, frames(text), lambda *_: None):
        first.setdefault(reference.path, reference)
    return list(first.values())
