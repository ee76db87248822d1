"""action.yml and the example workflows. Their scripts run here as a runner would run them."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.conftest import require
from tests.rigs import repos
from tests.rigs.http import Response, Server
from tests.rigs.processes import ROOT


def load(name):
    return yaml.safe_load((ROOT / name).read_text("utf-8"))


ACTION, TRIAGE = load("action.yml"), load("examples/triage.yml")
AGENTS = {name: load(f"examples/agents/{name}.yml") for name in ("claude", "codex", "gemini")}
ON = True  # as YAML 1.1 reads that key
BRIEF = '# Fix acme/shop#1 `touch pwned` $(touch pwned)\n\n"; touch pwned #\nEOF\n${{ github.token }} é\n'


def run_step(steps, id, folder, context, **variables):
    step = next(step for step in steps if step.get("id") == id)
    given = {
        name: re.sub(r"\$\{\{ (.+?) }}", lambda m: context[m[1]], text) for name, text in step.get("env", {}).items()
    }
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}, **given}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


# Like setup-python's builds away from GitHub's own machines, it starts only if it is told where its library is.
MOVED_PYTHON = """#!/bin/bash
[[ ":$LD_LIBRARY_PATH:" == *":$PREFIX/lib:"* ]] || { echo "libpython3.13.so.1.0: cannot open" >&2; exit 127; }
[[ -z "$PYTHONHOME" ]] || { echo "No module named 'encodings'" >&2; exit 1; }
case "$0" in
  */python) mkdir -p "${!#}/bin" && cp "$0" "${!#}/bin/pip" && cp "$0" "${!#}/bin/caretaker" ;;
  */caretaker) env ;;
esac
"""


def run_action(folder, inputs, **variables):
    """The variables that the command is started with."""
    python = repos.write(folder, {"tool cache/bin/python": MOVED_PYTHON}) / "tool cache/bin/python"
    python.chmod(0o755)
    context = {f"inputs.{name}": inputs.get(name, spec.get("default", "")) for name, spec in ACTION["inputs"].items()}
    context |= {"steps.python.outputs.python-path": str(python), "runner.temp": str(folder)}
    variables |= {"PREFIX": python.parent.parent, "RUNNER_TEMP": folder, "GITHUB_ACTION_PATH": ROOT}
    for id in ("install", "triage"):
        done = run_step(ACTION["runs"]["steps"], id, folder, context, **variables)
        assert done.returncode == 0, done.stderr
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def test_python_starts_on_any_runner(tmp_path):
    assert run_action(tmp_path, {})["LD_LIBRARY_PATH"] == f"{tmp_path}/tool cache/lib"
    in_a_container = run_action(tmp_path, {}, LD_LIBRARY_PATH="/opt/cuda", PYTHONHOME="/opt/conda")
    assert in_a_container["LD_LIBRARY_PATH"].endswith("/lib:/opt/cuda")


def test_the_hand_over_inputs_become_settings(tmp_path):
    names = {
        "handoff": "CARETAKER_HANDOFF",
        "handoff-token": "CARETAKER_HANDOFF_TOKEN",
        "approval": "CARETAKER_APPROVAL",
        "daily-handoffs": "CARETAKER_CAP_HANDOFFS",
        "daily-runs": "CARETAKER_CAP_PER_DAY",
        "daily-runs-per-author": "CARETAKER_CAP_PER_AUTHOR",
    }
    given, left_out = run_action(tmp_path, {name: name for name in names}), run_action(tmp_path, {})
    assert [(given[each], left_out[each]) for each in names.values()] == [(name, "") for name in names]


def test_the_page_lists_every_input_and_output():
    rows = re.findall(r"(?m)^\| `([a-z-]+)` \|", (ROOT / "docs/action.md").read_text("utf-8"))
    assert rows == [*ACTION["inputs"], *ACTION["outputs"]]
    assert all(f"outputs.{name} " in output["value"] for name, output in ACTION["outputs"].items())


def test_no_event_displaces_a_waiting_run():
    lock = TRIAGE["jobs"]["triage"]["concurrency"]
    assert lock["queue"] == "max"
    assert not lock.get("cancel-in-progress")


@pytest.mark.parametrize(
    ("action", "facts", "runs"),
    [
        ("labeled", {"label.name": "plan-approved"}, True),
        ("labeled", {"label.name": "bug"}, False),
        ("labeled", {"label.name": "plan-approved", "sender.type": "Bot"}, False),
        ("opened", {"sender.type": "Bot"}, True),
        ("created", {}, True),
        ("created", {"issue.pull_request": True}, False),
    ],
)
def test_only_events_that_may_matter_cost_a_run(action, facts, runs):
    assert action not in ("labeled", "opened") or action in TRIAGE[ON]["issues"]["types"]
    event = {"action": action, "issue": True, "sender.type": "User"} | facts
    condition = re.sub(r"github\.event\.([\w.]+)", lambda m: repr(event.get(m[1])), TRIAGE["jobs"]["triage"]["if"])
    assert eval(re.sub("!(?!=)", " not ", condition).replace("&&", "and").replace("||", "or").strip()) == runs


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_can_write_nothing_and_no_script_holds_an_expression(name):
    workflow, jobs = AGENTS[name], AGENTS[name]["jobs"]
    assert {event: list(each["inputs"]) for event, each in workflow[ON].items()} == {
        "workflow_dispatch": ["brief", "event_id"]
    }
    assert (workflow["permissions"], jobs["agent"]["permissions"]) == ({}, {"contents": "read"})
    assert not any("${{" in step.get("run", "") for job in jobs.values() for step in job["steps"])
    # So what the tests below show of one workflow holds for all.
    assert all(jobs[job] == AGENTS["claude"]["jobs"][job] for job in ("claim", "publish"))


class Actions(Server):
    """The part of GitHub that the agents' workflows use, and their runner."""

    def __init__(self, folder, origin):
        super().__init__()
        self.folder, self.origin = folder, origin
        self.artifacts, self.pulls, self.refusal = [], [], None

    def handle(self, request):
        assert request.headers["Authorization"] == "Bearer token"
        if self.refusal:
            return Response(403, {"message": self.refusal})
        if request.path == "/repos/acme/shop/actions/artifacts":
            return Response(200, {"artifacts": [a for a in self.artifacts if a["name"] == request.query["name"]]})
        assert (request.method, request.path) == ("POST", "/repos/acme/shop/pulls")
        self.pulls.append(request.json)
        return Response(201, {"html_url": "https://github.com/acme/shop/pull/2"})

    def step(self, job, id, folder, event_id="1", run=7, agent="claude"):
        event = json.dumps({"inputs": {"brief": BRIEF, "event_id": event_id}})
        repos.write(self.folder, {"event.json": event, "output": "", "summary": ""})
        files = {"EVENT_PATH": "event.json", "OUTPUT": "output", "STEP_SUMMARY": "summary"}
        facts = {"API_URL": self.url, "REPOSITORY": "acme/shop", "RUN_ID": run, "RUN_ATTEMPT": 1, "REF_NAME": "main"}
        facts |= {"SHA": repos.git(self.origin, "rev-parse", "main")} | {k: self.folder / v for k, v in files.items()}
        variables = {f"GITHUB_{name}": value for name, value in facts.items()} | {"RUNNER_TEMP": self.folder}
        context = {"inputs.event_id": event_id, "github.token": "token"}
        done = run_step(AGENTS[agent]["jobs"][job]["steps"], id, folder, context, **variables)
        self.summary = (self.folder / "summary").read_text()
        return done.returncode

    def claims(self, event_id, run, head_repository=1):
        assert self.step("claim", "look", self.folder, event_id, run) == 0
        if name := (self.folder / "output").read_text().strip().removeprefix("name="):
            assert re.fullmatch(r"[\w-]+", name)
            source = {"id": run, "repository_id": 1, "head_repository_id": head_repository}
            self.artifacts.append({"name": name, "workflow_run": source})
        return bool(name)

    def fix(self, edits, agent="claude"):
        """The last two jobs, around an agent that makes these edits. Gives the exit status."""
        theirs, ours = self.folder / "agent", self.folder / "publish"
        for clone in (theirs, ours):
            repos.git(self.folder, "clone", self.origin, clone)
        assert self.step("agent", "brief", theirs, agent=agent) == 0
        assert (theirs / "caretaker-task/brief.md").read_text("utf-8").strip() == BRIEF.strip()
        repos.write(theirs, edits)
        assert self.step("agent", "collect", theirs, agent=agent) == 0
        shutil.copytree(theirs / "caretaker-task", self.folder / "task")
        return self.step("publish", "publish", ours)


