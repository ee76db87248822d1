"""What the inbox sends, through failures, restarts and changes on GitHub. These tests need no browser."""

import sys

import pytest

from caretaker.domain.record.decision import Refused
from caretaker.domain.record.record import document_id
from caretaker.domain.record.waiting import Group, waiting_in
from caretaker.inbox.choice import Choice
from caretaker.review.view import View
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.coding_agents import WORKFLOW
from tests.rigs.github import MAINTAINER, TOKEN, refusal, said
from tests.rigs.inbox import KEY, Headless
from tests.rigs.models import DRAFTED, FEATURE, HELD, THIN, UNSETTLED
from tests.rigs.processes import eventually
from tests.rigs.steps import closes, reopens, reporter
from tests.rigs.ways import Pushes, Serve

LINKED = [{"number": 9, "state": "OPEN"}]
BY_MAINTAINER = {"author": MAINTAINER, "association": "OWNER"}


@pytest.fixture
def backlog(world, cli, tmp_path):
    def triage(words, **facts):
        issue, run = world.open(words, **facts), tmp_path / "run.jsonl"
        assert cli("triage", "acme/shop", "--save", run).code == 0
        return issue, Headless(run)

    return triage


@pytest.fixture
def with_action(action, github, model, env, tmp_path):
    def start(words, reply=""):
        issue = github.open(repos.TITLE, f"{repos.BODY} {words}")
        action(issue.delivery())
        issue.grow_older()
        if reply:
            action(issue.delivery("created", issue.say(reply)))
        del env["CARETAKER_BOT_LOGIN"]
        env.update(GITHUB_TOKEN=TOKEN, CARETAKER_HOME=str(tmp_path / "laptop"))
        inbox = Headless(repository="acme/shop")
        inbox.triage()
        return issue, inbox

    return start


