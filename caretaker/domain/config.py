"""The shape of `caretaker.toml`. It has no key for the policy, an endpoint or a credential.

`make reference` copies each key's docstring into the manual.
"""

import difflib
import re
import tomllib
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from caretaker.domain.errors import InputError, SettingsError
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.kinds import IssueKind
from caretaker.domain.issue.labels import has_label
from caretaker.domain.migrations import CONFIG
from caretaker.domain.verdict.table import VERDICTS, DraftKind, verdict_named

CONFIG_PATH = ".github/caretaker.toml"


def as_label(name: str) -> str:
    """The name with plain spaces. GitHub creates any label that it lacks, so a no-break space would make a twin."""
    if re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise ValueError(f"{name!r} holds a control character. Type the label again")
    return re.sub(r"\s", " ", name)


Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=50), AfterValidator(as_label)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50), AfterValidator(as_label)]
SkillName = Literal["quality", "code_explorer", "effort", "spec_generator", "judge"]

DEFAULT_HANDLINGS = {verdict.name: verdict.handlings[0] for verdict in VERDICTS if verdict.handlings}
# An empty name means no label.
DEFAULT_LABELS = {
    "small": "effort/small",
    "medium": "effort/medium",
    "large": "effort/large",
    "auto_close": "auto-close",
    "needs_human": "needs-human",
    "approve": "",
    **{verdict.name: verdict.label for verdict in VERDICTS if verdict.label is not None},
}
DEFAULT_COMMENTS = {
    "questions_footer": "Reply here or edit the issue, and it will be read again.",
    "related": "This looks related to {issue}, which is closed.",
    "regression": "This looks related to {issue}, which is closed, so it is perhaps a regression.",
    **dict(verdict.comment for verdict in VERDICTS if verdict.comment),
}
# The original ingestion service wakes for nothing else.
_MENTION_FOOTER = "Reply here and mention `@caretaker-agent`, and the report will be read again."


class ConfigSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class Budgets(ConfigSection):
    turns: int = Field(default=15, ge=1, le=100)
    """The most model calls while exploring the code."""
    tokens: int = Field(default=400_000, ge=1000, le=5_000_000)
    """The most tokens for one triage. Exploring ends at 70% of them."""
    seconds: float = Field(default=600, ge=1, le=1500)
    """The same limit for time."""


class Skip(ConfigSection):
    labels: list[Label] = []
    """Issues with one of these labels are left alone."""
    authors: list[str] = []
    """Issues by these authors are left alone."""

    def reason_for(self, issue: Issue) -> str:
        if issue.author and _account(issue.author) in (_account(name.removeprefix("@")) for name in self.authors):
            return f"The config skips issues by {issue.author}."
        label = next((label for label in issue.labels if has_label(self.labels, label)), None)
        return f"The config skips issues labelled {label}." if label else ""


class Hold(ConfigSection):
    labels: list[Label] | None = None
    """The labels that hold a plan for approval. Your list replaces the usual ones, such as `good first issue`."""


class Replies(ConfigSection):
    post: list[DraftKind] = []
    """The drafts to post at once: `intended`, `elsewhere`, `needs_decision`, `duplicate` or `question`."""
    questions: bool = False
    """Drafts answers to questions too."""

    @property
    def answers_questions(self) -> bool:
        return self.questions or "question" in self.post


class ModelChoice(ConfigSection):
    name: Annotated[str, StringConstraints(pattern=r"^\w[\w:@-]*([./][\w:@-]+)*$")] | None = None
    thinking: Literal["low", "medium", "high"] | None = None


