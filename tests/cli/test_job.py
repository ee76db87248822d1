"""`python main.py`, as Cloud Run starts it."""

import base64
import json
import signal
import threading
from datetime import datetime

import pytest
from google.cloud import storage

from caretaker.domain.issue.issue import IssueRef
from caretaker.setup.wiring import Wiring
from tests.rigs import models
from tests.rigs.processes import details, eventually, run_job, start_job
from tests.rigs.repos import BODY, TITLE, git

REF = IssueRef("acme", "shop", 1)


@pytest.fixture(autouse=True)
def checkout(env, shop):
    env["TARGET_CWD"] = str(shop)


@pytest.mark.parametrize(
    ("verdict", "status", "actions"),
    [
        ("OK", "TRIAGED", ["LABEL"]),
        ("NEEDS_INFO", "NEEDS_INFO", ["COMMENT"]),
        ("FEATURE", "AUTO_CLOSE", ["COMMENT", "LABEL"]),
        ("SPAM", "AUTO_CLOSE", ["COMMENT", "LABEL"]),
        ("EMPTY", "AUTO_CLOSE", ["COMMENT", "LABEL"]),
    ],
)
def test_each_verdict_on_google_cloud(project, model, env, shop, verdict, status, actions):
    bucket = storage.Client(project=project.id).create_bucket(project.id)
    env.update(details(TITLE, f"{BODY} VERDICT={verdict}"), TRIAGE_DEBUG_LOGS_BUCKET=project.id, CLOUD_RUN_JOB="triage")

    done = run_job(dict(env))

    assert done.returncode == 0, done.stderr
    assert {json.loads(line)["severity"] for line in done.stderr.splitlines()} == {"INFO"}
    record = project.document("github_acme_shop_1").get().to_dict()
    assert (record["status"], record["triage_attempts"], record["error"]) == (status, 1, None)
    assert record["lock"] == {"holder": None, "expires_at": None}
    assert isinstance(record["created_at"], datetime)
    assert record["updated_at"] > record["created_at"]
    names = {"owner": "acme", "repo": "shop", "issue_number": 1}
    assert record["github_metadata"] == names | {"title": TITLE, "pr_number": None}

    egress, ready = project.pull("egress"), project.pull("ready")
    assert [message["action"] for message in egress] == actions
    for message in egress:
        assert message["payload"].items() >= {"owner": "acme", "repo": "shop", "issueNumber": 1}.items()
    if verdict == "OK":
        assert egress[0]["payload"]["labels"] == ["effort/small"]
        [event] = ready
        assert event["workable_spec"] == record["workable_spec"]
        assert event["workable_spec"]["issue_id"] == "acme/shop#1"
        assert (event["github_metadata"], event["engine"]) == (names, "gemini")
        assert event["commit"] == git(shop, "rev-parse", "HEAD")
        assert event["evidence"]
    else:
        assert ready == []
        assert record["workable_spec"] == {}
    if verdict == "NEEDS_INFO":
        assert "Which version?" in (body := egress[0]["payload"]["commentBody"])
        assert "@caretaker-agent" in body
    elif verdict != "OK":
        assert egress[1]["payload"]["labels"] == ["auto-close"]
        assert ("feature request" in egress[0]["payload"]["commentBody"]) == (verdict == "FEATURE")
    assert model.count == (4 if verdict == "OK" else 1)

    trace = json.loads(bucket.blob(record["caretaker"]["trace"]).download_as_bytes())
    assert trace["version"] == 2
    assert "A private thought." in json.dumps(trace["events"])
    assert "A private thought." not in str([record, egress, ready])

    again = run_job(dict(env), ["-X", "importtime"])
    assert again.returncode == 0
    assert model.count == (4 if verdict == "OK" else 1)
    assert project.pull("egress") == project.pull("ready") == []
    assert project.document("github_acme_shop_1").get().to_dict() == record
    assert not any(module in again.stderr for module in ("google.genai", "numpy", "pubsub_v1"))


