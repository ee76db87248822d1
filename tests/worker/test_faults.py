"""Never twice, never lost: crashes, races and outages, on both stores."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from caretaker.domain.config import CONFIG_PATH
from caretaker.domain.issue.issue import Issue, Reply
from caretaker.worker.missed import catch_up
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.github import refusal
from tests.rigs.processes import details, eventually, start_job
from tests.rigs.repos import BODY, TITLE
from tests.rigs.ways import Job, Serve, Sweep


def meanwhile(world, action, stage="quality"):
    """Run `action` while the worker waits for the model."""
    world.model.script(stage, lambda *_: (action(), None)[1])


def test_a_failure_between_two_actions_is_finished_by_the_next_run(world):
    issue = world.open("VERDICT=FEATURE")
    world.github.fault("POST", "/labels$", refusal(502), times=2)
    assert not world.run(issue)
    assert world.run(issue), "only the first failure is worth the launcher's retry"
    assert issue.labels == []
    assert world.record(issue).status == "AUTO_CLOSE"

    assert world.run(issue)
    assert (issue.labels, len(issue.comments), world.model.count) == (["auto-close"], 1, 1)


def test_a_second_attempt_that_cannot_deliver_does_not_exit_1_again(world):
    issue = world.open()
    world.model.script("quality", models.ended("SAFETY"))
    world.github.fault("POST", "/labels$", refusal(502))
    assert [world.run(issue), world.run(issue)] == [False, True]
    assert world.record(issue).undelivered


def test_a_process_killed_just_after_its_comment_posts_no_second(world, env):
    issue = world.open("VERDICT=SPAM")
    world.github.fault("POST", "/comments$", lambda usual: (usual(), job.kill(), None)[2])
    job = start_job({**env, **details(issue.title, issue.body)})
    job.communicate()
    assert world.resume(issue)
    assert issue.labels == [], "the dead run's delivery lease is still live"

    world.wait(61)
    assert world.resume(issue)
    assert (issue.labels, len(issue.comments), world.model.count) == (["auto-close"], 1, 1)


def test_github_accepts_a_comment_and_times_out(world):
    issue = world.open("VERDICT=NEEDS_INFO")
    world.github.page_size = 2
    for _ in range(5):
        issue.say("Me too", "bystander")
    world.github.fault("POST", "/comments$", lambda usual: (usual(), time.sleep(1.3))[0])
    assert not world.run(issue, CARETAKER_LEASE_SECONDS="4")
    assert world.run(issue)
    assert len(issue.bot_comments) == 1
    assert world.record(issue).undelivered == []


def test_a_marker_in_someone_elses_comment_is_not_trusted(world):
    issue = world.open("VERDICT=NEEDS_INFO")
    world.github.fault("POST", "/comments$", refusal(502))
    world.run(issue)
    issue.say(world.record(issue).undelivered[0].message["payload"]["commentBody"], "stranger")
    assert world.resume(issue)
    assert len(issue.bot_comments) == 1


def test_workers_delivering_at_once_leave_one_comment(world):
    issue = world.open("VERDICT=SPAM")
    world.github.fault("POST", "/comments$", refusal(502))
    world.run(issue)
    world.github.fault("POST", "/comments$", lambda usual: (time.sleep(0.2), usual())[1], times=4)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: world.resume(issue, WORKFLOW_EXECUTION_ID="same"), range(4)))
    assert (issue.labels, len(issue.comments)) == (["auto-close"], 1)


def test_a_deliverer_that_stalls_past_its_lease_does_not_post(world):
    issue = world.open("VERDICT=NEEDS_INFO")
    world.github.fault("POST", "/comments$", refusal(502))
    world.run(issue)

    def stall(usual):
        no_comments_yet = usual()
        world.wait(61)
        world.resume(issue)
        return no_comments_yet

    world.github.fault("GET", "/comments$", stall)
    assert world.resume(issue)
    assert len(issue.comments) == 1


def test_a_duplicate_event_during_the_second_attempt_leaves_the_lock(world):
    issue, seen = world.open(), []
    world.model.script("quality", models.ended("SAFETY"))
    assert not world.run(issue)
    meanwhile(world, lambda: seen.extend([world.record(issue), world.run(issue), world.record(issue)]))
    assert world.run(issue)
    assert seen[1]
    assert (seen[2].status, seen[2].triage_attempts, seen[2].lock) == ("TRIAGING", 2, seen[0].lock)
    assert world.record(issue).status == "TRIAGED"


@pytest.mark.parametrize("how", ["expired", "reset"])
def test_a_run_that_was_overtaken_under_its_own_name_sends_nothing(world, how):
    issue = world.open()

    def overtake():
        world.wait(901) if how == "expired" else world.reset(issue)
        world.model.script("quality", models.finish(quality="NEEDS_INFO", comment="From the second run."))
        world.run(issue, WORKFLOW_EXECUTION_ID="same")

    meanwhile(world, overtake)
    assert world.run(issue, WORKFLOW_EXECUTION_ID="same")
    assert world.record(issue).status == "NEEDS_INFO"
    assert world.record(issue).workable_spec == {}
    assert (issue.labels, len(issue.comments), world.ready_events()) == ([], 1, [])


def test_a_run_that_was_reset_stores_nothing_and_the_next_may_start_at_once(world):
    issue = world.open()
    meanwhile(world, lambda: world.reset(issue))
    assert world.run(issue)
    assert world.record(issue).status == "UNTRIAGED"
    assert world.github.writes == []
    assert world.run(issue)
    assert world.record(issue).status == "TRIAGED"


def test_a_long_healthy_run_renews_its_lease(world):
    issue, seen = world.open(), []

    def outlast_the_lease():
        first = world.record(issue).lock.expires_at
        eventually(lambda: world.records.now() > first and world.record(issue).lock.is_live(world.records.now()))
        world.run(issue)
        seen.append(world.record(issue))

    meanwhile(world, outlast_the_lease)
    assert world.run(issue, CARETAKER_LEASE_SECONDS="2")
    assert (seen[0].status, seen[0].triage_attempts) == ("TRIAGING", 1)
    assert world.record(issue).status == "TRIAGED"
    assert len(world.ready_events()) == 1


def test_a_reply_under_anothers_lock_is_kept_and_read(world):
    issue = world.open("VERDICT=NEEDS_INFO")
    replied = Issue(world.ref(issue), issue.title, "", replies=(Reply("1", "reporter", "Here: VERDICT=OK"),))
    meanwhile(world, lambda: world.wiring().worker.work(replied.ref, replied))
    assert world.run(issue)
    record = world.record(issue)
    assert (record.status, record.triage_attempts, issue.comments) == ("TRIAGED", 1, [])
    assert record.caretaker.issue.body == issue.body


def test_a_late_event_never_replaces_newer_text(world):
    ref = world.ref(world.open())
    world.model.outage = models.error(503)
    old = Issue(ref, TITLE, BODY)
    for event in (old, replace(old, body="Edited"), old):
        world.wiring().worker.work(ref, event)
    assert world.records.get(ref).caretaker.issue.body == "Edited"


def test_a_late_event_leaves_the_pr_generators_issue_alone(world):
    issue = world.open()
    world.run(issue)
    world.write(issue, status="COMMIT_GENERATION")
    before, writes = world.record(issue), world.github.writes
    issue.edit("Something else")
    assert world.run(issue)
    assert world.record(issue) == before
    assert world.github.writes == writes
    assert len(world.ready_events()) == 1


QUOTA = models.error(429, "Quota exceeded", [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}])


@pytest.mark.parametrize(("outage", "calls", "lasts"), [(models.error(503), 4, 30), (QUOTA, 1, 3600)])
def test_an_outage_pauses_all_work_and_costs_nothing(world, outage, calls, lasts):
    issues = [world.open() for _ in range(3)]
    world.model.outage = outage
    assert all(world.run(issue) for issue in [*issues, *issues])
    assert world.model.count == calls
    assert world.github.writes == []
    assert {(r.status, r.triage_attempts) for r in map(world.record, issues)} == {("UNTRIAGED", 0)}
    assert world.records.due(10) == []

    world.model.outage = None
    world.wait(lasts + 1)
    assert len(world.records.due(10)) == 3
    assert all(world.resume(issue) and issue.labels == ["effort/small"] for issue in issues)


@pytest.mark.parametrize(
    "limit",
    [
        refusal(429, retry_after="120"),
        refusal(403, "You have exceeded a secondary rate limit"),
        "primary",
    ],
)
def test_a_rate_limit_defers_the_write_and_keeps_the_verdict(world, limit):
    issue = world.open()
    if limit == "primary":
        limit = refusal(403, x_ratelimit_remaining="0", x_ratelimit_reset=str(int(time.time()) + 100))
    world.github.fault("POST", "/labels$", limit)
    assert world.run(issue)
    asked = len(world.github.requests)
    assert world.resume(issue)
    assert len(world.github.requests) == asked
    assert world.record(issue).status == "TRIAGED"
    assert issue.labels == []

    world.wait(121)
    assert world.resume(issue)
    assert (issue.labels, len(world.ready_events()), world.model.count) == (["effort/small"], 1, 4)


@pytest.mark.parametrize("fate", ["deleted", "transferred", "locked", "closed", "transferred during the write"])
def test_an_issue_that_is_gone_ends_its_delivery_with_a_reason(world, fate):
    issue, elsewhere = world.open(), world.open(repository="acme/other")
    change = {"deleted": ("deleted", True), "locked": ("locked", True), "closed": ("state", "closed")}
    happen = lambda: setattr(issue, *change.get(fate, ("moved_to", elsewhere)))  # noqa: E731
    if fate.endswith("write"):
        world.github.fault("POST", "/labels$", lambda usual: (happen(), usual())[1])
    else:
        meanwhile(world, happen)
    assert world.run(issue)
    record = world.record(issue)
    assert fate.split()[0] in record.caretaker.delivery_error
    assert record.caretaker.due_at is None
    assert issue.labels == elsewhere.labels == world.ready_events() == []


@one_store
@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("asked", ["GET /issues/1$", "GET /comments$", "POST /comments$", "POST /labels$"])
def test_a_passing_404_loses_no_action(world, asked, times):
    issue = world.open("VERDICT=SPAM")
    meanwhile(world, lambda: world.github.fault(*asked.split(), refusal(404), times))
    world.run(issue)
    assert world.resume(issue)
    assert (issue.labels, len(issue.comments)) == (["auto-close"], 1)


@one_store
def test_a_passing_404_hides_no_pull_request(world):
    issue, pull = world.open(), {"number": 9, "state": "open", "body": "Fixes #1", "pull_request": {}}
    issue.events.append({"event": "cross-referenced", "source": {"issue": pull}})
    meanwhile(world, lambda: world.github.fault("GET", "/timeline$", refusal(404), 2))
    world.run(issue)
    assert world.resume(issue)
    assert "Pull request #9" in world.record(issue).caretaker.held


def test_actions_wait_for_as_long_as_the_token_cannot_see_the_repository(world):
    issue = world.open()
    meanwhile(world, lambda: setattr(world.github, "is_hidden", True))
    world.run(issue)
    for _ in range(2):
        world.wait(86_400)
        world.resume(issue)
    world.github.is_hidden = False
    assert world.resume(issue)
    assert (issue.labels, len(world.ready_events())) == (["effort/small"], 1)


def test_a_404_that_lasts_while_the_repository_can_be_read_is_a_deleted_issue(world):
    issue = world.open()
    meanwhile(world, world.github.issues.clear)
    world.run(issue)
    assert world.record(issue).undelivered
    world.wait(3601)
    assert world.resume(issue)
    ours = world.record(issue).caretaker
    assert (ours.delivery_error, ours.due_at) == ("The issue was deleted.", None)


@pytest.mark.parametrize("way", [Serve, Sweep, Job])
def test_a_renamed_repository_keeps_its_records(world, cli, action, shop, way):
    repos.git(shop, "remote", "add", "origin", f"{world.github.url}/acme/shop.git")
    way, issue = way(world, cli, action), world.open("VERDICT=NEEDS_INFO")
    way.tell(issue, issue.delivery())
    world.github.rename("acme/shop", "acme/store")
    way.tell(issue, issue.delivery("created", issue.say("VERDICT=OK")))
    later = world.open(repository="acme/store")
    way.tell(later, later.delivery())

    assert (issue.labels, later.labels, len(issue.bot_comments)) == (["effort/small"], ["effort/small"], 1)
    assert [event["github_metadata"]["repo"] for event in way.ready] == ["store", "store"]
    assert sorted(str(record.ref) for record in world.records.recent(9)) == ["acme/store#1", "acme/store#2"]
    assert "TRIAGED" in cli("status", "acme/shop#1").out


@one_store
@pytest.mark.parametrize("is_transferred", [False, True])
def test_a_rename_during_the_run_is_told_from_a_transfer(world, is_transferred):
    issue, elsewhere = world.open(), world.open(repository="acme/other")

    def rename():
        world.github.rename("acme/shop", "acme/store")
        issue.moved_to = elsewhere if is_transferred else None

    meanwhile(world, rename)
    assert world.run(issue)
    assert (issue.labels, elsewhere.labels) == ([] if is_transferred else ["effort/small"], [])


@one_store
def test_retry_outranks_skip(world, cli, shop):
    repos.write(shop, {CONFIG_PATH: 'skip.authors = ["reporter"]'})
    issue = world.open()
    world.run(issue)
    assert (cli("retry", "acme/shop#1").code, issue.labels) == (0, [])
    world.resume(issue)
    assert issue.labels == ["effort/small"]


@one_store
@pytest.mark.parametrize(
    ("config", "comment", "sender", "status"),
    [
        ("", "It crashes!", "reporter", "NEEDS_HUMAN"),
        ("", "A fine idea.", "maintainer", "AUTO_CLOSE"),
        ('skip.authors = ["reporter"]', "/caretaker triage VERDICT=OK", "maintainer", "TRIAGED"),
        ('skip.authors = ["reporter"]', "/caretaker triage VERDICT=OK", "reporter", "LABELED"),
    ],
)
def test_a_job_with_no_token_goes_by_the_sender(world, cli, env, shop, config, comment, sender, status):
    repos.write(shop, {CONFIG_PATH: config})
    issue = world.open("VERDICT=FEATURE")
    env.update(GITHUB_TOKEN="", CARETAKER_ACTIONS="file")
    for said in ({"sender": "reporter"}, {"sender": sender, "comment": comment}):
        env.update(details(issue.title, issue.body, **said))
        assert cli("job").code == 0
    assert world.record(issue).status == status


def test_a_rejected_action_does_not_hold_up_the_rest(world):
    issue = world.open()
    world.github.fault("POST", "/labels$", refusal(422, "Validation Failed"))
    assert world.run(issue)
    assert len(world.ready_events()) == 1
    assert "Validation Failed" in world.record(issue).caretaker.actions[0].reason


def test_a_new_round_drops_undelivered_questions(world):
    issue = world.open("VERDICT=NEEDS_INFO")
    world.github.fault("POST", "/comments$", refusal(502))
    world.run(issue)
    world.reset(issue)
    issue.say("VERDICT=OK")
    assert world.run(issue)
    assert issue.bot_comments == []
    assert "Our earlier questions" not in world.model.seen[-1].brief


def test_a_stopped_worker_gives_back_the_locks_of_all_its_threads(world):
    issues, hang = [world.open() for _ in range(2)], threading.Event()
    world.model.script("quality", *[lambda *_: hang.wait(60) and None] * 2)
    worker = world.wiring().worker
    with ThreadPoolExecutor(2) as pool:
        for issue in issues:
            pool.submit(worker.work, world.ref(issue), Issue(world.ref(issue), TITLE, BODY))
        eventually(lambda: world.model.count == 2)
        worker.stop()
        hang.set()
    assert {(r.status, r.triage_attempts) for r in map(world.record, issues)} == {("UNTRIAGED", 0)}
    assert world.github.writes == []


@one_store
def test_a_sweep_that_was_refused_a_thread_comes_back_to_it(world):
    world.wiring().intake.switch_on()
    issue = world.open("VERDICT=NEEDS_INFO")
    world.run(issue)
    issue.say("VERDICT=OK")
    world.wait(900)
    world.github.fault("GET", "/comments$", refusal(401, "Bad credentials"))
    assert [catch_up(world.wiring().intake) for _ in range(2)] == [False, True]
    assert world.record(issue).in_triage
