"""Conversations that a release began are carried on. Each wrote its own samples: 2f81db6 those in `1/`."""

import itertools
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.conftest import one_store
from tests.rigs import models
from tests.rigs.github import said
from tests.rigs.inbox import Headless
from tests.rigs.steps import HUMAN, SMALL, command, maintainer, removes, reopens, reporter, stranger
from tests.rigs.ways import Action, Serve

VERSION_1 = ("1", "1-b302ebf")
RELEASES = (*VERSION_1, "2")
TRIAGED, NEEDS_INFO, AUTO_CLOSE, DUPLICATE, CLOSED, HELD_WITH_A_PASSWORD = range(6)


def load(world, release, by, which):
    """Moved into the past, so that what follows is later whatever the clock says."""
    lines = (Path(__file__).parent / release / "conversations.jsonl").read_text("utf-8").splitlines()
    saved = [each for line in lines if (each := json.loads(re.sub(r'"\d{4}-', '"2020-', line)))["by"] == by]
    for place, reactions in (item for each in saved for item in each.get("reactions", {}).items()):
        world.github.reactions[int(place) if place.isdecimal() else place] = reactions
    world.github.ids = itertools.count(5000)
    issues = [world.github.open(**each["issue"]) for each in saved]
    for each in (each for each in saved if "record" in each):
        key = each["record"]["caretaker"]["key"]
        assert world.records._store.create(f"github_acme_shop_{each['issue']['number']}", each["record"], key)
    return issues[which]


CASES = {
    "triaged": (TRIAGED, [stranger("+1"), reporter("Thanks")], SMALL, 0, 0),
    "answered": (NEEDS_INFO, [stranger("+1"), reporter("VERDICT=OK")], SMALL, 1, 1),
    "held": (NEEDS_INFO, [reporter("Soon")], [], 1, 0),
    "objected to": (AUTO_CLOSE, [stranger("+1"), reporter("No!")], HUMAN, 1, 0),
    "overruled": (AUTO_CLOSE, [removes("auto-close"), reporter("Thanks")], [], 1, 0),
    "triaged again": (AUTO_CLOSE, [command], ["auto-close"], 1, 0),
    "no duplicate": (DUPLICATE, [reporter("Mine differs.")], HUMAN, 1, 0),
    "doubted": (DUPLICATE, [removes("duplicate"), command], SMALL, 1, 1),
}


def carry_on(world, way, issue, steps):
    for step in steps:
        way.tell(issue, step(issue))
    return issue.labels, len(issue.bot_comments), len(way.ready)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("world", "by", "way"),
    [("sqlite", "server", Serve), ("firestore", "server", Serve), ("sqlite", "action", Action)],
    indirect=["world"],
)
def test_a_conversation_is_carried_on(world, cli, action, release, by, way, case):
    which, steps, *expected = CASES[case]
    again = {"held": {"comment": "Which version? (round 1)"}, "doubted": {"duplicate_of": 1}}
    world.model.script("quality", models.finish(**again.get(case, {})))
    assert list(carry_on(world, way(world, cli, action), load(world, release, by, which), steps)) == expected


@pytest.mark.parametrize(("by", "way"), [("server", Serve), ("action", Action)])
@one_store
def test_a_held_plan_can_be_approved_though_its_report_is_now_masked(world, cli, action, by, way):
    issue = load(world, "1-b302ebf", by, HELD_WITH_A_PASSWORD)
    assert carry_on(world, way(world, cli, action), issue, [maintainer("/caretaker approve")]) == (SMALL, 1, 1)
    assert world.model.count == 0


def test_a_password_that_was_stored_is_not_shown_and_goes_at_the_next_write(world, cli):
    issue = load(world, "1-b302ebf", "server", HELD_WITH_A_PASSWORD)
    assert "hunter2" not in cli("status", f"acme/shop#{issue.number}", "--json").out
    assert cli("approve", f"acme/shop#{issue.number}").code == 0
    stored = world.records._store.find(world.ref(issue)).document
    assert (stored["caretaker"]["version"], "hunter2" in str(stored)) == (2, False)


@pytest.mark.parametrize("release", RELEASES)
def test_what_it_dropped_on_a_closed_issue_is_delivered(world, cli, action, release):
    issue = load(world, release, "server", CLOSED)
    assert carry_on(world, Serve(world, cli, action), issue, [reopens()]) == (SMALL, 0, 1)
    assert world.model.count == 0


@one_store
@pytest.mark.parametrize("release", VERSION_1)
@pytest.mark.parametrize(
    ("error", "group"),
    [
        ("The reporter answered the auto-close notice.", "Objections"),
        ("The issue was reopened after the verdict AUTO_CLOSE.", "Objections"),
        ("The engine is not sure.", "Decisions to make"),
    ],
)
def test_what_it_handed_over_waits_in_its_group(world, cli, release, error, group):
    issue = load(world, release, "server", AUTO_CLOSE)
    world.write(issue, status="NEEDS_HUMAN", error=error)
    assert f"{group} (1)\n  acme/shop#{issue.number}" in cli("status").out


@one_store
def test_an_inbox_keeps_its_edit_and_its_skip_and_sends_what_was_accepted(world, run_file, tmp_path):
    *_, accepted = (world.open(models.FEATURE) for _ in range(3))
    samples = Path(__file__).parent / "2"
    shutil.copy(samples / "inbox-run.jsonl", run_file)
    inbox = Headless(run_file)
    shutil.copy(samples / "inbox-decisions.jsonl", *tmp_path.glob("home/inboxes/*/decisions.jsonl"))
    inbox.restart()
    inbox.send()
    rows = [inbox.core.board.row(f"acme/shop#{number}") for number in (1, 2, 3)]
    assert [row.fate.word for row in rows] == ["", "skipped", "sent"]
    assert (rows[0].choice.comment, rows[0].choice.add) == ("My own words.", ["idea"])
    assert (accepted.state_reason, said(accepted)) == ("not_planned", ["Not for now."])
