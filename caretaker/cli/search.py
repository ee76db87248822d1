"""`caretaker locate`, `fixed`, `similar` and `labels`: the searches, with no model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from caretaker.cli.console import notice, say, say_json, show_bad_row
from caretaker.domain.issue.issue import Issue
from caretaker.issues.sources import InputRow
from caretaker.search.answers import fixes_json, labels_json, leads_json, similar_json
from caretaker.search.files.leads import Leads
from caretaker.setup.facade import Caretaker

if TYPE_CHECKING:
    from caretaker.search.fixes.found import Fixes
    from caretaker.search.labels.model import Suggestion
    from caretaker.search.threads.similar import Similar

T = TypeVar("T")


def locate(app: Caretaker, source: str, repo_dir: Path | None, top: int, as_json: bool) -> int:
    return _show_each(app.locate(source, repo_dir, top), as_json, leads_json, _show_leads)


def fixed(app: Caretaker, source: str, repo_dir: Path | None, top: int, as_json: bool) -> int:
    return _show_each(app.fixed(source, repo_dir, top), as_json, fixes_json, _show_fixes)


def similar(app: Caretaker, source: str, issues: str | None, top: int, as_json: bool) -> int:
    export = app.read_export(issues) if issues else None
    status = _show_bad_rows(issues, export)
    return _show_each(app.similar(source, export, top), as_json, similar_json, _show_similar) or status


def labels(app: Caretaker, source: str, issues: str | None, top: int, as_json: bool) -> int:
    export = app.read_export(issues) if issues else None
    status = _show_bad_rows(issues, export)
    return _show_each(app.labels(source, export, top), as_json, labels_json, _show_labels) or status


def _show_fixes(fixes: "Fixes") -> None:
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


def _show_labels(suggestions: "list[Suggestion]") -> None:
    width = max((len(each.name) for each in suggestions), default=0)
    for each in suggestions:
        say(f"  {'apply' if each.apply else '':<5}  {each.score:4.0%}  {each.name:<{width}}  {each.why}")
    if not suggestions:
        say("  No earlier issue has a label to learn from.")


def _show_bad_rows(name: str | None, export: list[InputRow] | None) -> int:
    bad = [row for row in export or () if row.issue is None]
    for row in bad:
        notice(f"error: {name}, row {row.number}: {row.error}")
    return 2 if bad else 0


def _show_each(
    answers: Iterable[tuple[InputRow, T | None]],
    as_json: bool,
    to_json: Callable[[Issue, T], object],
    show: Callable[[T], None],
) -> int:
    status = 0
    for row, answer in answers:
        if row.issue is None or answer is None:
            show_bad_row(row, as_json)
            status = 2
        elif as_json:
            say_json(to_json(row.issue, answer))
        else:
            say(_heading(row.issue))
            show(answer)
    return status


def _show_similar(matches: "list[Similar]") -> None:
    strong = [match for match in matches if match.strong]
    for match in strong:
        ending = "closed with no fix" if match.issue.is_declined else "closed: related, perhaps a regression"
        closed = "" if match.issue.is_open else f"  ({ending})"
        say(f"  #{match.issue.ref.number}  {match.score:.2f}  {match.issue.title}{closed}")
    if not strong:
        say("  No earlier issue is a strong match." + (" --json lists the weak ones." if matches else ""))


def _heading(issue: Issue) -> str:
    return f"{issue.ref}  {issue.title}" if issue.ref.number else issue.title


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
