"""`caretaker locate` and `fixed`: the searches of the code. They load little else, so as to start soon."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from caretaker.cli.console import say, say_json, show_bad_row
from caretaker.domain.issue.issue import Issue
from caretaker.issues.sources import InputRow
from caretaker.search.answers import fixes_json, leads_json
from caretaker.search.codebase import Codebase
from caretaker.search.files.leads import Leads
from caretaker.search.fixes.found import Fixes
from caretaker.setup.inputs import Inputs

T = TypeVar("T")


def locate(inputs: Inputs, top: int, as_json: bool) -> int:
    codebase_for = inputs.once_per_place(inputs.codebase_for)

    def leads(row: InputRow, issue: Issue) -> Leads:
        return codebase_for(row).leads_for(issue, top)

    return answer_each(inputs.rows(), leads, leads_json if as_json else None, _show_leads)


def fixed(inputs: Inputs, top: int, as_json: bool) -> int:
    rows = list(inputs.rows())

    @inputs.once_per_place
    def codebase_for(row: InputRow) -> Codebase:
        codebase, place = inputs.codebase_for(row), inputs.place_of(row)
        codebase.fix_finder().prepare(each.issue for each in rows if each.issue and inputs.place_of(each) == place)
        return codebase

    def fixes(row: InputRow, issue: Issue) -> Fixes:
        return codebase_for(row).fixes_for(issue, top, inputs.wiring.github.events if inputs.remote else None)

    return answer_each(rows, fixes, fixes_json if as_json else None, _show_fixes)


def answer_each(
    rows: Iterable[InputRow],
    ask: Callable[[InputRow, Issue], T],
    to_json: Callable[[Issue, T], object] | None,
    show: Callable[[T], None],
) -> int:
    """Print the answer for each row, as JSON if there is a `to_json`. Returns the exit status."""
    status = 0
    for row in rows:
        if (issue := row.issue) is None:
            show_bad_row(row.number, row.error, as_json=bool(to_json))
            status = 2
        elif to_json:
            say_json(to_json(issue, ask(row, issue)))
        else:
            answer = ask(row, issue)
            say(f"{issue.ref}  {issue.title}" if issue.ref.number else issue.title)
            show(answer)
    return status


def _show_fixes(fixes: Fixes) -> None:
    for note in fixes.notes:
        say(f"  {note}")
    if not fixes.strong and (fixes.commits or not fixes.notes):
        say("  No commit is a strong match." + (" These come closest:" if fixes.commits else ""))
    for each in fixes.commits:
        say(f"  {'strong' if each.strong else '':<6}  {each.score:4.0%}  {each.sha[:12]}  {each.date}  {each.subject}")
        say(f"{'':16}{each.why}")
    if regression := fixes.regression:
        touched = f"touched the located code {regression.span}"
        say(f"  Suspects, which {touched}:" if regression.suspects else f"  No commit {touched}.")
        for each in regression.suspects:
            say(f"{'':16}{each}")
    say()


def _show_leads(leads: Leads) -> None:
    for note in leads.notes:
        say(f"  {note}")
    for rank, lead in enumerate(leads.files, 1):
        say(f"{rank:>3}. {lead.path}:{lead.passages[0].line if lead.passages else 1}  ({lead.why})")
        for passage in lead.passages[:2]:
            say(f"       {lead.path}:{passage.start}  {passage.name or 'code'}, to line {passage.end}")
    if not leads.files:
        say("  Nothing in the repository matches.")
    if leads.tests:
        say("Tests: " + ", ".join(test.path for test in leads.tests[:3]))
    say()
