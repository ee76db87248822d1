"""Start a coding agent on GitHub: a workflow of the repository's, or Copilot."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from caretaker.adapters.github.api import GitHubApi
from caretaker.adapters.github.http import Forbidden
from caretaker.domain.errors import Held, NotFound, SetupError, Undeliverable
from caretaker.domain.issue.github_shapes import login, moment_of, timestamp
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.text.encoding import to_text

_INPUTS = {"brief", "event_id"}
_RIGHT = "the token needs the permission Actions: write."
_COPILOTS_RIGHTS = "A fine-grained token needs read and write access to Actions, Contents, Issues and Pull requests."
_COPILOT = "copilot-swe-agent[bot]"
# GitHub takes the one name and answers with another.
_COPILOTS_NAMES = (_COPILOT, "copilot-swe-agent", "copilot")


@dataclass(frozen=True)
class Workflow:
    github: GitHubApi
    file: str
    reader: GitHubApi
    """The usual credentials. They can read the code, which a token for the hand-over need not."""

    def start(self, ref: IssueRef, brief: str, event_id: str) -> None:
        cure = f"It must be on the default branch, with the inputs `brief` and `event_id`, and {_RIGHT}"
        with _held_if_refused(f"GitHub would not start the workflow `{self.file}`. {cure}"):
            branch = self.github.repository(ref.repository)["default_branch"]
            body = {"ref": branch, "inputs": {"brief": brief, "event_id": event_id}}
            self.github.connection.request("POST", f"{self._path(ref.repository)}/dispatches", body)

    def started_since(self, repository: str, since: datetime) -> int:
        query = f"event=workflow_dispatch&per_page=1&created=%3E%3D{timestamp(since)}"
        refusal = f"Today's runs of the workflow `{self.file}` could not be counted. It must exist, and {_RIGHT}"
        with _held_if_refused(refusal):
            return int(self.github.connection.request("GET", f"{self._path(repository)}/runs?{query}")["total_count"])

    def check(self, repository: str) -> str:
        person = _person_behind(self.github)
        try:
            state = self.github.connection.request("GET", self._path(repository))["state"]
        except NotFound:
            raise SetupError(
                f"{repository} has no workflow {self.file} that the token can see. "
                "Add it to the default branch, or give the token access to the repository."
            ) from None
        except Forbidden:
            raise SetupError(f"The token cannot see workflows: {_RIGHT}") from None
        if state != "active":
            raise SetupError(f"The workflow {self.file} is {state}. Enable it in the repository's Actions tab.")
        text = self._text(repository)
        if text is not None and not _takes_brief(text):
            raise SetupError(
                f"{self.file} needs a `workflow_dispatch` with the inputs `brief` and `event_id`, and no other."
            )
        if (granted := self.github.app_permissions()) and granted.get("actions") != "write":
            raise SetupError("The App may not start workflows. Give it Actions: read and write, and accept that.")
        if person:
            _require_push(self.github, person, repository)
        if text is None:
            return f"The workflow {self.file} is active. Its inputs were not checked, which takes Contents: read."
        return f"The workflow {self.file} is active and takes the brief."

    def _text(self, repository: str) -> str | None:
        for github in (self.reader, self.github):
            with suppress(SetupError):
                if (data := github.file(repository, f".github/workflows/{self.file}")) is not None:
                    return to_text(data)
        return None

    def _path(self, repository: str) -> str:
        return f"/repos/{repository}/actions/workflows/{self.file}"


@dataclass(frozen=True)
class Copilot:
    github: GitHubApi

    def start(self, ref: IssueRef, brief: str, event_id: str) -> None:
        refusal = "GitHub did not assign Copilot. That needs a user's token, and the coding agent switched on here."
        path = f"/repos/{ref.repository}/issues/{ref.number}/assignees"
        task = {"target_repo": ref.repository, "custom_instructions": brief}
        with _held_if_refused(refusal):
            issue = self.github.connection.request("POST", path, {"assignees": [_COPILOT], "agent_assignment": task})
        # An assignee that GitHub does not accept is ignored without an error.
        if not any(map(_is_copilot, issue.get("assignees") or ())):
            raise Held(refusal)

    def started_since(self, repository: str, since: datetime) -> int:
        events = takewhile(lambda event: moment_of(event).at >= since, self.github.repository_events(repository))
        return sum(event.get("event") == "assigned" and _is_copilot(event.get("assignee")) for event in events)

    def check(self, repository: str) -> str:
        if not (person := _person_behind(self.github)):
            raise SetupError("Only a user's token can assign Copilot. Set CARETAKER_HANDOFF_TOKEN to one.")
        _require_push(self.github, person, repository)
        unknown = "Whether it has that, and whether Copilot is switched on, shows at the first hand-over."
        return f"{person} may assign issues. {_COPILOTS_RIGHTS} {unknown}"


def _is_copilot(user: object) -> bool:
    return login(user).lower() in _COPILOTS_NAMES


def _takes_brief(workflow: str) -> bool:
    import yaml

    try:
        # This loader keeps the key `on` as text.
        inputs = yaml.load(workflow, yaml.BaseLoader)["on"]["workflow_dispatch"]["inputs"]
        needed = {
            name for name, each in inputs.items() if each and each.get("required") == "true" and "default" not in each
        }
    except (yaml.YAMLError, KeyError, TypeError, AttributeError):
        return False
    return needed <= _INPUTS <= set(inputs)


def _person_behind(github: GitHubApi) -> str | None:
    """Whose token it is. None for an App's or a workflow's, of which GitHub does not say."""
    try:
        return login(github.connection.request("GET", "/user"))
    except (Forbidden, NotFound):
        return None
    except SetupError:
        raise SetupError(
            "GitHub refused the token for the hand-over. Check CARETAKER_HANDOFF_TOKEN, "
            "or the usual credentials if that is not set."
        ) from None


def _require_push(github: GitHubApi, person: str, repository: str) -> None:
    try:
        rights = github.repository(repository).get("permissions") or {}
    except (Forbidden, NotFound):
        raise SetupError(f"{person}'s token cannot see {repository}. Give it access to the repository.") from None
    if not rights.get("push"):
        raise SetupError(f"{person} cannot start a coding agent in {repository}. Give it the write role.")


@contextmanager
def _held_if_refused(reason: str) -> Iterator[None]:
    try:
        yield
    except (Undeliverable, SetupError):
        raise Held(f"{reason} `caretaker doctor` checks the set-up.") from None
