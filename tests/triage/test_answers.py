"""Reports that need no fix: what is drafted, what is posted and when, and what never is."""

import json

import pytest

from caretaker.domain.config import CONFIG_PATH
from caretaker.domain.text.marker import AUTOMATIC, without_marker
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.github import MAINTAINER, refusal
from tests.rigs.processes import details
from tests.rigs.steps import HUMAN, SMALL, command, maintainer, play, reporter
from tests.rigs.ways import Action, Job, Serve

REPLY = "Pass each item once for every unit."
DECISION, RUMOUR = "Quantities are left to the caller.", "I hear that this is by design."
DECIDED = [{"issue": 1, "quote": DECISION}]
POST = 'replies.post = ["intended", "elsewhere", "needs_decision", "duplicate", "question"]'
answer = maintainer("/caretaker answer")

# The explorer's answer, then the labels, a part of the one comment, and whether a draft waits.
OUTCOMES = {
    "intended": ({"outcome": "intended", "sources": DECIDED, "evidence": []}, HUMAN, None, True),
    "elsewhere": ({"outcome": "elsewhere"}, HUMAN, None, True),
    "needs_decision": ({"outcome": "needs_decision"}, HUMAN, None, True),
    "unclear": ({"outcome": "unclear"}, [], REPLY, False),
    "open duplicate": ({"outcome": "duplicate", "same_as": 2}, ["duplicate"], "same problem as #2", False),
    "closed duplicate": ({"outcome": "duplicate", "same_as": 1}, HUMAN, None, True),
}


@pytest.fixture
def report(world, shop):
    """Opens a report, after a declined issue and an open one. The explorer gives it the same answer every time."""
    declined = world.github.open("Counting", "How do units add up?", state="closed", state_reason="not_planned")
    declined.say(RUMOUR, "stranger")
    declined.say("We agreed that it is meant.")
    declined.say(f"> {RUMOUR}\n\n{DECISION}", MAINTAINER, "OWNER")
    world.github.open("Sums", "Sums are low.")

    def open_report(config="", words="", **said):
        repos.write(shop, {CONFIG_PATH: config})
        world.model.script("code_explorer", *[models.finish(**{"outcome": "intended", "reply": REPLY} | said)] * 9)
        return world.open(words)

    return open_report


def draft_of(world, issue):
    return world.record(issue).caretaker.result.get("draft", {}).get("text", "")


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
@pytest.mark.parametrize("name", OUTCOMES)
def test_each_outcome_through_the_job(world, request, cli, env, report, name):
    (said, labels, comment, has_draft), project = OUTCOMES[name], request.getfixturevalue("project")
    issue = report(**said)
    env.update(details(issue.title, issue.body, issue.number), CARETAKER_ACTIONS="pubsub")
    assert cli("job").code == 0
    sent = [message["payload"] for message in project.pull("egress")]
    assert [label for payload in sent for label in payload.get("labels", ())] == labels
    assert [comment in each["commentBody"] for each in sent if "commentBody" in each] == ([True] if comment else [])
    assert (project.pull("ready"), world.model.count, REPLY in draft_of(world, issue)) == ([], 2, has_draft)
    assert world.record(issue).caretaker.result["triage_metadata"]["quality"] == "NEEDS_INFO"


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
@pytest.mark.parametrize("name", OUTCOMES)
def test_each_outcome_through_the_server_and_the_action(world, cli, action, report, way, name):
    (said, labels, comment, has_draft), way = OUTCOMES[name], way(world, cli, action)
    issue = report(**said)
    play(world, way, issue, [lambda issue: issue.delivery()])
    assert (issue.labels, way.ready, world.model.count) == (labels, [], 2)
    assert [comment in each for each in issue.bot_comments] == ([True] if comment else [])
    shown = action.results[0]["summary"] if action.results else cli("status", "acme/shop#3").out
    assert (REPLY in shown.partition("Draft reply")[2]) == has_draft


@one_store
def test_code_writes_the_links_and_the_report_shows_them(world, cli, shop, report, tmp_path):
    sha = repos.git(shop, "rev-parse", "HEAD")
    reply = f'@ann: as #1 says, "{DECISION}" See {sha[:12]}.\n```\ncolour = #123456\n```'
    world.run(issue := report(reply=reply, sources=[*DECIDED, {"commit": sha[:8]}]))
    draft = draft_of(world, issue)
    assert all(link in draft for link in ("/issues/1#issuecomment-", f"/commit/{sha}", f"/blob/{sha}/shop/cart.py#L"))
    assert "@ann" not in draft
    assert cli("report", "-o", tmp_path / "page.html").code == 0
    assert "Draft reply</h3>" in (tmp_path / "page.html").read_text()


