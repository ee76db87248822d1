"""Answers from GitHub, or from something on the way to it, that are not what they seem."""

import pytest

from caretaker.domain.text.secrets import holds_secret, mask
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.github import MAINTAINER, TOKEN
from tests.rigs.http import Response
from tests.rigs.processes import details

PAGE = b"<!DOCTYPE html><html><body>Sign in to the network</body></html>"
HTML = {"Content-Type": "text/html"}
TOO_QUICK = {"resource": "IssueComment", "code": "unprocessable", "message": "was submitted too quickly"}


@one_store
@pytest.mark.parametrize(
    "answer",
    [
        Response(422, {"message": "Validation Failed", "errors": [{"resource": "IssueComment", "code": "abuse"}]}),
        Response(422, {"message": "Validation Failed", "errors": [TOO_QUICK]}),
        Response(200, PAGE, HTML),
        Response(404, PAGE, HTML),
        Response(302, b"", {"Location": "/login"}),
        Response(307, b"", {"Location": "/login?next=/repos/acme/shop"}),
    ],
    ids=["abuse", "too quickly", "page", "proxy's 404", "sign-in", "sign-in by 307"],
)
def test_a_comment_that_was_turned_away_for_now_is_sent_later(world, answer):
    issue = world.open("VERDICT=NEEDS_INFO")
    world.github.fault("POST", "/comments", answer)
    world.run(issue)
    assert not issue.bot_comments
    assert world.record(issue).undelivered
    world.wait(3600)
    world.resume(issue)
    assert len(issue.bot_comments) == 1
    assert not world.record(issue).undelivered


@one_store
@pytest.mark.parametrize(("role", "code"), [("read", 1), ("triage", 0)])
def test_doctor_recommends_a_role_that_may_ask_for_roles(world, cli, env, role, code):
    world.github.roles[MAINTAINER], env["CARETAKER_ENGINE"] = role, "offline"
    ran = cli("doctor")
    assert ran.code == code
    assert "write role" in ran.out


@one_store
def test_every_request_names_the_api_version(world):
    versions, handle = set(), world.github.handle
    world.github.handle = lambda request: versions.add(request.headers["X-GitHub-Api-Version"]) or handle(request)
    assert world.run(world.open("VERDICT=NEEDS_INFO"))
    assert versions == {"2022-11-28"}


@pytest.mark.parametrize(
    "command",
    [
        "doctor acme/shop",
        "sweep",
        "triage acme/shop#1",
        "triage acme/shop",
        "locate acme/shop#1",
        "similar acme/shop#1",
        "labels acme/shop#1",
        "learn acme/shop",
        "backtest acme/shop",
        "init --repository acme/shop",
        "job",
    ],
)
def test_a_web_page_with_status_200_is_named_by_every_command(cli, env, github, shop, monkeypatch, command):
    monkeypatch.chdir(shop)
    env.update(details(repos.TITLE, repos.BODY), TARGET_CWD=str(shop), CARETAKER_ENGINE="offline")
    env.update(CARETAKER_ACTIONS="github", CARETAKER_REPOSITORIES="acme/shop")
    github.handle = lambda request: Response(200, PAGE, HTML)
    ran = cli(*command.split())
    assert "Check GITHUB_API_URL, and any proxy" in ran.out + ran.err
    assert "Traceback" not in ran.err
    assert TOKEN not in ran.out + ran.err


def test_a_web_page_fails_the_action_and_apply(action, cli, env, github, shop, tmp_path):
    issue = github.open(repos.TITLE, repos.BODY)
    assert cli("triage", "acme/shop#1", "--repo-dir", shop, "--save", tmp_path / "run.jsonl").code == 0
    github.handle = lambda request: Response(200, PAGE, HTML)
    env["CARETAKER_ACTIONS"] = "github"
    ran = cli("apply", tmp_path / "run.jsonl", "--yes")
    assert ran.code == 1
    assert "any proxy" in ran.out + ran.err
    result = action(issue.delivery())
    assert result["code"] == 1
    assert "any proxy" in result["log"]


def test_a_web_page_in_place_of_a_clone_is_no_traceback(cli, github):
    github.handle = lambda request: Response(200, PAGE, HTML)
    ran = cli("locate", "-", stdin=b'{"repository": "acme/shop", "title": "t", "body": "b"}')
    assert ran.code == 1
    assert "Cannot fetch" in ran.err
    assert "proxy" in ran.err


KEY_ID = "AKIA" + "VQ3L7M2PZ9RT5KWB"


@pytest.mark.parametrize(
    "secret",
    [
        "ghs_" + "123456_eyJhbGciOiJFUzI1NiJ9.eyJpc3MiOiJnaXRodWIifQ.c2lnbmF0dXJl-_c2lnbmF0dXJl",
        "AQ." + "Ab8RN6Kq3vT_9mZx-41LpWc7YhD2sFgJ5uEoB0nVrIyQ",
        "sk-svcacct-" + "Kq3vT_9mZx-41LpWc7YhD2sFgJ5uEoB0nVrIyQ",
        KEY_ID,
    ],
    ids=lambda secret: secret[:4],
)
def test_a_credential_is_found_and_hidden_whole(secret):
    assert holds_secret(f"KEY={secret} fails")
    assert mask(f"KEY={secret} fails") == "KEY=[redacted] fails"


@pytest.mark.parametrize(
    "query",
    [
        f"X-Amz-Credential={KEY_ID}%2F20261225%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Signature=",
        f"x-amz-credential={KEY_ID}/20261225/us-east-1/s3/aws4_request&amp;x-amz-signature=",
        f"to=X-Amz-Credential%3D{KEY_ID}%252F20261225&X-Amz-Signature=",
        f"AWSAccessKeyId={KEY_ID}&Expires=1&Signature=",
    ],
    ids=range(4),
)
def test_a_signed_link_is_no_secret_but_loses_its_signature(query):
    link = f"https://github-production-user-asset-6210df.s3.amazonaws.com/1/2.png?{query}"
    assert not holds_secret(link + "5f3a" * 16)
    assert mask(link + "5f3a" * 16) == link + "[redacted]"
