"""Drive the pure rules through random events, approvals, crashes and clock jumps."""

import json
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from caretaker.domain.config import Config
from caretaker.domain.errors import Held
from caretaker.domain.issue.issue import Activity, Command, Issue, IssueRef, Reply
from caretaker.domain.record import conversation, delivery, lifecycle
from caretaker.domain.record.commands import CommandContext
from caretaker.domain.record.lifecycle import Found, LeaseLost, Timing
from caretaker.domain.record.record import Lock, Record
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import Plan, make_plan
from tests.rigs.models import usual_answer

REF, TIMING = IssueRef("acme", "shop", 1), Timing()
PLANS = [
    Plan("TRIAGED", labels=("effort/small",)),
    Plan("TRIAGED", labels=("effort/large",)),
    Plan("NEEDS_INFO", comment="Which version?"),
    Plan("AUTO_CLOSE", labels=("auto-close",), comment="No."),
]
some = st.integers(0, 3)


class Lifecycle(RuleBasedStateMachine):
    """A run or a delivery that is never picked again has crashed."""

    def __init__(self):
        super().__init__()
        self.now, self.ids = datetime(2026, 1, 1, tzinfo=UTC), count(1)
        self.record = Record.read({"updated_at": self.now}, REF)
        self.runs, self.deliveries, self.events, self.comments, self.said = [], [], [], [], set()
        self.rightful, self.taken = None, None
        self.newest = Issue(REF, "Title", "Body", "reporter", updated_at=self.now)
        self.apply_events(Activity("opened", self.newest, "reporter"))

    def apply_events(self, activity):
        self.events.append(activity)
        if not self.taken and activity.comment:
            self.said.add(activity.comment.id)
        return conversation.apply_events(self.record, [activity], self.now, TIMING)

    @rule(seconds=st.sampled_from([1, 61, 901, 86_400, -30]))
    def clock_jumps(self, seconds):
        self.now += timedelta(seconds=seconds)

    @rule(edits=st.booleans())
    def reporter_speaks(self, edits):
        n = next(self.ids)
        if edits and not self.taken:
            self.newest = Issue(
                REF, "Title", f"Body {n}", "reporter", updated_at=self.newest.updated_at + timedelta(seconds=1)
            )
        self.apply_events(
            Activity("edited", self.newest, "reporter")
            if edits
            else Activity("commented", self.newest, "reporter", Reply(str(n), "reporter", "Hi"))
        )

    @rule(which=st.integers(0, 30))
    def an_old_event_comes_again(self, which):
        assert not self.apply_events(self.events[which % len(self.events)])

    @precondition(lambda self: not self.taken)
    @rule()
    def ingestion_resets(self):
        self.record.status, self.record.triage_attempts, self.rightful = "UNTRIAGED", 0, None

    @precondition(lambda self: self.record.status == "TRIAGED")
    @rule()
    def pr_generator_takes_it(self):
        self.record.status, self.record.lock = (
            "COMMIT_GENERATION",
            Lock(holder="pr", expires_at=self.now + TIMING.lease),
        )
        self.taken = self.record.model_dump(exclude={"caretaker"})

    @rule(holder=st.sampled_from("ab"))
    def claim(self, holder):
        before, token = deepcopy(self.record), f"t{next(self.ids)}"
        found = lifecycle.claim(self.record, holder, token, self.now, TIMING)
        if before.status == "TRIAGING" and before.lock.is_live(self.now) and before.lock.holder != holder:
            assert self.record == before
        if found is Found.CLAIMED:
            self.runs.append((token, self.record.caretaker.issue.fingerprint))
        if found in (Found.CLAIMED, Found.EXHAUSTED):
            self.rightful = token if found is Found.CLAIMED else None

    @precondition(lambda self: self.runs)
    @rule(which=some, end=st.sampled_from([*PLANS, "fail", "pause", "release"]))
    def a_run_ends(self, which, end):
        (token, fingerprint), before = self.runs.pop(-1 - which % len(self.runs)), deepcopy(self.record)
        finish = {
            "fail": lambda: lifecycle.fail(self.record, token, "It broke."),
            "pause": lambda: lifecycle.pause(self.record, token, "Down.", self.now, timedelta(), TIMING),
            "release": lambda: lifecycle.release(self.record, token),
        }.get(end, lambda: lifecycle.commit(self.record, token, fingerprint, end))
        if token != self.rightful:
            with pytest.raises(LeaseLost):
                finish()
            assert self.record == before
            return
        finish()
        self.rightful = None
        if isinstance(end, Plan):
            assert self.record.status == (
                end.status if fingerprint == before.caretaker.issue.fingerprint else "UNTRIAGED"
            )
        if end in ("pause", "release"):
            assert self.record.triage_attempts == before.triage_attempts - 1

    @precondition(lambda self: self.record.undelivered)
    @rule()
    def a_delivery_begins(self):
        if delivery.begin(self.record, token := f"d{next(self.ids)}", self.now, TIMING):
            action = self.record.undelivered[0]
            self.deliveries.append((token, action, action.event_id in self.comments))

    @precondition(lambda self: self.deliveries)
    @rule(which=some, crashes=st.booleans())
    def a_delivery_writes(self, which, crashes):
        token, action, saw_marker = self.deliveries.pop(which % len(self.deliveries))
        with suppress(LeaseLost):
            delivery.confirm(self.record, token, action.event_id, (), self.now, TIMING)
            assert not self.record.in_triage
            if action.kind == "COMMENT" and not saw_marker:
                self.comments.append(action.event_id)
            if not crashes:
                delivery.settle(self.record, action.event_id, "done")
                delivery.end(self.record, token)

    @invariant()
    def nothing_is_lost_or_done_twice(self):
        record = self.record
        assert len(set(self.comments)) == len(self.comments)
        assert 0 <= record.triage_attempts <= 2
        assert (record.next_due() is not None) == bool(record.in_triage or record.undelivered)
        assert record.caretaker.issue.body == self.newest.body
        assert self.said <= {reply.id for reply in record.caretaker.issue.replies}
        assert self.taken in (None, record.model_dump(exclude={"caretaker"}))
        assert Record.read(record.model_dump(mode="json")) == record

    def teardown(self):
        """However things were left, one healthy sweep brings the issue to rest."""
        self.now += timedelta(days=2)
        if lifecycle.claim(self.record, "sweep", "last", self.now, TIMING) is Found.CLAIMED:
            assert lifecycle.commit(self.record, "last", self.record.caretaker.issue.fingerprint, PLANS[0])
        assert delivery.begin(self.record, "last", self.now, TIMING)
        for action in self.record.undelivered:
            delivery.settle(self.record, action.event_id, "done")
        assert self.record.next_due() is None


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=150, stateful_step_count=50)


