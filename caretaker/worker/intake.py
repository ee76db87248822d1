"""Turn what people do on GitHub into stored work, whether a webhook, a job or the sweep saw it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse

from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError
from caretaker.domain.issue.github_shapes import NotForUs, read_events
from caretaker.domain.issue.issue import Activity, Command, Issue, is_app, split_repository
from caretaker.domain.issue.labels import same_label
from caretaker.domain.record import commands, conversation
from caretaker.domain.record.lifecycle import Timing
from caretaker.domain.record.rebuild import rebuild
from caretaker.domain.record.record import Note, Record, Time
from caretaker.domain.record.renames import NAMES_NOTE, RepositoryNames
from caretaker.domain.text.marker import is_our_comment
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.status import state_in_words
from caretaker.worker.allowlist import is_allowed, note_name
from caretaker.worker.blockers import look_again
from caretaker.worker.history import approval_by_label, read_history
from caretaker.worker.ports import GitHub
from caretaker.worker.records import Records
from caretaker.worker.roles import vetted, with_comments_since_plan


class Watch(Note):
    """When Caretaker began to watch a repository, and how far the sweep has checked it."""

    switched_on: Time | None = None
    checked: Time | None = None
    seen: dict[str, str] = {}
    """For each issue that the next check will list again, a digest of how it stood."""


@dataclass
class Intake:
    """The way in for events: it vets them, and applies them to the issue's record."""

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
            note_name(id, issue.ref.repository, self.repositories, self.records)
        if not is_allowed(issue.ref.repository, self.repositories, self.records):
            raise NotForUs("the repository is not on the allowlist")
        is_closing = any(each.kind == "closed" for each in activities)
        unblocked = look_again(self.records, self.github, issue.ref) if self.github and is_closing else []
        try:
            return self.store(activities)
        except NotForUs:
            if not unblocked:
                raise
        return unblocked[0]  # all of them are due, so a sweep finds the others

    def identify_once(self, repository: str) -> None:
        if not self.records.note(NAMES_NOTE, RepositoryNames).of(repository):
            self.identify(repository)

    def identify(self, repository: str) -> None:
        """Ask GitHub for the repository's id and present name, by which its records are found after a rename."""
        if self.github and (found := self.github.repository(repository)).get("id"):
            names = repository, found["full_name"]
            self.records.note(NAMES_NOTE, RepositoryNames, lambda note: note.add(found["id"], *names))

    def present_name(self, repository: str) -> str:
        """What the repository is called now, in lower case, as far as GitHub or the store can say."""
        with suppress(CaretakerError):
            self.identify(repository)
        return self.records.names_of(repository)[-1].lower()

    def store(self, activities: Sequence[Activity]) -> Record:
        """Like `receive`, for a repository that need not be on the allowlist."""
        issue = activities[0].issue
        known = self.records.get(issue.ref)
        if not (counted := self._from_people(activities, known)):
            raise NotForUs("the comment is from neither the reporter nor a maintainer")
        counted = [
            replace(a, command=a.command and with_comments_since_plan(self.github, known, a.command)) for a in counted
        ]
        is_unwanted = False
        if known is None or (known.caretaker.issue is None and known.in_triage):
            try:
                self._require_start(counted, is_queued=known is not None)
            except NotForUs:
                if known or not any(each.command for each in counted):
                    raise
                is_unwanted = True
        command_context = self.command_context(issue.ref.repository) if any(each.command for each in counted) else None
        restore = self.restorer(issue) if known is None and any(each.has_thread for each in counted) else None
        removals = self.removals(known) if known else []

        def apply_events(record: Record) -> bool:
            is_restored = restore is not None and restore(record)
            if is_unwanted and record.created_at is None and record.in_triage:
                commands.leave_alone(record, issue)
            has_work = conversation.apply_events(
                record, [*removals, *counted], self.records.now(), self.timing, command_context
            )
            return has_work or (is_restored and (record.in_triage or bool(record.undelivered)))

        record, has_work = self.records.change(issue.ref, apply_events, create=True)
        if not has_work:
            raise NotForUs(f"nothing new to do: the issue is {state_in_words(record.status)}")
        return record

    def command_context(self, repository: str) -> commands.CommandContext:
        return commands.CommandContext(self.config_of(repository), self.writer_for(repository))

    def restorer(self, issue: Issue) -> Callable[[Record], bool] | None:
        """A rule that gives an empty record the issue's past, as after a transfer. It says whether it did."""
        if self.github is None:
            return None
        history = read_history(self.github, issue)
        has_marks = history.verdicts or history.receipts or history.of("labeled", "unlabeled")
        config = self.config_of(issue.ref.repository) if has_marks else Config()

        def restore(record: Record) -> bool:
            if is_empty := record.created_at is None and record.caretaker.issue is None:
                rebuild(record, history, config, self.records.now())
            return is_empty

        return restore

    def removals(self, record: Record) -> list[Activity]:
        """A maintainer's removal of the verdict's label, whose webhook may come late or never."""
        ours = record.caretaker
        if not (self.github and ours.issue and ours.conversation.mark) or ours.conversation.is_overruled:
            return []
        changes = [each for each in read_events(self.github.events(record.ref)) if each.changes(ours.conversation.mark)]
        if len(changes) < 2 or (last := changes[-1]).kind == "labeled" or is_app(last.actor):
            return []
        write = next((write for write in ours.label_writes if last.changes(write.name)), None)
        # It must follow our own adding. With a personal token our removals come from a maintainer's account too.
        follows_ours = write.added and last.id > write.after if write else is_app(changes[-2].actor)
        return [last.as_activity(replace(ours.issue, replies=(), updated_at=None))] if follows_ours else []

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
        posted = {each.event_id: each.wording for each in record.caretaker.conversation.comments} if record else {}
        stored = {reply.id for reply in record.caretaker.issue.replies} if record and record.caretaker.issue else ()

        def is_passed_over(event: Activity) -> bool:
            """Our own comment, or an edit of one that was never a reply."""
            if (reply := event.comment) is None:
                return False
            is_ours = is_our_comment(reply.body, posted, event.by_outsider)
            return is_ours or (event.is_others_edit and reply.id not in stored)

        theirs = filterfalse(is_passed_over, activities)
        counted = vetted(self.github, (self._approval(a, record) if a.kind == "labeled" else a for a in theirs))
        if counted and not (counted := [each for each in counted if each.kind != "labeled"]):
            raise NotForUs("the label approves nothing")
        return counted

    def _approval(self, labeled: Activity, record: Record | None) -> Activity:
        """The command that a label stands for, if it does."""
        issue = labeled.issue
        if record is None or not same_label(labeled.label, self.config_of(issue.ref.repository).labels["approve"]):
            return labeled
        if self.github:
            # Only its event tells one adding of the label from another.
            approval = approval_by_label(self.github, issue, read_events(self.github.events(issue.ref)), labeled.label)
            return approval.as_activity(issue) if approval else labeled
        command = Command("approve", labeled.actor, f"label-{issue.updated_at}", issue.updated_at)
        may_give = issue.by_maintainer or not labeled.by_reporter
        return replace(labeled, kind="commanded", command=command) if may_give else labeled

    def _require_start(self, activities: Sequence[Activity], is_queued: bool) -> None:
        first = activities[0]
        if not first.issue.is_open:
            raise NotForUs("the issue is closed")
        if is_queued or any(activity.asks_for_triage for activity in activities):
            return
        if first.kind != "opened" and not self.is_new(first.issue):
            raise NotForUs("the issue is from before Caretaker was switched on")
        conversation.require_welcome(first, lambda: self.config_of(first.issue.ref.repository))
