"""The figures of a backtest, as `--json` gives them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from caretaker.backlog.saved_run import SavedTriage, Spent
from caretaker.domain.verdict.status import AUTO_CLOSE, NEEDS_HUMAN, NEEDS_INFO
from caretaker.domain.verdict.table import ANSWERED, title_of, verdict_for
from caretaker.evaluate.advice import Graded, advise
from caretaker.evaluate.endings import BUG, is_real_bug
from caretaker.evaluate.grading import Grade, Mark, grade, move_of
from caretaker.evaluate.headlines import against_endings
from caretaker.evaluate.label_metrics import score_labels
from caretaker.evaluate.rates import interval, share

DEPTHS = (1, 3, 5)


def _finding(entry: SavedTriage) -> str:
    if not entry.result:
        return "FAILED" if entry.error else "PENDING"
    return verdict_for(entry.result["triage_metadata"]).name.upper()


def named_files(entry: SavedTriage) -> list[str]:
    """The plan's files, then the explorer's others. None at all, and so a miss, unless the verdict was OK."""
    if not entry.result or not (planned := move_of(entry.plan).files):
        return []
    found = entry.result["exploration"]
    return list(dict.fromkeys([*planned, *found["primary_source_files"], *found["related_files"]]))


def rank_of(ranking: Sequence[str], wanted: Sequence[str]) -> int | None:
    return next((rank for rank, path in enumerate(ranking, 1) if path in wanted), None)


def rank_of_fix(entry: SavedTriage) -> int | None:
    """The place of the first file that was really fixed, among those that the run named."""
    return rank_of(named_files(entry), entry.truth.fix_files) if entry.truth else None


def summarise(entries: Sequence[SavedTriage]) -> dict[str, Any]:
    cases = [(entry, grade(entry)) for entry in entries if entry.truth]
    paired = [(entry, graded.truth) for entry, graded in cases if graded.truth.fix_files]
    intervals: dict[str, Any] = {}
    summary: dict[str, Any] = {"cases": len(paired), "unpaired": len(cases) - len(paired), "intervals": intervals}
    summary |= against_endings([graded for _, graded in cases])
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

    for name, is_sent in (("ready", True), ("held", False)):
        chosen = [g for _, g in cases if g.truth.fix_files and (g.move.act, g.move.is_sent) == ("plan", is_sent)]
        right = sum(graded.mark == "right" for graded in chosen)
        summary[name], summary[f"{name}_hits"] = len(chosen), right
        intervals[f"{name}_hits"] = interval(right, len(chosen))
    summary["ready_for_no_bug"] = sum(bool(e.ready and e.truth and e.truth.label not in ("", BUG)) for e in entries)

    bugs = [(entry.issue.ref, graded.move.act) for entry, graded in cases if is_real_bug(graded.truth)]
    summary["real_bugs"], summary["real_bugs_closed"] = len(bugs), [str(ref) for ref, act in bugs if act == "close"]
    intervals["real_bugs_closed"] = interval(len(summary["real_bugs_closed"]), len(bugs))
    by_label = defaultdict[str, Counter[str]](Counter)
    for entry in entries:
        by_label[(entry.truth and entry.truth.label) or "unlabelled"][_finding(entry)] += 1
    summary["verdicts"] = {label: dict(counts.most_common()) for label, counts in by_label.items()}
    summary["labels"] = score_labels(entries)
    summary["failed"] = sum(_finding(entry) == "FAILED" for entry in entries)

    summary |= {"sent": _sent(cases), "judge": _opinions(cases), "advice": advise(cases)}

    summary["per_issue"] = {}
    for name in ("calls", "tokens", "seconds", "cost"):
        known = [value for entry in entries if (value := getattr(entry.spent_in_all, name)) is not None]
        summary["per_issue"][name] = round(fmean(known), 6) if known else None
    return summary


def _sent(cases: Sequence[Graded]) -> list[dict[str, Any]]:
    """Every label and comment, with how many the maintainers did not set or would have undone, and how many may be."""
    marks = defaultdict[tuple[str, str], Counter[Mark]](Counter)
    for entry, graded in cases:
        if entry.comment:
            marks["comment", title_of(graded.move.finding)][graded.mark] += 1
        # The first release did not save which labels the issue got.
        if truth := graded.truth.labels:
            for name in entry.plan.all_labels:
                marks["label", name]["right" if truth.was_set(name) else _mark_if_not_set(name, entry, graded)] += 1
    rows = sorted(marks.items(), key=lambda row: (row[0][0] != "label", -row[1].total(), row[0][1]))
    return [
        {"kind": kind, "name": name, "sent": n.total(), "unwanted": n["missed"] + n["wrong"], "unknown": n["unknown"]}
        for (kind, name), n in rows
    ]


def _mark_if_not_set(name: str, entry: SavedTriage, graded: Grade) -> Mark:
    """No maintainer sets a label such as `auto-close`, so the ending has to speak for it."""
    if name not in entry.labels or graded.move.act == "plan":
        return "wrong"
    if entry.status == NEEDS_HUMAN or graded.mark == "right":
        return "right"
    is_ours = entry.status in (AUTO_CLOSE, NEEDS_INFO) or entry.verdict == ANSWERED
    return graded.mark if is_ours else "wrong"


def _opinions(cases: Sequence[Graded]) -> dict[str, Any] | None:
    """What the judge said. None if it was never asked."""
    asked = [(entry.issue.ref, graded.move.act, entry.opinion) for entry, graded in cases if entry.opinion]
    if not asked:
        return None
    counts = Counter[tuple[bool, str]]((act == "plan", opinion.answer) for _, act, opinion in asked)
    answers = ("same", "partly", "different")
    return {
        "plans": {answer: counts[True, answer] for answer in answers},
        "drafts": {answer: counts[False, answer] for answer in answers},
        "failed": sum(bool(opinion.error) for *_, opinion in asked),
        "models": sorted({opinion.model for *_, opinion in asked} - {""}),
        "spent": sum((opinion.spent for *_, opinion in asked), Spent()).model_dump(),
        "issues": [{"issue": str(ref), "answer": each.answer, "reason": each.reason} for ref, _, each in asked],
    }


def _test_of(entry: SavedTriage) -> str | None:
    spec = entry.result and entry.result["workable_spec"]
    return spec["testing_strategy"]["test_file"] if spec else None
