"""The webhook's answers, and the conversation that they start."""

import json
import socket
from pathlib import Path
from urllib.parse import urlencode

import pytest

from caretaker.domain.record.commands import has_command
from caretaker.server.webhook import sign
from caretaker.setup.wiring import Wiring
from tests.conftest import one_store, require
from tests.rigs import repos
from tests.rigs.github import MAINTAINER, refusal
from tests.rigs.processes import SECRET, details, service
from tests.rigs.ways import Hook

EXAMPLES = Path(__file__).parents[2] / "build/npm/node_modules/@octokit/webhooks-examples/api.github.com/index.json"


@pytest.fixture
def hook(world):
    return Hook(world.wiring())


def triaged(world, hook, words="", **facts):
    issue = world.open(words, **facts)
    assert hook(issue.delivery()) == 202
    assert world.resume(issue)
    return issue


def reply(hook, issue, *comment):
    return hook(issue.delivery("created", issue.say(*comment)))


def test_githubs_own_signature_vector():
    assert sign(SECRET, b"Hello, World!") == "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"


@one_store
def test_what_is_refused(world, hook):
    _, good = world.open().delivery()
    for signature in ("", "sha256=00", sign("other", b"{}"), "sha256=é".encode()):
        assert hook.post("issues", b"{}", **{"X-Hub-Signature-256": signature}).status_code == 401
    malformed = [b"", b"{", b"[]", b"{}", b"\xff\xfe\xfd", b"[" * 100_000, b"payload=%7B"]
    for changes in ({"number": True}, {"title": 5}, {"created_at": "soon"}):
        malformed.append(json.dumps(good | {"issue": good["issue"] | changes}).encode())
    assert {hook.post("issues", body).status_code for body in malformed} == {400}
    assert hook.post("issues", b"a=b", **{"Content-Type": "application/x-www-form-urlencoded"}).status_code == 400
    assert hook.post("issue_comment", json.dumps(good | {"action": "created"}).encode()).status_code == 400
    assert world.records.recent(1) == []


@one_store
def test_what_is_not_for_us_gets_200_and_a_reason(world, hook):
    issue = world.open()
    event, body = issue.delivery()
    cases = {
        "pong": ("ping", {"zen": "Hello"}),
        "not used": ("push", {}),
        "bots": issue.delivery(sender="dependabot[bot]"),
        "pull requests": (event, body | {"issue": body["issue"] | {"pull_request": {}}}),
        "allowlist": world.open(repository="acme/other").delivery(),
        "starts nothing": issue.delivery("pinned"),
        "approves nothing": issue.delivery("labeled"),
        "before Caretaker": world.open(created_at="2020-01-01T00:00:00Z").delivery("edited"),
    }
    for reason, (name, payload) in cases.items():
        answer = hook.post(name, json.dumps(payload).encode())
        assert answer.status_code == 200
        assert reason in answer.json()["reason"]
    assert world.records.recent(1) == []


def test_a_form_encoded_delivery_is_stored_and_its_redelivery_starts_nothing(world, hook):
    issue = world.open("100% & more + 字")
    form = urlencode({"payload": json.dumps(issue.delivery()[1])}).encode()
    assert hook.post("issues", form, **{"Content-Type": "application/x-www-form-urlencoded"}).status_code == 202
    assert world.record(issue).caretaker.issue.body == issue.body
    assert hook(issue.delivery()) == 200
    world.resume(issue)
    assert hook(issue.delivery()) == 200
    assert world.records.due(1) == []


def test_a_huge_body_is_refused_before_it_is_sent(env):
    with service("serve", {**env, "CARETAKER_REPOSITORIES": "a/b", "CARETAKER_ENGINE": "offline"}) as server:
        chunks = (b"100000\r\n" + b"x" * 0x100000 + b"\r\n") * 5 + b"1\r\nx\r\n"
        for header, body in ((b"Content-Length: 6000000", b""), (b"Transfer-Encoding: chunked", chunks)):
            with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
                connection.sendall(b"POST /webhook HTTP/1.1\r\nHost: x\r\n" + header + b"\r\n\r\n" + body)
                assert b" 413 " in connection.recv(100)


@pytest.mark.parametrize("missing", ["GITHUB_WEBHOOK_SECRET", "CARETAKER_REPOSITORIES", "GEMINI_API_KEY"])
def test_serve_refuses_to_start_without(cli, env, missing):
    env.update({"GITHUB_WEBHOOK_SECRET": "s", "CARETAKER_REPOSITORIES": "a/b", "GEMINI_API_KEY": "k", missing: ""})
    done = cli("serve", "--port", "0")
    assert done.code == 2
    assert f"{missing} is not set" in done.err


