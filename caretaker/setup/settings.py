"""Every environment variable that Caretaker reads. A field's name is its variable's, in lower case.

`make reference` copies each field's docstring, under its comment as a heading, into the manual.
"""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from caretaker.domain.errors import InputError, SettingsError
from caretaker.domain.issue.issue import split_repository
from caretaker.domain.record.lifecycle import Timing
from caretaker.domain.record.limits import DAILY_HANDOFFS, Caps
from caretaker.domain.verdict.holds import Approval, Who

DEFAULT_MODEL = "gemini-flash-latest"
COPILOT = "copilot"
GITHUB_COM = "https://github.com"


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https", "file") or parts.username:
        raise ValueError("it should start with https:// and hold no password")
    return url.rstrip("/")


def _credential(value: str) -> str:
    if not value.isascii() or len(value.split()) > 1:
        raise ValueError("it holds a space or a character that no key has, so paste the key alone")
    return value


def _agent(name: str) -> str:
    name = name.removeprefix(".github/workflows/")
    if name.lower() != COPILOT and not re.fullmatch(r"[\w.-]+\.ya?ml", name, re.ASCII):
        raise ValueError("it should be copilot, or a workflow's file name such as fix.yml")
    return COPILOT if name.lower() == COPILOT else name


Credential = Annotated[str, AfterValidator(_credential)]
Url = Annotated[str, AfterValidator(_web_address)]
Lower, Upper = BeforeValidator(str.lower), BeforeValidator(str.upper)
EngineName = Annotated[Literal["gemini", "openai", "offline"], Lower]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, alias_generator=str.upper)

    # The run
    workflow_execution_id: str = ""
    """The name under which this process locks an issue."""
    target_cwd: Path | None = None
    """A checkout to read as it is, in place of a cached clone."""
    caretaker_config: Path | None = None
    """A config to use in place of the repository's. Paths in it are relative to it."""
    caretaker_cache: Path | None = None
    """Another folder for earlier issues and learned labels."""
    caretaker_embeddings: str = ""
    """With `true`, or an embedding model's name or folder, duplicates are ranked by meaning too."""
    caretaker_actions: Annotated[Literal["pubsub", "github", "file"], Lower] | None = None
    """Where labels and comments go: `github`, `pubsub` (the default with `PROJECT_ID`) or `file` (otherwise)."""

    # Coding agents
    caretaker_handoff: Annotated[str, AfterValidator(_agent)] = ""
    """The coding agent to start: a workflow's file name, or `copilot`."""
    caretaker_handoff_token: Credential = ""
    """A token for starting it, if the usual one cannot."""
    caretaker_approval: Annotated[Who, Lower] | None = None
    """Whose plans wait: `always`, `strangers` (the default with `CARETAKER_HANDOFF`) or `never` (otherwise)."""
    caretaker_offline_ready: bool = False
    """With `true`, the offline engine's plans are not held for naming no cause."""

    # The model
    caretaker_attachments: Annotated[Literal["on", "off"], Lower] = "on"
    """With `off`, no screenshot or attached file is downloaded."""
    caretaker_engine: EngineName | None = None
    """`gemini` (the default), `openai` or `offline`."""
    caretaker_model: str = ""
    """The model's name, which `openai` requires. Gemini's default is `gemini-flash-latest`."""
    caretaker_model_timeout: float = Field(default=120, gt=0)
    """The most seconds that one call may take."""
    gemini_api_key: Credential = ""
    """The key for Gemini."""
    google_api_key: Credential = ""
    """The same, and used first."""
    google_genai_use_enterprise: bool | None = None
    """With `true`, Gemini is called through Vertex AI."""
    google_genai_use_vertexai: bool = False
    """Its older name."""
    google_cloud_project: str = ""
    """The project, which Vertex AI requires."""
    google_cloud_location: str = "global"
    """The location for Vertex AI."""
    openai_api_key: Credential = ""
    """The key for `openai`."""
    openai_base_url: Url | None = None
    """An OpenAI-compatible server."""

    # Google Cloud
    project_id: str = ""
    """The project, which turns on Firestore and Pub/Sub."""
    firestore_database: str | None = None
    """The database, if not the default one."""
    firestore_collection: str = Field(default="issues", pattern=r"^[^/]+$")
    """The collection. The name is also used with `_notes` and `_keys` added."""
    topic_id: str = ""
    """The topic for incoming issues."""
    egress_topic_id: str = ""
    """The topic for labels and comments."""
    ready_for_code_topic_id: str = ""
    """The topic for ready events."""
    caretaker_pubsub_unlabel: bool = False
    """With `true`, label removals are published too. Turn it on if `relay` receives them."""
    caretaker_job: str = ""
    """The job that `relay` starts: `projects/P/locations/L/jobs/J`."""
    caretaker_run_api_url: Url = "https://run.googleapis.com"
    """Cloud Run's API."""

    # Traces
    gcs_logging: Annotated[Literal["GCS", "LOCAL", "OFF"], Upper] | None = None
    """Where traces go: `GCS` (the default with a bucket), `LOCAL` (otherwise) or `OFF`."""
    triage_debug_logs_bucket: str = ""
    """The Cloud Storage bucket for traces."""
    local_log_dir: Path | None = None
    """The folder for traces, in place of `traces` in `CARETAKER_HOME`."""

    # GitHub
    github_token: Credential = ""
    """Any GitHub token."""
    gh_app_id: str = ""
    """A GitHub App, which is used in preference to a token."""
    gh_private_key: str = ""
    """Its key, with real or escaped line ends."""
    gh_installation_id: int | None = None
    """Its installation."""
    github_api_url: Url | None = None
    """The API of GitHub Enterprise."""
    github_server_url: Url | None = None
    """Its web address. One of the two is usually enough."""
    github_webhook_secret: str = ""
    """The webhook's secret, which `serve` requires."""
    caretaker_bot_login: str | None = None
    """The account that Caretaker writes as, if GitHub will not say."""
    caretaker_repositories: str = ""
    """The repositories that `serve`, `relay` and `sweep` look after, separated by commas."""
    allowed_owner: str = ""
    """Another way to name one repository: its owner."""
    allowed_repo: str = ""
    """Its name."""

    # Pace
    caretaker_workers: int = Field(default=4, ge=1, le=256)
    """How many issues `serve` and `sweep` triage at a time."""
    caretaker_cap_per_author: int = Field(default=Caps.per_author, ge=0)
    """The most triages of one author's issues in a UTC day, or 0 for no cap."""
    caretaker_cap_per_day: int = Field(default=Caps.per_day, ge=0)
    """The same for all authors together."""
    caretaker_cap_handoffs: int = Field(default=DAILY_HANDOFFS, ge=0)
    """The same for starting coding agents."""
    caretaker_lease_seconds: float = Field(default=Timing.lease.total_seconds(), ge=1, le=86_400)
    """How long an issue stays locked if its process dies."""
    caretaker_retry_seconds: float = Field(default=Timing.retry.total_seconds(), ge=0, le=3600)
    """The first wait after an outage."""
    caretaker_settle_seconds: float = Field(default=Timing.settle.total_seconds(), ge=0, le=120)
    """How long an edited issue must stay unchanged before it is triaged."""
    caretaker_sweep_seconds: float = Field(default=300, gt=0)
    """How often `serve` looks for missed events."""
    caretaker_write_seconds: float = Field(default=1, ge=0, le=60)
    """The gap between writes to GitHub. 0 also lifts the limit of 480 an hour."""
    caretaker_undo_seconds: float = Field(default=5, ge=0, le=600)
    """How long a decision in the inbox can be undone before it is sent."""

    # Set by Cloud Run
    cloud_run_job: str = ""
    cloud_run_execution: str = ""
    k_service: str = ""

    @classmethod
    def from_environment(cls, **overrides: str | None) -> "Settings":
        """Read the environment, in which a blank variable is unset. `overrides` are named like the variables."""
        given = os.environ | {name: value for name, value in overrides.items() if value is not None}
        try:
            return cls.model_validate({name: value.strip() for name, value in given.items() if value.strip()})
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].replace("Input should", "it should").removeprefix("Value error, ")
            raise SettingsError(f"{first['loc'][0]} is wrong: {problem}.") from None

    @property
    def on_cloud_run(self) -> bool:
        return bool(self.cloud_run_job or self.k_service)

    @property
    def on_vertex(self) -> bool:
        enterprise = self.google_genai_use_enterprise
        return self.google_genai_use_vertexai if enterprise is None else enterprise

    @property
    def has_gemini(self) -> bool:
        return bool(self.gemini_api_key or self.google_api_key or self.on_vertex)

    @property
    def actions(self) -> str:
        return self.caretaker_actions or ("pubsub" if self.project_id else "file")

    @property
    def approval(self) -> Approval:
        return Approval(self.caretaker_approval or ("strangers" if self.caretaker_handoff else "never"))

    @property
    def timing(self) -> Timing:
        seconds = (self.caretaker_lease_seconds, self.caretaker_retry_seconds, self.caretaker_settle_seconds)
        return Timing(*(timedelta(seconds=each) for each in seconds))

    @property
    def secrets(self) -> tuple[str, ...]:
        keys = (self.gemini_api_key, self.google_api_key, self.openai_api_key, self.caretaker_handoff_token)
        key_lines = [line for line in self.gh_private_key.replace("\\n", "\n").split() if len(line) > 30]
        return tuple(filter(None, (*keys, self.github_token, self.github_webhook_secret, *key_lines)))

    @property
    def server_url(self) -> str:
        return self.github_server_url or self._server_of_api or GITHUB_COM

    @property
    def api_url(self) -> str:
        has_api_host = self.server_url == GITHUB_COM or self.server_url.endswith(".ghe.com")
        return self.github_api_url or (
            self.server_url.replace("://", "://api.") if has_api_host else f"{self.server_url}/api/v3"
        )

    @property
    def knows_server(self) -> bool:
        """Whether the git host is known to be that of the API which the credentials are for, and not only guessed."""
        return bool(self.github_server_url or self._server_of_api or not self.github_api_url)

    @property
    def _server_of_api(self) -> str | None:
        api = self.github_api_url or ""
        server = api.removesuffix("/api/v3") if api.endswith("/api/v3") else api.replace("://api.", "://")
        return server if server != api else None

    @property
    def repositories(self) -> list[str]:
        names = self.caretaker_repositories.replace(",", " ").split()
        if not names and (self.allowed_owner or self.allowed_repo):
            names = [f"{self.allowed_owner}/{self.allowed_repo}"]
        try:
            return ["/".join(split_repository(name)) for name in names]
        except InputError as error:
            raise SettingsError(f"CARETAKER_REPOSITORIES (or ALLOWED_OWNER with ALLOWED_REPO): {error}") from None

    def require_repositories(self) -> list[str]:
        if not self.repositories:
            raise SettingsError("CARETAKER_REPOSITORIES is not set. List the repositories to serve, as owner/repo,…")
        return self.repositories

    def require(self, name: str, purpose: str) -> str:
        if not (value := getattr(self, name.lower())):
            raise SettingsError(f"{name} is not set. {purpose}")
        return str(value)

    def at_server(self, url: str) -> "Settings":
        """The settings for an issue URL's host. Credentials stay with the host that they were set for."""
        host = urlsplit(url).netloc.lower().removeprefix("www.")
        if host in (urlsplit(self.server_url).netloc.lower(), urlsplit(self.api_url).netloc.lower()):
            return self
        server = GITHUB_COM if host in ("github.com", "api.github.com") else url
        secrets = ("github_token", "caretaker_handoff_token", "gh_app_id", "gh_private_key")
        anonymous = {**dict.fromkeys(secrets, ""), "gh_installation_id": None}
        return self.model_copy(update={"github_server_url": server, "github_api_url": None, **anonymous})
