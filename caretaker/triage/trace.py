"""The story of one run, turn by turn."""

import json
import time
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from caretaker.agent.events import Event
from caretaker.domain.migrations import TRACE
from caretaker.domain.text.encoding import encode
from caretaker.domain.text.secrets import mask_json
from caretaker.domain.verdict.result import Result


class Trace:
    """Listens to a run's events."""

    def __init__(self, issue: str) -> None:
        self._header = {"version": TRACE.version, "issue": issue, "started_at": datetime.now(UTC).isoformat()}
        self._started = time.monotonic()
        self.events: list[dict[str, Any]] = []
        self.result: Result | None = None
        self.error: str | None = None

    def __call__(self, event: Event) -> None:
        at = round(time.monotonic() - self._started, 3)
        self.events.append({"type": type(event).__name__, "at": at, **vars(event)})

    def encode(self, secrets: Collection[str]) -> bytes:
        story = {**self._header, "result": self.result, "error": self.error, "events": self.events}
        return encode(mask_json(story, secrets))


def events_in(stored: bytes) -> list[dict[str, Any]]:
    return list(TRACE.upgrade(json.loads(stored), "It")["events"])
