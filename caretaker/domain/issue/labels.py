"""A label's identity. GitHub ignores letter case, and answers in the spelling that the label was created with."""

import re
from collections.abc import Iterable

_KEEPS_AGENTS_OFF = re.compile(
    r"(?<!not )(?<!non )\b(?:"
    r"good ?first \w+|first timers?|(?:beginner|newcomer)s?|up for grabs|hacktoberfest|gsoc"  # kept for a person
    r"|(?:help|contributions?|prs?) (?:wanted|welcome)"
    r"|won ?t ?(?:fix|do)|will not fix|not planned|by design|(?:works|working) as intended"  # not wanted
    r"|(?:needs?|awaiting|pending|under|in) (?:design|decision|discussion|rfc)"  # not decided
    r"|(?:design|decision|discussion) (?:needed|required)"
    r"|blocked|on hold|upstream"  # not yet
    r")\b"
)


def usually_holds(name: str) -> bool:
    """Whether projects use such a label for an issue that no coding agent should start on."""
    return bool(_KEEPS_AGENTS_OFF.search(re.sub(r"[\W_]+", " ", name.lower())))


def label_key(name: str) -> str:
    return name.lower()


def same_label(one: str, other: str) -> bool:
    return label_key(one) == label_key(other)


def has_label(labels: Iterable[str], name: str) -> bool:
    return label_key(name) in map(label_key, labels)


def without_labels(labels: Iterable[str], others: Iterable[str]) -> list[str]:
    """The labels that are not among the others, each once."""
    seen, kept = set(map(label_key, others)), []
    for name in labels:
        if label_key(name) not in seen:
            seen.add(label_key(name))
            kept.append(name)
    return kept
