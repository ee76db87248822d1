"""Find Caretaker's own events in a history that was read with anybody's token, and so does not say which they are."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from caretaker.domain.config import Config
from caretaker.domain.issue.history import RECEIPT, IssueEvent, IssueHistory
from caretaker.domain.issue.labels import has_label, label_key
from caretaker.domain.record.record import Record
from caretaker.domain.text.marker import ANSWER, PLAN, RESTART, shows_plan
from caretaker.search.labels.names import is_learned

ACTIONS = "github-actions[bot]"
"""Every workflow of a repository writes from this account."""

_ANSWERS = (ANSWER, RESTART)
_ONE_ROUND = timedelta(seconds=15)
"""A round's writes are about a second apart."""


@dataclass(frozen=True)
class Attributed:
    """A history in which Caretaker's events say so, and the issue's record if there is one."""

    history: IssueHistory
    record: Record | None

    @cached_property
    def ours(self) -> list[IssueEvent]:
        """Our events, without our answers to commands, which are no verdicts."""
        return [each for each in self.history.events if each.who == "caretaker" and each.marker_kind not in _ANSWERS]

    @property
    def of_rounds(self) -> list[IssueEvent]:
        """The same without a plan that was posted on request, whose time is not that of its triage."""
        return [event for event in self.ours if event.marker_kind != PLAN]


def accounts_seen(histories: Iterable[IssueHistory]) -> set[str]:
    """The Apps that have posted a comment of ours. Anyone can paste a marker, but only an admin installs an App."""
    return {event.actor for each in histories for event in each.of("commented", by="program") if event.marker_kind}


def attribute(history: IssueHistory, record: Record | None, accounts: Collection[str], config: Config) -> Attributed:
    comments = list(_our_comments(history, record, accounts))
    labels = (
        _recorded(history, record, accounts, config) if record else _by_account(history, comments, accounts, config)
    )
    ours = {*comments, *labels}
    events = [replace(event, who="caretaker") if event in ours else event for event in history.events]
    return Attributed(replace(history, events=events), record)


def _our_comments(history: IssueHistory, record: Record | None, accounts: Collection[str]) -> Iterator[IssueEvent]:
    marked, unseen = [event for event in history.events if event.marker_kind], set[str]()
    if record:
        # The plan's comment is reused, and may keep a marker that the record has forgotten.
        plans = [event.marker for event in marked if event.by_member and shows_plan(event.text)]
        unseen = {*plans[:1], *(posted.event_id for posted in record.caretaker.conversation.comments)}
    for event in marked:
        # With a personal token we write as a maintainer. A copy of our comment can only come after it.
        if event.actor in accounts or event.marker in unseen or (event.marker_kind in _ANSWERS and event.by_member):
            unseen.discard(event.marker)
            yield event


def _recorded(history: IssueHistory, record: Record, accounts: Collection[str], config: Config) -> Iterator[IssueEvent]:
    """Our label changes, by the record. We never touch a label after a person has, so ours are the first, or none."""
    state = record.caretaker
    written = {label_key(write.name): write.added for write in state.label_writes}
    # Another service that applies our messages notes no writes.
    asked = (*state.labelled, *state.picked, *config.verdict_labels)
    for name in {label_key(event.label) for event in history.of("labeled", "unlabeled")}:
        first = (changes := history.changes_to(name))[0]
        by_first = [event for event in changes if event.actor == first.actor]
        if first.who == "program":
            if name in written or (has_label(asked, name) and (first.actor != ACTIONS or ACTIONS in accounts)):
                yield from by_first
        elif name in written:
            is_as_we_left_it = written[name] == (changes[-1].kind == "labeled")
            yield from changes if is_as_we_left_it and by_first == changes else [first]


def _by_account(
    history: IssueHistory, comments: list[IssueEvent], accounts: Collection[str], config: Config
) -> Iterator[IssueEvent]:
    """Our label changes, with no record. From a shared account, only one that came with a round and may be ours."""
    changes = [event for event in history.of("labeled", "unlabeled") if event.actor in accounts]
    rounds = [event.at for event in comments if event.marker_kind not in _ANSWERS]
    rounds += [event.at for event in changes if event.changes(*config.effort_labels, config.labels["auto_close"])]
    # GraphQL may leave `[bot]` off the name of an App that reacted.
    reactors = {*accounts, *(name.removesuffix("[bot]") for name in accounts)}
    rounds += [event.at for event in history.of(RECEIPT) if event.actor.lower() in reactors]
    learned = config.learned_labels
    for event in changes:
        may_be_ours = event.changes(*config.all_labels) or (
            learned.apply and is_learned(event.label, learned.include, learned.exclude)
        )
        is_own_account = event.who == "program" and event.actor != ACTIONS
        if is_own_account or (may_be_ours and any(abs(event.at - at) <= _ONE_ROUND for at in rounds)):
            yield event
