"""Real processes under duplicate events, SIGKILL and failing services. Exits 1 if a guarantee breaks."""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.soak.processes import Delivery, launch
from benchmarks.soak.stories import STORIES, Story, write_history
from caretaker.domain.config import CONFIG_PATH
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.record import Record
from caretaker.setup.wiring import Wiring
from caretaker.worker.records import utc_now
from caretaker.worker.sweep import END_OF_TIME
from tests.rigs import repos
from tests.rigs.cloud import Project
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import FakeGitHub
from tests.rigs.models import ScriptedModel
from tests.rigs.processes import BASE_ENVIRONMENT, details
from utils.emulators import emulators

WORKERS, COPIES, FAILURE_RATE, NOT_FOUND_RATE = 4, 3, 0.1, 0.02
BATCH, SWEEP_SECONDS = 250, 1200
WATCHED = {"CARETAKER_REPOSITORIES": "acme/shop"}
SETTINGS = {
    "CARETAKER_ACTIONS": "github",
    "CARETAKER_HANDOFF": "agent.yml",
    "CARETAKER_CAP_HANDOFFS": "1000",
    "CARETAKER_LEASE_SECONDS": "4",
    "CARETAKER_RETRY_SECONDS": "0.5",
}


class Batch:
    """One repository, with its own store and its own stand-ins."""

    def __init__(self, stack: ExitStack, project: Project | None, luck: random.Random) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.luck, self.log, self.exits = luck, folder / "log", Counter[int | None]()
        self.github = stack.enter_context(FakeGitHub(folder))
        model = stack.enter_context(ScriptedModel(delay=0.02, failure_rate=FAILURE_RATE, keep=False))
        set_up = {".github/workflows/agent.yml": WORKFLOW, CONFIG_PATH: "learned_labels.apply = true\n"}
        repos.commit(folder / "acme/shop", repos.SHOP | set_up)
        self.environment = BASE_ENVIRONMENT | self.github.environment | model.environment | SETTINGS
        self.environment |= {"CARETAKER_HOME": str(folder), "TARGET_CWD": str(folder / "acme/shop")}
        self.environment |= project.environment if project else {}
        os.environ.clear()
        os.environ.update(self.environment | WATCHED)
        write_history(self.github, luck)
        Wiring().learner.refresh("acme/shop", Wiring().config_of("acme/shop"))
        Wiring().intake.switch_on()
        Wiring().intake.identify("acme/shop")
        self.github.failure_rate, self.github.not_found_rate = FAILURE_RATE, NOT_FOUND_RATE

    def play(self, count: int) -> Counter[str]:
        stories = self.luck.choices(STORIES, [story.weight for story in STORIES], k=count)
        issues = [(story.open(self.github, index), story) for index, story in enumerate(stories)]
        self._race([(details(issue.title, issue.body, issue.number), None) for issue, _ in issues])
        # With work still unfinished, and the settings left as they are.
        self.github.rename("acme/shop", "acme/store")
        self._settle()
        # GitHub's times are whole seconds, and an approval must be newer than its plan.
        time.sleep(1)
        triaged = [(issue, story) for issue, story in issues if not _gave_up(issue)]
        self._race([(WATCHED, delivery) for issue, story in triaged for delivery in story.sequel(issue)])
        self._settle()
        return self._judge(issues) + Counter({"BROKEN: tracebacks": self.log.read_text().count("Traceback")})

    def _race(self, events: list[tuple[dict[str, str], Delivery | None]]) -> None:
        """The copies of an event stay close together, and may overtake the event before."""
        order = sorted(list(range(len(events))) * COPIES, key=lambda index: index + self.luck.uniform(0, 3))

        def run(index: int, seed: float) -> list[int | None]:
            variables, delivery = events[index]
            holder = {"WORKFLOW_EXECUTION_ID": f"execution-{seed}"}
            return launch(self.environment | variables | holder, self.log, random.Random(seed), delivery)

        with ThreadPoolExecutor(WORKERS) as pool:
            self.exits.update(c for codes in pool.map(run, order, [self.luck.random() for _ in order]) for c in codes)

    def _settle(self) -> None:
        """Look once for missed events, and sweep until nothing is due."""
        # Waits double with each failure, so a run of bad luck can put the last retry minutes away.
        deadline, codes = time.monotonic() + SWEEP_SECONDS, list[int | None]()
        while 0 not in codes and time.monotonic() < deadline:
            self.exits.update(codes := launch(self.environment | WATCHED, self.log, self.luck))
        while (waiting := _unfinished()) and time.monotonic() < deadline:
            if (waiting[0].caretaker.due_at or END_OF_TIME) <= utc_now():
                self.exits.update(launch(self.environment, self.log, self.luck))
            time.sleep(0.5)

    def _judge(self, issues: list[tuple[Any, Story]]) -> Counter[str]:
        records, tally, sent = Wiring().records, Counter[str](), defaultdict(list)
        for inputs in self.github.agents.dispatches:
            sent[inputs["brief"].partition("\n")[0].rpartition("#")[2]].append(inputs["event_id"])
        for issue, story in issues:
            record, ids = records.get(ref := IssueRef("acme", "shop", issue.number)), sent[str(ref.number)]
            if record is None or record.in_triage or record.undelivered:
                faults = {"lost or stuck": True}
            elif _gave_up(issue):
                tally["lost both attempts, and went to a person"] += 1
                faults = {"wrong labels": "needs-human" not in issue.labels, "too many ready events": len(set(ids)) > 1}
            else:
                tally[story.name] += 1
                tally["hand-overs"] += len(set(ids))
                faults = {
                    "wrong status": record.status != story.status,
                    "duplicate or missing comment": len(issue.bot_comments) != story.comments,
                    "wrong labels": set(issue.labels) != story.labels,
                    "wrong number of ready events": len(set(ids)) != story.ready_events,
                }
            faults["repeated hand-over"] = len(ids) > len(set(ids))
            if found := [name for name, is_there in faults.items() if is_there]:
                tally.update(f"BROKEN: {name}" for name in found)
                print(f"{ref}, {story.name}: {found}, {issue.labels}, {issue.bot_comments}, {ids}, {record!r}")
        return tally


def _unfinished() -> list[Record]:
    """The agents' runs never end here, so a record that only follows one counts as finished."""
    return [each for each in Wiring().records.due(BATCH, END_OF_TIME) if each.in_triage or each.undelivered]


def _gave_up(issue: Any) -> bool:
    record = Wiring().records.get(IssueRef("acme", "shop", issue.number))
    return record is not None and record.status == "NEEDS_HUMAN" and str(record.error).startswith("Gave up")


def soak(count: int, on_emulators: bool, seed: int) -> bool:
    started, luck, tally, exits = time.monotonic(), random.Random(seed), Counter[str](), Counter[int | None]()
    for done in range(0, count, BATCH):
        with ExitStack() as stack:
            batch = Batch(stack, Project(stack.enter_context(emulators())) if on_emulators else None, luck)
            tally += batch.play(min(BATCH, count - done))
            exits += batch.exits
        print(f"{min(done + BATCH, count)} issues after {time.monotonic() - started:.0f} s", flush=True)
    print(f"{exits.total()} processes: {exits[0]} exited 0, {exits[1]} exited 1, {exits[-9]} were killed")
    for name, number in sorted(tally.items()):
        print(f"{number:>6}  {name}")
    return not any(name.startswith("BROKEN") for name in tally)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--issues", type=int, default=2000)
    parser.add_argument("--emulators", action="store_true", help="use Firestore in place of SQLite")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sys.exit(not soak(options.issues, options.emulators, options.seed))
