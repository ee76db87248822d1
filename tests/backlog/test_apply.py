"""`apply` sends what the report shows, as a maintainer's decisions and today's config leave it."""

import json
import re
from pathlib import Path

import pytest

from caretaker.backlog.saved_run import read_entries
from caretaker.setup.dry_runs import proposer
from caretaker.setup.wiring import Wiring
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import refusal, said

pytestmark = one_store
CONFIG = ".github/caretaker.toml"
RELEASED = Path(__file__).parents[1] / "formats" / "1" / "run.jsonl"


@pytest.fixture
def apply(cli, run_file, tmp_path):
    def with_decisions(decisions=None, encoding="utf-8"):
        text = decisions if isinstance(decisions, str) else json.dumps(decisions)
        (path := tmp_path / "decisions.json").write_text(text, encoding)
        return cli("apply", run_file, "--yes", *(() if decisions is None else ("--decisions", path)))

    return with_decisions


@pytest.fixture
def page(cli, run_file, tmp_path):
    def write():
        assert cli("report", run_file, "-o", tmp_path / "page.html").code == 0
        return (tmp_path / "page.html").read_text()

    return write


def test_decisions_written_by_hand(world, saved_backlog, apply):
    issues = saved_backlog("", "VERDICT=FEATURE", "", "", "VERDICT=SPAM", "VERDICT=FEATURE", "OUTCOME=suspected", "")
    skipped, handed, relabelled, asked, reworded, spared, held, unlisted = issues
    done = apply(
        {
            "acme/shop#1": {"skip": True},
            "ACME/Shop#2": {"verdict": "NEEDS_HUMAN"},
            "https://github.com/acme/shop/issues/3": {"labels": ["area:\u00a0cart", "effort/large"]},
            "acme/shop#4": {"verdict": "needs_info", "labels": ["cart"]},
            "acme/shop#5": {"verdict": "AUTO_CLOSE", "comment": "Please ask @ann in the forum."},
            "acme/shop#6": {"labels": ["idea"], "comment": ""},
        },
        "utf-16",
    )
    assert done.code == 0
    assert "2 ready events, and 1 held back" in done.out
    assert "7 applied, 1 skipped" in done.out
    assert (skipped.labels, world.record(skipped)) == ([], None)
    assert (handed.labels, said(handed), world.record(handed).status) == (["needs-human"], [], "NEEDS_HUMAN")
    assert relabelled.labels == ["effort/large", "area: cart"]
    assert (reworded.labels, said(reworded)) == (["auto-close"], ["Please ask @ann in the forum."])
    assert (spared.labels, said(spared), world.record(spared).status) == (["idea"], [], "LABELED")
    assert held.labels == unlisted.labels == ["effort/small"]
    assert sorted(event["github_metadata"]["issue_number"] for event in world.ready_events()) == [3, 8]

    assert "steps that show the problem" in said(asked)[0]
    assert world.record(asked).workable_spec == {}
    asked.say("Here they are.")
    world.reset(asked)
    assert world.run(asked)
    assert asked.labels == ["cart", "effort/small"]


def test_bad_decisions_send_nothing(world, saved_backlog, apply):
    saved_backlog("VERDICT=FEATURE", "")
    for decisions, words in [
        ("", "not valid JSON"),
        ([], "one JSON object"),
        ({"acme/shop#9": {"skip": True}}, "no such issue"),
        ({"acme/shop#1": "skip"}, "a decision is a JSON object"),
        ({"acme/shop#1": {"skp": True}}, "unknown key `skp`"),
        ({"acme/shop#1": {"skip": "false"}}, "`skip`"),
        ({"acme/shop#1": {"labels": "bug"}}, "`labels`"),
        ({"acme/shop#1": {"labels": ["x" * 51]}}, "50 characters"),
        ({"acme/shop#1": {"labels": ["bug\ncart"]}}, "control character"),
        ({"acme/shop#1": {"comment": "x" * 70_000}}, "`comment`"),
        ({"acme/shop#1": {"version": 2}}, "newer Caretaker"),
        ({"acme/shop#1": {}, "Acme/shop#1": {"skip": True}}, "twice"),
        ('{"acme/shop#1": {"skip": true}, "acme/shop#1": {}}', "twice"),
        ({"acme/shop#1": {"verdict": "OK"}}, "wrote no plan"),
        ({"acme/shop#2": {"verdict": "DUPLICATE"}}, "no open original"),
        ({"acme/shop#2": {"verdict": "AUTO_CLOSE"}}, "Choose from NEEDS_HUMAN, OK"),
        ({"acme/shop#1": {"shown": "other-text"}}, "text has changed since the decision"),
    ]:
        done = apply(decisions)
        assert done.code == 2, decisions
        assert words in done.err, decisions
    assert world.github.writes == []


