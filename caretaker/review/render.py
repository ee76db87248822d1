"""Render one self-contained HTML page for a run."""

import base64
import hashlib
import json
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from caretaker.backlog.decision_file import MAX_COMMENT, MAX_LABEL
from caretaker.backlog.decisions import choices
from caretaker.backlog.proposals import Sending
from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.issue.issue import digest
from caretaker.domain.verdict.plan import Plan
from caretaker.evaluate.metrics import summarise
from caretaker.review.rows import CLOSING, GROUPS, LABELLED, SKIPPED, PageRow, group_of

_ASSETS = Path(__file__).parent / "page"
_BINS = 6


def render(
    rows: Sequence[PageRow], title: str, run: Path | None = None, remark: str = "", scores: Sequence[object] = ()
) -> str:
    """The page's HTML. `run` is the file of a backlog, whose page is for deciding."""
    rows = sorted(rows, key=lambda row: (row.order, -row.entry.issue.ref.number))
    entries, can_decide = [row.entry for row in rows], any(row.proposal for row in rows)
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in ("list.js", "review.js", "keys.js"))
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["pretty"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)
    prompts = dict.fromkeys(event["system"] for entry in entries for event in entry.events if "system" in event)
    runs = [entry.result["run"] for entry in entries if entry.result]
    return environment.get_template("report.html").render(
        title=title,
        remark=remark,
        scores=scores,
        repositories=sorted({entry.issue.ref.repository for entry in entries}),
        engines=sorted({run["model"] or "the offline engine" for run in runs}),
        rows=rows,
        summary=summarise(entries),
        is_backtest=any(entry.truth for entry in entries),
        is_backlog=run is not None,
        can_decide=can_decide,
        verdicts=Counter(row.verdict for row in rows).most_common(),
        spending=_spending(entries),
        prompts=list(prompts),
        limits={"label": MAX_LABEL, "comment": MAX_COMMENT},
        data=_data(rows, run, can_decide),
        style=(_ASSETS / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _data(rows: Sequence[PageRow], run: Path | None, can_decide: bool) -> dict[str, Any]:
    """The data for the page's script, which works out no plan itself: every verdict that can be chosen is here."""
    sendings: dict[Sending, int] = {}

    def option(row: PageRow, plan: Plan) -> tuple[int, str]:
        assert row.proposal
        return sendings.setdefault(Sending.of(plan, row.entry.issue), len(sendings)), row.proposal.stamp(plan)

    issues = []
    for row in rows:
        ref, options = row.entry.issue.ref, {"": (sendings.setdefault(row.sending, len(sendings)), "")}
        if row.proposal and row.proposal.plan:
            plans = {"": row.proposal.plan, **choices(row.proposal)}
            options = {name: option(row, plan) for name, plan in plans.items()}
        name = str(ref) if ref.number else f"draft-{row.entry.issue.fingerprint[:8]}"
        facts = {"name": name, "number": ref.number, "outcome": row.outcome, "verdict": row.verdict}
        closing = row.proposal.config.labels["auto_close"] if row.proposal else ""
        issues.append(facts | {"words": row.words, "options": options, "closingLabel": closing})
    known = {name for row in rows if row.proposal for name in row.entry.issue.labels}
    known |= {name for each in sendings for name in (*each.labels, *each.suggested)}
    known |= {name for row in rows if row.proposal for name in row.proposal.config.all_labels}
    actions = "file" if any(row.entry.issue.ref.owner == "local" for row in rows) else "github"
    review = {"id": digest(str(run)), "run": shlex.quote(str(run)), "actions": actions, "labels": sorted(known)}
    return {
        "issues": issues,
        "sendings": [vars(each) | {"group": group_of(each)} for each in sendings],
        "tones": list((GROUPS if run else {row.outcome: row.tone for row in rows}).items()),
        "groups": {"closing": CLOSING, "labelled": LABELLED, "skipped": SKIPPED},
        "review": review if can_decide else None,
    }


def _spending(entries: Sequence[SavedTriage]) -> tuple[str, list[tuple[str, int]]] | None:
    """A histogram of cost, or else of tokens. None if no model was called, or there is one issue."""
    costs = [entry.spent.cost or 0 for entry in entries]
    name, values = ("Cost", costs) if any(costs) else ("Tokens", [entry.spent.tokens for entry in entries])
    if len(values) < 2 or not any(values):
        return None
    width = max(values) / _BINS
    counts = Counter(min(int(value / width), _BINS - 1) for value in values)
    edges = [width * (index + 1) for index in range(_BINS)]
    labels = (f"up to {edge:,.0f}" if edge >= 100 else f"up to {edge:.2g}" for edge in edges)
    return name, [(label, counts[index]) for index, label in enumerate(labels)]
