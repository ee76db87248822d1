"""How many requests a triage makes, and how large they are."""

import statistics
import subprocess
from collections.abc import Iterator
from functools import partial

from benchmarks.speed.bench import Bench, Figure, ratio, seconds
from caretaker.agent.tools.history import search_history
from caretaker.agent.tools.search import search_directory
from caretaker.repo.checkout import Folder
from tests.rigs import repos
from tests.rigs.models import call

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


def explorer_on_django(bench: Bench) -> Iterator[Figure]:
    model, export = bench.model, bench.export(len(bench.django_issues))
    model.seen.clear()
    model.script("code_explorer", call("list_directory", path="django"), call("search_directory", query="def save("))
    command = bench.command("triage", export, "--repo-dir", bench.django, "--concurrency", 1)
    subprocess.run(command, env=bench.environment, capture_output=True, check=True)

    turns = model.of("code_explorer")
    sizes = [seen.size for seen in turns if len(seen.body["contents"]) == 1]
    found = f"median {statistics.median(sizes) / 1000:.0f} kB, largest {max(sizes) / 1000:.0f} kB of {len(sizes)}"
    yield Figure("The explorer's first request on Django", "48 kB", found, max(sizes) <= 48_000)
    whole = sum(seen.size for seen in model.seen if len(seen.body["contents"]) == 1) / len(sizes)
    yield Figure("The four requests for a bug on Django", "64 kB", f"{whole / 1000:.0f} kB on average", whole <= 64_000)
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
