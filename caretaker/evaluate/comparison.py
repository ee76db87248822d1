"""Set two backtests side by side, on the issues that both of them ran."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from caretaker.backlog.saved_run import SavedTriage, Spent, saved_backtest
from caretaker.domain.errors import InputError
from caretaker.evaluate.endings import BUG, NEEDS_INFO
from caretaker.evaluate.grading import grade
from caretaker.evaluate.metrics import DEPTHS, rank_of_fix, summarise

SIGNIFICANCE = 0.05

_SHOWN = "cases hit_at real_bugs_closed ready ready_hits failed endings agents replies turned_away unplanned judge"


def compare(first: Path, second: Path) -> dict[str, Any]:
    before, after = _cases(first), _cases(second)
    if not (shared := [name for name in before if name in after]):
        raise InputError(f"{first} and {second} have no issue in common. Run both backtests on the same issues.")
    changes: dict[str, list[str]] = {"better": [], "worse": [], "same": []}
    rows = []
    for name in shared:
        old, new = _merit(before[name]), _merit(after[name])
        change = "same" if new == old else "better" if new > old else "worse"
        changes[change].append(name)
        about = {"issue": name, "title": after[name].issue.title, "ending": grade(after[name]).ending}
        rows.append(about | {"change": change, "first": _side(before[name]), "second": _side(after[name])})
    p_value = _sign_test(len(changes["better"]), len(changes["worse"]))
    return changes | {
        "p_value": p_value,
        "significant": p_value < SIGNIFICANCE,
        "first": _totals(first, [before[name] for name in shared]),
        "second": _totals(second, [after[name] for name in shared]),
        "only_first": [name for name in before if name not in after],
        "only_second": [name for name in after if name not in before],
        "issues": rows,
    }


def _cases(path: Path) -> dict[str, SavedTriage]:
    """A backtest's issues by name. One that was run again counts as it last ended."""
    return {_name(entry): entry for entry in saved_backtest(path)}


def _name(entry: SavedTriage) -> str:
    ref = entry.issue.ref
    return str(ref) if ref.number else f"{ref.repository}@{entry.issue.fingerprint[:8]}"


def _merit(entry: SavedTriage) -> tuple[int, bool]:
    """How well one issue went. Harm ranks below a miss. Where the ending says nothing, the project's label decides.

    Waiting for a maintainer lessens harm and help alike, or a run that held everything could never be the worse one.
    """
    graded = grade(entry)
    if graded.mark == "wrong":
        return -1, not graded.move.is_sent
    if graded.mark == "unknown":
        label = graded.truth.label
        return graded.move.finding == {BUG: "ok", NEEDS_INFO: "needs_info"}.get(label, label), False
    is_right, rank = graded.mark == "right", rank_of_fix(entry)
    return is_right + (sum(rank <= depth for depth in DEPTHS) if rank else 0), is_right and graded.move.is_sent


def _side(entry: SavedTriage) -> dict[str, Any]:
    graded, rank = grade(entry), rank_of_fix(entry)
    result = f"{graded.action}. {graded.why}" + (f" A fixed file is in place {rank}." if rank else "")
    return {"result": result, "tokens": entry.spent.tokens, "cost": entry.spent.cost}


def _totals(path: Path, entries: Sequence[SavedTriage]) -> dict[str, Any]:
    """The judge's cost is left out, since live triage would not pay it."""
    summary, spent = summarise(entries), sum((entry.spent for entry in entries), Spent())
    return {
        "run": str(path),
        "models": sorted({entry.result["run"]["model"] or "offline" for entry in entries if entry.result}),
        **{name: summary[name] for name in _SHOWN.split()},
        **spent.model_dump(),
        "seconds": round(spent.seconds, 3),
        "cost": spent.cost and round(spent.cost, 6) if spent.calls else 0,
    }


def _sign_test(better: int, worse: int) -> float:
    """The chance of a split at least this uneven between two runs that are equally good."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(better, worse), better + worse, 0.5)), 1.0)
