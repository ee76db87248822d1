"""Start and follow a coding agent on GitHub: a workflow of the repository's, or Copilot."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile
from typing import TypeVar

from caretaker.adapters.github.agent_pulls import with_pull, with_pulls
from caretaker.adapters.github.api import GitHubApi
from caretaker.adapters.github.http import Forbidden
from caretaker.domain.errors import Held, NotFound, SetupError, Undeliverable
from caretaker.domain.issue.github_shapes import Json, login, moment_of, timestamp
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.record import Handover, HandoverState
from caretaker.domain.text.encoding import to_text
from caretaker.domain.text.marker import ready_id_in
from caretaker.domain.verdict.result import Run

T = TypeVar("T")

_INPUTS = {"brief", "event_id"}
_RIGHT = "the token needs the permission Actions: write."
_COPILOTS_RIGHTS = "A fine-grained token needs read and write access to Actions, Contents, Issues and Pull requests."
_COPILOT = "copilot-swe-agent[bot]"
# GitHub takes the one name and answers with another.
_COPILOTS_NAMES = (_COPILOT, "copilot-swe-agent", "copilot")
_COPILOT_STARTS, _CLOCKS_DIFFER = timedelta(hours=1), timedelta(minutes=2)
_READS = {
    "Actions": "actions/workflows?per_page=1",
    "Contents": "contents/",
    "Issues": "issues?per_page=1",
    "Pull requests": "pulls?per_page=1",
}


@dataclass(frozen=True)
class Workflow:
    github: GitHubApi
    file: str
    reader: GitHubApi
    """The usual credentials. They can read the code, which a token for the hand-over need not."""

    def start(self, ref: IssueRef, brief: str, handover: Handover, run: Run) -> Handover:
        cure = f"It must be on the default branch, with the inputs `brief` and `event_id`, and {_RIGHT}"
        dispatch = partial(self.github.connection.request, "POST", f"{self._path(ref.repository)}/dispatches")
        with _held_if_refused(f"GitHub would not start the workflow `{self.file}`. {cure}"):
            branch = self.github.repository(ref.repository)["default_branch"]
            body = {"ref": branch, "inputs": {"brief": brief, "event_id": handover.event_id}}
            try:
                told = dispatch(body | {"return_run_details": True}) or {}
            except Undeliverable as refusal:
                if "return_run_details" not in str(refusal):
                    raise
                told = dispatch(body) or {}  # an older Enterprise Server
        return handover.model_copy(update={"run_id": told.get("workflow_run_id"), "run_url": told.get("html_url", "")})

    def find(self, ref: IssueRef, handover: Handover) -> Handover | None:
        listed = self.earlier(ref, handover.at - _CLOCKS_DIFFER, handover.event_id)
        return next((each for each in listed if each.event_id == handover.event_id), None)

    def earlier(self, ref: IssueRef, since: datetime, event_id: str = "") -> list[Handover]:
        with _held_if_refused(f"The runs of the workflow `{self.file}` could not be read. It must exist, and {_RIGHT}"):
            listed = self._runs(ref.repository, since)
        ours = (each for each in listed if each.issue == ref.number or each.event_id == event_id)
        return [each.model_copy(update={"issue": ref.number}) for each in ours]

    def look(self, ref: IssueRef, handover: Handover) -> Handover:
        if number := handover.pull:
            return with_pull(handover, self._read(lambda github: github.pull_request(ref.repository, number)))
        if handover.run_id:
            run = self.github.connection.request("GET", f"/repos/{ref.repository}/actions/runs/{handover.run_id}")
            handover = _of_run(run, handover.issue, handover.event_id)
        else:
            handover = self.find(ref, handover) or handover
        return self._with_pulls(ref.repository, [handover])[0]

    def handovers(self, repository: str, since: datetime) -> list[Handover]:
        try:
            runs = self._runs(repository, since)
        except (Forbidden, NotFound):
            raise SetupError(f"The runs of {self.file} could not be read. It must exist, and {_RIGHT}") from None
        return self._with_pulls(repository, [each for each in runs if each.issue])

    def _runs(self, repository: str, since: datetime) -> list[Handover]:
        """The first run of each ready event, the oldest first. GitHub lists a thousand at most."""
        query, runs = f"event=workflow_dispatch&per_page=100&created=%3E%3D{timestamp(since)}", list[Json]()
        for page in range(1, 11):
            found = self.github.connection.request("GET", f"{self._path(repository)}/runs?{query}&page={page}")
            runs += found["workflow_runs"]
            if len(runs) >= found["total_count"] or not found["workflow_runs"]:
                break
        first: dict[str, Handover] = {}
        for run in reversed(runs):
            event_id, issue = ready_id_in(run["display_title"])
            if event_id:
                first.setdefault(event_id, _of_run(run, issue, event_id))
        return list(first.values())

    def _with_pulls(self, repository: str, handovers: list[Handover]) -> list[Handover]:
        return self._read(lambda github: with_pulls(github, repository, handovers, _may_be_a_workflows))

    def _read(self, read: Callable[[GitHubApi], T]) -> T:
        """Read pull requests with whichever credentials may."""
        for github in (self.reader, self.github):
            with suppress(Forbidden):
                return read(github)
        raise Forbidden("A hand-over cannot be followed: the token needs the permission Pull requests: read.")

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
        self._read(lambda github: github.connection.request("GET", f"/repos/{repository}/{_READS['Pull requests']}"))
        if text is None:
            return f"The workflow {self.file} is active. Its inputs were not checked, which takes Contents: read."
        is_named = re.search(r"^run-name:.*(?:\n[ \t].*)*inputs\.event_id", text, re.MULTILINE)
        advice = "" if is_named else " Put `${{ inputs.event_id }}` in its `run-name`, or its runs cannot be found."
        return f"The workflow {self.file} is active and takes the brief.{advice}"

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

    def start(self, ref: IssueRef, brief: str, handover: Handover, run: Run) -> Handover:
        refusal = "GitHub did not assign Copilot. That needs a user's token, and the coding agent switched on here."
        path = f"/repos/{ref.repository}/issues/{ref.number}/assignees"
        task = {"target_repo": run.get("repository", ref.repository), "custom_instructions": brief}
        task |= {"base_branch": run["branch"]} if "branch" in run else {}
        with _held_if_refused(refusal):
            issue = self.github.connection.request("POST", path, {"assignees": [_COPILOT], "agent_assignment": task})
        # An assignee that GitHub does not accept is ignored without an error.
        if not any(map(_is_copilot, issue.get("assignees") or ())):
            raise Held(refusal)
        return handover

    def find(self, ref: IssueRef, handover: Handover) -> Handover | None:
        listed = self.earlier(ref, handover.at - _CLOCKS_DIFFER)
        return listed[-1].model_copy(update={"event_id": handover.event_id}) if listed else None

    def earlier(self, ref: IssueRef, since: datetime) -> list[Handover]:
        return _assignments((event | {"issue": {"number": ref.number}} for event in self.github.events(ref)), since)

    def look(self, ref: IssueRef, handover: Handover) -> Handover:
        if handover.pull:
            return with_pull(handover, self.github.pull_request(ref.repository, handover.pull))
        # With no new assignment it was assigned already, and so has started on nothing.
        missing = {"state": "no_pull"} if handover.state == "running" else {}
        handover = self.find(ref, handover) or handover.model_copy(update=missing)
        return with_pulls(self.github, ref.repository, [handover], _is_copilots)[0]

    def handovers(self, repository: str, since: datetime) -> list[Handover]:
        return with_pulls(self.github, repository, self._assigned(repository, since), _is_copilots)

    def started_since(self, repository: str, since: datetime) -> int:
        return len(self._assigned(repository, since))

    def _assigned(self, repository: str, since: datetime) -> list[Handover]:
        events = takewhile(lambda event: moment_of(event).at >= since, self.github.repository_events(repository))
        return _assignments(events, since)[::-1]

    def check(self, repository: str) -> str:
        if not (person := _person_behind(self.github)):
            raise SetupError("Only a user's token can assign Copilot. Set CARETAKER_HANDOFF_TOKEN to one.")
        _require_push(self.github, person, repository)
        if missing := [name for name in _READS if not may_read(self.github, repository, name)]:
            raise SetupError(f"{person}'s token lacks {', '.join(missing)}. Copilot needs read and write on each.")
        unknown = "Whether it may write, and whether Copilot is switched on, shows at the first hand-over."
        return f"{person} may assign issues. {_COPILOTS_RIGHTS} {unknown}"


def may_read(github: GitHubApi, repository: str, permission: str) -> bool:
    """GitHub does not list a token's permissions, so this tries one."""
    try:
        github.connection.request("GET", f"/repos/{repository}/{_READS[permission]}")
    except Forbidden:
        return False
    except NotFound:
        pass  # there is nothing to list
    return True


def _of_run(run: Json, issue: int, event_id: str) -> Handover:
    ended: HandoverState = "no_pull" if run["conclusion"] == "success" else "failed"
    state = ended if run["status"] == "completed" else "running"
    return Handover(
        issue=issue, event_id=event_id, at=run["created_at"], state=state, run_id=run["id"], run_url=run["html_url"]
    )


def _assignments(events: Iterable[Json], since: datetime) -> list[Handover]:
    """GitHub shows no run of Copilot's. It opens its pull request as it starts, so it has only so long for that."""
    assigned = (e for e in events if e.get("event") == "assigned" and _is_copilot(e.get("assignee")))
    overdue = datetime.now(UTC) - _COPILOT_STARTS
    return [
        Handover(issue=event["issue"]["number"], event_id="", at=at, state="no_pull" if at < overdue else "running")
        for event in assigned
        if (at := moment_of(event).at) >= since
    ]


def _may_be_a_workflows(pull: Json) -> bool:
    """A workflow pushes to the repository itself, which a stranger cannot."""
    return bool((pull["head"]["repo"] or {}).get("id") == pull["base"]["repo"]["id"])


def _is_copilots(pull: Json) -> bool:
    return _is_copilot(pull["user"])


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
