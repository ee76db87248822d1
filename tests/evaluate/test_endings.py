"""How issues ended, what Caretaker would have done with them, and the advice that follows."""

import json
from pathlib import Path

import pytest

from caretaker.backlog.saved_run import Truth, read_entries
from caretaker.cli.backtest import show_advice
from caretaker.domain.config import parse_config
from caretaker.evaluate.endings import ending_of, label_of
from caretaker.evaluate.grading import Move, grade, hold_against
from caretaker.evaluate.headlines import headlines
from caretaker.evaluate.metrics import summarise
from tests.rigs import repos
from tests.rigs.closed_issues import CART, closed, day, edit, said

INTENDED = "OUTCOME=intended REPLY=Deliberate"
DECLINED = {"state_reason": "not_planned"}


@pytest.fixture
def fixed(shop):
    return {"fix_commit": repos.commit(shop, edit(shop, CART, "mended"), "Count", day(5))}


@pytest.mark.parametrize(
    ("reason", "labels", "has_fix", "ending"),
    [
        ("completed", ["bug"], True, "fixed"),
        ("completed", ["wontfix"], True, "fixed"),
        ("completed", ["closed:duplicate"], True, "duplicate"),
        ("DUPLICATE", [], False, "duplicate"),
        ("not_planned", ["duplicate"], False, "duplicate"),
        ("NOT_PLANNED", ["bug"], True, "declined"),
        ("", ["status: won't fix"], False, "declined"),
        ("completed", ["closed:invalid"], False, "declined"),
        ("completed", ["bug", "cache-invalidation", "duplicate-keys"], False, "other"),
    ],
)
def test_how_an_issue_ended(reason, labels, has_fix, ending):
    assert ending_of(reason, labels, has_fix) == ending


@pytest.mark.parametrize(
    ("labels", "meaning"),
    [
        (["bug", "area/feature-flags"], "bug"),
        (["bug", "cache-invalidation"], "bug"),
        (["type: bug 🐛", "empty-state", "questionnaire"], "bug"),
        (["C-bug", "enhancement"], "bug"),
        (["debugger", "area/features", "not-a-feature"], ""),
        (["bug", "closed:invalid"], "invalid"),
        (["bug", "closed:question"], "question"),
        (["bug", "needs:repro"], "needs info"),
        (["Type: Feature Request"], "feature"),
        ([":question: support"], "question"),
    ],
)
def test_what_a_projects_labels_say(labels, meaning):
    assert label_of(labels) == meaning


@pytest.mark.parametrize(
    ("move", "marks"),
    [
        (Move("plan", "ok", files=[CART]), "right wrong wrong unknown"),
        (Move("plan", "ok", files=["other.py"]), "missed wrong wrong unknown"),
        (Move("reply", "intended"), "wrong unknown right unknown"),
        (Move("reply", "needs_decision"), "missed unknown unknown unknown"),
        (Move("close", "feature"), "wrong unknown right unknown"),
        (Move("duplicate", "duplicate", original=7), "wrong right unknown unknown"),
        (Move("duplicate", "duplicate", original=8), "wrong unknown unknown unknown"),
        (Move("ask", "needs_info"), "missed unknown unknown right"),
        (Move("ask", "already_fixed"), "missed unknown unknown unknown"),
        (Move("nothing", "not_found"), "missed unknown unknown unknown"),
    ],
    ids=str,
)
def test_each_move_against_each_ending(move, marks):
    truths = [
        Truth(commit="", ending="fixed", fix_files=[CART]),
        Truth(commit="", ending="duplicate", original=7),
        Truth(commit="", ending="declined"),
        Truth(commit="", ending="other", was_asked=True),
    ]
    assert [hold_against(move, truth).mark for truth in truths] == marks.split()


def test_every_ending_label_and_comment_is_counted(backtest, cli, shop, model, fixed, undocumented):
    repos.write(shop, {".github/caretaker.toml": 'areas.cart = ["shop/cart.py"]'})
    rows = [
        closed(1, **fixed, labels=["Cart"]),
        closed(2, "OUTCOME=suspected", duplicate_of=1),
        closed(3, INTENDED, **DECLINED),
        closed(4, "VERDICT=FEATURE", **fixed),
        closed(5, "VERDICT=FEATURE", **DECLINED),
        closed(6, "VERDICT=NEEDS_INFO", **fixed, comments=[said("> Why?\nSee https://example.com/?a")]),
        closed(7, "VERDICT=NEEDS_INFO", **fixed, comments=[said("Which version is it? Thanks.")]),
        closed(8, state="open"),
        closed(9, "KIND=question", labels=["enhancement"]),
        closed(10, "VERDICT=NEEDS_INFO"),
    ]
    summary, _ = backtest(rows)

    assert not undocumented("backtest", [*summary, *summary["sent"][0], *summary["advice"][0]])
    assert {name: {k: n for k, n in counts.items() if n} for name, counts in summary["endings"].items()} == {
        "fixed": {"cases": 4, "ready": 1, "closed": 1, "asked": 2},
        "duplicate": {"cases": 1, "held": 1},
        "declined": {"cases": 2, "drafted": 1, "closed": 1},
        "other": {"cases": 2, "left": 1, "asked": 1},
    }
    assert {each["name"]: (each["sent"], each["unwanted"], each["unknown"]) for each in summary["sent"]} == {
        "effort/small": (2, 2, 0),
        "cart": (2, 1, 0),
        "auto-close": (2, 1, 0),
        "needs-human": (1, 0, 0),
        "question": (1, 1, 0),
        "Feature request": (2, 1, 0),
        "Needs more information": (3, 1, 1),
    }
    held = grade(next(entry for entry in read_entries(Path(summary["saved"])) if entry.issue.ref.number == 2))
    assert (held.ending, held.action, held.is_miss) == ("Duplicate", "Plan held", True)
    calls, shown = model.count, cli("backtest", summary["saved"]).out
    assert shown.splitlines()[:3] == headlines(summary)
    assert "Switch nothing on" in shown
    assert {each["advice"] for each in summary["advice"]} == {"more"}
    assert "1 of 1 plans that could be checked went to wanted work in the right place, and it takes 20 to tell" in shown
    assert model.count == calls


