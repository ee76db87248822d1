"""A backtest's scores for each label."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.rigs import models, repos
from tests.rigs.github import refusal
from tests.rigs.labelled_issues import PRINTING, history

CONFIG = ".github/caretaker.toml"
START = datetime(2020, 2, 1, tzinfo=UTC)


def row(number, title, labels, hours=None):
    filed = (START + timedelta(hours=hours or number)).strftime("%Y-%m-%dT%H:%M:%SZ")
    body = "It does not do what I would like it to do. VERDICT=FEATURE"
    return {"number": number, "title": title, "body": body, "labels": labels, "created_at": filed, "state": "closed"}


OLDER = [row(each.ref.number, each.title, list(each.labels)) for each in reversed(history())]
CASES = [
    row(1004, PRINTING, ["enhancement", "Area:Printing"]),
    row(1003, PRINTING, ["enhancement", "area:printing"]),
    row(1002, PRINTING, ["enhancement", "area:search"]),
    row(1001, "query index results", ["enhancement", "area:search"]),
]


@pytest.fixture
def backtest(cli, shop, model, tmp_path):
    def run(rows, *flags):
        export = repos.write(tmp_path, {"issues.json": json.dumps(rows)}) / "issues.json"
        done = cli("backtest", "--issues", export, "--repo-dir", shop, "--save", tmp_path / "run.jsonl", *flags)
        assert done.code == 0, done.err
        return done.lines[0]["labels"] if "--json" in flags else " ".join(done.out.split())

    return run


@pytest.fixture
def report(cli, tmp_path):
    def page():
        assert cli("report", tmp_path / "run.jsonl", "-o", tmp_path / "report.html").code == 0
        return (tmp_path / "report.html").read_text()

    return page


def scores(labels, source="learned"):
    chosen = (each for each in labels["scores"] if each["source"] == source)
    return {each["name"]: (each["precision"], each["recall"], each["applied"]) for each in chosen}


def test_each_label_is_scored_though_the_config_applies_none(backtest, report, model, tmp_path):
    labels = backtest(CASES + OLDER, "--limit", 4, "--json")
    assert (labels["cases"], labels["history"], labels["caveat"]) == (4, 240, "")
    assert labels["applied"] == {"picked": 4, "right": 3}
    assert scores(labels) == {
        "area:printing": (0.6667, 1, True),
        "area:search": (1, 0.5, True),
        "area:themes": (None, None, True),
        "crash": (None, None, True),
    }
    assert "area:printing 67% (2 of 3) 100% (2 of 2) yes" in backtest(CASES + OLDER, "--limit", 4)
    assert '67% <span class="muted">(2 of 3)' in report()
    assert "would apply <bdi>area:printing" in report()
    saved = [json.loads(line) for line in (tmp_path / "run.jsonl").read_text().splitlines()]
    assert len(saved) == model.count == 4
    assert not any("labels" in entry["result"] for entry in saved)


def test_nothing_is_learned_from_a_case_or_from_after_the_oldest(backtest, shop, model, tmp_path):
    repos.write(shop, {CONFIG: "learned_labels.apply = true"})
    # Transferred issues have numbers that say nothing of their age.
    later = [row(300 + at, PRINTING, ["later"], hours=1002) | {"state": "open"} for at in range(200)]
    later += [row(600 + at, PRINTING, ["later"], hours=900) | {"closed_at": "2021-01-01"} for at in range(200)]
    foreign = [each | {"repository": "other/lib", "labels": ["foreign"]} for each in OLDER]
    labels = backtest(CASES + later + OLDER + foreign, "--limit", 4, "--json")
    assert labels["history"] == 240
    assert not {"later", "foreign", "enhancement"} & set(scores(labels))
    saved = [json.loads(line) for line in (tmp_path / "run.jsonl").read_text().splitlines()]
    picked = {entry["issue"]["ref"]["number"]: [pick["name"] for pick in entry["result"]["labels"]] for entry in saved}
    assert picked[1002] == ["area:printing"]
    assert picked[1001] == ["area:search"]


def test_picks_on_a_case_that_nobody_labelled_are_counted_apart(backtest, report):
    rows = [row(1005, PRINTING, []) | {"type": "Bug"}, *CASES, *OLDER]
    shown = backtest(rows, "--limit", 5)
    assert "were right: 3 of 4" in shown
    assert "nobody labelled: 1" in shown
    assert "3 of 5 were set by the maintainers too (1 went on issues that nobody labelled)" in shown
    assert "nobody labelled: 1" in report()


def test_the_scores_and_the_advice_leave_out_a_label_that_the_model_vetoed(backtest, shop, model):
    repos.write(shop, {CONFIG: "learned_labels.apply = true"})
    model.script("quality", models.finish(), models.finish(), models.finish(veto_labels=["area:printing"]))
    shown = backtest(CASES + OLDER, "--limit", 4)
    assert "Applying learned labels. 3 of 3 were set" in shown
    assert "were right: 3 of 3" in shown


def test_without_dates_the_numbers_say_what_is_older(backtest):
    rows = [each | {"created_at": None} for each in [*CASES, row(1005, PRINTING, ["later"]), *OLDER[:60]]]
    assert backtest(rows, "--limit", 4, "--json")["history"] == 60


@pytest.mark.parametrize(("count", "words"), [(0, "too little history"), (20, "needs 50 labelled issues")])
def test_too_little_history_is_said_and_more_rescores_a_resumed_run_for_free(backtest, report, model, count, words):
    assert words in backtest(CASES + OLDER[:count], "--limit", 4)
    assert words in report()
    assert scores(backtest(CASES + OLDER, "--limit", 4, "--json"))["area:search"] == (1, 0.5, True)
    assert model.count == 4
    assert words not in report()
    assert "What the model was told" in report()


def test_a_label_that_is_not_trusted_is_shown_and_not_applied(backtest):
    older = [each | {"labels": ["other"] if each["number"] % 4 == 0 else each["labels"]} for each in OLDER]
    precision, recall, applied = scores(backtest(CASES + older, "--limit", 4, "--json"))["area:printing"]
    assert (precision, recall, applied) == (0.6667, 1, False)


def test_described_labels_are_scored_and_shown_with_their_reasons(backtest, report, cli, shop, model):
    config = '[label_groups.size.labels]\n"<i>big" = "Much work"\nsmall = "Little work"\n'
    repos.write(shop, {CONFIG: config})
    rows = [row(1, PRINTING, ["enhancement", "<i>big"]), row(2, PRINTING, ["enhancement", "small"])]
    model.script("quality", *[models.finish(labels=["<i>big"])] * 3)
    assert scores(backtest(rows, "--json"), "described") == {"<i>big": (0.5, 1, True), "small": (None, 0, True)}
    assert "&lt;i&gt;big" in report()
    assert "<i>big" not in report()
    assert "fits its description" in report()
    shown = cli("triage", "-", "--repo-dir", shop, stdin=json.dumps(row(3, PRINTING, [])).encode()).out
    assert "<i>big (described): fits its description" in shown


def test_github_is_read_past_the_limit_and_may_fail_there(cli, github, shop, model):
    for each in [*OLDER, *CASES]:
        issue = github.open(
            each["title"], each["body"], number=each["number"], state="closed", created_at=each["created_at"]
        )
        for name in each["labels"]:
            issue.set_label(name)
    command = ["backtest", "acme/shop", "--limit", 4, "--json"]
    assert cli(*command).lines[0]["labels"]["history"] == 240

    route = github.handle
    github.handle = lambda request: refusal(422) if request.query.get("page") == "2" else route(request)
    done = cli(*command)
    assert (done.code, done.lines[0]["labels"]["history"]) == (0, 96)
    assert "fewer issues" in done.err
