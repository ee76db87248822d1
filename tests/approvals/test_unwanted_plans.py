"""Labels, blockers, offers and linked pull requests keep a coding agent off an issue."""

import json

import pytest

from caretaker.domain.config import CONFIG_PATH, parse_config
from caretaker.domain.issue.closing import named_blockers
from caretaker.domain.issue.issue import Issue, IssueRef, Reply
from caretaker.domain.issue.labels import usually_holds
from caretaker.domain.issue.offers import offers_fix
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import MAINTAINER, refusal
from tests.rigs.http import Response
from tests.rigs.steps import maintainer
from tests.rigs.ways import Action, Serve, Sweep

REF, LINKED = IssueRef("acme", "shop", 1), [{"number": 9, "state": "OPEN"}]
HELD = {
    "a label": (lambda issue, other: issue.set_label("Status: Blocked-External"), "Blocked-External"),
    "a dependency": (lambda issue, other: issue.depend_on(other), "blocked by #1"),
    "a blocker in words": (lambda issue, other: issue.edit(f"{issue.body} Blocked by #1."), "blocked by #1"),
    "a parent": (lambda issue, other: issue.sub_issues.append(other), "parent"),
    "an offer": (lambda issue, other: issue.edit(f"{issue.body}\n- [x] I am willing to submit a PR"), "offers"),
    "a linked pull request": (lambda issue, other: issue.linked_pulls.extend(LINKED), "#9"),
}


def tell(way, issue, delivery):
    pause = issue.grow_older if isinstance(way, Action) else lambda: None
    pause()
    way.tell(issue, delivery)
    pause()


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize(("arrange", "reason"), HELD.values(), ids=HELD)
def test_it_is_held_as_a_dry_run_says_until_it_is_approved(world, cli, action, way, arrange, reason):
    way, other, issue = way(world, cli, action), world.github.open("Other", ""), world.open()
    arrange(issue, other)
    why = cli("triage", "acme/shop#2", "--json").lines[0]["held"]
    tell(way, issue, issue.delivery())
    assert reason in why
    assert way.ready == []
    shown = action.results[-1]["summary"] if action.results else world.record(issue).caretaker.held
    assert why in shown
    tell(way, issue, maintainer("/caretaker approve")(issue))
    assert len(way.ready) == 1


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize(("label", "sent"), [("Parked", 0), ("help wanted", 1)])
def test_the_configs_labels_are_checked_just_before_sending(world, cli, action, shop, way, label, sent):
    repos.write(shop, {CONFIG_PATH: 'hold.labels = ["parked"]'})
    way, issue = way(world, cli, action), world.open()
    world.model.script("effort", lambda *_: issue.set_label(label))
    tell(way, issue, issue.delivery())
    assert len(way.ready) == sent


@one_store
@pytest.mark.parametrize("way", [Serve, Sweep, Action])
def test_it_is_looked_at_again_when_the_last_blocker_closes(world, cli, action, way):
    blockers = [world.github.open("Old", "", created_at="2020-01-01T00:00:00Z") for _ in range(2)]
    way, issue = way(world, cli, action), world.open("Blocked by #2")
    issue.depend_on(blockers[0])
    tell(way, issue, issue.delivery())
    sent = []
    for blocker in (*blockers, blockers[-1]):
        blocker.set_state("closed")
        way.tell(issue, blocker.delivery("closed", sender=MAINTAINER))
        sent.append(len(way.ready))
    assert sent == [0, 1, 1]
    assert len(world.model.of("quality")) == 2


@one_store
def test_a_blocker_that_github_fails_to_find_holds_the_plan_until_it_is_seen_closed(world, cli, action):
    way, blocker = Sweep(world, cli, action), world.github.open("Old", "", created_at="2020-01-01T00:00:00Z")
    issue = world.open("Blocked by #1")
    world.github.fault("GET", "/issues/1$", refusal(404), times=2)
    assert world.run(issue)
    assert world.record(issue).caretaker.held == "It is blocked by #1."
    blocker.set_state("closed")
    way.tell(issue, blocker.delivery("closed", sender=MAINTAINER))
    assert len(way.ready) == 1


