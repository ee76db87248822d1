"""Who counts as a maintainer, where GitHub's `author_association` misleads or its roles cannot be read."""

import pytest

from caretaker.worker.roles import MAX_ROLES_ASKED
from tests.conftest import one_store
from tests.rigs.github import refusal
from tests.rigs.steps import maintainer, play, stranger
from tests.rigs.ways import Action, Apply, Job, Serve, Sweep

pytestmark = one_store


def opens(issue):
    return issue.delivery()


def private(text):
    return lambda issue: issue.delivery("created", issue.say(text, "private", "CONTRIBUTOR"))


@pytest.mark.parametrize("way", [Serve, Sweep, Action])
@pytest.mark.parametrize("role", ["write", "gardener"])
def test_a_private_members_answer_and_command_are_heard(world, cli, action, way, role):
    world.github.roles["private"] = role
    way, issue = way(world, cli, action), world.open("VERDICT=NEEDS_INFO")
    play(world, way, issue, [opens, private("VERDICT=OK"), private("/caretaker triage EFFORT=LARGE")])
    assert (issue.labels, len(way.ready)) == (["effort/large"], 2)


@pytest.mark.parametrize("way", [Serve, Job, Action, Apply])
def test_a_private_members_own_issue_is_left_alone(world, cli, action, way):
    world.github.roles["private"] = "triage"
    way, issue = way(world, cli, action), world.open("VERDICT=EMPTY", author="private")
    play(world, way, issue, [opens])
    assert (issue.labels, issue.comments, world.model.count) == ([], [], 1)


def test_a_dry_run_reads_a_private_members_comment(world, cli):
    world.github.roles["private"] = "write"
    private("It is the coupon.")(issue := world.open())
    stranger("It is the moon.")(issue)
    assert cli("triage", "acme/shop#1").code == cli("triage", "acme/shop").code == 0
    assert [("coupon." in each.brief, "moon" in each.brief) for each in world.model.of("quality")] == [
        (True, False)
    ] * 2


@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize("answer", [refusal(403, "Must have push access"), refusal(404, "Not Found")])
def test_where_roles_cannot_be_read_the_association_decides(world, cli, action, way, answer):
    world.github.fault("GET", "/permission$", answer, times=99)
    way, issue = way(world, cli, action), world.open()
    play(world, way, issue, [opens, stranger("/caretaker triage"), maintainer("/caretaker triage EFFORT=LARGE")])
    assert (issue.labels, len(way.ready)) == (["effort/large"], 2)


def test_a_crowd_costs_few_requests(world, action):
    issue = world.open()
    for number in range(200):
        issue.say("+1 /caretaker triage" if number % 2 else "/caretaker triage", f"fan{number}")
    assert action(issue.delivery())["status"] == "TRIAGED"
    assert sum(path.endswith("/permission") for _, path in world.github.requests) <= MAX_ROLES_ASKED + 1
