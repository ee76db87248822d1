"""Learned labels that are no longer applied, because maintainers keep correcting them."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel

from caretaker.domain.issue.labels import has_label

STOPS_NOTE = "stopped-labels"
STOP_PERIOD = timedelta(days=90)
"""How far back a use counts, and how long a stop lasts, so that no mistake stops a label twice."""

_LATEST, _MIN_WRONG = 20, 3


class StoppedLabel(BaseModel, defer_build=True):
    repository: str
    label: str
    kept: int
    reviewed: int
    wanted: float
    until: datetime

    @property
    def reason(self) -> str:
        return (
            f"maintainers kept it on {self.kept} of the last {self.reviewed} issues that they reviewed, "
            f"and {self.wanted:.0%} is wanted"
        )

    def __str__(self) -> str:
        return f"The learned label {self.label} is stopped until {self.until:%Y-%m-%d}: {self.reason}."


class StoppedLabels(BaseModel, defer_build=True):
    version: int = 1
    stops: list[StoppedLabel] = []

    def in_force(self, now: datetime, repository: str | None = None) -> list[StoppedLabel]:
        running = (stop for stop in self.stops if stop.until > now)
        return [stop for stop in running if repository is None or stop.repository == repository.lower()]

    def update(self, repository: str, reviews: Mapping[str, Sequence[bool]], wanted: float, now: datetime) -> None:
        """Stop the labels that fall short of `wanted`, and free the rest. `reviews` is oldest first, True if kept."""
        repository = repository.lower()
        self.stops = [
            stop for stop in self.in_force(now) if stop.repository != repository or stop.kept / stop.reviewed < wanted
        ]
        stopped = [stop.label for stop in self.in_force(now, repository)]
        for label, every in reviews.items():
            kept, reviewed = sum(every[-_LATEST:]), len(every[-_LATEST:])
            if reviewed - kept >= _MIN_WRONG and kept / reviewed < wanted and not has_label(stopped, label):
                figures = {"kept": kept, "reviewed": reviewed, "wanted": wanted, "until": now + STOP_PERIOD}
                self.stops.append(StoppedLabel.model_validate({"repository": repository, "label": label, **figures}))