def configure(env, tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    env["CARETAKER_CONFIG"] = str(tmp_path / "config.toml")


def with_agent(env, shop):
    repos.write(shop, {".github/workflows/fix.yml": WORKFLOW})
    env["CARETAKER_HANDOFF"] = "fix.yml"


@one_store
def test_a_new_comment_does_not_overwrite_the_posted_plan(world, env, shop, tmp_path):
    with_agent(env, shop)
    configure(env, tmp_path, "post_plan = true\n")
    issue = world.open(**BY_MAINTAINER)
    world.github.fault("POST", "/dispatches", refusal(502), times=9)
    world.run(issue)
    [plan], inbox = said(issue), Headless()
    assert inbox.row.item.group is Group.FAILURES
    inbox.decide(comment="I will take this one myself.", approve=False)
    assert said(issue) == [plan, "I will take this one myself."]


@one_store
def test_no_agent_starts_if_a_pull_request_was_opened_since_the_run(world, backlog, env, shop):
    with_agent(env, shop)
    issue, inbox = backlog("", **BY_MAINTAINER)
    assert not inbox.row.item.plan.held
    issue.linked_pulls.extend(LINKED)
    assert inbox.decide() == "changed"
    assert (world.github.agents.runs, "Pull request #9" in inbox.row.fate.why) == ([], True)
    assert inbox.decide() == "sent"


@one_store
def test_apply_holds_that_plan_too(world, backlog, env, shop, cli, tmp_path):
    with_agent(env, shop)
    issue, _ = backlog("", **BY_MAINTAINER)
    issue.linked_pulls.extend(LINKED)
    cli("apply", tmp_path / "run.jsonl", "--yes")
    assert (world.github.agents.runs, "#9" in world.record(issue).caretaker.held) == ([], True)


@one_store
def test_a_restart_with_another_config_sends_only_what_was_shown(world, backlog, env, tmp_path):
    issue, inbox = backlog("")
    assert "COMMENT" not in [action.kind for action in inbox.core.sender.preview(inbox.row.item, Choice())[0]]
    inbox.accept()
    configure(env, tmp_path, "post_plan = true\n")
    inbox.restart()
    inbox.send()
    assert said(issue) == []


@one_store
def test_a_restart_with_an_agent_starts_none_for_a_plan_accepted_for_the_outbox(world, backlog, env, shop):
    _, inbox = backlog("")
    inbox.accept()
    with_agent(env, shop)
    inbox.restart()
    inbox.send()
    assert world.github.agents.runs == []


@one_store
def test_a_restart_during_delivery_loses_no_decision(world, backlog):
    issue, inbox = backlog(FEATURE)

    def stop():
        raise KeyboardInterrupt

    inbox.before_delivery(stop)
    with pytest.raises(KeyboardInterrupt):
        inbox.decide()
    inbox.restart()
    inbox.send()
    assert (issue.labels, View(inbox.row).group, inbox.row.fate.word) == (["auto-close"], "Decided", "sent")


@one_store
def test_a_rehearsal_on_the_store_changes_nothing(world, env):
    issue = world.open(HELD)
    world.run(issue)
    env["CARETAKER_ACTIONS"] = "file"
    inbox = Headless()
    assert inbox.decide() == "rehearsed"
    env["CARETAKER_ACTIONS"] = "github"
    inbox.restart()
    assert inbox.row.item.group is Group.PLANS


@one_store
def test_a_row_does_not_say_refused_while_it_is_being_sent(world):
    world.run(world.open(DRAFTED))
    inbox, seen = Headless(), []
    inbox.before_delivery(lambda: seen.append(inbox.row.fate))
    assert inbox.decide() == "sent"
    assert seen[0].word in ("accepted", "waiting"), seen


@one_store
@pytest.mark.parametrize("verb", ["skip", "accept"])
def test_a_decision_made_during_delivery_is_refused(world, backlog, verb):
    issue, inbox = backlog(FEATURE)

    def decide_again():
        with pytest.raises(Refused, match="being sent"):
            inbox.core.skip(KEY) if verb == "skip" else inbox.accept(comment="Second thoughts.")

    inbox.before_delivery(decide_again)
    assert (inbox.decide(), len(said(issue))) == ("sent", 1)


@one_store
def test_a_skip_that_withdraws_lasts_through_a_restart(world, backlog):
    _, inbox = backlog(FEATURE)
    world.github.fault("POST", "/1/comments", refusal(502))
    assert inbox.decide() == "waiting"
    inbox.core.skip(KEY)
    inbox.restart()
    assert inbox.row.fate.word == "skipped"


@one_store
@pytest.mark.parametrize("what", ["objection", "plan"])
def test_withdrawing_what_never_left_puts_the_record_back(world, what):
    issue = world.open(FEATURE if what == "objection" else HELD)
    world.run(issue)
    if what == "objection":
        issue.say("No, this is broken.")
        world.run(issue)
    before, inbox = waiting_in(world.record(issue)), Headless()
    world.github.fault("POST", "/1/comments", refusal(502))
    assert inbox.decide(comment="Sorry.", close="" if what == "objection" else "not_planned") == "waiting"
    inbox.core.skip(KEY)
    inbox.core.undo(KEY)
    assert waiting_in(world.record(issue)) is before


@one_store
def test_a_retry_does_not_throw_away_a_paid_triage(world, backlog):
    _, inbox = backlog(THIN)
    world.github.fault("POST", "/1/comments", refusal(502))
    assert inbox.decide() == "waiting"
    inbox.core.edit(KEY, Choice(hint="It is clear enough. VERDICT=OK"))
    with pytest.raises(Refused, match="Skip the issue first"):
        inbox.triage()
    inbox.core.skip(KEY)
    inbox.triage()
    inbox.send()
    assert (View(inbox.row).finding, world.github.writes[1:]) == ("Real bug", [])


@one_store
@pytest.mark.parametrize(
    ("words", "choice"), [("OUTCOME=needs_decision REPLY=Which", {}), (HELD, {"approve": False, "add": ["cart"]})]
)
def test_what_still_waits_after_a_decision_comes_back(world, words, choice):
    world.run(issue := world.open(words))
    inbox = Headless()
    assert inbox.decide(**choice) == "sent"
    inbox.restart()
    assert View(inbox.row).group == waiting_in(world.record(issue))


@one_store
def test_a_skip_ends_when_the_reporter_says_more(world):
    world.run(issue := world.open(UNSETTLED))
    inbox = Headless()
    inbox.core.skip(KEY)
    issue.say("I have found how to make it happen.")
    world.run(issue)
    inbox.restart()
    assert inbox.row.fate.word != "skipped"


@one_store
def test_an_issue_that_was_triaged_again_leaves_the_list_when_it_is_closed(world):
    world.run(issue := world.open(UNSETTLED))
    inbox = Headless()
    inbox.triage()
    issue.set_state("closed")
    inbox.refresh()
    assert inbox.row.item.group is None


@one_store
def test_a_label_does_not_cancel_a_triage_that_is_queued(world):
    issue = world.open()
    world.run(issue)
    world.reset(issue)
    world.write(issue, error="The model is down.")
    inbox = Headless()
    assert inbox.row.item.group is Group.FAILURES
    with pytest.raises(Refused, match="still to come"):
        inbox.decide(add=["cart"])
    assert world.record(issue).in_triage


@one_store
def test_a_label_keeps_the_plan_of_the_original_worker(world):
    issue, spec = world.open(), {"summary": {"root_cause": "A wrong sum."}}
    names = {"owner": "acme", "repo": "shop", "issue_number": 1, "title": issue.title}
    now, ref = world.records.now(), world.ref(issue)
    document = {"status": "TRIAGED", "workable_spec": spec, "github_metadata": names}
    world.records._store.create(document_id(ref), document | {"created_at": now, "updated_at": now}, ref.key)
    assert Headless().decide(add=["cart"]) == "sent"
    assert world.record(issue).workable_spec == spec


@one_store
def test_a_closing_that_waits_is_not_sent_once_the_issue_has_changed(world, backlog):
    issue, inbox = backlog(UNSETTLED)
    world.github.fault("PATCH", "/issues/1$", refusal(403, "Resource not accessible"))
    assert inbox.decide(close="not_planned") == "waiting"
    issue.say("I am fixing this, so keep it open.", "other", "MEMBER")
    issue.assignees.append("other")
    inbox.send()
    assert issue.state == "open"


def test_under_the_action_a_plan_accepted_again_is_approved(with_action, action, github):
    issue, inbox = with_action(HELD)
    github.fault("POST", "/1/comments", refusal(502))
    assert inbox.decide() == "waiting"
    assert inbox.decide() == "sent"
    [command] = issue.comments
    assert action(issue.delivery("created", command))["ready"], command["body"]


@pytest.mark.parametrize("choice", [{}, {"finding": "FEATURE"}])
def test_under_the_action_an_objection_to_what_the_inbox_sent_is_heard(with_action, action, choice):
    issue, inbox = with_action(DRAFTED)
    assert inbox.decide(**choice) == "sent"
    action(issue.delivery("created", issue.comments[-1]))
    issue.grow_older()
    action(issue.delivery("created", issue.say("No, this is broken.")))
    inbox.refresh()
    assert View(inbox.row).group == Group.OBJECTIONS


def test_under_the_action_an_answer_to_the_inboxs_questions_is_heard(with_action, action, model):
    issue, inbox = with_action(UNSETTLED)
    assert inbox.decide(finding="NEEDS_INFO") == "sent"
    issue.grow_older()
    action(issue.delivery("created", issue.say("It is 1.4. OUTCOME=found")))
    assert issue.labels == ["effort/small"]


@one_store
def test_the_row_says_when_new_instructions_came_too_late(world, backlog, env, shop):
    with_agent(env, shop)
    _, inbox = backlog(HELD)
    agent = inbox.core.sender.courier.routes["READY"].outlet.agent
    start, briefs = agent.start, []

    def answer_is_lost(*arguments):
        briefs.append(arguments[1])
        start(*arguments)
        raise OSError("The answer was lost.")

    object.__setattr__(agent, "start", answer_is_lost)
    assert inbox.decide(instructions="Do A.") == "waiting"
    inbox.decide(instructions="Do B, not A.")
    assert (len(briefs), "instructions of that try" in inbox.row.fate.why) == (1, True)


def test_under_the_action_a_held_plan_is_found_where_efforts_have_no_label(with_action, shop):
    repos.commit(shop, {".github/caretaker.toml": 'labels = { small = "", medium = "", large = "" }'})
    issue, inbox = with_action(HELD)
    assert (issue.labels, inbox.row.item.group) == ([], Group.PLANS)


def test_under_the_action_a_feature_with_only_a_type_is_no_plan(action, github, model, shop):
    unlabelled = 'labels = { small = "", medium = "", large = "", feature = "" }\n'
    repos.commit(
        shop, {".github/caretaker.toml": unlabelled + 'verdicts.feature = "label"\nkinds.feature.type = "Feature"'}
    )
    github.types = ["Feature"]
    issue = github.open(repos.TITLE, f"{repos.BODY} VERDICT=FEATURE")
    action(issue.delivery())
    issue.grow_older()
    assert not Headless(repository="acme/shop").core.board.items
    action(issue.delivery("created", issue.say("No, this is broken.")))
    assert (issue.labels, model.count) == (["needs-human"], 1)


@one_store
def test_a_run_that_has_read_the_answer_to_its_questions_is_shown_again(world, backlog, cli, tmp_path):
    issue, inbox = backlog(THIN)
    assert inbox.decide() == "sent"
    issue.say("It is 1.4. VERDICT=OK")
    cli("triage", "acme/shop", "--save", tmp_path / "run.jsonl")
    inbox.restart()
    assert (View(inbox.row).group, inbox.decide(), issue.labels) == (Group.PLANS, "sent", ["effort/small"])


def test_with_no_model_what_the_action_handed_over_is_not_guessed_to_be_a_bug(with_action, env, tmp_path):
    _, inbox = with_action(DRAFTED)
    env.update(CARETAKER_ENGINE="offline", CARETAKER_HOME=str(tmp_path / "another"))
    inbox.restart()
    inbox.triage()
    assert (inbox.row.item.group, inbox.row.item.plan.status) == (Group.DECISIONS, "NEEDS_HUMAN")


@pytest.mark.parametrize("world", ["firestore"], indirect=True)
def test_the_relay_closes_an_issue_only_on_a_stored_decision(world, env, request):
    world.run(issue := world.open(UNSETTLED))
    world.run(other := world.open(UNSETTLED))
    env["CARETAKER_ACTIONS"] = "pubsub"
    inbox, push = Headless(), Pushes(world)
    assert (inbox.decide(close="not_planned"), issue.state) == ("sent", "open")
    [message] = [each for each in request.getfixturevalue("project").pull("egress") if each["action"] == "CLOSE"]
    elsewhere = message | {"payload": message["payload"] | {"issueNumber": other.number}}
    assert {push("/egress", each) for each in (elsewhere, elsewhere | {"event_id": "mine"}, message)} == {200}
    assert (issue.state_reason, other.state) == ("not_planned", "open")


def test_what_was_sent_from_a_repositorys_inbox_is_not_offered_again_unless_it_is_handed_back(with_action):
    issue, inbox = with_action(DRAFTED)
    assert inbox.decide(comment="My own words.") == "sent"
    for _ in range(2):
        with pytest.raises(Refused, match="nothing to send"):
            inbox.accept()
        inbox.refresh()
    issue.set_label("needs-human", login="colleague")
    inbox.restart()
    assert View(inbox.row).group == Group.DECISIONS
    assert [each.body for each in View(inbox.row).thread] == ["My own words."]


def test_an_issue_that_is_left_to_the_action_waits_until_that_has_planned_it(with_action, action, model):
    issue, inbox = with_action(UNSETTLED)
    model.script("code_explorer", models.finish(outcome="found"))
    inbox.triage()
    assert (inbox.decide(), issue.labels) == ("sent", ["needs-human"])
    model.script("code_explorer", models.finish(outcome="found"))
    assert action(issue.delivery("created", issue.comments[-1]))["ready"]
    assert issue.labels == ["effort/small"]


def test_a_label_set_by_hand_needs_no_action_and_a_failed_triage_is_tried_again(github, model, shop, outbox):
    issue = github.open(repos.TITLE, repos.BODY, labels=["needs-human"])
    model.script("quality", models.ended("SAFETY"))
    inbox = Headless(repository="acme/shop")
    inbox.triage()
    assert inbox.row.fate.word == "refused"
    inbox.restart()
    inbox.core.look_at(KEY)
    eventually(lambda: inbox.row.fate.word != "triaging")
    assert (inbox.decide(), issue.labels, issue.comments, len(outbox())) == ("sent", ["effort/small"], [], 1)


@one_store
def test_a_reporter_who_disputes_a_closing_is_heard(world, cli, action):
    world.run(issue := world.open(UNSETTLED))
    inbox, way = Headless(), Serve(world, cli, action)
    assert inbox.decide(comment="We will leave this.", close="not_planned") == "sent"
    for step in (closes(), reporter("Please reconsider, this is broken."), reopens("reporter")):
        way.tell(issue, step(issue))
    inbox.restart()
    assert (View(inbox.row).group, View(inbox.row).has_maintainers_reply) == (Group.OBJECTIONS, True)


@one_store
@pytest.mark.parametrize(
    "step",
    [
        lambda inbox: inbox.core.skip(KEY),
        lambda inbox: inbox.core.edit(KEY, Choice(comment="My words.")),
        lambda inbox: inbox.accept(finding="QUESTION"),
    ],
    ids=["skipped", "edited", "accepted"],
)
def test_apply_leaves_an_issue_to_the_inbox_unless_it_is_named(world, backlog, cli, run_file, tmp_path, env, step):
    issue, inbox = backlog(FEATURE)
    step(inbox)
    issue.say("It would help me too.")
    assert cli("triage", "acme/shop", "--save", run_file).code == 0
    for actions in ("file", "github"):
        env["CARETAKER_ACTIONS"] = actions
        assert "in the inbox" in cli("apply", run_file, "--yes").out
    assert world.github.writes == []
    (tmp_path / "named.json").write_text('{"acme/shop#1": {}}')
    cli("apply", run_file, "--yes", "--decisions", tmp_path / "named.json")
    assert issue.labels == ["auto-close"]


@one_store
@pytest.mark.parametrize("is_live", [False, True])
def test_apply_does_not_replace_what_an_inbox_has_half_sent(world, backlog, cli, run_file, is_live):
    issue, inbox = backlog(HELD if is_live else "", **BY_MAINTAINER)
    if is_live:
        cli("apply", run_file, "--yes")
        inbox = Headless()
    world.github.fault("PATCH", "/issues/1$", refusal(502))
    assert inbox.decide(close="not_planned", comment="We will not fix this.") == "waiting"
    cli("apply", run_file, "--yes")
    inbox.send()
    assert (issue.state, said(issue), world.ready_events()) == ("closed", ["We will not fix this."], [])


@one_store
@pytest.mark.parametrize("edit", [Choice(comment="Two"), Choice(add=["cart"])])
def test_only_an_edit_outlasts_the_sending_of_an_earlier_decision(world, backlog, edit):
    issue, inbox = backlog(FEATURE)
    world.github.fault("POST", "/1/comments", refusal(502))
    assert inbox.decide(comment="One") == "waiting"
    inbox.core.edit(KEY, edit)
    inbox.send()
    assert (said(issue), inbox.row.choice.model_dump()) == (["One"], edit.model_dump())


@one_store
@pytest.mark.parametrize("looks_between", [True, False])
def test_a_reply_that_the_sweep_sent_is_not_offered_again(world, cli, looks_between):
    world.run(issue := world.open(UNSETTLED))
    inbox = Headless()
    world.github.fault("POST", "/1/comments", refusal(502))
    assert inbox.decide(comment="My words.") == "waiting"
    cli("sweep", "--now")
    if looks_between:
        inbox.refresh()
    issue.grow_older()
    issue.say("No, this is broken.")
    world.run(issue)
    inbox.restart()
    assert (said(issue), inbox.row.item.group, inbox.row.choice) == (["My words."], Group.OBJECTIONS, Choice())


@one_store
def test_ticking_approve_does_not_change_what_became_of_the_last_decision(world, backlog):
    _, inbox = backlog(HELD)
    assert inbox.decide(approve=False) == "sent"
    inbox.core.edit(KEY, Choice(approve=True))
    assert (inbox.row.fate.word, world.ready_events()) == ("sent", [])
    assert (inbox.decide(), len(world.ready_events())) == ("sent", 1)


def test_a_hint_goes_to_the_action_whose_plan_depends_on_it(with_action, action):
    issue, inbox = with_action(UNSETTLED)
    inbox.core.edit(KEY, Choice(hint="Look at the sum. OUTCOME=found"))
    inbox.triage()
    assert inbox.decide() == "sent"
    assert action(issue.delivery("created", issue.comments[-1]))["ready"]


def test_an_objection_to_a_label_is_one_and_a_maintainer_can_put_the_label_back(with_action, shop):
    repos.commit(shop, {".github/caretaker.toml": 'verdicts.feature = "label"'})
    issue, inbox = with_action(FEATURE, reply="This is a bug, not a feature!")
    assert (issue.labels, inbox.row.item.group) == (["needs-human"], Group.OBJECTIONS)
    assert (inbox.decide(add=["enhancement"], drop=["needs-human"]), issue.labels) == ("sent", ["enhancement"])


@one_store
def test_a_decision_that_was_stored_just_before_a_crash_is_sent_once(world, backlog, monkeypatch):
    issue, inbox = backlog(HELD)
    store = inbox.core.sender.store
    monkeypatch.setattr(inbox.core.sender, "store", lambda *given: store(*given) and sys.exit())
    with pytest.raises(SystemExit):
        inbox.decide(comment="Later.", approve=False)
    inbox.restart()
    inbox.send()
    assert (inbox.row.fate.word, inbox.row.choice.comment, said(issue)) == ("sent", None, ["Later."])


@one_store
def test_a_runs_thread_is_read_again_when_the_issue_has_changed(world, backlog):
    issue, inbox = backlog(FEATURE)
    issue.say("I have a patch.", "passer-by", "NONE")
    inbox.core.look_at(KEY)
    eventually(lambda: inbox.row.item.thread)
    issue.say("Any news?")
    assert inbox.decide() == "changed"
    inbox.core.look_at(KEY)
    assert [each.body for each in eventually(lambda: inbox.row.item.thread)] == ["I have a patch.", "Any news?"]
