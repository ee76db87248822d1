"""A signed delivery becomes a label, a comment and a ready event: on one machine, in the cloud, in an Action."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rigs import models, repos
from tests.rigs.cloud import JOB, CloudRun
from tests.rigs.github import refusal
from tests.rigs.processes import eventually, service
from tests.rigs.repos import BODY, TITLE
from tests.rigs.ways import Pushes, converse


def test_one_machine_with_two_private_repositories_and_a_restart(env, github, model, shop, outbox):
    other = repos.commit(shop.parent / "other", repos.SHOP | {"README": "Another shop"})
    env.update(CARETAKER_ACTIONS="github", CARETAKER_REPOSITORIES="acme/shop, acme/other")
    hang = threading.Event()
    with service("serve", dict(env)) as server:
        converse(github, server.deliver)
        eventually(outbox)
        model.script("quality", lambda *_: hang.wait(60) and None)
        interrupted = github.open(TITLE, BODY, "acme/other")
        assert server.deliver(interrupted.delivery()) == 202
        eventually(lambda: len(model.of("quality")) == 3)
        server.process.terminate()
        assert server.process.wait(10) == 0
        assert "Traceback" not in server.log
        assert env["GITHUB_TOKEN"] not in server.log
    hang.set()

    missed = github.open(TITLE, f"{BODY} VERDICT=SPAM")
    with service("serve", dict(env)):
        eventually(lambda: len(outbox()) == 2 and missed.labels)
    assert interrupted.labels == ["effort/small"]
    assert outbox()[1]["commit"] == other


def test_a_run_sees_one_commit_whatever_is_fetched_meanwhile(env, github, model, shop, cli):
    before = repos.git(shop, "rev-parse", "HEAD")

    def push_and_fetch(*_):
        from caretaker.setup.wiring import Wiring

        assert repos.commit(shop, {"shop/prices.py": "changed"}) == Wiring().clones.fetch("acme/shop")[1]
        return models.call("view_file", path="shop/prices.py")

    model.script("code_explorer", push_and_fetch)
    github.open(TITLE, BODY)
    assert cli("triage", "acme/shop#1", "--json").lines[0]["run"]["commit"] == before
    assert "coupon.rate" in model.of("code_explorer")[1].outputs[0]


def test_google_cloud(project, env, github, model, shop):
    env.update(CARETAKER_REPOSITORIES="acme/shop", CARETAKER_JOB=JOB)
    no_model = {name: value for name, value in env.items() if "GEMINI" not in name}
    job = {name: value for name, value in env.items() if "GITHUB" not in name} | {"TARGET_CWD": str(shop)}
    chinese = "".join(f"购物车第{number}次计算总价时忽略了数量。" for number in range(5000))[:65_500] + " cart_total"
    with (
        CloudRun(job) as cloud_run,
        service("relay", no_model | {"CARETAKER_RUN_API_URL": cloud_run.url}) as relay,
        service("serve", no_model) as webhook,
    ):
        for topic in ("issues", "egress"):
            project.subscribe(topic, f"push-{topic}", f"{relay.url}/{topic}")
        converse(github, webhook.deliver, chinese)
        [ready] = eventually(lambda: project.pull("ready"))
        assert [execution.wait(60) for execution in cloud_run.executions] == [0, 0]
    assert ready["workable_spec"]["issue_id"] == "acme/shop#1"
    assert chinese in model.seen[0].brief


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
def test_the_relay_applies_each_message_once_and_only_for_the_current_round(world, request):
    project, push, issue = request.getfixturevalue("project"), Pushes(world), world.open("VERDICT=SPAM")
    world.run(issue, CARETAKER_ACTIONS="pubsub")
    comment, label = sorted(project.pull("egress"), key=lambda message: message["action"])
    world.github.fault("POST", "/comments$", lambda usual: (usual(), refusal(502))[1])
    assert push("/egress", comment) == 503
    assert "502" in world.record(issue).caretaker.delivery_error
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: push("/egress", comment), range(3))) == {200}
    assert len(issue.comments) == 1
    assert not world.record(issue).caretaker.delivery_error

    world.reset(issue)
    assert push("/egress", label) == 200
    assert issue.labels == []


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
def test_the_relay_adds_no_label_ahead_of_its_notice_or_without_it(world, request):
    project, push = request.getfixturevalue("project"), Pushes(world)
    for is_refused in (False, True):
        issue = world.open("VERDICT=SPAM")
        world.run(issue, CARETAKER_ACTIONS="pubsub")
        [label] = [message for message in project.pull("egress") if message["action"] == "LABEL"]
        world.github.fault("POST", "/comments$", refusal(422), times=is_refused)
        assert push("/egress", label) == 200
        assert (issue.labels, len(issue.comments)) == (([], 0) if is_refused else (["auto-close"], 1))


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
def test_questions_that_the_relay_never_posted_are_asked_after_all(world, request):
    project, push, issue = request.getfixturevalue("project"), Pushes(world), world.open()
    world.model.script("quality", *[models.finish(quality="NEEDS_INFO", comment="Which version?")] * 2)
    world.run(issue, CARETAKER_ACTIONS="pubsub")
    world.reset(issue)
    assert push("/egress", *project.pull("egress")) == 200
    assert issue.comments == []
    world.run(issue, CARETAKER_ACTIONS="pubsub")
    assert push("/egress", *project.pull("egress")) == 200
    assert len(issue.comments) == 1


def test_the_relay_keeps_a_reply_that_is_too_large_for_a_job(world):
    push, issue = Pushes(world), world.open("VERDICT=NEEDS_INFO")
    world.run(issue)
    reply = {"issue_number": 1, "repository": "acme/shop", "title": issue.title, "comment": "log " * 9000}
    assert push("/issues", reply) == 200
    assert world.record(issue).status == "UNTRIAGED"


def test_the_relay_serves_other_services_and_acknowledges_what_can_never_work(world):
    push, issue, other = Pushes(world), world.open(), world.open(repository="acme/other")
    payload = {"owner": "acme", "repo": "shop", "issueNumber": 1, "commentBody": "A pull request is open."}
    comment = {"action": "COMMENT", "payload": payload}
    assert [push("/egress", comment, id) for id in "112"] == [200] * 3
    assert len(issue.comments) == 2

    issue.set_label("bug")
    hopeless = [
        [],
        {"action": "CLOSE", "payload": payload},
        {"action": "LABEL", "payload": payload | {"labels": []}},
        {"action": "UNLABEL", "payload": payload | {"labels": ["absent"]}},
        comment | {"payload": payload | {"repo": "other"}},
        comment | {"payload": payload | {"issueNumber": 404}},
    ]
    assert {push("/egress", message, "3") for message in hopeless} == {200}
    assert push.client.post("/egress", content=b"junk").status_code == 200
    assert (issue.labels, len(issue.comments), other.comments) == (["bug"], 2, [])

    incoming = {"issue_number": 1, "repository": "acme/shop", "title": "t", "body": "字" * 60_000}
    assert push("/issues", incoming | {"repository": "acme/other"}) == push("/issues", incoming) == 200
    assert [len(details) <= 32_768 for details in push.started] == [True]
    assert world.record(issue).caretaker.issue.body == incoming["body"]
