"""Tell Caretaker's deeds on an issue from those of people and of other programs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from caretaker.domain.config import Config
from caretaker.domain.issue.history import IssueEvent, IssueHistory
from caretaker.domain.issue.issue import is_app
from caretaker.domain.record.record import Record
from caretaker.domain.text.marker import ANSWER, PLAN, is_our_event, marker_in, shows_plan, token_and_kind
from caretaker.search.labels.names import is_learned

ACTIONS = "github-actions[bot]"
"""Every workflow of a repository writes from this account."""

_ONE_ROUND = timedelta(seconds=15)
"""A round's writes are about a second apart."""


@dataclass(frozen=True)
class Attributed:
    history: IssueHistory
    record: Record | None
    ours: list[IssueEvent]
    """Without our answers to commands, which are no verdicts."""
    peoples: list[IssueEvent]

    @property
    def of_rounds(self) -> list[IssueEvent]:
        """Without a plan that was posted on request, whose time is not that of its triage."""
        return [deed for deed in self.ours if comment_kind(deed) != PLAN]


def comment_kind(deed: IssueEvent) -> str:
    marker = marker_in(deed.text) or ""
    return token_and_kind(marker)[1] if is_our_event(marker) else ""


def accounts_seen(histories: Iterable[IssueHistory]) -> set[str]:
    """The Apps that have posted a comment of ours. Anyone can paste a marker, but only an admin installs an App."""
    deeds = (deed for each in histories for deed in each.deeds)
    return {deed.actor for deed in deeds if is_app(deed.actor) and comment_kind(deed)}


def attribute(history: IssueHistory, record: Record | None, accounts: Collection[str], config: Config) -> Attributed:
    comments = list(_our_comments(history, record, accounts))
    changes = [deed for deed in history.deeds if deed.label]
    if record:
        labels = list(_recorded(changes, record, accounts, config))
    else:
        labels = _by_account(changes, history, comments, accounts, config)
    ours = {*comments, *labels}
    return Attributed(
        history,
        record,
        [deed for deed in history.deeds if deed in ours and comment_kind(deed) != ANSWER],
        [deed for deed in history.deeds if deed not in ours and not is_app(deed.actor)],
    )


def _our_comments(history: IssueHistory, record: Record | None, accounts: Collection[str]) -> Iterator[IssueEvent]:
    unseen = {said.event_id for said in record.caretaker.conversation.said} if record else set()
    if record:
        # The plan's comment is reused, and may keep a marker that the record has forgotten.
        plans = (str(marker_in(deed.text)) for deed in history.deeds if deed.by_member and shows_plan(deed.text))
        unseen.update(islice(plans, 1))
    for deed in history.deeds:
        marker, kind = marker_in(deed.text), comment_kind(deed)
        # With a personal token we write as a maintainer. A copy of our comment can only come after it.
        if kind and (deed.actor in accounts or marker in unseen or (kind == ANSWER and deed.by_member)):
            unseen -= {marker}
            yield deed


def _recorded(
    changes: Sequence[IssueEvent], record: Record, accounts: Collection[str], config: Config
) -> Iterator[IssueEvent]:
    """We never touch a label after a person has, so ours are the first changes to it, or none."""
    state = record.caretaker
    written = {write.name.lower(): write.added for write in state.label_writes}
    # Another service that applies our messages notes no writes.
    asked = {name.lower() for name in (*state.labelled, *state.picked, *config.verdict_labels)}
    for name in {deed.label.lower() for deed in changes}:
        history = [deed for deed in changes if deed.label.lower() == name]
        first = history[0]
        if is_app(first.actor):
            is_known = name in written or (name in asked and (first.actor != ACTIONS or ACTIONS in accounts))
            yield from (deed for deed in history if deed.actor == first.actor and is_known)
        elif name in written:
            is_as_we_left_it = written[name] == (history[-1].kind == "labeled")
            yield from history if is_as_we_left_it and all(d.actor == first.actor for d in history) else [first]


def _by_account(
    changes: Sequence[IssueEvent],
    history: IssueHistory,
    comments: Sequence[IssueEvent],
    accounts: Collection[str],
    config: Config,
) -> list[IssueEvent]:
    """From an account that others use too, a label is ours only if it came with a round, and we might set it."""
    mine = [deed for deed in changes if deed.actor in accounts]
    telling = {name.lower() for name in (*config.effort_labels, config.labels["auto_close"])}
    rounds = [deed.at for deed in comments if comment_kind(deed) != ANSWER]
    rounds += [deed.at for deed in mine if deed.label.lower() in telling]
    rounds += [at for account, at in history.receipts.items() if {account, f"{account}[bot]"} & set(accounts)]
    named, learned = {name.lower() for name in config.all_labels}, config.learned_labels

    def is_ours(deed: IssueEvent) -> bool:
        may_be = deed.label.lower() in named or (
            learned.apply and is_learned(deed.label, learned.include, learned.exclude)
        )
        return may_be and any(abs(deed.at - at) <= _ONE_ROUND for at in rounds)

    return [deed for deed in mine if (is_app(deed.actor) and deed.actor != ACTIONS) or is_ours(deed)]
