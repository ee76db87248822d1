"""What `init` chooses from a project's recent issues."""

import json
import re

import pytest

from caretaker.domain.config import CONFIG_PATH, Config, parse_config
from caretaker.search.labels.trials import LabelTrial
from caretaker.setup.evidence import is_proven
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.github import ACTIONS, MAINTAINER
from tests.rigs.project_labels import TOPICS, past
from tests.rigs.ways import Action

WISH = {"title": "Feature request: add support for dark mode", "body": "It would be nice to have an option for this."}
FAULT = {"title": "The total is wrong", "body": repos.BODY}


@pytest.fixture
def init(cli, shop, tmp_path):
    """Runs it on 300 closed issues, a third of them wishes. `marks` gives each its labels and type."""

    def run(marks):
        rows = (
            {"number": number, "state": "closed", **(FAULT if number % 3 else WISH), **marks(number, not number % 3)}
            for number in range(1, 301)
        )
        (path := tmp_path / "issues.jsonl").write_text("\n".join(map(json.dumps, rows)))
        assert cli("init", "--repo-dir", shop, "--issues", path).code == 0
        text = (shop / CONFIG_PATH).read_text("utf-8")
        return parse_config(text, "it"), text

    return run


def test_labels_that_the_issues_bear_out_are_chosen_with_their_evidence(init, github):
    config, text = init(lambda n, is_wish: {"labels": ["type: feature" if is_wish else "bug", "size/S"]})
    assert (config.labels["feature"], config.kinds["bug"].label) == ("type: feature", "bug")
    assert config.effort_labels == ("size/S",)
    assert 'Of the last 50 issues that triage would give "type: feature", 50 have it.' in text
    assert not config.learned_labels.apply
    assert not github.requests


def test_labels_that_types_have_replaced_are_not_chosen(init):
    def marks(number, is_wish):
        label, name = ("enhancement", "Feature") if is_wish else ("bug", "Bug")
        return {"labels": [label]} if number < 140 else {"type": name}

    config, text = init(marks)
    assert {kind: (each.label, each.type) for kind, each in config.kinds.items()} == {
        "bug": ("", "Bug"),
        "feature": ("", "Feature"),
    }
    assert (config.labels["feature"], config.verdicts["feature"]) == ("", "label")
    assert 'The type "Feature" says what "enhancement" would.' in text


def test_a_name_that_fits_is_not_enough_and_no_unused_default_is_left_on(init):
    rare = {1: ["complexity:low"], 2: ["closed:question"], 3: ["enhancement"], 4: ["src"], 5: ["closed:duplicate"]}
    config, text = init(lambda number, _: {"labels": rare.get(number % 10, [])})
    assert config.all_labels == {"auto-close", "needs-human"}
    assert '"complexity:low" is on 30 of 300 completed issues' in text
    assert '"closed:question" is for closed issues' in text


@pytest.mark.parametrize(("state", "which"), [("closed", "completed"), (None, "recent")])
def test_each_effort_label_needs_uses_of_its_own(init, state, which):
    config, text = init(lambda n, _: {"labels": ["size/L" if n < 3 else "size/S"], "state": state})
    assert config.effort_labels == ("size/S",)
    assert f'"size/L" is on 2 of 300 {which} issues, which is too few' in text


@one_store
def test_a_finding_with_no_label_or_type_goes_to_a_person_once(init, world, cli, action):
    init(lambda *_: {})
    way = Action(world, cli, action)
    bug, wish, question = world.open(), world.github.open("Add a total", "VERDICT=FEATURE"), world.open()
    world.model.script("quality", models.finish(quality="NEEDS_INFO", kind="question"))
    for issue in (question, wish, bug):
        way.tell(issue, delivery := issue.delivery())
        calls = world.model.count
        way.tell(issue, delivery)
        assert world.model.count == calls
    assert (question.labels, wish.labels, bug.labels) == (["needs-human"], ["needs-human"], [])
    assert len(way.ready) == 1


@pytest.mark.parametrize(("right", "picked", "is_on"), [(17, 21, False), (9, 9, False), (10, 10, True), (63, 78, True)])
def test_a_learned_label_needs_more_picks_the_nearer_it_is_to_the_bar(right, picked, is_on):
    assert is_proven(LabelTrial("marks", 99, picked, right, 0.5), Config()) == is_on


@pytest.mark.parametrize("odd", ['"\\\n[verdicts]', "\x7f\x85", "\ud83d", "x" * 60, '{{ 1 }} " # \\ 💩'])
def test_a_name_from_an_export_stays_text(init, odd):
    config, _ = init(lambda n, is_wish: {"labels": [f"{odd}: feature", f"a/{odd}"] * is_wish, "type": f"Bug {odd}"})
    assert config.verdicts["feature"] == ("label" if config.labels["feature"] else "human")
    assert all(odd.encode(errors="replace").decode() in name for name in config.learned_labels.only)


@pytest.mark.parametrize(("login", "chosen"), [(MAINTAINER, {"area:search", "area:themes"}), (ACTIONS, set())])
def test_only_learned_labels_that_are_precise_by_themselves_are_turned_on(cli, github, shop, login, chosen):
    past(github, 300, login)
    for issue in github.issues.values():
        if issue.number % 4 == 0 and "area:printing" in issue.labels:
            issue.set_label("area:printing", False, login=login)
    github.label_names = [*TOPICS, "P1", "P2"]
    github.descriptions = {"P1": 'Drop "everything"\nnow', "P2": "Soon"}
    ran = cli("init", "--repo-dir", shop, "--repository", "acme/shop")
    config = parse_config(text := (shop / CONFIG_PATH).read_text(), "it")
    assert (config.learned_labels.apply, set(config.learned_labels.only)) == (bool(chosen), chosen)
    assert set(re.findall(r"(area:\w+) .* yes", ran.out)) == chosen
    assert not config.label_groups
    assert '# "priority".labels."P2" = "Soon"' in text


@pytest.mark.parametrize("content", [None, "", "[]", "{not json"])
def test_an_export_with_no_issues_writes_nothing(cli, shop, tmp_path, content):
    if content is not None:
        (tmp_path / "issues.json").write_text(content)
    ran = cli("init", "--repo-dir", shop, "--issues", tmp_path / "issues.json")
    assert (ran.code, "issues.json" in ran.err) == (2, True)
    assert not (shop / CONFIG_PATH).exists()
