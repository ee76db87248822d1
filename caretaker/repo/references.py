"""What an issue points to in the checkout."""

import re
from dataclasses import dataclass

from caretaker.repo.checkout import Checkout


@dataclass(frozen=True)
class Reference:
    path: str
    line: int | None
    why: str


def references(checkout: Checkout, text: str) -> list[Reference]:
    found = {}
    for at, path, line in re.findall(r"(@?)([\w./-]+)(?::(\d{1,7}))?", text):
        path = path.rstrip("./")
        if path in checkout.files or (at and path and path in checkout.folders):
            found[path] = Reference(path, int(line) if line else None, "named in the issue")
    return list(found.values())
