"""Start a coding agent on GitHub: a workflow of the repository's, or Copilot."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from caretaker.adapters.github.api import GitHubApi
from caretaker.adapters.github.http import Forbidden
from caretaker.domain.errors import Held, NotFound, SetupError, Undeliverable
from caretaker.domain.issue.github_shapes import login, timestamp
from caretaker.domain.issue.issue import IssueRef, is_app
from caretaker.domain.issue.timeline import moment_of
from caretaker.domain.text.encoding import to_text

_INPUTS = {"brief", "event_id"}
_RIGHT = "the token needs the permission Actions: write."
_COPILOT = "copilot-swe-agent[bot]"
# GitHub takes the one name and answers with another.
_COPILOTS_NAMES = (_COPILOT, "copilot-swe-agent", "copilot")


@dataclass(frozen=True)
class Workflow:
    github: GitHubApi
    file: str

    def start(self, ref: IssueRef, brief: str, event_id: str) -> None:
        cure = f"It must be on the default branch, with the inputs `brief` and `event_id`, and {_RIGHT}"
        with _held_if_refused(f"GitHub would not start the workflow `{self.file}`. {cure}"):
            branch = self.github.repository(ref.repository)["default_branch"]
            body = {"ref": branch, "inputs": {"brief": brief, "event_id": event_id}}
            self.github.connection.request("POST", f"{self._path(ref.repository)}/dispatches", body)

    def started_since(self, repository: str, since: datetime) -> int:
        query = f"event=workflow_dispatch&per_page=1&created=%3E%3D{timestamp(since)}"
        with _held_if_refused(
            f"Today's runs of the workflow `{self.file}` could not be counted. It must exist, and {_RIGHT}"
        ):
            return int(self.github.connection.request("GET", f"{self._path(repository)}/runs?{query}")["total_count"])

    def check(self, repository: str) -> str:
        import yaml

        try:
            state = self.github.connection.request("GET", self._path(repository))["state"]
        except NotFound:
            raise SetupError(f"{repository} has no workflow {self.file}. Add it to the default branch.") from None
        except Forbidden:
            raise SetupError(f"The token cannot see workflows: {_RIGHT}") from None
        if state != "active":
            raise SetupError(f"The workflow {self.file} is {state}. Enable it in the repository's Actions tab.")
        try:
            # This loader keeps the key `on` as text.
            workflow = yaml.load(
                to_text(self.github.file(repository, f".github/workflows/{self.file}") or b""), yaml.BaseLoader
            )
            inputs = workflow["on"]["workflow_dispatch"]["inputs"]
            needed = {
                name
                for name, each in inputs.items()
                if each and each.get("required") == "true" and "default" not in each
            }
        except (yaml.YAMLError, KeyError, TypeError, AttributeError):
            inputs, needed = {}, set()
        if not needed <= _INPUTS <= set(inputs):
            raise SetupError(
                f"{self.file} needs a `workflow_dispatch` with the inputs `brief` and `event_id`, and no other."
            )
        if (granted := self.github.app_permissions()) and granted.get("actions") != "write":
            raise SetupError("The App may not start workflows. Give it Actions: read and write, and accept that.")
        if not granted:
            _require_push(self.github, repository)
        return f"The workflow {self.file} is active and takes the brief."

    def _path(self, repository: str) -> str:
        return f"/repos/{repository}/actions/workflows/{self.file}"


@dataclass(frozen=True)
class Copilot:
    github: GitHubApi

    def start(self, ref: IssueRef, brief: str, event_id: str) -> None:
        refusal = "GitHub did not assign Copilot. That needs a user's token, and the coding agent switched on here."
        body = {
            "assignees": [_COPILOT],
            "agent_assignment": {"target_repo": ref.repository, "custom_instructions": brief},
        }
        with _held_if_refused(refusal):
            issue = self.github.connection.request(
                "POST", f"/repos/{ref.repository}/issues/{ref.number}/assignees", body
            )
        # An assignee that GitHub does not accept is ignored without an error.
        if not any(map(_is_copilot, issue.get("assignees") or ())):
            raise Held(refusal)

    def started_since(self, repository: str, since: datetime) -> int:
        events = takewhile(lambda event: moment_of(event).at >= since, self.github.repository_events(repository))
        return sum(event.get("event") == "assigned" and _is_copilot(event.get("assignee")) for event in events)

    def check(self, repository: str) -> str:
        if is_app(self.github.login):
            raise SetupError("Only a user's token can assign Copilot. Set CARETAKER_HANDOFF_TOKEN to one.")
        _require_push(self.github, repository)
        return f"{self.github.login} may assign issues. Whether Copilot is switched on shows at the first hand-over."


def _is_copilot(user: object) -> bool:
    return login(user).lower() in _COPILOTS_NAMES


def _require_push(github: GitHubApi, repository: str) -> None:
    if not is_app(github.login) and not (github.repository(repository).get("permissions") or {}).get("push"):
        raise SetupError(f"{github.login} cannot start a coding agent in {repository}. Give it the write role.")


@contextmanager
def _held_if_refused(reason: str) -> Iterator[None]:
    try:
        yield
    except (Undeliverable, SetupError):
        raise Held(f"{reason} `caretaker doctor` checks the set-up.") from None
