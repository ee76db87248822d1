"""Conversations that release 2f81db6 began are carried on. It wrote `released/conversations.jsonl` itself."""

import itertools
import json
import re
from pathlib import Path

import pytest

from tests.rigs import models
from tests.rigs.steps import HUMAN, SMALL, command, removes, reopens, reporter, stranger
from tests.rigs.ways import Action, Serve

LINES = (Path(__file__).parents[1] / "released" / "conversations.jsonl").read_text("utf-8").splitlines()
TRIAGED, NEEDS_INFO, AUTO_CLOSE, DUPLICATE, CLOSED = range(5)


def load(world, by, which):
    """Moved into the past, so that what follows is later whatever the clock says."""
    saved = [each for line in LINES if (each := json.loads(re.sub(r'"\d{4}-', '"2020-', line)))["by"] == by]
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
@pytest.mark.parametrize(
    ("world", "by", "way"),
    [("sqlite", "server", Serve), ("firestore", "server", Serve), ("sqlite", "action", Action)],
    indirect=["world"],
)
def test_a_conversation_is_carried_on(world, cli, action, by, way, case):
    which, steps, *expected = CASES[case]
    again = {"held": {"comment": "Which version? (round 1)"}, "doubted": {"duplicate_of": 1}}
    world.model.script("quality", models.finish(**again.get(case, {})))
    assert list(carry_on(world, way(world, cli, action), load(world, by, which), steps)) == expected


def test_what_it_dropped_on_a_closed_issue_is_delivered(world, cli, action):
    issue = load(world, "server", CLOSED)
    assert carry_on(world, Serve(world, cli, action), issue, [reopens()]) == (SMALL, 0, 1)
    assert world.model.count == 0
