"""What is stored about one issue. Other services share the top level; `caretaker` is ours alone."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from caretaker.domain import migrations
from caretaker.domain.errors import InputError
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.labels import has_label
from caretaker.domain.text.marker import COMMAND, is_aside, token_and_kind
from caretaker.domain.verdict.result import Result
from caretaker.domain.verdict.status import TRIAGING, UNTRIAGED

Document = dict[str, Any]
Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
if TYPE_CHECKING:
    StoredResult = Result
else:
    # It was checked when it was made, and pydantic would drop the fields that a later release adds.
    StoredResult = Document
ActionKind = Literal["COMMENT", "LABEL", "UNLABEL", "REACTION", "SUGGEST", "TYPE", "READY", "CLOSE"]
ACTION_KINDS: tuple[ActionKind, ...] = get_args(ActionKind)
ActionState = Literal["pending", "published", "written", "done", "dropped"]
HandedOverFor = Literal["", "objection", "failure"]
HandoverState = Literal["tried", "running", "open", "merged", "closed", "failed", "no_pull", "unknown"]


class _Stored(BaseModel):
    """A field's alias is its key in the stored document."""

    model_config = ConfigDict(serialize_by_alias=True)


class Note(BaseModel):
    """A stored document that belongs to no one issue."""

    version: int = migrations.NOTE.version


