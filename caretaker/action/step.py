"""`caretaker action`: one GitHub Actions run, from the event file to the step's outputs and summary."""

import os
from pathlib import Path
from secrets import token_hex

from caretaker.action.follow import follow
from caretaker.action.run import after_closing, catch_up, stateless_round
from caretaker.domain.errors import InputError, IssueGone, NotFound, OverCap, Unavailable
from caretaker.domain.issue.github_shapes import NotForUs, read_delivery
from caretaker.domain.record import following
from caretaker.domain.record.commands import live_ready
from caretaker.domain.record.record import Record
from caretaker.domain.text.encoding import encode, load_json, to_text
from caretaker.domain.text.marker import shows_plan
from caretaker.domain.text.wording import action_in_words, code_block, held_back
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.status import state_in_words
from caretaker.domain.verdict.table import verdict_for
from caretaker.setup.wiring import Wiring

# GitHub lets these write to the cache, and not a run that a stranger can start.
_TRUSTED_EVENTS = ("schedule", "workflow_dispatch")


def run_action(wiring: Wiring, dry_run: bool) -> int:
    if not (event_path := os.environ.get("GITHUB_EVENT_PATH")):
        raise InputError("GITHUB_EVENT_PATH is not set. This command runs inside GitHub Actions; see docs/action.md.")
    if os.environ.get("GITHUB_EVENT_NAME") in _TRUSTED_EVENTS and (repository := os.environ.get("GITHUB_REPOSITORY")):
        return _run_on_schedule(wiring, repository, dry_run)
    try:
        delivery = load_json(to_text(Path(event_path).read_bytes()))
        activity = read_delivery(os.environ.get("GITHUB_EVENT_NAME", ""), delivery)
        records = list(after_closing(wiring, activity.issue.ref, dry_run)) if activity.kind == "closed" else []
        is_rerun = os.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1"
        records = records or [stateless_round(wiring, activity, is_rerun, dry_run)]
    except NotFound as missing:
        raise Unavailable(f"{missing} That may pass: re-run this job, or leave it to the scheduled run.") from None
    except OverCap as cap:
        return _skip(f"{cap} The scheduled run will pick this issue up, or comment `/caretaker triage`.")
    except (NotForUs, IssueGone) as reason:
        return _skip(f"Caretaker had nothing to do: {str(reason).rstrip('.')}.")
    record = next(filter(live_ready, records), records[0])
    sent = [action for action in record.caretaker.actions if action.kind == "READY" and action.state == "done"]
    ready = encode(sent[0].message).decode() if sent and not dry_run else ""
    _append("GITHUB_OUTPUT", f"status={record.status}\nready={ready}")
    if ready:
        end = token_hex(16)  # which nobody can have put in the issue
        _append("GITHUB_OUTPUT", f"brief<<{end}\n{wiring.brief_of(record)}{end}")
    writer = wiring.writer(record.ref.repository)
    _append("GITHUB_STEP_SUMMARY", "\n\n".join(_summary(each, writer, dry_run) for each in records))
    # There is no sweep here, so unfinished work must fail the job for someone to re-run it.
    return 1 if any(each.in_triage or each.undelivered for each in records) else 0


def _run_on_schedule(wiring: Wiring, repository: str, dry_run: bool) -> int:
    writer, status = wiring.writer(repository), 0
    model = wiring.earlier_issues.refresh(repository, wiring.config_of(repository))
    stops = (writer.clean(str(stop)) for stop in model.stops)
    _skip("\n".join([f"Caretaker refreshed its cache. {model.caveat}".strip(), *stops]))
    for record in () if dry_run else catch_up(wiring, repository):
        _append("GITHUB_STEP_SUMMARY", f"\n{_summary(record, writer, dry_run)}")
        status = 1 if record.in_triage or record.undelivered else status
    for handover, is_done in follow(wiring, repository, dry_run) if wiring.settings.caretaker_handoff else ():
        _append("GITHUB_STEP_SUMMARY", f"\n#{handover.issue}: {following.describe(handover)}")
        status = status if is_done else 1
    return status


def _skip(summary: str) -> int:
    _append("GITHUB_OUTPUT", "status=SKIPPED\nready=")
    _append("GITHUB_STEP_SUMMARY", summary)
    return 0


def _summary(record: Record, writer: CommentWriter, dry_run: bool) -> str:
    parts = [f"### Caretaker: #{record.ref.number} is {state_in_words(record.status)}{' (dry run)' if dry_run else ''}"]
    result = record.caretaker.result
    # A public repository's summaries are public, so they must not point at a security report.
    if result and result["triage_metadata"]["sensitive"]:
        return parts[0]
    if result:
        found = result["triage_metadata"]
        parts.append(f"**{verdict_for(found).title}.** {writer.clean(found['reasoning'])}")
    remarks = (record.error, held_back(record.caretaker.held), record.caretaker.delivery_error)
    parts += [writer.clean(str(text)) for text in remarks if text]
    if record.in_triage or record.undelivered:
        parts.append("The work is not finished. Re-run this job.")
    for action in record.caretaker.actions:
        state = "not sent" if dry_run else action.state
        parts.append(f"- {writer.clean(action_in_words(action.kind, action.labels))} ({state})")
        if action.kind == "COMMENT" and (dry_run or (action.is_aside and not shows_plan(action.comment))):
            parts.append(action.comment)
    if result and "draft" in result and not record.caretaker.conversation.is_answered:
        parts.append(_ready_to_paste(result["draft"]["text"]))
    if result:
        parts.append(writer.describe_plan(result) if result["workable_spec"] else writer.describe_findings(result))
    return "\n\n".join(filter(None, parts))


def _ready_to_paste(draft: str) -> str:
    how = "Paste it to post these very words. `/caretaker answer` writes it afresh, and says so in its comment."
    return f"**Draft reply**\n\n{code_block(draft, 'markdown')}\n\n{how}"


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text + "\n")
