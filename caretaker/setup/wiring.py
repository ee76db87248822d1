"""Build the product from its settings. An adapter is imported only when the settings call for it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

from caretaker.adapters.google.pubsub import Topic
from caretaker.adapters.google.storage import Bucket
from caretaker.adapters.local.files import JsonLines, TraceFolder
from caretaker.disk.files import scratch_folder
from caretaker.disk.home import cache_folder, home
from caretaker.domain.config import Config
from caretaker.domain.errors import InputError, SettingsError
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.record.commands import instructions_for_plan, standing_of_plan
from caretaker.domain.record.limits import Caps
from caretaker.domain.record.record import ACTION_KINDS, Record
from caretaker.domain.verdict.brief import write_brief
from caretaker.domain.verdict.comments import CommentWriter
from caretaker.repo.checkout import Checkout
from caretaker.search.labels.learner import LabelLearner
from caretaker.search.labels.stopped_store import StopStore
from caretaker.search.threads.issue_cache import IssueCache
from caretaker.setup.code_access import must_fetch_other, require_readable, require_same_code
from caretaker.setup.config import ConfigFinder, Workspaces
from caretaker.setup.engines import make_engine
from caretaker.setup.settings import COPILOT, Settings
from caretaker.triage.case import EarlierIssues
from caretaker.triage.engines import Engine
from caretaker.triage.live_issues import LiveEarlierIssues
from caretaker.triage.triager import Triager
from caretaker.triage.workspace import Workspace
from caretaker.worker.courier import Courier
from caretaker.worker.follower import Follower
from caretaker.worker.handoff import AgentOutlet, RelayOutlet
from caretaker.worker.intake import Intake
from caretaker.worker.launch import prepare_job
from caretaker.worker.outlets import MessageOutlet, Route, Routes, github_routes, keep
from caretaker.worker.ports import CodingAgent, TraceStore
from caretaker.worker.records import Records
from caretaker.worker.worker import Worker

if TYPE_CHECKING:
    from caretaker.adapters.github.api import GitHubApi
    from caretaker.adapters.github.graphql import GitHubGraph
    from caretaker.evaluate.score.gather import Scorer
    from caretaker.repo.clones import Clones
    from caretaker.worker.relay import Relay


def sqlite_records(file: Path) -> Records:
    from caretaker.adapters.local.sqlite import SqliteStore

    return Records(SqliteStore(file), SqliteStore(file, "notes"))


@contextmanager
def scratch_records() -> Iterator[Records]:
    """A store that lasts for one run."""
    with scratch_folder() as folder:
        yield sqlite_records(Path(folder, "run.db"))


class Wiring:
    """Builds each part when it is first asked for. Only the edges hold one, and they hand its parts on."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings.from_environment()
        self.exported_issues: EarlierIssues | None = None
        """Set before the triager is built, to take the place of GitHub's earlier issues."""

    @cached_property
    def worker(self) -> Worker:
        """The worker. Every setting that a run needs is checked here, before any lock is taken."""
        settings = self.settings
        triager, traces = self.triager, self.traces
        _ = self.has_github, self.routes, self.configs.operators
        if settings.target_cwd and not settings.target_cwd.is_dir():
            raise SettingsError(f"TARGET_CWD is {settings.target_cwd}, which is not a folder. Name a checkout.")
        holder = settings.workflow_execution_id or settings.cloud_run_execution or f"{os.getpid()}-{token_hex(4)}"
        caps = Caps(settings.caretaker_cap_per_author, settings.caretaker_cap_per_day)
        follow = self._follower().look_at_due
        return Worker(self.records, self.courier, triager, holder, settings.timing, caps, traces, follow=follow)

    def _follower(self) -> Follower:
        actions = self.settings.actions if self.settings.caretaker_handoff else None
        relay = self.topic("EGRESS_TOPIC_ID") if actions == "pubsub" else None
        return Follower(self.records, self.coding_agent if actions == "github" else None, relay)

    @cached_property
    def courier(self) -> Courier:
        routes, settings = self.routes, self.settings
        return Courier(self.records, routes, self.github_if_any, settings.timing, settings.secrets, self.code_of)

    def code_of(self, repository: str) -> Checkout | None:
        """The newest code, unless there is no sign that this machine can get it."""
        can_read = self.settings.target_cwd or self.has_github or (home() / "clones").is_dir()
        return self.workspace(repository).checkout if can_read else None

    @cached_property
    def relay(self) -> "Relay":
        from caretaker.adapters.google.cloud_run import CloudRunJob
        from caretaker.worker.relay import Relay

        settings, repositories = self.settings, self.settings.require_repositories()
        settings.require("PROJECT_ID", "The relay shares the job's Firestore records.")
        name = settings.require("CARETAKER_JOB", "Name the Cloud Run Job as projects/P/locations/L/jobs/J.")
        github = self.writing_github
        shut = Route(keep, refusal="The relay has no CARETAKER_HANDOFF. Give it the job's.")
        routes: Routes = {
            **github_routes(github),
            "READY": self.agent_route(self.records) if settings.caretaker_handoff else shut,
        }
        courier = Courier(self.records, routes, github, settings.timing, settings.secrets)
        start_job = CloudRunJob(name, settings.caretaker_run_api_url).start
        follower = Follower(self.records, self.coding_agent if settings.caretaker_handoff else None)
        return Relay(repositories, courier, start_job, complete=partial(prepare_job, self.intake), follower=follower)

    @cached_property
    def intake(self) -> Intake:
        return Intake(
            self.records,
            self.settings.repositories,
            self.config_of,
            self.writer,
            self.github_if_any,
            self.settings.timing,
        )

    @cached_property
    def triager(self) -> Triager:
        earlier = self.exported_issues or self.earlier_issues
        triager = Triager(self.engine, self.workspace, self.settings.server_url, self.settings.secrets, earlier)
        if self.settings.caretaker_attachments == "on":
            triager.download = self._download
        return triager

    def _download(self, issue: Issue, links: Sequence[str], seconds: float) -> list[bytes | InputError]:
        from caretaker.adapters.github.attachments import download

        api = self.github.connection if self.has_github and self.settings.knows_server else None
        return download(self.settings.server_url, api, issue, links, seconds)

    @cached_property
    def engine(self) -> Engine:
        return make_engine(self.settings)

    @property
    def is_offline(self) -> bool:
        return self.settings.caretaker_engine == "offline"

    def workspace(self, repository: str, folder: Path | None = None) -> Workspace:
        """The newest state of the code that the repository's issues are about."""
        folder = folder or self.settings.target_cwd
        opened = self.workspaces.open(folder) if folder else self.workspaces.open(*self.clones.fetch(repository))
        return self.code_for(repository, opened, folder)

    def code_for(self, repository: str, opened: Workspace, folder: Path | None) -> Workspace:
        """Follow the config to the code, which may be another repository's or another branch's."""
        code = opened.config.code
        if must_fetch_other(code.repository, repository, folder):
            require_readable(self.github, code.repository, repository, by_operator=bool(self.configs.operators))
        elif folder or not code.branch:
            return opened
        return self.workspaces.open(*self.clones.fetch(code.repository or repository, branch=code.branch), opened)

    @cached_property
    def workspaces(self) -> Workspaces:
        return Workspaces(self.configs)

    @cached_property
    def configs(self) -> ConfigFinder:
        return ConfigFinder(
            self.settings.caretaker_config, lambda *where: self.github.file(*where) if self.has_github else None
        )

    def require_checkout_of(self, repositories: Iterable[str]) -> None:
        """Refuse a TARGET_CWD that is not the code of these repositories."""
        if (folder := self.settings.target_cwd) and (names := list(repositories)):
            code = setup[0].code.repository if (setup := self.configs.operators) else ""
            require_same_code(folder, names, self.settings.repositories, code, lambda n: self.intake.present_name(n))

    def config_of(self, repository: str) -> Config:
        """The config alone, for a decision that is not worth a clone. Without credentials it is the default one."""
        folder = self.settings.target_cwd
        return self.configs.find(folder, None if folder else repository) or Config()

    def writer(self, repository: str) -> CommentWriter:
        return CommentWriter(f"{self.settings.server_url}/{repository}", self.settings.secrets)

    @cached_property
    def clones(self) -> "Clones":
        from caretaker.repo.clones import Clones

        folder = home() / "clones" / digest(self.settings.server_url)
        logs_in = self.has_github and self.settings.knows_server
        return Clones(folder, self.settings.server_url, lambda: self.github.token() if logs_in else None)

    @cached_property
    def earlier_issues(self) -> LiveEarlierIssues:
        cache, embeddings = self.issue_cache if self.has_github else None, self.settings.caretaker_embeddings
        return LiveEarlierIssues(self.github_if_any, cache, self.learner, embeddings, self._cache_folder)

    @cached_property
    def issue_cache(self) -> IssueCache:
        return IssueCache(self.github, self._cache_folder / "issues" / digest(self.settings.api_url))

    @cached_property
    def learner(self) -> LabelLearner:
        return LabelLearner(
            self._cache_folder / "labels",
            self.settings.api_url,
            self.settings.caretaker_bot_login or "",
            self.has_github,
            notes_writes=self.settings.actions != "pubsub",
            stops=self.stops,
            cache=lambda: self.issue_cache,
            describe_labels=lambda repository: self.github.labels(repository),
            recent_records=self.recent_records,
            stop_failing_labels=lambda repository, config: self.scorer.stop_failing_labels(repository, config),
        )

    @cached_property
    def stops(self) -> StopStore:
        file = self._cache_folder / "labels" / f"stopped-{digest(self.settings.api_url)}.json"
        return StopStore(file, self.records_if_any)

    @property
    def scorer(self) -> "Scorer":
        from caretaker.evaluate.score.gather import Scorer

        def our_account() -> str | None:
            return self.github.login if self.settings.caretaker_bot_login or self.settings.gh_app_id else None

        agent = self.coding_agent if self.settings.caretaker_handoff and self.has_github else None
        return Scorer(self.graph, self.records_if_any(), self.stops, self.settings.server_url, our_account, agent)

    @cached_property
    def _cache_folder(self) -> Path:
        return cache_folder(self.settings.caretaker_cache)

    def records_if_any(self) -> Records | None:
        """The store if there is one, since opening SQLite's would create it."""
        return self.records if self.settings.project_id or (home() / "caretaker.db").exists() else None

    def recent_records(self, limit: int) -> list[Record]:
        return records.recent(limit) if (records := self.records_if_any()) else []

    @cached_property
    def records(self) -> Records:
        settings = self.settings
        if settings.project_id:
            from caretaker.adapters.google.firestore import FirestoreStore, connect

            client = connect(settings.project_id, settings.firestore_database)
            name = settings.firestore_collection
            return Records(FirestoreStore(client, name), FirestoreStore(client, f"{name}_notes"))
        if settings.on_cloud_run:
            raise SettingsError("PROJECT_ID is not set. Cloud Run's disk does not last, so SQLite would lose records.")
        for name in ("TOPIC_ID", "EGRESS_TOPIC_ID", "READY_FOR_CODE_TOPIC_ID", "FIRESTORE_DATABASE"):
            if getattr(settings, name.lower()):
                raise SettingsError(f"{name} is set but PROJECT_ID is not. Set both, or neither.")
        return sqlite_records(home() / "caretaker.db")

    @cached_property
    def routes(self) -> Routes:
        settings = self.settings
        if settings.actions == "file" and settings.on_cloud_run:
            raise SettingsError(
                "Cloud Run's disk does not last, so SQLite and file output would lose work. "
                "Set PROJECT_ID, and CARETAKER_ACTIONS to pubsub or github."
            )
        return {**self._issue_routes(), "READY": self._ready_route()}

    def _issue_routes(self) -> Routes:
        if self.settings.actions == "github":
            return github_routes(self.writing_github)
        if self.settings.actions == "file":
            return dict.fromkeys(ACTION_KINDS, Route(self._outbox))
        egress = MessageOutlet(self.topic("EGRESS_TOPIC_ID"), "published")
        refusal = "UNLABEL is sent over Pub/Sub only with CARETAKER_PUBSUB_UNLABEL=true."
        unlabel = Route(egress, refusal="" if self.settings.caretaker_pubsub_unlabel else refusal)
        return {**dict.fromkeys(ACTION_KINDS, Route(egress)), "UNLABEL": unlabel}

    def _ready_route(self) -> Route:
        settings = self.settings
        if settings.caretaker_handoff and settings.actions == "github":
            return self.agent_route(self.records)
        if settings.caretaker_handoff and settings.actions == "pubsub":
            return Route(RelayOutlet(self.topic("EGRESS_TOPIC_ID")))
        if settings.actions == "file" or (settings.actions == "github" and not settings.project_id):
            return Route(self._outbox, checks_issue=settings.actions == "github", approval=settings.approval)
        topic = MessageOutlet(self.topic("READY_FOR_CODE_TOPIC_ID"))
        return Route(topic, checks_issue=True, approval=settings.approval)

    def agent_route(self, records: Records, is_forgetful: bool = False) -> Route:
        cap = self.settings.caretaker_cap_handoffs
        outlet = AgentOutlet(self.coding_agent, self.brief_of, records, cap, is_forgetful)
        return Route(outlet, checks_issue=True, approval=self.settings.approval)

    @cached_property
    def coding_agent(self) -> CodingAgent:
        from caretaker.adapters.github.api import GitHubApi
        from caretaker.adapters.github.coding_agents import Copilot, Workflow
        from caretaker.adapters.github.http import Connection

        settings = self.settings
        token = settings.caretaker_handoff_token
        github = GitHubApi(Connection(settings.api_url, token, self._call_seconds)) if token else self.writing_github
        name = settings.caretaker_handoff
        return Copilot(github) if name == COPILOT else Workflow(github, name, self.github)

    def brief_of(self, record: Record) -> str:
        ours = record.caretaker
        assert ours.issue
        assert ours.result
        writer = self.writer(record.ref.repository)
        return write_brief(ours.issue, ours.result, writer, standing_of_plan(record), instructions_for_plan(record))

    @property
    def _outbox(self) -> MessageOutlet:
        return MessageOutlet(JsonLines(home() / "outbox.jsonl"), "written")

    def topic(self, name: str) -> Topic:
        project = self.settings.require("PROJECT_ID", "Pub/Sub needs it.")
        topic = self.settings.require(name, "Name the Pub/Sub topic, or its messages would be lost.")
        return Topic(project, topic, self._call_seconds)

    @cached_property
    def traces(self) -> TraceStore | None:
        settings = self.settings
        mode = settings.gcs_logging or ("GCS" if settings.triage_debug_logs_bucket else "LOCAL")
        if mode == "GCS":
            bucket = settings.require("TRIAGE_DEBUG_LOGS_BUCKET", "Name a bucket, or set GCS_LOGGING to LOCAL or OFF.")
            return Bucket(bucket, settings.project_id)
        return TraceFolder(settings.local_log_dir or home() / "traces") if mode == "LOCAL" else None

    @property
    def has_github(self) -> bool:
        settings = self.settings
        app = (settings.gh_app_id, settings.gh_private_key, settings.gh_installation_id)
        if any(app) and not all(app):
            raise SettingsError("A GitHub App needs all of GH_APP_ID, GH_PRIVATE_KEY and GH_INSTALLATION_ID.")
        return all(app) or bool(settings.github_token)

    @property
    def github_if_any(self) -> "GitHubApi | None":
        return self.github if self.has_github else None

    @property
    def writing_github(self) -> "GitHubApi":
        if not self.has_github:
            raise SettingsError(
                "Acting on GitHub needs GITHUB_TOKEN, or GH_APP_ID, GH_PRIVATE_KEY and GH_INSTALLATION_ID."
            )
        return self.github

    @cached_property
    def github(self) -> "GitHubApi":
        """GitHub's API, which is anonymous when there are no credentials."""
        from caretaker.adapters.github.api import GitHubApi
        from caretaker.adapters.github.http import App, Connection

        settings = self.settings
        credentials: str | App | None = settings.github_token or None
        if self.has_github and settings.gh_installation_id:
            key = settings.gh_private_key.replace("\\n", "\n")
            credentials = App(settings.gh_app_id, key, settings.gh_installation_id)
        connection = Connection(settings.api_url, credentials, self._call_seconds)
        return GitHubApi(connection, settings.caretaker_write_seconds, settings.caretaker_bot_login)

    @property
    def graph(self) -> "GitHubGraph":
        return self.github.graph

    @property
    def _call_seconds(self) -> float:
        """The timeout of a call. Connecting and then waiting for an answer must fit well in the delivery lease."""
        return self.settings.timing.delivery.total_seconds() / 4
