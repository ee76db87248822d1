"""The inbox, in headless Chromium and against the stand-in for GitHub."""

import json
import signal
import threading
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect

from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import MAINTAINER, TOKEN, refusal, said
from tests.rigs.inbox import HOSTILE, Inbox
from tests.rigs.models import DRAFTED, FEATURE, HELD, THIN, UNSETTLED
from tests.rigs.processes import eventually


@pytest.fixture
def review(browser):
    context, opened = browser.new_context(), []
    yield lambda *arguments, **variables: opened.append(Inbox(context, arguments, variables)) or opened[-1]
    for inbox in opened:
        inbox.kill()
    context.close()
    assert [problem for inbox in opened for problem in inbox.problems] == []


def untouched(*issues):
    return all((issue.labels, issue.comments, issue.state) == ([], [], "open") for issue in issues)


@one_store
def test_a_run_is_cleared_by_keyboard_and_ends_up_as_shown(world, saved_backlog, review, run_file, env):
    held, drafted, thin, twin, declined, relabelled, skipped, ignored = saved_backlog(
        HELD, DRAFTED, THIN, UNSETTLED, UNSETTLED, FEATURE, FEATURE, FEATURE
    )
    del env["CARETAKER_ACTIONS"]
    inbox = review(run_file)
    inbox.counts(1, 2, 5, 0, 0)
    expect(inbox.row(held)).to_contain_text("Real bug · filed today · no maintainer has replied")
    expect(inbox.page.locator(".finding")).to_have_text("Real bug: cause suspected, small effort A wrong sum.")
    assert inbox.page.locator('article a[href*="/shop/cart.py#L"]').count()
    assert inbox.page.locator("article pre span").count()

    inbox.write("i", "Keep the signature.")
    inbox.previews("Keep the signature.")
    inbox.accept(held)
    [event] = world.ready_events()
    assert (event["approved_by"], event["instructions"]) == (MAINTAINER, "Keep the signature.")
    assert held.labels == ["effort/small"]

    inbox.previews("Deliberate")
    inbox.write("e", "That is **on purpose**.")
    expect(inbox.page.locator("#preview strong")).to_have_text("on purpose")
    inbox.press("Control+Enter")
    inbox.says(drafted, "sent")
    assert (said(drafted), drafted.labels) == (["That is **on purpose**."], [])

    inbox.previews("Which version?")
    inbox.accept(thin)
    assert said(thin)[0].startswith("Which version?")

    inbox.previews("needs-human")
    inbox.press("d")
    inbox.previews("Give the number")
    inbox.page.keyboard.type("1")
    inbox.previews("Close it as a duplicate of #1")
    inbox.press("Enter")
    inbox.says(twin, "sent")
    assert (twin.state_reason, twin.duplicate_of, said(twin), twin.labels) == (
        "duplicate",
        held,
        ["Duplicate of #1"],
        [],
    )

    inbox.previews("needs-human")
    inbox.press("x")
    inbox.previews("Close it as not planned")
    inbox.accept(declined)
    assert (declined.state, declined.state_reason, said(declined)) == ("closed", "not_planned", [])

    inbox.previews("auto-close")
    inbox.write("l", "idea")
    inbox.press("Enter", "Shift+Tab")
    inbox.previews("idea")
    inbox.page.uncheck("#labels [value=auto-close]")
    inbox.write("e", "")
    inbox.press("Delete")
    expect(inbox.page.locator("#preview li")).to_have_text(["Add idea"])
    inbox.accept(relabelled)
    assert (relabelled.labels, said(relabelled), world.record(relabelled).status) == (["idea"], [], "LABELED")

    inbox.press("s")
    inbox.says(skipped, "skipped")
    inbox.counts(0, 0, 1, 0, 0)
    assert untouched(skipped, ignored)


