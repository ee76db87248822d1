"""The ways in, behind one interface: each is told what happened on an issue, and does whatever follows."""

import base64
import json
import os

from fastapi.testclient import TestClient

from caretaker.domain.record.commands import has_command
from caretaker.server.queue import queue_for
from caretaker.server.relay import relay_app
from caretaker.server.webhook import sign, webhook_app
from caretaker.worker.courier import Courier
from caretaker.worker.outlets import github_routes
from caretaker.worker.relay import Relay
from tests.rigs.processes import SECRET, details, eventually
from tests.rigs.repos import BODY, TITLE


class Hook:
    def __init__(self, wiring):
        wiring.intake.switch_on()
        self.client = TestClient(webhook_app(queue_for(wiring), wiring.settings.github_webhook_secret))

    def post(self, event, body, **headers):
        headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": sign(SECRET, body)} | headers
        return self.client.post("/webhook", content=body, headers=headers)

    def __call__(self, delivery):
        return self.post(delivery[0], json.dumps(delivery[1]).encode()).status_code


class Serve:
    def __init__(self, world, cli, action):
        self.world, self.cli, self.action = world, cli, action
        self.hook = Hook(world.wiring())

    def tell(self, issue, delivery):
        assert self.hook(delivery) in (200, 202)
        if self.world.record(issue):
            assert self.world.resume(issue)

    @property
    def ready(self):
        return self.world.ready_events()


class Sweep(Serve):
    """No webhook ever arrives."""

    def tell(self, issue, delivery):
        assert self.cli("sweep").code == 0


class Job(Serve):
    """Behind a service that passes on new issues and comments, and resets the record for a command."""

    last = None

    def tell(self, issue, delivery):
        comment = delivery[1].get("comment", {})
        if has_command(comment.get("body", "")) and delivery is not self.last:
            self.world.reset(issue)
        self.last = delivery
        if comment or delivery[1]["action"] == "opened":
            os.environ.update(
                details(issue.title, issue.body, issue.number, issue.repository, comment=comment.get("body", ""))
            )
            assert self.cli("job").code == 0


class Apply(Serve):
    """The first round is a dry run that is applied. The server carries on from there."""

    def tell(self, issue, delivery):
        if delivery[1]["action"] != "opened":
            return super().tell(issue, delivery)
        run = f"{os.environ['CARETAKER_HOME']}/run-{issue.number}.jsonl"
        if not os.path.exists(run):
            assert self.cli("triage", f"acme/shop#{issue.number}", "--save", run).code == 0
        assert self.cli("apply", run, "--yes").code == 0
        return None


class Action(Serve):
    last = None

    def tell(self, issue, delivery):
        assert self.action(delivery, attempt=1 + (delivery is self.last))["code"] == 0
        self.last = delivery

    @property
    def ready(self):
        return [json.loads(result["ready"]) for result in self.action.results if result["ready"]]


class Pushes:
    def __init__(self, world):
        wiring, self.started = world.wiring(), []
        courier = Courier(wiring.records, github_routes(wiring.github), wiring.github)
        self.client = TestClient(relay_app(Relay(["acme/shop"], courier, self.started.append)))

    def __call__(self, route, message, id="1"):
        data = base64.b64encode(json.dumps(message).encode()).decode()
        return self.client.post(route, json={"message": {"data": data, "messageId": id}}).status_code


def converse(github, deliver, body=BODY):
    """NEEDS_INFO, a reply, then TRIAGED."""
    issue = github.open(TITLE, f"{body} VERDICT=NEEDS_INFO")
    deliver(issue.delivery())
    eventually(lambda: issue.bot_comments)
    deliver(issue.delivery("created", issue.say("It is 1.4. VERDICT=OK")))
    eventually(lambda: issue.labels)
    assert issue.labels == ["effort/small"]
    assert len(issue.bot_comments) == 1
    return issue