@pytest.mark.parametrize("part", ["run", "workable_spec", "triage_metadata"])
def test_a_line_that_lacks_part_of_its_result_is_named(world, cli, saved_backlog, run_file, tmp_path, part):
    saved_backlog("")
    line = json.loads(run_file.read_text())
    del line["result"][part]
    run_file.write_text(json.dumps(line) + "\n")
    for command in (
        ["brief", "acme/shop#1", "--run"],
        ["report", "-o", tmp_path / "o"],
        ["triage", "acme/shop", "--save"],
    ):
        assert f"Line 1 of {run_file} has a bad `result.{part}`" in cli(*command, run_file).err


def test_a_line_that_contradicts_itself_is_refused(world, cli, saved_backlog, apply, page, run_file):
    [issue] = saved_backlog("VERDICT=FEATURE")
    saved = run_file.read_text()
    for line, old, new in [
        (saved, '"quality":"FEATURE"', '"quality":"OK"'),
        (saved, '"quality":"FEATURE"', '"quality":"NEEDS_HUMAN"'),
        (saved, '"confident":true,', ""),
        (saved, '"status":"AUTO_CLOSE"', '"status":"NEEDS_HUMAN"'),
        (RELEASED.read_text(), '"quality": "FEATURE"', '"quality": "NEEDS_INFO"'),
        (saved, '"labels":["auto-close"]', '"labels":["idea"]'),
    ]:
        run_file.write_text(line.replace(old, new))
        done = apply()
        assert done.code == 2, new
        assert "contradicts itself" in done.err, new
        assert "contradicts itself" in page(), new
    assert apply({"acme/shop#1": {"skip": True}}).code == 0
    assert world.github.writes == []
    assert cli("triage", "acme/shop", "--save", run_file).code == apply().code == 0
    assert issue.labels == ["auto-close"]


@pytest.mark.parametrize("place", ["checkout", "operator", "github"])
def test_the_page_and_apply_both_follow_a_changed_config(world, saved_backlog, apply, page, env, shop, tmp_path, place):
    folder = tmp_path if place == "operator" else shop
    repos.commit(shop, {CONFIG: 'kinds.feature.label = "old"'})
    if place == "operator":
        env["CARETAKER_CONFIG"] = str(repos.write(folder, {CONFIG: 'kinds.feature.label = "old"'}) / CONFIG)
    if place == "github":
        del env["TARGET_CWD"]
    [issue] = saved_backlog("VERDICT=FEATURE")
    env.pop("CARETAKER_CONFIG", None)
    env.pop("TARGET_CWD", None)
    assert 'Add <bdi class="tag">auto-close</bdi><bdi class="tag">old</bdi>' in page()
    assert "config has changed" not in page()

    repos.write(folder, {CONFIG: 'verdicts.feature = "label"'})
    assert 'Add <bdi class="tag">enhancement</bdi>' in page()
    assert "config has changed" in page()
    assert "config has changed" in apply().out
    assert (issue.labels, issue.comments) == (["enhancement"], [])


def test_a_run_of_the_first_release_takes_decisions(world, apply, run_file):
    issue = world.github.open("Gift cards", "Please add gift cards. VERDICT=FEATURE", number=2)
    run_file.write_bytes(RELEASED.read_bytes())
    assert apply({"acme/shop#2": {"verdict": "QUESTION"}}).code == 0
    assert (issue.labels, issue.comments) == (["question"], [])


