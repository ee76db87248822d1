"""What is said of a match, once GitHub has been asked about it."""

import pytest

from caretaker.worker.history import fetch_issue
from tests.conftest import one_store
from tests.rigs import models
from tests.rigs.github import MAINTAINER, refusal

pytestmark = one_store


def triage_as_copy_of(world, match, meanwhile=lambda: None, wiring=None):
    """`meanwhile` happens after the cache was read."""

    def answer(stage, brief):
        meanwhile()
        return models.finish(duplicate_of=match.number)(stage, brief)

    issue = world.open()
    world.model.script("quality", answer)
    worker = (wiring or world.wiring()).worker
    assert worker.work(world.ref(issue), fetch_issue(world.wiring().github, world.ref(issue)))
    return issue


def test_a_twin_filed_seconds_later_is_offered_and_chains_point_to_the_first(world):
    wiring = world.wiring()
    first = triage_as_copy_of(world, world.github.open("Unrelated", "Words."), wiring=wiring)
    second = triage_as_copy_of(world, first, wiring=wiring)
    third = triage_as_copy_of(world, second, wiring=wiring)
    assert all(f"same problem as #{first.number}" in each.bot_comments[0] for each in (second, third))

    second.set_label("duplicate", False)
    assert f"#{second.number}" in triage_as_copy_of(world, second).bot_comments[0]


def test_a_maintainers_link_is_followed_and_a_strangers_or_a_loop_is_not(world):
    first, second = world.open(), world.open(state="closed", state_reason="duplicate")
    second.say("Duplicate of #1", MAINTAINER, "OWNER")
    second.say("Duplicate of #2", "stranger")
    first.say("Is this a duplicate of #2?", MAINTAINER, "OWNER")
    assert "same problem as #1" in triage_as_copy_of(world, second).bot_comments[0]


def close(issue, reason):
    issue.set_state("closed")
    issue.state_reason, issue.closed_at = reason, "2999-01-01T00:00:00Z" if reason == "completed" else issue.closed_at


@pytest.mark.parametrize("reason", ["completed", "not_planned", "duplicate"])
def test_one_that_was_just_closed_or_never_fixed_is_neither_open_nor_a_regression(world, reason):
    first = world.open()
    issue = triage_as_copy_of(world, first, lambda: close(first, reason))
    assert issue.labels == ["effort/small"]
    assert issue.bot_comments[0].startswith("This looks related to #1, which is closed.")


@pytest.mark.parametrize("fate", ["deleted", "moved", "outage"])
def test_one_that_cannot_be_checked_is_not_named(world, fate):
    first = world.open()

    def meanwhile():
        first.deleted = fate == "deleted"
        first.moved_to = world.github.open("Moved", "", "acme/other") if fate == "moved" else None
        world.github.fault("GET", "/issues/1$", refusal(500), times=20 * (fate == "outage"))

    issue = triage_as_copy_of(world, first, meanwhile)
    assert (issue.labels, issue.comments) == (["effort/small"], [])
    assert "#1, open" in world.model.seen[0].brief
