"""Score a backtest against what really happened."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.verdict.status import AUTO_CLOSE
from caretaker.domain.verdict.table import verdict_for
from caretaker.evaluate.label_metrics import score_labels, share

BUG = "bug"
DEPTHS = (1, 3, 5)


def verdict_of(entry: SavedTriage) -> str:
    if not entry.result:
        return "FAILED" if entry.error else "PENDING"
    return verdict_for(entry.result["triage_metadata"]).name.upper()


def planned_files(entry: SavedTriage) -> list[str]:
    spec = entry.result and entry.result["workable_spec"]
    return spec["implementation_plan"]["files_to_modify"] if spec else []


def named_files(entry: SavedTriage) -> list[str]:
    """The plan's files, then the explorer's others. None at all, and so a miss, unless the verdict was OK."""
    if not entry.result or not (planned := planned_files(entry)):
        return []
    found = entry.result["exploration"]
    return list(dict.fromkeys([*planned, *found["primary_source_files"], *found["related_files"]]))


def rank_of(ranking: Sequence[str], wanted: Sequence[str]) -> int | None:
    return next((rank for rank, path in enumerate(ranking, 1) if path in wanted), None)


def rank_of_fix(entry: SavedTriage) -> int | None:
    """The place of the first file that was really fixed, among those that the run named."""
    return rank_of(named_files(entry), entry.truth.fix_files) if entry.truth else None


def is_real_bug(entry: SavedTriage) -> bool:
    """Whether it was labelled a bug, or fixed in code with no label that says otherwise."""
    truth = entry.truth
    return truth is not None and (truth.label == BUG or (bool(truth.fix_files) and not truth.label))


def closes_real_bug(entry: SavedTriage) -> bool:
    return is_real_bug(entry) and entry.status == AUTO_CLOSE


def interval(hits: int, total: int) -> tuple[float, float] | None:
    """Wilson's 95% interval, which stays honest for small samples and extreme rates."""
    if not total:
        return None
    z2, rate = 1.96**2, hits / total
    centre = (rate + z2 / (2 * total)) / (1 + z2 / total)
    margin = math.sqrt(z2 * (rate * (1 - rate) + z2 / (4 * total)) / total) / (1 + z2 / total)
    return round(max(centre - margin, 0), 4), round(min(centre + margin, 1), 4)


def summarise(entries: Sequence[SavedTriage]) -> dict[str, Any]:
    paired = [(entry, entry.truth) for entry in entries if entry.truth and entry.truth.fix_files]
    intervals: dict[str, Any] = {}
    summary: dict[str, Any] = {"cases": len(paired), "intervals": intervals}
    rankings = {
        "hit_at": [rank_of_fix(entry) for entry, _ in paired],
        "index_hit_at": [rank_of(truth.index, truth.fix_files) for _, truth in paired],
        "bm25_hit_at": [rank_of(truth.bm25, truth.fix_files) for _, truth in paired],
    }
    for name, ranks in rankings.items():
        hits = {str(depth): sum(rank is not None and rank <= depth for rank in ranks) for depth in DEPTHS}
        summary[name] = {depth: share(count, len(ranks)) for depth, count in hits.items()}
        intervals[name] = {depth: interval(count, len(ranks)) for depth, count in hits.items()}

    tests = [_test_of(entry) in truth.test_files for entry, truth in paired if truth.test_files]
    summary["test_cases"], summary["test_hit"] = len(tests), share(sum(tests), len(tests))
    intervals["test_hit"] = interval(sum(tests), len(tests))

    for name, chosen in (("ready", [p for p in paired if p[0].ready]), ("held", [p for p in paired if p[0].held])):
        right = sum(rank_of(planned_files(entry), truth.fix_files) is not None for entry, truth in chosen)
        summary[name], summary[f"{name}_hits"] = len(chosen), right
        intervals[f"{name}_hits"] = interval(right, len(chosen))
    summary["ready_for_no_bug"] = sum(bool(e.ready and e.truth and e.truth.label not in ("", BUG)) for e in entries)

    summary["real_bugs"] = sum(map(is_real_bug, entries))
    summary["real_bugs_closed"] = [str(entry.issue.ref) for entry in entries if closes_real_bug(entry)]
    intervals["real_bugs_closed"] = interval(len(summary["real_bugs_closed"]), summary["real_bugs"])
    by_label = defaultdict[str, Counter[str]](Counter)
    for entry in entries:
        by_label[(entry.truth and entry.truth.label) or "unlabelled"][verdict_of(entry)] += 1
    summary["verdicts"] = {label: dict(counts.most_common()) for label, counts in by_label.items()}
    summary["labels"] = score_labels(entries)
    summary["failed"] = sum(verdict_of(entry) == "FAILED" for entry in entries)

    summary["per_issue"] = {}
    for name in ("calls", "tokens", "seconds", "cost"):
        known = [value for entry in entries if (value := getattr(entry.spent, name)) is not None]
        summary["per_issue"][name] = round(fmean(known), 6) if known else None
    return summary


def _test_of(entry: SavedTriage) -> str | None:
    spec = entry.result and entry.result["workable_spec"]
    return spec["testing_strategy"]["test_file"] if spec else None
