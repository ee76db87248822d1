"""What people made of Caretaker's work on one issue. Nothing counts as right until a maintainer has been there."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from caretaker.domain.config import Config
from caretaker.domain.issue.history import RECEIPT, IssueEvent
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import kind_named
from caretaker.domain.issue.labels import has_label, label_key
from caretaker.domain.text.marker import ASKING, NOTICE
from caretaker.domain.verdict.result import LEARNED_SOURCES
from caretaker.evaluate.score.attribution import Attributed
from caretaker.evaluate.score.plans import is_touched, plan_of
from caretaker.search.labels.names import split_family

LabelFate = Literal["kept", "changed", "removed", "unreviewed"]
VerdictFate = Literal["upheld", "overturned", "disputed", "unreviewed"]

_ONE_SITTING = timedelta(minutes=10)


@dataclass(frozen=True)
class Correction:
    """Something that a person did which shows that Caretaker was wrong."""

    kind: Literal["label", "auto_close", "duplicate", "fix"]
    at: datetime
    by: str
    what: str


@dataclass(frozen=True)
class LabelUse:
    name: str
    at: datetime
    fate: LabelFate
    is_learned: bool


@dataclass
class Fates:
    """What became of Caretaker's work on one issue."""

    issue: Issue
    at: datetime
    """Of our first mark on it."""
    is_seen: bool
    """By a maintainer, after our last mark. Whoever asked for a new round has not seen what came of it."""
    labels: list[LabelUse] = field(default_factory=list)
    verdicts: dict[str, VerdictFate] = field(default_factory=dict)
    is_answered: bool | None = None
    reactions: Counter[str] = field(default_factory=Counter)
    fix: tuple[str, bool] | None = None
    """The plan's outcome, and whether the fix touched a planned file."""
    has_unchecked_fix: bool = False
    corrections: list[Correction] = field(default_factory=list)

    @property
    def standing(self) -> str:
        if self.corrections:
            return "corrected"
        return "unchanged" if self.is_seen and "disputed" not in self.verdicts.values() else "unreviewed"


def maintainers_in(issues: Iterable[Attributed]) -> set[str]:
    """The maintainers, known by what they did, since GitHub hides who is a private member."""
    events = (event for each in issues for event in each.history.events if event.by_person)
    # A reporter can label by a template, and whoever merges a fix elsewhere can close.
    sorting = ("labeled", "unlabeled", "assigned", "milestoned")
    return {e.actor for e in events if e.by_member or (e.who == "maintainer" and e.kind in sorting)} - {"ghost"}


