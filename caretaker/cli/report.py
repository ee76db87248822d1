"""`caretaker report`: write the page about a saved run or the store."""

from pathlib import Path
from typing import Any

from caretaker.cli.console import notice, say
from caretaker.domain.errors import CaretakerError
from caretaker.domain.text.wording import plural
from caretaker.evaluate.score.gather import distinct, usual_start
from caretaker.review.report import entry_of, report_of_run, report_of_store
from caretaker.setup.dry_runs import proposer
from caretaker.setup.wiring import Wiring


def report(wiring: Wiring, run: Path | None, output: Path, limit: int) -> None:
    def read_trace(name: str) -> bytes | None:
        return wiring.traces.read(name) if wiring.traces else None

    if run:
        count = report_of_run(run, proposer(wiring), output, notice)
    else:
        records = wiring.records.recent(limit)
        entries = [entry_of(record, wiring.settings.server_url, read_trace, notice) for record in records]
        count = report_of_store(entries, _scores(wiring, distinct(each.ref.repository for each in records)), output)
    say(f"Wrote {output}, with {plural(count, 'issue')}.")


def _scores(wiring: Wiring, repositories: list[str]) -> list[dict[str, Any]]:
    """The scores that can be read. The rest of the page needs only the store, so it is written without them."""
    if repositories and not wiring.has_github:
        notice("Set GITHUB_TOKEN to add the score by week.")
        return []
    scores, start = [], usual_start()
    for name in repositories:
        try:
            scores.append(wiring.scorer.score(name, start, wiring.scorer.gather(name, wiring.config_of(name), start)))
        except CaretakerError as error:
            notice(f"The score of {name} is left out: {error}")
    return scores
