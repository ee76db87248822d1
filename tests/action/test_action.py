"""What is particular to the Action: it has no store, its runs are dropped and re-run, and it shares its account."""

import json

import pytest

from caretaker.domain.config import CONFIG_PATH
from tests.rigs import models, repos
from tests.rigs.github import ACTIONS, MAINTAINER, refusal
from tests.rigs.repos import BODY, TITLE
from tests.rigs.ways import converse


def test_the_action_and_its_reruns(action, github, model):
    issue = converse(github, lambda delivery: (action(delivery), action(delivery)))
    assert [result["status"] for result in action.results] == ["NEEDS_INFO", "SKIPPED", "TRIAGED", "SKIPPED"]
    assert json.loads(action.results[2]["ready"])["workable_spec"]["issue_id"] == "acme/shop#1"
    assert "shop/cart.py" in action.results[2]["summary"]
    assert "Which version?" in model.of("quality")[1].brief

    assert action(issue.delivery("created", issue.say("/caretaker triage", "stranger")))["status"] == "SKIPPED"
    command = issue.say("/caretaker triage EFFORT=LARGE", MAINTAINER)
    # GitHub dropped the command's own run in favour of a later one.
    later = issue.delivery("created", issue.say("Me too", "stranger"))
    assert [action(later)["status"] for _ in range(2)] == ["TRIAGED", "SKIPPED"]
    assert issue.labels == ["effort/large"]
    assert github.reactions[command["id"]]


def test_the_action_finishes_a_half_done_run_and_hears_an_objection(action, github):
    issue = github.open(TITLE, f"{BODY} VERDICT=FEATURE")
    github.fault("POST", "/labels$", refusal(502), times=2)
    assert action(issue.delivery())["code"] == 1
    assert action(issue.delivery())["code"] == 0
    assert (issue.labels, len(issue.comments)) == (["auto-close"], 1)
    assert action(issue.delivery("created", issue.say("It is a bug!")))["status"] == "NEEDS_HUMAN"
    assert (issue.labels, len(issue.bot_comments)) == (["needs-human"], 1)


def test_the_action_stops_asking_after_three_rounds(action, github):
    issue = github.open(TITLE, f"{BODY} VERDICT=NEEDS_INFO")
    action(issue.delivery())
    for attempt in range(3):
        action(issue.delivery("created", issue.say(f"No idea {attempt}")))
    assert (issue.labels, len(issue.bot_comments)) == (["needs-human"], 3)


def test_the_action_keeps_quiet_in_a_dry_run_on_the_backlog_and_about_security(action, github, model):
    result = action(github.open(TITLE, BODY).delivery(), "--dry-run")
    assert (result["status"], result["ready"]) == ("TRIAGED", "")
    assert "effort/small" in result["summary"]
    old = github.open(TITLE, BODY)
    assert action(old.delivery("created", old.say("Any news?")))["status"] == "SKIPPED"
    assert github.writes == []

    model.script("quality", models.finish(sensitive=True, reasoning="An injection hole."))
    assert "hole" not in action(github.open(TITLE, BODY).delivery())["summary"]


def test_the_action_beside_other_peoples_labels_and_dropped_runs(action, github, model):
    issue = github.open(TITLE, f"{BODY} VERDICT=NEEDS_INFO")
    issue.set_label("enhancement", login=ACTIONS)
    assert action(issue.delivery())["status"] == "NEEDS_INFO"

    def bystander():
        return action(issue.delivery("created", issue.say("Me too", "stranger")))["status"]

    issue.edit(f"{issue.body} Edited.")
    assert [bystander(), bystander()] == ["NEEDS_INFO", "SKIPPED"]
    issue.set_label("effort/large")
    assert action(issue.delivery("created", issue.say("VERDICT=OK")))["ready"]
    assert bystander() == "SKIPPED"
    assert issue.labels == ["enhancement", "effort/large"]


def outage_after(github, pattern):
    """The write takes effect, and GitHub answers nothing but 502 for the rest of the run."""

    def effect(usual):
        usual()
        github.fault("GET", "/issues/1$", refusal(502))
        return refusal(502)

    github.fault("POST", pattern, effect)


@pytest.mark.parametrize("config", ["", "post_plan = true"])
@pytest.mark.parametrize("second_verdict", ["OK", "FEATURE", "NEEDS_INFO"])
def test_a_rerun_sends_the_ready_event_that_the_first_run_owed(action, github, model, shop, config, second_verdict):
    repos.commit(shop, {CONFIG_PATH: config})
    issue = github.open(TITLE, BODY)
    outage_after(github, "/labels$")
    first = action(issue.delivery())
    assert (first["code"], first["ready"], issue.labels) == (1, "", ["effort/small"])

    model.script("quality", models.finish(quality=second_verdict))
    second = action(issue.delivery(), attempt=2)
    assert second["code"] == 0
    assert json.loads(second["ready"])["workable_spec"]
    assert (issue.labels, len(issue.comments)) == (["effort/small"], bool(config))
    assert action(issue.delivery(), attempt=3)["status"] == "SKIPPED"


