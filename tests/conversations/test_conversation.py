"""One table of conversations, run through every way in. Each event is delivered twice."""

import json
from dataclasses import dataclass, field

import pytest

from caretaker.domain.config import CONFIG_PATH
from tests.conftest import one_store
from tests.rigs import models, repos
from tests.rigs.github import ACTIONS, MAINTAINER, now, refusal, user
from tests.rigs.steps import HUMAN, SMALL, closes, command, edits, maintainer, removes, reopens, reporter, stranger
from tests.rigs.ways import Action, Apply, Job, Serve, Sweep

EVERY = (Serve, Sweep, Job, Action, Apply)
# The job hears only comments, and `apply` takes no part in a run that is under way.
HEARING = (Serve, Sweep, Action, Apply)
LIVE = (Serve, Sweep, Action)


def pastes_our_comment(text):
    return lambda issue: reporter(f"{text}\n\n{issue.bot_comments[-1]}")(issue)


def edits_comment(index, text, login=MAINTAINER):
    def step(issue):
        comment = issue.comments[index]
        return issue.edit_comment(comment, f"{text}\n{comment['body']}", login)

    return step


def hides_last_comment(issue):
    issue.comments[-1]["minimized"] = {"reason": "spam"}


def grows_older(issue):
    issue.grow_older()


def spelled(*names):
    return lambda world, issue: world.github.label_names.extend(names)


def unheard(step):
    return lambda issue: step(issue) and None


def answers(times=9, **fields):
    return lambda world, issue: world.model.script("quality", *[models.finish(**fields)] * times)


def closed_during_the_run(world, issue):
    world.model.script("quality", lambda *_: issue.set_state("closed"))


def refuses_comments(world, issue):
    world.github.fault("POST", "/comments$", refusal(422, "Validation Failed"), times=9)


def transferred(world, issue):
    issue.say("It began with 1.4. VERDICT=OK")
    issue.set_label("effort/large")


def in_turn(*verdicts):
    steps = [models.finish(quality=each, comment="Which version?") for each in verdicts]
    return lambda world, issue: world.model.script("quality", *steps)


def eyes_of(login):
    def before(world, issue):
        reaction = {"content": "eyes", "user": user(login), "id": next(world.github.ids), "created_at": now()}
        world.github.reactions[issue.path] = [reaction]
        issue.say("+1", "stranger")

    return before


def adds(label):
    return lambda issue: issue.set_label(label)


@dataclass
class Row:
    verdict: str
    steps: list
    labels: list
    comments: list = field(default_factory=list)
    """How each of ours begins, in order."""
    ready: int = 0
    rounds: int = 1
    ways: tuple = EVERY
    config: str = ""
    before: object = None
    facts: dict = field(default_factory=dict)


SAME = answers(quality="NEEDS_INFO", comment="Which version?")
DUPLICATE, WAITING, LABEL_ONLY = answers(duplicate_of=1), 'labels.needs_info = "waiting"', 'verdicts.feature = "label"'
SKIP = 'skip.authors = ["reporter"]'
APP, ALLOW = {"author": "tracker[bot]"}, 'allow_apps = ["tracker"]'

ASKS, ASKS_AGAIN, WHICH_VERSION = "Which version? (round 1)", "Which version? (round 2)", "Which version?\n"
NOT_A_BUG = "Thanks for the idea. This reads as a feature request"
NO_PROBLEM = "Automatic triage found no problem report to act on here"
SAME_PROBLEM = "This looks like the same problem as #1, which is still open."
PLAN = "**Automatic triage.** The cause is a hypothesis from reading the code"