def test_every_octokit_example(env, tmp_path):
    require(EXAMPLES.exists(), "Run: npm install --no-save --prefix build/npm @octokit/webhooks-examples")
    events = {each["name"]: each["examples"] for each in json.loads(EXAMPLES.read_text("utf-8"))}
    examples = [(name, example) for name in ("issues", "issue_comment") for example in events[name]]
    assert len(examples) > 30
    for index, (name, example) in enumerate(examples):
        env.update(
            CARETAKER_HOME=str(tmp_path / str(index)),
            CARETAKER_ENGINE="offline",
            CARETAKER_REPOSITORIES=example["repository"]["full_name"],
        )
        hook = Hook(wiring := Wiring())
        assert hook((name, example)) == (202 if example["action"] == "opened" else 200)

        # Again, now that the issue is waiting for its reporter.
        ref = next(iter(wiring.records.recent(1)), None)
        if ref is None and "pull_request" not in example["issue"] and example["issue"].get("state") == "open":
            earlier = example["issue"] | {"body": "Earlier", "updated_at": "2001-01-01T00:00:00Z"}
            assert hook(("issues", example | {"action": "opened", "issue": earlier})) == 202
            wiring.records.change(wiring.records.recent(1)[0].ref, lambda r: setattr(r, "status", "NEEDS_INFO"))
            assert hook((name, example)) == (202 if example["action"] in ("created", "edited", "reopened") else 200)


def test_any_reply_by_the_reporter_resumes_with_the_whole_thread(world, hook):
    issue = triaged(world, hook, "VERDICT=NEEDS_INFO")
    assert hook(issue.delivery("created", issue.comments[0])) == 200, "our own comment, under a personal token"
    assert reply(hook, issue, "Buy my thing", "stranger") == 200
    assert reply(hook, issue, "It is the cart page.", MAINTAINER, "OWNER") == 202
    answer = issue.delivery("created", issue.say("Version 1.4. VERDICT=OK"))
    assert [hook(answer), hook(answer)] == [202, 200]
    assert world.resume(issue)
    brief = world.model.of("quality")[1].brief
    assert brief.index("Which version?") < brief.index("the cart page") < brief.index("Version 1.4")
    assert "Buy" not in brief
    assert issue.labels == ["effort/small"]
    assert reply(hook, issue, "Thanks!") == 200


def test_a_burst_of_edits_gives_one_run_on_the_last_text(world, hook):
    issue, edits = triaged(world, hook, "VERDICT=NEEDS_INFO"), []
    for second in range(3):
        issue.body, issue.updated_at = f"{issue.body} Edit {second} VERDICT=OK", f"2999-01-01T00:00:0{second}Z"
        edits.append(issue.delivery("edited"))
    for edit in (edits[0], edits[2], edits[1]):
        hook(edit)
        world.resume(issue)
    assert world.model.count == 1
    world.wait(11)
    world.resume(issue)
    assert len(world.model.of("quality")) == 2
    assert "Edit 2" in world.model.of("quality")[1].brief


def test_after_three_rounds_it_goes_to_a_person(world, hook):
    issue = triaged(world, hook, "VERDICT=NEEDS_INFO")
    for attempt in range(3):
        assert reply(hook, issue, f"No idea {attempt}") == 202
        assert world.resume(issue)
    assert (len(issue.bot_comments), issue.labels) == (3, ["needs-human"])
    assert reply(hook, issue, "Hello?") == 200


def test_a_reply_on_auto_close_goes_to_a_person(world, hook):
    issue = triaged(world, hook, "VERDICT=FEATURE")
    assert reply(hook, issue, "But it crashes!") == 202
    assert world.resume(issue)
    assert (issue.labels, len(issue.bot_comments), world.model.count) == (["needs-human"], 1, 1)


def test_a_maintainers_command_gets_eyes_and_a_new_round(world, hook):
    issue = triaged(world, hook)
    world.github.roles["quiet-member"] = "triage"
    assert reply(hook, issue, "/caretaker triage", "stranger", "MEMBER") == 200
    command = issue.say("/caretaker triage look at prices, EFFORT=LARGE", "quiet-member")
    assert [hook(issue.delivery("created", command)) for _ in range(2)] == [202, 200]
    assert world.resume(issue)
    assert [each["content"] for each in world.github.reactions[command["id"]]] == ["eyes"]
    assert issue.labels == ["effort/large"]

    world.write(issue, status="COMMIT_GENERATION")
    assert reply(hook, issue, "/caretaker triage", MAINTAINER) == 202
    assert world.resume(issue)
    assert world.record(issue).status == "COMMIT_GENERATION"
    assert "later stage" in issue.bot_comments[-1]