@one_store
def test_no_edit_or_skip_is_lost_and_no_slip_decides(world, saved_backlog, review, run_file):
    first, second, third = saved_backlog(FEATURE, FEATURE, FEATURE)
    inbox = review(run_file, CARETAKER_UNDO_SECONDS="600")
    page = inbox.page
    inbox.open(first)
    inbox.press("f", "s", "a")
    expect(page.locator("#new-finding")).to_have_value("")
    inbox.press("Escape")
    inbox.write("e", "My own words.")
    page.select_option("#new-finding", "QUESTION")
    page.fill("#new-label", "cart")
    inbox.press("Enter")
    expect(page.locator("#preview li")).to_have_text(["This comment: My own words.", "Add questioncart"])

    page.dblclick("#skip")
    inbox.says(first, "skipped")
    inbox.open(first)
    page.uncheck("#labels [value=cart]")
    expect(page.locator("#preview")).not_to_contain_text("cart")
    inbox.open(second)
    inbox.read()
    page.evaluate("(now => void (performance.now = () => now))(performance.now())")  # or a slow machine gives it time
    page.evaluate("async () => { await decide('accept'); await decide('accept'); delete performance.now }")
    inbox.says(second, "accepted")
    inbox.says(third, "")
    inbox.press("u")
    inbox.says(second, "")
    inbox.open(third)
    inbox.accept(third, "accepted")
    page.reload()
    inbox.counts(0, 0, 1, 0, 0)
    assert untouched(first, second, third)

    inbox.kill()
    inbox.start()
    inbox.says(third, "sent")
    inbox.says(first, "skipped")
    inbox.open(first)
    expect(page.locator("#comment")).to_have_value("My own words.")
    expect(page.locator("#new-finding")).to_have_value("QUESTION")
    page.click("#restore")
    expect(page.locator("#comment")).to_have_value("")
    assert untouched(first, second)
    assert (third.labels, len(said(third))) == (["auto-close"], 1)


@one_store
def test_after_a_failure_the_newest_decision_is_the_one_that_is_sent(world, saved_backlog, review, run_file, cli):
    changed, skipped, unreachable = saved_backlog(FEATURE, FEATURE, FEATURE)
    world.github.fault("POST", "/1/comments", refusal(403, "Resource not accessible"))
    world.github.fault("POST", "/2/comments", refusal(502))
    inbox = review(run_file, CARETAKER_RETRY_SECONDS="600")
    for issue, why in ((changed, "Give the token read and write access"), (skipped, "502")):
        inbox.open(issue)
        inbox.accept(issue, "waiting", why)
    inbox.open(changed)
    inbox.page.select_option("#new-finding", "QUESTION")
    inbox.previews("question")
    inbox.accept(changed)
    inbox.open(skipped)
    inbox.press("s")
    inbox.says(skipped, "skipped")
    cli("sweep", "--now")
    assert (changed.labels, said(changed)) == (["question"], [])
    assert untouched(skipped)

    inbox.kill()
    inbox.start()
    world.github.fault("GET", "/issues/3$", refusal(502), times=5)
    world.github.fault("POST", "/3/labels", refusal(502))
    inbox.open(unreachable)
    inbox.accept(unreachable, "waiting", "502")
    inbox.says(unreachable, "sent")
    assert (unreachable.labels, len(said(unreachable))) == (["auto-close"], 1)


@one_store
def test_undo_takes_back_the_last_decision_though_the_next_issue_waits(world, saved_backlog, review, run_file):
    first, stuck, unread = saved_backlog(FEATURE, FEATURE, FEATURE)
    world.github.fault("GET", "/issues/3$", refusal(502), times=99)
    world.github.fault("POST", "/2/comments", refusal(502), times=9)
    inbox = review(run_file, CARETAKER_RETRY_SECONDS="600")
    inbox.open(unread)
    inbox.accept(unread, "waiting", "502")
    inbox.page.reload()
    inbox.open(unread)
    inbox.press("u")
    inbox.says(unread, "")
    inbox.read()

    inbox.open(stuck)
    inbox.accept(stuck, "waiting", "502")
    inbox.open(stuck)
    inbox.write("e", "Other words.")
    inbox.previews("Other words.")
    expect(inbox.page.locator("#unsent")).to_contain_text("Thanks for the idea")

    inbox.kill()
    inbox.start(CARETAKER_UNDO_SECONDS="600")
    inbox.open(first)
    inbox.read()
    inbox.page.evaluate("() => { keys.a(); keys.u() }")
    expect(inbox.page.locator("#said")).to_have_text("Undone.")
    inbox.says(first, "")