def test_a_missing_topic_keeps_the_verdict_and_exits_1_only_once(project, model, env, cli):
    env.update(details(TITLE, BODY), READY_FOR_CODE_TOPIC_ID="later", TRIAGE_DEBUG_LOGS_BUCKET="no-such-bucket")
    first = cli("job")
    assert first.code == 1
    assert "later does not exist" in first.err
    assert "trace was not saved" in first.err
    assert cli("job").code == 0

    project.create_topic("later")
    assert cli("sweep", "--now").code == 0
    assert len(project.pull("later")) == len(project.pull("egress")) == 1
    assert model.count == 4


def test_offline_plans_and_unlabel_stay_off_pubsub_unless_asked(project, env, cli, model):
    env.update(details(TITLE, BODY), CARETAKER_ENGINE="offline")
    assert cli("job").code == 0
    assert project.pull("ready") == []
    assert project.pull("egress") == []
    assert "only suspected" in cli("status").out

    def next_round(body):
        project.document("github_acme_shop_1").update({"status": "UNTRIAGED", "triage_attempts": 0})
        env.update(details(TITLE, body))
        assert cli("job").code == 0
        return [message["action"] for message in project.pull("egress")]

    env["CARETAKER_ENGINE"] = "gemini"
    assert [next_round(f"{BODY} EFFORT={size}") for size in ("SMALL", "LARGE")] == [["LABEL"], ["LABEL"]]
    env.update(CARETAKER_ENGINE="offline", CARETAKER_PUBSUB_UNLABEL="true", CARETAKER_OFFLINE_READY="true")
    assert next_round(BODY + " Again.") == ["UNLABEL"]
    assert sorted(event["engine"] for event in project.pull("ready")) == ["gemini", "gemini", "offline"]


def encoded(value):
    return {"ISSUE_DETAILS": base64.b64encode(json.dumps(value).encode()).decode()}


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"ISSUE_DETAILS": ""}, "ISSUE_DETAILS is not set"),
        ({"ISSUE_DETAILS": "{not base64}"}, "not base64"),
        ({"ISSUE_DETAILS": "bm90IGpzb24="}, "not valid JSON"),
        (encoded([1]), "must be a JSON object"),
        *((details("t", "b", number), "whole number above 0") for number in (0, True, 4.2, -1, None, "4x")),
        *((details("t", "b", 1, name), "owner/repo") for name in ("shop", "a/b/c", "../x", "a/..", "-a/b", 7)),
        (details(["t"], "b"), "`title` must be text"),
        ({"GEMINI_API_KEY": ""}, "GEMINI_API_KEY is not set"),
        ({"GEMINI_API_KEY": "…"}, "paste the key alone"),
        ({"PROJECT_ID": "p"}, "EGRESS_TOPIC_ID is not set"),
        ({"PROJECT_ID": "p", "EGRESS_TOPIC_ID": "e"}, "READY_FOR_CODE_TOPIC_ID is not set"),
        ({"EGRESS_TOPIC_ID": "e"}, "PROJECT_ID is not"),
        ({"CLOUD_RUN_JOB": "j"}, "disk does not last"),
        ({"CLOUD_RUN_JOB": "j", "PROJECT_ID": "p", "CARETAKER_ACTIONS": "file"}, "disk does not last"),
        ({"CARETAKER_ACTIONS": "github"}, "needs GITHUB_TOKEN"),
        ({"CARETAKER_ENGINE": "gpt"}, "CARETAKER_ENGINE is wrong"),
        ({"CARETAKER_ENGINE": "openai"}, "CARETAKER_MODEL is not set"),
        ({"GH_APP_ID": "1"}, "needs all of"),
        ({"GCS_LOGGING": "GCS"}, "TRIAGE_DEBUG_LOGS_BUCKET"),
        ({"TARGET_CWD": "/no/such/folder"}, "not a folder"),
        ({"CARETAKER_CONFIG": "/no/such.toml"}, "Cannot read"),
    ],
)
def test_bad_input_gets_one_line_before_any_lock_or_call(cli, env, model, tmp_path, variables, named):
    env.update(details(TITLE, BODY) | variables)
    done = cli("job")
    [line] = done.err.splitlines()
    assert done.code == 1
    assert named in json.loads(line)["message"]
    assert json.loads(line)["severity"] == "ERROR"
    assert model.count == 0
    assert not (tmp_path / "home" / "caretaker.db").exists()


