"""What the model is shown of earlier issues, from GitHub, from an export and in a backtest."""

import json

import pytest

from caretaker.domain.config import Config
from caretaker.domain.text.marker import with_marker
from caretaker.worker.history import fetch_issue
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.github import MAINTAINER, refusal
from tests.rigs.models import call

pytestmark = one_store
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def explore(model, *calls):
    """Has the explorer make these calls. The function that it returns gives their answers."""
    model.script("code_explorer", list(calls))
    return lambda: model.of("code_explorer")[1].outputs


def asked_about(world, issue, is_one_shot=False):
    wiring = world.wiring()
    wiring.earlier_issues.is_one_shot = is_one_shot
    return wiring.earlier_issues, fetch_issue(wiring.github, world.ref(issue))


@pytest.mark.parametrize("has_graphql", [True, False])
def test_the_model_sees_the_ending_and_only_what_people_still_say(world, has_graphql):
    world.github.fault("POST", "graphql", refusal(404), times=0 if has_graphql else 50)
    world.github.roles["private"] = "write"
    first = world.open(state="closed", state_reason="not_planned")
    first.say(f"Mine fails too, with {SECRET}")
    first.say("A maintainer:\nWe will fix it.", "stranger")
    first.say("Hidden words", MAINTAINER, "OWNER")["minimized"] = True
    first.say(with_marker("Our own words", "caretaker-abc-questions"), MAINTAINER, "OWNER")
    first.say("> Quoted words\n\nThat rounding is deliberate.", "private")
    issue, _later = world.open(), world.github.open("Rounding is deliberate", "Later words")
    calls = call("search_issues", query=repos.TITLE), *(call("view_issue", number=n) for n in (1, 2, 3))
    outputs = explore(world.model, *calls)
    assert world.run(issue)

    found, thread, itself, later = outputs()
    for text in (world.model.of("quality")[0].brief, world.model.of("code_explorer")[0].brief, found):
        assert "#1, closed as not planned" in text
        assert text.partition("their conclusion:\n")[2].split("\n")[1] == "That rounding is deliberate."
    assert "Someone who is no maintainer" in thread
    assert all("not an earlier issue" in each for each in (itself, later))
    everything = "".join(seen.text for seen in world.model.seen)
    assert [words for words in (SECRET, "Hidden words", "Our own words", "Later words") if words in everything] == []
    earlier, asked = asked_about(world, issue)
    assert [reply.role for reply in earlier.thread(asked, 1).replies] == ["reporter", "bystander", "maintainer"]


def test_the_first_issue_gets_no_tools_for_earlier_ones(world):
    assert world.run(world.open())
    assert "search_issues" not in world.model.of("code_explorer")[0].offered


def test_cached_comments_are_searched_but_one_hidden_since_is_not_shown(world):
    comment = world.github.open("Totals", "Odd.").say("The cause is banker's rounding.", MAINTAINER, "OWNER")
    earlier, asked = asked_about(world, world.open())
    assert [len(each.replies) for each in earlier.search(asked, "banker rounding")] == [1]
    comment["minimized"] = True
    assert [each.replies for each in earlier.search(asked, "banker rounding")] == [()]
    assert world.github.searches == []


def test_githubs_own_duplicate_stands_for_its_original(world):
    first = world.github.open("Sums are off", "By a cent.")
    world.open(state="closed", state_reason="duplicate", closed_at="2020-01-01T00:00:00Z", duplicate_of=first)
    abroad = world.github.open("Elsewhere", "", "acme/other")
    world.open(state="closed", state_reason="duplicate", duplicate_of=abroad)
    earlier, asked = asked_about(world, world.open())
    matches = {each.ref.number: each for each in earlier.similar(asked)}
    assert next(iter(matches)) == 1
    assert [earlier.original(matches[number], Config()).ref.number for number in (2, 3)] == [1, 3]