@one_store
def test_a_command_on_an_old_issue_reads_its_thread(world, hook):
    issue = world.open(created_at="2020-01-01T00:00:00Z")
    issue.say("It began with 1.4.")
    assert reply(hook, issue, "/caretaker triage", MAINTAINER) == 202
    assert world.resume(issue)
    assert "It began with 1.4." in world.model.seen[0].brief


@one_store
def test_without_credentials_the_association_decides(world):
    hook, issue = Hook(world.wiring(GITHUB_TOKEN="", CARETAKER_ACTIONS="file")), world.open()
    assert reply(hook, issue, "/caretaker triage", "someone", "CONTRIBUTOR") == 200
    assert reply(hook, issue, "/caretaker triage", "someone", "COLLABORATOR") == 202


@pytest.mark.parametrize(
    "text", ["/caretaker triage", "Thanks.\r\n/Caretaker  triage the `cart`", "> old\n\n/caretaker triage"]
)
def test_a_command(text):
    assert has_command(text)


@pytest.mark.parametrize(
    "wrap",
    [
        "> {}",
        "> quoted\n{}",
        "`{}`",
        "```\n{}\n```",
        "    {}",
        "<!--\n{}\n-->",
        "<pre>\n{}\n</pre>",
        "Say {} to it",
        "{}d",
        "`a\n{}\nb`",
    ],
)
def test_not_a_command(wrap):
    assert not has_command(wrap.format("/caretaker triage"))


def test_past_a_cap_work_waits_for_the_next_day(world, hook, env):
    env.update(CARETAKER_CAP_PER_AUTHOR="2", CARETAKER_CAP_PER_DAY="3")
    issues = [triaged(world, hook, "VERDICT=SPAM", author=name) for name in ("flood", "flood", "Flood", "ann", "bob")]
    assert [bool(issue.labels) for issue in issues] == [True, True, False, True, False]
    world.wait(86_400)
    assert len(world.records.due(9)) == 2
    assert all(world.resume(issue) and issue.labels for issue in issues)


def test_the_sweep_finds_missed_events_and_never_the_backlog(world, hook, cli):
    backlog = world.open(created_at="2020-01-01T00:00:00Z")
    backlog.say("Any news?")
    waiting = triaged(world, hook, "VERDICT=NEEDS_INFO")
    waiting.say("VERDICT=OK")
    missed, by_bot = world.open("VERDICT=FEATURE"), world.open(author="renovate[bot]")
    world.github.pulls[99] = missed.json | {"number": 99, "pull_request": {}}

    world.github.fault("GET", "/issues$", refusal(502))
    assert cli("sweep").code == 1
    assert "Swept 2 issues" in cli("sweep").out
    assert (waiting.labels, missed.labels, backlog.labels, by_bot.labels) == (["effort/small"], ["auto-close"], [], [])
    assert "Nothing was due" in cli("sweep").out
    assert len(world.records.recent(9)) == 2


def test_status_and_retry(world, cli):
    done, stuck = world.open(), world.open("VERDICT=SPAM")
    world.run(done)
    world.github.fault("POST", "/labels$", refusal(502))
    world.run(stuck)
    listing = cli("status").out
    assert "Failures (1)\n  acme/shop#2" in listing
    assert "Planned (1; --state TRIAGED)" in listing
    assert "Undelivered: LABEL" in listing
    assert "502" in listing
    assert "shop/cart.py" in cli("status", "ACME/shop#1").out
    assert cli("status", "acme/shop#1", "--json").lines[0]["workable_spec"]["issue_id"] == "acme/shop#1"
    assert [line["issue"] for line in cli("status", "--state", "auto-close", "--json").lines] == ["acme/shop#2"]
    assert cli("status", "acme/shop#9").code == cli("retry", "nonsense").code == 2

    done.edit(done.body + " EFFORT=LARGE")
    assert cli("retry", "acme/shop#1").code == cli("sweep", "--now").code == 0
    assert (done.labels, stuck.labels) == (["effort/large"], ["auto-close"])
    world.write(done, status="COMMIT_GENERATION")
    assert "another service" in cli("retry", "acme/shop#1").err


@one_store
def test_the_sweep_leaves_the_original_workers_issues_alone_and_passes_a_bad_record(world, hook, cli):
    old = [world.open(created_at="2020-01-01T00:00:00Z") for _ in range(4)]
    missed, broken = world.open(), world.open()
    for issue, status in zip([*old, broken], ["NEEDS_INFO", "AUTO_CLOSE", "UNTRIAGED", "NEEDS_INFO", 7], strict=True):
        world.records._store.create(f"github_acme_shop_{issue.number}", {"status": status})
        issue.say("+1", "stranger")
    old[3].say("Here is what you asked for.")
    assert "passed over" in cli("sweep").err
    assert [bool(issue.labels) for issue in (*old, missed)] == [False, False, False, True, True]


