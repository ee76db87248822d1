"""The judge of a backtest."""

import shutil
from pathlib import Path

import pytest

from caretaker.backlog.saved_run import read_entries
from caretaker.evaluate.metrics import summarise
from tests.rigs import models, repos
from tests.rigs.closed_issues import CART, closed, day, edit, said

CONFIG = ".github/caretaker.toml"
OWN_MODEL = 'models.judge.name = "gemini-judge"\nprices.gemini-judge = { input = 0, output = 1000 }\n'


@pytest.fixture
def rows(shop, model):
    change = edit(shop, CART, "times the quantity") | edit(shop, "shop/prices.py", "kept from models")
    fix = repos.commit(shop, change, "Count", day(5))
    return [
        closed(1, fix_commit=fix),
        closed(2, "OUTCOME=intended REPLY=Deliberate", state_reason="not_planned", comments=[said("We mean it.")]),
        closed(3, state_reason="not_planned"),
    ]


def test_it_holds_plans_against_fixes_and_drafts_against_comments(backtest, rows, cli, shop, model):
    repos.write(shop, {CONFIG: 'exclude = ["shop/prices.py"]'})
    model.script("judge", models.finish(answer="different"), models.finish(answer="partly"))
    summary, _ = backtest(rows, "--judge")

    plan, draft = (seen.brief for seen in model.of("judge"))
    assert all(words in plan for words in ("A wrong sum.", "+# times the quantity"))
    assert "kept from models" not in plan
    assert all(words in draft for words in ("Deliberate", "We mean it."))
    assert summary["judge"]["plans"] == {"same": 0, "partly": 0, "different": 1}
    assert summary["judge"]["drafts"] == {"same": 0, "partly": 1, "different": 0}
    assert summary["per_issue"]["calls"] == pytest.approx(model.count / 3)
    shown = cli("backtest", summary["saved"]).out
    assert "Model-judged by gemini-flash-latest" in shown
    assert "acme/shop#1 is different: Scripted." in shown


def test_choosing_its_model_costs_no_triage_and_nothing_is_judged_twice(backtest, rows, shop, model):
    repos.write(shop, {CONFIG: models.PRICES})
    plain, _ = backtest(rows)
    calls = model.count
    repos.write(shop, {CONFIG: OWN_MODEL + models.PRICES})
    for _ in range(2):
        judged, _ = backtest(rows, "--judge")
        assert (model.count, judged["saved"]) == (calls + 2, plain["saved"])
    assert all("/gemini-judge:" in seen.path for seen in model.of("judge"))
    assert judged["per_issue"]["cost"] == pytest.approx(plain["per_issue"]["cost"] + 0.12 / 3, abs=1e-5)
    assert all(entry.events for entry in read_entries(Path(judged["saved"])))


def test_a_saved_run_is_judged_under_the_cap_with_no_clone(backtest, rows, cli, shop, model, env, tmp_path):
    summary, _ = backtest(rows)
    shutil.rmtree(shop)
    calls, command = model.count, ["backtest", summary["saved"], "--judge", "--json"]
    assert "needs prices" in cli(*command, "--max-cost", 1).err
    env["CARETAKER_CONFIG"] = str(repos.write(tmp_path, {"c.toml": OWN_MODEL}) / "c.toml")

    capped = cli(*command, "--max-tokens", round(summary["per_issue"]["tokens"] * 3) + 1)
    assert "1 to go, as the spending cap is reached" in capped.err
    assert cli(*command).lines[0]["judge"]["spent"]["calls"] == model.count - calls == 2
    assert cli(*command, "--fresh").code == 2


def test_a_failure_or_an_outage_loses_nothing(backtest, rows, cli, model):
    model.script("judge", *[models.finish(answer="perhaps")] * 3, models.error(401, name="UNAUTHENTICATED"))
    summary, truths = backtest(rows, "--judge", code=1)
    assert (len(truths), summary["judge"]["failed"]) == (3, 1)
    assert "The judge has 2 to go" in backtest.last.err

    judge = cli("backtest", summary["saved"], "--judge", "--json").lines[0]["judge"]
    assert (judge["failed"], judge["plans"]["same"], judge["drafts"]["same"], judge["spent"]["calls"]) == (0, 1, 1, 5)
    assert len(model.of("quality")) == 3


def test_offline_triage_can_be_judged_but_only_by_a_model(backtest, rows, cli, shop, model, env, tmp_path):
    assert backtest(rows, "--engine", "offline", "--judge")[0]["judge"]["plans"]["same"] == model.count == 1
    del env["GEMINI_API_KEY"]
    ran = cli("backtest", "--issues", tmp_path / "issues.json", "--repo-dir", shop, "--judge")
    assert (ran.code, ran.out) == (2, "")
    assert "needs a model" in ran.err


@pytest.mark.parametrize(("answer", "advice"), [("same", "on"), ("different", "off")])
def test_the_right_file_earns_nothing_if_the_judge_finds_another_cause(backtest, rows, model, answer, advice):
    model.script("judge", models.finish(answer=answer))
    entries = list(read_entries(Path(backtest(rows[:2], "--judge")[0]["saved"])))
    assert summarise(entries * 40)["advice"][0]["advice"] == advice
