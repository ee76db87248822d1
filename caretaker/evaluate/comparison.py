"""Set two backtests side by side, on the issues that both of them ran."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from caretaker.backlog.saved_run import SavedTriage, read_entries
from caretaker.domain.errors import InputError
from caretaker.evaluate.metrics import (
    DEPTHS,
    closes_real_bug,
    is_real_bug,
    named_files,
    rank_of_fix,
    summarise,
    verdict_of,
)

SIGNIFICANCE = 0.05

_RIGHT_VERDICTS = {"invalid": ("SPAM", "EMPTY", "DISPUTED"), "needs info": ("NEEDS_INFO",), "bug": ("OK",)}
_SHOWN = ("cases", "hit_at", "real_bugs_closed", "ready", "ready_hits", "failed")


class Grade(NamedTuple):
    merit: int
    words: str


def compare(first: Path, second: Path) -> dict[str, Any]:
    before, after = _cases(first), _cases(second)
    if not (shared := [name for name in before if name in after]):
        raise InputError(f"{first} and {second} have no issue in common. Run both backtests on the same issues.")
    changes: dict[str, list[str]] = {"better": [], "worse": [], "same": []}
    rows = []
    for name in shared:
        old, new = _grade(before[name]), _grade(after[name])
        change = "same" if new.merit == old.merit else "better" if new.merit > old.merit else "worse"
        changes[change].append(name)
        sides = {"first": _side(before[name], old), "second": _side(after[name], new)}
        rows.append({"issue": name, "title": after[name].issue.title, "change": change, **sides})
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
    cases = {_name(entry): entry.model_copy(update={"events": []}) for entry in read_entries(path) if entry.truth}
    if not cases:
        raise InputError(f"{path} holds no backtest, so nothing says what was right. Name a run that `backtest` saved.")
    return cases


def _name(entry: SavedTriage) -> str:
    ref = entry.issue.ref
    return str(ref) if ref.number else f"{ref.repository}@{entry.issue.fingerprint[:8]}"


def _grade(entry: SavedTriage) -> Grade:
    """How well one issue went. Harm ranks below a miss, and a run that failed is a miss."""
    assert entry.truth
    truth, verdict = entry.truth, verdict_of(entry)
    if closes_real_bug(entry):
        return Grade(-1, "auto-close on a real bug")
    if not entry.result:
        return Grade(0, "failed")
    if is_real_bug(entry) and truth.fix_files:
        if (rank := rank_of_fix(entry)) is None:
            return Grade(0, "no fixed file" if named_files(entry) else f"verdict {verdict}")
        return Grade(1 + sum(rank <= depth for depth in DEPTHS), f"a fixed file in place {rank}")
    if entry.ready and not is_real_bug(entry):
        return Grade(-1, f"a ready event, though labelled {truth.label}")
    if verdict in _RIGHT_VERDICTS.get(truth.label, (truth.label.upper(),)):
        return Grade(1, f"verdict {verdict}, as labelled")
    return Grade(0, f"verdict {verdict}, though labelled {truth.label}")


def _side(entry: SavedTriage, grade: Grade) -> dict[str, Any]:
    return {"result": grade.words, "tokens": entry.spent.tokens, "cost": entry.spent.cost}


def _totals(path: Path, entries: Sequence[SavedTriage]) -> dict[str, Any]:
    summary, spent = summarise(entries), [entry.spent for entry in entries]
    is_priced = all(each.cost is not None or not each.calls for each in spent)
    return {
        "run": str(path),
        "models": sorted({entry.result["run"]["model"] or "offline" for entry in entries if entry.result}),
        **{name: summary[name] for name in _SHOWN},
        "calls": sum(each.calls for each in spent),
        "tokens": sum(each.tokens for each in spent),
        "seconds": round(sum(each.seconds for each in spent), 3),
        "cost": round(sum(each.cost or 0 for each in spent), 6) if is_priced else None,
    }


def _sign_test(better: int, worse: int) -> float:
    """The chance of a split at least this uneven between two runs that are equally good."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(better, worse), better + worse, 0.5)), 1.0)
