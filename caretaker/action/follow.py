"""The scheduled run's look at recent hand-overs. With no store, GitHub's lists say which there were."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from caretaker.domain.errors import IssueGone
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.history import SENT
from caretaker.domain.issue.issue import IssueRef, split_repository
from caretaker.domain.record import conversation, following
from caretaker.domain.record.last_round import last_ending
from caretaker.domain.record.rebuild import AT_ONCE, restore
from caretaker.domain.record.record import Handover, Record
from caretaker.setup.wiring import Wiring, scratch_records
from caretaker.worker.courier import Courier
from caretaker.worker.history import read_history
from caretaker.worker.outlets import github_routes
from caretaker.worker.records import utc_now

_FOLLOWED = timedelta(days=7)


def follow(wiring: Wiring, repository: str, dry_run: bool) -> Iterator[tuple[Handover, bool]]:
    """Each issue's latest hand-over, and whether all that it calls for is done."""
    latest = {each.issue: each for each in wiring.coding_agent.handovers(repository, utc_now() - _FOLLOWED)}
    for number, handover in latest.items():
        is_done = True
        if handover.came_to_nothing and not dry_run:
            with suppress(IssueGone):
                is_done = _bring_back(wiring, IssueRef(*split_repository(repository), number), handover)
        yield handover, is_done


def _bring_back(wiring: Wiring, ref: IssueRef, handover: Handover) -> bool:
    github, config = wiring.writing_github, wiring.config_of(ref.repository)
    if not (issue := read_issue(github.issue(ref), ref.repository)).is_open:
        return True
    history = read_history(github, issue, config.labels["approve"])
    if not history.of(SENT):  # a person started that agent, or there is a later plan
        return True

    def rule(record: Record) -> None:
        news = restore(record, history, config, last_ending(history, config), utc_now())
        conversation.apply_events(record, news, utc_now(), AT_ONCE)
        record.caretaker.actions = []
        following.bring_back(record, handover)

    with scratch_records() as records:
        records.change(ref, rule, create=True)
        return Courier(records, github_routes(github), github, secrets=wiring.settings.secrets).deliver(ref)
