"""Ranking earlier issues."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from caretaker.domain.issue.issue import Reply
from caretaker.search.threads.similar import SimilarIndex
from tests.rigs.earlier_issues import AGAIN, ISSUES, TEXTS, issue, numbers

BOILERPLATE = (
    "Thank you for taking the time to tell the maintainers about this.\n"
    "Volunteers run the project, so an answer may take several weeks.\n"
    "Sponsors are listed on the website and receive priority support.\n"
)


@pytest.mark.parametrize(
    ("text", "original"),
    [
        (AGAIN, 1),
        (("Links unreadable in dark theme", ""), 2),
        (("表格导出后中文乱码", "中文在导出的表格里变成乱码了"), 4),
    ],
)
def test_a_reworded_issue_is_the_only_strong_match(text, original):
    matches = SimilarIndex(ISSUES).rank(issue(9, *text))
    assert numbers(matches)[0] == original
    assert numbers(match for match in matches if match.strong) == [original]


def test_one_earlier_issue_is_enough():
    assert SimilarIndex(ISSUES[:1]).rank(issue(2, *AGAIN))[0].strong


def test_an_unrelated_issue_has_no_strong_match():
    matches = SimilarIndex(ISSUES).rank(issue(9, "Tabs close in the wrong order", "The file on the left closes."))
    assert matches
    assert not any(match.strong for match in matches)


def test_only_earlier_issues_are_ranked_but_a_draft_sees_all():
    index = SimilarIndex(ISSUES[::-1])
    assert index.rank(ISSUES[0]) == []
    assert all(number < 5 for number in numbers(index.rank(ISSUES[4])))
    (copy,) = index.rank(issue(0, *TEXTS[5]), top=1)
    assert (copy.issue, copy.score) == (ISSUES[5], pytest.approx(1, abs=0.001))


def test_later_issues_change_no_score():
    asked = issue(7, *AGAIN)
    later = [issue(number, *AGAIN) for number in range(7, 30)]
    assert SimilarIndex(ISSUES + later).rank(asked) == SimilarIndex(ISSUES).rank(asked)


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_shared_template_makes_nothing_similar(count):
    form = "### What happened?\n\n{}\n\n### Version\n\n2.1\n\n<!-- Be kind -->\n" + BOILERPLATE * (count >= 3)
    index = SimilarIndex([issue(each.ref.number, each.title, form.format(each.body)) for each in ISSUES[:count]])
    assert all(match.score < 0.1 for match in index.rank(issue(9, "Tabs vanish", form.format("They vanish."))))


def test_nothing_to_compare_gives_nothing():
    assert SimilarIndex([]).rank(ISSUES[0]) == []
    assert SimilarIndex(ISSUES).rank(issue(9, "")) == []
    assert SimilarIndex([issue(1, "")]).rank(issue(9, *AGAIN)) == []


def test_threads_get_the_same_answers():
    index = SimilarIndex(ISSUES)
    asked = [issue(number, *AGAIN) for number in range(1, 8)] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index.rank, asked)) == [index.rank(each) for each in asked]


def test_comments_closings_and_originals_count_only_once_they_are_known():
    day = datetime(2020, 1, 2, tzinfo=UTC)
    commented = replace(ISSUES[2], replies=(Reply("1", "bystander", " ".join(AGAIN), day),))
    copy = replace(issue(7, *AGAIN), is_open=False, closed_at=day, duplicate_of=5)
    index = SimilarIndex([*ISSUES[:2], commented, *ISSUES[3:], copy])
    before, after = (replace(issue(9, *AGAIN), created_at=day + timedelta(days)) for days in (-1, 1))
    plain = SimilarIndex([*ISSUES, issue(7, *AGAIN)]).rank(before)
    assert [each.score for each in index.rank(before)] == [each.score for each in plain]
    assert numbers(index.rank(after))[0] == 5
    assert 3 in [each.ref.number for each in index.candidates(after)]
