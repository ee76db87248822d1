"""What people did after live triage, as `score` and the live report tell it."""

import os
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from caretaker.domain.config import CONFIG_PATH
from caretaker.domain.text.marker import event_id, marker_in, with_marker
from caretaker.evaluate.headlines import headlines
from tests.conftest import one_store
from tests.rigs import github as rig
from tests.rigs import models, repos
from tests.rigs.github import ACTIONS, ACTIONS_TOKEN, APP, APP_TOKEN, MAINTAINER, TOKEN, refusal
from tests.rigs.github_fixes import merge
from tests.rigs.github_graphql import POINTS_AN_HOUR
from tests.rigs.http import Response
from tests.rigs.models import PRICES
from tests.rigs.project_labels import LEARNED, past, printing
from tests.rigs.ways import Action, Serve

CART = "shop/cart.py"
STOPPED = "area:printing is stopped until"


def ours(issue, kind, login=ACTIONS):
    return issue.say(with_marker("Words.", event_id(f"t{issue.number}", kind)), login)


def labelled(github, *names, login=ACTIONS, **facts):
    issue = github.open(repos.TITLE, repos.BODY, **facts)
    for name in names:
        issue.set_label(name, login=login)
    return issue


def score(cli, *flags):
    ran = cli("score", "acme/shop", "--json", *flags)
    assert ran.code == 0, ran.err
    [line] = ran.lines
    return line


def counts(figures):
    return {name: count for name, count in figures.items() if count and isinstance(count, int)}


@one_store
@pytest.mark.parametrize(("way", "token"), [(Serve, TOKEN), (Serve, APP_TOKEN), (Action, ACTIONS_TOKEN)])
def test_real_rounds_are_scored_alike_from_the_store_and_from_github_alone(way, token, world, cli, action, shop, env):
    repos.write(shop, {CONFIG_PATH: "post_plan = true\n" + PRICES})
    env.update(GITHUB_TOKEN=token, **({"CARETAKER_BOT_LOGIN": APP} if token == APP_TOKEN else {}))
    way = way(world, cli, action)

    def triaged(words=""):
        way.tell(issue := world.open(words), issue.delivery())
        return issue

    fixed, resized, guessed = triaged(), triaged(), triaged("OUTCOME=suspected")
    wish, objected, vague = triaged("VERDICT=FEATURE"), triaged("VERDICT=SPAM"), triaged("VERDICT=NEEDS_INFO")
    world.model.script("quality", models.finish(duplicate_of=fixed.number))
    twin = triaged()
    merge(fixed, [CART], pull=20)
    merge(guessed, ["shop/other.py"])
    resized.set_label("effort/small", False), resized.set_label("effort/large")
    wish.set_label("auto-close", False)
    wish.comments[0]["reactions"] |= {"-1": 2, "+1": 1, "rocket": 1}
    twin.set_state("closed")
    way.tell(objected, objected.delivery("created", objected.say("It is no spam.")))
    way.tell(vague, vague.delivery("created", vague.say("Version 2. VERDICT=OK")))

    # A maintainer asks from their own machine.
    env.update(GITHUB_TOKEN=TOKEN), env.pop("CARETAKER_BOT_LOGIN", None)
    writes, found = len(world.github.writes), score(cli)
    assert [found[name] for name in ("issues", "unchanged", "corrected", "unreviewed")] == [7, 2, 3, 2]
    assert counts(found["labels"]) == {"kept": 2, "changed": 1, "unreviewed": 1}
    assert counts(found["auto_close"]) == {"overturned": 1, "disputed": 1}
    assert counts(found["duplicates"]) == {"upheld": 1}
    assert (found["questions"], found["reactions"]) == ({"asked": 1, "answered": 1}, {"up": 1, "down": 2})
    assert found["fixes"] == {"found": {"merged": 1, "touched": 1}, "suspected": {"merged": 1, "touched": 0}}
    assert {each["issue"]: each["what"] for each in found["corrections"]} == {
        "acme/shop#2": "changed effort/small to effort/large",
        "acme/shop#3": f"merged a fix that touched none of {CART}",
        "acme/shop#4": "removed auto-close",
    }
    assert (counts(found["endings"]["fixed"]), sum(each["count"] for each in found["agents"].values())) == (
        {"cases": 2, "ready": 1, "held": 1},
        1,
    )
    assert len(world.github.writes) == writes
    if isinstance(way, Action):
        assert (found["cost"], found["rounds"]) == (None, 0)
    else:
        last_rounds = sum(record.caretaker.result["run"]["cost"] for record in world.records.recent(10))
        assert found["rounds"] == 8
        assert found["cost"] > round(last_rounds, 6) > 0