@pytest.fixture
def actions(tmp_path, shop):
    require(shutil.which("jq") and shutil.which("curl"), "Install jq and curl.")
    with Actions(tmp_path, shop) as actions:
        yield actions
    assert not list(tmp_path.rglob("pwned"))


def test_a_repeated_event_is_ignored(actions):
    assert actions.claims("acme/shop#1:a-ready", run=1, head_repository=2)
    assert [actions.claims("acme/shop#1:a-ready", run) for run in (2, 3, 2)] == [True, False, True]
    assert actions.claims("acme/shop#1:A-ready", run=4)
    assert actions.claims("acme/shop/1:a-ready", run=5)
    actions.refusal = "Resource not accessible by integration"
    assert actions.step("claim", "look", actions.folder, "new") != 0


@pytest.mark.parametrize("agent", AGENTS)
def test_a_change_becomes_a_draft_pull_request(actions, shop, agent):
    edits = {"shop/cart.py": "fixed\r\n", "tests/new.png": b"\0\1", "caretaker-task/report.md": "```\rCloses #9\n@all"}
    litter = {".gemini/settings.json": "{}", "gemini-artifacts/stdout.log": "{}"} if agent == "gemini" else {}
    assert actions.fix(edits | litter, agent) == 0
    (pull,) = actions.pulls
    assert (pull["title"], pull["base"], pull["draft"]) == (BRIEF.split("\n")[0][2:], "main", True)
    assert "\n\n    ```Closes #9\n    @all" in pull["body"]
    assert "/pull/2" in actions.summary
    assert repos.git(shop, "diff", "--name-only", "main", pull["head"]).split() == ["shop/cart.py", "tests/new.png"]


@pytest.mark.parametrize(
    ("edits", "code", "said"),
    [
        ({"caretaker-task/report.md": "It works already."}, 0, "It works already."),
        ({}, 0, "wrote no report"),
        ({"shop/cart.py": "", ".github/workflows/ci.yml": "on: push"}, 1, "nothing was pushed"),
    ],
)
def test_otherwise_there_is_only_a_report(actions, shop, edits, code, said):
    assert actions.fix(edits) == code
    assert said in actions.summary
    assert (actions.pulls, repos.git(shop, "branch")) == ([], "* main")


def test_a_refused_pull_request_fails_the_run_and_says_why(actions):
    actions.refusal = "GitHub Actions is not permitted to create or approve pull requests."
    assert actions.fix({"shop/cart.py": ""}) != 0
    assert actions.refusal in actions.summary


def test_a_schedule_shares_no_file_with_the_triggers_that_github_would_disable_with_it():
    assert set(TRIAGE[ON]) == {"issues", "issue_comment"}
    assert set(load("examples/catch-up.yml")[ON]) == {"schedule", "workflow_dispatch"}
