"""Tell our label changes from a person's. Once a person has touched a label, it is theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from caretaker.domain.issue.history import IssueEvent
from caretaker.domain.issue.labels import has_label, same_label, without_labels
from caretaker.domain.record.record import LabelWrite


@dataclass(frozen=True)
class Labels:
    present: Sequence[str]
    events: Sequence[IssueEvent]
    writes: Sequence[LabelWrite]
    bot: str

    def to_add(
        self, names: Sequence[str], rivals: Sequence[str], excludes: Mapping[str, Sequence[str]] = {}
    ) -> list[LabelWrite]:
        outranked = any(self._has(rival) and self._is_theirs(rival) for rival in rivals)
        clashing = [name for name, others in excludes.items() if any(map(self._has, others))]
        wanted = without_labels(names, [*clashing, *(rivals if outranked else ())])
        return [self._write(name, True) for name in wanted if not self._has(name) and not self._is_theirs(name)]

    def to_remove(self, names: Sequence[str], is_chosen: bool = False) -> list[LabelWrite]:
        present = filter(self._has, names)
        return [self._write(name, False) for name in present if is_chosen or not self._is_theirs(name)]

    def why_not_added(self, names: Sequence[str], added: Sequence[LabelWrite]) -> str:
        return " ".join(
            f"`{name}` was not set, because "
            + ("somebody once took it off." if self._is_theirs(name) else "the issue has a label that rules it out.")
            for name in without_labels(names, [*self.present, *(write.name for write in added)])
        )

    def _has(self, name: str) -> bool:
        return has_label(self.present, name)

    def _history(self, name: str) -> list[IssueEvent]:
        return [event for event in self.events if event.changes(name)]

    def _write(self, name: str, added: bool) -> LabelWrite:
        return LabelWrite(name=name, added=added, after=max((e.moment.id for e in self._history(name)), default=0))

    def _is_theirs(self, name: str) -> bool:
        history = self._history(name)
        if any(event.actor.lower() != self.bot.lower() for event in history):
            return True
        write = next((write for write in self.writes if same_label(write.name, name)), None)
        if write is None and not history:
            return self._has(name)
        if self.bot.endswith("[bot]"):
            return False
        # A personal token shares its account with a maintainer, so only our own record can tell.
        return write is None or [e.kind == "labeled" for e in history if e.id > write.after] not in ([], [write.added])
