"""`caretaker init`, `learn` and `doctor`."""

from pathlib import Path

from caretaker.cli.console import notice, say
from caretaker.cli.trials import show_trials
from caretaker.domain.issue.issue import split_repository
from caretaker.domain.text.wording import plural
from caretaker.setup.doctor import Doctor
from caretaker.setup.init import write_config
from caretaker.setup.wiring import Wiring


def init(wiring: Wiring, repo_dir: Path | None, repository: str | None, force: bool) -> None:
    written = write_config(wiring, repo_dir, repository, force, notice)
    if model := written.model:
        say("How each learned label would have done on the latest issues:")
        show_trials(model.trials, model.caveat)
    if written.groups:
        say(f"A model will pick from {', '.join(written.groups)}. `caretaker backtest` shows how well it does.")
    say(f"Wrote {written.path}, using {plural(written.labels_used, 'existing label')}.")
    say("Read it, commit it to the default branch, and run `caretaker doctor`.")


def learn(wiring: Wiring, named: str | None) -> None:
    for repository in ["/".join(split_repository(named))] if named else wiring.settings.require_repositories():
        model = wiring.earlier_issues.refresh(repository, wiring.config_of(repository))
        stopped = {stop.label for stop in model.stops}
        applied = sum(trial.applied and trial.name not in stopped for trial in model.trials)
        found = f"{applied} of {plural(len(model.trials), 'label')} can be applied."
        say(f"{repository}: {model.caveat or found}")
        for stop in model.stops:
            say(f"  {stop}")


def doctor(wiring: Wiring, repository: str | None, repo_dir: Path | None) -> int:
    failures = 0
    for mark, subject, text in Doctor(wiring, repository, repo_dir).findings():
        say(f"{mark:<5} {subject:<12} {text}")
        failures += mark == "FAIL"
    say(f"\n{plural(failures, 'problem')} to mend." if failures else "\nNothing to mend.")
    return 1 if failures else 0
