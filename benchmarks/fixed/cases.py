"""Issues whose fixing commit is known, each with a stretch of history that has the fix and one that stops short."""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from caretaker.issues.report import read_report
from caretaker.issues.templates import Templates, read_templates
from caretaker.repo.checkout import Commit
from caretaker.search.files.leads import Lead, Leads, Passage
from caretaker.search.files.locator import Locator

WINDOW = 500
_SHARED = 300
"""Any other case is located at a multiple of this depth, so that many share one index of the files."""
_REFERENCE = re.compile(r"(?i)(#|\bgh-|/(?:issues|pull|ticket)/|\b(?:issue|ticket|PR) )\d{2,6}\b")


class KnownFix(NamedTuple):
    id: str
    repository: str
    title: str
    body: str
    fix: str
    is_exact: bool
    """Every third is located at the very end of its stretches."""


class Stretch(NamedTuple):
    """The `WINDOW` commits of the first-parent line that end at `tip`."""

    case: KnownFix
    has_fix: bool
    tip: str
    depth: int
    """How far the tip is from the clone's newest commit."""
    located_at: str


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds locate_python.jsonl")
    parser.add_argument("--clones", type=Path, required=True, help="holds NAME, a clone of each OWNER/NAME")
    parser.add_argument("--cache", type=Path, required=True, help="for the indexes and the located files")
    return parser.parse_args()


def read_cases(data: Path) -> list[KnownFix]:
    """With every number that could refer to an issue changed, so that only the words can lead to the fix."""
    rows = [
        row
        for row in map(json.loads, (data / "locate_python.jsonl").read_bytes().splitlines())
        if row.get("fix_commit")
    ]
    return [
        KnownFix(
            row["id"],
            row["repository"],
            _REFERENCE.sub(r"\g<1>999999", row["title"]),
            _REFERENCE.sub(r"\g<1>999999", row["body"]),
            row["fix_commit"],
            number % 3 == 0,
        )
        for number, row in enumerate(rows)
    ]


def clone_of(clones: Path, repository: str) -> Path:
    return clones / repository.partition("/")[2]


@cache
def main_line(clone: Path) -> list[str]:
    return subprocess.check_output(["git", "-C", clone, "rev-list", "--first-parent", "HEAD"], text=True).split()


def stretches(cases: Sequence[KnownFix], clones: Path) -> list[Stretch]:
    """Oldest first within a repository, so that an index has little to update between them."""
    found = []
    for case in cases:
        line = main_line(clone_of(clones, case.repository))
        at = line.index(case.fix)
        around, before = max(at - WINDOW // 2, 0), at + 1
        step = 1 if case.is_exact else _SHARED
        found += [
            Stretch(case, True, line[around], around, line[(around + step // 2) // step * step]),
            Stretch(case, False, line[before], before, line[-(-before // step) * step]),
        ]
    return sorted(found, key=lambda each: (each.case.repository, -each.depth))


class Located(NamedTuple):
    stretch: Stretch
    text: str
    leads: Leads


def located(wanted: Sequence[Stretch], clones: Path, cache_dir: Path) -> Iterator[Located]:
    """What the locator says at the end of each stretch. It is the slow part, so it is kept."""
    (cache_dir / "leads").mkdir(parents=True, exist_ok=True)

    @lru_cache(maxsize=3)
    def opened(repository: str, tip: str) -> tuple[Locator, Templates]:
        checkout = Commit(clone_of(clones, repository), tip)
        return Locator(checkout, cache_dir / repository), read_templates(checkout)

    for stretch in wanted:
        case = stretch.case
        if not (file := cache_dir / "leads" / f"{case.id}-{stretch.located_at}.json").exists():
            locator, templates = opened(case.repository, stretch.located_at)
            text = read_report(case.title, case.body, templates).text
            leads = locator.locate(case.title, text)
            kept = [
                [(lead.path, lead.score, [(p.name, p.score) for p in lead.passages]) for lead in each]
                for each in (leads.files, leads.tests)
            ]
            file.write_text(json.dumps([text, leads.supported, *kept]))
        text, supported, *kept = json.loads(file.read_text())
        files, tests = (
            tuple(
                Lead(path, score, "", tuple(Passage(0, 0, "", 0, *passage) for passage in passages))
                for path, score, passages in each
            )
            for each in kept
        )
        yield Located(stretch, text, Leads(files, tests, supported))
