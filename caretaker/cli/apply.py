"""`caretaker apply`: show what a saved run would send, ask, and send it."""

import sys
from collections import Counter

import typer

from caretaker.backlog.apply import Application
from caretaker.cli.console import say
from caretaker.domain.errors import InputError
from caretaker.domain.text.wording import plural


def apply(application: Application, confirmed: bool) -> int:
    _describe(application)
    if not confirmed and not sys.stdin.isatty():
        raise InputError("Nothing was applied. Add --yes to confirm.")
    if not confirmed and not typer.confirm("Apply them?"):
        return 1
    counts: Counter[str] = Counter()
    for ref, how, detail in application.apply():
        say(f"{ref}: {how}, {detail}")
        counts[how] += 1
    say(", ".join(f"{count} {how}" for how, count in counts.most_common()) + ".")
    return 1 if counts["not delivered"] else 0


def _describe(application: Application) -> None:
    pending = application.pending
    say(f"{plural(len(pending), 'issue')}, {application.where} (CARETAKER_ACTIONS):")
    say(f"  {plural(sum(bool(each.comment) for each in pending), 'comment')}")
    ready, held = sum(each.ready for each in pending), sum(bool(each.held) for each in pending)
    say(f"  {plural(ready, 'ready event')}" + f", and {held:,} held back" * bool(held))
    marks = Counter(f"label {label}" for each in pending for label in each.labels)
    marks.update(f"suggested label {label}" for each in pending for label in each.suggested)
    marks.update(f"{'suggested ' * each.suggests_type}type {each.type}" for each in pending if each.type)
    for mark, count in marks.most_common():
        say(f"  {count} × {mark}")
    if ready and application.ready_where != application.where:
        say(f"Ready events go {application.ready_where}.")
    if held:
        say("Afterwards, `caretaker approve owner/repo#42` sends an event that was held back.")
    if application.left_out:
        say(f"Left out: {plural(application.left_out, 'issue')}.")
    if application.from_outbox:
        say(f"Written to the outbox before, and now sent: {plural(application.from_outbox, 'issue')}.")
    if application.remark:
        say(application.remark)
    if not application.sees_changes:
        say("Without GITHUB_TOKEN, issues that have changed on GitHub since the dry run cannot be skipped.")
