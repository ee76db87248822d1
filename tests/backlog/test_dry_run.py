"""`caretaker triage` and `apply`, and the same triage through the Python interfaces."""

import json
import re
import signal
import subprocess
import threading

import pytest

import caretaker
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.github import refusal
from tests.rigs.processes import CARETAKER, eventually
from tests.rigs.repos import BODY, TITLE, git
from triage_orchestrator import process_issue_triage
from utils.validator import validate_triage_result

ISSUE = {"issue_number": 7, "repository": "acme/shop", "title": TITLE, "body": BODY}


def as_input(*issues):
    return "\n".join(json.dumps(ISSUE | issue) for issue in issues).encode()


def test_without_a_key_it_falls_back_to_leads_and_stores_nothing(cli, shop, tmp_path):
    done = cli("triage", "-", "--repo-dir", shop, "--json", stdin=as_input({}))
    [result] = done.lines
    validate_triage_result(result)
    spec = result["workable_spec"]
    assert "offline engine" in done.err
    assert spec["summary"]["root_cause"].startswith("Not determined")
    assert spec["implementation_plan"]["files_to_modify"][0] == "shop/cart.py"
    assert (spec["testing_strategy"]["test_file"], spec["testing_strategy"]["framework"]) == (
        "tests/test_cart.py",
        "pytest",
    )
    for evidence in result["exploration"]["evidence"]:
        assert evidence["quote"] in (shop / evidence["path"]).read_text().splitlines()[evidence["line"] - 1]
    assert (result["actions"], result["held"]) == ([], "The cause is only suspected.")
    assert [path.name for path in (tmp_path / "home").iterdir()] == ["index"]
    assert cli("triage", "-", "--repo-dir", shop, "--engine", "gemini", stdin=as_input({})).code == 2


def test_a_person_reads_plain_words_and_a_held_plan_ends_with_its_reason(cli, shop):
    one = cli("triage", "-", "--repo-dir", shop, stdin=as_input({})).out
    assert "Finding: Real bug" in one
    assert "The plan is held" in one
    assert "None." not in one
    both = cli("triage", "-", "--repo-dir", shop, stdin=as_input({}, {"issue_number": 8}))
    assert "Real bug" in both.out
    assert "2 issues: Real bug (2)." in both.err


def test_the_offline_engine_never_closes_on_advice(cli, shop):
    wish = {
        "title": "Feature request: add dark mode",
        "body": "It would be great if you could add support for a dark theme.",
    }
    [result] = cli("triage", "-", "--repo-dir", shop, "--json", stdin=as_input(wish)).lines
    assert result["triage_metadata"]["quality"] == "FEATURE"
    assert [action["payload"]["labels"] for action in result["actions"]] == [["needs-human"]]


def test_a_person_sees_the_stages_and_the_plan_as_plain_text(cli, shop, model):
    model.script("quality", models.finish(reasoning="[bold]Real[/] \x1b[2Jbug"))
    model.script("code_explorer", models.call("view_file", path="shop/cart.py"))
    done = cli("triage", "-", "--repo-dir", shop, stdin=as_input({}))
    assert "Exploring the code" in done.err
    assert "view_file shop/cart.py" in done.err
    assert "[bold]Real[/] [2Jbug" in done.out
    assert "1. Mend the sum." in done.out
    assert "label effort/small" in done.out


def test_ctrl_c_ends_at_once_without_a_traceback(env, shop, model, tmp_path):
    hang = threading.Event()
    model.script("quality", lambda *_: hang.wait(60) and None)
    (source := tmp_path / "issue.json").write_bytes(as_input({}))
    with subprocess.Popen(
        [*CARETAKER, "triage", source, "--repo-dir", shop], stderr=subprocess.PIPE, text=True
    ) as process:
        eventually(lambda: model.count)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]
        assert process.returncode == 130
    hang.set()


