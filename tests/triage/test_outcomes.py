"""What each kind of issue and each outcome sends, and does not, through the job, the server and the Action."""

import json
from dataclasses import dataclass, field

import pytest

from caretaker.domain.config import CONFIG_PATH
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.processes import details
from tests.rigs.steps import HUMAN, SMALL, command, reporter
from tests.rigs.ways import Action, Serve
from utils.validator import validate_triage_result

OWNER = {"author": "owner", "association": "OWNER"}


@dataclass
class Expect:
    words: str
    status: str
    labels: list = field(default_factory=list)
    comment: str | None = None
    calls: int = 1
    ready: str | None = None
    config: str = ""
    facts: dict = field(default_factory=dict)


TABLE = {
    "found": Expect("OUTCOME=found", "TRIAGED", SMALL, calls=4, ready="found"),
    "suspected": Expect("OUTCOME=suspected", "TRIAGED", SMALL, calls=4),
    "fixed by a commit": Expect(
        "OUTCOME=already_fixed FIX_COMMIT={sha}",
        "NEEDS_INFO",
        [],
        "/commit/{sha}. Does it still happen with `v1.5` or",
        2,
    ),
    "fixed by no commit": Expect("OUTCOME=already_fixed", "NEEDS_HUMAN", HUMAN, calls=2),
    "fixed by a commit of another branch": Expect(
        "OUTCOME=already_fixed FIX_COMMIT={other}", "NEEDS_HUMAN", HUMAN, calls=4
    ),
    "not found": Expect("OUTCOME=not_found", "NEEDS_HUMAN", HUMAN, calls=2),
    "caused elsewhere": Expect("OUTCOME=elsewhere", "NEEDS_HUMAN", HUMAN, calls=2),
    "question": Expect("KIND=question VERDICT=NEEDS_INFO", "LABELED", ["question"]),
    "question with a reply": Expect(
        "KIND=question",
        "LABELED",
        ["help"],
        "Ask the forum.",
        config='labels.question = "help"\ncomments.question = "Ask the forum."',
    ),
    "question to close": Expect(
        "KIND=question", "AUTO_CLOSE", ["auto-close"], "reads as a question", config='verdicts.question = "auto-close"'
    ),
    "task": Expect("KIND=task", "LABELED"),
    "elsewhere": Expect("KIND=elsewhere VERDICT=SPAM", "NEEDS_HUMAN", HUMAN),
    "elsewhere with a reply": Expect(
        "KIND=elsewhere", "NEEDS_HUMAN", HUMAN, "Try theirs.", config='comments.elsewhere = "Try theirs."'
    ),
    "feature": Expect("KIND=feature VERDICT=FEATURE", "AUTO_CLOSE", ["auto-close"], "feature request"),
    "a feature that is a bug": Expect("KIND=bug VERDICT=FEATURE", "NEEDS_HUMAN", HUMAN, calls=3),
    "the same where features are kept": Expect(
        "KIND=bug VERDICT=FEATURE", "NEEDS_HUMAN", HUMAN, calls=3, config='verdicts.feature = "label"'
    ),
    "a maintainer's bug": Expect("", "TRIAGED", SMALL, calls=4, ready="found", facts=OWNER),
    "a maintainer's note": Expect("VERDICT=EMPTY", "LABELED", facts=OWNER),
    "a maintainer's wish": Expect("VERDICT=FEATURE", "LABELED", facts=OWNER),
    "a maintainer's thin report": Expect("VERDICT=NEEDS_INFO", "LABELED", facts=OWNER),
    "a bug by its label": Expect(
        "VERDICT=FEATURE", "TRIAGED", SMALL, calls=4, ready="found", facts={"labels": ["kind/bug"]}
    ),
    "a feature by its type": Expect("", "LABELED", facts={"type": "Feature"}),
    "spam with a label": Expect("VERDICT=SPAM", "NEEDS_HUMAN", HUMAN, facts={"labels": ["bug"]}),
    "skipped by label": Expect(
        "", "LABELED", calls=0, config='skip.labels = ["Roadmap"]', facts={"labels": ["roadmap"]}
    ),
    "skipped by author": Expect("", "LABELED", calls=0, config='skip.authors = ["reporter"]'),
    "assigned": Expect("", "TRIAGED", SMALL, calls=4, facts={"assignees": ["ann"]}),
}


