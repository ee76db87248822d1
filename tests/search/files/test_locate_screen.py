"""What the explorer is shown first, and what the planner is shown around its evidence."""

import re
from datetime import date

import pytest

from caretaker.agent.budget import Budget
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.repo.checkout import Folder
from caretaker.search.files.locator import Locator
from caretaker.triage.case import Case, EarlierIssues, Settled
from caretaker.triage.context import code as excerpts
from caretaker.triage.workspace import Workspace
from tests.rigs.repos import write


def function(name, lines, last="return total"):
    return f"def {name}(total):\n" + "".join(f"    total += step({n})\n" for n in range(lines)) + f"    {last}\n\n\n"


HEADER = (
    "# Licensed under the terms of the ledger's licence.\n" * 30 + "import ledger_account\n" * 30 + "\nLIMIT = 3\n\n\n"
)
ERROR = "The ledger was closed before it could be balanced"
LEDGER = (
    HEADER
    + "".join(function(f"helper{n}", 20) for n in range(60))
    + function("settle", 70, f'raise ValueError("{ERROR}")')
    + function("reopen", 3)
    + function("archive", 3)
)
FILES = {
    "packages/core/src/books/ledger.py": LEDGER,
    "packages/core/src/books/journal.py": function("post", 3),
    "packages/core/src/net/client.py": function("send", 3),
    "packages/cli/src/ui/app.py": function("draw", 3),
    **{f"evals/case{n}.eval.ts": "it('balances the ledger')\n" for n in range(200)},
    **{f"packages/core/src/books/test_part{n}.py": "" for n in range(50)},
}
PATH = "packages/core/src/books/ledger.py"


def case_in(workspace, title, body):
    issue, budget = Issue(IssueRef("acme", "books", 1), title, body), Budget(workspace.config.budgets)
    return Case(issue, workspace, budget, print, date(2026, 1, 1), EarlierIssues(), Settled())


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    workspace = Workspace(Folder(write(tmp_path_factory.mktemp("screen"), FILES)), setup=(Config(), ()))
    return lambda title, body: case_in(workspace, title, body)


def code(case):
    return excerpts.leads.text(case).partition("best first\n")[2].partition("\n\n# Weaker")[0]


def numbers(text):
    return [int(number) for number in re.findall(r"^(\d+)\| ", text.split("\n\n## ")[0], re.MULTILINE)]


def lines_of(name, length):
    first = LEDGER.split("\n").index(f"def {name}(total):") + 1
    return set(range(first, first + length + 2))


@pytest.mark.parametrize(
    "issue", [("Broken", f'ledger.py fails with "{ERROR}"'), ("`settle` is wrong", "See ledger.py")]
)
def test_an_exact_match_brings_its_whole_function_and_not_the_top_of_the_file(case_of, issue):
    shown = code(case_of(*issue))
    assert shown.startswith(f"## {PATH} (")
    assert lines_of("settle", 70) <= set(numbers(shown))
    assert "Licensed" not in shown
    assert "import " not in shown


def test_no_passage_is_imports_or_a_lone_constant(case_of):
    passages = case_of("The ledger account's licence", "Its terms are wrong").leads.files[0].passages
    assert passages
    assert all(passage.start > HEADER.count("\n") for passage in passages)


def test_neighbours_come_as_one_passage_and_a_file_once_and_in_order(case_of):
    case = case_of("archive() after reopen() fails", "So does helper3().")
    best = case.leads.files[0].passages[0]
    assert "def reopen" in best.text
    assert "def archive" in best.text
    assert all(passage.end - passage.start < 60 for lead in case.leads.files for passage in lead.passages)
    shown = code(case)
    assert shown.count(f"## {PATH}") == 1
    assert numbers(shown) == sorted(set(numbers(shown)))


def test_a_frame_from_another_version_shows_the_function_that_it_names(case_of):
    case = case_of("Crash", f'File "/app/{PATH}", line 200, in reopen')
    assert case.leads.files[0].passages[0].name == "reopen"
    assert lines_of("reopen", 3) <= set(numbers(code(case)))


def test_the_code_keeps_to_its_budget(case_of):
    case = case_of("The total has a wrong step", "")
    assert excerpts.MIN_CODE_BYTES < len(code(case).encode()) <= excerpts.SHARED_BYTES
    wordy = case_of("The total has a wrong step", "It is so. " * 1000)
    assert len(code(wordy).encode()) < len(code(case).encode())


def test_the_sixth_file_gets_a_passage_too(tmp_path):
    files = {f"part{n}.py": function("refund", 2) * (9 - n) for n in range(8)}
    leads = Locator(Folder(write(tmp_path, files)), None).locate("A refund is lost", "")
    assert [bool(lead.passages) for lead in leads.files] == [True] * 8


def test_the_layout_shows_source_folders_and_the_files_beside_the_leads(case_of):
    assert excerpts.layout.text(case_of("`settle` is wrong", "")).split("\n") == [
        "./: evals/ packages/",
        "packages/: cli/src/ui/ core/src/",
        "packages/core/src/: books/ net/",
        "packages/core/src/books/: journal.py ledger.py",
    ]


def test_a_mentioned_folder_is_listed(case_of):
    assert excerpts.folders.text(case_of("Broken", "Look in @packages/core/src")) == "packages/core/src/: books/ net/"


def test_evidence_comes_with_its_whole_function_where_that_fits(tmp_path):
    checkout = Folder(write(tmp_path, {"a.py": LEDGER, "b.py": function("endless", 2000)}))
    settle = lines_of("settle", 70)
    evidence = [{"path": path, "line": line} for path, line in (("b.py", 900), ("a.py", max(settle)), ("gone.py", 1))]
    case = case_in(Workspace(checkout, setup=(Config(), ())), "", "")
    case.found["evidence"] = evidence
    endless, whole = excerpts.around_evidence.text(case).split("\n\n")
    assert set(numbers(whole)) == settle
    assert {1, *range(850, 950)} <= set(numbers(endless))
    assert len(endless + whole) <= excerpts.EVIDENCE_BYTES