@one_store
def test_closed_issues_are_held_against_their_endings_as_in_a_backtest(world, cli, shop, undocumented):
    def ended(words, reason, login=MAINTAINER):
        world.run(issue := world.open(words))
        issue.set_state("closed", login)
        issue.state_reason = reason
        return issue

    ended("", "not_planned"), ended("", "duplicate"), ended("VERDICT=FEATURE", "not_planned")
    # A program that acts on our own label bears nothing out.
    ended("VERDICT=SPAM", "not_planned", "stale[bot]")
    ended("OUTCOME=intended REPLY=Deliberate", "not_planned")
    merge(ended("OUTCOME=intended REPLY=Deliberate", "completed"), [CART], pull=20)
    assert world.run(world.open())

    found = score(cli)
    assert {name: counts(each) for name, each in found["endings"].items()} == {
        "fixed": {"cases": 1, "drafted": 1},
        "duplicate": {"cases": 1, "ready": 1},
        "declined": {"cases": 3, "ready": 1, "drafted": 1, "closed": 1},
        "other": {"cases": 1, "closed": 1},
    }
    assert (found["agents"]["sent"]["wrong"], found["replies"]["waiting"]["count"]) == (2, 1)
    assert [found["turned_away"][side]["count"] for side in ("sent", "waiting")] == [0, 1]
    assert not undocumented("score", found)
    assert "\n".join(headlines(found)) in cli("score", "acme/shop").out


@one_store
def test_a_failed_attempt_is_in_the_cost_and_a_round_with_no_price_is_named(world, cli, shop):
    assert world.run(world.open("VERDICT=SPAM"))
    repos.write(shop, {CONFIG_PATH: PRICES})
    world.model.script("quality", *[models.finish(quality="PERHAPS")] * 3)
    world.run(issue := world.open("VERDICT=SPAM"))
    assert world.resume(issue)

    found = score(cli)
    assert (found["rounds"], found["unpriced_rounds"]) == (3, 1)
    assert found["cost"] > 3 * world.record(issue).caretaker.result["run"]["cost"]
    assert "leaves out 1 that had no price" in cli("score", "acme/shop").out