@one_store
def test_the_actions_scheduled_run_looks_again_too(world, action, env, shop):
    repos.write(shop, {".github/workflows/fix.yml": WORKFLOW})
    env.update(GITHUB_REPOSITORY="acme/shop", CARETAKER_HANDOFF="fix.yml", CARETAKER_APPROVAL="never")
    blocker, issue = world.github.open("Theirs", "", "acme/lib"), world.open("Depends on acme/lib#1")
    action(issue.delivery())
    issue.grow_older()
    started = []
    for state in ("open", "closed", "closed"):
        blocker.set_state(state)
        assert action(("schedule", {}))["code"] == 0
        started.append(len(world.github.agents.dispatches))
    assert started == [0, 1, 1]


@one_store
@pytest.mark.parametrize(
    "answer", [refusal(403), refusal(404), Response(200, {"errors": [{"message": "No such field"}]})]
)
def test_a_server_that_will_not_tell_stops_no_delivery_and_doctor_says_so(world, cli, answer):
    issue = world.open("Blocked by #77")
    world.github.fault("POST", "/graphql", answer, times=20)
    assert world.run(issue)
    assert len(world.ready_events()) == 1
    assert "Pull requests: read" in " ".join(cli("doctor", "acme/shop").out.split())


def test_an_export_is_held_by_its_own_facts(cli, model, shop, tmp_path):
    facts = [
        {"state": "CLOSED"},
        {"body": f"{repos.BODY} Blocked by #1"},
        {"body": f"{repos.BODY} Blocked by #2"},
        {"issue_dependencies_summary": {"blocked_by": 1}},
        {"subIssuesSummary": {"total": 2}},
        {"closedByPullRequestsReferences": {"nodes": LINKED}},
    ]
    row = {"repository": "acme/shop", "title": repos.TITLE, "body": repos.BODY}
    (export := tmp_path / "export.json").write_text(
        json.dumps([row | f | {"number": n} for n, f in enumerate(facts, 1)])
    )
    held = [line.get("held", "") for line in cli("triage", export, "--repo-dir", shop, "--json").lines][-5:]
    assert held[0] == ""
    assert all(words in why for words, why in zip(("by #2", "blocked", "parent", "#9"), held[1:], strict=True))


def test_init_fills_in_the_projects_own_labels(cli, github, shop):
    github.label_names = ["bug", "E-help-wanted", "release-blocker", "won't fix"]
    assert cli("init", "--repo-dir", shop, "--repository", "acme/shop").code == 0
    assert parse_config((shop / CONFIG_PATH).read_text(), "It").hold.labels == ["E-help-wanted", "won't fix"]


def test_the_usual_spellings():
    holding = ["good first issue", "Good-First-Bug 🐣", "help_wanted", "closed:wontfix", "needs:design", "upstream"]
    others = ["bug", "unblocked", "not blocked", "release blocker", "design", "needs:repro", "help"]
    assert list(filter(usually_holds, holding + others)) == holding


def test_what_is_an_offer():
    offers = [
        "I’d be happy to open a PR.",
        "I'm working on a fix",
        "Can I work on this?",
        "Happy to send a patch!",
        "- [X] Would you like to work on a fix?",
        "### Are you willing to submit PR?\n\n- [x] Yes",
        "### Are you interested in contributing a fix?\n\nYes",
    ]
    others = [
        "Please fix this. I can't make a PR, and I'd like someone to fix it.",
        "- [ ] I am willing to submit a PR\n- [x] I have searched the issues and pull requests",
        "- [x] I am not willing to submit a PR",
        "### Are you willing to submit PR?\n\n- [ ] Yes\n- [x] No\n### Is it a regression?\nYes",
        "### I am willing to submit a PR\n\n_No response_",
        "I can fix it by restarting. I was working on a plugin. How can I fix this?",
        "<!-- I can send a PR -->\n> I will send a PR\n```\nI will fix it.\n```",
    ]
    assert [text for text in offers + others if offers_fix(Issue(REF, "", text))] == offers
    said = [Issue(REF, "", replies=(Reply("1", role, offers[0]),)) for role in ("reporter", "maintainer")]
    assert list(map(offers_fix, said)) == [True, False]


def test_what_names_a_blocker():
    text = "**Blocked by:** #2, a/b#3 and https://github.com/a/b/pull/4. Not blocked by #5. See #6. `blocked by #7`"
    assert list(map(str, named_blockers(Issue(REF, "", text)))) == ["acme/shop#2", "a/b#3", "a/b#4"]
