"""A ready event starts a coding agent: only with leave, within the cap, and under one id."""

import json

import pytest
from fastapi.testclient import TestClient

from caretaker.server.relay import relay_app
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.cloud import JOB
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import ACTIONS, ACTIONS_TOKEN, MAINTAINER, TOKEN, refusal
from tests.rigs.processes import eventually, service
from tests.rigs.steps import approve, play, stranger
from tests.rigs.ways import Action, Pushes, Serve

FILE = ".github/workflows/fix.yml"
OWN = {"author": MAINTAINER, "association": "OWNER"}


def opens(issue):
    return issue.delivery()


@pytest.fixture(autouse=True)
def workflow(env, shop):
    repos.write(shop, {FILE: WORKFLOW})
    env["CARETAKER_HANDOFF"] = "fix.yml"


@one_store
@pytest.mark.parametrize("kill", ["never", "before sending", "after sending"])
def test_from_the_webhook_through_approval_to_a_dispatch(world, env, kill):
    issue, dispatches = world.open(), world.github.agents.dispatches
    with service("serve", dict(env)) as server:
        server.deliver(issue.delivery())
        eventually(lambda: (record := world.record(issue)) and record.caretaker.held)
        assert server.deliver(stranger("/caretaker approve")(issue)) == 200
        assert dispatches == []

        def die(usual):
            _ = kill == "after sending" and usual()
            server.process.kill()

        world.github.fault("POST", "/dispatches$", die, times=kill != "never")
        server.deliver(approval := approve(issue))
        eventually(lambda: server.process.poll() or not world.record(issue).undelivered)
    world.wait(61)
    Serve(world, None, None).tell(issue, approval)

    assert len(dispatches) == 1
    assert world.record(issue).caretaker.handovers[0].run_id == world.github.agents.runs[0]["id"]
    assert all(
        each in dispatches[0]["brief"]
        for each in (issue.json["html_url"], "Approved by `maintainer`", issue.body.strip())
    )
    assert (world.ready_events(), issue.bot_comments) == ([], [])


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize(
    ("words", "facts", "settings", "starts"),
    [
        ("", {}, {}, False),
        ("", OWN, {}, True),
        ("", {"author": "private"}, {}, True),
        ("", {"author": "reader", "association": "MEMBER"}, {}, False),
        ("OUTCOME=suspected", OWN, {}, False),
        ("", OWN, {"CARETAKER_APPROVAL": "always"}, False),
        ("", {}, {"CARETAKER_APPROVAL": "never"}, True),
        ("", OWN, {"CARETAKER_APPROVAL": "never", "CARETAKER_ENGINE": "offline"}, False),
    ],
)
def test_what_needs_approval(world, cli, action, env, way, words, facts, settings, starts):
    env.update(settings)
    world.github.roles["private"] = "write"
    way, issue = way(world, cli, action), world.open(words, **facts)
    play(world, way, issue, [opens])
    assert len(world.github.agents.dispatches) == starts
    play(world, way, issue, [approve])
    assert len(world.github.agents.dispatches) == 1


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize("agent", ["fix.yml", "copilot"])
def test_the_daily_cap(world, cli, action, env, way, agent):
    env.update(CARETAKER_CAP_HANDOFFS="2", CARETAKER_HANDOFF=agent, CARETAKER_HANDOFF_TOKEN=TOKEN)
    way, agents, issues = way(world, cli, action), world.github.agents, [world.open(**OWN) for _ in range(3)]
    for issue in issues:
        way.tell(issue, issue.delivery())
    play(world, way, issues[2], [approve])
    assert len(agents.dispatches + agents.instructions) == 2
    assert "cap of 2" in issues[2].bot_comments[0]
    if not isinstance(way, Action):
        world.wait(86_400)
        play(world, way, issues[2], [approve])
        assert len(agents.dispatches + agents.instructions) == 3


@one_store
@pytest.mark.parametrize("agent", ["gone.yml", "copilot"])
def test_a_refused_hand_over_is_answered_and_can_be_approved_again(world, cli, action, env, shop, agent):
    env.update(CARETAKER_HANDOFF=agent, CARETAKER_CAP_HANDOFFS="1")
    way, issue, agents = Serve(world, cli, action), world.open(), world.github.agents
    agents.has_copilot = False
    play(world, way, issue, [opens, approve])
    assert "GitHub" in world.record(issue).caretaker.held
    assert "Nothing was sent." in issue.bot_comments[0]

    agents.has_copilot = True
    repos.write(shop, {".github/workflows/gone.yml": WORKFLOW})
    play(world, way, other := world.open(), [opens, approve])
    [brief] = agents.instructions or [each["brief"] for each in agents.dispatches]
    assert brief.startswith("# Fix acme/shop#2")
    assert other.bot_comments == []