COMMANDS = CommandContext(Config(), CommentWriter("https://github.com/acme/shop"))
FOUND = '{"primary_source_files": ["cart.py"], "related_files": [], "test_file": "N/A", "evidence": []}'


def result_named(name, outcome):
    """An accepted bug. Its name stands where the commit would, so that a ready event shows which plan it holds."""
    return {
        "triage_metadata": {"quality": "OK", "kind": "bug", "outcome": outcome, "effort_estimate": "SMALL"},
        "workable_spec": usual_answer("spec_generator", FOUND),
        "exploration": json.loads(FOUND),
        "run": {"engine": "gemini", "commit": name},
    }


@dataclass
class MadePlan:
    """What the test knows of a plan, apart from the record."""

    words: tuple
    needs_approval: bool = True
    is_approved: bool = False
    event_id: str = ""
    has_left: bool = False


class Approvals(RuleBasedStateMachine):
    """Plans, approvals and ready events, while the text changes and webhooks come late, twice or never."""

    @initialize(operator_holds=st.booleans(), is_found=st.booleans())
    def opened(self, operator_holds, is_found):
        self.now, self.ids = datetime(2026, 1, 1, tzinfo=UTC), count(1)
        self.record, self.operator_holds = Record.read({"updated_at": self.now}, REF), operator_holds
        self.issue = Issue(REF, "Title", "Body", "reporter", updated_at=self.now)
        self.plans, self.events, self.run, self.sending, self.replies = {}, [], None, None, ()
        self.happens(Activity("opened", self.issue, "reporter"), True)
        self.a_run_begins()
        self.the_run_ends(is_found)

    @property
    def words(self):
        """The reporter's, as they stand on GitHub."""
        return self.issue.body, *(reply.body for reply in self.replies)

    @property
    def latest(self):
        return list(self.plans.values())[-1]

    def tick(self, **changes):
        self.now += timedelta(minutes=2)
        self.issue = replace(self.issue, updated_at=self.now, **changes)

    def hear(self, activity):
        conversation.apply_events(self.record, [activity], self.now, TIMING, COMMANDS)

    def happens(self, activity, is_heard):
        self.events.append(activity)
        if is_heard:
            self.hear(activity)

    def ready_events(self):
        return [action for action in self.record.undelivered if action.kind == "READY"]

    @rule(edits=st.booleans(), is_heard=st.booleans())
    def reporter_speaks(self, edits, is_heard):
        n = next(self.ids)
        if edits:
            self.tick(body=f"Body {n}")
            self.happens(Activity("edited", self.issue, "reporter"), is_heard)
        else:
            self.tick()
            self.replies += (Reply(str(n), "reporter", f"It also fails for item {n}.", self.now),)
            self.happens(Activity("commented", self.issue, "reporter", self.replies[-1]), True)

    @rule(is_heard=st.booleans())
    def maintainer_approves(self, is_heard):
        self.tick()
        # An approval is for the plan that stood when it was given, and for the words that the plan was made from.
        self.latest.is_approved |= self.latest.words == self.words
        command = Command("approve", "maintainer", str(n := next(self.ids)), self.now, n)
        self.happens(Activity("commanded", self.issue, "maintainer", association="OWNER", command=command), is_heard)

    @rule()
    def maintainer_asks_for_triage(self):
        self.tick()
        reply = Reply(str(n := next(self.ids)), "maintainer", "/caretaker triage", self.now)
        command = Command("triage", "maintainer", reply.id, self.now, n)
        self.happens(Activity("commented", self.issue, "maintainer", reply, "OWNER", command=command), True)

    @rule(which=st.integers(0, 8))
    def an_event_comes_late_or_again(self, which):
        self.hear(self.events[-1 - which % len(self.events)])

    @precondition(lambda self: self.record.in_triage and not self.run)
    @rule()
    def a_run_begins(self):
        self.tick()
        # A worker reads the issue before it starts.
        self.hear(Activity("edited", self.issue, "reporter"))
        self.now += TIMING.settle
        if lifecycle.claim(self.record, "a", token := f"t{next(self.ids)}", self.now, TIMING) is Found.CLAIMED:
            self.run = token, self.record.caretaker.issue, MadePlan(self.words)

    @precondition(lambda self: self.run)
    @rule(is_found=st.booleans())
    def the_run_ends(self, is_found):
        (token, read, made), self.run = self.run, None
        result = result_named(token, "found" if is_found else "suspected")
        plan = make_plan(read, result, COMMANDS.config, COMMANDS.writer)
        self.now += timedelta(seconds=1)
        if lifecycle.commit(self.record, token, read.fingerprint, plan, self.now):
            self.plans[token] = replace(made, needs_approval=not is_found)
            assert len(self.ready_events()) == is_found

    @precondition(lambda self: self.ready_events() and not self.sending)
    @rule(meets_an_approval=st.booleans())
    def a_delivery_begins(self, meets_an_approval):
        self.now += TIMING.delivery
        token = f"d{next(self.ids)}"
        assert delivery.begin(self.record, token, self.now, TIMING)
        self.sending = token, deepcopy(self.ready_events()[0])
        if meets_an_approval:
            self.maintainer_approves(True)

    @precondition(lambda self: self.sending)
    @rule(crashes=st.booleans())
    def the_delivery_ends(self, crashes):
        """It acts on the event as it was when the delivery began."""
        (token, action), self.sending = self.sending, None
        plan = self.plans[action.message["commit"]]
        if action.approved_by and plan.words != self.words:
            delivery.drop(self.record, action, delivery.Outdated(replace(self.issue, replies=self.replies)))
            assert action not in self.ready_events()
        elif self.operator_holds and not action.approved_by:
            approved = [each for each in self.ready_events() if each.approved_by]
            delivery.drop(self.record, action, Held("Every plan needs approval."))
            assert action not in self.ready_events()
            assert all(each in self.ready_events() for each in approved)
        else:
            with suppress(LeaseLost):
                delivery.confirm(self.record, token, action.event_id, (), self.now, TIMING)
                assert plan is self.latest
                if not crashes:
                    delivery.settle(self.record, action.event_id, "done")
                    plan.has_left = True

    @invariant()
    def only_a_rightful_ready_event_waits(self):
        assert len(self.ready_events()) <= 1
        for action in self.ready_events():
            plan = self.plans[action.message["commit"]]
            assert plan.is_approved if action.approved_by else not plan.needs_approval
            assert not plan.has_left
            assert plan.event_id in ("", action.event_id)
            plan.event_id = action.event_id
        ids = [plan.event_id for plan in self.plans.values() if plan.event_id]
        assert len(set(ids)) == len(ids)

    @precondition(lambda self: self.record.status == "TRIAGED")
    @rule()
    def a_timely_approval_is_followed(self):
        plan = self.latest
        self.maintainer_approves(True)
        if plan.words == self.words and not plan.has_left:
            assert [action.approved_by for action in self.ready_events()] == ["maintainer"]


TestApprovals = Approvals.TestCase
TestApprovals.settings = settings(max_examples=200, stateful_step_count=30)
