"""The Action's scheduled run picks up what a cap or a failed run left waiting."""

from datetime import datetime, timedelta

import pytest

from tests.rigs.github import MAINTAINER, refusal
from tests.rigs.repos import BODY, TITLE

SCHEDULE = ("schedule", {})


@pytest.fixture(autouse=True)
def repository(env):
    env["GITHUB_REPOSITORY"] = "acme/shop"


def pass_days(days, *issues):
    for issue in issues:
        issue.grow_older(minutes=days * 24 * 60)
        for name in ("created_at", "updated_at"):
            earlier = datetime.fromisoformat(getattr(issue, name)) - timedelta(days=days)
            setattr(issue, name, f"{earlier:%Y-%m-%dT%H:%M:%SZ}")


def test_it_picks_up_what_waits_but_not_the_backlog(action, github, env):
    env["CARETAKER_CAP_PER_AUTHOR"] = "1"
    issues = [github.open(TITLE, BODY, author=author) for author in ("early", "stranger", "stranger", "stranger")]
    for issue in issues[1:]:
        action(issue.delivery())
    pass_days(1, *issues)

    labelled = []
    for flags in (["--dry-run"], [], [], []):
        assert action(SCHEDULE, *flags)["code"] == 0
        labelled.append([issue.number for issue in issues if issue.labels])
    assert labelled == [[2], [2, 3], [2, 3, 4], [2, 3, 4]]
    approval = issues[2].say("/caretaker approve", MAINTAINER, "OWNER")
    assert action(issues[2].delivery("created", approval))["ready"]


def test_neither_a_quiet_year_nor_a_failing_issue_nor_the_cap_holds_up_a_maintainers(action, github, env):
    env["CARETAKER_CAP_PER_DAY"] = "1"
    first = github.open(TITLE, BODY)
    action(first.delivery())
    pass_days(365, first)
    failing, capped = github.open(TITLE, BODY), github.open(TITLE, BODY)
    own = github.open(TITLE, BODY, author=MAINTAINER, association="OWNER")
    pass_days(1, failing, capped, own)
    github.fault("POST", "/issues/2/labels$", refusal(502), times=9)

    assert action(SCHEDULE)["code"] == 1
    assert (failing.labels, capped.labels, own.labels) == ([], [], ["effort/small"])
    assert not [path for _, path in github.requests if path.startswith(capped.path)]


def test_an_approval_is_left_to_its_own_run(action, github, env):
    env["CARETAKER_APPROVAL"] = "always"
    issue = github.open(TITLE, BODY)
    action(issue.delivery())
    issue.grow_older()
    approval = issue.say("/caretaker approve", MAINTAINER, "OWNER")
    pass_days(1, issue)
    action(SCHEDULE)
    assert issue.bot_comments == []
    assert action(issue.delivery("created", approval), attempt=2)["ready"]