def test_a_backlog_keeps_its_order_survives_a_failure_and_resumes(cli, shop, model, tmp_path):
    verdicts = ["OK", "SPAM", "FEATURE", "NEEDS_INFO", "OK"]
    issues = as_input(*({"issue_number": n, "body": f"{BODY} VERDICT={v}"} for n, v in enumerate(verdicts, 1)))
    command = ["triage", "-", "--repo-dir", shop, "--json", "--save", tmp_path / "run.jsonl"]
    model.script("effort", models.ended("SAFETY"))
    first = cli(*command, stdin=issues)
    assert first.code == 1
    assert sum("error" in line for line in first.lines) == 1

    with open(tmp_path / "run.jsonl", "a") as saved:
        saved.write('{"version":1,"issue":{"ref')
    calls, second = model.count, cli(*command, stdin=issues)
    assert [line["triage_metadata"]["quality"] for line in second.lines] == verdicts
    assert model.count == calls + 4


def test_a_backlog_is_applied_only_when_confirmed_and_only_where_nothing_changed(world, cli, tmp_path):
    plain, feature, edited, closed, labelled = (world.open(words) for words in ("", "VERDICT=FEATURE", "", "", ""))
    plain.say("It began with 1.4.")
    labelled.set_label("bug")
    run = tmp_path / "run.jsonl"
    assert cli("triage", "acme/shop", "--unlabelled", "--save", run).out.count("\n") == 4
    assert any("It began with 1.4." in seen.brief for seen in world.model.seen)
    assert cli("apply", run).code == 2
    assert world.github.writes == []
    assert world.records.recent(1) == []

    edited.edit("Never mind")
    closed.state, calls = "closed", world.model.count
    world.github.fault("POST", "/labels$", refusal(429, retry_after="1"))
    assert "2 applied" in cli("apply", run, "--yes").out
    assert [issue.labels for issue in (plain, feature, edited, closed)] == [["effort/small"], ["auto-close"], [], []]
    assert "4 skipped" in cli("apply", run, "--yes").out
    assert (len(feature.comments), len(world.ready_events()), world.model.count) == (1, 1, calls)


@one_store
def test_filters(world, cli):
    world.open(created_at="2020-01-01T00:00:00Z").set_label("Bug")
    world.open().set_label("Bug")
    world.open()
    for flags, numbers in [(["--label", "bug"], "21"), (["--since", "2021-01-01"], "32"), (["--limit", "1"], "3")]:
        lines = cli("triage", "acme/shop", "--json", *flags).lines
        assert "".join(line["workable_spec"]["issue_id"][-1] for line in lines) == numbers


def test_similar_from_an_export_and_from_the_cache(cli, github, tmp_path):
    github.page_size = 2
    github.open("The logo is blurred", "It looks bad on a large screen.")
    original, _, _later = github.open(TITLE, BODY, state="closed"), github.open(TITLE, BODY), github.open(TITLE, BODY)
    (export := tmp_path / "issues.json").write_text(json.dumps([issue.json for issue in github.issues.values()]))
    for flags in ([], ["--issues", export]):
        [found] = cli("similar", "acme/shop#3", "--json", *flags).lines
        assert found["similar"][0]["number"] == 2
        assert all(each["number"] < 3 for each in found["similar"])
    assert "perhaps a regression" in (shown := cli("similar", "acme/shop#3").out)
    assert "logo" not in shown

    original.title = "Renamed: " + TITLE
    assert "Renamed" in cli("similar", "acme/shop#3").out


def test_the_python_interfaces(shop, model):
    events = []
    result = caretaker.triage_issue(ISSUE, shop, on_event=events.append)
    stages = [event.stage for event in events if isinstance(event, caretaker.StageFinished)]
    assert stages == ["quality", "code_explorer", "effort", "spec_generator"]
    assert result["run"]["model_calls"] == 4
    with pytest.raises(caretaker.CaretakerError, match="owner/repo"):
        caretaker.triage_issue({}, shop)

    succeeded, text = process_issue_triage(ISSUE, str(shop))
    assert succeeded
    assert json.loads(text)["workable_spec"] == result["workable_spec"]
    assert process_issue_triage(ISSUE, "/no/such/folder") == (
        False,
        "/no/such/folder is not a folder. Name the root of a checkout.",
    )