@one_store
def test_typed_words_never_run_as_keys_and_the_whole_thread_is_shown(world, saved_backlog, review, run_file):
    first, _, _ = saved_backlog(FEATURE, FEATURE, FEATURE)
    first.say("I have a patch.", "passer-by", "NONE")
    inbox, may_answer = review(run_file), threading.Event()
    expect(inbox.page.locator(".reading")).to_contain_text("I have a patch.")
    inbox.read()
    inbox.page.evaluate("(now => void (performance.now = () => now))(performance.now())")
    inbox.page.keyboard.type("i suspect a slip")  # a feature request has no field for instructions
    expect(inbox.page.locator("#said")).to_have_text("That cannot be edited just now.")
    inbox.page.evaluate("delete performance.now")

    world.model.script("quality", lambda *_: may_answer.wait(60) and None)
    inbox.press("Escape", "t", "Enter")
    expect(inbox.page.locator("article")).to_have_attribute("data-fate", "triaging")
    inbox.read()
    inbox.page.evaluate("async () => { const late = open(place.issue); keys.e(); await late }")
    inbox.page.keyboard.type("Thanks, this is by design.")
    may_answer.set()
    inbox.says(first, "")
    inbox.previews("Thanks, this is by design.")
    inbox.counts(0, 0, 3, 0, 0)


@one_store
def test_it_stops_if_it_cannot_note_what_it_sends(world, saved_backlog, review, run_file, tmp_path):
    [issue] = saved_backlog(FEATURE)
    inbox = review(run_file)
    [journal] = tmp_path.glob("home/inboxes/*/decisions.jsonl")

    def break_the_disk(usual):
        journal.rename(tmp_path / "kept")
        journal.mkdir()
        return usual()

    inbox.open(issue)
    world.github.fault("GET", "/issues/1$", break_the_disk)
    inbox.press("a")
    assert inbox.process.wait(60) != 0
    assert untouched(issue)
    inbox.kill()
    journal.rmdir()
    (tmp_path / "kept").rename(journal)
    inbox.start()
    inbox.says(issue, "sent")


@one_store
def test_what_changed_or_cannot_be_done_is_said_beside_the_issue(world, saved_backlog, review, run_file):
    once_removed = world.open(FEATURE)
    once_removed.set_label("auto-close")
    once_removed.set_label("auto-close", False)
    locked, answered, edited, twin = saved_backlog(FEATURE, THIN, HELD, FEATURE)
    locked.locked = True
    answered.say("It is version 2.")
    edited.edit("It is something else altogether.")
    inbox = review(run_file)
    inbox.open(once_removed)
    inbox.accept(once_removed, "sent", "auto-close was not set, because somebody once took it off")
    inbox.open(locked)
    inbox.accept(locked, "refused", "The issue is locked.")
    inbox.open(twin)
    inbox.write("d", "99")
    inbox.accept(twin, "refused", "#99")

    inbox.open(answered)
    inbox.accept(answered, "changed", "Its replies changed on GitHub")
    assert said(answered) == []
    expect(inbox.page.locator("#said")).to_contain_text("#3 is not sent")
    inbox.kill()
    inbox.start()
    inbox.open(answered)
    expect(inbox.page.locator(".reading")).to_contain_text("It is version 2.")
    inbox.accept(answered)

    inbox.open(edited)
    inbox.accept(edited, "changed", "Its text changed on GitHub")
    inbox.open(edited)
    inbox.previews("Triage it again before you approve")
    assert world.ready_events() == []
    assert untouched(locked, edited, twin)


