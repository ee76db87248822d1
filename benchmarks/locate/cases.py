"""Issues whose fixes are known, and a locator at the commit before each fix."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from caretaker.issues.report import read_report
from caretaker.issues.templates import read_templates
from caretaker.repo.checkout import Checkout, Commit
from caretaker.search.files.locator import Locator
from caretaker.search.files.ranking.blend import RankingWeights

SETS = ("locate_python", "locate_multi", "locate_other")


@dataclass(frozen=True)
class FixedIssue:
    set: str
    repository: str
    title: str
    body: str
    commit: str
    fix_files: frozenset[str]
    fix_lines: Mapping[str, Sequence[int]]
    test_files: frozenset[str]
    difficulty: str | None
    text: str = ""
    """The body as the gate hands it to the locator, once the checkout's templates are known."""


class IndexedCase(NamedTuple):
    case: FixedIssue
    checkout: Checkout
    locator: Locator


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help=f"holds NAME.jsonl for {', '.join(SETS)}")
    parser.add_argument("--clones", type=Path, required=True, help="holds NAME, a clone of each OWNER/NAME")
    return parser.parse_args()


def read_cases(data: Path) -> list[FixedIssue]:
    """Oldest first within a repository, so that the index has little to update between cases."""
    rows = [(name, json.loads(line)) for name in SETS for line in (data / f"{name}.jsonl").read_bytes().splitlines()]
    rows.sort(key=lambda pair: (pair[1]["repository"], int(pair[1]["issue_number"])))
    return [
        FixedIssue(
            name,
            row["repository"],
            row["title"],
            row["body"],
            row["base_commit"],
            frozenset(row["fix_files"]),
            row.get("fix_lines", {}),
            frozenset(row["test_files"]),
            row.get("difficulty"),
        )
        for name, row in rows
    ]


def indexed(
    cases: Sequence[FixedIssue], clones: Path, model_for: Callable[[str], RankingWeights | None] = lambda _: None
) -> Iterator[IndexedCase]:
    with tempfile.TemporaryDirectory() as cache:
        for done, case in enumerate(cases):
            if sys.stderr.isatty():
                print(f"{done}/{len(cases)}", end="\r", file=sys.stderr)
            checkout = Commit(clones / case.repository.partition("/")[2], case.commit)
            report = read_report(case.title, case.body, read_templates(checkout))
            locator = Locator(checkout, Path(cache, case.repository), model_for(case.repository))
            yield IndexedCase(replace(case, text=report.text), checkout, locator)
