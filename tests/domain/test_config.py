"""`caretaker.toml`, and the two commands that help with setting up."""

import json

import pytest

from caretaker.domain.config import CONFIG_PATH, Config, parse_config
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.github import MAINTAINER
from tests.rigs.models import ended


@pytest.fixture
def triage(cli, shop, model):
    def run(config, words=""):
        repos.write(shop, {CONFIG_PATH: config})
        issue = {"issue_number": 1, "repository": "acme/shop", "title": repos.TITLE, "body": f"{repos.BODY} {words}"}
        return cli("triage", "-", "--repo-dir", shop, "--json", stdin=json.dumps(issue).encode())

    return run


def summary(done):
    payloads = [action.get("payload") for action in done.lines[0]["actions"]]
    return [each.get("labels") or each["commentBody"].split("\n")[0] if each else "ready" for each in payloads]


@pytest.mark.parametrize(
    ("config", "verdict", "actions"),
    [
        ('verdicts.feature = "label"\nlabels.feature = "idea"', "FEATURE", [["idea"]]),
        ('verdicts.spam = "human"\nlabels.needs_human = "look"', "SPAM", [["look"]]),
        ('comments.feature = "Nein, {danke}."\nlabels.auto_close = ""', "FEATURE", ["Nein, {danke}."]),
        ('labels.needs_info = "waiting"', "NEEDS_INFO", ["Which version? (round 1)", ["waiting"]]),
        ('verdicts.needs_info = "human"', "NEEDS_INFO", [["needs-human"]]),
        ('verdicts.ok = "label"', "OK", [["effort/small"]]),
        ('labels.small = "S"\n[areas]\nshop = ["shop/"]\nweb = ["*.ts"]', "OK", [["S", "shop"], "ready"]),
        ('labels.small = "小"\r\n'.encode("utf-16"), "OK", [["小"], "ready"]),
    ],
)
def test_what_each_verdict_does(triage, config, verdict, actions):
    assert summary(triage(config, f"VERDICT={verdict}")) == actions


def test_the_plan_as_a_comment(triage, shop):
    body = triage("post_plan = true").lines[0]["actions"][0]["payload"]["commentBody"]
    assert "hypothesis" in body
    assert "1. Mend the sum." in body
    assert f"https://github.com/acme/shop/blob/{repos.git(shop, 'rev-parse', 'HEAD')}/shop/cart.py#L" in body


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("post_plans = true", "Did you mean `post_plan`?"),
        ('[labels]\nauto-close = "x"', "`labels.auto-close`. Did you mean `auto_close`?"),
        ('guidance.explorer = "x"', "Did you mean `code_explorer`?"),
        ('models.effort.thinkng = "low"', "Did you mean `thinking`?"),
        ('base_url = "https://evil.example"', "unknown key `base_url`"),
        ('[policy]\nallow = "*"', "unknown key `policy`"),
        ('models.effort.name = "../../evil"', "models.effort.name"),
        ('verdicts.spam = "close"', "'auto-close', 'label' or 'human'"),
        ("budgets.seconds = 99999", "1500"),
        ("areas.ui = ['ui\\']", "`areas`"),
        ("version = 99", "newer Caretaker"),
        ("labels = [", "not valid TOML"),
        ('skills = ["../outside.md"]', "outside the repository"),
        ('skills = ["/etc/hostname"]', "outside the repository"),
        ('skills = ["shop/cart.py"]', "must open with YAML"),
    ],
)
def test_a_bad_config_is_explained(triage, model, config, named):
    done = triage(config)
    assert done.code == 2
    assert named in done.err
    assert model.count == 0


def test_the_operators_config_replaces_the_checkouts(triage, env, tmp_path):
    repos.write(
        tmp_path,
        {"mine.toml": 'skills = ["s.md"]\nlabels.small = "mine"', "s.md": "---\nname: s\ndescription: d\n---\n"},
    )
    env["CARETAKER_CONFIG"] = str(tmp_path / "mine.toml")
    assert summary(triage("nonsense")) == [["mine"], "ready"]


@one_store
def test_a_broken_config_pauses_and_a_failure_uses_the_configured_label(world, shop):
    issue = world.open()
    repos.write(shop, {CONFIG_PATH: "nonsense"})
    assert not world.run(issue)
    assert world.record(issue).triage_attempts == 0

    repos.write(shop, {CONFIG_PATH: 'labels.needs_human = "look"'})
    world.wait(31)
    world.model.script("quality", *[ended("SAFETY")] * 2)
    assert [world.resume(issue), world.resume(issue)] == [False, True]
    assert issue.labels == ["look"]


def test_init_leaves_what_it_cannot_check_commented_out(cli, github, shop):
    repos.write(shop, {f"packages/{name}/index.ts": "" for name in ("cli", "core")})
    repos.git(shop, "remote", "add", "origin", "https://github.com/acme/shop")
    github.label_names = ["not a feature", "type: feature ✨", "size/S", "Status: Needs Info", 'area: "cli"']
    assert cli("init", "--repo-dir", shop).code == 0
    text = (shop / CONFIG_PATH).read_text()
    config = parse_config(text, "it")
    assert (config.labels, config.areas) == (Config().labels, {})
    assert config.verdicts["feature"] == "label"

    uncommented = "\n".join(line.removeprefix("# ") if " = " in line else line for line in text.splitlines())
    offered = parse_config(uncommented, "it")
    assert [offered.labels[key] for key in ("feature", "small", "needs_info")] == github.label_names[1:4]
    assert (offered.areas["area/core"], offered.areas['area: "cli"']) == (["/packages/core/"], ["/packages/cli/"])
    assert cli("init", "--repo-dir", shop).code == 2
    assert (shop / CONFIG_PATH).read_text() == text


def test_doctor_passes_a_sound_set_up_and_names_each_cure(cli, env, world, shop):
    world.github.label_names = ["effort/small"]
    sound = cli("doctor")
    assert sound.code == 0
    assert "gemini-flash-latest answered" in sound.out
    assert "Missing: auto-close" in sound.out

    world.github.roles[MAINTAINER] = "read"
    repos.write(shop, {CONFIG_PATH: "post_plans = true"})
    env.update(GEMINI_API_KEY="wrong-key", **({"EGRESS_TOPIC_ID": "absent"} if "PROJECT_ID" in env else {}))
    sick = cli("doctor")
    cures = ["Check GEMINI_API_KEY", "the triage role", "Did you mean", *["Create it"] * ("PROJECT_ID" in env)]
    assert sick.code == 1
    assert all(cure in sick.out for cure in cures)
    assert f"{len(cures)} problems" in sick.out


def test_a_pasted_no_break_space_makes_no_twin_of_a_label():
    assert parse_config('labels.small = "good\u00a0first issue"', "it").labels["small"] == "good first issue"
