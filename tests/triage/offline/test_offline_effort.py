import pytest

from caretaker.search.files.leads import Lead, Leads
from caretaker.triage.offline.effort import estimate_effort


def leads(*paths):
    return Leads(tuple(Lead(path, 0.9 / len(paths), "") for path in paths), (), len(paths))


CLEAR = leads("packages/cli/src/a.ts")


@pytest.mark.parametrize(
    "body",
    [
        "The total is off by one.",
        "The total is off.\n### Environment\nOS: Windows 11\nShell: PowerShell",
        "The total is off.\n```\nplatform darwin, only on macOS\n```",
        "I am using Ubuntu 22.04. Sometimes it is useful to see the total.",
    ],
)
def test_a_plain_bug_with_a_clear_lead_is_small(body):
    assert estimate_effort("Wrong total", body, CLEAR)["effort_estimate"] == "SMALL"


@pytest.mark.parametrize(
    ("title", "body", "found", "reason"),
    [
        ("Wrong total", "It fails intermittently.", CLEAR, "The problem comes and goes."),
        ("Wrong total", "The export sometimes hangs.", CLEAR, "The problem comes and goes."),
        ("Total is sometimes wrong", "", CLEAR, "The problem comes and goes."),
        ("Wrong total on Windows", "", CLEAR, "It depends on the platform."),
        ("Wrong total", "This only happens on macOS.", CLEAR, "It depends on the platform."),
        ("Wrong total", "packages/cli/a.ts disagrees with packages/core/b.ts", CLEAR, "It spans several packages."),
        ("Wrong total", "", leads("crates/a/x.rs", "crates/b/y.rs"), "It spans several packages and no one"),
    ],
)
def test_one_obstacle_rules_out_small_and_is_given_as_the_reason(title, body, found, reason):
    estimate = estimate_effort(title, body, found)
    assert estimate["effort_estimate"] == "MEDIUM"
    assert estimate["effort_reasoning"].startswith(reason)


def test_several_obstacles_make_it_large():
    estimate = estimate_effort("Flaky deadlock on Windows", "", leads("apps/a/x.ts", "packages/b/y.ts"))
    assert estimate["effort_estimate"] == "LARGE"