def test_what_went_to_the_outbox_can_then_be_posted_once(world, saved_backlog, apply, env, outbox):
    world.model.script("quality", models.finish(duplicate_of=1))
    bug, feature, asked, duplicate = saved_backlog("", "VERDICT=FEATURE", "VERDICT=NEEDS_INFO", "")
    env["CARETAKER_ACTIONS"] = "file"
    assert "4 applied" in apply().out
    assert "CARETAKER_ACTIONS=github posts it" in apply().out
    written = outbox()

    env["CARETAKER_ACTIONS"] = "github"
    assert "now sent: 4 issues" in apply({"acme/shop#2": {"verdict": "NEEDS_HUMAN"}}).out
    assert (bug.labels, feature.labels, duplicate.labels) == (["effort/small"], ["needs-human"], ["duplicate"])
    assert "4 skipped" in apply().out
    assert outbox() == written
    assert asked.bot_comments[0] in [each.get("payload", {}).get("commentBody") for each in written]
    assert [len(issue.comments) for issue in (bug, feature, asked, duplicate)] == [0, 0, 1, 1]


@pytest.mark.parametrize("status", [403, 502])
def test_the_newest_decision_replaces_whatever_is_unsent(world, cli, saved_backlog, apply, status):
    changed, skipped, same, half_sent = saved_backlog(*["VERDICT=FEATURE"] * 4)
    world.github.fault("POST", r"/[123]/comments|/4/labels", refusal(status), times=4)
    assert "4 not delivered" in apply().out
    newest = {
        "acme/shop#1": {"verdict": "QUESTION"},
        "acme/shop#2": {"skip": True},
        "acme/shop#4": {"comment": "Reworded.", "labels": ["auto-close", "idea"]},
    }
    assert "3 applied, 1 skipped" in apply(newest).out
    cli("sweep", "--now")
    assert (changed.labels, said(changed)) == (["question"], [])
    assert (skipped.labels, said(skipped)) == ([], [])
    assert (same.labels, len(said(same))) == (["auto-close"], 1)
    assert (half_sent.labels, said(half_sent)) == (["auto-close", "idea"], ["Reworded."])
    assert "1 applied" in apply(newest | {"acme/shop#2": {}}).out
    assert (skipped.labels, len(said(skipped))) == (["auto-close"], 1)


def test_a_rehearsal_leaves_every_decision_open(world, saved_backlog, apply, env):
    [issue] = saved_backlog("VERDICT=FEATURE")
    env["CARETAKER_ACTIONS"] = "file"
    for verdict in ("LEFT_ALONE", "SPAM", "LEFT_ALONE"):
        assert "1 applied" in apply({"acme/shop#1": {"verdict": verdict}}).out
    env["CARETAKER_ACTIONS"] = "github"
    assert "1 applied" in apply({"acme/shop#1": {"verdict": "QUESTION"}}).out
    assert issue.labels == ["question"]


def test_what_cannot_be_set_is_said_beside_its_issue(world, saved_backlog, apply):
    once_removed, locked = world.open("VERDICT=FEATURE"), world.open("VERDICT=FEATURE", locked=True)
    once_removed.set_label("auto-close")
    once_removed.set_label("auto-close", False)
    saved_backlog()
    done = apply().out
    assert re.search(r"#1: applied.*`auto-close` was not set, because somebody once took it off", done)
    assert "#2: skipped. The issue is locked." in done
    assert once_removed.labels == locked.labels == []


def test_triage_brings_up_to_date_what_apply_skipped_and_pays_only_for_what_was_sorted(
    world, saved_backlog, apply, page
):
    touched, sorted_since, applied = saved_backlog("VERDICT=SPAM", "VERDICT=SPAM", "VERDICT=FEATURE")
    sorted_since.set_label("bug")
    touched.updated_at = sorted_since.updated_at = "2099-01-01T00:00:00Z"
    assert "1 applied" in apply().out
    assert applied.labels == ["auto-close"]
    calls = world.model.count
    saved_backlog()
    assert world.model.count == calls + 1
    assert page().count("What the model was told") == 3
    assert "2 applied, 1 skipped" in apply().out
    assert (touched.labels, sorted_since.labels) == (["auto-close"], ["bug", "needs-human"])


def as_shown(run_file):
    """The decisions that accept it all, with the stamps that an earlier release's page put in its download."""
    proposals = proposer(Wiring()).proposals(list(read_entries(run_file)))
    return {str(each.entry.issue.ref): {"shown": each.stamp(each.plan)} for each in proposals}


