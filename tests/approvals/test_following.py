"""A hand-over happens once, and is followed to its end."""

import pytest

from caretaker.worker.sweep import END_OF_TIME
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import MAINTAINER, TOKEN, now, refusal
from tests.rigs.steps import approve, command, play
from tests.rigs.ways import Action, Serve

pytestmark = one_store


@pytest.fixture
def agents(world, env, shop):
    repos.write(shop, {".github/workflows/fix.yml": WORKFLOW})
    env.update(CARETAKER_HANDOFF="fix.yml", CARETAKER_HANDOFF_TOKEN=TOKEN, GITHUB_REPOSITORY="acme/shop")
    return world.github.agents


@pytest.fixture
def issue(world, agents):
    return world.open(author=MAINTAINER, association="OWNER")


@pytest.fixture(params=[Serve, Action])
def way(request, world, cli, action, agents):
    return request.param(world, cli, action)


def start(way, issue):
    play(way.world, way, issue, [lambda issue: issue.delivery()])


def follow(way):
    """What the maintainer is shown after a sweep, or a scheduled run."""
    if isinstance(way, Action):
        result = way.action(("schedule", {}))
        assert result["code"] == 0
        return result["summary"]
    assert way.cli("sweep", "--now").code == 0
    return " ".join(way.cli("status").out.split())


def test_a_lost_reply_starts_no_second_run(way, issue, agents, world):
    world.github.fault("POST", "/dispatches$", lambda usual: usual() and refusal(502))
    if isinstance(way, Action):
        way.action(issue.delivery())
    else:
        world.run(issue)
    assert agents.runs[0]["html_url"] in follow(way)
    assert len(agents.dispatches) == 1


def test_a_rerun_of_the_action_finds_the_run(action, issue, agents, world):
    world.github.fault("POST", "/reactions$", refusal(502), times=6)
    assert [action(issue.delivery(), attempt=attempt)["status"] for attempt in (1, 2)] == ["TRIAGED"] * 2
    assert len(agents.dispatches) == 1


@pytest.mark.parametrize(("agent", "merged"), [("fix.yml", True), ("fix.yml", False), ("copilot", True)])
def test_the_pull_request_is_followed(way, issue, agents, world, cli, env, agent, merged):
    env["CARETAKER_HANDOFF"], agents.tells_run = agent, merged
    start(way, issue)
    assert "is at work" in follow(way)
    agents.open_pull(issue, "stranger", from_fork=True)
    pull = agents.open_pull(issue, "Copilot")
    assert pull["html_url"] in follow(way)
    pull.update(state="closed", merged_at=now() if merged else None)
    assert ("was merged" if merged else "closed without merging") in follow(way)
    assert pull["html_url"] in cli("score", "acme/shop").out
    assert (issue.labels, world.records.due(1, END_OF_TIME)) == (["effort/small"], [])


@pytest.mark.parametrize(("conclusion", "said"), [("failure", "run failed"), ("success", "left no pull request")])
def test_a_run_that_comes_to_nothing_goes_to_a_person(way, issue, agents, world, conclusion, said):
    start(way, issue)
    agents.finish(conclusion)
    for _ in range(2):
        assert said in follow(way)
    [comment] = issue.bot_comments
    assert agents.runs[0]["html_url"] in comment
    assert (issue.labels, world.records.due(1, END_OF_TIME)) == (["needs-human"], [])

    play(world, way, issue, [command])
    follow(way)
    assert (len(agents.dispatches), issue.labels) == (1, ["effort/small"])
    play(world, way, issue, [approve])
    assert len(agents.dispatches) == 2


def test_copilot_without_a_pull_request_goes_to_a_person(way, issue, env):
    env["CARETAKER_HANDOFF"] = "copilot"
    start(way, issue)
    issue.grow_older(61)
    assert "left no pull request" in follow(way)
    assert issue.labels == ["needs-human"]


@pytest.mark.parametrize("has_pull", [True, False])
def test_following_ends_by_itself(world, issue, agents, has_pull):
    world.run(issue)
    if has_pull:
        agents.open_pull(issue)
    for days in (91, 1):
        world.wait(days * 86_400)
        world.resume(issue)
    assert world.records.due(1, END_OF_TIME) == []
    assert issue.labels == ["effort/small" if has_pull else "needs-human"]


@pytest.mark.parametrize(
    ("agent", "denied", "said"),
    [
        ("copilot", ["actions", "contents", "issues", "pulls"], "lacks Actions, Contents, Issues, Pull requests."),
        ("copilot", ["actions"], "lacks Actions."),
        ("fix.yml", ["pulls"], "needs the permission Pull requests: read"),
        ("", ["pulls"], "lack Pull requests: read"),
    ],
)
def test_doctor_names_each_missing_permission(cli, agents, env, agent, denied, said):
    env.update(CARETAKER_HANDOFF=agent, CARETAKER_ENGINE="offline")
    agents.denied = denied
    assert said in " ".join(cli("doctor").out.split())
