"""A section on the release that the reporter runs."""

from datetime import date

from caretaker.domain.text.wording import plural
from caretaker.triage.case import Case
from caretaker.triage.context.section import section


@section("Releases", budget=500)
def reporters_release(case: Case) -> str:
    releases = case.releases
    history, build, said = releases.history, releases.running, []
    if build and build.commit and build.commit == history.checkout.commit:
        said.append(f"The reporter seems to run {build.name}, which is the code that you see.")
    elif build and build.commit:
        day = history.tags[build.name].date if build.name in history.tags else history.commit(build.commit).date
        age = plural(max((case.today - date.fromisoformat(day)).days, 0), "day")
        said.append(f"The reporter seems to run {build.name}, of {day}, {age} old. The code you see may be newer.")
    elif build:
        said.append(f"The reporter seems to run {build.name}, which has no tag here.")
    if releases.finals:
        newest = releases.tags[releases.finals[-1]]
        is_run = build and build.name == newest
        said.append(
            "It is the newest release."
            if is_run
            else f"The newest release is {newest}, of {history.tags[newest].date}."
        )
    return " ".join(said)
