"""One process for each event or sweep, of which some are killed."""

import multiprocessing
import os
import random
import sys
from pathlib import Path
from typing import Any

from caretaker.cli.job import job_main
from caretaker.cli.logs import start_logging
from caretaker.cli.sweep import sweep
from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.github_shapes import NotForUs, read_delivery
from caretaker.setup.wiring import Wiring

KILL_RATE = 0.3

Delivery = tuple[str, dict[str, Any]]

# Forked with the SDKs loaded, so that a kill lands in the work and not in an import.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        __name__,
        *(f"caretaker.adapters.{name}" for name in ("models.gemini", "github.api", "google.firestore")),
        *(f"caretaker.{name}" for name in ("search.files.locator", "search.threads.similar", "search.labels.model")),
        *("jsonschema", "google.cloud.pubsub_v1"),
    ]
)


def launch(
    environment: dict[str, str], log: Path, luck: random.Random, delivery: Delivery | None = None
) -> list[int | None]:
    """Run a process as the original launcher does: once more, under the same holder name, after a failure."""
    codes: list[int | None] = []
    while len(codes) < 2 and 0 not in codes:
        process = _PROCESSES.Process(target=_run, args=(environment, log, delivery))
        process.start()
        process.join(luck.uniform(0.02, 1.0) if luck.random() < KILL_RATE else None)
        process.kill()
        process.join()
        codes.append(process.exitcode)
    return codes


def _run(environment: dict[str, str], log: Path, delivery: Delivery | None) -> None:
    os.environ.clear()
    os.environ.update(environment)
    sys.stdout = sys.stderr = log.open("a", buffering=1)
    if delivery:
        sys.exit(_serve(delivery))
    start_logging()
    sys.exit(job_main() if "ISSUE_DETAILS" in environment else sweep(Wiring(), now=False))


def _serve(delivery: Delivery) -> int:
    """What the server does with one webhook."""
    wiring = Wiring()
    try:
        return int(not wiring.worker.work(wiring.intake.receive(read_delivery(*delivery)).ref))
    except NotForUs:
        return 0
    except CaretakerError:
        return 1
    finally:
        wiring.worker.stop()