@pytest.mark.parametrize("set_for", ["triage", "report", "apply", "nothing, as the cause is only suspected"])
def test_a_plan_that_needs_approval_is_held_until_it_is_approved(
    world, cli, saved_backlog, apply, page, run_file, env, set_for
):
    def during(step):
        env["CARETAKER_APPROVAL"] = "always" if set_for == step else "never"

    during("triage")
    [issue] = saved_backlog("OUTCOME=suspected" * ("suspected" in set_for))
    during("report")
    written, decisions = page(), as_shown(run_file)
    assert ("The plan waits for approval" in written) == (set_for != "apply")
    assert "config has changed" not in written
    during("apply")
    if set_for == "report":
        assert "What would be sent has changed" in apply(decisions).err
        during("report")
    assert "0 ready events, and 1 held back" in apply(decisions).out
    assert (issue.labels, world.ready_events()) == (["effort/small"], [])
    assert cli("approve", "acme/shop#1").code == 0
    assert world.ready_events()[0]["approved_by"] == "maintainer"


def test_only_a_maintainers_plan_starts_an_agent_unasked(world, cli, saved_backlog, apply, env, shop):
    repos.write(shop, {".github/workflows/fix.yml": WORKFLOW})
    world.open(author="maintainer", association="OWNER")
    saved_backlog("")
    env["CARETAKER_HANDOFF"], dispatches = "fix.yml", world.github.agents.dispatches
    done = apply()
    assert "1 ready event, and 1 held back" in done.out
    assert "Ready events go to fix.yml, at most 20 a day" in done.out
    assert len(dispatches) == 1
    assert cli("approve", "acme/shop#2").code == 0
    assert len(dispatches) == 2


def test_the_ready_event_is_the_one_that_live_triage_sends(world, saved_backlog, apply, env):
    issue = world.github.open(f"{repos.TITLE} with {env['GITHUB_WEBHOOK_SECRET']} “é”", repos.BODY)
    saved_backlog()
    assert apply().code == 0
    live = world.github.open(issue.title, issue.body)
    world.run(live)
    applied, sent = world.ready_events()
    assert applied["title"] == sent["title"] != issue.title
    assert applied.keys() == sent.keys()
    assert (applied["url"], sent["url"]) == (issue.json["html_url"], live.json["html_url"])


def export(*issues):
    fields = ("number", "title", "body", "html_url", "user")
    return json.dumps([{name: issue.json[name] for name in fields} for issue in issues]).encode()


def test_issues_of_no_known_repository_are_not_sent_to_github(world, cli, apply, run_file):
    rows = json.dumps([{"number": 1, "title": repos.TITLE, "body": "VERDICT=SPAM"}]).encode()
    assert cli("triage", "-", "--save", run_file, stdin=rows).code == 0
    assert (done := apply()).code == 2
    assert "which repository" in done.err
    assert world.github.writes == []


def test_an_export_without_comments_gets_them_from_github(world, cli, apply, run_file):
    (issue := world.open("VERDICT=NEEDS_INFO")).say("VERDICT=OK")
    assert cli("triage", "-", "--save", run_file, stdin=export(issue)).code == apply().code == 0
    assert issue.labels == ["effort/small"]


def test_replies_that_could_not_be_read_stop_only_what_would_speak(world, cli, apply, run_file, env):
    bug, feature, later = issues = [world.open(words) for words in ("", "VERDICT=FEATURE", "")]
    for issue in (bug, feature):
        issue.say("It still happens.")
    token = env.pop("GITHUB_TOKEN")
    assert "No replies were read for 3 issues" in cli("triage", "-", "--save", run_file, stdin=export(*issues)).err
    later.say("Never mind.")["updated_at"] = "2099-01-01T00:00:00Z"
    env["GITHUB_TOKEN"] = token
    assert "Run triage again" in apply().out
    assert [issue.labels for issue in issues] == [["effort/small"], [], []]
    assert cli("triage", "-", "--save", run_file, stdin=export(*issues)).code == apply().code == 0
    assert feature.labels == ["auto-close"]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_token_that_cannot_see_the_repository_fails_no_row(world, cli, status):
    (issue := world.open()).say("It began with 1.4.")
    world.github.fault("GET", "^/repos/", refusal(status), times=50)
    done = cli("triage", "-", "--json", stdin=json.dumps([issue.json, world.open().json]).encode())
    assert done.code == 0
    assert [line["triage_metadata"]["quality"] for line in done.lines] == ["OK", "OK"]
