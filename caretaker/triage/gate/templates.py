"""A repository's own issue templates and forms."""

from dataclasses import dataclass

from caretaker.repo.checkout import Checkout


@dataclass(frozen=True)
class Templates:
    lines: frozenset[str] = frozenset()


def read_templates(checkout: Checkout) -> Templates:
    paths = [path for path in checkout.files if "issue_template" in path.lower()]
    return Templates(frozenset(line for _, text in checkout.read_many(paths) for line in text.splitlines()))
