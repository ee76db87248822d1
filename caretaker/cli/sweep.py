"""`caretaker sweep`: resume unfinished work, and find missed events."""

from collections import Counter

from caretaker.cli.console import say
from caretaker.domain.text.wording import plural
from caretaker.domain.verdict.status import state_in_words
from caretaker.setup.wiring import Wiring
from caretaker.worker.missed import catch_up
from caretaker.worker.sweep import END_OF_TIME, Sweeper, end_pauses


def sweep(wiring: Wiring, now: bool) -> int:
    records, worker = wiring.records, wiring.worker
    if wiring.settings.target_cwd:
        waiting = (record.ref.repository for record in records.due(1000, END_OF_TIME) if record.in_triage)
        wiring.require_checkout_of([*wiring.settings.repositories, *waiting])
    found_all = catch_up(wiring.intake)
    if now:
        end_pauses(records)
    sweeper = Sweeper(records, worker.work, wiring.settings.caretaker_workers)
    try:
        swept = sweeper.sweep()
    finally:
        worker.stop()
    statuses = Counter(record.status for record in map(records.get, swept) if record)
    ended = ", ".join(f"{count} {state_in_words(status)}" for status, count in statuses.most_common())
    say(f"Swept {plural(statuses.total(), 'issue')}: {ended}." if ended else "Nothing was due.")
    if next_due := next((record.caretaker.due_at for record in records.due(1, END_OF_TIME)), None):
        say(f"The next is due at {next_due:%Y-%m-%d %H:%M:%S} UTC; see `caretaker status`.")
    return 0 if found_all and not sweeper.failed else 1
