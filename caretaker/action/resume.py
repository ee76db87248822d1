"""Work out what a run of the Action has to do, from the issue's history alone.

GitHub drops queued runs and repeats failed ones, so the whole issue decides, and not just the event in hand.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from caretaker.domain import old_marks
from caretaker.domain.config import DEFAULT_LABELS, Config
from caretaker.domain.issue.github_shapes import NotForUs
from caretaker.domain.issue.history import BEGINNING, END, RECEIPT, IssueHistory, Moment
from caretaker.domain.issue.issue import Activity, Command
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record import commands, conversation, lifecycle
from caretaker.domain.record.labels import Labels
from caretaker.domain.record.last_round import Ending, last_ending, round_token
from caretaker.domain.record.rebuild import AT_ONCE, restore
from caretaker.domain.record.record import Action, Record
from caretaker.domain.text.marker import token_and_kind
from caretaker.domain.text.replies import statements
from caretaker.domain.verdict.status import NEEDS_HUMAN, NEEDS_INFO, TRIAGED

A_RUN = timedelta(hours=1)
"""By then a run of the Action is over."""


@dataclass(frozen=True)
class Round:
    """A round that a run is to make, or to finish."""

    token: str
    is_accepted: bool = False
    """An earlier run took the issue for a bug, in public, and stopped before its ready event."""


@dataclass
class Recovery:
    """One run's reading of an issue. `trigger` is the event that started the run."""

    history: IssueHistory
    config: Config
    trigger: Activity
    is_rerun: bool
    now: datetime
    is_offline: bool = False

    @property
    def open_commands(self) -> list[Command]:
        """The commands still to be followed or answered. A call for triage is among them only on a closed issue."""
        history, trigger = self.history, self.trigger
        given = [
            event.command
            for event in history.events
            if event.command and not (event.reply and (history.issue.is_open or event.id in history.receipts))
        ]
        if history.has_reactions:
            return given
        # Nothing shows which were followed, so only this run's own can be.
        own = int(trigger.comment.id) if trigger.comment else 0 if trigger.kind == "labeled" else None
        return [command for command in given if command.comment_id == own]

    def resume(self, record: Record) -> Round | None:
        """Fill an empty record. Returns None if only commands wait, and raises NotForUs if nothing does."""
        has_commands = bool(self.open_commands)
        try:
            return self._resume_round(record)
        except NotForUs:
            if not has_commands:
                raise
        if record.in_triage:
            commands.leave_alone(record, self.history.issue)
            record.caretaker.actions = []
        return None

    def _resume_round(self, record: Record) -> Round:
        history, ending = self._last_round()
        if ending is None and not any(event.asks_for_triage for event in history.events):
            self._require_new_issue()
        if ending and ending.comment and _is_unfinished_plan(ending, history):
            # The round is made again under its own token, so its comment is not posted twice.
            due, ending = Round(token_and_kind(ending.comment.marker)[0], is_accepted=True), None
        else:
            is_accepted = self.is_rerun and self._set_effort_after(ending.moment if ending else BEGINNING)
            due = Round(round_token(history), is_accepted)

        news, ours, issue = restore(record, history, self.config, ending, self.now), record.caretaker, history.issue
        ours.actions = [action for action in ours.actions if ending and _is_left_to_do(action, ending, history)]
        conversation.apply_events(record, news, self.now, AT_ONCE)
        ours.conversation.is_decided = _may_be_decided(history, self.config)
        if due.is_accepted:
            ours.conversation.past_verdicts.append("already_fixed")
        if self.trigger.kind == "reopened" and not history.of("reopened"):  # lists can lag
            conversation.apply_events(record, [replace(self.trigger, issue=issue)], self.now, AT_ONCE)
        if ending and _is_edited_since(ending, history) and self._is_edit_news(ending):
            conversation.respond(record, Activity("edited", issue, issue.author), False, True, self.now)
        basis, unblocked_at = ours.conversation.basis, self.trigger.unblocked_at
        is_unsent = record.status == TRIAGED and history.has_reactions and not basis.was_sent
        if is_unsent and unblocked_at and basis.as_of and unblocked_at >= basis.as_of:
            lifecycle.new_round(record)

        if record.in_triage and not issue.is_open:
            raise NotForUs("the issue is closed")
        if not (record.in_triage or record.undelivered):
            raise NotForUs("it is waiting for the reporter" if record.status == NEEDS_INFO else "it has been triaged")
        return due

    def _last_round(self) -> tuple[IssueHistory, Ending | None]:
        """The history with only the marks that can be believed, and the ending that they show."""
        history, config, trigger = self.history, self.config, self.trigger
        if trigger.kind == "opened" and not (self.is_rerun or history.verdicts or self._set_effort_after(BEGINNING)):
            history = history.without_receipts()  # this is the first run, so any 👀 is another workflow's
        history = old_marks.upgrade_comments(history, config)

        by_any_label = last_ending(
            old_marks.upgrade_labels(history, config, self.now, before=END), config, self.is_offline
        )
        if by_any_label and self._stands_without_receipt(by_any_label):
            return history, by_any_label
        # A label that came after this run's own event is another workflow's, or that of a run which did not finish.
        own = (event.moment for event in history.replies if event.reply == trigger.comment)
        started = BEGINNING if trigger.kind == "opened" else next(own, END)
        believed = old_marks.upgrade_labels(history, config, self.now, before=started)
        return history, last_ending(believed, config, self.is_offline)

    def _stands_without_receipt(self, ending: Ending) -> bool:
        if self.is_rerun:  # no other workflow sets this name, and a second opinion must not undo a hand-over
            return has_label(ending.plan.labels, DEFAULT_LABELS["needs_human"])
        return not self.history.has_reactions and ending.plan.status != NEEDS_HUMAN

    def _set_effort_after(self, since: Moment) -> bool:
        labels = self.history.of("labeled", by="caretaker")
        return any(event.moment > since and event.changes(*self.config.effort_labels) for event in labels)

    def _require_new_issue(self) -> None:
        """Raise NotForUs unless the issue was just opened, or is reopened after its first run found it closed."""
        issue, kind = self.history.issue, self.trigger.kind
        closed_at = min((event.at for event in self.history.of("closed")), default=issue.updated_at or END.at)
        was_cut_short = issue.created_at is not None and closed_at < issue.created_at + A_RUN
        if kind != "opened" and not (kind == "reopened" and was_cut_short):
            raise NotForUs("it has not been triaged, and only a new issue or a command starts that")
        conversation.require_welcome(self.trigger, lambda: self.config)

    def _is_edit_news(self, ending: Ending) -> bool:
        """Whether an edit is the reporter's, and unread. A round that read one and said nothing has left a receipt."""
        history, trigger, since = self.history, self.trigger, ending.moment.at
        editors = {edit.editor.lower() for edit in history.edits or () if edit.at >= since}
        may_be_reporters = history.edits is None or history.issue.author.lower() in editors
        if trigger.is_others_edit or not (may_be_reporters or history.last("renamed").at >= since):
            return False
        if trigger.by_reporter and trigger.kind != "opened":
            return not (trigger.kind == "commented" and trigger.comment and int(trigger.comment.id) in history.receipts)
        return ending.plan.status == NEEDS_INFO and history.last(RECEIPT) < ending.moment


