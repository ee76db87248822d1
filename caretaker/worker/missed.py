"""Ask GitHub for what no webhook brought."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from itertools import islice

from caretaker.domain.config import Config
from caretaker.domain.errors import CaretakerError, InputError, IssueGone, NotFound, SetupError
from caretaker.domain.issue.github_shapes import (
    Json,
    NotForUs,
    comment_events,
    login,
    read_events,
    read_issue,
    timestamp,
)
from caretaker.domain.issue.history import THE_ISSUE
from caretaker.domain.issue.issue import Activity, Issue, digest
from caretaker.domain.issue.labels import has_label
from caretaker.domain.record.commands import live_ready
from caretaker.domain.verdict.status import TRIAGED
from caretaker.worker.blockers import look_again
from caretaker.worker.history import approval_by_label
from caretaker.worker.intake import Intake, Watch
from caretaker.worker.ports import GitHub

log = logging.getLogger(__name__)

# GitHub's clock is not ours, and its lists can lag.
_OVERLAP = timedelta(minutes=5)
# A Firestore document holds 1 MiB.
_MOST_KEPT = 5000


def catch_up(intake: Intake) -> bool:
    """Check every repository for missed events. False if one could not be checked."""
    intake.switch_on()
    checked_all = True
    for repository in intake.repositories:
        try:
            if intake.github:
                intake.identify_once(repository)
                intake.switch_on()  # again, since the repository may have turned out to have an earlier name
                _check_repository(intake, intake.github, repository)
        except CaretakerError as error:
            log.error("Could not check %s for missed events: %s", repository, error)
            checked_all = False
    if intake.github:  # a blocker may be a pull request, or in another repository, and then no list above has it
        look_again(intake.records, intake.github)
    return checked_all


def _check_repository(intake: Intake, github: GitHub, repository: str) -> None:
    started, watch = intake.records.now(), intake.watch(repository)
    assert watch.switched_on
    since = max(watch.switched_on, (watch.checked or watch.switched_on) - _OVERLAP)
    config, done, seen = cache(lambda: intake.config_of(repository)), {}, {}
    refusal: SetupError | None = None
    try:
        for raw in github.issues(repository, state="all", since=timestamp(since)):
            issue, stamp = read_issue(raw, repository), digest(repr(raw))
            if issue.ref.repository.lower() != repository.lower():  # it has been renamed
                intake.identify_once(issue.ref.repository)
            number = str(issue.ref.number)
            try:
                is_done = watch.seen.get(number) == stamp or _check_issue(intake, github, issue, raw, since, config)
            except SetupError as error:  # the others are still checked, and the next search comes back to this one
                is_done, refusal = False, error
            if is_done:
                done[number] = stamp
                if (issue.updated_at or started) >= started - _OVERLAP:
                    seen[number] = stamp
        if refusal:
            raise refusal
    except CaretakerError:
        # Or a long search, as after days offline, would meet a failure or the rate limit every time.
        kept = dict(islice((watch.seen | done).items(), _MOST_KEPT))
        intake.watch(repository, lambda watch: setattr(watch, "seen", kept))
        raise

    def note(watch: Watch) -> None:
        watch.checked, watch.seen = started, seen

    intake.watch(repository, note)


def _check_issue(
    intake: Intake, github: GitHub, issue: Issue, raw: Json, since: datetime, config: Callable[[], Config]
) -> bool:
    """Store what was missed on one issue. False if it must be checked again, as when its list of comments lags."""
    comments, expected = [], raw.get("comments") or 0
    edits, events = cache(lambda: github.edits(issue.ref) or ()), cache(lambda: read_events(github.events(issue.ref)))

    def last_editor(comment_id: int) -> str:  # a list does not say who edited
        return next((edit.editor for edit in reversed(edits()) if edit.comment_id == comment_id), "")

    try:
        record = intake.records.get(issue.ref)
        if record is None and not issue.is_open:
            return True
        activities, stored = [], record.caretaker.issue if record else None
        if stored:
            if not issue.is_open and raw.get("closed_by"):
                activities.append(Activity("closed", issue, login(raw["closed_by"])))
            editor = last_editor(THE_ISSUE) if issue.body != stored.body else ""
            activities.append(Activity("edited", issue, editor or issue.author))
        elif intake.is_new(issue):
            activities.append(Activity("opened", issue, issue.author, has_thread=bool(expected)))
        comments = github.comments(issue.ref) if expected else []
        for comment, (activity, is_ours) in zip(comments, comment_events(issue, comments), strict=True):
            if not is_ours and activity.comment and (activity.comment.updated_at or since) >= since:
                is_edited = comment.get("updated_at") != comment.get("created_at")
                is_stored = stored is not None and any(reply.id == activity.comment.id for reply in stored.replies)
                editor = last_editor(comment["id"]) if is_edited and is_stored else ""
                activities.append(replace(activity, kind="comment_edited", editor=editor) if is_edited else activity)
        known = record.caretaker.issue if record and not record.in_triage else None
        if known and known.is_open and issue.is_open and any(each.comment for each in activities):
            # It may have been closed and reopened since it was last seen.
            reopenings = (e for e in events() if e.kind == "reopened" and e.at >= (known.updated_at or since))
            activities[:0] = [event.as_activity(replace(known, replies=())) for event in reopenings]
        is_waiting = record and record.status == TRIAGED and issue.labels and not live_ready(record)
        if is_waiting and has_label(issue.labels, label := config().labels["approve"]):
            approval = approval_by_label(github, issue, events(), label)
            activities += [approval.as_activity(issue)] if approval and approval.at >= since else []
        if activities:
            intake.receive(*activities)
    except NotFound:
        raise  # it was listed a moment ago
    except (NotForUs, IssueGone):
        pass
    except InputError as error:
        # It would only stop the search at the same place each time.
        log.error("Activity on %s was passed over: %s", issue.ref, error, extra={"issue": issue.ref})
        return False
    return len(comments) >= expected
