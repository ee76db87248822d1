"""The report, in headless Chromium."""

import json
import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from caretaker.domain.text.marker import without_marker
from tests.conftest import one_store, require
from tests.rigs import models, repos

HOSTILE = '</template></script><img src=x onerror="document.title=1"> {{ 7*7 }}'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    require(path, "Install Chromium and put it on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser, cli, tmp_path):
    context, problems = browser.new_context(offline=True), []

    def open_report(*run):
        assert cli("report", *run, "-o", tmp_path / "report.html").code == 0
        page = context.new_page()
        page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    context.close()
    assert problems == []


@pytest.fixture
def page(visit, cli, shop, model):
    head = repos.git(shop, "rev-parse", "HEAD")
    row = {
        "repository": "acme/shop",
        "title": repos.TITLE,
        "body": repos.BODY,
        "base_commit": head,
        "fix_files": ["shop/cart.py"],
        "labels": ["area:cart"],
    }
    repos.write(shop, {".github/caretaker.toml": 'label_groups.area.labels."area:cart" = "The cart"'})
    rows = [
        row | {"number": 1, "title": f"{repos.TITLE} {HOSTILE}", "body": repos.BODY + HOSTILE},
        row | {"number": 2, "fix_files": ["elsewhere.py"]},
        row | {"number": 3, "body": "It is wrong. VERDICT=SPAM"},
    ]
    model.script("code_explorer", models.call("view_file", path=".env"), models.finish(related_files=[HOSTILE]))
    [summary] = cli("backtest", "--issues", "-", "--repo-dir", shop, "--json", stdin=json.dumps(rows).encode()).lines
    return visit(summary["saved"])


def outcomes(page):
    return page.locator("#issues tbody tr:visible td:first-child").all_inner_texts()


def test_misses_come_first_and_the_table_filters_and_sorts_by_keyboard(page):
    assert outcomes(page) == ["Closes a real bug", "Miss", "Hit"]
    assert page.locator("figure .bar").count() > 10
    for _ in ("the labels", "the search"):
        page.keyboard.press("Tab")
    page.keyboard.type("#2")
    assert outcomes(page) == ["Miss"]
    assert page.inner_text("#count") == "1 of 3 shown"
    page.fill("#search", "")
    page.select_option("#verdict", "OK")
    page.get_by_role("button", name="Issue", exact=True).press("Enter")
    assert outcomes(page) == ["Hit", "Miss"]


def test_an_issue_opens_turn_by_turn_and_its_text_stays_text(page, shop):
    page.locator(".open").last.press("Enter")
    dialog = page.locator("dialog")
    assert HOSTILE in dialog.locator("h2").inner_text()
    assert page.locator("img").count() == 0
    assert all(words in dialog.inner_text() for words in ("refused", "sent back for repair", "Mend the sum."))
    assert all(words in dialog.text_content() for words in ("# Judge the report", "# Layout", "A private thought."))
    assert dialog.locator(
        f'a[href^="https://github.com/acme/shop/blob/{repos.git(shop, "rev-parse", "HEAD")}/shop/cart.py#L"]'
    ).count()
    page.keyboard.press("Escape")
    assert not dialog.is_visible()
    assert page.evaluate("document.activeElement.className") == "open"


def test_a_backtest_explains_its_misses_and_claims_nothing_unknown(page):
    assert "1 of 3\nreal bugs would get auto-close\n95% interval: 6 to 79%" in page.inner_text(".tiles")
    closed, missed, _ = page.locator("#issues td:nth-child(4)").all_inner_texts()
    assert closed == "The verdict was SPAM, so there is no plan. The index had a fixed file at rank 1."
    assert missed == "No fixed file was among the index's first five."
    page.locator(".open").nth(1).click()
    assert missed in page.inner_text("dialog")
    assert "Tests:" not in page.inner_text("dialog")


def test_search_and_the_address(page):
    for words, found in [("elsewhere.py", 1), ("AREA:cart", 3), ("no problem report", 1), ("acme/other#2", 0)]:
        page.fill("#search", words)
        assert len(outcomes(page)) == found, words
    page.fill("#search", "https://github.com/acme/shop/issues/2#issuecomment-1")
    page.select_option("#verdict", "OK")
    page.locator(".open:visible").click()
    page.reload()
    assert "acme/shop#2" in page.inner_text("dialog")
    assert page.input_value("#verdict") == "OK"
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    assert outcomes(page) == ["Miss"]
    page.go_back()
    expect(page.locator("#verdict")).to_have_value("")


def test_the_table_of_labels_leaves_the_issues_alone(page):
    page.locator("#labels th").last.click()
    assert "0% (0 of 3)" in page.inner_text("#labels tbody")
    assert outcomes(page) == ["Closes a real bug", "Miss", "Hit"]


def test_dark_and_on_a_phone(page):
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate(background) != light
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@one_store
def test_the_live_store(world, visit):
    world.model.script("quality", models.ended("SAFETY"))
    for words in ("", "VERDICT=NEEDS_INFO", ""):
        world.run(world.open(words))
    page = visit()
    assert outcomes(page) == ["Failed", "Ready event", "Asks for more"]
    page.locator(".open").nth(1).click()
    assert "What the model was told" in page.inner_text("dialog")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def counts(page):
    return {name: int(count) for count, name in map(str.splitlines, page.locator("#groups button").all_inner_texts())}


def download(page, folder):
    """The arguments of the command that the page shows."""
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(path := folder / started.value.suggested_filename)
    variable, _, *arguments, shown = shlex.split(page.inner_text("#command"))
    assert (variable, shown) == ("CARETAKER_ACTIONS=github", f"~/Downloads/{path.name}")
    return [*arguments, path, "--yes"]


@one_store
def test_a_backlog_is_reviewed_by_keyboard_and_ends_up_as_the_page_showed(world, visit, cli, shop, tmp_path):
    repos.write(shop, {".github/caretaker.toml": 'post_plan = true\nkinds.bug.label = "kind/bug"'})
    words = ["", "OUTCOME=suspected", "KIND=question", "VERDICT=NEEDS_INFO", "OUTCOME=already_fixed", ""]
    issues = [world.open(each) for each in [*words, "VERDICT=FEATURE", "VERDICT=FEATURE", "VERDICT=SPAM", ""]]
    issues[5].set_label("effort/large")
    world.model.script("quality", models.finish(duplicate_of=1))
    run = tmp_path / "my run.jsonl"
    assert cli("triage", "acme/shop", "--save", run, "--concurrency", 1).code == 0
    page = visit(run)
    singles = dict.fromkeys(["Duplicate", "Already fixed", "Asks for more", "Question", "Ready event held"], 1)
    assert counts(page) == {"Auto-close": 3, "Ready event": 2} | singles
    assert page.locator("#comment option").all_inner_texts() == ["All", "Gets a comment (8)", "No comment (2)"]

    page.get_by_role("button", name=re.compile("3 ?Auto-close")).click()
    press(page, "j Enter s v ArrowDown Control+Enter l Backspace")  # skip #9, hand #8 over, and start on #7
    page.keyboard.type("a wish")
    press(page, "Enter Escape c Control+a")
    page.keyboard.type(f"Thanks, @ann! {HOSTILE}")
    press(page, "Escape a")
    page.reload()
    assert page.inner_text("#progress") == "0 accepted, 2 changed, 1 skipped, 7 undecided."
    assert outcomes(page) == []
    assert sum(counts(page).values()) == 10
    assert counts(page)["Auto-close"] == 0
    page.select_option("#outcome", "Ready event")
    page.click("#accept-shown")
    page.click("#clear")

    shown = {}
    page.locator(".open").first.click()
    for _ in issues:
        number = int(page.inner_text("#heading a").partition("#")[2])
        labels, comment = page.locator("#set-labels bdi").all_inner_texts(), page.input_value("#new-comment")
        is_ready = "A ready event hands" in page.inner_text("#also")
        shown[number] = ([], "", False) if page.inner_text("#state") == "Skipped" else (labels, comment, is_ready)
        press(page, "j")
    press(page, "Escape")
    assert shown[8] == (["needs-human"], "", False)
    assert shown[7] == (["a wish"], f"Thanks, @ann! {HOSTILE}", False)

    before = [list(issue.labels) for issue in issues]
    assert "9 applied, 1 skipped" in cli(*download(page, tmp_path)).out
    ready = [event["github_metadata"]["issue_number"] for event in world.ready_events()]
    for issue, had in zip(issues, before, strict=True):
        comment = "".join(map(without_marker, issue.bot_comments))
        assert (issue.labels[len(had) :], comment, issue.number in ready) == shown[issue.number]
    assert sorted(ready) == [1, 6]


@one_store
def test_a_decision_does_not_outlive_what_it_was_made_on(world, visit, cli, shop, tmp_path):
    kept, edited, undecided = (world.open(words) for words in ("VERDICT=NEEDS_INFO", "VERDICT=SPAM", "KIND=question"))
    triage = ["triage", "acme/shop", "--save", run := tmp_path / "run.jsonl"]
    cli(*triage)
    page = visit(run)
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".open").first.click()
    assert page.evaluate("[document.documentElement, dialog].every((each) => each.scrollWidth <= 360)")
    for button in ("#accept", "#accept", "#close"):
        page.click(button)
    page.select_option("#undecided", "skip")
    command = download(page, tmp_path)

    repos.write(shop, {".github/caretaker.toml": 'labels.auto_close = "bin"'})
    assert "acme/shop#2: What would be sent has changed" in cli(*command).err
    (shop / ".github/caretaker.toml").unlink()
    edited.edit("The total is wrong, and here is more about it. VERDICT=FEATURE")
    cli(*triage)
    assert "acme/shop#2: Its text has changed" in cli(*command).err
    assert world.github.writes == []

    page = visit(run)
    assert "1 issue (#2)" in page.inner_text("#warning")
    assert page.inner_text("#progress").startswith("1 accepted")
    command, unseen = download(page, tmp_path), world.open("VERDICT=SPAM")
    cli(*triage)
    assert "was not on the page" in cli(*command).out
    assert [len(issue.comments) + len(issue.labels) for issue in (kept, edited, undecided, unseen)] == [1, 0, 0, 0]
