"""Every way in holds the same plans, for the same reason."""

import html
import json
import re

import pytest

from caretaker.domain.config import CONFIG_PATH
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import MAINTAINER

STRANGERS, OWN = {"CARETAKER_APPROVAL": "strangers"}, {"author": MAINTAINER, "association": "OWNER"}
PULL = {"number": 9, "state": "open", "body": "Fixes acme/shop#1", "pull_request": {}}
CASES = {
    "nothing": ({}, ""),
    "the config": ({"config": 'verdicts.ok = "label"'}, "The config holds"),
    "a guess": ({"words": "OUTCOME=suspected"}, "only suspected"),
    "an assignee that the export lacks": ({"facts": {"assignees": ["dev"]}}, "assigned to dev"),
    "a pull request": ({"facts": {"events": [{"event": "cross-referenced", "source": {"issue": PULL}}]}}, "#9"),
    "leads": ({"settings": {"CARETAKER_ENGINE": "offline"}}, "only suspected"),
    "leads that are wanted": ({"settings": {"CARETAKER_ENGINE": "offline", "CARETAKER_OFFLINE_READY": "true"}}, ""),
    "the operator": ({"settings": {"CARETAKER_APPROVAL": "always"}, "facts": OWN}, "Every plan"),
    "a stranger": ({"settings": STRANGERS}, "did not write"),
    "a member who may only read": (
        {"settings": STRANGERS, "facts": {"author": "reader", "association": "MEMBER"}},
        "did not write",
    ),
    "a maintainer who passes for a stranger": ({"settings": STRANGERS, "facts": {"author": "private"}}, ""),
}


@one_store
@pytest.mark.parametrize(("case", "reason"), CASES.values(), ids=CASES)
def test_a_dry_run_the_report_the_action_and_live_triage_agree(world, cli, action, env, shop, tmp_path, case, reason):
    env.update(case.get("settings", {}))
    repos.write(shop, {CONFIG_PATH: case.get("config", ""), ".github/workflows/fix.yml": WORKFLOW})
    world.github.roles["private"] = "write"
    issue = world.open(case.get("words", ""), **case.get("facts", {}))
    export, run, page = (tmp_path / name for name in ("export.json", "run.jsonl", "page.html"))
    export.write_text(json.dumps([issue.json | {"assignees": []}]))

    held = {"a dry run": cli("triage", "acme/shop#1", "--json").lines[0].get("held", "")}
    held["of an export"] = cli("triage", export, "--repo-dir", shop, "--save", run, "--json").lines[0].get("held", "")
    assert cli("report", run, "-o", page).code == 0
    held["the report"] = html.unescape("".join(re.findall(r'<span class="held">(.*?)</span>', page.read_text())))
    assert world.run(issue)
    live = world.record(issue).caretaker.held

    assert reason in live
    assert bool(live) == bool(reason)
    assert held == dict.fromkeys(held, live)
    issue.labels.clear()
    issue.events[:] = [event for event in issue.events if event["event"] != "labeled"]
    ran = action(issue.delivery())
    assert live in ran["summary"]
    assert bool(ran["ready"]) == (not live)
