"""List a folder that git does not know, as git would."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from caretaker.domain.text.encoding import to_text

Rules = tuple[tuple[str, GitIgnoreSpec], ...]


def walk(root: Path, prefix: str = "", rules: Rules = ()) -> Iterator[str]:
    folder = root / prefix
    with suppress(OSError, ValueError):
        lines = to_text((folder / ".gitignore").read_bytes(), errors="replace").splitlines()
        rules = ((prefix, GitIgnoreSpec.from_lines(lines)), *rules)
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        path = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
        if entry.name == ".git" or not path.isprintable() or _ignored(path, rules):
            continue
        if is_folder:
            yield from walk(root, path, rules)
        else:
            yield path


def _ignored(path: str, rules: Rules) -> bool:
    # The nearest .gitignore that has an opinion decides.
    for base, spec in rules:
        if (verdict := spec.check_file(path[len(base) :]).include) is not None:
            return verdict
    return False
