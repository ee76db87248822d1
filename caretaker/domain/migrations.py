"""Upgrade what an earlier release stored, as it is read. Its marks on issues are in `old_marks.py`.

Each format has a list of steps, and step N turns version N into version N + 1. To change a format, add a step.
Two releases wrote version 1, and the second added fields, so the first steps must accept both.
"""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from caretaker.domain.errors import InputError, SettingsError, describe
from caretaker.domain.issue.issue import Issue, digest
from caretaker.domain.text.marker import is_aside, wording
from caretaker.domain.text.replies import reporters_text
from caretaker.domain.text.secrets import mask_incoming, mask_issue, mask_json
from caretaker.domain.verdict.status import AUTO_CLOSE, LABELED, NEEDS_HUMAN, TRIAGED
from caretaker.domain.verdict.table import verdict_for

Document = dict[str, Any]


class Format(NamedTuple):
    steps: list[Callable[[Document], Document]]
    part: str = ""
    """The field that is ours and holds the version, in a document that other services share."""

    @property
    def version(self) -> int:
        return len(self.steps) + 1

    def upgrade(self, document: Document, name: str) -> Document:
        """The document in today's shape. `name` says in an error which one it is."""
        try:
            version = (document[self.part] if self.part else document).get("version", 1)
            if version < 1:
                raise LookupError(f"there is no version {version}")
            if version > self.version:
                raise SettingsError(f"{name} has format {version}, from a newer Caretaker. Upgrade this one.")
            for step in self.steps[version - 1 :]:
                document = step(dict(document))
                (document[self.part] if self.part else document)["version"] = self.version
        except (AttributeError, LookupError, StopIteration, TypeError, ValidationError) as error:
            raise InputError(f"{name} is damaged ({describe(error)[:200]}). Mend or delete it.") from None
        return document


def _record_2(record: Document) -> Document:
    """Add the conversation, type the reasons for hand-overs and dropped actions, and mask credentials."""
    ours, names = dict(record["caretaker"]), record.get("github_metadata", {})
    ours |= mask_json({"result": _result_2(ours.get("result")), "actions": ours.get("actions", [])})
    ours["actions"] = [action | {"awaits_reopening": _was_shut_out(action)} for action in ours["actions"]]
    if record.get("status") == NEEDS_HUMAN:
        is_objection = str(record.get("error")).startswith(("The reporter ", "The issue was reopened"))
        ours["handed_over_for"] = "objection" if is_objection else "" if ours.get("result") else "failure"
    if ours.get("issue"):
        written = _issue(ours["issue"])
        ours["issue"] = issue = mask_issue(written)
        talk = ours.get("talk") or _conversation_so_far(ours, written, record.get("status", ""))
        ours["talk"] = talk = talk | {"basis": dict(talk.get("basis", {}))}
        # These digests are of the unmasked text, and masking must not pass for an edit.
        if talk.get("judged") == written.fingerprint:
            talk["judged"] = issue.fingerprint
        if talk["basis"].get("text") == reporters_text(written):
            talk["basis"]["text"] = reporters_text(issue)
    return record | {"caretaker": ours, "github_metadata": names | {"title": mask_incoming(names.get("title") or "")}}


def _was_shut_out(action: Document) -> bool:
    """Whether a round's action was dropped only because the issue was closed or locked."""
    is_rounds = action["kind"] != "REACTION" and not is_aside(action["message"]["event_id"])
    return is_rounds and any(words in action.get("reason", "") for words in ("is closed", "is locked"))


def _conversation_so_far(ours: Document, issue: Issue, status: str) -> Document:
    """Work the conversation out from the last round, which is all that the first release kept."""
    posted = {reply.id: (reply.body, "done") for reply in issue.replies if reply.role == "bot"}
    labels = []
    for action in ours.get("actions", ()):
        if action["kind"] == "COMMENT":
            posted[action["message"]["event_id"]] = action["message"]["payload"]["commentBody"], action["state"]
        elif action["kind"] == "LABEL":
            labels += action["message"]["payload"]["labels"]
    verdicts = [verdict_for(ours["result"]["triage_metadata"]).name] if ours["result"] else []
    # An edit or a reply may have come after the plan.
    is_as_filed = not (ours.get("earlier_texts") or issue.replies)
    return {
        "judged": issue.fingerprint,
        "said": [{"event_id": id, "wording": wording(text), "state": state} for id, (text, state) in posted.items()],
        "basis": {"text": reporters_text(issue) if is_as_filed else "", "token": issue.fingerprint},
        "verdict": "".join(verdicts),
        "past_verdicts": verdicts,
        "mark": "" if status in (TRIAGED, NEEDS_HUMAN) else "".join(labels[:1]),
    }


def _result_2(result: Any) -> Any:
    """Add the kind, which the quality implied, and an empty outcome, since none was asked for."""
    if not result:
        return result
    found = result["triage_metadata"]
    kind = {"OK": "bug", "NEEDS_INFO": "bug", "FEATURE": "feature"}.get(found["quality"], "")
    return result | {"triage_metadata": {"kind": kind, "outcome": ""} | found}


def _run_line_2(line: Document) -> Document:
    """Mask the issue, and add what the first release did not save: the verdict's name, a config and a checksum."""
    line |= {"issue": mask_issue(_issue(line["issue"])), "result": _result_2(line.get("result"))}
    line["events"] = mask_json(line.get("events", []))
    line |= {"checksum": line.pop("seal", ""), "lasting_hold": line.pop("claim", "")}
    if truth := line.get("truth"):  # a backtest knew only of a fix and a label
        ending = "fixed" if truth.get("fix_files") else "declined" if truth.get("label") == "invalid" else "other"
        line["truth"] = {"ending": ending} | truth
    if line["result"] and line.get("config") is None:
        verdict = verdict_for(line["result"]["triage_metadata"])
        line["verdict"] = verdict.name
        # Its config is lost, so the line counts as unedited if some config could have given its status.
        by_handling = {"auto-close": AUTO_CLOSE, "label": LABELED} if verdict.status != TRIAGED else {}
        possible = (verdict.status, NEEDS_HUMAN, *map(by_handling.get, verdict.handlings))
        if line["status"] in possible and (line["status"] == TRIAGED or not line["ready"]):
            summed = [line[name] for name in ("result", "status", "verdict", "labels", "comment", "ready")]
            line["checksum"] = digest(json.dumps(summed, sort_keys=True))
    return line | {"config": CONFIG.upgrade(line.get("config") or {}, "The config of a saved run")}


def _trace_2(trace: Document) -> Document:
    return dict(mask_json(trace | {"result": _result_2(trace.get("result"))}))


def _config_2(config: Document) -> Document:
    """One comment used to serve every closed match, so a config that silenced it silences both."""
    comments = config.get("comments")
    is_silenced = isinstance(comments, dict) and comments.get("regression") == ""
    return config | ({"comments": {"related": ""} | config["comments"]} if is_silenced else {})


def _issue(stored: Document) -> Issue:
    return _issue_reader().validate_python(stored)


@cache
def _issue_reader() -> TypeAdapter[Issue]:
    return TypeAdapter(Issue)


RECORD = Format([_record_2], part="caretaker")
NOTE = Format([dict])  # version 2 only added fields, which have defaults
RUN_LINE = Format([_run_line_2])
TRACE = Format([_trace_2])
CONFIG = Format([_config_2])
