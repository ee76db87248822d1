"""Two backtests, side by side."""

import json

import pytest

from tests.rigs import models, repos
from tests.rigs.closed_issues import closed
from tests.rigs.models import PRICES


@pytest.fixture
def run(cli, shop, model, tmp_path, env):
    (config := tmp_path / "caretaker.toml").write_text(PRICES)
    env["CARETAKER_CONFIG"] = str(config)
    row = {"repository": "acme/shop", "title": repos.TITLE, "body": repos.BODY}
    fixed = row | {"base_commit": repos.git(shop, "rev-parse", "HEAD"), "fix_files": ["shop/cart.py"]}

    def backtest(name, verdicts, wishes=()):
        rows = [(row | {"labels": ["enhancement"]} if n in wishes else fixed) | {"number": n} for n in verdicts]
        (export := tmp_path / "issues.json").write_text(json.dumps(rows))
        model.script("quality", *(models.finish(quality=verdict) for verdict in verdicts.values()))
        assert cli("backtest", "--issues", export, "--repo-dir", shop, "--save", tmp_path / name).code == 0
        return tmp_path / name

    return backtest


def test_it_names_what_got_better_and_worse_and_does_not_trust_a_few(cli, run, undocumented):
    first = run("a", {1: "NEEDS_INFO", 2: "NEEDS_INFO", 3: "OK", 4: "OK", 5: "OK"}, wishes=[4])
    second = run("b", {1: "OK", 2: "SPAM", 3: "OK", 4: "FEATURE", 6: "SPAM"}, wishes=[4])
    [found] = cli("compare", first, second, "--json").lines
    assert (found["better"], found["worse"]) == (["acme/shop#1", "acme/shop#4"], ["acme/shop#2"])
    assert (found["only_first"], found["only_second"]) == (["acme/shop#5"], ["acme/shop#6"])
    assert found["p_value"] == pytest.approx(1)
    assert not found["significant"]
    assert not undocumented("compare", found)
    assert found["second"]["cost"] == pytest.approx(sum(row["second"]["cost"] for row in found["issues"]))
    assert found["second"]["real_bugs_closed"] == ["acme/shop#2"]
    assert found["second"]["cost"] > 0
    out = cli("compare", first, second).out
    assert "could be chance" in out
    assert "Second:  Marked to be closed (Spam). It turns a real bug away." in out

    [found] = cli("compare", first, first, "--json").lines
    assert (len(found["same"]), found["p_value"]) == (5, 1)


def test_six_to_none_is_more_than_chance(cli, run):
    runs = run("a", dict.fromkeys(range(1, 7), "SPAM")), run("b", dict.fromkeys(range(1, 7), "NEEDS_INFO"))
    [found] = cli("compare", *runs, "--json").lines
    assert found["p_value"] == pytest.approx(2 / 2**6)
    assert found["significant"]
    assert "the first run is the better" in cli("compare", *reversed(runs)).out


def test_holding_every_plan_loses_where_it_was_right_as_it_gains_where_it_was_wrong(
    cli, backtest, shop, model, tmp_path
):
    fixed = {"base_commit": repos.git(shop, "rev-parse", "HEAD"), "fix_files": ["shop/cart.py"]}
    for outcome in ("found", "suspected"):
        rows = [closed(1, f"OUTCOME={outcome}", **fixed), closed(2, f"OUTCOME={outcome}", state_reason="not_planned")]
        backtest(rows, "--save", tmp_path / outcome)
    [found] = cli("compare", tmp_path / "found", tmp_path / "suspected", "--json").lines
    assert (found["better"], found["worse"]) == (["acme/shop#2"], ["acme/shop#1"])


def test_it_refuses_what_cannot_be_compared(cli, run, shop, tmp_path):
    first, other, dry = run("a", {1: "SPAM"}), run("b", {2: "SPAM"}), tmp_path / "dry"
    assert cli("triage", "-", "--repo-dir", shop, "--save", dry, stdin=b"Title\nVERDICT=SPAM").code == 0
    for second, said in ((other, "no issue in common"), (dry, "holds no backtest"), (tmp_path / "no", "Cannot read")):
        ran = cli("compare", first, second)
        assert ran.code == 2
        assert said in ran.err
