"""`caretaker score`: show what people made of live triage."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from caretaker.cli.console import notice, say, say_json, squeezed
from caretaker.cli.endings import show_endings
from caretaker.cli.widgets import rate, show_table
from caretaker.domain.errors import CaretakerError, InputError, SettingsError
from caretaker.domain.record import following
from caretaker.domain.record.record import Handover
from caretaker.domain.text.wording import plural
from caretaker.evaluate.score.gather import distinct, usual_start
from caretaker.issues.sources import read_remote
from caretaker.repo.remotes import checkout_root, remotes_of
from caretaker.setup.wiring import Wiring

_LISTED = 50


def show_scores(wiring: Wiring, repository: str | None, since: datetime | None, as_json: bool) -> None:
    if repository:
        remote = read_remote(repository)
        if remote is None or remote.number:
            raise InputError(f"Name the repository as owner/repo, not {repository[:100]!r}.")
        wiring = Wiring(wiring.settings.at_server(remote.server_url)) if remote.server_url else wiring
        repository = remote.repository
    names = [repository] if repository else _usual_repositories(wiring)
    if not wiring.has_github:
        raise SettingsError("The score is read from GitHub. Set GITHUB_TOKEN to a token that can read the issues.")
    scorer, start = wiring.scorer, since.replace(tzinfo=UTC) if since else usual_start()
    for name in names:
        config = wiring.config_of(name)
        found = scorer.gather(name, config, start)
        try:
            scorer.stop_failing_labels(name, config, found)
        except (CaretakerError, OSError) as error:
            notice(f"No label could be stopped: {error}")
        score = scorer.score(name, start, found)
        if not score["complete"]:
            notice("Only the newest of the issues were read. Give a later --since for a complete score.")
        if as_json:
            say_json(score)
        elif score["issues"]:
            _show(score)
        else:
            say(f"{score['repository']} has no label or comment from Caretaker since {score['since']}.")
            say("If it writes from an account of its own, name that in CARETAKER_BOT_LOGIN.")


def _usual_repositories(wiring: Wiring) -> list[str]:
    recorded = (record.ref.repository for record in wiring.recent_records(100))
    names = distinct(wiring.settings.repositories) or distinct(recorded) or remotes_of(checkout_root(Path.cwd()))[:1]
    if not names:
        raise InputError("Name the repository, as in `caretaker score owner/repo`.")
    return names


def _show(score: dict[str, Any]) -> None:
    say(f"{score['repository']}: Caretaker triaged {plural(score['issues'], 'issue')} since {score['since']}.")
    say(f"Maintainers left {score['unchanged']} unchanged and corrected {score['corrected']}.")
    say(f"Unreviewed, and so neither right nor wrong: {score['unreviewed']}.")
    if closed := sum(each["cases"] for each in score["endings"].values()):
        say(f"\nAgainst the endings of the {plural(closed, 'closed issue')}")
        show_endings(score)
    say()
    show_table(_figures(score))
    if score["by_label"]:
        say("\nBy label")
        show_table([("Label", "Kept", "Changed", "Removed", "Unreviewed"), *map(_label_row, score["by_label"])])
    for stop in score["stopped_labels"]:
        say(f"  {stop['message']}")
    say("\nBy week")
    names = ("week", "issues", "unchanged", "corrected", "unreviewed")
    show_table([("From", *map(str.capitalize, names[1:])), *([week[n] for n in names] for week in score["weeks"])])
    if handovers := score["handovers"]:
        say("\nHand-overs, the newest first")
    for each in handovers[:_LISTED]:
        say(f"  #{each['issue']}  {following.describe(Handover(**each))}")
    if len(handovers) > _LISTED:
        say(f"  --json lists the other {len(handovers) - _LISTED:,}.")
    if corrections := score["corrections"]:
        say("\nCorrections, the newest first")
    for each in corrections[:_LISTED]:
        say(f"  {each['issue']}  {squeezed(each['title'])[:80]}")
        say(f"      {each['at']:%Y-%m-%d}  {each['by']} {each['what']}")
    if len(corrections) > _LISTED:
        say(f"  --json lists the other {len(corrections) - _LISTED:,}.")


def _figures(score: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for title, name in (("Labels", "labels"), ("Auto-close", "auto_close"), ("Duplicates", "duplicates")):
        counts = {fate: count for fate, count in score[name].items() if isinstance(count, int)}
        if any(counts.values()):
            yield title, ", ".join(f"{count} {fate}" for fate, count in counts.items())
    if score["questions"]["asked"]:
        yield "Questions", f"{rate(score['questions']['answered'], score['questions']['asked'])} were answered"
    if any(score["reactions"].values()):
        yield "Reactions", "{up} in favour, {down} against".format_map(score["reactions"])
    for outcome, fixes in score["fixes"].items():
        if fixes["merged"]:
            yield f"Fixes, cause {outcome}", f"{rate(fixes['touched'], fixes['merged'])} touched a planned file"
    if unchecked := score["unchecked_fixes"]:
        yield "Fixes not checked", f"{unchecked}, because the plan or the fix's files are not known"
    if states := Counter(each["state"] for each in score["handovers"]):
        names = {"no_pull": "with no pull request", "tried": "unconfirmed"}
        yield "Hand-overs", ", ".join(f"{count} {names.get(state, state)}" for state, count in states.most_common())
    if (waits := score["first_response"])["issues"]:
        usual, slow = _duration(waits["median_seconds"]), _duration(waits["p90_seconds"])
        yield "First response", f"half within {usual}, nine in ten within {slow}"
    yield "Cost", _cost(score)


def _cost(score: dict[str, Any]) -> str:
    if not score["rounds"]:
        return "not known, because only a store records it"
    used = f"{plural(score['tokens'], 'token')} in {plural(score['rounds'], 'round')}"
    if score["cost"] is None:
        return f"{used}; the config has no prices"
    unpriced = f"; it leaves out {score['unpriced_rounds']} that had no price" if score["unpriced_rounds"] else ""
    return f"{score['cost']:.4f} for {used}{unpriced}"


def _label_row(label: dict[str, Any]) -> tuple[object, ...]:
    name = f"{label['name']} (learned)" if label["learned"] else label["name"]
    kept = rate(label["kept"], label["kept"] + label["changed"] + label["removed"])
    return name, kept, label["changed"], label["removed"], label["unreviewed"]


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
