"""Choose the labels and types that a project's recent issues bear out, by trying each on them."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from caretaker.domain.config import DEFAULT_LABELS, Config
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import is_named, kind_named, repeats_type
from caretaker.domain.issue.labels import has_label, same_label
from caretaker.domain.issue.threads import as_filed
from caretaker.domain.verdict.result import Metadata
from caretaker.domain.verdict.table import verdict_for
from caretaker.domain.wilson import lower_bound
from caretaker.issues.templates import Templates
from caretaker.search.labels.history import in_order, is_handled
from caretaker.search.labels.names import split_family
from caretaker.search.labels.proposal import EFFORTS, FINDINGS, named_like
from caretaker.search.labels.trials import LabelTrial
from caretaker.triage.labelling import obstacle_to
from caretaker.triage.stages.quality import at_a_glance

_RECENT, _MIN_ISSUES, _MIN_USES = 500, 50, 3
_MIN_HITS, _MARGIN = 10, 0.1
_LAST_PICKS = 50
"""A trial goes no further back, so that a label which fell out of use fails it."""


class Choice(NamedTuple):
    value: str
    why: str
    is_on: bool = True
    """False for a line that stays commented out."""


def quoted(value: object) -> str:
    """As TOML writes it, on one line."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "")


def is_proven(trial: LabelTrial, config: Config) -> bool:
    """Whether a learned label reached the wanted precision by itself and not by luck. Bare issues count as misses."""
    wanted = config.learned_labels.precision
    is_precise = trial.right >= max(_MIN_HITS, wanted * trial.picked)
    is_steady = lower_bound(trial.right, trial.picked) >= wanted - _MARGIN
    return trial.applied and is_precise and is_steady and not obstacle_to(trial.name, config)


class Evidence:
    def __init__(self, issues: Sequence[Issue], templates: Templates) -> None:
        self.recent = in_order(list(filter(is_handled, issues)))[-_RECENT:]
        self.is_enough = len(self.recent) >= _MIN_ISSUES
        config = Config(verdicts={"feature": "label"})
        self._found = [at_a_glance(as_filed(issue), config, templates) for issue in self.recent]

    def kinds(self, labels: Collection[str], types: Collection[str]) -> dict[str, Choice]:
        """By config key, an issue type for each kind, or else a label for a bug. The others get their finding's."""
        choices = {}
        for name in sorted(types, key=lambda name: sum(same_label(issue.type, name) for issue in self.recent)):
            if kind := kind_named([name]):
                choices[f"{kind}.type"] = self._try_for_kind(name, kind, is_type=True)
        bugs = [name for name in labels if is_named("bug|defect", [name])]
        if bugs and not ("bug.type" in choices and choices["bug.type"].is_on):
            choices["bug.label"] = self._try_for_kind(max(bugs, key=self._uses), "bug")
        return dict(sorted(choices.items()))

    def labels(self, labels: Mapping[str, str], types: Collection[str]) -> dict[str, Choice]:
        """By config key, the label of each effort and finding. `types` are those that triage will set."""
        named = {key: named_like(key, labels) for key in (*EFFORTS, *FINDINGS)}
        if not self.is_enough:
            return {key: Choice(names[0], "Only its name fits.", False) for key, names in named.items() if names}
        efforts = self._efforts({key: max(named[key], key=self._uses, default="") for key in EFFORTS})
        return efforts | {key: self._for_finding(key, named[key], types) for key in FINDINGS}

    def _efforts(self, names: Mapping[str, str]) -> dict[str, Choice]:
        """A label that is on few issues means something else, such as an invitation to contributors."""
        done = [issue for issue in self.recent if not (issue.is_open or issue.is_declined)]
        # An export need not say how its issues ended.
        issues, which = (done, "completed") if done else (self.recent, "recent")
        sized = sum(any(has_label(issue.labels, name) for name in names.values()) for issue in issues)

        def choice(name: str) -> Choice:
            if not name:
                return Choice("", "The project has no such label.")
            uses = sum(has_label(issue.labels, name) for issue in issues)
            why = f"{quoted(name)} is on {uses} of {len(issues)} {which} issues"
            if uses < _MIN_HITS or lower_bound(sized, len(issues)) <= 0.5:
                return Choice("", f"{why}, which is too few, since every plan gets an effort.")
            return Choice(name, f"{why}. Only a backtest with a model shows whether its estimates agree with yours.")

        return {key: choice(name) for key, name in names.items()}

    def _for_finding(self, key: str, names: Sequence[str], types: Collection[str]) -> Choice:
        """The first label that passes. If none does there is none, since GitHub would create the default."""
        reasons = []
        for name in sorted(names, key=self._uses, reverse=True)[:3]:
            if repeated := next((each for each in types if repeats_type(name, each)), None):
                reasons.append(f"The type {quoted(repeated)} says what {quoted(name)} would.")
            elif split_family(name)[0] in ("closed", "close", "resolution", "resolved"):
                reasons.append(f"{quoted(name)} is for closed issues, and triage leaves an issue open.")
            elif (uses := self._uses(name)) < _MIN_USES:
                reasons.append(f"{quoted(name)} is on {uses} of the recent issues.")
            else:
                tried = self._try(name, lambda found: verdict_for(found).name == key)
                # The default stands unless a trial speaks against it.
                if (tried and tried.is_on) or (not tried and same_label(name, DEFAULT_LABELS[key])):
                    return tried or Choice(name, f"{quoted(name)} is on {uses} of the recent issues.", False)
                reasons.append(tried.why if tried else f"{quoted(name)} is in use, but could not be tried.")
        return Choice("", " ".join(reasons) or "The project has no such label.")

    def _try_for_kind(self, name: str, kind: str, is_type: bool = False) -> Choice:
        tried = self._try(name, lambda found: found["kind"] == kind, is_type)
        return tried or Choice(name, f"{quoted(name)} could not be tried.", False)

    def _try(self, name: str, would_set: Callable[[Metadata], bool], is_type: bool = False) -> Choice | None:
        """It is on if it is surely right more often than wrong. None if there are too few issues to tell."""
        picks = [issue for issue, found in zip(self.recent, self._found, strict=True) if would_set(found)]
        picks = picks[-_LAST_PICKS:]
        if not self.is_enough or len(picks) < _MIN_USES:
            return None
        right = sum(has_label([issue.type] if is_type else issue.labels, name) for issue in picks)
        why = f"Of the last {len(picks)} issues that triage would give {quoted(name)}, {right} have it."
        return Choice(name, why, lower_bound(right, len(picks)) > 0.5)

    def _uses(self, name: str) -> int:
        return sum(has_label(issue.labels, name) for issue in self.recent)
