"""Learning a repository's labels from made-up histories."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from caretaker.search.labels import model as model_module
from caretaker.search.labels.learning import learn
from caretaker.search.labels.model import LabelModel
from caretaker.search.labels.names import is_learned
from caretaker.search.labels.trials import try_labels
from tests.rigs.labelled_issues import PRINTING, history, issue
from tests.rigs.processes import ROOT


def relabel(issues, change):
    return [replace(each, labels=tuple(change(each))) for each in issues]


def applied(model, title, *labels):
    return {each.name for each in model.suggest(issue(0, title, *labels)) if each.apply}


def trial(model, name):
    return next(each for each in model.trials if each.name == name)


def having(issues, name):
    return {each.ref.number: [name.upper()] for each in issues if name in each.labels}


@pytest.fixture(scope="module")
def learned():
    return learn(history())


def test_clear_labels_are_applied_with_a_reason(learned):
    suggestions = learned.suggest(issue(0, f"{PRINTING} segfault"))
    assert {each.name for each in suggestions if each.apply} == {"area:printing", "crash"}
    assert [each.score for each in suggestions] == sorted((each.score for each in suggestions), reverse=True)
    why = next(each.why for each in suggestions if each.name == "crash")
    assert why.startswith('mentions "segfault"')
    assert "recent issues" in why
    assert learned.caveat == ""
    assert len(learned.suggest(issue(0, PRINTING), top=2)) == 2
    crash = trial(learned, "crash")
    assert crash.right / crash.picked > 0.9 < crash.right / crash.examples


@pytest.mark.parametrize("title", ["", "Entirely different words", "导出表格时中文乱码 \ud83d"])
def test_an_unfamiliar_issue_gets_nothing_applied(learned, title):
    assert applied(learned, title) == set()


def test_rivals_come_from_the_data_and_are_never_applied_together(learned):
    assert set(learned.rivals("AREA:printing")) == {"area:search", "area:themes"}
    assert learned.rivals("crash") == learned.rivals("unknown") == ()
    assert len(applied(learned, f"{PRINTING} toner query index results accent")) <= 1
    assert applied(learned, f"{PRINTING} segfault", "Area:Search") == {"crash"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [60, 240])
def test_labels_given_at_random_are_never_applied(count, seed):
    chance = random.Random(seed + 100)
    model = learn(relabel(history(count, seed), lambda _: chance.sample("abcde", 2)))
    assert model.trials
    assert not any(each.applied for each in model.trials)


def test_an_issue_that_nobody_labelled_is_no_miss_unless_that_is_the_rule():
    def labelled(share):
        return learn(relabel(history(600), lambda each: each.labels if each.ref.number % 10 < 10 * share else ()))

    assert applied(labelled(0.7), PRINTING) == {"area:printing"}
    assert applied(labelled(0.3), PRINTING) == set()


def test_the_wanted_precision_decides():
    issues = relabel(
        history(600), lambda each: each.labels if each.ref.number % 3 else [f"other:{each.ref.number % 7}"]
    )
    assert applied(learn(issues), PRINTING) == set()
    assert applied(learn(issues, precision=0.5), PRINTING) == {"area:printing"}


def test_a_label_that_fell_out_of_use_is_not_applied():
    issues = relabel(history(600), lambda each: each.labels[: 1 if each.ref.number > 565 else 2])
    assert applied(learn(issues), f"{PRINTING} segfault") == {"area:printing"}


def tried(hits, misses):
    """The trial of a label that was picked on these of 300 issues, which all have another label."""
    chances, has = np.zeros((300, 2), np.float32), np.zeros((300, 2), bool)
    chances[[*hits, *misses], 0] = 0.9
    has[hits, 0] = has[:, 1] = True
    return try_labels(["printing", "themes"], chances, has, np.ones_like(has), np.zeros_like(has), 0.8)[0]


@pytest.mark.parametrize(("hits", "is_applied"), [(range(230, 290), False), (range(0, 300, 5), True)])
def test_one_burst_of_issues_does_not_outweigh_steady_misses(hits, is_applied):
    assert tried(hits, misses=range(6, 250, 50)).applied == is_applied


def test_the_lower_bound_must_reach_the_precision_and_not_only_the_share():
    assert not tried(range(0, 300, 10), misses=range(1, 300, 60)).applied
    assert tried(range(0, 300, 2), misses=range(1, 300, 12)).applied


def test_one_poor_period_is_not_made_up_for_by_the_others():
    assert tried(range(0, 300, 2), misses=range(1, 300, 14)).applied
    assert not tried(range(0, 300, 2), misses=range(75, 119, 2)).applied


def test_an_issue_that_maintainers_handled_and_left_bare_counts_against():
    def learned_with(**handling):
        bare = {"labels": (), **handling}
        return learn([each if each.ref.number % 10 < 6 else replace(each, **bare) for each in history(600)])

    assert applied(learned_with(), PRINTING) == {"area:printing"}
    assert applied(learned_with(is_open=False), PRINTING) == set()


def test_a_dropdown_that_stands_for_a_label_is_learned_as_such():
    def filled_in(each, system):
        body = f"### What happened?\n\n{each.body}\n\n### System\n\n{system}\n\n### Terms\n\nAgreed\n"
        return replace(each, body=body, labels=(*each.labels, "bug", *["port:b"] * ("Haiku" in system)))

    chance = random.Random(0)
    issues = [filled_in(each, chance.choice(["Haiku"] + ["Linux"] * 19)) for each in history(400)]
    # The word alone says nothing.
    issues = [replace(each, title=f"{each.title} {chance.choice(['Haiku', ''])}") for each in issues]
    model = LabelModel.from_bytes(learn(issues).to_bytes())
    on_haiku, on_linux = (
        {each.name: each for each in model.suggest(filled_in(issue(0, f"{PRINTING} Haiku"), system))}
        for system in ("Linux, Haiku", "Linux")
    )
    assert (on_haiku["port:b"].apply, on_linux["port:b"].apply) == (True, False)
    assert on_haiku["port:b"].why.startswith('the form\'s "System" is "Haiku"')
    assert "form" not in on_haiku["bug"].why


def test_a_labels_examples_are_all_from_before_the_issue():
    start = datetime(2020, 1, 1, tzinfo=UTC)
    dated = [replace(each, created_at=start + timedelta(each.ref.number)) for each in history()]
    guide, transferred = learn(dated).guide("crash"), replace(issue(999, ""), created_at=start + timedelta(100))
    assert max(each.number for each in guide.before(issue(999, ""))) > 200
    assert guide.before(issue(100, "")) == guide.before(transferred) == guide.examples[:2]


def test_unconfirmed_labels_count_neither_for_nor_against():
    issues = history(400)
    assert "crash" not in [each.name for each in learn(issues, unconfirmed=having(issues, "crash")).trials]
    unsure = having([each for each in issues if each.ref.number % 2], "crash")
    result = trial(learn(issues, unconfirmed=unsure), "crash")
    assert result.examples == len(having(issues[200:], "crash").keys() - unsure.keys())
    assert result.applied
    assert result.right / result.picked > 0.9


def test_a_removed_label_counts_against():
    issues = history()
    removed = having([each for each in issues if "area:printing" in each.labels], "crash")
    model = learn(issues, refused=removed, unconfirmed=removed)
    assert applied(model, f"{PRINTING} segfault") == {"area:printing"}
    assert "crash" in applied(model, "query index results segfault")


@pytest.mark.parametrize(
    "issues",
    [
        [],
        [issue(1, "")],
        [issue(0, "", "a")] * 6,
        history(1),
        history(5),
        history(49),
        relabel(history(), lambda _: ()),
    ],
)
def test_too_little_history_applies_nothing_and_says_so(issues):
    model = LabelModel.from_bytes(learn(issues).to_bytes())
    assert applied(model, PRINTING) == set()
    assert "50 labelled issues" in model.caveat


def test_a_label_on_every_issue_is_learned_even_from_no_words():
    assert applied(learn([issue(number, "", "bug") for number in range(1, 61)]), "") == {"bug"}


def test_names_and_descriptions_rank_labels_that_have_no_examples():
    model = learn([], descriptions={"a11y": "Screen readers and keyboard use", "clipboard": "", "wontfix": "Never"})
    titles = ("The screen reader skips a button", "Clipboard is empty")
    assert [model.suggest(issue(0, title))[0].name for title in titles] == ["a11y", "clipboard"]
    assert len(model.trials) == 2


def test_the_author_is_evidence():
    issues = [
        replace(each, author="nightly", labels=(*each.labels, "ci")) if each.ref.number % 4 == 0 else each
        for each in history()
    ]
    model, asked = learn(issues), issue(0, PRINTING)
    by_bot, by_person = (model.suggest(replace(asked, author=author)) for author in ("nightly", "ada"))
    assert next(s.score for s in by_bot if s.name == "ci") > next(s.score for s in by_person if s.name == "ci") + 0.2


def test_the_order_of_the_input_changes_nothing_and_dates_outrank_numbers(learned):
    assert learn(history()[::-1]).to_bytes() == learned.to_bytes()
    start = datetime(2020, 1, 1, tzinfo=UTC)
    dated = [
        replace(each, ref=replace(each.ref, number=999 - at), created_at=start + timedelta(at))
        for at, each in enumerate(history())
    ]
    assert list(map(learn(dated).suggest, dated[:20])) == list(map(learned.suggest, dated[:20]))


def test_a_saved_model_answers_the_same_in_any_thread(learned):
    loaded, asked = LabelModel.from_bytes(learned.to_bytes()), history(40, seed=1)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(loaded.suggest, asked)) == list(map(learned.suggest, asked))
    assert loaded.trials == learned.trials


def test_a_damaged_or_foreign_blob_gives_none(learned, monkeypatch):
    saved = learned.to_bytes()
    misshapen = replace(learned, conflicts=learned.conflicts[1:]).to_bytes()
    for blob in (b"", b"junk", saved[:-30], saved[:500] + bytes(20) + saved[520:], misshapen):
        assert LabelModel.from_bytes(blob) is None
    monkeypatch.setattr(model_module, "_VERSION", 0)
    assert LabelModel.from_bytes(saved) is None


def test_suggesting_loads_no_fitting_library(learned):
    script = """
