"""Sections on what the project's earlier issues teach about its labels."""

from caretaker.domain.issue.labels import has_label
from caretaker.triage.case import Case
from caretaker.triage.context.section import fence, section
from caretaker.triage.labelling import candidates

_LIKELY, _LOWEST_SCORE = 5, 0.15
_EXAMPLES, _TITLE_BYTES, _DESCRIPTION_BYTES = 2, 80, 100


@section("", budget=500)
def likely(case: Case) -> str:
    """What was learned of the described labels, which the model chooses from."""
    config = case.workspace.config
    model = case.kept_label_model if config.label_groups else None
    ranked = (each for each in (model.suggest(case.issue) if model else ()) if each.score >= _LOWEST_SCORE)
    named = [f"`{each.name}` ({each.score:.0%})" for each in ranked if has_label(config.described_labels, each.name)]
    return f"By its words alone, issues like this one were labelled: {', '.join(named[:_LIKELY])}." if named else ""


@section("Candidate labels", budget=1100)
def learned(case: Case) -> str:
    lines = []
    for each in candidates(case):
        assert case.kept_label_model
        guide = case.kept_label_model.guide(each.name)
        fate = "will be set" if each.apply else "fell short"
        lines.append(f"`{each.name}` ({fate}) {_line(guide.description, _DESCRIPTION_BYTES)}".strip())
        examples = guide.before(case.issue)[-_EXAMPLES:]
        lines += [f"- #{example.number} {_line(example.title, _TITLE_BYTES)}" for example in examples]
    return fence("\n".join(lines)) if lines else ""


def _line(text: str, limit: int) -> str:
    return " ".join(text.split()).encode(errors="replace")[:limit].decode(errors="ignore")
