"""Measure the speed and cost table, on Linux. Exits 1 if a target is missed."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import cost, scale, startup
from benchmarks.speed.bench import Bench
from tests.rigs import repos
from tests.rigs.models import ScriptedModel

PARTS = (
    cost.requests,
    cost.explorer_on_django,
    cost.history_on_django,
    startup.job_start,
    startup.indexing,
    scale.throughput,
    scale.many_records,
)

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("--django", type=Path, required=True, help="a checkout of Django")
parser.add_argument("--data", type=Path, required=True, help="the folder with locate_python.jsonl and threads.jsonl")
parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth of Django's issues")
parser.add_argument("--without-memory", action="store_true", help="give triage no earlier issues")
parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in PARTS])
options = parser.parse_args()

rows = map(json.loads, (options.data / "locate_python.jsonl").read_bytes().splitlines())
issues = [row for row in rows if row["repository"] == "django/django"][:: options.every]
threads = None if options.without_memory else options.data.resolve() / "threads.jsonl"
missed = 0
with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
    repos.commit(Path(folder) / "shop", repos.SHOP)
    bench = Bench(Path(folder), model, options.django.resolve(), issues, threads)
    os.environ.clear()
    os.environ.update(bench.environment)
    print("| Measure | Target | Found |\n|---|---|---|")
    for part in PARTS:
        for figure in part(bench) if part.__name__ in (options.only or [part.__name__]) else ():
            found = figure.found if figure.holds else f"{figure.found} (MISSED)"
            print(f"| {figure.measure} | {figure.target} | {found} |", flush=True)
            missed += not figure.holds
sys.exit(missed > 0)
