"""The code that a stage is shown unasked, within a budget of bytes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from caretaker.agent.tools.files import list_directory
from caretaker.agent.tools.output import fit, numbered
from caretaker.domain.verdict.result import Evidence
from caretaker.repo.checkout import Checkout
from caretaker.search.files.layout import SourceMap
from caretaker.search.files.leads import FOLDER
from caretaker.search.files.screen import Listing, Screen, choose
from caretaker.triage.case import Case

LAYOUT_BYTES = 1100
# The issue and the code share this, and the code gets at least the second.
BRIEF_BYTES, MIN_CODE_BYTES = 17_600, 11_000
EVIDENCE_BYTES = 10_000
_FOLDERS, _FOLDER_BYTES = 3, 600
_MOST_REFERENCES = 12

_source_map = lru_cache(maxsize=1)(SourceMap)


def layout(case: Case) -> str:
    leads = [lead.path for lead in case.leads.files[:3]]
    return _source_map(case.workspace.checkout).describe(leads, LAYOUT_BYTES)


def first_screen(case: Case, thread_bytes: int) -> list[tuple[str, str]]:
    """The explorer's code, as titled sections."""
    checkout, leads = case.workspace.checkout, case.leads
    notes, folders = "\n".join(leads.notes), "\n".join(_folders(case))
    reasons = {lead.path: lead.why for lead in leads.files}
    for reference in leads.references[:_MOST_REFERENCES]:
        reasons.setdefault(reference.path, reference.why)

    room = max(BRIEF_BYTES - thread_bytes - len(notes) - len(folders), MIN_CODE_BYTES)
    listings = choose(leads, dict(checkout.read_many(reasons)), room)
    blocks = [_block(listing, reasons[listing.path]) for listing in listings]
    shown = {listing.path for listing in listings}
    others = ", ".join(path for path in reasons if path not in shown and path in checkout.files)
    return [
        ("Notes", notes),
        ("Folders that the issue points to", folders),
        ("Leads from the index, best first", "\n\n".join(blocks)),
        ("Weaker leads", others),
        ("Tests that may fit", ", ".join(test.path for test in leads.tests[:4])),
    ]


def around(checkout: Checkout, evidence: Sequence[Evidence]) -> str:
    """The function around each quote: whole where it fits, and otherwise its lines nearest the quote."""
    screen = Screen(dict(checkout.read_many(dict.fromkeys(each["path"] for each in evidence))), EVIDENCE_BYTES)
    quotes = [(screen.listings[each["path"]], each["line"]) for each in evidence if each["path"] in screen.listings]
    # Each quote gets an equal share, and then whatever the others left.
    for most in (EVIDENCE_BYTES // (len(quotes) or 1), EVIDENCE_BYTES):
        for listing, line in quotes:
            screen.add(listing.path, listing.function_at(line, min(most, screen.room) - len(listing.path) - 6))
    return "\n\n".join(_block(listing) for listing in screen.listings.values() if listing.chosen)


def _folders(case: Case) -> Iterator[str]:
    for path in [each.path for each in case.leads.references if each.why == FOLDER][:_FOLDERS]:
        entries = list_directory(case.workspace.checkout, path).split("\n")
        kept = fit(entries, _FOLDER_BYTES)
        yield " ".join([f"{path}/:", *kept, *["…"] * (kept != entries)])


def _block(listing: Listing, why: str = "") -> str:
    runs = ("\n".join(numbered(listing.lines[run.start - 1 : run.stop - 1], run.start)) for run in listing.runs())
    return f"## {listing.path}{f' ({why})' if why else ''}\n" + "\n…\n".join(runs)
