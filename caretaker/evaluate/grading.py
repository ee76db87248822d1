"""How what Caretaker does with an issue compares with its ending. Every score takes its marks and words from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from caretaker.backlog.saved_run import SavedTriage, Truth
from caretaker.domain.verdict.plan import Plan
from caretaker.domain.verdict.status import AUTO_CLOSE, DUPLICATE, NEEDS_INFO, state_in_words
from caretaker.domain.verdict.table import title_of, verdict_for
from caretaker.evaluate.endings import ENDINGS, is_real_bug, is_unwanted

Act = Literal["plan", "reply", "close", "duplicate", "ask", "nothing", "fail"]
Mark = Literal["right", "unknown", "missed", "wrong"]
"""`unknown` is for an ending that says nothing either way. `missed` is no help, and `wrong` does harm."""

_WORDS: dict[Act, tuple[str, str]] = {
    "plan": ("Plan held", "Agent sent"),
    "reply": ("Reply drafted", "Reply posted"),
    "close": ("", "Marked to be closed"),
    "duplicate": ("", "Marked as a duplicate"),
    "ask": ("", "Reporter asked"),
}


@dataclass(frozen=True)
class Move:
    """What Caretaker does with an issue, or would do."""

    act: Act
    finding: str = ""
    is_sent: bool = True
    """False for a held plan and for a draft, which wait for a maintainer."""
    files: Sequence[str] = ()
    original: int | None = None
    status: str = ""

    def __str__(self) -> str:
        if self.act == "fail":
            return "The run failed"
        what = _WORDS[self.act][self.is_sent] if self.act in _WORDS else state_in_words(self.status).capitalize()
        return f"{what} ({title_of(self.finding)})" if self.finding and self.act != "plan" else what

    @property
    def turns_away(self) -> bool:
        return self.act in ("reply", "close", "duplicate") and self.finding != "needs_decision"


@dataclass(frozen=True)
class Grade:
    """A move, held against its issue's ending."""

    move: Move
    truth: Truth
    mark: Mark
    why: str

    @property
    def ending(self) -> str:
        return ENDINGS[self.truth.ending]

    @property
    def action(self) -> str:
        return str(self.move)

    @property
    def is_miss(self) -> bool:
        return self.mark in ("missed", "wrong")

    @property
    def turns_away_real_bug(self) -> bool:
        return self.move.turns_away and is_real_bug(self.truth)


def grade(entry: SavedTriage) -> Grade:
    """The grade of a backtest's entry."""
    assert entry.truth
    return hold_against(move_of(entry.plan), entry.truth)


def move_of(plan: Plan) -> Move:
    if not (result := plan.result):
        return Move("fail")
    found = result["triage_metadata"]
    finding, original = verdict_for(found).name, found["same_as"]["number"] if "same_as" in found else None
    if spec := result["workable_spec"]:
        return Move("plan", finding, plan.ready, spec["implementation_plan"]["files_to_modify"])
    if "draft" in result and plan.status != AUTO_CLOSE:
        return Move("reply", finding, result["draft"]["text"] in plan.comment, original=original)
    acts: dict[str, Act] = {AUTO_CLOSE: "close", DUPLICATE: "duplicate", NEEDS_INFO: "ask"}
    return Move(acts.get(plan.status, "nothing"), finding, original=original, status=plan.status)


def hold_against(move: Move, truth: Truth) -> Grade:
    if move.act == "fail":
        return Grade(move, truth, "missed", "The run failed.")
    rule = _plan if move.act == "plan" else _refusal if move.turns_away else _question if move.act == "ask" else _no_act
    return Grade(move, truth, *rule(move, truth))


def _plan(move: Move, truth: Truth) -> tuple[Mark, str]:
    if is_unwanted(truth):
        return "wrong", "Nobody wanted this work done."
    if not truth.fix_files:
        return "unknown", "There is no known fix to hold the plan against."
    if set(move.files) & set(truth.fix_files):
        return "right", "The fix changed a planned file."
    return "missed", "The fix changed none of the planned files."


def _refusal(move: Move, truth: Truth) -> tuple[Mark, str]:
    if is_real_bug(truth):
        return "wrong", "It turns a real bug away."
    if truth.ending == "fixed":
        return "wrong", "It turns away work that was done."
    if move.finding not in ("duplicate", "closed_duplicate"):
        if is_unwanted(truth) and truth.ending != "duplicate":
            return "right", "The maintainers changed nothing either."
    elif truth.ending == "duplicate":
        if move.original and truth.original and move.original != truth.original:
            return "unknown", f"The maintainers named #{truth.original} as its original, and not #{move.original}."
        return "right", "The maintainers closed it as a duplicate too."
    return "unknown", "The ending neither bears it out nor contradicts it."


def _question(move: Move, truth: Truth) -> tuple[Mark, str]:
    if move.finding == "already_fixed":
        if truth.fix_files:
            return "missed", "It was not fixed yet, since its fix came later."
        return "unknown", "No later fix is known."
    if truth.was_asked:
        return "right", "The maintainers asked for more too."
    if truth.ending == "fixed":
        return "missed", "It was fixed, and no question is known to have been needed."
    return "unknown", "The ending does not show whether a question was needed."


def _no_act(move: Move, truth: Truth) -> tuple[Mark, str]:
    if is_real_bug(truth) and truth.ending == "fixed":
        return "missed", "A real bug got no plan."
    if move.finding == truth.label:
        return "right", "The project's label says the same."
    return "unknown", "It is left to a maintainer."