class Lock(BaseModel):
    holder: str | None = None
    expires_at: Time | None = None

    def is_live(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at > now


class Claim(BaseModel):
    token: str
    """Fresh for every claim, because holder names repeat."""
    holder: str


class Action(_Stored):
    kind: ActionKind
    message: Document
    """Exactly what is published."""
    rivals: list[str] = []
    """Labels that rule this one out when a person has set them."""
    excludes: dict[str, list[str]] = {}
    """For each of the project's own labels, those that rule it out, whoever set them."""
    state: ActionState = "pending"
    """`published` has left on Pub/Sub, and becomes `done` if our relay applies it. `written` is in the outbox."""
    reason: str = ""
    """Why it was dropped, or what of it was left undone."""
    is_chosen: bool = False
    """A maintainer chose it. So it takes off a label whoever set that, and rewords a comment that has its id."""
    seen: str = ""
    """Of a closing: a digest of the issue as the maintainer saw it."""
    awaits_reopening: bool = False
    """It was dropped only because the issue was closed or locked."""
    even_if_closed: bool = False
    command_id: str = Field(default="", alias="order_id")
    """Of a ready event: the approval that must be answered if the event cannot go."""

    @property
    def event_id(self) -> str:
        return str(self.message["event_id"])

    @property
    def labels(self) -> list[str]:
        return list(self.message.get("payload", {}).get("labels", ()))

    @property
    def comment(self) -> str:
        return str(self.message.get("payload", {}).get("commentBody", ""))

    @property
    def approved_by(self) -> str:
        return str(self.message.get("approved_by") or "")

    @property
    def instructions(self) -> str:
        return str(self.message.get("instructions") or "")

    @property
    def is_aside(self) -> bool:
        """It answers a maintainer, and belongs to no round."""
        return self.kind == "REACTION" or is_aside(self.event_id)

    @property
    def is_for_action(self) -> bool:
        return token_and_kind(self.event_id)[1] == COMMAND

    @property
    def is_open(self) -> bool:
        """Neither applied nor dropped."""
        return self.state in ("pending", "published")


class LabelWrite(BaseModel):
    """Stored just before we change a label, so that a crash cannot make the change look like a person's."""

    name: str
    added: bool
    after: int
    """The id of the label's last event before our change, or 0."""


class PostedComment(BaseModel):
    """A comment of ours, from any round."""

    event_id: str
    wording: str
    state: ActionState = "pending"
    """As its round left it."""
    is_plan: bool = False
    by_maintainer: bool = False
    """It was sent from the inbox."""


class Basis(BaseModel):
    """What the verdict was made from. An approval holds for this alone."""

    text: str = ""
    """A digest of the reporter's words, or empty if they are not known."""
    as_of: Time | None = None
    """When the verdict was made, by GitHub's clock. Where that is not known, when the issue last changed."""
    read_up_to: int = 0
    """The id of the last reply that it was made from."""
    token: str = ""
    was_sent: bool = False
    """Its ready event left in a run whose record is gone."""


class Conversation(_Stored):
    """Where the conversation stands."""

    verdict: str = ""
    mark: str = ""
    """The verdict's label. A maintainer who takes it off overrules the verdict."""
    judged: str = ""
    """The fingerprint of the text that the verdict was made on."""
    basis: Basis = Field(default_factory=Basis)
    maintainer_spoke: bool = False
    is_reopened: bool = False
    """These two are since the verdict. The rest are over all rounds."""
    reopened_at: Time | None = None
    closed_by: str = ""
    past_verdicts: list[str] = []
    comments: list[PostedComment] = Field(default=[], alias="said")
    dismissed: list[str] = []
    """Verdicts' labels that a maintainer took off."""
    forgotten_up_to: int = 0
    """The id of the newest reply that was dropped to keep the record small."""
    commands: list[str] = Field(default=[], alias="orders")
    """The ids of the latest that were heard."""
    shows_plan: bool = False
    """A maintainer asked for the plan, so later plans are posted too."""
    is_answered: bool = False
    """The last result's draft has been posted."""
    is_asked_for: bool = False
    """A maintainer asked for triage, which outranks the config's `skip`."""
    is_decided: bool = False
    """A maintainer has made the choice that triage left to them."""
    instructions: str = ""
    """Those of an approval that started a new round, kept for that round's ready event."""
    needs_mention: bool = False
    """The issue came by way of an ingestion service that wakes only for a mention."""

    @property
    def is_overruled(self) -> bool:
        return has_label(self.dismissed, self.mark)


class Handover(BaseModel):
    """One start of a coding agent. It is stored just before the first try, so that a second try looks for the run."""

    issue: int
    event_id: str
    """Empty where it was read from GitHub's account of Copilot, which has none."""
    at: Time
    state: HandoverState = "tried"
    """`open`, `merged` and `closed` are said of its pull request."""
    run_id: int | None = None
    run_url: str = ""
    pull: int | None = None
    pull_url: str = ""
    look_at: Time | None = None
    """None once following has ended."""

    @property
    def came_to_nothing(self) -> bool:
        return self.state in ("failed", "no_pull", "unknown")


class Decided(BaseModel):
    """The round is a maintainer's decision, from the inbox or from `apply`."""

    ruling: str
    """A digest of it. Empty once it is withdrawn."""
    is_rehearsal: bool = False
    is_from_inbox: bool = False
    replaced: Document | None = None
    """The round that it replaced, kept until something is sent, in case it is withdrawn."""


class State(_Stored):
    version: int = migrations.RECORD.version
    key: str = ""
    due_at: Time | None = None
    """When the sweep should next look. The one field that it queries."""

    issue: Issue | None = None
    earlier_texts: list[str] = []
    questions_asked: int = 0
    conversation: Conversation = Field(default_factory=Conversation, alias="talk")

    claim: Claim | None = None
    not_before: Time | None = None
    pauses: int = 0
    stalls: int = 0
    """The pauses in which the model answered a test, but not this issue."""
    result: StoredResult | None = None
    earlier_runs: list[Document] = []
    """What the results before this one cost."""
    held: str = ""
    """Why there is a plan but no ready event."""
    handed_over_for: HandedOverFor = ""
    decided: Decided | None = None
    trace: str = ""
    human_label: str = "needs-human"
    """Copied from the config, for hand-overs that happen without a checkout."""
    hold_labels: list[str] | None = None
    """Copied from the config too, for the check just before a ready event leaves."""

    actions: list[Action] = []
    delivery: Lock = Field(default_factory=Lock)
    delivery_failures: int = 0
    delivery_error: str = ""
    retry_at: Time | None = None
    rate_limited: bool = False
    not_found_since: Time | None = None
    """From when GitHub has answered 404 for the issue, while it showed the repository."""
    labelled: list[str] = []
    """Labels that some round asked for and no later one has withdrawn."""
    picked: list[str] = []
    """The project's own labels that some round asked for. One stays until a later round picks its rival."""
    picked_type: str = ""
    label_writes: list[LabelWrite] = []
    handovers: list[Handover] = []
    """Over all rounds, the oldest first."""


class GitHubMetadata(BaseModel):
    owner: str
    repo: str
    issue_number: int
    title: str = ""
    pr_number: Any = None


class Record(BaseModel):
    status: str = UNTRIAGED
    triage_attempts: int = 0
    error: Any = None
    workable_spec: Any = {}
    lock: Lock = Field(default_factory=Lock)
    created_at: Time | None = None
    updated_at: Time | None = None
    github_metadata: GitHubMetadata
    caretaker: State = Field(default_factory=State)

    @classmethod
    def read(cls, document: Document, ref: IssueRef | None = None) -> "Record":
        """Accept whatever other services left out or set to null. `ref` is the issue that was asked for."""
        fields = _without_nulls(document)
        if "caretaker" in fields:
            fields = migrations.RECORD.upgrade(fields, f"The record of {ref or 'an issue'}")
        if ref:
            names = {"owner": ref.owner, "repo": ref.repo, "issue_number": ref.number}
            fields["github_metadata"] = names | _without_nulls(fields.get("github_metadata", {}))
        try:
            record = cls.model_validate(fields)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(f"The record of {ref or 'an issue'} has a bad `{field}`. Mend or delete it.") from None
        if ref and record.ref.key != ref.key:
            raise InputError(
                f"The id {document_id(ref)} already belongs to {record.ref}. "
                f"Give {ref.repository} a FIRESTORE_COLLECTION or CARETAKER_HOME of its own."
            )
        return record

    @property
    def ref(self) -> IssueRef:
        names = self.github_metadata
        return IssueRef(names.owner, names.repo, names.issue_number)

    @property
    def in_triage(self) -> bool:
        return self.status in (UNTRIAGED, TRIAGING)

    @property
    def was_reset(self) -> bool:
        """UNTRIAGED under a triage run's lock: another service asked for a new round while that run was going."""
        claim = self.caretaker.claim
        return self.status == UNTRIAGED and claim is not None and claim.holder == self.lock.holder

    @property
    def undelivered(self) -> list[Action]:
        # A round that another service has reset no longer speaks for us.
        pending = (action for action in self.caretaker.actions if action.state == "pending")
        return sorted((a for a in pending if a.is_aside or not self.in_triage), key=lambda a: not a.is_aside)

    def handover(self, event_id: str) -> Handover | None:
        return next((each for each in self.caretaker.handovers if each.event_id == event_id), None)

    def next_due(self) -> datetime | None:
        return min(filter(None, [self._work_due(), *(each.look_at for each in self.caretaker.handovers)]), default=None)

    def _work_due(self) -> datetime | None:
        ours = self.caretaker
        if self.in_triage and ours.issue:
            waits = [None if self.was_reset else self.lock.expires_at, ours.not_before]
        elif self.undelivered:
            waits = [ours.delivery.expires_at, ours.retry_at]
        else:
            return None
        return max((time for time in waits if time), default=self.updated_at)


def document_id(ref: IssueRef) -> str:
    return f"github_{ref.owner}_{ref.repo}_{ref.number}"


def _without_nulls(document: Document) -> Document:
    return {name: value for name, value in document.items() if value is not None}