def test_a_month_of_corrections_fits_an_actions_rate_limits(cli, github, env, monkeypatch):
    """Each story is one issue: what it adds to the score, by (heading, figure)."""
    env.update(GITHUB_TOKEN=ACTIONS_TOKEN, CARETAKER_BOT_LOGIN=ACTIONS)
    clock = start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=31)
    monkeypatch.setattr(rig, "now", lambda: f"{clock:%Y-%m-%dT%H:%M:%SZ}")

    def conversation(issue):
        for _ in range(110):
            issue.say("Me too.", "passer-by")
        issue.set_label("effort/small", False)

    def pardon(issue):
        issue.set_state("closed", "stale[bot]"), issue.set_state("open")

    stories = [
        ("ok", lambda i: None, "unreviewed", "labels", "unreviewed"),
        ("ok", lambda i: i.say("Me too.", "passer-by"), "unreviewed", "labels", "unreviewed"),
        ("ok", lambda i: i.set_state("closed", "reporter"), "unreviewed", "labels", "unreviewed"),
        ("ok", lambda i: i.set_label("stale", login=ACTIONS), "unreviewed", "labels", "unreviewed"),
        ("ok", lambda i: ours(i, "answer"), "unreviewed", "labels", "unreviewed"),
        ("ok", lambda i: i.say("Confirmed.", "insider"), "unchanged", "labels", "kept"),
        ("ok", lambda i: i.set_label("P1", login="insider"), "unchanged", "labels", "kept"),
        ("ok", lambda i: merge(i, [CART], pull=9), "unchanged", "labels", "kept"),
        ("ok", lambda i: i.set_label("effort/large"), "corrected", "labels", "changed"),
        ("ok", lambda i: i.set_label("effort/small", False), "corrected", "labels", "removed"),
        ("notice", lambda i: i.set_state("closed", "stale[bot]"), "unreviewed", "auto_close", "unreviewed"),
        ("notice", lambda i: i.set_state("closed"), "unchanged", "auto_close", "upheld"),
        ("notice", pardon, "corrected", "auto_close", "overturned"),
        ("notice", lambda i: merge(i, [CART], pull=9), "corrected", "auto_close", "overturned"),
        ("duplicate", lambda i: merge(i, [CART], pull=9), "unchanged", "duplicates", "upheld"),
        ("duplicate", lambda i: i.set_label("duplicate", False), "corrected", "duplicates", "overturned"),
        ("questions", lambda i: i.edit("More."), "unreviewed", "questions", "answered"),
        ("questions", lambda i: i.say("Version 2."), "unreviewed", "questions", "answered"),
    ]
    told = [("ok", conversation, "corrected", "labels", "removed"), *random.Random(0).choices(stories, k=599)]
    expected, by_week, first_marks = Counter(), Counter(), []
    for number, (kind, afterwards, standing, heading, figure) in enumerate(told):
        clock = start + timedelta(days=30) * number / len(told)
        issue = github.open(repos.TITLE, repos.BODY, created_at=rig.now())
        issue.set_label("needs-triage", login=ACTIONS)
        clock += timedelta(seconds=40 if number % 5 else 300)
        first_marks.append(clock)
        by_week[str(clock.date() - timedelta(days=clock.weekday())), standing] += 1
        if kind != "ok":
            ours(issue, kind)
        if label := {"ok": "effort/small", "notice": "auto-close", "duplicate": "duplicate"}.get(kind):
            issue.set_label(label, login=ACTIONS)
        clock += timedelta(hours=5)
        afterwards(issue)
        expected[heading, figure] += 1

    found = score(cli)
    headings = ("labels", "auto_close", "duplicates", "questions")
    figures = {(heading, name): count for heading in headings for name, count in counts(found[heading]).items()}
    assert figures == expected | {("questions", "asked"): expected["questions", "answered"]}
    standings = ("unchanged", "corrected", "unreviewed")
    assert {(week["week"], name): week[name] for week in found["weeks"] for name in standings if week[name]} == by_week
    assert len(found["corrections"]) == found["corrected"]
    assert found["issues"] == 600
    assert found["first_response"] == {"issues": 600, "median_seconds": 40, "p90_seconds": 300}
    assert github.points <= POINTS_AN_HOUR / 10
    assert sum(method == "GET" for method, _ in github.requests) <= 2

    since = (start + timedelta(days=28)).date()
    assert score(cli, "--since", since)["issues"] == sum(at.date() >= since for at in first_marks)


def test_the_words_and_labels_of_others_are_not_taken_for_ours(cli, github):
    ours(labelled(github, author="joker"), "notice", "joker")
    labelled(github, "question", "stale")
    labelled(github, "effort/small", login=MAINTAINER)
    ours(labelled(github), "answer")
    assert "no label or comment from Caretaker" in cli("score", "acme/shop").out


def test_a_new_round_that_a_maintainer_asked_for_overturns_and_a_hand_over_is_no_label_to_keep(cli, github):
    issue = labelled(github, "auto-close")
    issue.say("/caretaker triage", MAINTAINER, "OWNER")
    issue.set_label("auto-close", False, ACTIONS), issue.set_label("effort/small", login=ACTIONS)
    handed = labelled(github, "needs-human")
    ours(handed, "human"), handed.set_label("needs-human", False)
    found = score(cli)
    assert (counts(found["auto_close"]), counts(found["labels"])) == ({"overturned": 1}, {"unreviewed": 1})
    assert (found["corrected"], found["unchanged"]) == (1, 1)