@one_store
def test_a_rehearsal_changes_nothing_and_accepting_all_is_counted_first(
    world, saved_backlog, review, run_file, outbox, shop
):
    repos.write(shop, {".github/workflows/fix.yml": WORKFLOW})
    issues = saved_backlog("", HELD, FEATURE, DRAFTED, "KIND=task")
    inbox = review(run_file, CARETAKER_ACTIONS="file")
    expect(inbox.page.locator("body > header")).to_contain_text("This is a rehearsal")
    inbox.press("A")
    inbox.page.click("#confirm")
    for issue in issues[:4]:
        inbox.says(issue, "rehearsed")
    assert len(outbox()) == 7
    assert untouched(*issues)
    assert world.records.recent(9) == []

    inbox.kill()
    inbox.start(CARETAKER_HANDOFF="fix.yml")
    inbox.counts(2, 1, 1, 0, 0)
    inbox.press("A")
    counted = ["2 comments posted", "3 labels added, and 0 taken off", "2 plans for a coding agent, sent to fix.yml"]
    expect(inbox.page.locator("dialog li")).to_have_text(counted)
    inbox.press("Enter")
    inbox.page.get_by_role("button", name="Plans to approve").click()
    inbox.press("A")
    expect(inbox.page.locator("#question")).to_have_text("Accepting 2 issues means:")
    inbox.press("Tab", "Enter")
    for issue in issues[:2]:
        inbox.says(issue, "sent")
    assert len(world.github.agents.runs) == 2
    assert untouched(*issues[2:])
    inbox.page.get_by_role("button", name="Everything else").click()
    inbox.open(left_alone := issues[4])
    inbox.page.select_option("#new-finding", "QUESTION")
    inbox.accept(left_alone)
    assert left_alone.labels == ["question"]


@one_store
def test_triage_again_takes_a_hint_and_sends_nothing_by_itself(world, saved_backlog, review, run_file):
    world.model.script("quality", models.ended("SAFETY"))
    [issue] = saved_backlog(UNSETTLED, code=1)
    inbox = review(run_file)
    inbox.counts(0, 0, 0, 0, 1)
    inbox.open(issue)
    world.model.script("quality", models.ended("SAFETY"))
    inbox.page.click("#triage")
    inbox.says(issue, "refused", "Triage failed.")
    expect(inbox.page.locator("article")).to_have_attribute("data-fate", "refused")
    inbox.write("t", "Look at the sum. OUTCOME=found")
    inbox.press("Enter")
    inbox.counts(1, 0, 0, 0, 0)
    assert untouched(issue)
    calls = world.model.count
    inbox.kill()
    inbox.start()
    inbox.previews("The plan")
    inbox.accept(issue)
    assert (len(world.ready_events()), issue.comments, world.model.count) == (1, [], calls)


def test_the_live_store_agrees_with_github_and_with_status(world, review, cli):
    world.model.script("quality", *[models.ended("SAFETY")] * 2)
    words = ("", HELD, DRAFTED, UNSETTLED, FEATURE, UNSETTLED, HELD, "")
    failed, held, drafted, unsettled, objected, handled, closed, sent = issues = [world.open(each) for each in words]
    for issue in (failed, *issues):
        world.run(issue)
    objected.say("No, this is broken.")
    world.run(objected)
    heads = [line for line in cli("status").out.splitlines() if not line.startswith(" ")]
    assert heads[:5] == [
        "Plans to approve (2)",
        "Answers to post (1)",
        "Decisions to make (2)",
        "Objections (1)",
        "Failures (1)",
    ]
    handled.set_label("needs-human", False)
    closed.set_state("closed")
    sent.set_label("effort/small", False)
    unsettled.say("I will look.", MAINTAINER, "OWNER")

    inbox = review()
    expect(inbox.row(sent)).to_contain_text("maintainer removed effort/small")
    inbox.counts(1, 1, 1, 1, 1)
    expect(inbox.row(unsettled)).to_contain_text("· a maintainer has replied")
    expect(inbox.page.locator("body > header")).to_contain_text("The cost of 7 rounds is unknown")
    inbox.open(held)
    inbox.accept(held)
    assert eventually(lambda: world.ready_events()[1:])[0]["approved_by"] == MAINTAINER
    inbox.open(drafted)
    inbox.previews("Take off needs-human")
    inbox.accept(drafted)
    assert (drafted.labels, said(drafted)[0][:10]) == ([], "Deliberate")
    inbox.open(unsettled)
    inbox.previews("There is nothing to send")
    inbox.page.uncheck("#labels [value=needs-human]")
    inbox.accept(unsettled)
    inbox.open(objected)
    inbox.write("e", "You are right.")
    inbox.accept(objected)
    assert (objected.labels, said(objected)[1:], unsettled.labels) == ([], ["You are right."], [])
    inbox.open(failed)
    inbox.press("s")
    expect(inbox.page.locator("#empty")).to_contain_text("Nothing needs you")
    expect(inbox.page.locator("#empty")).to_be_visible()

    drafted.say("That cannot be right.")
    world.run(drafted)
    inbox.open(sent)
    inbox.write("l", "cart")
    inbox.accept(sent)
    assert (sent.labels, len(world.ready_events())) == (["cart"], 2)
    inbox.page.wait_for_timeout(2000)
    inbox.page.reload()
    inbox.counts(0, 0, 0, 1, 0)