TABLE = {
    "an answer starts a round": Row("NEEDS_INFO", [reporter("VERDICT=OK")], SMALL, [ASKS], 1, 2),
    "so does a maintainer's": Row("NEEDS_INFO", [maintainer("VERDICT=OK")], SMALL, [ASKS], 1, 2),
    "so does an edit": Row("NEEDS_INFO", [edits(" VERDICT=OK")], SMALL, [ASKS], 1, 2, HEARING),
    "a stranger's does not": Row("NEEDS_INFO", [stranger("VERDICT=OK")], [], [ASKS], ways=HEARING),
    "an answer may end in our own comment": Row("NEEDS_INFO", [pastes_our_comment("VERDICT=OK")], SMALL, [ASKS], 1, 2),
    "even from the account that we write from": Row(
        "NEEDS_INFO", [lambda issue: maintainer(f"VERDICT=OK\n{issue.bot_comments[0]}")(issue)], SMALL, [ASKS], 1, 2
    ),
    "three rounds of questions are the most": Row(
        "NEEDS_INFO", [reporter(f"No {n}") for n in "1234"], HUMAN, [ASKS, ASKS_AGAIN, "Which version? (round 3)"], 0, 4
    ),
    "holding replies use up no round": Row(
        "NEEDS_INFO", [reporter(f"I will look on day {n}") for n in "1234"], [], [WHICH_VERSION], 0, 5, before=SAME
    ),
    "nor when the model would reword its questions": Row(
        "NEEDS_INFO",
        [*(reporter(f"Soon {n}") for n in "1234"), reporter("VERDICT=OK")],
        SMALL,
        [ASKS],
        1,
        6,
        before=answers(nothing_new=True),
    ),
    "nor do small edits": Row(
        "NEEDS_INFO", [*[edits(".")] * 4, stranger("+1")], [], [WHICH_VERSION], 0, None, HEARING, before=SAME
    ),
    "a finished triage hears no more": Row("OK", [reporter("Any news?"), edits(" Typo.")], SMALL, [], 1),
    "a command starts a round": Row("OK", [maintainer("/caretaker triage EFFORT=LARGE")], ["effort/large"], [], 2, 2),
    "a stranger's does not count": Row("OK", [stranger("/caretaker triage")], SMALL, [], 1, ways=HEARING),
    "a command repeats no notice": Row("FEATURE", [command], ["auto-close"], [NOT_A_BUG], 0, 2),
    "a command repeats no plan": Row("OK", [command], SMALL, [PLAN], 2, 2, config="post_plan = true"),
    "an objection to auto-close": Row("FEATURE", [reporter("It crashes!"), reporter("Hello?")], HUMAN, [NOT_A_BUG]),
    "an edit after auto-close": Row("EMPTY", [edits(" Now with words.")], HUMAN, [NO_PROBLEM], ways=HEARING),
    "an objection where there is no such label": Row(
        "SPAM", [reporter("No!"), reporter("No!!")], HUMAN, [NO_PROBLEM], ways=HEARING, config='labels.auto_close = ""'
    ),
    "an objection gets the config's label": Row(
        "SPAM", [reporter("No!")], ["look"], [NO_PROBLEM], ways=HEARING, config='labels.needs_human = "look"'
    ),
    "an objection to a duplicate": Row("OK", [reporter("Mine differs.")], HUMAN, [SAME_PROBLEM], before=DUPLICATE),
    **{
        f"{text} is one": Row("OK", [reporter(text)], HUMAN, [SAME_PROBLEM], ways=(Serve,), before=DUPLICATE)
        for text in ("👎", "help!", "very bad", ":-1:", "thanks 😡", "1.4.2", "> This looks like the same problem")
    },
    "an objection to a task": Row("OK", [reporter("It crashes.")], HUMAN, before=answers(kind="task")),
    "a skipped issue hears none": Row("OK", [reporter("Hello?")], [], rounds=0, config=SKIP),
    "but a command": Row("OK", [command], SMALL, [], 1, config=SKIP),
    "the reporter's edit of a reply starts a round": Row(
        "NEEDS_INFO",
        [reporter("1.4"), edits_comment(1, "VERDICT=OK", "reporter")],
        SMALL,
        [ASKS, ASKS_AGAIN],
        1,
        3,
        HEARING,
    ),
    "a maintainer's edit of it does not": Row(
        "NEEDS_INFO",
        [reporter("1.4"), edits_comment(1, "VERDICT=OK"), stranger("+1")],
        [],
        [ASKS, ASKS_AGAIN],
        0,
        2,
        HEARING,
    ),
    "nor of our comment": Row(
        "NEEDS_INFO", [edits_comment(0, "See the FAQ."), stranger("+1")], [], [f"See the FAQ.\n{ASKS}"], ways=HEARING
    ),
    "nor of the report": Row(
        "NEEDS_INFO",
        [lambda i: i.edit("VERDICT=OK", MAINTAINER) or i.delivery("edited", sender=MAINTAINER), stranger("+1")],
        [],
        [ASKS],
        ways=HEARING,
    ),
    "a hidden reply is not read": Row(
        "OK", [reporter("VERDICT=SPAM"), hides_last_comment, stranger("+1"), command], SMALL, [], 2, 2, HEARING
    ),
    "our label is ours in another case": Row(
        "OK",
        [maintainer("/caretaker triage EFFORT=LARGE"), maintainer("/caretaker triage EFFORT=SMALL")],
        ["Effort/Small"],
        [],
        3,
        3,
        before=spelled("Effort/Small", "Effort/Large"),
    ),
    "and settles nothing": Row(
        "FEATURE",
        [maintainer("/caretaker triage VERDICT=OK")],
        SMALL,
        [],
        1,
        2,
        config=LABEL_ONLY,
        before=spelled("Enhancement"),
    ),
    "closed, edited and reopened": Row(
        "OK", [grows_older, closes(), edits(" It is worse."), reopens()], SMALL, [], 2, 2, HEARING
    ),
    "thanks are none": Row("OK", [reporter("Ah, thanks!")], ["duplicate"], [SAME_PROBLEM], before=DUPLICATE),
    "an objection to a label": Row("FEATURE", [reporter("It is a bug.")], HUMAN, config=LABEL_ONLY),
    "a talk with a maintainer is none": Row(
        "FEATURE", [maintainer("What for?"), reporter("For my shop.")], ["enhancement"], config=LABEL_ONLY
    ),
    "an objection after a workflow closed it": Row(
        "SPAM", [closes(ACTIONS), reporter("No!")], HUMAN, [NO_PROBLEM], ways=HEARING
    ),
    "the same on a duplicate": Row(
        "OK", [closes(ACTIONS), reporter("Mine differs.")], HUMAN, [SAME_PROBLEM], ways=HEARING, before=DUPLICATE
    ),
    "but not when a maintainer closed the duplicate": Row(
        "OK", [closes(), reporter("Mine differs.")], ["duplicate"], [SAME_PROBLEM], before=DUPLICATE
    ),
    "reopening takes auto-close off": Row(
        "SPAM", [closes(ACTIONS), reopens("reporter")], HUMAN, [NO_PROBLEM], ways=HEARING
    ),
    "a doubted duplicate gets a plan": Row(
        "OK", [removes("duplicate"), command], SMALL, [SAME_PROBLEM], 1, 2, before=DUPLICATE
    ),
    "an overruled auto-close stays off": Row("FEATURE", [removes("auto-close"), reporter("Thanks")], [], [NOT_A_BUG]),
    "though its webhook is lost": Row("FEATURE", [unheard(removes("auto-close")), reporter("Thanks")], [], [NOT_A_BUG]),
    "and is not claimed again": Row("FEATURE", [removes("auto-close"), command], HUMAN, [NOT_A_BUG], 0, 2),
    "however the repository spells it": Row(
        "FEATURE", [removes("auto-close"), command], HUMAN, [NOT_A_BUG], 0, 2, before=spelled("Auto-Close")
    ),
    "overruled questions end": Row("NEEDS_INFO", [removes("waiting"), reporter("Thanks")], [], [ASKS], config=WAITING),
    "a workflow overrules nothing": Row(
        "NEEDS_INFO", [removes("waiting", "tidy[bot]"), reporter("VERDICT=OK")], SMALL, [ASKS], 1, 2, config=WAITING
    ),
    "closed during its run, then reopened": Row(
        "OK", [closes(), reopens()], SMALL, [], 1, None, LIVE, before=closed_during_the_run
    ),
    "reopened, and still wrong": Row("OK", [closes(), reopens(), reporter("Still wrong")], SMALL, [], 2, 2, HEARING),
    "still wrong, and reopened": Row(
        "OK", [closes(), reporter("Still wrong"), reopens(), reporter("Thanks")], SMALL, [], 2, 2, HEARING
    ),
    "reopened without a word": Row("OK", [closes(), reopens()], SMALL, [], 1),
    "an answer waits while it is closed": Row(
        "NEEDS_INFO", [closes(), reporter("VERDICT=OK")], [], [ASKS], ways=HEARING
    ),
    "and counts once it is open": Row(
        "NEEDS_INFO", [closes(), reporter("VERDICT=OK"), reopens()], SMALL, [ASKS], 1, 2, HEARING
    ),
    "a transferred issue's thread and labels count": Row("NEEDS_INFO", [], ["effort/large"], [], 1, before=transferred),
    "a later plan ends the talk": Row(
        "OK",
        [command, edits(" More."), stranger("+1"), reporter("Thanks")],
        SMALL,
        [WHICH_VERSION],
        2,
        3,
        HEARING,
        before=in_turn("OK", "NEEDS_INFO"),
    ),
    "so does a posted one": Row(
        "OK",
        [command, edits(" More."), stranger("+1"), stranger("+2")],
        SMALL,
        [NOT_A_BUG, WHICH_VERSION, PLAN],
        1,
        3,
        HEARING,
        "post_plan = true",
        in_turn("FEATURE", "NEEDS_INFO"),
    ),
    "and one that adds no label": Row(
        "OK",
        [adds("effort/large"), command, reporter("Thanks")],
        ["effort/large"],
        [NOT_A_BUG],
        1,
        2,
        before=in_turn("FEATURE"),
    ),
    "a second auto-close hears an objection": Row(
        "FEATURE", [reporter("It crashes"), command, reporter("It does!")], HUMAN, [NOT_A_BUG], 0, 2, HEARING
    ),
    "questions that stand again hear an answer": Row(
        "OK",
        [reporter("1.4"), command, reporter("1.4.2")],
        SMALL,
        [WHICH_VERSION],
        2,
        4,
        before=in_turn("NEEDS_INFO", "OK", "NEEDS_INFO"),
    ),
    "a lost receipt is left again": Row(
        "NEEDS_INFO",
        [edits(" VERDICT=OK"), stranger("+1")],
        SMALL,
        [ASKS],
        1,
        2,
        (Action,),
        before=lambda world, issue: world.github.fault("POST", r"\d/reactions$", refusal(502)),
    ),
    "another workflow's eyes are no receipt": Row("OK", [], SMALL, [], 1, before=eyes_of(ACTIONS)),
    "nor are a maintainer's": Row("OK", [], SMALL, [], 1, before=eyes_of(MAINTAINER)),
    "a removal before the verdict overrules nothing": Row(
        "OK",
        [adds("waiting"), removes("waiting"), command, reporter("1.4")],
        SMALL,
        [WHICH_VERSION],
        2,
        3,
        config=WAITING,
        before=in_turn("OK", "NEEDS_INFO"),
    ),
    "a person's label stays theirs when the verdict agrees": Row(
        "FEATURE", [command], ["question"], [], 0, 2, before=lambda world, issue: issue.set_label("question")
    ),
    "no auto-close for what was called a bug during the run": Row(
        "FEATURE",
        [],
        ["bug", *HUMAN],
        ways=(*LIVE, Job),
        before=lambda world, issue: world.model.script("quality", lambda *_: issue.set_label("bug")),
    ),
    "closed and reopened between two sweeps": Row(
        "OK", [unheard(closes()), unheard(reopens()), reporter("Still wrong")], SMALL, [], 2, 2, (Sweep, Action)
    ),
    "an App is ignored": Row("OK", [], [], rounds=0, ways=LIVE, facts=APP),
    "unless the config allows it": Row("OK", [], SMALL, [], 1, config=ALLOW, facts=APP),
    "and is asked nothing": Row("NEEDS_INFO", [], HUMAN, config=ALLOW, facts=APP),
    "no auto-close without its notice": Row("SPAM", [], HUMAN, before=refuses_comments),
    "no waiting without questions": Row("NEEDS_INFO", [], HUMAN, config=WAITING, before=refuses_comments),
    "another workflow's label is not ours": Row(
        "NEEDS_INFO",
        [reporter("VERDICT=OK")],
        ["needs-triage", *SMALL],
        [ASKS],
        1,
        2,
        config='labels.needs_human = "needs-triage"',
        before=lambda world, issue: issue.set_label("needs-triage", login=ACTIONS),
    ),
}


