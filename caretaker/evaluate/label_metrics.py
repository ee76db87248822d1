"""Learn labels from before a backtest's cases, and score each against what the maintainers set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from caretaker.backlog.saved_run import LabelTruth, SavedTriage
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.labels import has_label, label_key
from caretaker.domain.verdict.result import LEARNED_SOURCES
from caretaker.evaluate.rates import share

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel

_LIKELY = 0.5
"""A label that would not be applied is scored as if it were from here on, to show how far off it is."""
_MORE_HISTORY = "Only issues older than every case are learned from, so give a lower --limit or more issues."


def older_than(cases: Sequence[Issue], issues: Iterable[Issue]) -> Iterable[Issue]:
    """The issues of the cases' repository that were filed before all of them: by date, or else by number.

    Labels have no dates, so an issue that was closed later is left out: it may have been labelled then.
    """
    repositories, keys = {case.ref.repository.lower() for case in cases}, {case.ref.key for case in cases}
    dates = [case.created_at for case in cases if case.created_at]
    first_date = min(dates) if dates and len(dates) == len(cases) else None
    first_number = min((case.ref.number for case in cases), default=0)
    for issue in issues:
        if issue.ref.repository.lower() not in repositories or (issue.ref.number and issue.ref.key in keys):
            continue
        last = issue.closed_at or issue.created_at
        if last < first_date if last and first_date else 0 < issue.ref.number < first_number:
            yield issue


@dataclass(frozen=True)
class Labeller:
    config: Config
    model: "LabelModel | None"
    history: int

    @classmethod
    def taught_by(cls, history: Sequence[Issue], config: Config) -> "Labeller":
        if not any(issue.labels for issue in history):
            return cls(config, None, len(history))
        from caretaker.search.labels.learning import learn

        wanted = config.learned_labels
        exclude = [*wanted.exclude, *config.reserved_labels]
        model = learn(history, precision=wanted.precision, include=wanted.include, exclude=exclude, only=wanted.only)
        return cls(config, model, len(history))

    def truth_of(self, filed: Issue, actual: Sequence[str]) -> LabelTruth:
        """What the model picks for a case, beside its `actual` labels. `filed` is the case without them."""
        caveat = self.model.caveat if self.model else "There is too little history to learn labels from."
        trials = self.model.trials if self.model else ()
        applied = {trial.name for trial in trials if trial.applied}
        suggested = self.model.suggest(filed, len(trials)) if self.model and not caveat else []
        picked = [each.name for each in suggested if (each.apply if each.name in applied else each.score >= _LIKELY)]
        concerned = applied | {*picked, *(each.name for each in suggested if has_label(actual, each.name))}
        return LabelTruth(
            actual=list(actual),
            picked=picked,
            learned={name: name in applied for name in sorted(concerned)},
            described=sorted(self.config.described_labels),
            history=self.history,
            caveat=caveat and f"{caveat} {_MORE_HISTORY}",
        )


def learned_labels_set(entry: SavedTriage, truth: LabelTruth) -> list[str]:
    """With the power on, go by what triage chose, since a model may veto a label or confirm one."""
    if not entry.saved_config.learned_labels.apply:
        return truth.applied
    return [pick["name"] for pick in entry.plan.picks if pick["source"] in LEARNED_SOURCES]


def score_labels(entries: Sequence[SavedTriage]) -> dict[str, Any] | None:
    """Each label's precision and recall, on the cases that somebody labelled. None if the run learned no labels."""
    cases = [(entry, entry.truth.labels) for entry in entries if entry.truth and entry.truth.labels]
    if not cases:
        return None
    shown: dict[tuple[str, str], tuple[str, bool]] = {}
    examples, picked, right = Counter[str](), Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for entry, truth in cases:
        shown |= {("learned", label_key(name)): (name, is_applied) for name, is_applied in truth.learned.items()}
        shown |= {("described", label_key(name)): (name, True) for name in truth.described}
        if actual := set(map(label_key, truth.actual)):
            learned = [*learned_labels_set(entry, truth), *(name for name in truth.picked if name not in truth.applied)]
            picks = {("learned", label_key(name)) for name in learned}
            picks |= {("described", label_key(pick["name"])) for pick in entry.plan.picks}
            examples.update(actual)
            picked.update(picks)
            right.update(pick for pick in picks if pick[1] in actual)
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "source": key[0],
            "applied": is_applied,
            "examples": examples[key[1]],
            "picked": picked[key],
            "right": right[key],
            "precision": share(right[key], picked[key]),
            "recall": share(right[key], examples[key[1]]),
        }
        for key, (name, is_applied) in shown.items()
        if is_applied or examples[key[1]] or picked[key]
    ]
    applied = [row for row in rows if row["applied"] and row["source"] == "learned"]
    return {
        "cases": sum(bool(truth.actual) for _, truth in cases),
        "history": cases[-1][1].history,
        "caveat": cases[-1][1].caveat,
        "applied": {name: sum(row[name] for row in applied) for name in ("picked", "right")},
        "applied_to_unlabelled": sum(len(learned_labels_set(*case)) for case in cases if not case[1].actual),
        "scores": sorted(rows, key=lambda row: (not row["applied"], -row["examples"], row["name"])),
    }
