"""Sections of the code that a stage is shown unasked."""

from functools import lru_cache
from posixpath import commonpath

from caretaker.agent.tools.files import list_directory
from caretaker.agent.tools.output import fit_marked, numbered
from caretaker.search.files.examples import nearest_case
from caretaker.search.files.layout import SourceMap
from caretaker.search.files.leads import FOLDER
from caretaker.search.files.screen import Listing, Screen, choose
from caretaker.triage.case import Case
from caretaker.triage.context import commits, issue
from caretaker.triage.context.section import message, section, size, under_headings

_LAYOUT_BYTES = 1100
# Lines are chosen up to these sizes. The budgets are higher, since short gaps between chosen lines are filled in.
SHARED_BYTES, MIN_CODE_BYTES = 17_600, 11_000
"""The issue and the leads share the first, and the leads get at least the second."""
EVIDENCE_BYTES = 10_000
_FOLDERS, _FOLDER_BYTES = 3, 600
_MOST_REFERENCES = 12
_TEST_BYTES = 700
_GENERATED, _GENERATED_BYTES = "Generated or vendored: change their source instead", 400

_source_map = lru_cache(maxsize=1)(SourceMap)


@section("Layout", budget=_LAYOUT_BYTES)
def layout(case: Case) -> str:
    return _source_map(case.workspace.checkout).describe([lead.path for lead in case.leads.files[:3]], _LAYOUT_BYTES)


@section("Notes", budget=2000)
def notes(case: Case) -> str:
    return "\n".join(case.leads.notes)


@section(_GENERATED, budget=_GENERATED_BYTES + 10)
def generated(case: Case) -> str:
    """The files and folders that a plan should not edit, those nearest to the leads first."""
    near = [*(lead.path for lead in case.leads.files[:5]), *(each.path for each in case.leads.references[:5]), ""]
    names = sorted(case.workspace.generated_names, key=lambda name: -max(len(commonpath([name, p])) for p in near))
    return " ".join(fit_marked(names, _GENERATED_BYTES))


@section(_GENERATED, budget=_GENERATED_BYTES)
def generated_in_findings(case: Case) -> str:
    return " ".join(case.workspace.generated.among(case.found["primary_source_files"] + case.found["related_files"]))


@section("Folders that the issue points to", budget=3000)
def folders(case: Case) -> str:
    lines = []
    for path in [each.path for each in case.leads.references if each.why == FOLDER][:_FOLDERS]:
        entries = list_directory(case.workspace.checkout, path).split("\n")
        lines.append(" ".join([f"{path}/:", *fit_marked(entries, _FOLDER_BYTES)]))
    return "\n".join(lines)


@section("", budget=22_000)
def leads(case: Case) -> str:
    """The likeliest code, in the room that the issue leaves, and the names of the files that found no room."""
    checkout, reasons = case.workspace.checkout, {lead.path: lead.why for lead in case.leads.files}
    for reference in case.leads.references[:_MOST_REFERENCES]:
        reasons.setdefault(reference.path, reference.why)
    taken = size(issue.thread.text(case) + message([commits.possible_fixes, commits.possible_causes], case))
    taken += len(notes.text(case) + folders.text(case) + generated.text(case))
    listings = choose(case.leads, dict(checkout.read_many(reasons)), max(SHARED_BYTES - taken, MIN_CODE_BYTES))
    blocks = {listing.path: _block(listing, reasons[listing.path]) for listing in listings}
    code = "\n\n".join(blocks.values())
    others = ", ".join(path for path in reasons if path not in blocks and path in checkout.files)
    return under_headings([("Leads from the index, best first", code), ("Weaker leads", others)])


@section("Tests that may fit", budget=1200)
def tests(case: Case) -> str:
    return ", ".join(test.path for test in case.leads.tests[:4])


@section("Code around the evidence", budget=12_000)
def around_evidence(case: Case) -> str:
    """The function around each quote: whole where it fits, and otherwise its lines nearest the quote."""
    checkout, evidence = case.workspace.checkout, case.found["evidence"]
    screen = Screen(dict(checkout.read_many(dict.fromkeys(each["path"] for each in evidence))), EVIDENCE_BYTES)
    quotes = [(screen.listings[each["path"]], each["line"]) for each in evidence if each["path"] in screen.listings]
    # Each quote gets an equal share, and then whatever the others left.
    for most in (EVIDENCE_BYTES // (len(quotes) or 1), EVIDENCE_BYTES):
        for listing, line in quotes:
            screen.add(listing.path, listing.function_at(line, min(most, screen.room) - len(listing.path) - 6))
    return "\n\n".join(_block(listing) for listing in screen.listings.values() if listing.chosen)


@section("From the nearest test", budget=_TEST_BYTES + 300)
def nearest_test(case: Case) -> str:
    """One case from the test that the findings name, or else from the likeliest, for a plan to follow its style."""
    paths = [case.found["test_file"], *(test.path for test in case.leads.tests[:1])]
    quotes = (each["quote"] for each in case.found["evidence"])
    about = " ".join([case.report.title, case.found["exploration_notes"], *quotes])
    for path, text in case.workspace.checkout.read_many(paths):
        start, lines = nearest_case(text, about)
        return "\n".join([f"## {path}", *fit_marked(numbered(lines, start), _TEST_BYTES)])
    return ""


def _block(listing: Listing, why: str = "") -> str:
    runs = ("\n".join(numbered(listing.lines[run.start - 1 : run.stop - 1], run.start)) for run in listing.runs())
    return f"## {listing.path}{f' ({why})' if why else ''}\n" + "\n…\n".join(runs)
