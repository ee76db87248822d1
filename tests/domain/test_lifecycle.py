"""Drive the pure rules through random events, crashes and clock jumps."""

from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from caretaker.domain.issue.issue import Activity, Issue, IssueRef, Reply
from caretaker.domain.record import conversation, delivery, lifecycle
from caretaker.domain.record.lifecycle import Found, LeaseLost, Timing
from caretaker.domain.record.record import Lock, Record
from caretaker.domain.verdict.plan import Plan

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