@pytest.fixture
def many(backtest, model, fixed):
    """The summary of 40 fixed and 40 declined issues, where the model takes each kind for what its words say."""

    def summary_of(when_fixed, when_declined, declined=40):
        summary, _ = backtest([closed(1, when_fixed, **fixed), closed(2, when_declined, **DECLINED)])
        one, other = read_entries(Path(summary["saved"]))
        return summarise([one] * 40 + [other] * declined)

    return summary_of


def advice_in(summary):
    return [(each["advice"], each["lines"]) for each in summary["advice"]]


def test_a_model_that_finds_a_cause_in_everything(many):
    summary = many("", "")
    agents, replies, _ = headlines(summary)
    assert agents.startswith("Agents sent: 80, of which 40 (50%, likely 39-61%) went to wanted work")
    assert "40 to unwanted work" in agents
    assert replies == "Replies posted: none."
    assert advice_in(summary) == [("off", ['verdicts.ok = "label"'])]
    assert advice_in(many("", "", declined=0)) == [("more", [])]


def test_a_model_that_calls_everything_intended(many):
    summary = many(INTENDED, INTENDED)
    _, replies, turned_away = headlines(summary)
    assert replies.startswith("Replies posted: none. Drafted: 80, of which 40 (50%")
    assert "Drafts would turn away another 40 of 40 (100%, likely 91-100%)." in turned_away
    assert advice_in(summary) == [("off", [])]
    assert advice_in(many(INTENDED, INTENDED, declined=1000)) == [("off", [])]


def test_a_model_that_does_nothing_does_not_look_faultless(many):
    summary = many("OUTCOME=not_found", "OUTCOME=not_found")
    assert headlines(summary)[2].endswith("Fixed bugs that got no plan: 40 of 40.")
    assert advice_in(summary) == []


def test_closed_issues_with_no_known_fix_do_not_keep_good_plans_from_earning_agents(backtest, model, fixed):
    summary, _ = backtest([closed(1, **fixed), closed(2), closed(3, INTENDED, **DECLINED)])
    right, unknown, declined = read_entries(Path(summary["saved"]))
    assert advice_in(summarise([right, unknown, unknown, declined] * 20))[0] == ("on", ["CARETAKER_APPROVAL=never"])
    assert advice_in(summarise([right, *[unknown, declined] * 40]))[0] == ("more", [])


def test_plans_and_drafts_that_no_setting_would_send_earn_nothing(backtest, shop, model, fixed):
    repos.write(shop, {".github/caretaker.toml": 'areas.cart = ["shop/cart.py"]\nhold.labels = ["cart"]'})
    summary, _ = backtest([closed(1, **fixed), closed(2, INTENDED, **DECLINED, author_association="MEMBER")])
    assert summary["agents"]["waiting"]["count"] == summary["replies"]["waiting"]["count"] == 1
    assert summary["advice"] == []


def test_powers_that_are_earned_come_as_lines_that_switch_them_on(many, shop, capsys):
    config = shop / ".github/caretaker.toml"
    repos.write(shop, {config: 'verdicts.ok = "label"'})
    assert [advice for advice, _ in advice_in(many("", INTENDED, declined=19))] == ["more", "more"]

    summary = many("", INTENDED)
    assert [each for each, _ in advice_in(summary)] == ["on", "on"]
    show_advice(summary["advice"])
    keys, settings = capsys.readouterr().out.partition("lacks:")[2].split("Set in the environment:")
    assert "CARETAKER_APPROVAL=never\n  Anyone's issue can then" in settings
    config.write_text(keys)
    assert parse_config(keys, "it").replies.post == ["intended"]
    summary = many("", INTENDED)
    assert summary["agents"]["sent"]["count"] == summary["replies"]["sent"]["count"] == 40


@pytest.mark.parametrize("release", ["1", "1-b302ebf"])
def test_a_backtest_that_a_release_saved_is_shown_compared_and_reported(cli, model, tmp_path, release):
    line = json.loads((Path(__file__).parents[1] / "formats" / release / "run.jsonl").read_text())
    for name, truth in (("fixed", {"fix_files": [CART], "label": "bug"}), ("declined", {"label": "invalid"})):
        (tmp_path / name).write_text(json.dumps(line | {"truth": {"commit": "abc", **truth}}))
        ran = cli("backtest", tmp_path / name, "--json", "--judge")
        assert (ran.code, ran.lines[0]["endings"][name]["cases"]) == (0, 1)
        assert "Nothing was judged" in ran.err
        assert cli("report", tmp_path / name, "-o", tmp_path / "report.html").code == 0
    assert len(cli("compare", tmp_path / "fixed", tmp_path / "declined", "--json").lines[0]["better"]) == 1