class Price(ConfigSection):
    """A model's price per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)


class LearnedLabels(ConfigSection):
    apply: bool = False
    """Sets the labels that were learned from your earlier issues."""
    precision: float = Field(default=0.8, ge=0.5, le=1)
    """The share of those labels that must have been right, on past issues that you gave some label."""
    include: list[str] = []
    """Workflow labels to learn after all. Patterns such as `needs:*` work."""
    exclude: list[str] = []
    """Labels never to learn."""
    only: list[Label] = []
    """If it names any, no other learned label is set."""


class LabelGroup(ConfigSection):
    pick: Literal["one", "any"] = "one"
    labels: dict[Name, Annotated[str, StringConstraints(max_length=300)]] = Field(min_length=1, max_length=100)
    """Each with its description."""


class Code(ConfigSection):
    repository: str = Field(
        default="", pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,38}/\.?[A-Za-z0-9_-][A-Za-z0-9_.-]{0,99}$"
    )
    """The repository that holds the code, if it is another. Only a `CARETAKER_CONFIG` file may name a private one, and
    only for private issues."""
    branch: str = Field(default="", max_length=100, pattern=r"^\w[\w+-]*([./][\w+-]+)*$")
    """The branch to read, if it is not the default one."""


class KindMarks(ConfigSection):
    label: Label = ""
    type: Label = ""


class Config(ConfigSection):
    version: int = CONFIG.version
    """The file's format. An older one is upgraded as it is read."""
    post_plan: bool = False
    """Posts each plan as a comment, with links to the code."""
    mention_owners: bool = False
    """Mentions the files' `CODEOWNERS` in that comment."""
    suggest_labels: bool = False
    """Sends learned labels, groups and kinds as suggestions for a maintainer to accept."""
    allow_apps: list[str] = []
    """Issues filed by these Apps, such as `sentry-io`, are triaged too."""
    exclude: list[str] = []
    """Paths that match these `.gitignore` patterns are never searched, read or put in a plan."""
    code: Code = Field(default_factory=Code)
    labels: dict[str, Label] = DEFAULT_LABELS
    """Your names for the labels, where an empty name means none. A maintainer adds `approve` to approve a plan."""
    verdicts: dict[str, str] = dict(DEFAULT_HANDLINGS)
    """What follows each finding."""
    comments: dict[str, Text] = DEFAULT_COMMENTS
    """The texts that are posted, where `{issue}`, `{commit}` and `{version}` stand for links and a release. A text for
    `question`, `task` or `elsewhere` is posted whatever `verdicts` says."""
    replies: Replies = Field(default_factory=Replies)
    budgets: Budgets = Field(default_factory=Budgets)
    skip: Skip = Field(default_factory=Skip)
    hold: Hold = Field(default_factory=Hold)
    areas: dict[Label, list[str]] = {}
    """Each label is added when the plan changes a file that matches one of its `.gitignore` patterns."""
    learned_labels: LearnedLabels = Field(default_factory=LearnedLabels)
    label_groups: dict[Name, LabelGroup] = Field(default={}, max_length=20)
    """Groups for the model to pick from. Each has `pick` (`one` or `any`), and `labels` with their descriptions."""
    kinds: dict[IssueKind, KindMarks] = {}
    """A `label` or an issue `type` for each of `bug`, `feature`, `question`, `task` and `elsewhere`."""
    guidance: dict[SkillName, Text] = {}
    """For each stage, text to add to its instructions."""
    skills: list[str] = []
    """Paths of `SKILL.md` notes, with `name` and `description` in their front matter, for the model to read at need."""
    models: dict[SkillName, ModelChoice] = {}
    """For each stage, a model's `name` and a `thinking` level: `low`, `medium` or `high`."""
    prices: dict[str, Price] = {}
    """For each model, the price of a million `input`, `output` and `cached` tokens."""

    @field_validator("labels", "verdicts", "comments")
    @classmethod
    def _over_the_defaults(cls, given: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        defaults: dict[str, str] = cls.model_fields[section := str(info.field_name)].default
        for key, value in given.items():
            if key not in defaults:
                raise SettingsError(_unknown([section, key], list(defaults)))
            if section == "verdicts" and (verdict := verdict_named(key)) and value not in verdict.handlings:
                *others, last = map(repr, verdict.handlings)
                raise SettingsError(f"`verdicts.{key}`: the value should be {', '.join(others)} or {last}.")
        return defaults | given

    @field_validator("areas")
    @classmethod
    def _patterns_compile(cls, areas: dict[str, list[str]]) -> dict[str, list[str]]:
        for patterns in areas.values():
            _matcher(patterns)
        return areas

    @model_validator(mode="after")
    def _groups_leave_verdicts_alone(self) -> "Config":
        for name, group in self.label_groups.items():
            if both := [label for label in group.labels if has_label(self.verdict_labels, label)]:
                raise SettingsError(f"`label_groups.{name}` has `{both[0]}`, which `labels` sets too. Take one out.")
        return self

    @model_validator(mode="after")
    def _only_people_approve(self) -> "Config":
        others = (name for key, name in self.labels.items() if key != "approve")
        if (label := self.labels["approve"]) and has_label([*others, *self.described_labels, *self.areas], label):
            raise SettingsError(f"`labels.approve` is `{label}`, which Caretaker sets too. Choose another label.")
        return self

    def posting_plans(self) -> "Config":
        return self.model_copy(update={"post_plan": True})

    def asking_for_a_mention(self) -> "Config":
        if self.comments["questions_footer"] != DEFAULT_COMMENTS["questions_footer"]:
            return self
        return self.model_copy(update={"comments": self.comments | {"questions_footer": _MENTION_FOOTER}})

    @property
    def effort_labels(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.labels[effort] for effort in ("small", "medium", "large"))))

    @property
    def verdict_labels(self) -> set[str]:
        unused = {name for name, handling in self.verdicts.items() if handling in ("auto-close", "human")}
        return {label for name, label in self.labels.items() if name not in unused} - {""}

    @property
    def reserved_labels(self) -> set[str]:
        """The labels that steer Caretaker, and so are never set as learned labels."""
        return {*self.verdict_labels, *self.skip.labels}

    @property
    def described_labels(self) -> set[str]:
        grouped = (name for group in self.label_groups.values() for name in group.labels)
        return {*grouped, *(kind.label for kind in self.kinds.values())} - {""}

    @property
    def all_labels(self) -> set[str]:
        """The labels that this config names for Caretaker to set or to heed."""
        return {*self.verdict_labels, *self.described_labels, *self.areas} - {""}

    def triage_models(self, default: str | None) -> set[str]:
        chosen = (choice.name for stage, choice in self.models.items() if stage != "judge" and choice.name)
        return {default, *chosen} if default else set()

    def allows_app(self, login: str) -> bool:
        return _account(login) in map(_account, self.allow_apps)

    def areas_of(self, files: list[str]) -> list[str]:
        return [label for label, patterns in self.areas.items() if any(map(_matcher(patterns), files))]


