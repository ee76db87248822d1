"""Every verdict, in one table. The config's keys, the plan and the conversation all follow from its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from caretaker.domain.verdict.result import Metadata
from caretaker.domain.verdict.status import DUPLICATE, LABELED, NEEDS_HUMAN, NEEDS_INFO, TRIAGED

LEFT_ALONE, ANSWERED = "left_alone", "answered"

Handling = Literal["auto-close", "label", "human", "ask", "ready"]
"""What a config can choose. `auto-close` and `human` bring a status and a label of their own."""
DraftKind = Literal["intended", "elsewhere", "needs_decision", "duplicate", "question"]
"""What a draft answers: an outcome, or a question."""


@dataclass(frozen=True)
class Verdict:
    """One way in which triage can end."""

    name: str
    """Its key under `verdicts` and `labels` in the config."""
    title: str
    """The finding, as people read it."""
    applies: Callable[[Metadata], object]
    status: str
    on_reply: Literal["nothing", "new round", "person"] = "nothing"
    """What a reply from the reporter leads to."""
    why: str = ""
    """What the person who takes over is told."""
    handlings: tuple[Handling, ...] = ()
    """The first is the default."""
    label: str | None = None
    """The default name, or None if it has no label of its own."""
    comment: tuple[str, str] | None = None
    """Its key under `comments`, and the default text."""
    says: str = ""
    """For a verdict that posts nothing unless the project writes a reply: the result's comment, and the notice."""
    once: bool = False
    """It is given only once on an issue. Whoever asks for another round doubts it."""
    draft: DraftKind | None = None
    """Its name in the config's `replies.post`, if it can have a draft."""


def _has(field: str, value: object) -> Callable[[Metadata], bool]:
    return lambda found: found.get(field) == value


def _repeats_open_issue(found: Metadata) -> bool:
    is_bug = found["quality"] in ("OK", "NEEDS_INFO") and found["kind"] == "bug"
    return is_bug and "same_as" in found and found["same_as"]["open"]


_CLOSING: tuple[Handling, ...] = ("auto-close", "label", "human")
_LOOKED = "Thanks for the report. Automatic triage could not settle it from the code, so a maintainer will take a look."
_NOT_ACTIONABLE = (
    "not_actionable",
    "Automatic triage found no problem report to act on here, so this issue has been labelled for the "
    "maintainers. If that is a mistake, reply with what went wrong and how to make it happen.",
)

