"""`caretaker init`, `learn` and `doctor`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from caretaker.cli.console import say
from caretaker.cli.trials import show_trials
from caretaker.domain.text.wording import plural
from caretaker.setup.doctor import Finding

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel
    from caretaker.setup.init import Written


def show_config(written: "Written") -> None:
    if model := written.model:
        say("How each learned label would have done on the latest issues:")
        show_trials(model.trials, model.caveat)
    if written.groups:
        say(f"A model will pick from {', '.join(written.groups)}. `caretaker backtest` shows how well it does.")
    say(f"Wrote {written.path}, using {plural(written.labels_used, 'existing label')}.")
    say("Read it, commit it to the default branch, and run `caretaker doctor`.")


def show_learned(models: "Iterable[tuple[str, LabelModel]]") -> None:
    for repository, model in models:
        stopped = {stop.label for stop in model.stops}
        applied = sum(trial.applied and trial.name not in stopped for trial in model.trials)
        found = f"{applied} of {plural(len(model.trials), 'label')} can be applied."
        say(f"{repository}: {model.caveat or found}")
        for stop in model.stops:
            say(f"  {stop}")


def show_findings(findings: Iterable[Finding]) -> int:
    failures = 0
    for mark, subject, text in findings:
        say(f"{mark:<5} {subject:<12} {text}")
        failures += mark == "FAIL"
    say(f"\n{plural(failures, 'problem')} to mend." if failures else "\nNothing to mend.")
    return 1 if failures else 0