@one_store
@pytest.mark.parametrize(
    ("row", "way"),
    [pytest.param(row, way, id=f"{name}, {way.__name__}") for name, row in TABLE.items() for way in row.ways],
)
def test_a_conversation(world, cli, action, env, shop, row, way):
    env["CARETAKER_SETTLE_SECONDS"] = "0"
    repos.write(shop, {CONFIG_PATH: row.config})
    way = way(world, cli, action)
    world.open(created_at="2020-01-01T00:00:00Z", updated_at="2020-01-01T00:00:00Z")
    issue = world.open(f"VERDICT={row.verdict}", **row.facts)
    if row.before:
        row.before(world, issue)
    for step in [lambda issue: issue.delivery(), *row.steps]:
        if delivery := step(issue):
            way.tell(issue, delivery)
            way.tell(issue, delivery)

    comments = [body for body in issue.bot_comments if not body.startswith("VERDICT")]
    assert issue.labels == row.labels
    assert len(comments) == len(row.comments), comments
    for comment, opening in zip(comments, row.comments, strict=True):
        assert comment.startswith(opening)
        if opening.startswith("Which version?"):
            # The service in front of the job wakes only for a mention.
            assert ("mention `@caretaker-agent`" if isinstance(way, Job) else "Reply here or edit the issue") in comment
    assert [event["github_metadata"]["issue_number"] for event in way.ready] == [issue.number] * row.ready
    assert len({event["event_id"] for event in way.ready}) == row.ready
    assert row.rounds in (None, len(world.model.of("quality")))


