"""A label's identity. GitHub ignores letter case, and answers in the spelling that the label was created with."""

from collections.abc import Iterable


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
