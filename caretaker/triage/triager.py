"""Triage and plan, with the parts that every way of running Caretaker wires up once."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from caretaker.agent.budget import Budget
from caretaker.agent.events import Listener
from caretaker.domain.issue.issue import Issue
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.domain.verdict.plan import Plan, make_plan
from caretaker.triage.attachments import AttachmentReader, Download
from caretaker.triage.case import Case, EarlierIssues, Settled
from caretaker.triage.engines import Engine
from caretaker.triage.pipeline import triage
from caretaker.triage.workspace import Workspace


@dataclass
class Triager:
    """Turns an issue into a plan of what to do about it."""

    engine: Engine
    workspace: Callable[[str], Workspace]
    """Opens a repository, given as owner/repo, at its newest commit."""
    server_url: str = "https://github.com"
    secrets: Collection[str] = ()
    earlier_issues: EarlierIssues = field(default_factory=EarlierIssues)
    today: date | None = None
    """Set only to go back in time."""
    download: Download | None = None

    def writer(self, repository: str) -> CommentWriter:
        return CommentWriter(f"{self.server_url}/{repository}", self.secrets)

    def decide(
        self,
        issue: Issue,
        workspace: Workspace,
        emit: Listener,
        settled: Settled | None = None,
        budget: Budget | None = None,
    ) -> Plan:
        budget = budget or Budget(workspace.config.budgets)
        today = self.today or datetime.now(UTC).date()
        case = Case(issue, workspace, budget, emit, today, self.earlier_issues, settled or Settled())
        if self.download:
            case.reader = AttachmentReader(self.server_url, self.download, wants_images=bool(self.engine.model))
        writer = self.writer(issue.ref.repository)
        return make_plan(issue, triage(case, self.engine, writer), workspace.config, writer)
