"""The explorer's first message for a case, as the product builds it, and the lines of code in it."""

import re
from datetime import date

from benchmarks.locate.cases import IndexedCase
from caretaker.agent.budget import Budget
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.search.files.leads import Leads
from caretaker.triage.case import Case, EarlierIssues, Settled
from caretaker.triage.context.section import message
from caretaker.triage.stages.code_explorer import CodeExplorer
from caretaker.triage.workspace import Workspace

OVERHEAD_BYTES = 6500
"""The system prompt and the tools' schemas, which every request also carries."""


def first_message(known: IndexedCase, leads: Leads) -> str:
    owner, _, name = known.case.repository.partition("/")
    issue, config = Issue(IssueRef(owner, name, 1), known.case.title, known.case.body), Config()
    workspace = Workspace(known.checkout, setup=(config, ()))
    case = Case(issue, workspace, Budget(config.budgets), lambda _: None, date(2026, 1, 1), EarlierIssues(), Settled())
    case.leads, case.verdict["kind"] = leads, "bug"
    return message(CodeExplorer.sections, case)


def shown_lines(message: str) -> set[tuple[str, int]]:
    path, shown = "", set()
    leads = message.rpartition("\n# Leads from the index")[2].partition("\n\n# ")[0]
    for line in leads.split("\n"):
        if heading := re.match(r"## (\S+)", line):
            path = heading[1]
        elif code := re.match(r"(\d+)\| ", line):
            shown.add((path, int(code[1])))
    return shown
