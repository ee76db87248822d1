"""Rebuild a record from the issue itself, for a GitHub Action, whose disk does not last.

GitHub drops queued runs of a concurrency group, so this reads the whole issue rather than trusting one event.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from caretaker.domain import lifecycle, thread
from caretaker.domain.config import LabelNames
from caretaker.domain.conversation import ANSWERED_NOTICE
from caretaker.domain.github_shapes import Json, NotForUs, comment_event, is_from_bot, login, read_issue
from caretaker.domain.issue import Activity, Issue, Reply, digest
from caretaker.domain.marker import QUESTIONS, event_id, marker_in
from caretaker.domain.messages import reaction
from caretaker.domain.record import Record
from caretaker.worker.intake import Intake
from caretaker.worker.outlets import open_issue
from caretaker.worker.ports import GitHub

_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass
class _Thread:
    issue: Issue
    """With the replies that triage reads, ours included."""
    command: Json | None = None
    last_marker: str = ""
    last_spoke: datetime = _NEVER
    reporter_spoke: datetime = _NEVER
    questions_asked: int = 0

    @property
    def token(self) -> str:
        """The same text gives the same event ids, so a re-run finds its own comment."""
        said = tuple(reply for reply in self.issue.replies if reply.role == "reporter")
        return digest(replace(self.issue, replies=said).fingerprint, str(self.command and self.command["id"]))


def restore(trigger: Activity, github: GitHub, intake: Intake, names: LabelNames) -> str:
    """Store the work that the issue calls for and return the round's token, or raise NotForUs."""
    ref, bot = trigger.issue.ref, github.login.lower()
    seen = _read_thread(read_issue(open_issue(github, ref), ref.repository), github, intake)
    added = [event for event in github.label_events(ref) if event.added and event.actor.lower() == bot]
    verdict_names = {name.lower() for name in names.model_dump(exclude={"needs_info"}).values()}
    verdict = next((event for event in reversed(added) if event.name.lower() in verdict_names), None)
    acted = max(seen.last_spoke, verdict.at if verdict else _NEVER)

    is_commanded = False
    if command := seen.command:
        has_eyes = any(login(each.get("user")).lower() == bot for each in github.reactions(ref, command["id"]))
        is_rerun = trigger.comment is not None and trigger.comment.id == str(command["id"])
        is_commanded = not has_eyes or (is_rerun and _created(command) > acted)
    # In a round the comment comes before the label, so the later of the two says how the round ended.
    is_waiting = seen.last_marker.endswith(QUESTIONS) and not (verdict and verdict.at >= seen.last_spoke)
    answered = (trigger.by_reporter and trigger.kind != "opened") or seen.reporter_spoke > acted
    objects = False
    if is_commanded:
        pass
    elif is_waiting:
        if not answered or seen.last_marker == event_id(seen.token, QUESTIONS):
            raise NotForUs("it is waiting for the reporter")
    elif verdict:
        is_unchanged = seen.last_marker == event_id(seen.token, "comment")
        if verdict.name.lower() != names.auto_close.lower() or not answered or is_unchanged:
            raise NotForUs("it has been triaged")
        objects = True
    elif trigger.kind != "opened" and not seen.last_marker:
        raise NotForUs("the issue is from before Caretaker was switched on")

    def rebuild(record: Record) -> None:
        thread.note_issue(record, seen.issue)
        ours = record.caretaker
        ours.questions_asked = 0 if is_commanded else seen.questions_asked
        ours.labelled = [name for name in seen.issue.labels if any(event.name == name for event in added)]
        ours.labelled = [name for name in ours.labelled if name.lower() in verdict_names | {names.needs_info.lower()}]
        ours.human_label = names.needs_human
        if is_commanded and command:
            ours.actions = [reaction(ref, command["id"])]
        if objects:
            lifecycle.hand_over(record, ANSWERED_NOTICE, seen.token)

    intake.records.change(ref, rebuild, create=True)
    return seen.token


def _read_thread(issue: Issue, github: GitHub, intake: Intake) -> _Thread:
    seen, replies = _Thread(issue), []
    for comment in github.comments(issue.ref):
        marker = marker_in(comment.get("body") or "")
        if marker and login(comment.get("user")).lower() == github.login.lower():
            seen.last_marker, seen.last_spoke = marker, _created(comment)
            if marker.endswith(QUESTIONS):
                seen.questions_asked += 1
                replies.append(Reply(marker, "bot", comment["body"].rpartition("<!--")[0].strip()))
        elif not is_from_bot(comment):
            activity = comment_event(issue, comment)
            if intake.is_command(activity):
                seen.command, seen.questions_asked = comment, 0
            if activity.by_reporter:
                seen.reporter_spoke = _created(comment)
            if activity.comment and (activity.by_reporter or activity.by_member or seen.command is comment):
                replies.append(activity.comment)
    seen.issue = replace(issue, replies=tuple(replies))
    return seen


def _created(comment: Json) -> datetime:
    return datetime.fromisoformat(comment["created_at"])