@one_store
@pytest.mark.parametrize(
    "said",
    [
        {"evidence": [{"path": "shop/cart.py", "line": 1, "quote": "# Quantities are ignored on purpose."}]},
        {"evidence": []},
        {"sources": [{"issue": 1, "quote": "We will never change this."}]},
        {"sources": [{"issue": 1, "quote": RUMOUR}]},
        {"sources": [{"issue": 1, "quote": "We agreed that it is meant."}]},
        {"sources": [{"issue": 1, "quote": "the"}]},
        {"sources": [{"issue": 99, "quote": DECISION}]},
        {"sources": [{"commit": "abc1234"}]},
        {"reply": "That was decided in &#35;2."},
        {"reply": "It has been so since abc1234."},
        {"reply": "See [the rules](https://github.com/acme/shop/wiki/Rules)."},
        {"reply": 'The manual says "a cart never counts its units".'},
        {"reply": "The manual says 'a cart doesn't count its units'."},
        {"reply": "Le manuel dit « un panier ne compte jamais ses unités »."},
        {"reply": "メンテナは「数量は今後も数えない方針です」と述べました。"},
        {"outcome": "unclear", "reply": "Is it like #77?"},
        {"outcome": "duplicate", "same_as": 3},
    ],
    ids=str,
)
def test_what_is_invented_is_sent_back_and_never_posted(world, report, said):
    world.run(issue := report(POST, **said))
    assert (issue.labels, issue.comments, draft_of(world, issue)) == (HUMAN, [], "")
    assert len(world.model.of("code_explorer")) == 3


@one_store
def test_the_start_of_a_link_in_the_report_is_not_that_link(world, report):
    link = "https://github.com/acme/shop/issues/9"
    world.run(issue := report(POST, f"{link}87", reply=f"That was decided in {link}."))
    assert (issue.comments, draft_of(world, issue)) == ([], "")


@one_store
def test_names_in_single_quotes_and_marks_in_code_are_no_quotation(world, report):
    advice = "Set 'units' if the cart's sum isn't what the users' 'total' should be."
    world.run(issue := report(reply=f'{advice} Copy it with `"+y` and it is in `""` too.'))
    assert "Set 'units'" in draft_of(world, issue)


@one_store
def test_a_repaired_source_keeps_the_draft(world, report):
    world.model.script("code_explorer", models.finish(outcome="intended", reply="See #1."))
    world.run(issue := report(sources=DECIDED))
    assert "it names #1" in world.model.of("code_explorer")[1].outputs[0]
    assert draft_of(world, issue).startswith(REPLY)


@one_store
@pytest.mark.parametrize("way", [Serve, Job, Action])
def test_a_maintainers_command_posts_the_draft_once(world, cli, action, report, way):
    way, issue = way(world, cli, action), report()
    play(world, way, issue, [lambda issue: issue.delivery(), reporter("/caretaker answer")])
    assert issue.bot_comments == []
    play(world, way, issue, [answer, answer])
    posted, second = map(without_marker, issue.bot_comments)
    assert second == "The draft has been posted already."
    if isinstance(way, Action):
        assert posted.startswith(REPLY)
        assert "nobody has checked its words" in posted
    else:
        assert (posted, world.model.count) == (draft_of(world, issue), 2)


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
def test_the_command_says_when_there_is_no_draft(world, cli, action, report, way):
    way, issue = way(world, cli, action), report(outcome="not_found")
    play(world, way, issue, [lambda issue: issue.delivery(), answer])
    assert ["There is no draft" in each for each in issue.bot_comments] == [True]


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
def test_a_draft_that_the_config_posts_is_marked_and_an_objection_goes_to_a_person(world, cli, action, report, way):
    way, issue = way(world, cli, action), report(POST)
    play(world, way, issue, [lambda issue: issue.delivery(), reporter("Thanks!")])
    assert issue.labels == []
    play(world, way, issue, [reporter("No, that is wrong."), answer, command])
    posted, second = issue.bot_comments
    assert (issue.labels, REPLY in posted, AUTOMATIC in posted) == (HUMAN, True, True)
    assert "posted already" in second


@one_store
def test_an_answer_that_github_refuses_goes_to_a_person_who_can_still_post_it(world, cli, action, report):
    way, issue = Serve(world, cli, action), report(POST)
    world.github.fault("POST", "/comments$", refusal(422))
    play(world, way, issue, [lambda issue: issue.delivery(), answer])
    assert (issue.labels, list(map(without_marker, issue.bot_comments))) == (HUMAN, [draft_of(world, issue)])


