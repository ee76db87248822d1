"""How many requests a triage makes, and how large they are."""

import json
import re
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.bench import Bench, Figure, ratio, seconds
from caretaker.agent.tools.history import search_history
from caretaker.agent.tools.search import search_directory
from caretaker.repo.checkout import Folder
from tests.rigs import repos
from tests.rigs.models import call

_EARLIER_ISSUES, _FIRST_EARLIER, _FIRST_NEW = 500, 900_000, 1_000_000
EXPLORING = [
    call("list_directory", path="."),
    call("find_file", pattern="*.py"),
    call("search_directory", query="cart_total"),
    call("view_file", path="shop/cart.py"),
    call("view_file", path="shop/prices.py"),
    call("view_file", path="tests/test_cart.py"),
]


def requests(bench: Bench) -> Iterator[Figure]:
    model = bench.model
    model.script("code_explorer", *EXPLORING)
    bench.job(bench.new_issue())
    size = sum(seen.size for seen in model.seen)
    yield Figure(
        "Request bytes, six exploring turns",
        "73 kB",
        f"{size / 1000:.0f} kB in {len(model.seen)} requests",
        size <= 73_000,
    )

    calls = []
    template = "### What happened?\n\n<!-- Describe the bug. -->\n\n### Steps\n\n_No response_"
    for issue in (
        bench.new_issue(),
        bench.new_issue(body=f"{repos.BODY} VERDICT=FEATURE"),
        bench.new_issue("Bug", template),
    ):
        bench.job(issue)
        calls.append(len(model.seen))
    yield Figure(
        "Model calls: OK / other / untouched template", "4 / 1 / 0", " / ".join(map(str, calls)), calls == [4, 1, 0]
    )


def _earlier_issues(bench: Bench, threads: Path) -> Path:
    """Another project's threads, as Django's. One takes the title of each new issue, or none would be found."""
    rows = [json.loads(line) for line in threads.read_bytes().splitlines()[:_EARLIER_ISSUES]]
    for row, issue in zip(rows, bench.django_issues, strict=False):
        row["title"] = issue["title"]
    for number, row in enumerate(rows, _FIRST_EARLIER):
        row.update(repository="django/django", number=number, duplicate_of=None, fix_commit=None)
    (path := bench.folder / "earlier.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


def explorer_on_django(bench: Bench) -> Iterator[Figure]:
    model, export = bench.model, bench.export(len(bench.django_issues), _FIRST_NEW)
    model.seen.clear()
    model.script("code_explorer", call("list_directory", path="django"), call("search_directory", query="def save("))
    memory = ("--issues", _earlier_issues(bench, bench.threads)) if bench.threads else ()
    command = bench.command("triage", export, "--repo-dir", bench.django, "--concurrency", 1, *memory)
    subprocess.run(command, env=bench.environment, capture_output=True, check=True)

    turns = model.of("code_explorer")
    sizes = [seen.size for seen in turns if len(seen.body["contents"]) == 1]
    found = f"median {statistics.median(sizes) / 1000:.0f} kB, largest {max(sizes) / 1000:.0f} kB of {len(sizes)}"
    yield Figure("The explorer's first request on Django", "48 kB", found, max(sizes) <= 48_000)
    firsts = [seen for seen in model.seen if len(seen.body["contents"]) == 1]
    stages = dict.fromkeys(seen.stage for seen in firsts)
    means = {stage: sum(seen.size for seen in firsts if seen.stage == stage) / len(sizes) / 1000 for stage in stages}
    whole, parts = sum(means.values()), ", ".join(f"{stage} {mean:.1f}" for stage, mean in means.items())
    yield Figure("The four requests for a bug on Django", "56 kB", f"{whole:.1f} kB on average: {parts}", whole <= 56)
    if memory:
        reminded = sum(bool(re.search(r"#900\d{3}\b", seen.brief)) for seen in firsts)
        yield Figure("Requests that show an earlier issue", "some", f"{reminded} of {len(firsts)}", reminded > 0)
    appends = all(
        before.body == after.body | {"contents": after.body["contents"][:-2]}
        for before, after in ((turns[0], turns[1]), (turns[1], turns[2]))
    )
    yield Figure("Later turns only append", "yes", "yes" if appends else "no", appends)


def history_on_django(bench: Bench) -> Iterator[Figure]:
    checkout = Folder(bench.django)
    for name, path in (("the whole repository", "."), ("one file", "django/db/models/query.py")):
        answers: list[str] = []

        def history(path: str = path, answers: list[str] = answers) -> None:
            answers.append(search_history(checkout, "bulk_update", path))

        share = ratio(
            partial(seconds, history), partial(seconds, partial(search_directory, checkout, "bulk_update")), 3
        )
        is_short = all("stopped short" in answer for answer in answers)
        found = f"{share:.1f}× search_directory" + (", and says that it stopped short" if is_short else "")
        yield Figure(f"search_history on Django, in {name}", "5×, or it says so", found, share < 5 or is_short)
