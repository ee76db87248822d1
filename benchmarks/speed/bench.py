"""What the measurements share: a scratch folder, a scripted model, and ways to run the product."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from tests.rigs import repos
from tests.rigs.processes import BASE_ENVIRONMENT, CARETAKER, details, start_job

IMPORT_LINE = [sys.executable, "-c", "import google.genai, google.cloud.firestore"]
ROUNDS = 9


class Figure(NamedTuple):
    measure: str
    target: str
    found: str
    holds: bool


class Job(NamedTuple):
    started: float
    ended: float
    peak_mib: float
    stderr: str


@dataclass
class Bench:
    folder: Path
    model: Any
    django: Path
    django_issues: list[dict[str, Any]]
    threads: Path | None
    """Threads that stand in for Django's earlier issues. None leaves memory out."""
    _numbers: "count[int]" = field(default_factory=lambda: count(1))

    @property
    def environment(self) -> dict[str, str]:
        places = {"CARETAKER_HOME": str(self.folder / "home"), "TARGET_CWD": str(self.folder / "shop")}
        return dict(BASE_ENVIRONMENT | self.model.environment | places)

    def new_issue(self, title: str = repos.TITLE, body: str = repos.BODY) -> dict[str, str]:
        return dict(details(title, body, next(self._numbers)))

    def job(self, variables: dict[str, str], *python_options: str) -> Job:
        self.model.seen.clear()
        started = time.monotonic()
        with start_job(self.environment | variables, python_options) as process:
            stderr = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(stderr)
        return Job(started, time.monotonic(), usage.ru_maxrss / 1024, stderr)

    def command(self, *args: object) -> list[str]:
        return [*CARETAKER, *map(str, args)]

    def export(self, number: int, first: int = 1) -> Path:
        """An export of that many issues, from Django's real ones over and over."""
        rows = (self.django_issues[n % len(self.django_issues)] | {"issue_number": first + n} for n in range(number))
        (path := self.folder / f"issues-{number}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return path


def seconds(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def run_time(command: list[str], environment: dict[str, str]) -> float:
    return seconds(lambda: subprocess.run(command, env=environment, capture_output=True, check=True))


def ratio(measured: Callable[[], float], baseline: Callable[[], float], rounds: int = ROUNDS) -> float:
    """The ratio of the medians. The two take turns, so that a busy moment slows both."""
    pairs = [(measured(), baseline()) for _ in range(rounds)]
    return statistics.median(pair[0] for pair in pairs) / statistics.median(pair[1] for pair in pairs)
