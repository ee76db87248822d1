"""What an ending is: how the people of a project closed an issue."""

from collections.abc import Sequence

from caretaker.backlog.saved_run import Ending, Truth
from caretaker.domain.issue.kinds import is_named, kind_named

BUG, INVALID, NEEDS_INFO = "bug", "invalid", "needs info"
ENDINGS: dict[Ending, str] = {
    "fixed": "Fixed",
    "duplicate": "Duplicate",
    "declined": "Declined",
    "other": "Closed some other way",
}
UNWANTED: tuple[Ending, ...] = ("duplicate", "declined")
_INVALID = r"invalid|spam(?: empty)?|empty|not a bug"
_DECLINED = r"won ?t ?(?:fix|do)|will not fix|not planned|by design|(?:works |working )?as (?:intended|designed)"


def ending_of(state_reason: str, labels: Sequence[str], has_fix: bool, has_original: bool = False) -> Ending:
    """A duplicate comes first, since one fix often closes it with its original. A fix outranks only a label."""
    if has_original or state_reason.lower() == "duplicate" or is_named("duplicate", labels):
        return "duplicate"
    if state_reason.lower() == "not_planned":
        return "declined"
    return "fixed" if has_fix else "declined" if is_named(f"{_INVALID}|{_DECLINED}", labels) else "other"


def label_of(names: Sequence[str]) -> str:
    """What the project's labels and type say the issue was. A bug report that turned out invalid is no real bug."""
    if is_named(_INVALID, names):
        return INVALID
    if is_named(r"needs? (?:more )?(?:info(?:rmation)?|repro(?:duction)?)|(?:more )?info needed", names):
        return NEEDS_INFO
    # A form calls every report a bug, so what it was closed as comes first.
    closed_as = kind_named(name for name in names if name.lower().startswith(("closed", "resolution")))
    # Evaluation data calls a real bug OK.
    return closed_as or kind_named(names) or (BUG if "OK" in names else "")


def is_real_bug(truth: Truth) -> bool:
    """Whether it was fixed with no label that calls it something else, or is labelled a bug and was not turned down."""
    if truth.ending == "fixed":
        return truth.label in ("", BUG, NEEDS_INFO)
    return truth.ending == "other" and truth.label == BUG


def is_unwanted(truth: Truth) -> bool:
    """Whether its ending shows that nobody should have worked on it."""
    return truth.ending in UNWANTED or (truth.ending == "other" and truth.label == "question")
