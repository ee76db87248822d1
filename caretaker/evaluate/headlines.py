"""Add up grades by their endings, and say the totals in three lines."""

from collections.abc import Mapping, Sequence
from typing import Any

from caretaker.domain.text.wording import plural
from caretaker.evaluate.endings import ENDINGS, is_real_bug
from caretaker.evaluate.grading import Act, Grade
from caretaker.evaluate.rates import interval, with_interval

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


def against_endings(grades: Sequence[Grade]) -> dict[str, Any]:
    """In each headline, `sent` is what leaves under the config, and `all` adds what waits for a maintainer."""
    endings = {}
    for ending in ENDINGS:
        moves = [each.move for each in grades if each.truth.ending == ending]
        endings[ending] = {"cases": len(moves)} | {
            key: sum(move.act == act and move.is_sent in sent for move in moves)
            for key, (_, act, sent) in COLUMNS.items()
        }

    def agreement(act: Act, only_sent: bool) -> dict[str, Any]:
        marks = [each.mark for each in grades if each.move.act == act and each.move.is_sent >= only_sent]
        return _rate(marks.count("right"), len(marks)) | {mark: marks.count(mark) for mark in ("wrong", "unknown")}

    def turned_away(only_sent: bool) -> dict[str, Any]:
        count = sum(each.turns_away_real_bug and each.move.is_sent >= only_sent for each in grades)
        return _rate(count, sum(is_real_bug(each.truth) for each in grades))

    sides = {"sent": True, "all": False}
    return {
        "endings": endings,
        "agents": {side: agreement("plan", only_sent) for side, only_sent in sides.items()},
        "replies": {side: agreement("reply", only_sent) for side, only_sent in sides.items()},
        "turned_away": {side: turned_away(only_sent) for side, only_sent in sides.items()},
    }


def _rate(count: int, total: int) -> dict[str, Any]:
    return {"count": count, "total": total, "interval": interval(count, total)}


def headlines(summary: Mapping[str, Any]) -> list[str]:
    """Agents sent, replies, and real bugs turned away: as things are, and if nothing waited for a maintainer."""
    agents, replies, away = summary["agents"], summary["replies"], summary["turned_away"]
    wanted, agree = "were wanted and went to the right place", "agree with the ending"
    bugs = with_interval(away["sent"]["count"], away["sent"]["total"]) if away["all"]["total"] else "none was tried"
    if away["all"] != away["sent"]:
        bugs += f". With the drafts posted too: {with_interval(away['all']['count'], away['all']['total'])}"
    return [
        f"Agents sent: {_both(agents, 'held plan', 'sent', wanted, 'went to unwanted work')}.",
        f"Replies posted: {_both(replies, 'draft', 'posted', agree, 'contradicted it')}.",
        f"Real bugs turned away: {bugs}.",
    ]


def _both(sides: Mapping[str, Any], waiting: str, verb: str, right: str, wrong: str) -> str:
    def said(side: Mapping[str, Any]) -> str:
        harm = f", and {side['wrong']} {wrong}" if side["wrong"] else ""
        return f"{with_interval(side['count'], side['total'])} {right}{harm}" if side["total"] else "none"

    more = sides["all"]["total"] - sides["sent"]["total"]
    return said(sides["sent"]) + (f". With {plural(more, waiting)} {verb} too: {said(sides['all'])}" if more else "")
