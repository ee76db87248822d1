"""Add up what became of each issue, for the whole period and for each week."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import date, datetime, timedelta
from math import ceil
from statistics import median
from typing import Any, get_args

from caretaker.domain.record.record import Record
from caretaker.evaluate.rates import interval, share
from caretaker.evaluate.score.fates import Fates, LabelFate, LabelUse, VerdictFate

_REACTIONS = {"up": ("THUMBS_UP", "HEART", "HOORAY"), "down": ("THUMBS_DOWN", "CONFUSED")}
_A_RUN = timedelta(hours=1)


def tally(fates: Sequence[Fates], records: Sequence[Record], server_url: str) -> dict[str, Any]:
    """The score's figures. `records` are those of the period, with or without a mark on GitHub."""
    # An issue that was filed before Caretaker was at work waited for other reasons.
    at_work = min(each.at for each in fates) - _A_RUN if fates else None
    first_marks = {each.issue.ref.key: each.at for each in fates}
    weeks: dict[date, tuple[list[Fates], list[Record]]] = defaultdict(lambda: ([], []))
    for each in fates:
        weeks[_monday(each.at)][0].append(each)
    for record in records:
        if at := first_marks.get(record.ref.key) or record.created_at:
            weeks[_monday(at)][1].append(record)
    by_label: dict[str, list[LabelUse]] = defaultdict(list)
    for use in (use for each in fates for use in each.labels):
        by_label[use.name].append(use)
    corrections = [
        {
            "issue": str(each.issue.ref),
            "url": f"{server_url}/{each.issue.ref.repository}/issues/{each.issue.ref.number}",
            "title": each.issue.title,
            **asdict(correction),
        }
        for each in fates
        for correction in each.corrections
    ]
    return _figures(fates, records, at_work) | {
        "by_label": [
            {"name": name, "learned": any(use.is_learned for use in uses), **_labels(uses)}
            for name, uses in sorted(by_label.items(), key=lambda each: (-len(each[1]), each[0]))
        ],
        "weeks": [{"week": monday, **_figures(*weeks[monday], at_work)} for monday in sorted(weeks)],
        "corrections": sorted(corrections, key=lambda each: each["at"], reverse=True),
    }


def _figures(fates: Sequence[Fates], records: Sequence[Record], at_work: datetime | None) -> dict[str, Any]:
    answers = [each.is_answered for each in fates if each.is_answered is not None]
    fixes = Counter(each.fix for each in fates if each.fix)
    filed = ((each.issue.created_at, each.at) for each in fates)
    waits = sorted((at - start).total_seconds() for start, at in filed if start and at_work and start >= at_work)
    return {
        "issues": len(fates),
        **_count((each.standing for each in fates), ("unchanged", "corrected", "unreviewed")),
        "labels": _labels([use for each in fates for use in each.labels]),
        "auto_close": _count((each.verdicts.get("auto_close") for each in fates), get_args(VerdictFate)),
        "duplicates": _count((each.verdicts.get("duplicate") for each in fates), get_args(VerdictFate)),
        "questions": {"asked": len(answers), "answered": sum(answers)},
        "reactions": {
            side: sum(each.reactions[name] for each in fates for name in names) for side, names in _REACTIONS.items()
        },
        "fixes": {
            outcome: {"merged": fixes[outcome, True] + fixes[outcome, False], "touched": fixes[outcome, True]}
            for outcome in ("found", "suspected")
        },
        "unchecked_fixes": sum(each.has_unchecked_fix for each in fates),
        "first_response": {
            "issues": len(waits),
            "median_seconds": median(waits) if waits else None,
            "p90_seconds": waits[ceil(0.9 * len(waits)) - 1] if waits else None,
        },
        **_spending(records),
    }


def _labels(uses: Sequence[LabelUse]) -> dict[str, Any]:
    counts = _count((use.fate for use in uses), get_args(LabelFate))
    reviewed = len(uses) - counts["unreviewed"]
    return {**counts, "precision": share(counts["kept"], reviewed), "interval": interval(counts["kept"], reviewed)}


def _spending(records: Sequence[Record]) -> dict[str, Any]:
    states = [record.caretaker for record in records]
    runs: list[Mapping[str, Any]] = [run for each in states for run in each.earlier_runs]
    runs += [each.result["run"] for each in states if each.result]
    priced = [run["cost"] for run in runs if "cost" in run]
    unpriced = sum("cost" not in run and run["model_calls"] > 0 for run in runs)
    return {
        "cost": round(sum(priced), 6) if priced or (runs and not unpriced) else None,
        "tokens": sum(run["tokens"]["total"] for run in runs) if runs else None,
        "rounds": len(runs),
        "unpriced_rounds": unpriced,
    }


def _count(values: Iterable[str | None], names: Sequence[str]) -> dict[str, int]:
    counts = Counter(values)
    return {name: counts[name] for name in names}


def _monday(time: datetime) -> date:
    return time.date() - timedelta(days=time.weekday())
