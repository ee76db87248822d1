"""Which ready events may leave unasked, and how many may start a coding agent in a day."""

from datetime import datetime
from typing import Literal, NamedTuple

from caretaker.domain.errors import Held
from caretaker.domain.record.record import Note

HANDOFFS_NOTE = "handoffs"
DAILY_HANDOFFS = 20

Who = Literal["always", "strangers", "never"]


class Approval(NamedTuple):
    """The operator's rule. The repository's config can hold events back too."""

    who: Who = "never"
    starts_agent: bool = False

    def why_needed(self, engine: str, outcome: str, by_maintainer: bool) -> str:
        if self.starts_agent and engine == "offline":
            return "An offline plan holds only leads, so it needs approval."
        if self.who == "always":
            return "Every plan needs approval."
        if self.who == "strangers" and not by_maintainer:
            return "A maintainer did not write the issue, so its plan needs approval."
        return "The cause is only suspected." if self.who == "strangers" and outcome != "found" else ""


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
