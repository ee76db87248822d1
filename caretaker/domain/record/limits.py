"""The brakes that all issues share: a pause while the model is down, and daily caps on runs and hand-overs."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from caretaker.domain.errors import Held, OverCap, Unavailable
from caretaker.domain.record.record import Note, Time

USAGE_NOTE = "usage"
HANDOFFS_NOTE = "handoffs"
DAILY_HANDOFFS = 20


@dataclass(frozen=True)
class Caps:
    """Runs in one UTC day. 0 means no cap."""

    per_author: int = 500
    per_day: int = 5000


# GitHub's hourly limit on an Action's token allows little more.
ACTION_CAPS = Caps(per_author=20, per_day=100)


class Usage(Note):
    """The runs of one UTC day, and the pause."""

    paused_until: Time | None = None
    pause_reason: str = ""
    day: str = ""
    runs: int = 0
    runs_by_author: dict[str, int] = {}

    def admit(self, author: str, caps: Caps, now: datetime) -> None:
        """Count one run, or say how long it must wait."""
        if self.paused_until and self.paused_until > now:
            raise Unavailable(self.pause_reason, (self.paused_until - now).total_seconds())
        if not (caps.per_author or caps.per_day):
            return
        if self.day != now.date().isoformat():
            self.day, self.runs, self.runs_by_author = now.date().isoformat(), 0, {}
        wait = (datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo) - now).total_seconds()
        if caps.per_day and self.runs >= caps.per_day:
            raise OverCap(f"Today's cap of {caps.per_day} runs is reached (CARETAKER_CAP_PER_DAY).", wait)
        if author and caps.per_author:
            key = f"@{author.lower()}"
            if self.runs_by_author.get(key, 0) >= caps.per_author:
                raise OverCap(f"{author} has had {caps.per_author} runs today (CARETAKER_CAP_PER_AUTHOR).", wait)
            self.runs_by_author[key] = self.runs_by_author.get(key, 0) + 1
        self.runs += 1

    def pause(self, reason: str, until: datetime) -> None:
        self.paused_until, self.pause_reason = max(until, self.paused_until or until), reason


class Handoffs(Note):
    """The ready events that started a coding agent in one UTC day."""

    day: str = ""
    event_ids: list[str] = []

    def admit(self, event_id: str, cap: int, elsewhere: int, now: datetime) -> None:
        """Count one, however often it is tried. `elsewhere` is the number that this note knows nothing of."""
        if self.day != now.date().isoformat():
            self.day, self.event_ids = now.date().isoformat(), []
        if event_id not in self.event_ids:
            if len(self.event_ids) + elsewhere >= cap:
                raise Held(f"Today's cap of {cap} hand-overs is reached. Approve the plan after midnight UTC.")
            self.event_ids.append(event_id)

    def withdraw(self, event_id: str) -> None:
        self.event_ids = [each for each in self.event_ids if each != event_id]