@one_store
@pytest.mark.parametrize(
    ("config", "calls", "comments"), [("", 1, 0), ("replies.questions = true", 2, 0), (POST, 2, 1)]
)
def test_a_question_gets_a_draft_if_the_config_asks(world, report, config, calls, comments):
    world.run(issue := report(config, "KIND=question"))
    assert (issue.labels, world.model.count, len(issue.comments)) == (["question"], calls, comments)
    assert bool(draft_of(world, issue)) == bool(config)


@one_store
def test_a_question_is_answered_with_the_docs_in_view(world, shop, report):
    repos.write(shop, {"docs/cli.md": "# Use\n\n- `--per-unit`: counts every piece.\n"})
    world.run(report("replies.questions = true", "What does `--per-unit` do? KIND=question"))
    assert "counts every piece" in world.model.of("code_explorer")[0].brief.partition("guides and docs")[2]


@one_store
@pytest.mark.parametrize("way", [Serve, Action])
def test_a_sensitive_report_gets_no_draft(world, cli, action, report, way):
    world.model.script("quality", *[models.finish(sensitive=True, kind="question")] * 2)
    way, issue = way(world, cli, action), report(POST)
    play(world, way, issue, [lambda issue: issue.delivery(), answer])
    assert ["There is no draft" in each for each in issue.bot_comments] == [True]


@one_store
def test_the_explorers_questions_count_towards_the_three(world, cli, action):
    asks = (models.finish(outcome="unclear", reply=f"Which {word}?") for word in ("shell", "font", "disk", "port"))
    world.model.script("code_explorer", *asks)
    way, issue = Serve(world, cli, action), world.open()
    play(world, way, issue, [lambda issue: issue.delivery(), *map(reporter, ("Bash.", "Mono.", "An SSD."))])
    assert (issue.labels, len(issue.bot_comments)) == (HUMAN, 3)


@one_store
@pytest.mark.parametrize(("outcome", "labels"), [("suspected", SMALL), ("needs_decision", HUMAN)])
def test_the_plan_stage_may_lower_the_outcome(world, outcome, labels):
    world.model.script("spec_generator", models.finish(outcome=outcome, reply=REPLY))
    world.run(issue := world.open())
    result = world.record(issue).caretaker.result
    assert (issue.labels, world.ready_events(), result["triage_metadata"]["outcome"]) == (labels, [], outcome)
    assert ("draft" in result, bool(result["workable_spec"])) == (labels == HUMAN, labels == SMALL)


@one_store
def test_no_agent_is_sent_to_what_was_declined_before(world):
    world.open(state="closed", state_reason="not_planned")
    world.model.script("quality", models.finish(duplicate_of=1))
    world.run(issue := world.open())
    assert "This looks like #1, which is closed" in world.model.of("code_explorer")[0].brief
    assert (world.ready_events(), "closed with no fix" in world.record(issue).caretaker.held) == ([], True)


@one_store
def test_a_backlogs_draft_is_posted_only_where_that_is_decided(world, cli, shop, tmp_path):
    repos.write(shop, {CONFIG_PATH: 'replies.post = ["question"]'})
    issues = [world.open("OUTCOME=intended REPLY=Meant") for _ in range(3)]
    assert "Draft reply\nMeant" in cli("triage", "acme/shop#1").out
    assert cli("triage", "acme/shop", "--save", run := tmp_path / "run.jsonl").code == 0
    decisions = {"acme/shop#2": {"verdict": "ANSWERED"}, "acme/shop#3": {"verdict": "QUESTION"}}
    (path := tmp_path / "decisions.json").write_text(json.dumps(decisions))
    assert cli("apply", run, "--yes", "--decisions", path).code == 0
    assert [(each.labels, len(each.comments)) for each in issues] == [(HUMAN, 0), ([], 1), (["question"], 0)]


@one_store
def test_a_draft_that_was_reworded_and_applied_is_not_posted_again(world, cli, action, tmp_path):
    issue = world.open("OUTCOME=intended REPLY=Meant")
    assert cli("triage", "acme/shop", "--save", run := tmp_path / "run.jsonl").code == 0
    decisions = {"acme/shop#1": {"verdict": "ANSWERED", "comment": "That is meant."}}
    (path := tmp_path / "decisions.json").write_text(json.dumps(decisions))
    assert cli("apply", run, "--yes", "--decisions", path).code == 0
    play(world, Serve(world, cli, action), issue, [answer])
    assert list(map(without_marker, issue.bot_comments)) == ["That is meant.", "The draft has been posted already."]
