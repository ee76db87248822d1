"""What `doctor` says of a hand-over token, and which issue types `init` offers."""

import pytest

from caretaker.domain.config import CONFIG_PATH
from tests.rigs import repos
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import APP_TOKEN, TOKEN, refusal


@pytest.mark.parametrize(
    ("agent", "token", "refusals", "said"),
    [
        ("fix.yml", APP_TOKEN, [], "takes the brief"),
        ("fix.yml", TOKEN, [403], "takes the brief"),
        ("fix.yml", TOKEN, [403, 404, 404], "not checked, which takes Contents: read"),
        ("fix.yml", "expired", [], "Check CARETAKER_HANDOFF_TOKEN"),
        ("copilot", APP_TOKEN, [], "Only a user's token"),
        ("copilot", TOKEN, [], "Actions, Contents, Issues and Pull requests"),
    ],
)
def test_doctor_asks_of_a_hand_over_token_only_what_it_needs(cli, github, shop, env, agent, token, refusals, said):
    repos.write(shop, {".github/workflows/fix.yml": WORKFLOW})
    env.update(CARETAKER_HANDOFF=agent, CARETAKER_HANDOFF_TOKEN=token, CARETAKER_ACTIONS="github")
    env.update(CARETAKER_ENGINE="offline")
    for status in refusals:
        github.fault("GET", "/contents/.github/workflows", refusal(status))
    assert said in " ".join(cli("doctor", "acme/shop", "--repo-dir", shop).out.split())


def test_init_offers_no_disabled_issue_type(cli, github, shop):
    github.types = [{"name": "Bug", "is_enabled": True}, {"name": "Feature", "is_enabled": False}]
    cli("init", "--repo-dir", shop, "--repository", "acme/shop")
    written = (shop / CONFIG_PATH).read_text()
    assert ('"Bug"' in written, '"Feature"' in written) == (True, False)
