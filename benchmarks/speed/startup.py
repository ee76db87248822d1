"""How soon a process gets to its work, and what it loads on the way."""

import shutil
import time
from collections.abc import Iterator

from benchmarks.speed.bench import IMPORT_LINE, Bench, Figure, ratio, run_time
from tests.rigs import repos
from tests.rigs.cloud import Project
from utils.emulators import emulators


def job_start(bench: Bench) -> Iterator[Figure]:
    def import_line() -> float:
        return run_time(IMPORT_LINE, bench.environment)

    with emulators() as variables:
        cloud, peaks = Project(variables).environment, []

        def to_first_request() -> float:
            job = bench.job(cloud | bench.new_issue())
            peaks.append(job.peak_mib)
            return float(bench.model.seen[0].at - job.started)

        for _ in range(10):  # the emulator's JVM is slow until it has warmed up
            to_first_request()
        share = ratio(to_first_request, import_line, 15)
        found = f"{share:.2f}×; {max(peaks):.0f} MiB at the whole job's peak"
        yield Figure(
            "Job start to first request, on Firestore",
            "1.1× the import line, 125 MiB",
            found,
            share <= 1.1 and max(peaks) < 125,
        )

        bench.job(event := cloud | bench.new_issue())
        imports = bench.job(event, "-X", "importtime").stderr
        loaded = [name for name in ("google.genai", "openai", "numpy", "files.locator") if name in imports]
        yield Figure(
            "An issue already handled loads", "no model SDK, no index", ", ".join(loaded) or "neither", not loaded
        )

    share = ratio(lambda: run_time(bench.command("--help"), bench.environment), import_line)
    yield Figure("`caretaker --help`", "0.25× the import line", f"{share:.2f}×", share <= 0.25)


def indexing(bench: Bench) -> Iterator[Figure]:
    """How well indexing hides behind the quality call, in jobs that start with no index."""

    def after_quality(words: str, checkout: str, wait: float, until_explorer: bool = False) -> float:
        shutil.rmtree(bench.folder / "home" / "index", ignore_errors=True)
        bench.model.script("quality", lambda *_: time.sleep(wait))
        job = bench.job(bench.new_issue(body=f"{repos.BODY} QuerySet.save {words}") | {"TARGET_CWD": checkout})
        end = bench.model.seen[1].at if until_explorer else job.ended
        return float(end - bench.model.seen[0].at - wait * until_explorer)

    django, shop = str(bench.django), str(bench.folder / "shop")
    left = ratio(lambda: after_quality("", django, 2, True), lambda: after_quality("", django, 0, True), 3)
    yield Figure(
        "Indexing left after a 2 s quality call", "overlaps it", f"{left:.0%} of the wait without one", left < 0.9
    )
    delay = ratio(
        lambda: after_quality("VERDICT=NEEDS_INFO", django, 1), lambda: after_quality("VERDICT=NEEDS_INFO", shop, 1), 5
    )
    found = f"{delay:.2f}× its time on three files"
    yield Figure("First request to exit, for a verdict that needs no code, on Django", "no delay", found, delay <= 1.1)