def _may_be_decided(history: IssueHistory, config: Config) -> bool:
    """Whether a maintainer answered a hand-over in words, and asked for triage. No mark says what it was for."""
    labelled = history.of("labeled", by="caretaker")
    handed_over = next((each.moment for each in labelled if each.changes(config.labels["needs_human"])), END)
    asked = max((each.moment for each in history.replies if each.asks_for_triage), default=BEGINNING)
    theirs = (each for each in history.replies if each.who == "maintainer" or each.by_member or each.asks_for_triage)
    return bool(statements(each.reply for each in theirs if each.reply and handed_over < each.moment <= asked))


def _is_unfinished_plan(ending: Ending, history: IssueHistory) -> bool:
    """Whether a run posted its plan and stopped short of its receipt."""
    awaits_receipt = ending.comment is not None and ending.comment.needs_receipt
    return ending.plan.status == TRIAGED and awaits_receipt and history.last(RECEIPT) < ending.moment


def _is_edited_since(ending: Ending, history: IssueHistory) -> bool:
    """Whether the text that a round's comment answered has changed. The comment's token begins with its digest."""
    if ending.comment is None:
        return False
    then, now = token_and_kind(ending.comment.marker)[0], round_token(history, ending.read_up_to)
    return then.partition("_")[0] != now.partition("_")[0]


def _is_left_to_do(action: Action, ending: Ending, history: IssueHistory) -> bool:
    """Whether this is a change of labels that a run failed at, after it had posted its comment."""
    if ending.comment is None or ending.plan.status == TRIAGED or not ending.comment.is_by(history.bot):
        return False
    labels = Labels(history.issue.labels, history.events, (), history.bot)
    if action.kind == "UNLABEL":
        return bool(labels.to_remove(action.labels))
    touched = [event.label for event in history.events if event.moment > ending.moment]
    return any(not has_label(touched, write.name) for write in labels.to_add(action.labels, ()))