@dataclass(frozen=True)
class FateReader:
    """Holds each of our events on an issue against what maintainers did after it."""

    work: Attributed
    maintainers: Collection[str]
    config: Config

    def read(self) -> Fates:
        marks = self.work.of_rounds
        fates = Fates(self.work.history.issue, marks[0].at, is_seen=bool(self._looks_after(marks[-1])))
        for event in self.work.ours:
            fates.reactions.update(event.reactions)
        self._read_labels(fates)
        self._read_verdict(fates, "auto_close", NOTICE)
        self._read_verdict(fates, "duplicate", "duplicate")
        self._read_questions(fates)
        self._read_plan(fates)
        return fates

    def _read_labels(self, fates: Fates) -> None:
        # Taking off one of the first three is doing what it asks for, and the other two are scored as verdicts.
        keys = ("needs_human", "needs_info", "already_fixed", "auto_close", "duplicate")
        for added in _last_changes(self.work.ours):
            if added.kind != "labeled" or added.changes(*(self.config.labels[key] for key in keys)):
                continue
            last = self.work.history.changes_to(added.label)[-1]
            removal = last if last.kind == "unlabeled" else None
            if removal and not removal.by_person:
                continue
            fate: LabelFate = "kept" if self._looks_after(added) else "unreviewed"
            if other := next(self._replacements(added, removal), None):
                fate, event = "changed", removal or other
                what = f"changed {added.label} to {other.label}"
                fates.corrections.append(Correction("label", event.at, event.actor, what))
            elif removal:
                fate = "removed"
                fates.corrections.append(Correction("label", removal.at, removal.actor, f"removed {added.label}"))
            fates.labels.append(LabelUse(added.label, added.at, fate, self._is_learned(added.label)))

    def _replacements(self, added: IssueEvent, removal: IssueEvent | None) -> Iterator[IssueEvent]:
        standing = [event for event in _last_changes(self._looks_after(added)) if event.kind == "labeled"]
        groups = (tuple(group.labels) for group in self.config.label_groups.values() if group.pick == "one")
        rivals = [name for names in (self.config.effort_labels, *groups) if added.changes(*names) for name in names]
        yield from (event for event in standing if event.changes(*rivals) and not event.changes(added.label))
        yield from (event for event in standing if removal and _is_swap(removal, event))

    def _is_learned(self, name: str) -> bool:
        result = self.work.record and self.work.record.caretaker.result
        sources = {label_key(pick["name"]): pick["source"] for pick in result.get("labels", [])} if result else {}
        if source := sources.get(label_key(name)):
            return source in LEARNED_SOURCES
        return self.config.learned_labels.apply and not has_label(self.config.all_labels, name)

    def _read_verdict(self, fates: Fates, key: Literal["auto_close", "duplicate"], kind: str) -> None:
        label = self.config.labels[key]
        marks = [event for event in self.work.ours if event.marker_kind == kind or event.changes(label)]
        if not marks:
            return
        looks = self._looks_after(marks[0])
        closing = self._closing() if self._closing() in looks else None
        last_change = next((event for event in reversed(looks) if event.changes(label)), None)
        reopening = next((event for event in looks if event.kind == "reopened"), None)
        name = label or key.replace("_", "-")
        # One fix often closes a duplicate with its original.
        if key == "auto_close" and self.work.history.closer and (fixing := self._closing()):
            fates.corrections.append(Correction(key, fixing.at, fixing.actor, f"merged a fix despite {name}"))
        elif last_change and last_change.kind == "unlabeled":
            fates.corrections.append(Correction(key, last_change.at, last_change.actor, f"removed {name}"))
        elif reopening:
            fates.corrections.append(Correction(key, reopening.at, reopening.actor, f"reopened it despite {name}"))
        elif looks and self._was_planned(after=marks[-1]):
            fates.corrections.append(Correction(key, looks[0].at, looks[0].actor, f"had {name} undone by a new round"))
        elif marks[-1].kind == "unlabeled" and not (closing or last_change):
            fates.verdicts[key] = "disputed"
        else:
            fates.verdicts[key] = "upheld" if looks else "unreviewed"
        fates.verdicts.setdefault(key, "overturned")

    def _read_questions(self, fates: Fates) -> None:
        if asked := next((event for event in self.work.ours if event.marker_kind in ASKING), None):
            edited_at = self.work.history.edited_at
            replied = any(event.kind == "commented" and event.who == "reporter" for event in self._after(asked))
            fates.is_answered = replied or bool(edited_at and edited_at >= asked.at)

    def _read_plan(self, fates: Fates) -> None:
        fix, closing, plan = self.work.history.closer, self._closing(), plan_of(self.work)
        if not (fix and closing):
            return
        if plan and (touched := is_touched(plan, fix, fates.issue.ref.repository)) is not None:
            fates.fix = plan.outcome, touched
            if not touched:
                what = f"merged a fix that touched none of {', '.join(plan.files)}"
                fates.corrections.append(Correction("fix", closing.at, closing.actor, what))
        else:
            fates.has_unchecked_fix = bool(plan) or self._was_planned(after=self.work.ours[0])

    def _was_planned(self, after: IssueEvent) -> bool:
        later = self.work.ours[self.work.ours.index(after) :]
        return any(event.kind == "labeled" and event.changes(*self.config.effort_labels) for event in later)

    def _closing(self) -> IssueEvent | None:
        closings = self.work.history.of("closed")
        return closings[-1] if closings and not self.work.history.issue.is_open else None

    def _after(self, ours: IssueEvent) -> list[IssueEvent]:
        """What people did after this event of ours."""
        return [e for e in self.work.history.events if e.by_person and e.kind != RECEIPT and e.moment > ours.moment]

    def _looks_after(self, ours: IssueEvent) -> list[IssueEvent]:
        """What maintainers did after this event of ours."""
        return [event for event in self._after(ours) if self._is_a_maintainers(event)]

    def _is_a_maintainers(self, event: IssueEvent) -> bool:
        is_own_issue = event.who == "reporter" and self.work.history.issue.by_maintainer
        return is_own_issue or event.who == "maintainer" or event.actor in self.maintainers or event.kind == "unlabeled"


def _last_changes(events: Iterable[IssueEvent]) -> Iterable[IssueEvent]:
    """The last change to each label."""
    return {label_key(event.label): event for event in events if event.label}.values()


def _is_swap(removal: IssueEvent, addition: IssueEvent) -> bool:
    old, new = removal.label, addition.label
    are_alike = split_family(old)[0] == split_family(new)[0] != "" or all(kind_named([name]) for name in (old, new))
    is_at_once = removal.actor == addition.actor and abs(removal.at - addition.at) <= _ONE_SITTING
    return are_alike or (is_at_once and not split_family(old)[0])
