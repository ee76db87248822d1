import json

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
