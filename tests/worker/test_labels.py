"""People outrank the bot."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from github import Auth, Github

from caretaker.adapters.github import api
from caretaker.domain.issue.issue import Issue
from tests.conftest import one_store
from tests.rigs import models
from tests.rigs.github import APP, MAINTAINER, TOKEN, refusal


@pytest.fixture(scope="module")
def app_key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture(params=["token", "app"])
def bot(request, env, github, app_key):
    """With a token, the bot and the maintainer are one account."""
    if request.param == "token":
        return MAINTAINER
    pem = app_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    github.app_key = app_key.public_key()
    env.update(GITHUB_TOKEN="", GH_APP_ID="1", GH_INSTALLATION_ID="7", GH_PRIVATE_KEY=pem.decode().replace("\n", "\\n"))
    return APP


def next_round(world, issue, words):
    issue.say(words)
    world.reset(issue)
    assert world.run(issue)


def test_a_new_round_replaces_our_own_stale_labels(world, bot):
    issue = world.open("VERDICT=SPAM")
    issue.set_label("cart")
    world.run(issue)
    assert issue.labels == ["cart", "auto-close"]
    assert issue.comments[0]["user"]["login"] == bot
    for words, labels in [
        ("VERDICT=OK", ["effort/small"]),
        ("EFFORT=LARGE", ["effort/large"]),
        ("EFFORT=SMALL", ["effort/small"]),
    ]:
        next_round(world, issue, words)
        assert issue.labels == ["cart", *labels]


def test_a_label_that_a_person_removed_stays_off(world, bot):
    issue = world.open()
    world.run(issue)
    issue.set_label("effort/small", False)
    next_round(world, issue, "Still broken")
    assert issue.labels == []


def test_a_label_that_a_person_put_back_is_theirs(world, bot):
    issue = world.open()
    world.run(issue)
    issue.set_label("effort/small", False)
    issue.set_label("effort/small", True)
    next_round(world, issue, "EFFORT=LARGE")
    assert issue.labels == ["effort/small"]


def test_a_persons_estimate_made_mid_run_outranks_ours(world, bot):
    issue = world.open()
    world.model.script("effort", lambda *_: issue.set_label("effort/large"))
    world.run(issue)
    assert issue.labels == ["effort/large"]


def test_a_label_that_a_person_set_first_is_never_removed(world, bot):
    issue = world.open()
    issue.set_label("effort/small")
    world.run(issue)
    next_round(world, issue, "VERDICT=NEEDS_INFO")
    assert issue.labels == ["effort/small"]


def test_a_label_is_still_ours_after_a_failure_just_past_the_write(world, bot):
    issue = world.open()
    world.github.fault("POST", "/labels$", lambda usual: (usual(), refusal(502))[1])
    assert not world.run(issue)
    next_round(world, issue, "EFFORT=LARGE")
    assert issue.labels == ["effort/large"]


def test_each_rounds_questions_are_a_new_comment(world):
    issue = world.open("VERDICT=NEEDS_INFO")
    world.run(issue)
    first = issue.bot_comments[0]
    next_round(world, issue, "I do not know")
    assert issue.bot_comments[0] == first
    assert "round 2" in issue.bot_comments[1]


@one_store
def test_model_text_reaches_github_harmless(world, env):
    issue = world.open()
    hostile = f"@octocat see https://evil.example ![x](https://evil.example/x.png) {env['GITHUB_TOKEN']}\n/close\n"
    world.model.script("quality", models.finish(quality="NEEDS_INFO", comment=hostile + "字" * 70_000))
    assert world.run(issue)
    [body] = issue.bot_comments
    assert not any(part in body for part in ("@octocat", "evil.example", env["GITHUB_TOKEN"], "\n/close"))


@one_store
@pytest.mark.parametrize("verdict", ["SPAM", "FEATURE"])
def test_the_bot_only_labels_and_says_no_more(world, verdict):
    issue = world.open(f"VERDICT={verdict}")
    world.run(issue)
    assert issue.state == "open"
    assert not any(word in issue.bot_comments[0].lower() for word in ("clos", "reopen"))


def test_the_stand_in_would_let_the_bot_close_an_issue(github):
    issue = github.open("Title", "Body")
    Github(auth=Auth.Token(TOKEN), base_url=github.api, lazy=True).get_repo("acme/shop").get_issue(1).edit(
        state="closed"
    )
    assert issue.state == "closed"


@one_store
def test_writes_are_spaced_and_stop_at_the_hours_limit(world, monkeypatch):
    sleeps, issues = [], [world.open("VERDICT=SPAM") for _ in range(2)]
    monkeypatch.setattr(api, "time", SimpleNamespace(monotonic=lambda: 100.0, sleep=sleeps.append))
    monkeypatch.setattr(api, "WRITES_PER_HOUR", 3)
    worker = world.wiring(CARETAKER_WRITE_SECONDS="2").worker
    assert all(worker.work(world.ref(issue), Issue(world.ref(issue), issue.title, issue.body)) for issue in issues)
    assert sleeps == [0, 2, 4]
    assert len(world.github.writes) == 3
    assert world.record(issues[1]).caretaker.due_at > world.records.now() + timedelta(minutes=59)


@one_store
def test_questions_that_may_have_been_posted_are_not_posted_again_by_the_next_round(world):
    issue = world.open()
    world.model.script("quality", *[models.finish(quality="NEEDS_INFO", comment="Which version?")] * 2)
    world.github.fault("POST", "/comments$", lambda usual: (usual(), refusal(502))[1])
    world.run(issue)
    next_round(world, issue, "I will look.")
    assert len(issue.bot_comments) == 1
    assert world.record(issue).caretaker.questions_asked == 1


@one_store
@pytest.mark.parametrize("answer", [{"quality": "SPAM", "confident": False}, {"quality": "OK", "sensitive": True}])
def test_doubt_and_security_reports_go_quietly_to_a_person(world, answer):
    issue = world.open()
    world.model.script("quality", models.finish(**answer))
    assert world.run(issue)
    assert (world.record(issue).status, issue.labels) == ("NEEDS_HUMAN", ["needs-human"])
    assert (issue.comments, world.ready_events(), world.model.count) == ([], [], 1)


@one_store
def test_a_pasted_secret_reaches_no_model(world):
    issue = world.open("My token is ghp_" + "a1B2c3" * 6)
    assert world.run(issue)
    assert (issue.labels, issue.comments, world.model.count) == (["needs-human"], [], 0)


@one_store
@pytest.mark.parametrize(
    ("state", "status", "labels", "words"),
    [
        ("open", "DUPLICATE", ["duplicate"], "same problem as #1"),
        ("closed", "TRIAGED", ["effort/small"], "perhaps a regression"),
    ],
)
def test_a_confirmed_match_is_linked(world, state, status, labels, words):
    world.open(state=state)
    world.github.open("The logo is blurred on the login page", "It looks bad on a large screen.")
    issue, _later = world.open(), world.open()
    world.model.script("quality", models.finish(duplicate_of=1))
    assert world.run(issue)
    brief = world.model.seen[0].brief
    assert f"#1, {state}" in brief
    assert "#2," not in brief
    assert "#4," not in brief
    assert (world.record(issue).status, issue.labels, issue.state) == (status, labels, "open")
    assert words in issue.bot_comments[0]
    assert len(world.ready_events()) == (state == "closed")


@one_store
def test_a_match_that_was_not_offered_counts_for_nothing(world):
    issue, _later = world.open(), world.open()
    world.model.script("quality", models.finish(duplicate_of=2))
    assert world.run(issue)
    assert (issue.labels, issue.comments) == (["effort/small"], [])


@one_store
def test_a_wrong_installation_is_not_taken_for_a_deleted_issue(world, github, env, app_key):
    issue = world.open()
    world.github.fault("POST", "/labels$", refusal(502))
    world.run(issue)
    pem = app_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    github.app_key = app_key.public_key()
    for key, installation, named in [(pem.decode(), "8", "GH_INSTALLATION_ID"), ("not a key", "7", "GH_PRIVATE_KEY")]:
        world.resume(issue, GH_APP_ID="1", GH_INSTALLATION_ID=installation, GH_PRIVATE_KEY=key)
        record = world.record(issue)
        assert len(record.undelivered) == 2
        assert named in record.caretaker.delivery_error
