"""One issue on its way through triage: what is known of it, and the result so far."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING, NamedTuple, cast

from caretaker.agent.budget import Budget
from caretaker.agent.events import Listener
from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue, IssueRef, split_repository
from caretaker.domain.issue.kinds import IssueKind
from caretaker.domain.lazy import lazy
from caretaker.domain.verdict.result import NO_TEST, Exploration, Judgement, Metadata, Result, Spec
from caretaker.issues.report import Report, read_report
from caretaker.repo.history import History
from caretaker.search.files.leads import Lead, Leads
from caretaker.search.fixes.found import Fixes, RankedCommit
from caretaker.search.fixes.releases import Releases
from caretaker.triage.attachments import AttachmentReader, Attachments
from caretaker.triage.sorted_by_people import kind_set_by_people
from caretaker.triage.workspace import Workspace

if TYPE_CHECKING:
    from caretaker.search.labels.model import LabelModel

MOST_COMMITS = 3
_UNDATED_DEPTH = 500
"""An issue that reaches the job without a date is a new one, and every job pays for the history that it reads."""


class EarlierIssues:
    """What a repository's earlier issues teach. This one knows of none."""

    def exist(self, issue: Issue) -> bool:
        """Whether there are any from before this one to read."""
        return False

    def similar(self, issue: Issue) -> Sequence[Issue]:
        """The few that it may repeat, with their latest comments."""
        return ()

    def search(self, issue: Issue, query: str) -> Sequence[Issue]:
        """The few from before this one that match the query best, with their latest comments."""
        return ()

    def cached(self, repository: str) -> Sequence[Issue]:
        """The threads that are kept from GitHub."""
        return ()

    def original(self, match: Issue, config: Config) -> Issue | None:
        """The first issue of the match's chain of duplicates, as it stands now. None if it cannot be pointed to."""
        return match

    def thread(self, issue: Issue, number: int) -> Issue | None:
        """An issue from before this one, with its comments. None if there is none, or it cannot be read."""
        return None

    def label_model(self, repository: str, config: Config, may_learn: bool) -> "LabelModel | None":
        """What was learned of the labels. Learning may read thousands of issues, so it waits for the last stage."""
        return None


class Settled(NamedTuple):
    """What earlier rounds have put beyond this one's judgement."""

    is_no_duplicate: bool = False
    is_bug: bool = False
    was_sent_back: bool = False
    """A person was handed the issue, and has asked for another round."""
    is_asked_for: bool = False
    is_decided: bool = False
    """A maintainer has made the choice that an earlier round left to them."""


def _blank_result() -> Result:
    """A result with its parts in order. The first stage gives it a verdict, and the pipeline its `run`."""
    found = Exploration(primary_source_files=[], related_files=[], test_file=NO_TEST, exploration_notes="", evidence=[])
    return cast(Result, {"triage_metadata": {}, "workable_spec": Spec(), "exploration": found, "run": {}})


@dataclass
class Case:
    """What the stages share. Anything that costs time is worked out when first needed."""

    issue: Issue
    workspace: Workspace
    budget: Budget
    emit: Listener
    today: date
    earlier_issues: EarlierIssues
    settled: Settled
    reader: AttachmentReader | None = None
    result: Result = field(default_factory=_blank_result, init=False)
    judgement: Judgement | None = field(default=None, init=False)
    """What the first stage answered, for its choice of labels. None if that is not to be trusted."""
    _ahead: threading.Thread | None = field(default=None, init=False)

    @property
    def verdict(self) -> Metadata:
        return self.result["triage_metadata"]

    @property
    def found(self) -> Exploration:
        return self.result["exploration"]

    @lazy
    def similar(self) -> Sequence[Issue]:
        return self.earlier_issues.similar(self.issue)

    def label_model(self, may_learn: bool) -> "LabelModel | None":
        return self.earlier_issues.label_model(self.issue.ref.repository, self.workspace.config, may_learn)

    @lazy
    def kept_label_model(self) -> "LabelModel | None":
        return self.label_model(may_learn=False)

    @lazy
    def report(self) -> Report:
        return read_report(self.issue.title, self.issue.body, self.workspace.templates)

    @lazy
    def known_kind(self) -> IssueKind | None:
        return kind_set_by_people(self.issue, self.workspace.config, self.workspace.templates)

    @lazy
    def attachments(self) -> Attachments:
        if self.reader is None:
            return Attachments()
        return self.reader.read(self.issue, self.report, self.budget.seconds_left, self.emit)

    @property
    def text(self) -> str:
        """All that people wrote and attached. It grows when the quality stage has put the images into words."""
        return "\n\n".join([self.report.with_replies(self.issue.replies), *self.attachments.texts])

    @lazy
    def leads(self) -> Leads:
        return self.workspace.locator().locate(self.report.title, self.text)

    @property
    def best_leads(self) -> Sequence[Lead]:
        return self.leads.files[: self.leads.supported]

    @property
    def issue_in_history(self) -> Issue:
        """The issue, for searching commits. In another repository's, its number would mean another issue."""
        code = self.workspace.config.code.repository
        is_here = code.lower() in ("", self.issue.ref.repository.lower())
        return self.issue if is_here else replace(self.issue, ref=IssueRef(*split_repository(code), 0))

    @lazy
    def history(self) -> History:
        return History(self.workspace.checkout)

    @lazy
    def releases(self) -> Releases:
        return Releases(self.history, self.issue_in_history, self.report.text, self.today)

    @lazy
    def fixes(self) -> Fixes:
        finder, issue = self.workspace.fix_finder(), self.issue_in_history
        # First, since another process may still be indexing the files for the leads.
        finder.prepare([issue], _UNDATED_DEPTH)
        return finder.find(issue, self.report.title, self.text, self.leads, MOST_COMMITS, _UNDATED_DEPTH)

    @property
    def likely_fix(self) -> RankedCommit | None:
        """A commit that probably fixed it, unless people have settled that they want a plan all the same."""
        return None if self.settled.is_bug or self.settled.was_sent_back else self.fixes.strong

    def search_ahead(self) -> None:
        """Find the leads and the fixes while the model judges, if that is cheap and no image can still add words."""

        def search() -> None:
            with suppress(Exception):  # whoever needs them will meet the fault again, and report it
                _ = self.fixes

        if self.workspace.is_indexed and not (self._ahead or self.attachments.pictures):
            self._ahead = threading.Thread(target=search, daemon=True)
            self._ahead.start()

    def finish_search(self) -> None:
        """Wait for the leads and the fixes, or find them now."""
        if self._ahead:
            self._ahead.join()
        _ = self.fixes
