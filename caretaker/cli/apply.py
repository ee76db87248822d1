"""`caretaker apply`: show what a saved run would send, ask, and send it."""

import sys
from collections import Counter
from pathlib import Path

import typer

from caretaker.backlog.apply import Application, entries_to_apply
from caretaker.backlog.current_config import what_has_moved
from caretaker.backlog.decision_file import read_decisions
from caretaker.backlog.decisions import decide_all
from caretaker.cli.console import notice, say
from caretaker.disk.home import home
from caretaker.domain.errors import InputError
from caretaker.domain.text.wording import plural
from caretaker.setup.dry_runs import proposer, to_outbox
from caretaker.setup.inbox import taken_up_in_inbox
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring


def apply(wiring: Wiring, run: Path, decisions: Path | None, confirmed: bool) -> int:
    settings, entries = wiring.settings, entries_to_apply(run)
    decided = read_decisions(decisions) if decisions else {}
    if not (settings.caretaker_actions or settings.project_id):
        # The default is the outbox, where it would look as if the run had been applied.
        raise InputError("Say where the actions go: set CARETAKER_ACTIONS to github, or to file for the outbox.")
    if settings.actions != "file" and any(entry.issue.ref.owner == "local" for entry in entries):
        raise InputError(
            f"{run} does not say which repository its issues are in. Export them with `url`, and run triage again."
        )
    courier, proposals = wiring.courier, proposer(wiring).proposals(entries)
    steps = decide_all(proposals, decided, taken_up_in_inbox(wiring, run, entries))
    application = Application(steps, wiring.intake, courier, to_outbox(settings), notice)
    _describe(application, settings)
    if remark := what_has_moved(proposals):
        say(remark)
    if not wiring.has_github:
        say("Without GITHUB_TOKEN, issues that have changed on GitHub since the dry run cannot be skipped.")
    if not confirmed and not sys.stdin.isatty():
        raise InputError("Nothing was applied. Add --yes to confirm.")
    if not confirmed and not typer.confirm("Apply them?"):
        return 1
    counts: Counter[str] = Counter()
    for ref, how, detail in application.apply():
        say(f"{ref}: {how}. {detail}")
        counts[how] += 1
    say(", ".join(f"{count} {how}" for how, count in counts.most_common()) + ".")
    return 1 if counts["not delivered"] else 0


def _describe(application: Application, settings: Settings) -> None:
    places = {"github": "on GitHub", "pubsub": "over Pub/Sub", "file": f"to {home() / 'outbox.jsonl'}"}
    where, ready_where = places[settings.actions], places["file" if "READY" in to_outbox(settings) else "pubsub"]
    if settings.caretaker_handoff and settings.actions != "file":
        ready_where = f"to {settings.caretaker_handoff}, at most {settings.caretaker_cap_handoffs} a day"
    pending = application.pending
    say(f"{plural(len(pending), 'issue')}, {where} (CARETAKER_ACTIONS):")
    say(f"  {plural(sum(bool(each.comment) for each in pending), 'comment')}")
    ready, held = sum(each.ready for each in pending), sum(bool(each.held) for each in pending)
    say(f"  {plural(ready, 'ready event')}" + (f", and {held:,} held back" if held else ""))
    changes = Counter(f"label {label}" for each in pending for label in each.labels)
    changes.update(f"suggested label {label}" for each in pending for label in each.suggested)
    changes.update(f"{'suggested ' if each.suggests_type else ''}type {each.type}" for each in pending if each.type)
    for change, count in changes.most_common():
        say(f"  {count} × {change}")
    if ready and ready_where != where:
        say(f"Ready events go {ready_where}.")
    if held:
        say("Afterwards, approve the held plans in `caretaker review`, or with `caretaker approve owner/repo#42`.")
    if application.left_out:
        say(f"Left out: {plural(application.left_out, 'issue')}.")
    if application.from_outbox:
        say(f"Written to the outbox before, and now sent: {plural(application.from_outbox, 'issue')}.")
