"""Keep named tuples of arrays on disk. Any doubt about a stored file means building it again."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_type_hints

import numpy as np

from caretaker.disk.files import replacing
from caretaker.search.files.index.postings import Postings

VERSION = 4
"""Raise this when the arrays change, or the way that files become words, sections or kinds."""

Arrays = TypeVar("Arrays", bound=NamedTuple)


def _file(folder: Path, name: str) -> Path:
    return folder / f"{name}.v{VERSION}.npz"


def load(folder: Path | None, name: str, shape: type[Arrays]) -> Arrays | None:
    if folder is None:
        return None
    # The archive's checksums catch damage, which zipfile and numpy report in a dozen kinds of error.
    with suppress(Exception), _file(folder, name).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return shape._make(_restore(arrays, field, kind) for field, kind in get_type_hints(shape).items())
    return None


def _restore(arrays: Any, field: str, kind: object) -> object:
    if kind is Postings:
        return Postings._make(arrays[f"{field}.{part}"] for part in Postings._fields)
    return json.loads(arrays[field].tobytes()) if kind == list[str] else arrays[field]


def _flatten(value: NamedTuple) -> Iterator[tuple[str, Any]]:
    for field, item in value._asdict().items():
        if isinstance(item, Postings):
            yield from ((f"{field}.{part}", array) for part, array in item._asdict().items())
        else:
            yield (field, np.frombuffer(json.dumps(item).encode(), np.uint8) if isinstance(item, list) else item)


def save(folder: Path | None, name: str, value: NamedTuple) -> None:
    """Replace the file in one step, so that a reader sees one writer's whole work. Failing is harmless."""
    if folder is None:
        return
    with suppress(OSError), replacing(_file(folder, name)) as file:
        np.savez(file, **dict(_flatten(value)))
