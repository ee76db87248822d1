"""What the relay hands to a Cloud Run execution, which anyone with a viewer's role can read."""

import base64
import json
from functools import partial

import pytest

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.payload import write_payload
from caretaker.worker.launch import prepare_job
from caretaker.worker.relay import Relay
from tests.conftest import one_store
from tests.rigs.processes import details

pytestmark = one_store


@pytest.mark.parametrize("sender", ["webhook", "webhook whose record is gone", "another service"])
def test_an_execution_is_told_only_which_issue_to_read(world, env, cli, sender):
    issue, wiring, started = world.open("The exploit is BANANA. VERDICT=NEEDS_INFO"), world.wiring(), []
    relay = Relay(["acme/shop"], wiring.courier, started.append, complete=partial(prepare_job, wiring.intake))
    message = write_payload(Issue(world.ref(issue), issue.title, issue.body, "reporter"), "issues")
    if sender == "webhook":
        wiring.worker.stop()
        wiring.worker.work(world.ref(issue), Issue(world.ref(issue), issue.title, issue.body, "reporter"))
    if sender == "another service":
        del message["stored"], message["sender"]

    def run(message):
        relay.issue(message, "1")
        told = json.loads(base64.b64decode(started[-1]))
        assert {value for value in told.values() if isinstance(value, str)} == {"acme/shop", "issues", ""}
        env["ISSUE_DETAILS"] = started[-1]
        assert cli("job").code == 0

    run(message)
    assert "BANANA" in world.model.seen[0].brief
    assert world.record(issue).caretaker.issue.author == "reporter"
    if sender == "another service":
        run(message | {"comment": "VERDICT=OK"})
        assert world.record(issue).status == "TRIAGED"


def test_a_job_that_finds_no_text_does_not_judge_an_empty_issue(world, env, cli):
    issue = world.open()
    env.update(details("", "", stored=True))
    done = cli("job")
    assert done.code == 1
    assert "no record" in done.err
    assert world.record(issue) is None