def test_with_only_a_token_it_finds_what_the_action_left(action, github, model, review, env, tmp_path):
    words = (HELD, DRAFTED, FEATURE, "", THIN)
    held, drafted, objected, _, _ = issues = [github.open(repos.TITLE, f"{repos.BODY} {each}") for each in words]
    for issue in issues:
        action(issue.delivery())
        issue.grow_older()
    action(objected.delivery("created", objected.say("No, this is broken.")))
    del env["CARETAKER_BOT_LOGIN"]
    env.update(GITHUB_TOKEN=TOKEN, CARETAKER_HOME=str(tmp_path / "laptop"))

    # GitHub is slow, so the page opens on the newest issue before the others are listed.
    is_open = threading.Event()
    github.fault("GET", f"/issues/{drafted.number}/reactions", lambda usual: is_open.wait(60) and usual())

    inbox = review("acme/shop")
    expect(inbox.page.locator(".finding")).to_contain_text("Feature request")
    inbox.counts(0, 0, 0, 1, 0)
    is_open.set()
    expect(inbox.row(held)).to_contain_text("Real bug")
    inbox.counts(1, 0, 1, 1, 0)
    inbox.open(held)
    inbox.counts(1, 1, 0, 1, 0)
    inbox.previews("/caretaker approve")
    inbox.write("i", "Keep the signature.")
    inbox.accept(held)
    inbox.open(drafted)
    inbox.previews("Deliberate")
    inbox.accept(drafted)
    assert (drafted.labels, said(drafted)[0][:10]) == ([], "Deliberate")
    inbox.open(objected)
    expect(inbox.page.locator(".finding")).to_contain_text("Feature request")
    inbox.previews("There is nothing to send")

    [command] = held.comments
    event = json.loads(action(held.delivery("created", command))["ready"])
    assert (event["approved_by"], event["instructions"]) == (MAINTAINER, "Keep the signature.")
    action(drafted.delivery("created", drafted.comments[-1]))
    assert (drafted.labels, len(drafted.comments)) == ([], 1)