@one_store
def test_our_own_comment_as_a_jobs_reply_starts_nothing(world, cli, action):
    job, issue = Job(world, cli, action), world.open("VERDICT=NEEDS_INFO")
    job.tell(issue, issue.delivery())
    job.tell(issue, issue.delivery("created", issue.comments[0]))
    assert len(world.model.of("quality")) == 1
    assert [comment["body"].splitlines()[0] for comment in issue.comments] == [ASKS]


@one_store
@pytest.mark.parametrize(("status", "steps", "ready"), [("TRIAGED", [closes(), reopens()], 0), ("UNTRIAGED", None, 1)])
def test_a_document_from_another_service(world, cli, action, status, steps, ready):
    issue = world.open("VERDICT=NEEDS_INFO")
    names = {"owner": "acme", "repo": "shop", "issue_number": 1}
    world.records._store.create("github_acme_shop_1", {"status": status, "github_metadata": names}, "acme/shop#1")
    way = (Serve if steps else Job)(world, cli, action)
    for step in steps or [lambda issue: transferred(world, issue) or issue.delivery()]:
        way.tell(issue, step(issue))
    assert (len(way.ready), issue.bot_comments) == (ready, [])


@one_store
def test_apply_closes_nothing_that_the_dry_run_knew_too_little_of(world, cli, tmp_path):
    issue = world.open("VERDICT=FEATURE", labels=["bug"])
    row = json.dumps({"number": 1, "title": issue.title, "body": issue.body, "repository": "acme/shop"})
    assert cli("triage", "-", "--save", tmp_path / "run.jsonl", stdin=row.encode()).code == 0
    assert "did not see" in cli("apply", tmp_path / "run.jsonl", "--yes").out
    assert issue.labels == ["bug"]
