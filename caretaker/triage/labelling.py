"""Pick the project's own labels: by the issue's kind, by their descriptions, and by what was learned."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from caretaker.agent.model import Schema
from caretaker.domain.config import Config, KindMarks
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import has_label, label_key, same_label
from caretaker.domain.verdict.result import LabelPick, Metadata
from caretaker.triage.case import Case

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel


def with_groups(instructions: str, schema: Schema, config: Config) -> tuple[str, Schema]:
    """Extend a prompt to ask for the config's described labels. They are the same for every issue, so they cache."""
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


def add_labels(case: Case) -> None:
    """Put the labels and the type into the result. Learned labels do not overrule the model's choice in a group."""
    result, verdict, chosen, config = case.result, case.verdict, case.chosen_labels, case.workspace.config
    is_set_aside = verdict["sensitive"] or verdict.get("skipped") or verdict["quality"] in ("SPAM", "EMPTY")
    if is_set_aside:
        return
    kind = verdict["kind"]
    of_kind = config.kinds.get(kind, KindMarks()) if kind and verdict["confident"] else KindMarks()
    offered = [*_by_kind(of_kind.label, kind, config), *_described(chosen or (), config)]
    if config.learned_labels.apply and (model := case.label_model(may_learn=True)):
        decided = config.described_labels if chosen is not None else {each.label for each in config.kinds.values()}
        offered += _learned(model, case, {*decided, *config.reserved_labels})
    if picks := _without_clashes(offered, case.issue.labels):
        result["labels"] = picks
    # A type is never changed, so it waits until the reporter has answered.
    is_open_question = kind == "bug" and verdict["quality"] == "NEEDS_INFO" and verdict["outcome"] in ("", "unclear")
    if of_kind.type and not (case.issue.type or is_open_question):
        result["issue_type"] = of_kind.type
    if config.suggest_labels and (picks or "issue_type" in result):
        result["only_suggest"] = True


def suits_kind(label: str, verdict: Metadata) -> bool:
    return kind_named([label]) in (None, verdict["kind"])


def _by_kind(label: str, kind: str, config: Config) -> Iterator[LabelPick]:
    if label:
        others = [each.label for each in config.kinds.values() if each.label and not same_label(each.label, label)]
        yield LabelPick(name=label, source="kind", why=f"its kind is {kind}", excludes=others)


def _described(chosen: Sequence[str], config: Config) -> Iterator[LabelPick]:
    listed = {label_key(name): (name, title) for title, group in config.label_groups.items() for name in group.labels}
    for name, title in filter(None, (listed.get(label_key(each.strip())) for each in chosen)):
        yield LabelPick(
            name=name, source="described", why=f"fits its description in {title}", excludes=_one_of(name, config)
        )


def _learned(model: "LabelModel", case: Case, reserved: set[str]) -> Iterator[LabelPick]:
    for each in model.suggest(case.issue):
        if each.apply and not has_label(reserved, each.name) and suits_kind(each.name, case.verdict):
            excludes = [*model.rivals(each.name), *_one_of(each.name, case.workspace.config)]
            yield LabelPick(name=each.name, source="learned", why=each.why, excludes=excludes)


def _one_of(name: str, config: Config) -> list[str]:
    groups = (each for each in config.label_groups.values() if each.pick == "one" and has_label(each.labels, name))
    return [other for group in groups for other in group.labels if not same_label(other, name)]


def _without_clashes(offered: Sequence[LabelPick], present: Sequence[str]) -> list[LabelPick]:
    picks, ahead = [], list(present)
    for pick in offered:
        if not any(has_label(ahead, name) for name in (pick["name"], *pick["excludes"])):
            picks.append(pick)
            ahead.append(pick["name"])
    return picks
