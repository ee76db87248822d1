"""Pick the project's own labels: by the issue's kind, by their descriptions, and by what was learned."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from caretaker.agent.model import Schema
from caretaker.domain.config import Config, KindMarks
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.verdict.result import LabelPick, Metadata, Result
from caretaker.triage.case import Case

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel

_HINTS, _LOWEST_HINT = 5, 0.15


def with_groups(instructions: str, schema: Schema, config: Config) -> tuple[str, Schema]:
    """The quality stage's, asking for described labels too. They are the same for every issue, so they cache."""
    if not config.label_groups:
        return instructions, schema
    lines = [
        "## Labels",
        "In `labels`, list those below that plainly fit, spelled exactly, the surest first. Use no other. None is a "
        "good answer. Go by the descriptions, not by what the reporter asks to be labelled.",
    ]
    for title, group in config.label_groups.items():
        lines.append(f"\n{title}, {'at most one' if group.pick == 'one' else 'any'} of:")
        lines += [f"- `{name}` {description}".strip() for name, description in group.labels.items()]
    # Not an enum: a stray name is passed over, where a failed check would cost a call or the whole triage.
    labels = {"type": "array", "items": {"type": "string"}}
    return f"{instructions}\n" + "\n".join(lines), schema | {"properties": schema["properties"] | {"labels": labels}}


def hints(case: Case) -> Iterator[str]:
    """What the quality stage is told of the learned labels."""
    config = case.workspace.config
    if config.label_groups and (model := case.label_model(may_learn=False)):
        likely = [each for each in model.suggest(case.issue, _HINTS) if each.score >= _LOWEST_HINT]
        if likely:
            named = ", ".join(f"`{each.name}` ({each.score:.0%})" for each in likely)
            yield f"By its words alone, issues like this one were labelled: {named}."


def add_labels(result: Result, case: Case, chosen: Sequence[str] | None) -> None:
    """`chosen` is the model's answer for the groups. Where it gave one, the learned labels do not overrule it."""
    verdict, config = result["triage_metadata"], case.workspace.config
    is_set_aside = verdict["sensitive"] or verdict.get("skipped") or verdict["quality"] in ("SPAM", "EMPTY")
    if is_set_aside:
        return
    marks = _marks_of_kind(verdict, config)
    offered = [*_of_kind(marks, verdict, config), *_described(chosen or (), config)]
    if config.learned_labels.apply and (model := case.label_model(may_learn=True)):
        decided = config.described_labels if chosen is not None else {each.label for each in config.kinds.values()}
        offered += _learned(model, case, verdict, {*decided, *config.reserved_labels})
    if picks := _without_clashes(offered, case.issue.labels):
        result["labels"] = picks
    # A type is never changed, so it waits until the reporter has answered.
    is_open_question = verdict["kind"] == "bug" and verdict["quality"] == "NEEDS_INFO" and not verdict["outcome"]
    if marks.type and not (case.issue.type or is_open_question):
        result["issue_type"] = marks.type
    if config.suggest_labels and (picks or "issue_type" in result):
        result["only_suggest"] = True


def suits_kind(label: str, verdict: Metadata) -> bool:
    return kind_named([label]) in (None, verdict["kind"])


def _marks_of_kind(verdict: Metadata, config: Config) -> KindMarks:
    kind = verdict["kind"]
    return config.kinds.get(kind, KindMarks()) if kind and verdict["confident"] else KindMarks()


def _of_kind(marks: KindMarks, verdict: Metadata, config: Config) -> Iterator[LabelPick]:
    if marks.label:
        others = [each.label for each in config.kinds.values() if each.label not in ("", marks.label)]
        yield LabelPick(name=marks.label, source="kind", why=f"its kind is {verdict['kind']}", excludes=others)


def _described(chosen: Sequence[str], config: Config) -> Iterator[LabelPick]:
    listed = {name.lower(): (name, title) for title, group in config.label_groups.items() for name in group.labels}
    for name, title in filter(None, (listed.get(each.strip().lower()) for each in chosen)):
        yield LabelPick(
            name=name, source="described", why=f"fits its description in {title}", excludes=_one_of(name, config)
        )


def _learned(model: "LabelModel", case: Case, verdict: Metadata, reserved: set[str]) -> Iterator[LabelPick]:
    taken = {name.lower() for name in reserved}
    for each in model.suggest(case.issue):
        if each.apply and each.name.lower() not in taken and suits_kind(each.name, verdict):
            excludes = [*model.rivals(each.name), *_one_of(each.name, case.workspace.config)]
            yield LabelPick(name=each.name, source="learned", why=each.why, excludes=excludes)


def _one_of(name: str, config: Config) -> list[str]:
    groups = (each for each in config.label_groups.values() if each.pick == "one")
    rivals = (other for group in groups if name.lower() in map(str.lower, group.labels) for other in group.labels)
    return [other for other in rivals if other.lower() != name.lower()]


def _without_clashes(offered: Sequence[LabelPick], present: Sequence[str]) -> list[LabelPick]:
    picks, ahead = [], {name.lower() for name in present}
    for pick in offered:
        if ahead.isdisjoint(name.lower() for name in (pick["name"], *pick["excludes"])):
            picks.append(pick)
            ahead.add(pick["name"].lower())
    return picks
