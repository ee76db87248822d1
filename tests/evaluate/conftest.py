import json
import re
from pathlib import Path

import pytest


@pytest.fixture
def backtest(cli, shop, tmp_path):
    """Gives the summary, and each issue's truth by its number."""

    def run(issues, *flags, code=0):
        (export := tmp_path / "issues.json").write_text(json.dumps(issues))
        run.last = done = cli("backtest", "--issues", export, "--repo-dir", shop, "--json", *flags)
        assert done.code == code, done.err
        [summary] = done.lines
        with open(summary["saved"]) as saved:
            return summary, {entry["issue"]["ref"]["number"]: entry["truth"] for entry in map(json.loads, saved)}

    return run


@pytest.fixture
def undocumented():
    """Gives the fields of a command's JSON that its row in the manual, and the table of the endings, leave out."""
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8").partition("## JSON output")[2]

    def missing(command, line):
        rows = re.findall(rf"^\| `(?:{command}|endings|agents|turned_away|unplanned)`.*", manual, re.MULTILINE)
        return [field for field in line if f"`{field}`" not in "".join(rows)]

    return missing
