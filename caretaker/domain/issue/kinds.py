"""What an issue is, and what a project's own labels and types call it."""

import re
from collections.abc import Iterable
from typing import Literal

from caretaker.domain.issue.labels import same_label

IssueKind = Literal["bug", "feature", "question", "task", "elsewhere"]

# A name must match whole, after a prefix that only says "kind": `area/feature-flags` is no feature.
_PREFIX = r"(?:(?:type|kind|category|issue|is|status|state|resolution|closed|triage|[ctis]) )*"
# The first that fits decides, so that a bug which is also something else stays a bug.
_NAMES: dict[IssueKind, str] = {
    "bug": r"(?:confirmed |verified )?(?:bug|defect|regression|crash)(?: (?:report|confirmed|regression|crash))?",
    "feature": r"(?:new )?feature(?: request)?|enhancement|proposal|improvement",
    "question": r"(?:usage |support )?question|support(?: request)?",
    "task": r"task|chore|epic|tracking(?: issue)?|clean ?up|refactor(?:ing)?",
}


def is_named(pattern: str, names: Iterable[str]) -> bool:
    spaced = (" ".join(re.findall(r"[^\W_]+", re.sub(r":\w+:", " ", name.lower()))) for name in names)
    return any(re.fullmatch(f"{_PREFIX}(?:{pattern})", name) for name in spaced)


def kind_named(names: Iterable[str]) -> IssueKind | None:
    names = list(names)
    return next((kind for kind, pattern in _NAMES.items() if is_named(pattern, names)), None)


def is_only_a_kind(label: str) -> bool:
    """Whether the label names a kind and says no more, as `bug` does and `bug-crash` does not."""
    return kind_named([label]) is not None and not re.search("crash|regression|confirmed|verified", label, re.I)


def repeats_type(label: str, issue_type: str) -> bool:
    is_same_kind = is_only_a_kind(label) and kind_named([label]) == kind_named([issue_type])
    return bool(issue_type) and (is_same_kind or same_label(label, issue_type))
