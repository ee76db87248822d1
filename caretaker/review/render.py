"""Fill the page's templates, for the inbox and for the report."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from caretaker.backlog.decision_file import MAX_COMMENT, MAX_LABEL
from caretaker.domain.record.waiting import Group
from caretaker.domain.text.marker import without_marker
from caretaker.domain.text.wording import plural
from caretaker.domain.verdict.table import title_of
from caretaker.evaluate.headlines import headlines
from caretaker.evaluate.metrics import summarise
from caretaker.inbox.board import Row
from caretaker.inbox.choice import MAX_NOTE
from caretaker.review.markup import highlighted, rendered, with_code
from caretaker.review.view import BACKTEST_GROUPS, INBOX_GROUPS, View

_ASSETS = Path(__file__).parent / "page"
_TEMPLATES = Environment(
    loader=FileSystemLoader(_ASSETS), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters |= {
    "pretty": lambda value: json.dumps(value, indent=1, ensure_ascii=False),
    **{each.__name__: each for each in (highlighted, rendered, with_code, plural, title_of, without_marker)},
}
_TEMPLATES.globals |= {"limits": {"label": MAX_LABEL, "comment": MAX_COMMENT, "note": MAX_NOTE}}


@dataclass(frozen=True)
class Heading:
    """What the page says of itself."""

    title: str
    remark: str = ""
    if_empty: str = ""
    scores: Sequence[dict[str, Any]] = ()
    sends: str = ""
    """Where decisions go. A report has none."""
    plans_go: str = ""


def render_page(rows: Iterable[Row], heading: Heading, version: int = 0) -> str:
    views = [
        View(row) for row in sorted(rows, key=lambda row: (row.item.issue.ref.repository, row.item.issue.ref.number))
    ]
    entries, names = [view.entry for view in views], ["list.js", *(["decide.js"] if heading.sends else [])]
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in names)
    summary = summarise(entries) if any(entry.truth for entry in entries) else None
    spent, runs = [entry.spent_in_all for entry in entries], [e.result["run"] for e in entries if e.result]
    labels = {name for view in views for name in (*view.item.issue.labels, *view.item.plan.labels)}
    return _TEMPLATES.get_template("page.html").render(
        heading=heading,
        views=views,
        version=version,
        groups=BACKTEST_GROUPS if summary else INBOX_GROUPS,
        waiting=list(BACKTEST_GROUPS if summary else Group),
        summary=summary,
        headlines=headlines(summary) if summary else (),
        repositories=sorted({entry.issue.ref.repository for entry in entries}),
        engines=sorted({run["model"] or "the offline engine" for run in runs}),
        costs=[each.cost for each in spent if each.calls],
        prompts=list(dict.fromkeys(e["system"] for entry in entries for e in entry.events if "system" in e)),
        known_labels=sorted(labels.union(*(view.item.proposal.config.all_labels for view in views[:1]))),
        style=(_ASSETS / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def render_part(template: str, macro: str, *arguments: object) -> str:
    return str(getattr(_TEMPLATES.get_template(template).module, macro)(*arguments))
