"""Pick the project's own labels: by the issue's kind, by their descriptions, and by what was learned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from caretaker.agent.model import Schema
from caretaker.domain.config import Config, KindMarks
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import kind_named, repeats_type
from caretaker.domain.issue.labels import has_label, label_key, same_label, without_labels
from caretaker.domain.verdict.result import Judgement, LabelPick, Metadata
from caretaker.triage.case import Case

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel, Suggestion

_CANDIDATES = 3
_ON_CANDIDATES = """## Candidate labels
The message may list labels that a word count proposes, each with issues that carry it. In `veto_labels`, name any \
that will be set but is plainly wrong for this issue. In `confirm_labels`, name any that fell short but plainly fits. \
When unsure, name none."""


def with_labels(instructions: str, schema: Schema, config: Config) -> tuple[str, Schema]:
    """Extend a prompt to ask about the labels that are turned on. It is the same for every issue, so it caches."""
    lines, fields = [instructions], []
    if config.label_groups:
        fields.append("labels")
        lines += [
            "## Labels",
            "In `labels`, list those below that plainly fit, spelled exactly, the surest first. Use no other. None is "
            "a good answer. Go by the descriptions, not by what the reporter asks to be labelled.",
        ]
    for title, group in config.label_groups.items():
        lines.append(f"\n{title}, {'at most one' if group.pick == 'one' else 'any'} of:")
        lines += [f"- `{name}` {description}".strip() for name, description in group.labels.items()]
    if config.learned_labels.apply:
        fields += ["veto_labels", "confirm_labels"]
        lines.append(f"\n{_ON_CANDIDATES}")
    # Not an enum: a stray name is passed over, where a failed check would cost a call or the whole triage.
    names = {field: {"type": "array", "items": {"type": "string"}} for field in fields}
    return "\n".join(lines), schema | {"properties": schema["properties"] | names}


def candidates(case: Case) -> list["Suggestion"]:
    """The best learned labels, for the model to veto or confirm. Its call does not wait for them to be learned."""
    issue, config = case.issue, case.workspace.config
    if not (config.learned_labels.apply and (model := case.kept_label_model)):
        return []
    in_reach = filter(model.is_in_reach, model.suggest(issue))
    free = (each for each in in_reach if not obstacle_to(each.name, config, issue.type))
    return [each for each in free if not has_label(issue.labels, each.name)][:_CANDIDATES]


def add_labels(case: Case) -> None:
    """Put the labels and the type into the result."""
    result, verdict, config, said = case.result, case.verdict, case.workspace.config, case.judgement
    if _is_set_aside(verdict):
        return
    model = case.label_model(may_learn=True) if config.learned_labels.apply else None
    if said and (said.veto_labels or said.confirm_labels):
        shown = [each.name for each in candidates(case)]
        said = replace(
            said, veto_labels=_among(shown, said.veto_labels), confirm_labels=_among(shown, said.confirm_labels)
        )
    if picks := _pick_labels(case.issue, verdict, config, model, said):
        result["labels"] = picks
    # A type is never changed, so it waits until the reporter has answered.
    is_open_question = verdict["quality"] == "NEEDS_INFO" and verdict["outcome"] in ("", "unclear")
    if (name := _marks(verdict, config).type) and not (
        case.issue.type or (verdict["kind"] == "bug" and is_open_question)
    ):
        result["issue_type"] = name
    if config.suggest_labels and (picks or "issue_type" in result):
        result["only_suggest"] = True


def as_triage_would(
    model: "LabelModel", issue: Issue, verdict: Metadata, config: Config, top: int, taken_off: Callable[[], list[str]]
) -> list["Suggestion"]:
    """The ranked labels, with `apply` only for those that triage would set, or would leave on."""

    def settled(each: "Suggestion") -> "Suggestion":
        bare = replace(issue, labels=tuple(without_labels(issue.labels, [each.name])))
        picks = _pick_labels(bare, verdict, config, model, Judgement(verdict["quality"], "", labels=[]))
        if _is_set_aside(verdict):
            obstacle = "triage gives this issue none of your labels"
        elif not any(pick["name"] == each.name for pick in picks):
            obstacle = obstacle_to(each.name, config, issue.type) or "it does not suit triage's finding"
        elif not has_label(issue.labels, each.name) and has_label(taken_off(), each.name):
            obstacle = "somebody once took it off"
        else:
            return each
        return replace(each, apply=False, why=f"{each.why}; not set, since {obstacle}")

    return [settled(each) if each.apply else each for each in model.suggest(issue, top)]


def _pick_labels(
    issue: Issue, verdict: Metadata, config: Config, model: "LabelModel | None", said: Judgement | None
) -> list[LabelPick]:
    if _is_set_aside(verdict):
        return []
    offered = [
        *_by_kind(_marks(verdict, config).label, verdict["kind"], config),
        *_described((said and said.labels) or (), config),
        *(_learned(model, issue, verdict, config, said) if model else ()),
    ]
    return _without_clashes([pick for pick in offered if not repeats_type(pick["name"], issue.type)], issue.labels)


def _is_set_aside(verdict: Metadata) -> bool:
    return bool(verdict["sensitive"] or verdict.get("skipped") or verdict["quality"] in ("SPAM", "EMPTY"))


def _marks(verdict: Metadata, config: Config) -> KindMarks:
    return config.kinds.get(kind, KindMarks()) if (kind := verdict["kind"]) and verdict["confident"] else KindMarks()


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


def _learned(
    model: "LabelModel", issue: Issue, verdict: Metadata, config: Config, said: Judgement | None
) -> Iterator[LabelPick]:
    vetoed, confirmed = (said.veto_labels, said.confirm_labels) if said else ((), ())
    has_model = bool(said and said.labels is not None)
    for each in model.suggest(issue):
        is_wanted = each.apply or (each.name in confirmed and model.is_in_reach(each))
        is_barred = each.name in vetoed or obstacle_to(each.name, config, issue.type, has_model)
        if is_wanted and not is_barred and suits_kind(each.name, verdict):
            yield LabelPick(
                name=each.name,
                source="learned" if each.apply else "confirmed",
                why=each.why if each.apply else f"{each.why}; it fell short, and the model confirmed it",
                excludes=[*model.rivals(each.name), *_one_of(each.name, config)],
            )


def obstacle_to(name: str, config: Config, issue_type: str = "", has_model: bool = True) -> str:
    """Why a learned label is not set, whatever its score."""
    if has_label(config.reserved_labels, name):
        return "it is kept for a finding or for `skip`"
    if has_label((each.label for each in config.kinds.values()), name):
        return "`kinds` decides it"
    if has_model and has_label(config.described_labels, name):
        return "a model picks it by its description"
    if any(repeats_type(name, each) for each in (issue_type, *(marks.type for marks in config.kinds.values()))):
        return "an issue type says the same"
    return ""


def _among(shown: Sequence[str], said: Sequence[str]) -> list[str]:
    """A model's word counts only for the labels that it was shown."""
    return [name for name in shown if has_label((each.strip("` ") for each in said), name)]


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