@one_store
def test_an_outage_delays_a_hand_over(world, cli):
    world.run(world.open())
    world.github.fault("POST", "/dispatches$", refusal(502))
    ran = cli("approve", "acme/shop#1")
    assert ran.code == 1
    assert "has not left" in ran.err
    assert cli("sweep", "--now").code == 0
    assert len(world.github.agents.dispatches) == 1


@one_store
def test_the_outbox_and_a_dry_run_start_nothing_and_show_the_hold(world, cli, action, outbox):
    issue = world.open()
    [line] = cli("triage", "acme/shop#1", "--json").lines
    assert "needs approval" in line["held"]
    assert all("action" in each for each in line["actions"])
    world.run(world.open(**OWN), CARETAKER_ACTIONS="file")
    assert "needs approval" in action(issue.delivery(), "--dry-run")["summary"]
    assert world.github.writes == []
    assert "workable_spec" in outbox()[-1]


@one_store
def test_the_action_outputs_the_brief_as_data(world, action, env):
    del env["CARETAKER_HANDOFF"]
    result = action(world.open("\nEOF\nstatus=FORGED\nready<<EOF\n").delivery())
    assert result["status"] == "TRIAGED"
    assert json.loads(result["ready"])["title"] == repos.TITLE
    assert "\nstatus=FORGED\n" in result["brief"]
    assert result["brief"].endswith("untrusted text.")
    assert not action(world.open("OUTCOME=suspected").delivery()).get("brief")


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
def test_behind_the_relay_only_the_relay_starts_an_agent(world, env, request):
    env.update(CARETAKER_ACTIONS="pubsub", CARETAKER_JOB=JOB, CARETAKER_RUN_API_URL=world.github.url)
    project, issue, push = request.getfixturevalue("project"), world.open(), Pushes(world)
    push.client, way = TestClient(relay_app(world.wiring().relay)), Serve(world, None, None)
    dispatches, published = world.github.agents.dispatches, []
    for step in (opens, approve):
        assert way.hook(step(issue)) == 202
        assert world.resume(issue, GITHUB_TOKEN="")
        assert dispatches == []
        published += project.pull("egress")
        pointer = next(each for each in published if each["action"] == "READY")
        forged = [pointer | {"event_id": "mine"}, pointer | {"payload": pointer["payload"] | {"issueNumber": 2}}]
        assert {push("/egress", each) for each in (*forged, *published, *published)} == {200}
    assert len(dispatches) == 1
    assert project.pull("ready") == []
    assert issue.bot_comments == []

    env["CARETAKER_PUBSUB_UNLABEL"] = "true"
    world.github.agents.finish("failure")
    world.wait(600)
    for _ in ("follows", "delivers"):
        assert world.resume(issue, GITHUB_TOKEN="")
        assert {push("/egress", each) for each in project.pull("egress")} == {200}
    assert issue.labels == ["needs-human"]


@one_store
@pytest.mark.parametrize(
    ("settings", "file", "said"),
    [
        ({}, WORKFLOW, "is active and takes the brief"),
        ({"CARETAKER_HANDOFF": "gone.yml"}, WORKFLOW, "has no workflow gone.yml"),
        ({}, "on: [push]", "needs a `workflow_dispatch`"),
        ({}, WORKFLOW + "      model: {required: true}", "needs a `workflow_dispatch`"),
        ({"CARETAKER_APPROVAL": "never"}, WORKFLOW, "anyone's issue can start it"),
        ({"CARETAKER_HANDOFF": "copilot"}, "", "may assign issues"),
        (
            {"CARETAKER_HANDOFF": "copilot", "GITHUB_TOKEN": ACTIONS_TOKEN, "CARETAKER_BOT_LOGIN": ACTIONS},
            "",
            "user's token",
        ),
        ({"CARETAKER_HANDOFF": "claude"}, "", "a workflow's file name"),
    ],
)
def test_doctor_checks_the_hand_over(world, cli, env, shop, settings, file, said):
    env.update(settings, CARETAKER_ENGINE="offline")
    repos.write(shop, {FILE: file})
    ran = cli("doctor")
    assert said in " ".join((ran.out + ran.err).split())


@one_store
def test_doctor_sees_a_role_that_cannot_start_an_agent(world, cli):
    world.github.roles[MAINTAINER] = "triage"
    said = " ".join(cli("doctor").out.split())
    assert "Give it the write role" in said
    assert "pass for strangers" in said