def _account(login: str) -> str:
    return login.lower().removesuffix("[bot]")


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def parse_config(text: str, name: str) -> Config:
    try:
        return Config.model_validate(CONFIG.upgrade(tomllib.loads(text), "It"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{name} is not valid TOML: {error}.") from None
    except (InputError, SettingsError) as error:
        raise SettingsError(f"{name}: {error}") from None
    except ValidationError as error:
        raise SettingsError(f"{name}: {' '.join(map(_explain, error.errors()[:3]))}") from None


def _explain(error: Any) -> str:
    place = [str(part) for part in error["loc"] if part != "[key]"]
    if error["type"] == "extra_forbidden" or (error["type"], error["loc"][-1]) == ("literal_error", "[key]"):
        return _unknown(place, _keys_at(place[:-1]))
    return f"`{'.'.join(place)}`: {error['msg'].replace('Input should', 'the value should')}."


def _unknown(place: list[str], known: list[str]) -> str:
    close = difflib.get_close_matches(place[-1], known, n=1)
    cure = f"Did you mean `{close[0]}`?" if close else f"The keys here are {', '.join(known)}."
    return f"unknown key `{'.'.join(place)}`. {cure}"


def _keys_at(place: list[str]) -> list[str]:
    shape: Any = Config
    for part in place:
        shape = get_args(shape)[1] if get_origin(shape) is dict else shape.model_fields[part].annotation
    return list(get_args(get_args(shape)[0]) if get_origin(shape) is dict else shape.model_fields)
