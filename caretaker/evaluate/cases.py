"""Choose a backtest's cases among the closed issues, and find out how each one ended."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from caretaker.backlog.saved_run import Truth, entry_key
from caretaker.domain.errors import InputError
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.threads import as_filed
from caretaker.domain.text.wording import Notify, plural
from caretaker.evaluate.endings import NEEDS_INFO, ending_of, label_of
from caretaker.evaluate.fix_commits import FixCommits
from caretaker.issues.sources import InputRow
from caretaker.triage.workspace import Setup

_QUESTION = re.compile(r"^(?!>).*\?(?!\S)", re.MULTILINE)
_MOST_SAID, _LONGEST_SAID = 10, 1500
_MANY = 100


class ClosedIssues(NamedTuple):
    """Where a backtest's issues come from."""

    name: str
    rows: Iterator[InputRow]
    is_remote: bool
    open: Callable[[InputRow], tuple[FixCommits, Setup]]
    """Gives the history of a row's repository, and today's config."""
    thread: Callable[[InputRow], Issue]
    """Gives a row's issue with its comments."""


class Cases:
    """The newest closed issues, whatever their endings."""

    def __init__(self, source: ClosedIssues, limit: int | None, notify: Notify) -> None:
        self._source, self._notify = source, notify
        self.has_bad_rows, self.left_out, self._lacked_fixes = False, 0, 0
        self.chosen: dict[str, tuple[Issue, Truth]] = {}
        """By the key of the entry that each will be."""
        self.seen = [] if source.is_remote else list(self._readable(source.rows))
        """The whole of an export, or as much as has been read from GitHub."""
        # An export that names fixes or originals is taken at its word where it names none.
        self._columns = {name for row in self.seen for name in row.raw}
        closed = self.unread() if source.is_remote else iter(_newest_closed(self.seen))
        if (first := next(closed, None)) is None or first.issue is None:
            raise InputError(f"{source.name} has no closed issue to try. Export them with `--state closed`.")
        self.repository, (self.history, self.setup) = first.issue.ref.repository, source.open(first)
        if limit is None and (source.is_remote or len(self.seen) > _MANY):
            notify("Trying every closed issue. --limit takes the newest, and learns labels from the others.")
        for row in chain([first], closed):
            self._add(row)
            if len(self.chosen) == limit:
                break
        self._say_doubts()

    def unread(self) -> Iterator[InputRow]:
        for row in self._readable(self._source.rows):
            self.seen.append(row)
            yield row

    def _readable(self, rows: Iterator[InputRow]) -> Iterator[InputRow]:
        for row in rows:
            if row.issue:
                yield row
            else:
                self._refuse(row, row.error)

    def _refuse(self, row: InputRow, error: object) -> None:
        self.has_bad_rows = True
        self._notify(f"error: row {row.number}: {error}")

    def _add(self, row: InputRow) -> None:
        assert row.issue
        try:
            if truth := self._truth_of(row, row.issue):
                self.chosen[entry_key(as_filed(row.issue), truth.commit)] = row.issue, truth
            else:
                self.left_out += 1
        except InputError as error:
            self._refuse(row, error)

    def _truth_of(self, row: InputRow, issue: Issue) -> Truth | None:
        """None if the clone lacks the code of the issue's day."""
        if not (commit := self.history.commit_for(issue, row.raw)):
            return None
        thread, names = self._source.thread(row), [*issue.labels, issue.type, str(row.raw.get("label") or "")]
        original = thread.duplicate_of if "duplicate_of" not in self._columns or row.raw.get("duplicate_of") else None
        reason = str(row.raw.get("state_reason") or row.raw.get("stateReason") or "")
        may_be_fixed = ending_of(reason, names, True, bool(original)) == "fixed"
        fix = self.history.find(issue, row.raw, "fix_commit" not in self._columns) if may_be_fixed else None
        said = [reply.body for reply in thread.replies if reply.role == "maintainer"]
        truth = Truth(
            commit=commit,
            ending=ending_of(reason, names, bool(fix), bool(original)),
            label=(label := label_of(names)),
            original=original,
            was_asked=label == NEEDS_INFO or any(map(_QUESTION.search, said[:1])),
            said=[text[:_LONGEST_SAID] for text in said[-_MOST_SAID:]],
        )
        if fix:
            self._lacked_fixes += not (fix.files or fix.commit)
            # With no date, the commit before the fix is the only one known to have the fault.
            truth.commit = commit if issue.created_at or row.raw.get("base_commit") else fix.base or commit
            truth.fix_files, truth.test_files = self.history.named_at(truth.commit, fix), fix.tests
            truth.paired_by, truth.diff = fix.source, self.history.diff(fix)
        return truth

    def _say_doubts(self) -> None:
        doubt = "Is this the right repository, cloned with its whole history?"
        if self.left_out:
            self._notify(f"Left out {plural(self.left_out, 'issue')} whose commit the clone does not have. {doubt}")
        if self._lacked_fixes:
            lacked = f"The `fix_commit` of {plural(self._lacked_fixes, 'issue')} is not in the clone, or is too old"
            self._notify(f"{lacked} to be the fix, so its files are unknown. {doubt}")
        elif self.chosen and not any(truth.ending == "fixed" for _, truth in self.chosen.values()):
            self._notify(f"No issue could be paired with a commit or pull request that closed it. {doubt}")
        if self._source.is_remote or "base_commit" in self._columns:
            return
        if not self._columns & {"created_at", "createdAt"}:
            self._notify("The issues have no dates, so triage may see later code. Export `createdAt` too.")
        if not self._columns & {"state_reason", "stateReason"}:
            self._notify(
                "Only labels can show which issues were declined, which flatters plans. Export `stateReason` too."
            )


def _newest_closed(rows: list[InputRow]) -> list[InputRow]:
    """An export that gives no state is of closed issues. Without dates, its order stands."""
    has_states = any(row.raw.get("state") for row in rows)

    def is_closed(row: InputRow) -> bool:
        is_unsaid = not row.raw.get("state") and bool(row.raw.get("base_commit") or not has_states)
        return is_unsaid or bool(row.issue and not row.issue.is_open)

    closed = list(filter(is_closed, rows))
    dates = {row.number: row.issue.created_at for row in closed if row.issue and row.issue.created_at}
    return sorted(closed, key=lambda row: dates[row.number], reverse=True) if len(dates) == len(closed) else closed
