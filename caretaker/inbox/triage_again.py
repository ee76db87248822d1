"""Triage an issue for the inbox. It is a dry run, so nothing is sent until the maintainer accepts what it finds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from caretaker.backlog.attempt import dry_run
from caretaker.backlog.paid_results import is_paid
from caretaker.backlog.proposals import hold_as_delivery_would
from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.errors import SettingsError, TriageFailed
from caretaker.domain.issue.issue import Reply
from caretaker.domain.issue.labels import has_label, without_labels
from caretaker.domain.record.waiting import Group
from caretaker.inbox.item import Item
from caretaker.triage.case import Settled
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Workspace
from caretaker.worker.ports import GitHub


@dataclass
class SecondLook:
    triager: Callable[[], Triager]
    workspace_for: Callable[[SavedTriage], Workspace]
    github: GitHub | None

    def __call__(self, item: Item, hint: str) -> SavedTriage:
        triager, issue, hint = self.triager(), item.issue, hint.strip()
        if is_paid(item.entry) and not triager.engine.model:
            raise SettingsError("A model made this finding, and none is set. Start again with GEMINI_API_KEY set.")
        told = (*issue.replies, *([Reply("hint", "maintainer", hint)] if hint else []))
        asked = replace(issue, replies=told, labels=tuple(without_labels(issue.labels, item.earlier_labels)))
        is_decided = bool(hint) and item.plan.verdict == "needs_decision"
        has_effort = any(has_label(issue.labels, name) for name in item.proposal.config.effort_labels)
        is_bug, is_doubted = is_decided or (item.for_action == "approve" and has_effort), item.group is Group.OBJECTIONS
        settled = Settled(is_bug or is_doubted, is_bug, bool(hint), is_asked_for=True, is_decided=is_decided)
        entry = dry_run(triager, asked, self.workspace_for(item.entry), settled=settled)
        if entry.result is None:
            raise TriageFailed(entry.error)
        entry.issue, entry.events, entry.config_from = issue, [], item.entry.config_from
        hold_as_delivery_would(entry, item.proposal.operator.approval, self.github, is_fresh=False)
        entry.checksum = entry.checksum_now
        return entry
