"""Pairing issues with fixes, scoring them, and keeping the future out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caretaker.domain.issue.closing import closed_by
from caretaker.evaluate.rates import interval
from tests.rigs import repos
from tests.rigs.closed_issues import CART, TEST, closed, day, edit, said
from tests.rigs.github import MAINTAINER
from tests.rigs.github_fixes import merge
from tests.rigs.http import Response
from tests.rigs.models import call
from tests.rigs.repos import BODY, TITLE, commit, git


def test_pairs_from_rows_squashes_and_merges_and_leaves_the_work_tree(backtest, shop):
    commit(shop, edit(shop, CART, "old"), "Fixes #5 in the old tracker", "2020-01-02T00:00:00Z")
    start = git(shop, "rev-parse", "HEAD")
    commit(shop, edit(shop, CART, "a") | edit(shop, TEST, "a") | {"NEWS.md": "a"}, "Count (#9)\n\nFixes #1", day(2))
    git(shop, "switch", "-c", "branch")
    commit(shop, edit(shop, "shop/prices.py", "b"), "First half", day(3))
    commit(shop, edit(shop, TEST, "b"), "Second half, closes acme/shop#2, see #4", day(4))
    git(shop, "switch", "main")
    git(shop, "merge", "--no-ff", "branch", "-m", "Merge pull request #10", date=day(5))
    repos.write(shop, {CART: "uncommitted"})
    state = [git(shop, "status", "--porcelain"), git(shop, "reflog"), git(shop, "worktree", "list")]

    rows = [closed(1), closed(2), closed(3, base_commit=start, fix_files=[CART]), closed(4), closed(5)]
    summary, truths = backtest([*rows, closed(6, base_commit="0" * 40, fix_files=[CART])])

    assert (summary["cases"], summary["unpaired"], summary["real_bugs_closed"]) == (3, 3, [])
    assert [each["fix_files"] for each in truths.values()] == [[CART], ["shop/prices.py"], [CART], [], []]
    assert {each["commit"] for each in truths.values()} == {start}
    assert summary["hit_at"]["1"] == pytest.approx(2 / 3, abs=1e-3)
    assert summary["test_hit"] == 1
    assert summary["bm25_hit_at"]["5"] > 0
    assert summary["intervals"]["hit_at"]["1"] == list(interval(2, 3))
    assert state == [git(shop, "status", "--porcelain"), git(shop, "reflog"), git(shop, "worktree", "list")]


@pytest.mark.parametrize("token", [True, False])
def test_pairs_from_githubs_linked_pull_requests(cli, github, shop, env, token):
    if not token:
        del env["GITHUB_TOKEN"]
    start = git(shop, "rev-parse", "HEAD")
    commit(shop, edit(shop, CART, "a"), "First half", day(2))
    rebased = commit(shop, edit(shop, TEST, "a"), "Second half", day(3))
    issue = github.open(TITLE, BODY, state="closed", created_at=day(1))
    issue.say("Which version?", MAINTAINER, "MEMBER")
    pull = issue.json | {"number": 9, "body": "Resolves #1", "pull_request": {"url": "x"}}
    github.pulls[9] = pull | {"merged_at": day(3), "merge_commit_sha": rebased, "commits": 2}
    issue.events += [
        {"event": "cross-referenced", "source": {"issue": each}}
        for each in (pull | {"number": 8, "body": "See #1"}, pull | {"number": 7, "repository": "other/lib"}, pull)
    ]

    [summary] = cli("backtest", "acme/shop", "--json", *(() if token else ("--repo-dir", shop))).lines
    with open(summary["saved"]) as saved:
        truth = json.load(saved)["truth"]
    assert (truth["commit"], truth["fix_files"], truth["paired_by"]) == (start, [CART], "GitHub")
    assert (truth["said"], truth["was_asked"]) == (["Which version?"] * token, token)
    assert (("POST", "/api/graphql") in github.requests) == token


def test_pairs_a_pull_request_that_was_linked_by_hand(backtest, github, shop):
    start = git(shop, "rev-parse", "HEAD")
    commit(shop, edit(shop, CART, "a"), "First half", day(2))
    rebased = commit(shop, edit(shop, TEST, "a"), "Second half", day(3))
    squashed = commit(shop, edit(shop, "shop/prices.py", "b"), "Round down (#12)", day(4))
    issues = [github.open(TITLE, BODY, created_at=day(1)) for _ in range(3)]
    merge(issues[0], pull=11, commit=rebased, commits=2)
    merge(issues[1], pull=12, commit=squashed, commits=3)
    merge(issues[2], pull=12, commit=squashed, repository="other/lib")

    summary, truths = backtest([each.json for each in issues])
    assert summary["unpaired"] == 1
    assert [(each["commit"], each["fix_files"]) for each in truths.values()] == [
        (start, [CART]),
        (start, ["shop/prices.py"]),
        (start, []),
    ]


@pytest.mark.parametrize(
    ("kind", "code", "said"), [("FORBIDDEN", 0, "pull requests"), ("RATE_LIMITED", 1, "rate limit")]
)
def test_graphql_refuses_with_status_200(cli, github, shop, kind, code, said):
    for _ in range(2):
        github.open(TITLE, BODY, state="closed", labels=["bug"])
    github.fault("POST", "graphql", Response(200, {"errors": [{"type": kind, "message": "No."}]}), times=2)
    ran = cli("backtest", "acme/shop", "--repo-dir", shop)
    assert ran.code == code
    assert ran.err.count(said) == 1


def test_a_rows_fix_commit_is_taken_at_its_word_and_followed_through_a_rename(backtest, shop, model):
    start = git(shop, "rev-parse", "HEAD")
    git(shop, "mv", CART, "shop/basket.py")
    commit(shop, {"shop/new.py": "x = 1\n"}, "Move it", day(2))
    fix = commit(shop, edit(shop, "shop/basket.py", "mended") | {"shop/new.py": "x = 2\n"}, "Fixes #2", day(3))

    summary, truths = backtest([closed(1, fix_commit=fix[:10]), closed(2), closed(3, fix_commit="f" * 40)])

    assert [(each["ending"], each["fix_files"]) for each in truths.values()] == [
        ("fixed", [CART]),
        ("other", []),
        ("fixed", []),
    ]
    assert "`fix_commit` of 1 issue is not in the clone" in backtest.last.err
    assert "Export `stateReason` too" in backtest.last.err
    assert truths[1]["commit"] == start
    assert "+# mended" in truths[1]["diff"]
    assert summary["agents"]["sent"].items() >= {"count": 1, "total": 3, "unknown": 2}.items()


def test_the_newest_closed_issues_are_tried_whatever_their_endings(backtest, shop):
    fix = commit(shop, edit(shop, CART, "a"), "Count", day(9))
    rows = [closed(1, fix_commit=fix), closed(2, created_at=day(2)), closed(3, created_at=day(3), state="open")]
    rows += [closed(4, created_at=day(4), state_reason="not_planned"), closed(5, created_at="2019-01-01T00:00:00Z")]
    assert list(backtest(rows, "--limit", 2)[1]) == [4, 2]
    summary, truths = backtest([*rows, rows[0]])
    assert (list(truths), summary["unpaired"], summary["not_run"]) == ([4, 2, 1], 3, 0)


def test_an_undated_issue_is_triaged_just_before_its_fix(backtest, shop):
    before = commit(shop, edit(shop, CART, "a"), "Tidy", day(2))
    commit(shop, edit(shop, CART, "b"), "Fixes #1", day(3))
    assert backtest([closed(1, created_at=None)])[1][1]["commit"] == before


def test_an_export_of_open_issues_is_refused(cli, shop):
    ran = cli("backtest", "--issues", "-", "--repo-dir", shop, stdin=json.dumps(closed(1, state="open")).encode())
    assert ran.code == 2
    assert "no closed issue" in ran.err


@pytest.mark.parametrize(
    "ending", [{"fix_commit": "HEAD~1"}, {"state_reason": "not_planned"}, {"duplicate_of": 1}, {}], ids=str
)
def test_no_later_comment_ending_label_tag_or_commit_reaches_triage(backtest, cli, shop, model, ending):
    def requests(issues):
        model.seen.clear()
        looks = [call("search_history", query="zanz"), call("search_history"), call("find_file", pattern="*")]
        looks += [call("search_directory", query="zanz"), call("view_file", path=CART)]
        model.script("code_explorer", [*looks, call("view_issue", number=1), call("search_issues", query=TITLE)])
        backtest(issues, "--fresh", "--limit", 1, "--judge")
        return [seen.text for seen in model.seen if seen.stage != "judge"]

    secret, earlier = "zanzibar", closed(1, created_at="2020-01-15T00:00:00Z", state="open")
    git(shop, "tag", "v1.4.0")
    on_the_day = requests([earlier, closed(2)])

    commit(shop, edit(shop, CART, secret) | {f"shop/{secret}.py": BODY}, f"{TITLE} {BODY} {secret}", day(4))
    # Rebased with its old date kept, so that it seems to be from before the issue.
    commit(shop, edit(shop, "shop/prices.py", secret), secret, "2020-01-20T00:00:00Z")
    commit(shop, edit(shop, CART, secret), f"Fixes #7 {secret}", day(5))
    git(shop, "tag", "-a", "v1.5.0", "-m", secret, date=day(5))
    git(shop, "tag", "-a", "v1.4.1", "-m", secret, "v1.4.0", date=day(5))
    commit(shop, edit(shop, CART, secret), secret, day(6))
    repos.write(shop, {"shop/uncommitted.py": f"{BODY} {secret}"})
    assert cli("locate", "-", "--repo-dir", shop, stdin=BODY.encode()).code == 0
    later = {"closed_at": day(9), "labels": [secret], "type": secret, "comments": [said(f"It is {secret}.", day(8))]}
    issues = [
        earlier | later | {"state": "closed", "state_reason": "not_planned"},
        closed(2, **later, **ending),
        closed(3, title=f"{TITLE} {secret}", created_at=day(2), state="open"),
    ]

    assert requests(issues) == on_the_day
    assert "#1, open" in on_the_day[0]
    assert "v1.4.0" in "".join(on_the_day)
    assert any(secret in seen.text for seen in model.of("judge")) == ("fix_commit" in ending)


def test_it_counts_real_bugs_closed_stops_at_the_cap_and_resumes_for_free(backtest, cli, shop, model, tmp_path):
    labels = [["type: bug"], ["enhancement"], ["bug", "invalid"]]
    issues = [closed(number, body=f"{BODY} VERDICT=FEATURE", labels=each) for number, each in enumerate(labels, 1)]
    repos.write(shop, {".github/caretaker.toml": 'prices."gemini-flash-latest" = { input = 0, output = 1000 }'})

    summary, _ = backtest(issues, "--max-cost", "0.1")
    assert (summary["not_run"], model.count, summary["per_issue"]["cost"]) == (1, 2, 0.06)
    summary, _ = backtest(issues)
    assert (summary["not_run"], model.count, summary["real_bugs_closed"]) == (0, 3, ["acme/shop#1"])
    assert summary["verdicts"] == {label: {"FEATURE": 1} for label in ("bug", "feature", "invalid")}

    command = ["backtest", "--issues", tmp_path / "issues.json", "--repo-dir", shop]
    assert cli(*command).out.splitlines()[2].startswith("Real bugs turned away: 1 of 1 (100%, likely 21-100%)")
    assert model.count == 3
    assert cli("apply", summary["saved"], "--yes").code == 2
    (shop / ".github/caretaker.toml").unlink()
    assert "needs prices" in cli(*command, "--max-cost", "1").err


def test_a_file_that_was_run_again_in_part_is_scored_on_one_config(backtest, cli, shop, model, tmp_path):
    issues, run = [closed(number) for number in (1, 2, 3)], tmp_path / "run.jsonl"
    backtest(issues, "--save", run)
    repos.write(shop, {".github/caretaker.toml": "post_plan = true"})
    summary, _ = backtest(issues, "--save", run, "--limit", "1")

    saved = cli("backtest", run, "--json")
    assert saved.lines[0]["endings"] == summary["endings"]
    assert "2 issues" in saved.err
    assert "with 1 issue." in cli("report", run, "-o", tmp_path / "report.html").out


def test_the_headline_is_the_ready_events_that_named_a_fixed_file(backtest, cli, shop, model, tmp_path):
    fixed = {"base_commit": git(shop, "rev-parse", "HEAD"), "fix_files": [CART]}
    issues = [
        closed(1, **fixed),
        closed(2, **fixed | {"fix_files": ["shop/prices.py"]}),
        closed(3, **fixed, body=f"{BODY} OUTCOME=suspected"),
        closed(4, **fixed, body=f"{BODY} OUTCOME=not_found", type={"name": "Bug"}),
        closed(5, body=f"{BODY} KIND=question", labels=["kind/question"]),
        closed(6, type="Task"),
    ]
    summary, _ = backtest(issues)
    assert [summary[key] for key in ("ready", "ready_hits", "held", "held_hits", "ready_for_no_bug")] == [2, 1, 1, 1, 1]
    assert (
        summary["verdicts"].items() >= {"bug": {"NOT_FOUND": 1}, "question": {"QUESTION": 1}, "task": {"OK": 1}}.items()
    )
    shown = cli("backtest", "--issues", tmp_path / "issues.json", "--repo-dir", shop).out
    agents, _, turned_away = shown.splitlines()[:3]
    assert agents.startswith("Agents sent: 3, of which 1 (33%, likely 6-79%) went to wanted work in the right place, ")
    assert "1 to the wrong place, 1 could not be checked. Plans held: 1, of which 1 (100%" in agents
    assert turned_away.endswith("Fixed bugs that got no plan: 1 of 4.")


def test_the_cap_in_tokens(backtest, model):
    issues = [closed(number, body=f"{BODY} VERDICT=FEATURE", labels=["bug"]) for number in (1, 2, 3)]
    summary, _ = backtest(issues, "--max-tokens", "1")
    assert (summary["not_run"], model.count) == (2, 1)
    summary, _ = backtest(issues, "--max-tokens", int(summary["per_issue"]["tokens"]) + 1)
    assert (summary["not_run"], model.count) == (1, 2)


@given(
    st.sampled_from(["Fixes", "closed:", "RESOLVES", "fix"]),
    st.lists(st.integers(1, 10**6), min_size=1, max_size=3),
    st.sampled_from(["#", "GH-", "Acme/shop#", "https://github.com/acme/shop/issues/"]),
)
def test_closing_references(verb, numbers, prefix):
    message = f"Mend it (#7)\n\nSee #8, prefixes #9, fixes other/repo#10.\n{verb} " + ", ".join(
        f"{prefix}{n}" for n in numbers
    )
    assert closed_by(message, "acme/shop") == numbers


def test_the_interval_is_wilsons():
    assert interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert interval(0, 0) is None
