"""The section on what the project has written down. It needs no findings, so any stage can have it."""

from collections.abc import Iterable

from caretaker.agent.tools.output import fit, numbered
from caretaker.search.files.docs import Excerpt
from caretaker.triage.case import Case
from caretaker.triage.context.section import section, size

_RULES_BYTES, _MANUAL_BYTES, _PASSAGE_BYTES = 1100, 1500, 750
_OPENING = 400
"""Characters of the report's prose. What comes later is mostly the steps, which name much that is not at fault."""


@section("From the project's guides and docs", budget=_RULES_BYTES + _MANUAL_BYTES + 10)
def passages(case: Case) -> str:
    docs, report = case.workspace.docs, case.report
    files = [lead.path for lead in case.best_leads] + [each.path for each in case.leads.references if not each.is_frame]
    rules = _blocks(docs.rules(report.title, files), _RULES_BYTES)
    manual = _blocks(
        docs.about(report.title, f"{report.prose[:_OPENING]}\n{report.expected[:_OPENING]}"), _MANUAL_BYTES
    )
    return "\n\n".join([*rules, *manual])


def _blocks(excerpts: Iterable[Excerpt], room: int) -> list[str]:
    """The first excerpts that fit, each cut to its start."""
    blocks: list[str] = []
    shown = set[tuple[str, int]]()
    for path, start, lines in excerpts:
        whole = [line for line in numbered(lines, start) if any(map(str.isalnum, line.partition("| ")[2]))]
        kept = fit(whole, _PASSAGE_BYTES - len(path) - 10)
        if kept and (path, start) not in shown:
            block = "\n".join([f"## {path}", *kept, *(["…"] if kept != whole else [])])
            if (room := room - size(block) - 2) < 0:
                break
            shown.update((path, start + at) for at in range(len(kept)))
            blocks.append(block)
    return blocks