def test_the_validator(shop):
    validate_triage_result({"triage_metadata": {"quality": "SPAM"}})
    validate_triage_result(blank := {"triage_metadata": {"quality": "NEEDS_INFO", "comment": " "}})
    assert "steps" in blank["triage_metadata"]["comment"]

    validate_triage_result(quiet := {"triage_metadata": {"quality": "NEEDS_INFO", "comment": "", "sensitive": True}})
    assert quiet["triage_metadata"]["comment"] == ""

    good = caretaker.triage_issue(ISSUE, shop, engine="offline")
    bad = [None, {}, {"triage_metadata": {"quality": "FINE"}}, good | {"triage_metadata": {"quality": "OK"}}]
    bad += [good | {"workable_spec": good["workable_spec"] | {field: []}} for field in good["workable_spec"]]
    for data in bad:
        with pytest.raises(ValueError, match="not valid"):
            validate_triage_result(data)


def test_a_saved_answer_is_not_passed_off_as_another_engines(cli, shop, model, tmp_path):
    for engine in ("offline", "gemini"):
        flags = ["--repo-dir", shop, "--json", "--engine", engine, "--save", tmp_path / "run.jsonl"]
        assert cli("triage", "-", *flags, stdin=as_input({})).lines[0]["run"]["engine"] == engine


@one_store
def test_an_export_gets_its_threads_and_one_wrong_repository_stops_nothing(world, cli, env, tmp_path):
    del env["TARGET_CWD"]
    replied, leaked = world.open("VERDICT=NEEDS_INFO"), world.open("ghp_" + "a1B2c3" * 6)
    replied.say("VERDICT=OK")
    export = json.dumps([replied.json, ISSUE | {"repository": "acme/shpo"}, leaked.json]).encode()
    done = cli("triage", "-", "--save", tmp_path / "run.jsonl", stdin=export)
    assert done.code == 1
    assert "row 2: Cannot fetch" in done.err
    assert "2 applied" in cli("apply", tmp_path / "run.jsonl", "--yes").out
    assert (replied.labels, leaked.labels) == (["effort/small"], ["needs-human"])


def test_an_empty_or_unrelated_checkout_is_pointed_out(cli, shop, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    git(shop, "remote", "add", "origin", "https://github.com/acme/other")
    git(shop, "remote", "add", "upstream", "/mirrors/acme/shop")
    for command in ("triage", "locate"):
        done = cli(command, "-", "--repo-dir", empty, stdin=as_input({}))
        assert done.code == 2
        assert "no readable files" in done.err
        assert "a clone of acme/other" in cli(command, "-", "--repo-dir", shop, stdin=as_input({})).err


def test_locate_takes_a_bare_number_prints_lines_and_leaves_excluded_paths_out(cli, github, shop, monkeypatch):
    repos.write(shop, {"old/cart.py": (shop / "shop/cart.py").read_text()})
    monkeypatch.chdir(shop)
    github.open(repos.TITLE, repos.BODY)
    ran = cli("locate", "1")
    assert ran.code == 2
    assert "owner/repo#42" in ran.err
    repos.git(shop, "remote", "add", "origin", "https://github.com/acme/shop")
    assert re.search(r" old/cart\.py:\d+ ", cli("locate", "1").out)

    repos.write(shop, {".github/caretaker.toml": 'exclude = ["/old/"]'})
    shown = cli("locate", "#1").out
    assert re.search(r"1\. shop/cart\.py:\d+ ", shown)
    assert "old/" not in shown
    assert "old/" not in cli("triage", "1", "--engine", "offline", "--json").out


def test_a_backlog_knows_a_member_whose_membership_is_private(cli, github, model, shop):
    github.roles["quiet"] = "write"
    github.open("Cleanup", "Tidy up. VERDICT=FEATURE", author="quiet")
    (line,) = cli("triage", "acme/shop", "--repo-dir", shop, "--json").lines
    assert "auto-close" not in str(line["actions"])