@one_store
def test_only_its_own_page_is_answered_and_issue_text_stays_text(world, saved_backlog, review, run_file, cli):
    issue = world.github.open(f"{repos.TITLE} {HOSTILE}", f"{repos.BODY} {FEATURE}\n\n{HOSTILE}", labels=["<b>x</b>"])
    issue.say("![shot](http://127.0.0.1:9/a.png) [run](javascript:alert(1)) [skip](skip)\n\n```py\nimport os\n```")
    issue.say("- [x] I searched\n- [ ] I upgraded")
    saved_backlog()
    inbox = review(run_file)
    page, address = inbox.page, urlsplit(inbox.url)
    expect(page.locator("#issue-title")).to_contain_text(HOSTILE)
    assert page.locator("img, .tag b").count() == 0
    assert [box.is_checked() for box in page.locator(".markdown input:disabled").all()] == [True, False]
    assert page.locator(".markdown a").all_inner_texts() == ["http://127.0.0.1:9/x", "Image: shot"]

    assert address.hostname == "127.0.0.1"
    ours, skip = f"http://{address.netloc}", {"stamps": {"acme/shop#1": ""}}
    for refused in (
        requests.get(ours),
        requests.get(f"{ours}/wrong/"),
        requests.get(inbox.url, headers={"Host": f"example.com:{address.port}"}),
        requests.post(f"{inbox.url}skip", json=skip),
        requests.post(f"{inbox.url}skip", json=skip, headers={"Origin": "http://example.com"}),
    ):
        assert (refused.status_code, "cart" in refused.text) == (403, False)
    stale = requests.post(f"{inbox.url}accept", json=skip, headers={"Origin": ours}).json()
    assert (stale["done"], "changed since it was shown" in stale["refusal"]) == ([], True)
    assert "Another `caretaker review`" in cli("review", run_file, "--no-browser").err

    stops = []
    for _ in range(30):
        inbox.press("Tab")
        stops.append(page.evaluate("document.activeElement.id"))
    assert {"search", "accept-all", "comment", "new-label", "close", "triage", "accept", "undo"} <= set(stops)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate(background) != light
    expect(page.locator("#accept")).to_be_in_viewport()
    assert page.evaluate("Math.max(document.documentElement.scrollWidth, issue.scrollWidth)") <= 360
    page.click("#back")
    expect(inbox.row(issue)).to_be_visible()


@one_store
def test_a_long_run_makes_a_small_page(world, saved_backlog, review, run_file):
    saved_backlog("")
    line = json.loads(run_file.read_text())
    issues = (line["issue"] | {"ref": line["issue"]["ref"] | {"number": number}} for number in range(1, 1501))
    run_file.write_text("".join(json.dumps(line | {"issue": issue}) + "\n" for issue in issues))
    inbox = review(run_file)
    inbox.counts("1,500", 0, 0, 0, 0)
    assert len(requests.get(inbox.url).content) < 1_000_000


def test_an_empty_inbox_and_a_wrong_argument_say_so(review, cli):
    expect(review().page.locator("#empty")).to_be_visible()
    for argument, words in (("gone.jsonl", "Cannot read"), ("acme/shop", "GITHUB_TOKEN"), ("a b/c", "owner/repo")):
        ran = cli("review", argument, "--no-browser")
        assert (ran.code, ran.out, words in ran.err) == (2, "", True)


@one_store
def test_typing_outlives_a_redraw_and_a_second_tab(world, review):
    world.run(issue := world.open(DRAFTED))
    inbox = review()
    other = inbox.page.context.new_page()
    other.goto(inbox.url)
    other.wait_for_selector("#decide")
    inbox.open(issue)
    inbox.write("e", "I think you")
    issue.set_label("cart")
    eventually(lambda: requests.get(inbox.url) and "cart" in inbox.row(issue).locator(".tag").all_inner_texts())
    inbox.page.keyboard.type(" are right.", delay=100)
    inbox.previews("I think you are right.")
    assert said(issue) == []
    other.fill("#new-label", "till")
    other.press("#new-label", "Enter")
    expect(other.locator("#preview")).to_contain_text("till")
    inbox.page.reload()
    inbox.previews("till")
    inbox.previews("I think you are right.")


@one_store
def test_accepting_all_can_be_undone_after_a_reload(world, saved_backlog, review, run_file):
    saved_backlog(FEATURE, FEATURE, FEATURE)
    inbox = review(run_file, CARETAKER_UNDO_SECONDS="600")
    inbox.press("A")
    inbox.page.click("#confirm")
    inbox.counts(0, 0, 0, 0, 0)
    inbox.page.reload()
    inbox.press("u")
    inbox.counts(0, 0, 3, 0, 0)


@one_store
def test_ctrl_c_lets_the_decision_under_way_finish(world, review):
    world.run(issue := world.open(DRAFTED))
    inbox = review()
    world.github.fault("POST", "/comments$", lambda handle: inbox.process.send_signal(signal.SIGINT) or handle())
    inbox.open(issue)
    inbox.press("a")
    assert (inbox.process.wait(), issue.labels, len(said(issue))) == (0, [], 1)
