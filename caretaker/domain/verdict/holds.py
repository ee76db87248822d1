"""Every reason to hold a plan's ready event until a maintainer approves it.

The one list is asked when a plan is made, and again with what GitHub shows just before its event would leave.
To add a reason, write a function of the facts that returns a sentence for people or nothing, and put it in `HOLDS`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from caretaker.domain.config import Config
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.labels import has_label, usually_holds
from caretaker.domain.issue.offers import offers_fix
from caretaker.domain.verdict.result import Result

Who = Literal["always", "strangers", "never"]
_BLOCKED = "It is blocked by"


class Approval(NamedTuple):
    """The operator's rule on whose plans need approval."""

    who: Who = "never"


@dataclass(frozen=True)
class Facts:
    """What a hold may look at. Whoever asks gives what they know, and what is left out holds nothing."""

    issue: Issue
    result: Result
    config: Config | None = None
    """Known when the plan is made, and not when it is sent."""
    approval: Approval = Approval()  # noqa: RUF009
    open_pulls: Sequence[int] = ()
    """The open pull requests that say they close the issue, or are linked to it."""
    hold_labels: Sequence[str] | None = None
    """The config's `hold.labels`, which goes with the plan to where there is no config."""
    blockers: Sequence[IssueRef] | None = None
    """The open issues that block it. Only delivery asks, since it can arrange a second look."""
    author_can_triage: bool | None = None
    """GitHub's answer, if it gave one. A member of the organisation may be hidden, or have no right but to read."""

    @property
    def by_maintainer(self) -> bool:
        return self.issue.by_maintainer if self.author_can_triage is None else self.author_can_triage


def _config_holds_all(facts: Facts) -> str:
    return "The config holds every plan back." if facts.config and facts.config.verdicts["ok"] == "label" else ""


def _only_suspected(facts: Facts) -> str:
    is_guess = facts.result["triage_metadata"]["outcome"] == "suspected" and not facts.result["run"].get(
        "offline_ready"
    )
    return "The cause is only suspected." if is_guess else ""


def _edits_generated_file(facts: Facts) -> str:
    paths = facts.result.get("generated_files")
    return f"The plan changes `{paths[0]}`, which is generated or vendored." if paths else ""


def _declined_before(facts: Facts) -> str:
    match = facts.result["triage_metadata"].get("same_as")
    return f"It looks like #{match['number']}, which was closed with no fix." if match and "declined" in match else ""


def _assigned(facts: Facts) -> str:
    return f"It is assigned to {', '.join(facts.issue.assignees)}." if facts.issue.assignees else ""


def _labelled(facts: Facts) -> str:
    chosen = facts.config.hold.labels if facts.config else facts.hold_labels
    holding = (
        name for name in facts.issue.labels if (usually_holds(name) if chosen is None else has_label(chosen, name))
    )
    return next((f"It has the label `{name}`." for name in holding), "")


def _offered(facts: Facts) -> str:
    return "The reporter offers to make the fix." if offers_fix(facts.issue) else ""


def _is_parent(facts: Facts) -> str:
    return "It is the parent of sub-issues, which is where the work is done." if facts.issue.sub_issues else ""


def _blocked(facts: Facts) -> str:
    if facts.blockers is None or not (facts.blockers or facts.issue.open_dependencies):
        return ""
    here = facts.issue.ref.repository.lower()
    names = (f"#{each.number}" if each.repository.lower() == here else str(each) for each in facts.blockers)
    return f"{_BLOCKED} {', '.join(names) or 'an open issue'}."


def _has_open_pull(facts: Facts) -> str:
    pulls = facts.open_pulls or facts.issue.linked_pulls
    return f"Pull request #{pulls[0]} is open and says that it closes this issue." if pulls else ""


def _operator_holds_all(facts: Facts) -> str:
    return "Every plan needs approval." if facts.approval.who == "always" else ""


def _operator_holds_strangers(facts: Facts) -> str:
    if facts.approval.who != "strangers":
        return ""
    if not facts.by_maintainer:
        return "A maintainer did not write the issue, so its plan needs approval."
    return "" if facts.result["triage_metadata"]["outcome"] == "found" else "The cause is only suspected."


HOLDS: Sequence[Callable[[Facts], str]] = (
    _config_holds_all,
    _only_suspected,
    _edits_generated_file,
    _declined_before,
    _assigned,
    _has_open_pull,
    _labelled,
    _offered,
    _is_parent,
    _blocked,
    _operator_holds_all,
    _operator_holds_strangers,
)


def why_held(facts: Facts) -> str:
    """The first reason that applies, or nothing if the ready event may leave."""
    return next(filter(None, (hold(facts) for hold in HOLDS)), "")


def is_for_blockers(why: str) -> bool:
    """Whether this reason passes by itself, once other issues close."""
    return why.startswith(_BLOCKED)
