"""Turn what people do on GitHub into stored work, whether a webhook, a job or the sweep saw it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse

from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, NotFound
from caretaker.domain.issue.github_shapes import NotForUs, comment_event, read_issue
from caretaker.domain.issue.issue import Activity, Command, Issue, Reply, is_app, split_repository, with_triage_of
from caretaker.domain.issue.labels import same_label
from caretaker.domain.issue.payload import Payload, read_text
from caretaker.domain.issue.timeline import label_events_in
from caretaker.domain.record import commands, conversation
from caretaker.domain.record.commands import has_command
from caretaker.domain.record.lifecycle import Timing
from caretaker.domain.record.rebuild import A_DAY, rebuild
from caretaker.domain.record.record import Note, Record, Time
from caretaker.domain.record.renames import NAMES_NOTE, RepositoryNames
from caretaker.domain.text.marker import is_our_comment
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.worker.history import label_orders, read_timeline, with_thread
from caretaker.worker.ports import GitHub
from caretaker.worker.records import Records
from caretaker.worker.roles import vetted

log = logging.getLogger(__name__)


class Watch(Note):
    switched_on: Time | None = None
    checked: Time | None = None
    seen: dict[str, str] = {}
    """For each issue that the next check will list again, a digest of how it stood."""


@dataclass
class Intake:
    records: Records
    repositories: Sequence[str]
    config_of: Callable[[str], Config]
    writer_for: Callable[[str], CommentWriter]
    github: GitHub | None = None
    timing: Timing = field(default_factory=Timing)

    def receive(self, *activities: Activity) -> Record:
        """Store what happened on one issue, and return the record if there is now work to do. Else raise NotForUs."""
        issue = activities[0].issue
        if id := activities[0].repository_id:
            self._note_name(id, issue.ref.repository)
        if not is_allowed(issue.ref.repository, self.repositories, self.records):
            raise NotForUs("the repository is not on the allowlist")
        return self._store_events(activities)

    def identify(self, repository: str) -> None:
        """Ask GitHub for the repository's id and present name, by which its records are found after a rename."""
        if self.github and (found := self.github.repository(repository)).get("id"):
            names = repository, found["full_name"]
            self.records.note(NAMES_NOTE, RepositoryNames, lambda note: note.add(found["id"], *names))

    def _note_name(self, id: int, repository: str) -> None:
        def add(note: RepositoryNames) -> None:
            if str(id) in note.by_id or repository.lower() in map(str.lower, self.repositories):
                note.add(id, repository)

        self.records.note(NAMES_NOTE, RepositoryNames, add)

    def _store_events(self, activities: Sequence[Activity]) -> Record:
        issue = activities[0].issue
        known = self.records.get(issue.ref)
        if not (heard := self._from_people(activities, known)):
            raise NotForUs("the comment is from neither the reporter nor a maintainer")
        is_unwanted = False
        if known is None or (known.caretaker.issue is None and known.in_triage):
            try:
                self._require_start(heard, is_queued=known is not None)
            except NotForUs:
                if known or not any(each.order for each in heard):
                    raise
                is_unwanted = True
        command_context = self.command_context(issue.ref.repository) if any(each.order for each in heard) else None
        restore = self.restorer(issue) if known is None and any(each.has_thread for each in heard) else None
        removals = self.removals(known) if known else []

        def apply_events(record: Record) -> bool:
            is_restored = restore is not None and restore(record)
            if is_unwanted and record.created_at is None and record.in_triage:
                commands.leave_alone(record, issue)
            has_work = conversation.apply_events(
                record, [*removals, *heard], self.records.now(), self.timing, command_context
            )
            return has_work or (is_restored and (record.in_triage or bool(record.undelivered)))

        record, has_work = self.records.change(issue.ref, apply_events, create=True)
        if not has_work:
            raise NotForUs(f"nothing new to do: the issue is {record.status}")
        return record

    def command_context(self, repository: str) -> commands.CommandContext:
        return commands.CommandContext(self.config_of(repository), self.writer_for(repository))

    def prepare_job(self, payload: Payload) -> Issue:
        """Add what a job's payload leaves out, where there are credentials. The job can do without it."""
        issue = payload.issue
        try:
            if self.github and not self.records.note(NAMES_NOTE, RepositoryNames).of(issue.ref.repository):
                with suppress(NotFound):
                    self.identify(issue.ref.repository)
            known = self.records.get(issue.ref) if self.github else None
            if self.github and (known is None or known.in_triage or issue.replies):
                issue = self._completed(self.github, issue, known)
        except CaretakerError as error:
            log.warning("%s is triaged from the payload alone: %s", issue.ref, error, extra={"issue": issue.ref})
        known = self.records.get(issue.ref) if issue.replies else None
        author = issue.author or (known.caretaker.issue.author if known and known.caretaker.issue else "")
        return replace(issue, replies=tuple(_with_role(reply, payload.sender, author) for reply in issue.replies))

    def _completed(self, github: GitHub, issue: Issue, known: Record | None) -> Issue:
        """The issue without the payload's comment, if GitHub has that: it is then heard as a webhook's would be."""
        raw = github.issue(issue.ref)
        current = replace(read_issue(raw, issue.ref.repository), ref=issue.ref)
        issue = with_triage_of(current, replace(issue, author=current.author))
        is_old = current.created_at is not None and self.records.now() - current.created_at > A_DAY
        if known is None and (raw.get("comments") or (current.labels and is_old)) and (restore := self.restorer(issue)):
            self.records.change(issue.ref, restore, create=True)
        elif known and (removals := self.removals(known)):
            now = self.records.now()
            self.records.change(issue.ref, lambda record: conversation.apply_events(record, removals, now, self.timing))
        has_no_text = known is not None and known.caretaker.issue is None
        comments = github.comments(issue.ref) if raw.get("comments") and (issue.replies or has_no_text) else []
        texts = {reply.body.strip() for reply in issue.replies}
        same = [each for each in comments if read_text(each.get("body"), "comment").strip() in texts]
        unseen = () if same else issue.replies
        if has_no_text:
            return replace(issue, replies=(*with_thread(github, current, comments).replies, *unseen))
        if known and same:
            with suppress(NotForUs):
                self._store_events([comment_event(current, same[-1])])
        return replace(issue, replies=unseen)

    def restorer(self, issue: Issue) -> Callable[[Record], bool] | None:
        """A rule that gives an empty record the issue's past, as after a transfer. It says whether it did."""
        if self.github is None:
            return None
        timeline = read_timeline(self.github, issue)
        has_marks = timeline.remarks or timeline.receipts or timeline.label_events
        config = self.config_of(issue.ref.repository) if has_marks else Config()

        def restore(record: Record) -> bool:
            if is_empty := record.created_at is None and record.caretaker.issue is None:
                rebuild(record, timeline, config, self.records.now())
            return is_empty

        return restore

    def removals(self, record: Record) -> list[Activity]:
        """A maintainer's removal of the verdict's label, whose webhook may come late or never."""
        ours = record.caretaker
        if not (self.github and ours.issue and ours.conversation.mark) or ours.conversation.is_overruled:
            return []
        events = label_events_in(self.github.events(record.ref))
        history = [event for event in events if same_label(event.name, ours.conversation.mark)]
        if len(history) < 2 or (last := history[-1]).added or is_app(last.actor):
            return []
        write = next((write for write in ours.label_writes if same_label(write.name, ours.conversation.mark)), None)
        # It must follow our own adding. With a personal token our removals come from a maintainer's account too.
        if not (write.added and last.moment.id > write.after if write else is_app(history[-2].actor)):
            return []
        return [Activity("unlabeled", replace(ours.issue, replies=(), updated_at=None), last.actor, label=last.name)]

    def switch_on(self) -> None:
        """Note, the first time only, where the backlog ends."""
        now = self.records.now().replace(microsecond=0)
        for repository in self.repositories:
            self.watch(repository, lambda watch: setattr(watch, "switched_on", watch.switched_on or now))

    def watch(self, repository: str, rule: Callable[[Watch], object] = lambda watch: None) -> Watch:
        first_name = self.records.names_of(repository)[0].lower()
        return self.records.note("watch:{}:{}".format(*split_repository(first_name)), Watch, rule)

    def is_new(self, issue: Issue) -> bool:
        since = self.watch(issue.ref.repository).switched_on
        return bool(since and issue.created_at and issue.created_at >= since)

    def _from_people(self, activities: Sequence[Activity], record: Record | None) -> list[Activity]:
        said = {each.event_id: each.wording for each in record.caretaker.conversation.said} if record else {}
        stored = {reply.id for reply in record.caretaker.issue.replies} if record and record.caretaker.issue else ()

        def is_passed_over(event: Activity) -> bool:
            """Our own comment, or an edit of one that was never a reply."""
            if (reply := event.comment) is None:
                return False
            is_ours = is_our_comment(reply.body, said, event.by_outsider)
            return is_ours or (event.is_others_edit and reply.id not in stored)

        theirs = filterfalse(is_passed_over, activities)
        heard = vetted(self.github, (self._approval(a, record) if a.kind == "labeled" else a for a in theirs))
        if heard and not (heard := [each for each in heard if each.kind != "labeled"]):
            raise NotForUs("the label approves nothing")
        return heard

    def _approval(self, labeled: Activity, record: Record | None) -> Activity:
        """The order that a label stands for, if it does."""
        issue = labeled.issue
        if record is None or labeled.label.lower() != self.config_of(issue.ref.repository).labels["approve"].lower():
            return labeled
        if self.github:
            # Only its event tells one adding of the label from another.
            given = label_orders(self.github, issue, self.github.events(issue.ref), labeled.label)
            return next((activity for _, activity in given), labeled)
        order = Command("approve", labeled.actor, f"label-{issue.updated_at}", issue.updated_at)
        may_give = issue.by_maintainer or not labeled.by_reporter
        return replace(labeled, kind="ordered", order=order) if may_give else labeled

    def _require_start(self, activities: Sequence[Activity], is_queued: bool) -> None:
        first = activities[0]
        if not first.issue.is_open:
            raise NotForUs("the issue is closed")
        if is_queued or any(activity.asks_for_triage for activity in activities):
            return
        if first.kind != "opened" and not self.is_new(first.issue):
            raise NotForUs("the issue is from before Caretaker was switched on")
        conversation.require_welcome(first, lambda: self.config_of(first.issue.ref.repository))


def is_allowed(repository: str, allowlist: Sequence[str], records: Records) -> bool:
    """Whether the allowlist has the repository, by this name or by one that it had."""
    allowed = {name.lower() for name in allowlist}
    return repository.lower() in allowed or not allowed.isdisjoint(map(str.lower, records.names_of(repository)))


def _with_role(reply: Reply, sender: str, author: str) -> Reply:
    """A payload's comment is the reporter's or a maintainer's. Where no name tells which, a command is the latter's."""
    if reply.updated_at:  # GitHub has said
        return reply
    by_maintainer = sender.lower() != author.lower() if sender and author else has_command(reply.body)
    return replace(reply, role="maintainer") if by_maintainer else reply