@pytest.fixture
def commits(shop):
    repos.git(shop, "switch", "--quiet", "-c", "other")
    other = repos.commit(shop, {"OTHER": "x"})
    repos.git(shop, "switch", "--quiet", "main")
    repos.git(shop, "tag", "v1.4")
    sha = repos.commit(shop, {"NEWS": "Fixed"}, date="2020-02-01T00:00:00Z")
    repos.git(shop, "tag", "v1.5")
    repos.commit(shop, {"NEWS": "More"})
    repos.git(shop, "tag", "v1.10")
    return {"sha": sha, "other": other}


def prepare(world, shop, commits, row):
    repos.write(shop, {CONFIG_PATH: row.config})
    facts = {name: list(value) if isinstance(value, list) else value for name, value in row.facts.items()}
    return world.open(row.words.format(**commits), **facts)


def check(row, commits, world, labels, comments, ready):
    assert (labels, world.model.count) == (row.labels, row.calls)
    assert [event["outcome"] for event in ready] == [row.ready] * bool(row.ready)
    assert [row.comment.format(**commits) in each for each in comments] == [True] * bool(row.comment)


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
@pytest.mark.parametrize("name", TABLE)
def test_through_the_job(world, request, cli, env, shop, commits, name):
    row, project = TABLE[name], request.getfixturevalue("project")
    issue = prepare(world, shop, commits, row)
    env.update(details(issue.title, issue.body), CARETAKER_ACTIONS="pubsub")
    assert cli("job").code == 0
    assert world.github.writes == []
    sent = [message["payload"] for message in project.pull("egress")]
    labels = [label for payload in sent for label in payload.get("labels", ())]
    check(
        row,
        commits,
        world,
        labels,
        [each["commentBody"] for each in sent if "commentBody" in each],
        project.pull("ready"),
    )

    record = world.record(issue)
    result = record.caretaker.result
    verdict = result["triage_metadata"]
    assert record.status == row.status
    assert (verdict["quality"] == "OK") == bool(result["workable_spec"])
    assert verdict["quality"] != "NEEDS_INFO" or verdict["comment"].strip()
    validate_triage_result(result)


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize("name", TABLE)
def test_through_the_server_and_the_action(world, cli, action, shop, commits, way, name):
    row, way = TABLE[name], way(world, cli, action)
    issue = prepare(world, shop, commits, row)
    for delivery in [issue.delivery()] * 2:
        way.tell(issue, delivery)
    ours = [label for label in issue.labels if label not in row.facts.get("labels", ())]
    check(row, commits, world, ours, issue.bot_comments, way.ready)
    assert issue.state == "open"


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
def test_a_fix_that_did_not_help_goes_to_a_person_and_a_clone_knows_its_tags(world, cli, action, env, commits, way):
    del env["TARGET_CWD"]
    way, issue = way(world, cli, action), world.open(f"OUTCOME=already_fixed FIX_COMMIT={commits['sha'][:9]}")
    way.tell(issue, issue.delivery())
    way.tell(issue, reporter("It still happens.")(issue))
    assert issue.labels == HUMAN
    assert ["v1.5" in body for body in issue.bot_comments] == [True]


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize(
    ("state", "says", "home", "is_held"),
    [
        ("open", "Fixes #1", "acme/shop", True),
        ("open", "Closes acme/shop#1", "ann/fork", True),
        ("open", "Fixes #1, as in acme/shop#1", "other/lib", False),
        ("open", "See #1", "acme/shop", False),
        ("closed", "Fixes #1", "acme/shop", False),
    ],
)
def test_a_pull_request_holds_the_ready_event(world, cli, action, way, state, says, home, is_held):
    way, issue = way(world, cli, action), world.open()
    pull = {"number": 9, "state": state, "body": says, "pull_request": {}, "repository": {"full_name": home}}
    issue.events.append({"event": "cross-referenced", "source": {"issue": pull}})
    assert ("held" in cli("triage", "acme/shop#1", "--json").lines[0]) == is_held
    way.tell(issue, issue.delivery())
    shown = action.results[0]["summary"] if action.results else cli("status").out
    assert (issue.labels, len(way.ready), "Pull request #9 is open" in shown) == (SMALL, not is_held, is_held)


@one_store
def test_whoever_takes_over_can_read_why_and_what_was_found(world, cli, action, tmp_path):
    notes = {
        "outcome": "elsewhere",
        "exploration_notes": "The price service rounds.",
        "alternatives": ["A stale cache."],
    }
    world.model.script("code_explorer", *[models.finish(**notes)] * 2)
    world.run(issue := world.open())
    assert cli("report", "-o", tmp_path / "page.html").code == 0
    places = [cli("status", "acme/shop#1").out, (tmp_path / "page.html").read_text()]
    for shown in [*places, action(world.open().delivery())["summary"]]:
        assert all(
            words in shown for words in ("in a dependency", "price service rounds", "A stale cache", "shop/cart.py")
        )
    assert issue.comments == []