@one_store
def test_a_reply_that_the_job_has_handled_is_no_news_to_the_sweep(world, hook, cli, env):
    issue = triaged(world, hook, "VERDICT=NEEDS_INFO")
    world.reset(issue)
    env.update(details(issue.title, issue.body, comment=issue.say("No idea\r\n")["body"]))
    assert cli("job").code == 0
    assert "Nothing was due" in cli("sweep").out
    assert len(issue.bot_comments) == 2


@one_store
def test_a_bots_edit_is_not_the_reporters_objection(world, hook, cli):
    issue = triaged(world, hook, "VERDICT=SPAM")
    issue.edit(issue.body + " (links removed)")
    assert hook(issue.delivery("edited", sender="tidy[bot]")) == 200
    assert "Nothing was due" in cli("sweep").out
    assert issue.labels == ["auto-close"]


@one_store
@pytest.mark.parametrize("is_heard", [True, False])
def test_a_deleted_comment_is_forgotten(world, hook, cli, is_heard):
    issue = triaged(world, hook, "VERDICT=NEEDS_INFO")
    leak = issue.say("VERDICT=OK with ghp_" + "a1B2c3" * 6)
    assert hook(issue.delivery("created", leak)) == 202
    assert world.resume(issue)
    assert issue.labels == ["needs-human"]
    issue.comments.remove(leak)
    if is_heard:
        assert [hook(issue.delivery(action, leak)) for action in ("deleted", "created")] == [200, 200]
    else:
        assert cli("retry", "acme/shop#1").code == 0
    assert "ghp_" not in str(world.record(issue))


@one_store
def test_a_long_thread_is_stored_in_one_write_and_not_read_again(world, hook, cli):
    issue = triaged(world, hook, "VERDICT=NEEDS_INFO")
    for number in range(2500):
        issue.say(f"Line {number} of the story. " * 3)
    version = world.records._store.find(world.ref(issue)).version
    assert "Swept 1 issue" in cli("sweep").out
    assert world.records._store.find(world.ref(issue)).version < version + 15

    cli("sweep")
    world.github.requests.clear()
    assert "Nothing was due" in cli("sweep").out
    assert world.github.requests == [("GET", "/repos/acme/shop/issues")]
    # Replies that were dropped to keep the record small do not come back as news.
    issue.say("+1", "stranger")
    assert "Nothing was due" in cli("sweep").out
    assert len(world.record(issue).caretaker.issue.replies) < 2500


@one_store
def test_an_unlocked_issue_gets_what_it_missed(world, hook):
    issue = world.open(locked=True)
    assert hook(issue.delivery()) == 202
    assert world.resume(issue)
    assert issue.labels == []
    issue.locked = False
    assert hook(issue.delivery("unlocked")) == 202
    assert world.resume(issue)
    assert issue.labels == ["effort/small"]


@one_store
def test_a_transferred_issue_is_not_told_again_what_it_was_told_before(world, hook):
    before = triaged(world, hook, "VERDICT=NEEDS_INFO")
    after = world.open("VERDICT=NEEDS_INFO", comments=list(before.comments))
    assert hook(after.delivery()) == 200
    assert world.record(after).status == "NEEDS_INFO"
    assert reply(hook, after, "VERDICT=OK") == 202
    assert world.resume(after)
    assert len(after.bot_comments) == 1


@one_store
def test_one_checkout_is_never_used_for_another_repository(world, cli, env, shop):
    env.update(details("Title", "Body", repository="acme/other"))
    assert "several repositories" in cli("job").err
    env["CARETAKER_REPOSITORIES"] = "acme/shop,acme/other"
    assert [cli("sweep").code, cli("serve", "--port", "0").code] == [2, 2]

    del env["CARETAKER_REPOSITORIES"]
    repos.git(shop, "remote", "add", "origin", "https://github.com/acme/shop")
    assert "a checkout of acme/shop, not of acme/other" in cli("job").err
    world.open(repository="acme/other")
    assert cli("retry", "acme/other#1").code == 0
    assert cli("sweep").code == 2
    assert world.model.count == 0


@one_store
def test_a_search_for_missed_events_goes_on_from_where_it_failed(world, hook, cli):
    issues = [world.open("VERDICT=SPAM") for _ in range(3)]
    for issue in issues:
        issue.say("Anyone?", "stranger")
    world.github.fault("GET", "/issues/1/comments$", refusal(502))
    assert cli("sweep").code == 1
    assert world.record(issues[0]) is None
    assert set(world.wiring().intake.watch("acme/shop").seen) == {"2", "3"}
    assert cli("sweep").code == 0
    assert [issue.labels for issue in issues] == [["auto-close"]] * 3
