"""One issue in the words of the page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from caretaker.backlog.saved_run import SavedTriage
from caretaker.domain.record.messages import actions_for
from caretaker.domain.record.record import Action, State
from caretaker.domain.record.waiting import Group
from caretaker.domain.text.wording import plural
from caretaker.domain.verdict.comments import code_url, permalink
from caretaker.domain.verdict.result import has_only_leads
from caretaker.domain.verdict.table import verdict_for
from caretaker.evaluate.grading import Grade, grade
from caretaker.evaluate.metrics import rank_of
from caretaker.inbox.board import Row
from caretaker.inbox.choice import with_effect
from caretaker.inbox.item import Comment, Item
from caretaker.worker.records import utc_now

DECIDED, THE_REST = "Decided", "Everything else"
INBOX_GROUPS = (*Group, DECIDED, THE_REST)
BACKTEST_GROUPS = MISSES, RIGHT, UNTOLD = "Misses", "Right", "The ending does not tell"


@dataclass(frozen=True)
class View:
    row: Row

    @property
    def item(self) -> Item:
        return self.row.item

    @property
    def entry(self) -> SavedTriage:
        return self.item.entry

    @cached_property
    def grade(self) -> Grade | None:
        return grade(self.entry) if self.entry.truth else None

    @cached_property
    def group(self) -> str:
        if self.grade:
            return MISSES if self.grade.is_miss else RIGHT if self.grade.mark == "right" else UNTOLD
        if self.row.fate.is_done:
            return DECIDED
        return self.item.group or (Group.FAILURES if self.row.fate.word in ("waiting", "refused") else THE_REST)

    @property
    def finding(self) -> str:
        if result := self.entry.result:
            return verdict_for(result["triage_metadata"]).title
        return "Not yet triaged here" if self.item.is_untriaged else "No finding"

    @property
    def certainty(self) -> str:
        if not (result := self.entry.result):
            return ""
        if not (found := result["triage_metadata"])["confident"]:
            return "unsure"
        if not result["workable_spec"]:
            return ""
        cause = f"cause {found['outcome'] or 'suspected'}, {found['effort_estimate'].lower()} effort"
        return "leads but no cause" if has_only_leads(result) else cause

    @property
    def gist(self) -> str:
        """The first sentence on the cause, or else on the finding."""
        if not (result := self.entry.result):
            return ""
        spec, notes = result["workable_spec"], result["exploration"]["exploration_notes"]
        text = spec["summary"]["root_cause"] if spec else notes or result["triage_metadata"]["reasoning"]
        return re.split(r"(?<=\.)\s+(?=[A-Z`])", text, maxsplit=1)[0]

    @property
    def problem(self) -> str:
        """Why it waits for a person, where the finding does not say."""
        item, record = self.item, self.item.record
        usual = verdict_for(item.entry.result["triage_metadata"]).why if item.entry.result else ""
        stuck = record and record.in_triage and str(record.error or "")
        undelivered = record and record.undelivered and not self.row.fate.word and record.caretaker.delivery_error
        return item.entry.error or stuck or undelivered or item.plan.reason.removeprefix(usual).strip()

    @property
    def age(self) -> str:
        if (filed := self.item.issue.created_at) is None:
            return ""
        days = (utc_now() - filed).days
        count, unit = (days // 365, "year") if days >= 730 else (days // 30, "month") if days >= 60 else (days, "day")
        return f"{plural(count, unit)} old" if count > 0 else "filed today"

    @property
    def has_maintainers_reply(self) -> bool:
        ours = self.item.record.caretaker if self.item.record else State()
        states = {each.event_id: each.state for each in ours.actions}
        theirs = (each for each in ours.conversation.comments if each.by_maintainer)
        has_decided = any(states.get(each.event_id, each.state) in ("done", "published") for each in theirs)
        return has_decided or any(reply.role == "maintainer" and reply.body for reply in self.item.issue.replies)

    @property
    def thread(self) -> Sequence[Comment]:
        names = {"bot": "Caretaker", "maintainer": "A maintainer"}
        replies = (reply for reply in self.item.issue.replies if reply.body)
        return self.item.thread or [Comment(names.get(each.role, f"The {each.role}"), each.body) for each in replies]

    @property
    def actions(self) -> list[Action]:
        """Those of the record, or else those that the run would send as it stands."""
        item = self.item
        if item.record and (self.row.fate.word or item.record.caretaker.result == item.entry.result):
            return [action for action in item.record.caretaker.actions if action.kind != "REACTION"]
        actions = actions_for(item.plan, item.issue.ref, "shown")
        return actions if self.grade else list(with_effect(actions, item.issue))

    @property
    def words(self) -> str:
        """What a search looks in, besides the row's own text."""
        truth, issue = self.entry.truth, self.item.issue
        found = self.entry.result["exploration"] if self.entry.result else None
        files = [
            *(found["primary_source_files"] + found["related_files"] if found else ()),
            *(truth.fix_files if truth else ()),
        ]
        return " ".join([str(issue.ref), *files, *self.item.plan.labels]).lower()

    @property
    def where_the_fix_was(self) -> str:
        """For a miss: whether the index or the model had come upon the right file."""
        entry, truth = self.entry, self.entry.truth
        if not (self.grade and self.grade.is_miss and truth and truth.fix_files):
            return ""
        opened = (event["arguments"].get("path") for event in entry.events if event.get("name") == "view_file")
        if path := next((path for path in opened if path in truth.fix_files), None):
            return f"The model opened {path}."
        rank = rank_of(truth.index, truth.fix_files)
        return f"The index had a fixed file at rank {rank}." if rank else "The index's first five had no fixed file."

    @property
    def url(self) -> str:
        """The repository's address. Empty for a folder that is not on GitHub, and for anything but a web address."""
        url = self.entry.repository_url
        return url if url.startswith(("https://", "http://")) and self.item.issue.ref.owner != "local" else ""

    @property
    def code_url(self) -> str:
        return code_url(self.url, self.entry.result) if self.entry.result else self.url

    def link(self, path: str, line: int | None = None) -> str:
        commit = self.entry.result["run"]["commit"] if self.entry.result else None
        return permalink(self.code_url, commit, path, line)