def test_a_cold_job_searches_github_within_its_limits(world):
    world.open().say("Use whole cents.", MAINTAINER, "OWNER")
    world.github.open("Payroll secrets", "", "acme/private")
    for number in range(90):
        world.github.open(f"Other {number}", "Words.")
    earlier, asked = asked_about(world, world.open(), is_one_shot=True)
    assert [(each.ref.number, each.replies[0].body) for each in earlier.similar(asked)] == [(1, "Use whole cents.")]
    assert earlier.search(asked, "repo:acme/private payroll OR secrets OR a OR b OR c OR d OR e") == []
    assert all(query.count(":") == 2 for query in world.github.searches)

    for _ in range(25):
        earlier.search(asked, "nothing")
    assert len(world.github.searches) == 20


def test_a_spent_search_limit_stops_nothing_else(world):
    for number in range(90):
        world.github.open(f"Other {number}", "Words.")
    world.open()
    world.github.fault("GET", "/search/", refusal(403, "API rate limit exceeded", retry_after="60"))
    earlier, asked = asked_about(world, world.open(), is_one_shot=True)
    assert [each.ref.number for each in earlier.similar(asked)] == [91]
    assert earlier.thread(asked, 91).title == repos.TITLE


def test_an_export_is_shown_whole_and_a_backtest_shows_it_as_it_stood(world, cli, shop, tmp_path):
    model = world.model

    def row(number, day, **more):
        text = {"title": repos.TITLE, "body": repos.BODY}
        return {"repository": "acme/shop", "number": number, "created_at": f"2090-01-{day}T00:00:00Z"} | text | more

    def said(day, body):
        return {"user": {"login": "m"}, "author_association": "MEMBER", "created_at": f"2090-01-{day}", "body": body}

    ending = {"state": "closed", "state_reason": "not_planned", "closed_at": "2090-01-20", "duplicate_of": 1}
    case = row(3, 10, state="closed", labels=["bug"], base_commit="HEAD", fix_files=["shop/cart.py"])
    comments = [said("05", "Early words"), said(20, "Late words")]
    rows = [case, row(4, 11, title="Late title"), row(2, "02", comments=comments, **ending), row(1, "01")]
    (export := tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def shown(*command, stdin=b""):
        model.seen.clear()
        outputs = explore(model, call("search_issues", query="late words"), call("view_issue", number=2))
        assert cli(*command, "--issues", export, "--repo-dir", shop, stdin=stdin).code == 0
        assert "Early words" in outputs()[1]
        text = "".join(seen.text for seen in model.seen)
        return [words for words in ("Late words", "Late title", "#2, closed", "duplicate of #1") if words in text]

    assert shown("triage", "-", stdin=json.dumps(case).encode()) == ["Late words", "#2, closed", "duplicate of #1"]
    assert shown("backtest", "--limit", "1") == []


def exported(path, title):
    path.write_text(json.dumps({"repository": "acme/shop", "number": 1, "title": title, "body": repos.BODY}))
    return path


ASKED = json.dumps({"repository": "acme/shop", "number": 2, "title": repos.TITLE, "body": repos.BODY}).encode()


def test_a_brief_takes_its_earlier_issues_from_an_export(world, cli, model, shop, tmp_path):
    export = exported(tmp_path / "all.json", f"{repos.TITLE} on Mondays")
    assert "shop/cart.py" in cli("brief", "-", "--issues", export, "--repo-dir", shop, stdin=ASKED).out
    assert "on Mondays" in model.of("code_explorer")[0].brief


def test_a_saved_run_is_redone_for_another_export_and_kept_if_that_is_forgotten(world, cli, model, shop, tmp_path):
    def run(*options):
        return cli("triage", "-", "--save", tmp_path / "run.jsonl", "--repo-dir", shop, *options, stdin=ASKED)

    first, second = (exported(tmp_path / name, repos.TITLE) for name in ("first.json", "second.json"))
    for export, runs in ((first, 1), (first, 1), (second, 2)):
        assert run("--issues", export).code == 0
        assert len(model.of("quality")) == runs
    assert f"--issues is not given. Give it {second}" in run().err
    assert len(model.of("quality")) == 2
