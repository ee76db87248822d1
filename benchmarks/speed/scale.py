"""Many issues at once, and many records."""

import io
import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.speed.bench import Bench, Figure, ratio, seconds
from caretaker.adapters.local.sqlite import SqliteStore
from caretaker.cli.status import status
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.record import lifecycle, thread
from caretaker.domain.record.record import Record, document_id
from caretaker.setup.wiring import Wiring
from caretaker.worker.records import Records

ISSUES, AT_ONCE = 1000, 32


def throughput(bench: Bench) -> Iterator[Figure]:
    command = bench.command(
        "triage", bench.export(ISSUES), "--repo-dir", bench.django, "--concurrency", AT_ONCE, "--json"
    )
    bench.model.delay, bench.model.keep, memory, calls = 1, False, [], 0
    started = time.monotonic()
    with subprocess.Popen(command, env=bench.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        for line in process.stdout:
            result = json.loads(line)
            assert result["workable_spec"]
            calls += result["run"]["model_calls"]  # four, unless the scripted quote has to be repaired
            memory.append(_resident_mib(process.pid))
    share = calls / AT_ONCE / (time.monotonic() - started)
    bench.model.delay, bench.model.keep = 0, True
    early, late = max(memory[200:300]), max(memory[-100:])
    found = f"{share:.0%}; {early:.0f} MiB at issue 300, {late:.0f} MiB at {len(memory):,}"
    yield Figure(
        "1,000 issues on Django, 32 at a time",
        "90% of the latency's limit, flat memory",
        found,
        share >= 0.9 and late < 1.1 * early,
    )


def many_records(bench: Bench) -> Iterator[Figure]:
    bench.job(bench.new_issue())
    finished = SqliteStore(bench.folder / "home" / "caretaker.db").with_status("TRIAGED", 1)[0].document
    homes = [bench.folder / f"records-{size}" for size in (100_000, 1000)]
    stores = [_filled(home, size, finished) for home, size in zip(homes, (100_000, 1000), strict=True)]
    numbers = count(1)

    def claim(records: Records, home: Path) -> None:
        def rule(record: Record) -> None:
            thread.note_issue(record, Issue(record.ref, "New"))
            lifecycle.claim(record, "bench", "token", records.now(), lifecycle.Timing())

        records.change(IssueRef("acme", "new", next(numbers)), rule, create=True)

    def list_status(records: Records, home: Path) -> None:
        os.environ["CARETAKER_HOME"] = str(home)
        with redirect_stdout(io.StringIO()):
            status(Wiring(), None, None, 20, as_json=False)

    def sweep(records: Records, home: Path) -> None:
        records.due(200)

    operations: list[Callable[[Records, Path], None]] = [claim, list_status, sweep]
    shares = []
    for operation in operations:
        large, small = (partial(seconds, partial(operation, *each)) for each in zip(stores, homes, strict=True))
        shares.append(ratio(large, small, 101))
    found = " / ".join(f"{share:.2f}×" for share in shares)
    yield Figure(
        "Claim / status / the sweep's query, 100,000 SQLite records",
        "2× their time with 1,000",
        found,
        max(shares) <= 2,
    )


def _filled(home: Path, size: int, finished: dict[str, object]) -> Records:
    path = home / "caretaker.db"
    records = Records(SqliteStore(path), SqliteStore(path, "notes"))
    refs = (IssueRef("acme", "old", number) for number in range(1, size + 1))
    rows = (
        (
            document_id(ref),
            ref.key,
            json.dumps(finished | {"github_metadata": {"owner": "acme", "repo": "old", "issue_number": ref.number}}),
        )
        for ref in refs
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.executemany("INSERT INTO records (id, key, version, document) VALUES (?, ?, 1, ?)", rows)
    return records


def _resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
