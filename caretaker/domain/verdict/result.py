"""The result of a triage. The skills' JSON Schemas rule these shapes; the types here mirror them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from caretaker.domain.issue.kinds import IssueKind

Quality = Literal["SPAM", "EMPTY", "NEEDS_INFO", "FEATURE", "OK"]
Effort = Literal["SMALL", "MEDIUM", "LARGE"]
Outcome = Literal[
    "found",
    "suspected",
    "already_fixed",
    "not_found",
    "elsewhere",
    "intended",
    "needs_decision",
    "unclear",
    "duplicate",
]

NO_TEST = "N/A"
DEFAULT_QUESTIONS = (
    "Thanks for the report. Could you add the steps that show the problem, what you expected, "
    "what happened instead, and the version you are using?"
)


@dataclass(frozen=True)
class Judgement:
    """What the quality stage decided."""

    quality: Quality
    reasoning: str
    comment: str = ""
    confident: bool = True
    sensitive: bool = False
    """A security hole or a pasted secret."""
    duplicate_of: int | None = None
    nothing_new: bool = False
    """What was said or edited since our questions adds nothing, so they still stand."""
    kind: IssueKind | None = None
    labels: list[str] | None = None
    """From the config's groups, the best first. None if the engine was not asked."""
    veto_labels: Sequence[str] = ()
    confirm_labels: Sequence[str] = ()
    """These two are of the learned labels that the model was shown."""
    images_show: str = ""
    contradictory: bool = False
    """The quality and the kind rule each other out, even after repairs."""


class Match(TypedDict):
    number: int
    open: bool
    was_fixed: NotRequired[bool]
    """Of a closed one: it was completed before the new issue was filed."""
    declined: NotRequired[bool]
    """It was closed with no fix."""


class Fix(TypedDict):
    commit: str
    tag: str | None
    """The first final release that holds the commit, and is newer than the reporter's."""
    unreleased: NotRequired[bool]
    """The package has releases, and none holds it."""


class Metadata(TypedDict):
    """The verdict and its grounds."""

    quality: Quality
    kind: IssueKind | Literal[""]
    outcome: Outcome | Literal[""]
    reasoning: str
    comment: str
    effort_estimate: Effort | Literal[""]
    effort_reasoning: str
    confident: bool
    sensitive: bool
    same_as: NotRequired[Match]
    nothing_new: NotRequired[bool]
    fixed_by: NotRequired[Fix]
    labelled_as: NotRequired[IssueKind]
    """What people's labels or type already say that it is."""
    skipped: NotRequired[bool]
    contradictory: NotRequired[bool]


class Evidence(TypedDict):
    path: str
    line: int
    quote: str


class Source(TypedDict, total=False):
    """A commit, or words from an earlier issue."""

    commit: str
    issue: int
    quote: str
    comment_id: str
    """The id of the comment that has the words. Empty if the report does."""
    by_maintainer: bool


class Draft(TypedDict):
    text: str
    """The Markdown that would be posted, with its links."""


class Suspect(TypedDict):
    sha: str
    subject: str
    why: str


class Suspects(TypedDict):
    """Commits that touched the located code between a release that worked and one that does not."""

    worked: str
    broken: str | None
    """None if the report names none, so that they run up to the checkout."""
    commits: list[Suspect]


class Exploration(TypedDict):
    primary_source_files: list[str]
    related_files: list[str]
    test_file: str
    exploration_notes: str
    evidence: list[Evidence]
    outcome: NotRequired[Outcome]
    alternatives: NotRequired[list[str]]
    fix_commit: NotRequired[str]
    reply: NotRequired[str]
    """Kept only if all that it cites has checked out."""
    sources: NotRequired[list[Source]]
    same_as: NotRequired[int]
    original: NotRequired[Match]
    """Where `same_as` led. It moves to the verdict when the stage ends."""


class Estimate(TypedDict):
    effort_estimate: Effort
    effort_reasoning: str


class Summary(TypedDict):
    problem: str
    root_cause: str
    context: str


class ImplementationPlan(TypedDict):
    files_to_modify: list[str]
    steps: list[str]


class TestingStrategy(TypedDict):
    test_file: str
    expected_behavior: str
    verification_steps: list[str]
    framework: str


class Spec(TypedDict, total=False):
    """Empty unless the verdict is OK."""

    issue_id: str
    summary: Summary
    implementation_plan: ImplementationPlan
    testing_strategy: TestingStrategy


class PlanAnswer(Spec, total=False):
    """A plan, and the second thoughts that its writer may have had."""

    outcome: Literal["found", "suspected", "needs_decision"]
    reply: str


class Tokens(TypedDict):
    input: int
    cached: int
    """The part of `input` that came from the prompt cache."""
    output: int
    """Includes thinking."""
    total: int


class Run(TypedDict):
    engine: str
    model: str | None
    commit: str | None
    model_calls: int
    tokens: Tokens
    seconds: float
    cost: NotRequired[float]
    repository: NotRequired[str]
    branch: NotRequired[str]
    """These two say where the commit is, if the config does."""
    offline_ready: NotRequired[bool]
    """The operator lets this offline plan go without approval."""


LEARNED_SOURCES = ("learned", "confirmed")


class LabelPick(TypedDict):
    """One of the project's own labels."""

    name: str
    source: Literal["learned", "confirmed", "described", "kind", "reviewed"]
    """`confirmed` is a learned label that fell just short, and that the model confirmed."""
    why: str
    excludes: list[str]


class Owners(TypedDict):
    codeowners: list[str]
    last_changed_by: list[str]


class TestCommand(TypedDict):
    command: str
    path: str
    """The file that gives it."""


class Guides(TypedDict):
    """What the repository tells whoever changes the plan's files."""

    instructions: list[str]
    tests: list[TestCommand]


class Result(TypedDict):
    triage_metadata: Metadata
    workable_spec: Spec
    exploration: Exploration
    run: Run
    draft: NotRequired[Draft]
    labels: NotRequired[list[LabelPick]]
    issue_type: NotRequired[str]
    only_suggest: NotRequired[bool]
    """The labels and the type above wait for a maintainer."""
    owners: NotRequired[Owners]
    guides: NotRequired[Guides]
    quoted_lines: NotRequired[list[str]]
    """Digests, by which an approval tells that the evidence has changed."""
    suspects: NotRequired[Suspects]
    generated_files: NotRequired[list[str]]
    """The generated or vendored files that the plan changes."""
    branch_note: NotRequired[str]
    """Says that the report is about another branch. The spec's context starts with it too."""


def has_only_leads(result: Result) -> bool:
    return result["run"]["engine"] == "offline"