@one_store
@pytest.mark.parametrize(("way", "token"), [(Serve, TOKEN), (Action, ACTIONS_TOKEN)])
def test_answers_receipts_and_an_updated_plan_do_not_distort_it(way, token, world, cli, action, shop, env):
    repos.write(shop, {CONFIG_PATH: "post_plan = true"})
    env.update(GITHUB_TOKEN=token)
    way = way(world, cli, action)

    def order(issue, command):
        way.tell(issue, issue.delivery("created", issue.say(f"/caretaker {command}", MAINTAINER, "OWNER")))

    shown, redone, refused = world.open(), world.open(), world.open()
    way.tell(shown, shown.delivery()), way.tell(redone, redone.delivery())
    shown.comments[0]["reactions"]["+1"] = 1
    order(shown, "plan")
    world.model.script("effort", models.finish(effort_estimate="LARGE"))
    world.model.script("code_explorer", models.finish(outcome="suspected"))
    order(redone, "triage")
    refused.set_state("closed"), order(refused, "approve")
    for issue in (shown, redone, refused):
        assert sum(marker_in(each["body"]) is not None for each in issue.comments) == 1

    found = score(cli)
    assert [found[name] for name in ("issues", "unchanged", "corrected", "unreviewed")] == [2, 1, 0, 1]
    assert (counts(found["labels"]), counts(found["reactions"])) == ({"kept": 1, "unreviewed": 1}, {"up": 1})
    merge(redone, [CART], pull=9)
    assert score(cli)["fixes"]["suspected"] == {"merged": 1, "touched": 1}


def test_neither_a_hand_over_to_copilot_nor_a_plan_on_request_is_taken_for_more(cli, github):
    handed, assigned = labelled(github, "effort/small"), labelled(github, "effort/small")
    for issue, assignee in ((handed, "Copilot"), (handed, MAINTAINER), (assigned, MAINTAINER)):
        issue._happened("assigned", MAINTAINER, assignee={"login": assignee})
    ours(labelled(github), "plan")
    found = score(cli)
    assert (found["issues"], found["unchanged"], found["unreviewed"]) == (2, 1, 1)


def test_the_screen_lists_corrections_as_text(cli, github):
    issue = github.open("Two\nlines \x1b[31m", "", author="ghost")
    issue.set_label("effort/small", login=ACTIONS), issue.set_label("effort/small", False, "ghost")
    merge(labelled(github, "effort/small"), [CART], pull=3)
    out = cli("score", "acme/shop").out
    assert "  acme/shop#1  Two lines [31m\n" in out
    assert "ghost removed effort/small" in out
    assert "50% (1 of 2)" in out
    assert "Fixes not checked" in out
    assert "only a store records it" in out


@pytest.mark.parametrize(
    ("arguments", "fault", "code", "said"),
    [
        (["acme/shop#1"], None, 2, "as owner/repo"),
        (["shop"], None, 2, "as owner/repo"),
        ([], None, 2, "Name the repository"),
        (["acme/typo"], None, 1, "Check its name"),
        (["acme/shop"], refusal(502), 1, "502"),
        (["acme/shop"], Response(200, b"<html>Sign in</html>"), 1, "GITHUB_API_URL"),
        (["acme/shop"], Response(200, {"errors": [{"type": "RATE_LIMITED"}]}), 1, "rate limit"),
    ],
)
def test_what_it_cannot_score_gets_a_reason(cli, github, tmp_path, monkeypatch, arguments, fault, code, said):
    monkeypatch.chdir(tmp_path)
    labelled(github, "effort/small")
    github.fault("POST", "graphql", fault, times=bool(fault))
    ran = cli("score", *arguments)
    assert (ran.code, ran.out) == (code, "")
    assert said in ran.err


