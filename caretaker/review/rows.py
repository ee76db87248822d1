"""One issue as the report lists it."""

from dataclasses import dataclass

from caretaker.backlog.proposals import Proposal, Sending
from caretaker.backlog.saved_run import SavedTriage, Truth
from caretaker.domain.verdict.comments import code_url, permalink
from caretaker.domain.verdict.status import (
    AUTO_CLOSE,
    DUPLICATE,
    NEEDS_HUMAN,
    NEEDS_INFO,
    OUR_STATUSES,
    TRIAGING,
    UNTRIAGED,
)
from caretaker.domain.verdict.table import ANSWERED
from caretaker.evaluate.metrics import closes_real_bug, named_files, rank_of, rank_of_fix, verdict_of

CLOSING, LABELLED, SKIPPED, FAILED = "Auto-close", "Labelled or left alone", "Skipped", "Failed"
# Every issue of a backlog is in exactly one of these. Those that most need a person's eye come first.
GROUPS = {
    FAILED: "bad",
    CLOSING: "bad",
    "Duplicate": "fair",
    "Already fixed": "fair",
    "Answered": "fair",
    "Asks for more": "fair",
    "Question": "plain",
    "Ready event": "good",
    "Ready event held": "plain",
    "Goes to a person": "plain",
    LABELLED: "plain",
    SKIPPED: "plain",
}


@dataclass(frozen=True)
class PageRow:
    entry: SavedTriage
    sending: Sending
    outcome: str
    tone: str
    order: int
    """Lower is worse, and comes first."""
    miss: str = ""
    proposal: Proposal | None = None
    """Set if the issue can be decided on."""

    @property
    def verdict(self) -> str:
        return verdict_of(self.entry)

    @property
    def files(self) -> list[str]:
        return named_files(self.entry)

    @property
    def url(self) -> str:
        """The repository's address. Empty for a folder that is not on GitHub, and for anything but a web address."""
        url = self.entry.repository_url
        return url if url.startswith(("https://", "http://")) and self.entry.issue.ref.owner != "local" else ""

    @property
    def code_url(self) -> str:
        return code_url(self.url, self.entry.result) if self.entry.result else self.url

    @property
    def words(self) -> str:
        """What a search looks in, besides the labels and the comment that would be sent."""
        issue, result, truth = self.entry.issue, self.entry.result, self.entry.truth
        words = [str(issue.ref), issue.title, issue.body, *issue.labels, *(reply.body for reply in issue.replies)]
        if result:
            found, spec = result["exploration"], result["workable_spec"]
            words += [*self.files, *found["primary_source_files"], *found["related_files"], found["test_file"]]
            words += [each["path"] for each in found["evidence"]]
            words += [spec["testing_strategy"]["test_file"]] if spec else []
        if truth:
            words += [*truth.fix_files, *truth.test_files, *(truth.labels.actual if truth.labels else ())]
        return "\n".join(dict.fromkeys(words)).lower()

    def link(self, path: str, line: int | None = None) -> str:
        commit = self.entry.result and self.entry.result["run"]["commit"]
        return permalink(self.code_url, commit, path, line) if self.url else ""


def group_of(sending: Sending) -> str:
    tests = {
        CLOSING: sending.status == AUTO_CLOSE,
        "Duplicate": sending.status == DUPLICATE,
        "Already fixed": sending.verdict in ("already_fixed", "seems_fixed"),
        "Answered": sending.verdict == ANSWERED,
        "Asks for more": sending.status == NEEDS_INFO,
        "Question": sending.verdict == "question",
        "Ready event": sending.ready,
        "Ready event held": bool(sending.held),
        "Goes to a person": sending.status == NEEDS_HUMAN,
    }
    return next((name for name, fits in tests.items() if fits), LABELLED)


def backlog_row(proposal: Proposal) -> PageRow:
    entry, plan = proposal.entry, proposal.plan
    if plan is None:
        error = entry.error if entry.result is None else proposal.refusal
        entry, sending, group = entry.model_copy(update={"result": None, "error": error}), Sending("", ""), FAILED
    else:
        entry = entry.model_copy(update={"result": plan.result, "reason": plan.reason})
        group = group_of(sending := Sending.of(plan, entry.issue))
    to_decide = proposal if plan is not None and entry.issue.ref.number > 0 else None
    return PageRow(entry, sending, group, GROUPS[group], list(GROUPS).index(group), proposal=to_decide)


def finished_row(entry: SavedTriage) -> PageRow:
    """A row of a backtest or the live store, where there is nothing to decide."""
    plan, truth, rank = entry.plan, entry.truth, rank_of_fix(entry)
    if truth and entry.result:
        sending = Sending.of(plan, entry.issue)
    else:
        sending = Sending(
            plan.status, plan.verdict, plan.labels, comment=plan.comment, ready=plan.ready, held=plan.held
        )
    if closes_real_bug(entry):
        outcome = "Closes a real bug", "bad", 0
    elif entry.error:
        outcome = FAILED, "bad", 1
    elif truth and truth.fix_files:
        outcome = ("Miss", "bad", 2) if rank is None else ("Hit", "good", 5) if rank == 1 else ("Near hit", "fair", 3)
    elif entry.status in OUR_STATUSES and entry.status not in (UNTRIAGED, TRIAGING):
        group = group_of(sending)
        outcome = group, GROUPS[group], 3 if entry.held or entry.status == NEEDS_HUMAN else 4
    else:
        outcome = entry.status.replace("_", " ").capitalize(), "plain", 4
    miss = _why_missed(entry, truth) if truth and truth.fix_files and rank is None else ""
    return PageRow(entry, sending, *outcome, miss)


def _why_missed(entry: SavedTriage, truth: Truth) -> str:
    rank = rank_of(truth.index, truth.fix_files)
    index = f"The index had a fixed file at rank {rank}" if rank else "No fixed file was among the index's first five"
    if entry.result is None:
        return f"The run failed, so there is no plan. {index}."
    if not entry.result["workable_spec"]:
        return f"The verdict was {verdict_of(entry)}, so there is no plan. {index}."
    opened = (e["arguments"].get("path") for e in entry.events if e.get("name") == "view_file" and not e.get("refused"))
    if path := next((path for path in opened if path in truth.fix_files), None):
        return f"The model opened {path}, but planned for other files."
    return f"{index}, but the plan chose other files." if rank else f"{index}."
