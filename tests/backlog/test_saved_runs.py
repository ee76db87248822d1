"""The file that a run is saved in."""

import json
import re
import threading

import pytest

from caretaker.backlog.dry_run import Filters
from caretaker.setup.dry_runs import dry_run
from caretaker.setup.inputs import Inputs
from tests.rigs import models, repos
from tests.rigs.processes import eventually


@pytest.fixture
def run(tmp_path):
    return tmp_path / "saved" / "run.jsonl"


@pytest.fixture
def triage(cli, shop, model, run):
    def with_bodies(*bodies):
        return cli("triage", "-", "--repo-dir", shop, "--json", "--save", run, "--concurrency", 1, stdin=rows(*bodies))

    return with_bodies


def rows(*bodies):
    issue = {"repository": "acme/shop", "title": repos.TITLE, "labels": ["bug"] * (not bodies[0])}
    return json.dumps([issue | {"number": n, "body": f"{repos.BODY} {b}"} for n, b in enumerate(bodies, 1)]).encode()


def statuses(run):
    return [
        (entry["issue"]["ref"]["number"], entry["status"]) for entry in map(json.loads, run.read_text().splitlines())
    ]


SPAM, ASK = "VERDICT=SPAM", "VERDICT=NEEDS_INFO"


def test_an_edited_issue_has_one_line_and_a_deleted_one_stays_out(triage, cli, shop, model, run):
    triage(SPAM, SPAM)
    triage(ASK, SPAM)
    assert statuses(run) == [(2, "AUTO_CLOSE"), (1, "NEEDS_INFO")]

    run.write_text(run.read_text().splitlines()[0])
    done = triage(ASK, SPAM, ASK)
    assert "skipped" in done.lines[0]
    assert "Left out 1 issue" in done.err
    assert done.code == 0
    assert (statuses(run), model.count) == ([(2, "AUTO_CLOSE"), (3, "NEEDS_INFO")], 4)

    cli("triage", "-", "--repo-dir", shop, "--save", run, stdin=rows(ASK))
    assert len(statuses(run)) == 3
    assert "Left out" not in triage(ASK, SPAM, ASK).err
    assert [path.name for path in run.parent.iterdir()] == ["run.jsonl"]


def test_a_line_that_was_cut_short_and_a_file_that_was_deleted_are_done_again(triage, model, run):
    triage(SPAM, SPAM)
    run.write_bytes(run.read_bytes()[:-50])
    assert "Left out" not in triage(SPAM, SPAM).err
    assert model.count == 3
    run.unlink()
    assert "Left out" not in triage(SPAM, SPAM).err
    assert model.count == 5


def test_a_line_with_a_bad_field_is_not_taken_for_one_cut_short(triage, run):
    triage(SPAM, SPAM)
    run.write_text(run.read_text().replace('"labels":["auto-close"]', '"labels":"idea"'))
    assert "Line 1 of" in (done := triage(SPAM, SPAM)).err
    assert "bad `labels`" in done.err
    assert done.code == 2


def test_two_runs_on_one_file_pay_once(triage, shop, model, run, tmp_path):
    triage(ASK, SPAM)
    (source := tmp_path / "issues.json").write_bytes(rows(SPAM, ASK))
    remarks, second_waits = [], threading.Event()
    model.script("quality", lambda *_: second_waits.wait(60) and None)

    def work():
        list(dry_run(Inputs(str(source), shop, None, remarks.append), Filters(), run).results(1))

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    eventually(lambda: any("Waiting" in remark for remark in remarks))
    second_waits.set()
    for thread in threads:
        thread.join()
    assert (statuses(run), model.count) == ([(1, "AUTO_CLOSE"), (2, "NEEDS_INFO")], 4)


def test_default_names_say_what_was_run(cli, shop, model, env, tmp_path):
    for _ in range(2):
        cli("triage", "-", "--repo-dir", shop, stdin=rows(SPAM, SPAM))
    cli("backtest", "--issues", "-", "--repo-dir", shop, "--engine", "offline", stdin=rows(""))
    second, first, backtest = sorted((tmp_path / "home" / "runs").iterdir())
    assert re.fullmatch(r"backlog-acme-shop-gemini-flash-latest-\d{4}-\d\d-\d\d", first.stem)
    assert second.stem == f"{first.stem}-2"
    assert re.fullmatch(r"backtest-acme-shop-offline-\w{6}", backtest.stem)

    env["CARETAKER_ACTIONS"] = "file"
    assert cli("apply", first, "--yes").code == 0
    assert not list(tmp_path.rglob("*.lock"))


@pytest.mark.parametrize("command", [["triage"], ["backtest", "--issues"]])
@pytest.mark.parametrize("forgotten", ["GEMINI_API_KEY", "CARETAKER_MODEL", "CARETAKER_ENGINE", "CARETAKER_CONFIG"])
def test_a_forgotten_setting_replaces_no_paid_result(cli, shop, model, env, run, tmp_path, command, forgotten):
    (config := tmp_path / "caretaker.toml").write_text("post_plan = true")
    env.update(CARETAKER_MODEL="gemini-pro-latest", CARETAKER_CONFIG=str(config))
    if forgotten == "CARETAKER_ENGINE":
        env.update(CARETAKER_ENGINE="openai", OPENAI_BASE_URL=f"{model.url}/v1")
    command = [*command, "-", "--repo-dir", shop, "--save", run]
    assert cli(*command, stdin=rows("")).code == 0
    paid, calls = run.read_bytes(), model.count
    del env[forgotten]
    done = cli(*command, stdin=rows(""))
    assert (done.code, run.read_bytes(), model.count) == (2, paid, calls)
    assert f"results, and {forgotten} is not set" in done.err
    assert cli(*command, "--engine", "offline", stdin=rows("")).code == 0
    assert json.loads(run.read_bytes())["result"]["run"]["engine"] == "offline"


def test_a_backtest_with_no_key_does_not_pass_over_its_paid_default_file(cli, shop, model, env, tmp_path):
    command = ["backtest", "--issues", "-", "--repo-dir", shop]
    cli(*command, stdin=rows(""))
    [paid] = (tmp_path / "home" / "runs").iterdir()
    del env["GEMINI_API_KEY"]
    assert f"{paid} holds a model's results" in cli(*command, stdin=rows("")).err
    assert cli(*command, "--engine", "offline", stdin=rows("")).code == 0


def test_a_retry_that_fails_keeps_the_paid_result(triage, model, run):
    triage(SPAM)
    paid = run.read_bytes()
    model.script("quality", models.ended("SAFETY"))
    done = triage(ASK)
    assert (done.code, run.read_bytes()) == (1, paid)
    assert "keeps its earlier result" in done.err
    triage(ASK)
    assert statuses(run) == [(1, "NEEDS_INFO")]


def test_a_forgotten_checkout_or_token_replaces_no_paid_result(cli, github, model, shop, env, run):
    github.roles["quiet"] = "write"
    github.open("Cleanup", "Tidy up. VERDICT=FEATURE", author="quiet")
    repos.write(shop, {".github/caretaker.toml": "post_plan = true"})
    cli("triage", "acme/shop", "--repo-dir", shop, "--save", run)
    paid = run.read_bytes()
    assert "Give that as --repo-dir" in cli("triage", "acme/shop", "--save", run).err
    del env["GITHUB_TOKEN"]
    assert cli("triage", "acme/shop", "--repo-dir", shop, "--save", run).code == 0
    assert run.read_bytes() == paid