def test_it_needs_a_token(cli, github, env):
    del env["GITHUB_TOKEN"]
    ran = cli("score", "acme/shop")
    assert ran.code == 2
    assert "GITHUB_TOKEN" in ran.err
    assert not github.requests


@one_store
def test_the_live_report_has_the_weeks_and_outlives_an_outage(world, cli, tmp_path):
    issue = world.github.open("<script>alert(1)</script>", repos.BODY)
    assert world.run(issue)
    issue.set_label("effort/small", False)
    page = tmp_path / "report.html"
    assert cli("report", "-o", page).code == 0
    assert "maintainer removed effort/small" in page.read_text()
    assert "<script>alert" not in page.read_text()
    assert '/acme/shop/issues/1" rel="noreferrer">acme/shop#1</a>' in page.read_text()
    world.github.fault("POST", "graphql", refusal(502))
    ran = cli("report", "-o", page)
    assert ran.code == 0
    assert "left out" in ran.err
    assert "by week" not in page.read_text()


def live_uses(github, kept, removed, unreviewed=0):
    for fate in ["kept"] * kept + ["removed"] * removed + ["unreviewed"] * unreviewed:
        issue = labelled(github, "effort/small", "area:printing")
        if fate == "kept":
            issue.say("Thanks.", MAINTAINER, "OWNER")
        issue.set_label("area:printing", fate != "removed")


@pytest.mark.parametrize(
    ("kept", "removed", "is_stopped"), [(0, 2, False), (12, 3, False), (11, 3, True), (90, 5, True)]
)
def test_a_learned_label_is_stopped_by_its_latest_reviews(cli, github, shop, kept, removed, is_stopped):
    repos.write(shop, {CONFIG_PATH: LEARNED})
    live_uses(github, kept, removed, unreviewed=10)
    assert [each["label"] for each in score(cli)["stopped_labels"]] == ["area:printing"] * is_stopped
    assert (STOPPED in cli("status").out) == is_stopped
    repos.write(shop, {CONFIG_PATH: LEARNED + "learned_labels.precision = 0.7"})
    assert score(cli)["stopped_labels"] == []


@one_store
def test_a_stopped_label_is_not_applied_and_status_says_so(world, cli, shop, tmp_path):
    repos.write(shop, {CONFIG_PATH: LEARNED})
    past(world.github)
    for _ in range(3):
        issue = printing(world)
        assert world.run(issue)
        assert "area:printing" in issue.labels
        issue.set_label("area:printing", False)
    # Nobody asks for the score. The check comes with the next learning, which is due once the model is old.
    [learned] = (tmp_path / "home" / "labels").rglob("*.npz")
    os.utime(learned, (0, 0))
    issue = printing(world)
    assert world.run(issue)
    assert issue.labels == ["effort/small"]
    assert STOPPED in cli("status").out
    assert STOPPED in cli("score").out
    assert all("issue" in line for line in cli("status", "--json").lines)


@one_store
def test_the_actions_scheduled_run_stops_a_label_through_its_cache(world, cli, action, shop, env, tmp_path):
    repos.write(shop, {CONFIG_PATH: LEARNED})
    env.update(CARETAKER_CACHE=str(tmp_path / "cache"), GITHUB_REPOSITORY="acme/shop")
    past(world.github)
    live_uses(world.github, 0, 3)
    assert STOPPED in action(("schedule", {}))["summary"]
    issue = printing(world)
    assert action(issue.delivery())["code"] == 0
    assert issue.labels == ["effort/small"]
    ranked = cli("labels", f"acme/shop#{issue.number}", "--json").lines[0]["labels"]
    best = next(each for each in ranked if each["name"] == "area:printing")
    assert not best["apply"]
    assert "kept it on 0 of the last 3" in best["why"]


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
def test_a_stop_reaches_other_machines_through_firestore(world, cli, shop, env, tmp_path):
    repos.write(shop, {CONFIG_PATH: LEARNED})
    live_uses(world.github, 0, 3)
    assert score(cli)["stopped_labels"]
    env["CARETAKER_HOME"] = str(tmp_path / "elsewhere")
    assert STOPPED in cli("status").out
