"""Pairing issues with fixes, scoring them, and keeping the future out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caretaker.domain.issue.closing import closed_by
from caretaker.evaluate.metrics import interval
from caretaker.evaluate.replay import label_of
from tests.rigs import repos
from tests.rigs.github_fixes import merge
from tests.rigs.http import Response
from tests.rigs.models import call
from tests.rigs.repos import BODY, TITLE, commit, git

CART, TEST = "shop/cart.py", "tests/test_cart.py"


def day(number):
    return f"2020-02-{number:02}T00:00:00Z"


def closed(number, **more):
    issue = {"number": number, "repository": "acme/shop", "title": TITLE, "body": BODY, "state": "closed"}
    return issue | {"created_at": day(1)} | more


def edit(shop, path, line):
    return {path: (shop / path).read_text() + f"# {line}\n"}


@pytest.fixture
def backtest(cli, shop, tmp_path):
    def run(issues, *flags):
        (export := tmp_path / "issues.json").write_text(json.dumps(issues))
        done = cli("backtest", "--issues", export, "--repo-dir", shop, "--json", *flags)
        assert done.code == 0, done.err
        [summary] = done.lines
        with open(summary["saved"]) as saved:
            return summary, {entry["issue"]["ref"]["number"]: entry["truth"] for entry in map(json.loads, saved)}

    return run


def test_pairs_from_rows_squashes_and_merges_and_leaves_the_work_tree(backtest, shop):
    commit(shop, edit(shop, CART, "old"), "Fixes #5 in the old tracker", "2020-01-02T00:00:00Z")
    start = git(shop, "rev-parse", "HEAD")
    squash = commit(
        shop, edit(shop, CART, "a") | edit(shop, TEST, "a") | {"NEWS.md": "a"}, "Count (#9)\n\nFixes #1", day(2)
    )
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
    assert [(each["commit"], each["fix_files"]) for each in truths.values()] == [
        (start, [CART]),
        (squash, ["shop/prices.py"]),
        (start, [CART]),
    ]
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
    assert (("POST", "/api/graphql") in github.requests) == token


def test_pairs_a_pull_request_that_was_linked_by_hand(backtest, github, shop):
    start = git(shop, "rev-parse", "HEAD")
    commit(shop, edit(shop, CART, "a"), "First half", day(2))
    rebased = commit(shop, edit(shop, TEST, "a"), "Second half", day(3))
    squashed = commit(shop, edit(shop, "shop/prices.py", "b"), "Round down (#12)", day(4))
    issues = [github.open(TITLE, BODY, created_at=day(1)) for _ in range(4)]
    merge(issues[0], pull=11, commit=rebased, commits=2)
    merge(issues[1], pull=12, commit=squashed, commits=3)
    merge(issues[2], pull=12, commit=squashed, repository="other/lib")
    issues[3].deleted = True

    summary, truths = backtest([each.json for each in issues])
    assert summary["unpaired"] == 2
    assert [(each["commit"], each["fix_files"]) for each in truths.values()] == [
        (start, [CART]),
        (rebased, ["shop/prices.py"]),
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


def test_nothing_later_leaks_in(backtest, cli, shop, model):
    secret = "zanzibar"
    _, before = backtest([closed(2, base_commit=git(shop, "rev-parse", "HEAD"), fix_files=[CART])])
    first_brief = model.of("code_explorer")[0].brief

    commit(shop, edit(shop, CART, secret) | {f"shop/{secret}.py": BODY}, f"Fixes #2 {secret}", day(5))
    for number in range(5):
        commit(shop, edit(shop, "shop/prices.py", number), f"{TITLE} {BODY} {secret}", day(6))
    repos.write(shop, {"shop/uncommitted.py": f"{BODY} {secret}"})
    assert cli("locate", "-", "--repo-dir", shop, stdin=BODY.encode()).code == 0
    comments = [{"body": f"The cause is {secret}", "author": {"login": "owner"}, "authorAssociation": "OWNER"}]
    issues = [
        closed(1, created_at="2020-01-15T00:00:00Z", closed_at=day(9), comments=comments),
        closed(2, comments=comments, labels=[secret]),
        closed(3, title=f"{TITLE} {secret}", created_at=day(2)),
    ]
    model.seen.clear()
    model.script(
        "code_explorer",
        [
            call("search_history", query="zanz"),
            call("search_history"),
            call("search_directory", query="zanz"),
            call("find_file", pattern="*"),
            call("view_file", path=CART),
        ],
    )
    _, after = backtest(issues, "--fresh")

    assert len(model.seen) == 5
    assert not any(secret in seen.text for seen in model.seen)
    assert "#1, open" in model.seen[0].brief
    assert "#3" not in model.seen[0].brief
    assert model.of("code_explorer")[0].brief.partition("\n\n# Earlier issues")[0] == first_brief
    assert "2020-02-01" in first_brief
    assert (after[2]["index"], after[2]["bm25"]) == (before[2]["index"], before[2]["bm25"])


def test_it_leads_with_real_bugs_closed_stops_at_the_cap_and_resumes_for_free(backtest, cli, shop, model, tmp_path):
    labels = [["type: bug"], ["enhancement"], ["bug", "invalid"]]
    issues = [closed(number, body=f"{BODY} VERDICT=FEATURE", labels=each) for number, each in enumerate(labels, 1)]
    repos.write(shop, {".github/caretaker.toml": 'prices."gemini-flash-latest" = { input = 0, output = 1000 }'})

    summary, _ = backtest(issues, "--max-cost", "0.1")
    assert (summary["not_run"], model.count, summary["per_issue"]["cost"]) == (1, 2, 0.06)
    summary, _ = backtest(issues)
    assert (summary["not_run"], model.count, summary["real_bugs_closed"]) == (0, 3, ["acme/shop#1"])
    assert summary["verdicts"] == {label: {"FEATURE": 1} for label in ("bug", "feature", "invalid")}

    command = ["backtest", "--issues", tmp_path / "issues.json", "--repo-dir", shop]
    assert cli(*command).out.splitlines()[1].startswith("Real bugs that would get auto-close: 1 of 1")
    assert model.count == 3
    assert cli("apply", summary["saved"], "--yes").code == 2
    (shop / ".github/caretaker.toml").unlink()
    assert "needs prices" in cli(*command, "--max-cost", "1").err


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
    assert shown.startswith("Ready events that named a fixed file: 1 of 2. Held back: 1,")


@pytest.mark.parametrize(
    ("labels", "meaning"),
    [
        (["bug", "area/feature-flags"], "bug"),
        (["bug", "cache-invalidation"], "bug"),
        (["type: bug 🐛", "empty-state", "questionnaire"], "bug"),
        (["C-bug", "enhancement"], "bug"),
        (["debugger", "area/features", "not-a-feature"], ""),
        (["bug", "closed:invalid"], "invalid"),
        (["bug", "needs:repro"], "needs info"),
        (["Type: Feature Request"], "feature"),
        ([":question: support"], "question"),
    ],
)
def test_what_a_projects_labels_say(labels, meaning):
    assert label_of(labels) == meaning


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
