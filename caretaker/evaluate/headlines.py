"""Add up grades by their endings, and say the totals in three lines."""

from collections.abc import Mapping, Sequence
from typing import Any

from caretaker.evaluate.endings import ENDINGS, is_real_bug
from caretaker.evaluate.grading import Act, Grade
from caretaker.evaluate.rates import interval, likely, with_interval

COLUMNS: dict[str, tuple[str, Act, tuple[bool, ...]]] = {
    "ready": ("Agent sent", "plan", (True,)),
    "held": ("Plan held", "plan", (False,)),
    "drafted": ("Reply", "reply", (True, False)),
    "closed": ("Auto-close", "close", (True,)),
    "duplicate": ("Duplicate", "duplicate", (True,)),
    "asked": ("Asked", "ask", (True,)),
    "left": ("Left", "nothing", (True,)),
    "failed": ("Failed", "fail", (True,)),
}
"""Each key under an ending, with its title and the moves that it counts. Every move is in exactly one."""
_OF_PLANS = {
    "right": "went to wanted work in the right place",
    "missed": "to the wrong place",
    "wrong": "to unwanted work",
    "unknown": "could not be checked",
}
_OF_REPLIES = {
    "right": "agreed with the ending",
    "missed": "left a fixed bug with no plan",
    "wrong": "contradicted the ending",
    "unknown": "could not be checked",
}


def against_endings(grades: Sequence[Grade]) -> dict[str, Any]:
    """In each headline, `sent` is what leaves under the config, and `waiting` is what waits for a maintainer."""
    endings = {}
    for ending in ENDINGS:
        moves = [each.move for each in grades if each.truth.ending == ending]
        endings[ending] = {"cases": len(moves)} | {
            key: sum(move.act == act and move.is_sent in sent for move in moves)
            for key, (_, act, sent) in COLUMNS.items()
        }

    def marks(act: Act, is_sent: bool) -> dict[str, Any]:
        marks = [each.mark for each in grades if (each.move.act, each.move.is_sent) == (act, is_sent)]
        others = {mark: marks.count(mark) for mark in ("missed", "wrong", "unknown")}
        return _rate(marks.count("right"), len(marks)) | others

    bugs = [each for each in grades if is_real_bug(each.truth)]
    fixed = [each for each in bugs if each.truth.ending == "fixed"]
    away, sides = [each.move.is_sent for each in bugs if each.move.turns_away], {"sent": True, "waiting": False}
    return {
        "endings": endings,
        "agents": {side: marks("plan", is_sent) for side, is_sent in sides.items()},
        "replies": {side: marks("reply", is_sent) for side, is_sent in sides.items()},
        "turned_away": {side: _rate(away.count(is_sent), len(bugs)) for side, is_sent in sides.items()},
        # Without this, doing nothing would look faultless.
        "unplanned": _rate(sum(each.move.act != "plan" for each in fixed), len(fixed)),
    }


def _rate(count: int, total: int) -> dict[str, Any]:
    return {"count": count, "total": total, "interval": interval(count, total)}


def headlines(summary: Mapping[str, Any]) -> list[str]:
    """Agents sent, replies, and real bugs turned away."""
    away, unplanned = summary["turned_away"], summary["unplanned"]
    sent, drafted = (with_interval(side["count"], side["total"]) for side in (away["sent"], away["waiting"]))
    bugs = f"Real bugs turned away: {sent if away['sent']['total'] else 'none was among the issues'}."
    if away["waiting"]["count"]:
        bugs += f" Drafts would turn away another {drafted}."
    if unplanned["count"]:
        bugs += f" Fixed bugs that got no plan: {unplanned['count']} of {unplanned['total']}."
    return [
        _line(summary["agents"], "Agents sent", "Plans held", _OF_PLANS),
        _line(summary["replies"], "Replies posted", "Drafted", _OF_REPLIES),
        bugs,
    ]


def _line(sides: Mapping[str, Any], sent: str, waiting: str, words: Mapping[str, str]) -> str:
    def said(side: Mapping[str, Any]) -> str:
        if not side["total"]:
            return "none"
        right = f"{side['count']} {likely(side['count'], side['total'])} {words['right']}"
        others = (f"{side[mark]} {words[mark]}" for mark in ("missed", "wrong", "unknown") if side[mark])
        return f"{side['total']}, of which {', '.join([right, *others])}"

    line = f"{sent}: {said(sides['sent'])}."
    return f"{line} {waiting}: {said(sides['waiting'])}." if sides["waiting"]["total"] else line