# The first row that applies decides.
VERDICTS = (
    Verdict(LEFT_ALONE, "Left alone", _has("skipped", True), LABELED, says="This issue is left to the maintainers."),
    Verdict(
        "sensitive",
        "Possible security report",
        _has("sensitive", True),
        NEEDS_HUMAN,
        why="It may report a security hole or hold a secret.",
    ),
    Verdict(
        "contradictory",
        "Could not be sorted",
        _has("contradictory", True),
        NEEDS_HUMAN,
        why="The model's answer contradicts itself.",
        says="Thanks for the report. Automatic triage could not sort it, so a maintainer will take a look.",
    ),
    Verdict(
        "duplicate",
        "Duplicate",
        _repeats_open_issue,
        DUPLICATE,
        on_reply="person",
        why="It looks like a duplicate.",
        label="duplicate",
        comment=("duplicate", "This looks like the same problem as {issue}, which is still open."),
        once=True,
    ),
    Verdict(
        "already_fixed",
        "Already fixed",
        lambda found: "fixed_by" in found,
        NEEDS_INFO,
        on_reply="new round",
        why="It seems to be fixed already.",
        handlings=("ask", "human"),
        label="",
        comment=("already_fixed", "This may already be fixed by {commit}. Does it still happen with {version}?"),
        once=True,
    ),
    Verdict(
        "seems_fixed",
        "Seems fixed",
        _has("outcome", "already_fixed"),
        NEEDS_HUMAN,
        why="It seems to be fixed already, but no commit is confirmed as the fix.",
        says=_LOOKED,
    ),
    Verdict(
        "not_found",
        "Cause not found",
        _has("outcome", "not_found"),
        NEEDS_HUMAN,
        why="No cause was found in the code.",
        says=_LOOKED,
    ),
    Verdict(
        "external",
        "Caused elsewhere",
        _has("outcome", "elsewhere"),
        NEEDS_HUMAN,
        why="The cause seems to be in a dependency, a service or the reporter's set-up.",
        says=_LOOKED,
        draft="elsewhere",
    ),
    Verdict(
        "intended",
        "Works as intended",
        _has("outcome", "intended"),
        NEEDS_HUMAN,
        why="It seems to work as intended.",
        says=_LOOKED,
        draft="intended",
    ),
    Verdict(
        "needs_decision",
        "Needs a decision",
        _has("outcome", "needs_decision"),
        NEEDS_HUMAN,
        why="The cause is known, but whether or how to change it is a maintainer's choice.",
        says=_LOOKED,
        draft="needs_decision",
    ),
    Verdict(
        "closed_duplicate",
        "Duplicate of a closed issue",
        _has("outcome", "duplicate"),
        NEEDS_HUMAN,
        why="It seems to repeat an issue that is closed.",
        says=_LOOKED,
        draft="duplicate",
    ),
    Verdict(
        ANSWERED,
        "Answered",
        lambda found: False,  # it takes another row's place where the config posts that row's draft
        LABELED,
        on_reply="person",
        why="A reply is drafted.",
        label="",
        once=True,
    ),
    Verdict(
        "question",
        "Question",
        _has("kind", "question"),
        LABELED,
        on_reply="person",
        why="It reads as a question.",
        handlings=("label", "auto-close", "human"),
        label="question",
        comment=("question", ""),
        says="Thanks for writing. This reads as a question rather than a bug report, so it is left for the "
        "maintainers. If something is in fact broken, reply and say what.",
        draft="question",
    ),
    Verdict(
        "elsewhere",
        "About another project",
        _has("kind", "elsewhere"),
        LABELED,
        on_reply="person",
        why="It seems to be about another project.",
        handlings=("human", "label", "auto-close"),
        label="",
        comment=("elsewhere", ""),
        says="Thanks for the report. It seems to be about another project, so it is left for the maintainers. "
        "If the problem is in this one, reply and say where.",
    ),
    Verdict(
        "task",
        "Task",
        _has("kind", "task"),
        LABELED,
        on_reply="person",
        why="It reads as a task.",
        handlings=("label", "auto-close", "human"),
        label="",
        comment=("task", ""),
        says="This reads as a task rather than a bug report, so it is left for the maintainers. "
        "If something is in fact broken, reply and say what.",
    ),
    Verdict(
        "disputed",
        "Possible spam",
        lambda found: found["quality"] == "SPAM" and "labelled_as" in found,
        NEEDS_HUMAN,
        why="It reads as spam, but people have labelled it as something else.",
    ),
    Verdict(
        "feature",
        "Feature request",
        _has("quality", "FEATURE"),
        LABELED,
        on_reply="person",
        why="It reads as a feature request.",
        handlings=_CLOSING,
        label="enhancement",
        comment=(
            "feature",
            "Thanks for the idea. This reads as a feature request, and automatic triage here takes on bugs only, "
            "so it has been labelled for the maintainers. If something is in fact broken, reply and say what.",
        ),
    ),
    Verdict(
        "spam",
        "Spam",
        _has("quality", "SPAM"),
        LABELED,
        on_reply="person",
        why="It reads as spam.",
        handlings=_CLOSING,
        label="invalid",
        comment=_NOT_ACTIONABLE,
    ),
    Verdict(
        "empty",
        "Empty report",
        _has("quality", "EMPTY"),
        LABELED,
        on_reply="person",
        why="It reports no problem.",
        handlings=_CLOSING,
        label="invalid",
        comment=_NOT_ACTIONABLE,
    ),
    Verdict(
        "needs_info",
        "Needs more information",
        _has("quality", "NEEDS_INFO"),
        NEEDS_INFO,
        on_reply="new round",
        why="It needs more information.",
        handlings=("ask", "human"),
        label="",
    ),
    Verdict("ok", "Real bug", _has("quality", "OK"), TRIAGED, handlings=("ready", "label")),
)


def verdict_for(found: Metadata) -> Verdict:
    return next(verdict for verdict in VERDICTS if verdict.applies(found))


def verdict_named(name: str) -> Verdict | None:
    return next((verdict for verdict in VERDICTS if verdict.name == name), None)


def title_of(name: str) -> str:
    """A verdict's name, in any case, as people read it."""
    return verdict.title if (verdict := verdict_named(name.lower())) else name.replace("_", " ").capitalize()
