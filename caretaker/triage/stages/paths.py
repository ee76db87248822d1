"""Hold the paths in a model's answer against the checkout."""

import posixpath
import re

from caretaker.domain.verdict.result import NO_TEST
from caretaker.repo.checkout import Checkout, Unreadable, is_private


def existing_files(checkout: Checkout, paths: list[str], field: str, errors: list[str]) -> list[str]:
    """The paths that name a file, normalised and each once. The others add to `errors`."""
    kept = []
    for path in paths:
        try:
            path = checkout.normalise(path)
        except Unreadable as error:
            errors.append(f"{field}: {error}")
            continue
        if path in checkout.files:
            kept.append(path)
        else:
            alike = [file for file in checkout.files if posixpath.basename(file) == posixpath.basename(path)]
            hint = f" Did you mean {' or '.join(alike[:3])}?" if alike else ""
            errors.append(f"{field}: {path} is not a file in the repository.{hint}")
    return list(dict.fromkeys(kept))


def checked_test_file(checkout: Checkout, path: str, errors: list[str]) -> str:
    """The test's path, normalised. One that neither exists nor could be added adds to `errors`."""
    if path.strip().upper() == NO_TEST:
        return NO_TEST
    try:
        path = checkout.normalise(path)
    except Unreadable as error:
        errors.append(f"test_file: {error}")
        return path
    folder, name = posixpath.split(path)
    is_new = folder in checkout.folders and path not in checkout.folders and re.fullmatch(r"[\w.+-]+\.\w+", name)
    if path not in checkout.files and (not is_new or is_private(path)):
        errors.append(f"test_file: {path} must be an existing file, a new file in an existing folder, or N/A.")
    return path