@one_store
@pytest.mark.parametrize(
    ("quality", "kind"),
    [("FEATURE", "bug"), ("EMPTY", "bug"), ("EMPTY", "question"), ("FEATURE", "task"), ("OK", "feature")],
)
def test_a_contradiction_is_sent_back_and_then_goes_to_a_person(world, quality, kind):
    world.model.script("quality", models.finish(quality=quality, kind=kind))
    world.run(mended := world.open())
    assert mended.labels == SMALL
    assert "contradicts" in world.model.of("quality")[1].outputs[0]

    issue = world.open(f"VERDICT={quality} KIND={kind}")
    assert world.run(issue)
    record = world.record(issue)
    assert (issue.labels, issue.comments, record.triage_attempts) == (HUMAN, [], 1)
    assert "contradicted itself" in record.caretaker.result["triage_metadata"]["reasoning"]


@one_store
def test_an_open_duplicate_costs_one_call(world):
    world.open()
    world.model.script("quality", models.finish(duplicate_of=1))
    world.run(issue := world.open())
    verdict = world.record(issue).caretaker.result["triage_metadata"]
    assert (world.model.count, verdict["quality"]) == (1, "NEEDS_INFO")
    assert "same problem as #1" in verdict["comment"]


@one_store
def test_a_command_outranks_the_configs_skip(world, cli, action, shop):
    repos.write(shop, {CONFIG_PATH: 'skip.authors = ["reporter"]'})
    way, issue = Serve(world, cli, action), world.open()
    way.tell(issue, issue.delivery())
    way.tell(issue, command(issue))
    assert issue.labels == SMALL


@pytest.fixture
def dry_run(cli, shop):
    def run(**row):
        issue = {"number": 1, "title": repos.TITLE, "body": repos.BODY} | row
        return cli("triage", "-", "--repo-dir", shop, "--json", stdin=json.dumps(issue).encode()).lines[0]

    return run


@pytest.mark.parametrize("spelling", ["author_association", "authorAssociation"])
def test_an_owners_one_word_issue_is_left_alone_in_a_dry_run(dry_run, spelling):
    assert dry_run(title="Cleanup", body="")["actions"]
    result = dry_run(title="Cleanup", body="", **{spelling: "OWNER"})
    assert (result["actions"], result["triage_metadata"]["kind"]) == ([], "task")


def test_the_model_sees_peoples_labels_apart_from_a_templates(dry_run, model, shop):
    repos.write(shop, {".github/ISSUE_TEMPLATE/bug.yml": "name: Bug\nlabels: [bug, triage]\nbody: []"})
    result = dry_run(body=f"{repos.BODY} KIND=question", labels=[{"name": "bug"}, {"name": "area/cart"}])
    people, _, template = model.seen[0].brief.partition("People have set")[2].partition("template set")
    assert "label: area/cart" in people
    assert "label: bug" in template
    assert result["triage_metadata"]["kind"] == "question"
    assert dry_run(body=f"{repos.BODY} KIND=question", issueType={"name": "Defect"})["triage_metadata"]["kind"] == "bug"


@pytest.mark.parametrize("call", ["/caretaker triage", "@caretaker-agent"])
def test_calling_on_the_bot_is_not_searched_for_in_the_code(cli, shop, call):
    repos.write(shop, {"bots/caretaker.py": "def triage(agent):\n    pass\n"})
    issue = {"title": repos.TITLE, "body": repos.BODY, "issue_number": 1, "comment": f"{call} It needs a coupon."}
    flags = "--repo-dir", shop, "--engine", "offline", "--json"
    result = cli("triage", "-", *flags, stdin=json.dumps(issue | {"repository": "acme/shop"}).encode()).lines[0]
    assert "caretaker" not in json.dumps([result["exploration"], result["workable_spec"]])
    assert result["workable_spec"]["summary"]["context"].endswith("It needs a coupon.")


@one_store
def test_a_config_that_silenced_closed_matches_still_does(world, shop):
    repos.write(shop, {CONFIG_PATH: 'comments.regression = ""'})
    world.open(state="closed", state_reason="not_planned")
    world.model.script("quality", models.finish(duplicate_of=1))
    assert world.run(issue := world.open())
    assert issue.comments == []
    assert world.record(issue).caretaker.result["triage_metadata"]["same_as"]["number"] == 1
