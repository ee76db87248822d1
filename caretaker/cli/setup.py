"""`caretaker init`, `learn` and `doctor`."""

from pathlib import Path

from caretaker.cli.console import notice, say
from caretaker.cli.trials import label_row, show_labels
from caretaker.domain.errors import InputError
from caretaker.domain.issue.issue import split_repository
from caretaker.domain.text.wording import plural
from caretaker.issues.sources import name_of, read_file
from caretaker.setup.doctor import Doctor
from caretaker.setup.init import write_config
from caretaker.setup.wiring import Wiring


def init(wiring: Wiring, repo_dir: Path | None, repository: str | None, issues: str | None, force: bool) -> int:
    rows = read_file(issues, repository or "local/repo") if issues else []
    for row in (bad := [row for row in rows if row.issue is None]):
        notice(f"error: {issues}, row {row.number}: {row.error}")
    export = [row.thread for row in rows if row.issue]
    if issues and not export:
        raise InputError(f"{name_of(issues)} holds no issues. Give --issues an export of the project's latest ones.")
    written = write_config(wiring, repo_dir, repository, export, force, notice)
    if written.model and written.model.caveat:
        say(written.model.caveat)
    elif passed := [each for each in (written.model.trials if written.model else ()) if each.applied]:
        say("Each learned label on recent issues, where one that maintainers left bare counts as a miss.")
        say("Only those that were precise on enough picks are turned on. Add others to `learned_labels.only`.")
        show_labels(
            label_row(each.name, each.examples, each.picked, each.right, each in written.learned)
            for each in sorted(passed, key=lambda each: each not in written.learned)
        )
    say(f"Wrote {written.path}. It says what each choice rests on, and what could not be checked is commented out.")
    say("Read it, try it with `caretaker backtest`, commit it to the default branch, and run `caretaker doctor`.")
    return 2 if bad else 0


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
