"""Hand a plan to a coding agent: what to ask GitHub first, and the outlets that start one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from caretaker.domain.errors import Held, IssueGone, SetupError
from caretaker.domain.issue.closing import closing_pulls, named_blockers
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.record import following
from caretaker.domain.record.limits import HANDOFFS_NOTE, Handoffs
from caretaker.domain.record.messages import pointer_to
from caretaker.domain.record.record import ActionState, Handover, Record
from caretaker.domain.verdict.holds import Facts
from caretaker.worker.blockers import blockers_of
from caretaker.worker.outlets import Parcel
from caretaker.worker.ports import CodingAgent, GitHub, Publisher
from caretaker.worker.records import Records


def with_github_facts(github: GitHub | None, facts: Facts, is_fresh: bool) -> Facts:
    """The facts for the holds, as GitHub has them now. `is_fresh` says that their issue has just been fetched."""
    issue, ref, pulls, blockers = facts.issue, facts.issue.ref, [], []
    if github is None:  # the text is taken at its word, unless the caller knows better
        return replace(facts, blockers=named_blockers(issue) if facts.blockers is None else facts.blockers)
    # Credentials that cannot see the issue tell of nobody at work on it. If they just saw it, a 404 will pass.
    with suppress(SetupError) if is_fresh else suppress(IssueGone, SetupError):
        issue = issue if is_fresh else read_issue(github.issue(ref), ref.repository)
        blockers = [each.ref for each in blockers_of(github, issue) if each.is_open]
        pulls = [pull["number"] for pull in closing_pulls(github.timeline(ref), ref) if pull.get("state") == "open"]
        pulls = pulls or list(github.linked_pulls(ref) or ())
    role = github.can_triage(ref.repository, issue.author, fresh=True) if facts.approval.who == "strangers" else None
    return replace(facts, issue=issue, open_pulls=pulls, blockers=blockers, author_can_triage=role)


@dataclass(frozen=True)
class AgentOutlet:
    """Starts the coding agent once, within the daily cap."""

    agent: CodingAgent
    brief_of: Callable[[Record], str]
    records: Records
    cap: int
    """0 is no cap."""
    is_forgetful: bool = False
    """The store lasts only for this run, so GitHub must say what earlier runs have started."""

    def __call__(self, parcel: Parcel) -> ActionState:
        ref, event_id, now = parcel.ref, parcel.action.event_id, self.records.now()
        issue, tried = parcel.record.caretaker.issue, parcel.record.handover(event_id)
        assert issue
        known = parcel.record.caretaker.handovers
        if self.is_forgetful:
            known = self.agent.earlier(ref, issue.created_at or now)
        confirmed = (each for each in known if each.state not in ("tried", "unknown"))
        started = next((each for each in confirmed if each.event_id == event_id), None)
        started = started or (tried and self.agent.find(ref, tried))
        if not started:
            if not parcel.action.approved_by:
                following.require_first(known, event_id)
            started = self._start(parcel, tried, now)
        elif parcel.action.instructions:
            parcel.remarks.append("An earlier try had started the agent, so it has the instructions of that try.")
        # What has become of it is left to the next look, since this delivery is not over yet.
        running = started.model_copy(update={"state": "running"})
        self.records.change(ref, partial(following.note, handover=running, now=now))
        return "done"

    def _start(self, parcel: Parcel, tried: Handover | None, now: datetime) -> Handover:
        ref, event_id = parcel.ref, parcel.action.event_id
        if self.cap:
            midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
            earlier = self.agent.started_since(ref.repository, midnight) if self.is_forgetful else 0
            self.records.note(HANDOFFS_NOTE, Handoffs, lambda note: note.admit(event_id, self.cap, earlier, now))
        brief, handover = self.brief_of(parcel.record), Handover(issue=ref.number, event_id=event_id, at=now)
        parcel.confirm(())
        self.records.change(ref, partial(following.note, handover=handover, now=now))
        assert parcel.record.caretaker.result
        try:
            return self.agent.start(ref, brief, handover, parcel.record.caretaker.result["run"])
        except Held:
            self.records.note(HANDOFFS_NOTE, Handoffs, lambda note: note.withdraw(event_id))
            if not tried:
                self.records.change(ref, partial(following.forget, event_id=event_id))
            raise


@dataclass(frozen=True)
class RelayOutlet:
    """Asks the relay to start the agent. The job reads strangers' text with a model, so it never holds that key."""

    egress: Publisher

    def __call__(self, parcel: Parcel) -> ActionState:
        parcel.confirm(())
        self.egress.publish(pointer_to(parcel.ref, parcel.action.event_id))
        return "published"