def test_a_rerun_keeps_the_verdict_that_was_announced_and_calls_no_model(action, github, model):
    issue = github.open(TITLE, f"{BODY} VERDICT=FEATURE")
    outage_after(github, "/comments$")
    assert action(issue.delivery())["code"] == 1
    assert issue.labels == []
    assert action(issue.delivery(), attempt=2)["status"] == "AUTO_CLOSE"
    assert (issue.labels, len(issue.comments), model.count) == (["auto-close"], 1, 1)


def test_a_round_that_adds_no_label_is_not_run_again(action, github):
    issue = github.open(TITLE, BODY)
    issue.set_label("effort/large")
    assert [bool(action(issue.delivery(), attempt=n)["ready"]) for n in (1, 2)] == [True, False]


def test_where_github_shows_no_reactions_a_label_has_to_do(action, github):
    issue = github.open(TITLE, BODY)
    for method in ("GET", "POST"):
        github.fault(method, "/reactions$", refusal(404), times=9)
    assert [action(issue.delivery())["status"] for _ in range(2)] == ["TRIAGED", "SKIPPED"]


def test_it_clones_only_to_triage_and_logs_only_what_it_did(action, github, shop):
    repos.commit(shop, {CONFIG_PATH: 'labels.needs_human = "look"'})
    issue = github.open(TITLE, f"{BODY} VERDICT=SPAM")
    assert "needs no triage" not in action(issue.delivery())["log"]
    github.fetches = 0
    assert action(issue.delivery("created", issue.say("+1", "stranger")))["status"] == "SKIPPED"
    assert action(issue.delivery("created", issue.say("No!")))["status"] == "NEEDS_HUMAN"
    assert (github.fetches, issue.labels) == (0, ["look"])


def test_a_quiet_round_is_not_paid_for_again_by_bystanders(action, github, model):
    model.script("quality", *[models.finish(quality="NEEDS_INFO", comment="Which version?")] * 9)
    issue = github.open(TITLE, BODY)
    action(issue.delivery())
    for speak in (
        lambda: issue.delivery("created", issue.say("Soon.")),
        lambda: issue.edit("Hm.") or issue.delivery("edited"),
    ):
        action(speak())
        assert action(issue.delivery("created", issue.say("+1", "stranger")))["status"] == "SKIPPED"
    assert (model.count, len(issue.bot_comments)) == (3, 1)


def test_a_rerun_does_not_undo_a_hand_over(action, github, model):
    issue = github.open(TITLE, BODY)
    model.script("quality", models.finish(sensitive=True))
    outage_after(github, "/labels$")
    assert action(issue.delivery())["code"] == 1
    assert action(issue.delivery(), attempt=2)["status"] == "SKIPPED"
    assert issue.labels == ["needs-human"]


def test_running_an_old_job_again_sends_nothing(action, github, model):
    issue = github.open(TITLE, BODY)
    issue.set_label("effort/small", login=ACTIONS)  # all that the first release left
    issue.grow_older(minutes=2 * 24 * 60)
    again = action(issue.delivery(), attempt=2)
    assert (again["status"], again["ready"], model.count) == ("SKIPPED", "", 0)


def test_a_404_fails_the_job_so_that_it_is_run_again(action, github):
    issue = github.open(TITLE, BODY)
    github.fault("GET", "/issues/1$", refusal(404), times=2)
    assert [action(issue.delivery(), attempt=n)["code"] for n in (1, 2)] == [1, 0]
    assert issue.labels == ["effort/small"]


def test_a_flood_is_capped_by_default_and_uses_up_nobody_elses_share(action, github, model):
    flood = [github.open(TITLE, f"{BODY} VERDICT=SPAM", author="stranger") for _ in range(500)]
    runs = [action(flood[index].delivery()) for index in (19, 20, 499)]
    assert [run["status"] for run in runs] == ["AUTO_CLOSE", "SKIPPED", "SKIPPED"]
    assert "The scheduled run will pick this issue up" in runs[1]["summary"]
    assert model.count == 1
    assert action(github.open(TITLE, BODY).delivery())["status"] == "TRIAGED"
    command = flood[499].say("/caretaker triage", MAINTAINER, "OWNER")
    assert action(flood[499].delivery("created", command))["status"] == "AUTO_CLOSE"


def test_edits_count_against_the_cap(action, github, model, env):
    env["CARETAKER_CAP_PER_AUTHOR"] = "2"
    issue = github.open(TITLE, f"{BODY} VERDICT=NEEDS_INFO")
    action(issue.delivery())
    for _ in range(3):
        issue.edit(f"{issue.body}.")
        action(issue.delivery("edited"))
    assert model.count == 2
