"""The statuses that triage gives a record. Any other belongs to a later service."""

UNTRIAGED = "UNTRIAGED"
TRIAGING = "TRIAGING"
TRIAGED = "TRIAGED"
NEEDS_INFO = "NEEDS_INFO"
NEEDS_HUMAN = "NEEDS_HUMAN"
AUTO_CLOSE = "AUTO_CLOSE"
LABELED = "LABELED"
DUPLICATE = "DUPLICATE"

_WORDS = {
    UNTRIAGED: "waiting for triage",
    TRIAGING: "being triaged",
    NEEDS_HUMAN: "waiting for a maintainer",
    NEEDS_INFO: "waiting for the reporter",
    TRIAGED: "planned",
    DUPLICATE: "marked as a duplicate",
    LABELED: "labelled or left alone",
    AUTO_CLOSE: "marked to be closed",
}
OUR_STATUSES = tuple(_WORDS)


def state_in_words(status: str) -> str:
    """Where an issue stands, to follow "it is". A later service's status keeps its own name."""
    return _WORDS.get(status, status)