import sys
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.issue import IssueRef
from caretaker.search.labels.model import LabelModel
best = LabelModel.from_bytes(sys.stdin.buffer.read()).suggest(Issue(IssueRef("a", "b", 0), "printer paper"))[0]
print(best.name, "sklearn" in sys.modules, "scipy" in sys.modules)"""
    said = subprocess.check_output([sys.executable, "-c", script], input=learned.to_bytes(), cwd=ROOT)
    assert said.split() == [b"area:printing", b"False", b"False"]


PROCESS = """stale, Won't Fix, wontfix, needs-repro, Needs: Triage, NeedsInvestigation, E-needs-test, *duplicate,
    closed:question, has:repro, status/need-information, S-waiting-on-review, WaitingForInfo, good first issue,
    help wanted, info-needed, lifecycle/stale, triage/accepted, Resolution: Fixed, 🚧 in progress, :zzz: stale,
    invalid, *not-reproducible, *as-designed, can't reproduce, verified, insiders-released, locked, caretaker:ready"""
SUBJECTS = """bug, enhancement, question, documentation, area/core, platform:windows, priority/p1, I-ICE, A-diagnostics,
    statusline, status bar, state-management, lifecycle, hash, area:status, closures, complexity:low, 性能"""


def test_process_labels_are_left_out_in_their_usual_spellings():
    assert [name for name in map(str.strip, PROCESS.split(",")) if is_learned(name, (), ())] == []
    assert [name for name in map(str.strip, SUBJECTS.split(",")) if not is_learned(name, (), ())] == []


def test_include_and_exclude_take_names_and_patterns_in_any_case():
    issues = relabel(history(20), lambda each: (*each.labels, "needs:repro", "stale", "[type] bug"))
    model = learn(issues, include=["NEEDS:*", "area:*"], exclude=["Area:*", "[type] bug"])
    assert {each.name for each in model.trials} == {"crash", "needs:repro"}
