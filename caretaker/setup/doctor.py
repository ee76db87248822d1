"""Try each part of the set-up, and say how to mend what fails."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel

from caretaker.agent.model_check import try_model
from caretaker.disk.home import home
from caretaker.domain.config import Config, ModelChoice, SkillName
from caretaker.domain.errors import CaretakerError, SetupError, describe
from caretaker.domain.issue.github_shapes import read_issue
from caretaker.domain.issue.issue import split_repository
from caretaker.domain.issue.labels import without_labels
from caretaker.domain.text.secrets import mask
from caretaker.domain.text.wording import plural
from caretaker.repo.remotes import checkout_root, remotes_of
from caretaker.setup.wiring import Wiring
from caretaker.triage.engines import ModelEngine


class Visit(BaseModel):
    at: datetime | None = None


class Advice(Exception):
    """A finding that is worth knowing, although nothing is broken."""


class Finding(NamedTuple):
    mark: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


class Doctor:
    def __init__(self, wiring: Wiring, repository: str | None, repo_dir: Path | None) -> None:
        self.wiring = wiring
        named = ["/".join(split_repository(repository))] if repository else wiring.settings.repositories
        self._folder = repo_dir or wiring.settings.target_cwd or (None if named else checkout_root(Path.cwd()))
        self._repositories = named or (remotes_of(self._folder)[:1] if self._folder else [])
        self._config = Config()

    def findings(self) -> Iterator[Finding]:
        for subject, check in self._checks():
            try:
                finding = Finding("ok", subject, check())
            except Advice as advice:
                finding = Finding("note", subject, str(advice))
            except (CaretakerError, OSError) as error:
                finding = Finding("FAIL", subject, describe(error))
            yield finding._replace(text=mask(finding.text, self.wiring.settings.secrets))

    def _checks(self) -> Iterator[tuple[str, Callable[[], str]]]:
        for repository in self._repositories or [""]:
            yield "checkout", partial(self._checkout, repository)
            yield "permissions", partial(self._permissions, repository)
            if repository and (self.wiring.settings.github_token or self.wiring.settings.gh_app_id):
                yield "reading", partial(self._reading, repository)
            if repository:
                yield "labels", partial(self._labels, repository)
            if repository and self.wiring.has_github:
                yield "holds", partial(self._holds, repository)
            if repository and self.wiring.settings.caretaker_handoff:
                yield "hand-over", partial(self._handoff, repository)
        yield "model", self._model
        yield "store", self._store
        yield "actions", self._actions
        for name in ("TOPIC_ID", "EGRESS_TOPIC_ID", "READY_FOR_CODE_TOPIC_ID"):
            if getattr(self.wiring.settings, name.lower()):
                yield "topic", partial(self._topic, name)
        yield "traces", self._traces
        if self.wiring.settings.repositories:
            yield "webhook", self._webhook

    def _checkout(self, repository: str) -> str:
        wiring = self.wiring
        workspace = wiring.workspace(repository, self._folder)
        checkout, self._config = workspace.checkout, workspace.config
        checkout.require_files()
        config = "the default config" if workspace.config == Config() else "a valid config"
        return f"{self._folder or repository}: {plural(len(checkout.files), 'file')} and {config}."

    def _permissions(self, repository: str) -> str:
        if not self.wiring.has_github:
            raise Advice("No GitHub credentials. Set GITHUB_TOKEN for private repositories, duplicates and acting.")
        if not repository:
            raise Advice("No repository is known. Name one: caretaker doctor owner/repo")
        github = self.wiring.github
        facts = github.repository(repository)
        next(github.issues(repository, per_page="1"), None)
        if self.wiring.settings.actions != "github":
            return f"The credentials can read {repository} and its issues."
        rights = facts.get("permissions") or {}
        if github.login.endswith("[bot]"):
            if github.app_permissions().get("issues", "write") != "write":
                raise SetupError("The App may only read issues. Give it Issues: read and write, and accept that.")
        elif not (rights.get("triage") or rights.get("push")):
            raise SetupError(
                f"{github.login} cannot label issues in {repository}. Give it the write role, "
                "since the triage role can label but may not ask for people's roles."
            )
        elif github.can_triage(repository, github.login) is None:
            raise Advice(
                f"{github.login} acts on {repository}, but may not ask for people's roles. Private members of the "
                "organisation pass for strangers, and any public one may give commands. The write role mends that."
            )
        return f"{github.login} acts on {repository}. A token's own scope shows only at its first write."

    def _reading(self, repository: str) -> str:
        from caretaker.adapters.github.coding_agents import may_read

        github, wanted = self.wiring.github, ("Contents", "Issues", "Pull requests")
        if missing := [f"{name}: read" for name in wanted if not may_read(github, repository, name)]:
            raise Advice(f"The credentials lack {', '.join(missing)}, so a reason to hold a plan can be missed.")
        return "The credentials can read the code, the issues and the pull requests."

    def _labels(self, repository: str) -> str:
        if not self.wiring.has_github:
            raise Advice("Not checked without GitHub credentials.")
        wanted = self._config.all_labels
        if missing := without_labels(sorted(wanted), self.wiring.github.labels(repository)):
            raise Advice(f"Missing: {', '.join(missing)}. Use `gh label create`, or name others in caretaker.toml.")
        return f"All {len(wanted)} exist."

    def _holds(self, repository: str) -> str:
        github, unseen = self.wiring.github, "A pull request that is linked in an issue's sidebar is not seen."
        if not github.may_read_pulls(repository):
            raise Advice(f"{unseen} Grant Pull requests: read, which is `pull-requests: read` in a workflow.")
        raw = next(github.issues(repository, state="all"), None)
        if raw and github.linked_pulls(read_issue(raw, repository).ref) is None:
            raise Advice(f"{unseen} That needs Pull requests: read, and GraphQL's `closedByPullRequestsReferences`.")
        if raw and "issue_dependencies_summary" not in raw:
            raise Advice('This server shows no dependencies, so only "blocked by #12" in an issue\'s text is seen.')
        return "Blockers and linked pull requests can be read."

    def _handoff(self, repository: str) -> str:
        settings = self.wiring.settings
        if settings.actions == "pubsub" and not (self.wiring.has_github or settings.caretaker_handoff_token):
            raise Advice("The relay starts the coding agent. Run this with the relay's credentials to check it.")
        found = self.wiring.coding_agent.check(repository)
        if settings.actions == "file":
            raise Advice(f"{found} But nothing is started until CARETAKER_ACTIONS is github.")
        if settings.approval.who == "never":
            raise Advice(f"{found} With CARETAKER_APPROVAL=never, anyone's issue can start it.")
        return found

    def _model(self) -> str:
        engine = self.wiring.engine
        if not isinstance(engine, ModelEngine):
            raise Advice("The offline engine uses no model.")
        agent = engine.agent
        choices = dict.fromkeys(self._config.models.get(skill, ModelChoice()) for skill in get_args(SkillName))
        for choice in choices:
            if shortcoming := try_model(agent.model, choice, agent.timeout).shortcoming:
                name = choice.name or agent.model.name
                raise Advice(f"{name} answered, but {shortcoming}. Expect failed runs, or choose another model.")
        names = ", ".join(sorted({choice.name or agent.model.name for choice in choices}))
        return f"{names} answered a long prompt, called a tool and used its result."

    def _store(self) -> str:
        records = self.wiring.records
        records.recent(1)
        records.note("doctor", Visit, lambda visit: setattr(visit, "at", records.now()))
        return f"{'Firestore' if self.wiring.settings.project_id else home() / 'caretaker.db'} can be read and written."

    def _actions(self) -> str:
        _ = self.wiring.routes
        if self.wiring.settings.actions == "file":
            cure = "Set CARETAKER_ACTIONS=github to apply them. The Action and the inbox need no such setting."
            raise Advice(f"A server's would only go to {home() / 'outbox.jsonl'}. {cure}")
        return f"They go to {self.wiring.settings.actions}."

    def _webhook(self) -> str:
        if not self.wiring.settings.github_webhook_secret:
            raise Advice("GITHUB_WEBHOOK_SECRET is not set, and `caretaker serve` will not start without it.")
        return "It has a secret."

    def _topic(self, name: str) -> str:
        self.wiring.topic(name).check()
        return f"{name} can be published to."

    def _traces(self) -> str:
        if (traces := self.wiring.traces) is None:
            raise Advice("None are kept (GCS_LOGGING=OFF).")
        traces.write(f"doctor/{token_hex(4)}.json", b"{}")
        return "They can be written."