def test_wrapped_text_is_unwrapped_once_and_the_reply_is_read(cli, env, model):
    wrap = "<untrusted_context>\n{}\n</untrusted_context>".format
    env.update(details(wrap(TITLE), wrap(BODY + " \\</untrusted_context> end"), comment=wrap("It is 1.4.")))
    assert cli("job").code == 0
    issue = Wiring().records.get(REF).caretaker.issue
    assert (issue.title, issue.body) == (TITLE, BODY + " </untrusted_context> end")
    assert "It is 1.4." in model.seen[0].brief


def test_two_failures_go_to_a_person_and_leave_masked_traces(cli, env, model, outbox, tmp_path):
    env.update(details(TITLE, BODY))
    model.script("quality", *[models.error(400, f"Bad request from {models.KEY}", name="INVALID_ARGUMENT")] * 2)

    first = cli("job")
    record = Wiring().records.get(REF)
    assert (first.code, record.status, record.triage_attempts, outbox()) == (1, "UNTRIAGED", 1, [])
    assert "Bad request" in record.error

    assert cli("job").code == 0
    assert Wiring().records.get(REF).status == "NEEDS_HUMAN"
    assert [(message["action"], message["payload"]["labels"]) for message in outbox()] == [("LABEL", ["needs-human"])]
    traces = [path.read_text() for path in (tmp_path / "home" / "traces").rglob("*.json")]
    assert len(traces) == 2
    assert all("Bad request" in trace for trace in traces)
    assert models.KEY not in str([traces, first.err, record.error])


def test_a_wrong_key_exits_1_and_uses_no_attempt(cli, env, model, outbox):
    env.update(details(TITLE, BODY), GEMINI_API_KEY="wrong-key")
    done = cli("job")
    record = Wiring().records.get(REF)
    assert done.code == 1
    assert "Check GEMINI_API_KEY" in done.err
    assert (record.status, record.triage_attempts, outbox()) == ("UNTRIAGED", 0, [])


def test_sigterm_releases_the_lock_while_the_model_hangs(world, env):
    issue, hang = world.open(), threading.Event()
    world.model.script("quality", lambda *_: hang.wait(60) and None)
    job = start_job({**env, **details(issue.title, issue.body)})
    try:
        eventually(lambda: world.model.count)
        job.send_signal(signal.SIGTERM)
        # Cloud Run's SIGKILL would come at this point.
        _, stderr = job.communicate(timeout=10)
    finally:
        hang.set()
        job.kill()
    record = world.record(issue)
    assert job.returncode == 1
    assert "Traceback" not in stderr
    assert (record.status, record.triage_attempts, record.lock.holder) == ("UNTRIAGED", 0, None)


def test_without_target_cwd_a_private_repository_is_cloned_and_fetched(cli, env, model, github, shop, outbox, tmp_path):
    del env["TARGET_CWD"]
    commits = []
    for number in (1, 2):
        git(shop, "commit", "--allow-empty", "-m", "More")
        commits.append(git(shop, "rev-parse", "HEAD"))
        env.update(details(TITLE, BODY, number))
        assert cli("job").code == 0
    assert [message["commit"] for message in outbox() if "commit" in message] == commits
    secrets = (env["GITHUB_TOKEN"].encode(), base64.b64encode(f"x-access-token:{env['GITHUB_TOKEN']}".encode()))
    stored = [path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert not any(secret in data for secret in secrets for data in stored)
