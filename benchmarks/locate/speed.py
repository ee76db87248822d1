"""Time and memory of `caretaker locate` on a work tree: first run, cached, warm, and at ten times the size."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from caretaker.repo.checkout import Folder
from caretaker.repo.git import git
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.search.files.index.files import worth_reading
from caretaker.search.files.locator import Locator

BM25S = """
import json, sys, bm25s
texts = [open(path, errors="replace").read() for path in json.load(open(sys.argv[1]))]
bm25s.BM25().index(bm25s.tokenize(texts, show_progress=False), show_progress=False)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def run(command: Sequence[str | Path], home: Path) -> Cost:
    """The cost of a new process, with the git processes that it starts."""
    start = time.perf_counter()
    environment = {**os.environ, "CARETAKER_HOME": str(home), "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _cpu_seconds() -> float:
    """With that of git's processes."""
    return sum(os.times()[:4])


def compare(repeats: int, runs: dict[str, Callable[[], Cost]]) -> None:
    """Take turns, so that a busy machine slows each alike."""
    rounds = [[measure() for measure in runs.values()] for _ in range(repeats)]
    for label, costs in zip(runs, zip(*rounds, strict=True), strict=True):
        seconds, cpu, memory = map(median, zip(*costs, strict=True))
        print(f"| {label} | {seconds:.2f} s | {cpu:.2f} s | {memory:.0f} MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clone", type=Path, required=True, help="a git repository; it is not changed")
    parser.add_argument("--issues", type=Path, required=True, help="issues, one JSON object a line")
    parser.add_argument("--repeats", type=int, default=9)
    given = parser.parse_args()
    issues = [json.loads(line) for line in given.issues.read_bytes().splitlines()]

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        tree, home, large = work / "tree", work / "home", work / "large"
        git(work, "clone", "--shared", str(given.clone.resolve()), str(tree))
        (work / "issue.json").write_text(json.dumps(issues[0]))
        # The same history, and nine more copies of every file.
        git(work, "clone", "--shared", str(tree), str(large))
        for copy in range(9):
            shutil.copytree(tree, large / f"copy{copy}", symlinks=True, ignore=shutil.ignore_patterns(".git"))
        # Otherwise the first runs would share the machine with the writing of those copies.
        os.sync()

        def locate(root: Path) -> Cost:
            program = Path(sys.executable).with_name("caretaker")
            return run([program, "locate", work / "issue.json", "--repo-dir", root, "--json"], home)

        def first(root: Path) -> Cost:
            shutil.rmtree(home, ignore_errors=True)
            return locate(root)

        checkout = Folder(tree)
        changed = next(path for path in checkout.files if kind_of(path) is FileKind.SOURCE)

        def cached() -> Cost:
            with (tree / changed).open("a") as file:
                file.write(f"\n# changed at {time.time()}\n")
            return locate(tree)

        read = (path for path, entry in checkout.files.items() if worth_reading(path, entry.size))
        (work / "read.json").write_text(json.dumps([f"{tree}/{path}" for path, _ in checkout.read_many(read)]))
        print("| Median | Wall | CPU | Peak memory |\n|---|---|---|---|")
        runs = {
            "`bm25s` index of the same files": lambda: run([sys.executable, "-c", BM25S, work / "read.json"], home),
            "First run": lambda: first(tree),
            "Cached, one file changed": cached,
        }
        compare(given.repeats, runs)
        compare(3, {"First run, ten times the files": lambda: first(large)})

        locator = Locator(Folder(tree), None)
        start = _cpu_seconds()
        for issue in issues:
            locator.locate(issue["title"], issue["body"])
        print(f"\nWarm: {1000 * (_cpu_seconds() - start) / len(issues):.0f} ms of CPU an issue")


if __name__ == "__main__":
    main()
