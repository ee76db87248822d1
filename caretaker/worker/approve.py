"""An operator's approval of a held plan."""

import getpass
from contextlib import suppress
from typing import NamedTuple

from caretaker.domain.errors import InputError, IssueGone, SetupError
from caretaker.domain.issue.issue import Command, IssueRef, is_app
from caretaker.domain.record import commands, thread
from caretaker.domain.record.record import Record
from caretaker.domain.text.replies import reporters_text
from caretaker.domain.verdict.status import TRIAGED
from caretaker.worker.courier import Courier
from caretaker.worker.history import fetch_issue
from caretaker.worker.intake import Intake
from caretaker.worker.ports import GitHub
from caretaker.worker.records import NoRecord
from caretaker.worker.roles import with_comments_since_plan


class Approved(NamedTuple):
    record: Record
    obstacle: commands.Refusal | None
    """Why the event was not released, if it was not."""


def approve(intake: Intake, courier: Courier, ref: IssueRef) -> Approved:
    records, github = intake.records, intake.github
    if (known := records.get(ref)) is None:
        raise NoRecord(ref)
    try:
        fetched = fetch_issue(github, ref) if github else None
    except IssueGone as error:
        raise InputError(f"{ref}: {error}") from None
    if (seen := fetched or known.caretaker.issue) is None:
        raise InputError(f"The record of {ref} has no plan of Caretaker's. Run `caretaker retry {ref}`.")
    command = with_comments_since_plan(github, known, Command("approve", operator_name(github)))
    command_context = intake.command_context(ref.repository)

    def follow_command(record: Record) -> commands.Refusal | None:
        if fetched and record.status == TRIAGED:
            thread.note_whole(record, commands.without_commands(fetched, record), records.now())
        return commands.follow_command(record, command, seen, command_context, records.now())

    _, obstacle = records.change(ref, follow_command)
    courier.deliver(ref, wait=True)
    record = records.get(ref) or known
    # The courier has the last word, as at the daily cap.
    if not (obstacle or commands.live_ready(record)):
        ours = record.caretaker
        is_same_text = ours.issue and reporters_text(ours.issue) == known.caretaker.conversation.basis.text
        changed = commands.CODE_CHANGED if is_same_text else commands.CHANGED
        obstacle = commands.Refusal(ours.held) if ours.held else changed
    return Approved(record, obstacle)


def operator_name(github: GitHub | None) -> str:
    with suppress(SetupError):
        if github and not is_app(github.login):
            return github.login
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return "operator"
