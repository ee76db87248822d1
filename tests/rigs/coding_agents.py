"""GitHub's two ways to start a coding agent: a workflow's dispatch, and assigning Copilot."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import yaml

from tests.rigs.http import Response

WORKFLOW = "run-name: Fix (${{ inputs.event_id }})\n"
WORKFLOW += "on:\n  workflow_dispatch:\n    inputs:\n      brief: {required: true}\n      event_id: {required: true}\n"


def _now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class CodingAgents:
    def __init__(self, github):
        self.github = github
        self.dispatches, self.instructions = [], []
        self.has_copilot, self.state = True, "active"
        self.runs, self.pulls, self.denied = [], [], []
        self.tells_run = True

    def finish(self, conclusion):
        self.runs[-1].update(status="completed", conclusion=conclusion)

    def open_pull(self, issue, login="github-actions[bot]", from_fork=False):
        number, home = 500 + len(self.pulls), self.github.id_of(issue.repository)
        pull = {"id": number, "number": number, "state": "open", "merged_at": None, "created_at": _now()}
        pull |= {"title": f"Fix {issue.repository}#{issue.number}", "body": None, "user": {"login": login}}
        pull |= {"head": {"ref": "fix", "repo": {"id": home + from_fork}}, "base": {"repo": {"id": home}}}
        self.pulls.append(pull | {"html_url": f"{self.github.url}/{issue.repository}/pull/{number}"})
        return self.pulls[-1]

    def route(self, request, login):
        rest = "/".join(request.path.split("/")[4:])
        if rest.partition("/")[0] in self.denied:
            return Response(403, {"message": "Resource not accessible by personal access token"})
        if rest == "pulls" and request.method == "GET":
            return self.github._page(request, self.pulls[::-1])
        for kind, items in (("pulls", self.pulls), ("actions/runs", self.runs)):
            if found := next((each for each in items if rest == f"{kind}/{each['id']}"), None):
                return Response(200, found)
        if match := re.fullmatch(r"/repos/([^/]+/[^/]+)/actions/workflows/([^/]+)(.*)", request.path):
            return self._workflow(
                request, Path(self.github.git_root, match[1], ".github/workflows", match[2]), match[3]
            )
        if match := re.fullmatch(r"/repos/([^/]+/[^/]+)/issues/(\d+)/assignees", request.path):
            return self._assign(request.json, login, self.github.issues[match[1].lower(), int(match[2])])
        return None

    def _workflow(self, request, file, rest):
        if not file.is_file():
            return Response(404, {"message": "Not Found"})
        if rest == "/runs":
            runs = [run for run in self.runs[::-1] if run["created_at"] >= request.query["created"].removeprefix(">=")]
            return Response(200, {"total_count": len(runs), "workflow_runs": self.github._page(request, runs).body})
        if request.method == "GET":
            return Response(200, {"state": self.state})
        workflow = yaml.load(file.read_text(), yaml.BaseLoader)
        declared = workflow["on"]["workflow_dispatch"]["inputs"]
        inputs = request.json["inputs"]
        is_valid = request.json["ref"] == "trunk" and set(inputs) <= set(declared) and self.state == "active"
        if not is_valid or len(json.dumps(inputs, ensure_ascii=False)) > 65_535:
            return Response(422, {"message": "Unexpected inputs provided"})
        self.dispatches.append(inputs)
        id, title = next(self.github.ids), workflow.get("run-name", "Fix")
        run = {"id": id, "status": "in_progress", "conclusion": None, "created_at": _now()}
        run["display_title"] = title.replace("${{ inputs.event_id }}", inputs["event_id"])
        run["html_url"] = f"{self.github.url}/acme/shop/actions/runs/{id}"
        self.runs.append(run)
        if not (self.tells_run and request.json.get("return_run_details")):
            return Response(204, b"")
        api_url = f"{self.github.api}/repos/acme/shop/actions/runs/{id}"
        return Response(200, {"workflow_run_id": id, "run_url": api_url, "html_url": run["html_url"]})

    def _assign(self, asked, login, issue):
        """An assignee that is not accepted is ignored."""
        is_accepted = self.has_copilot and not login.endswith("[bot]") and "Copilot" not in issue.assignees
        if is_accepted and asked["assignees"] == ["copilot-swe-agent[bot]"]:
            issue.assignees.append("Copilot")
            issue._happened("assigned", login, assignee={"login": "Copilot"})
            self.assignment = asked["agent_assignment"]
            self.instructions.append(asked["agent_assignment"]["custom_instructions"])
        return Response(201, issue.json)
