"""Put what a row from Jira or Bugzilla says into GitHub's terms."""

import re

from caretaker.domain.issue.github_shapes import ISSUE_URL, Json

OWN_PROJECT = "tracker_project"
"""The field that stands in for a repository, so that the issue is not taken for GitHub's of the same number."""

_KEY = re.compile(r"([A-Za-z]\w{0,99})-([0-9]+)", re.ASCII)
_COMMENT = re.compile(r"[^;\n]*[0-9]:[0-9]{2}[^;\n]*;([^;\n]*);(.*)", re.DOTALL)  # time;author;text
_NOBODY = re.compile(r"nobody(?:@.*)?|unassigned", re.IGNORECASE)
# The words below have no case, spaces or punctuation.
_OPEN = ("open", "reopened", "new", "todo", "inprogress")
_FIXED = ("fixed", "done", "resolved", "verified", "closed", "complete", "completed", "implemented", "delivered")
_DECLINED = ("duplicate", "wontfix", "wontdo", "invalid", "rejected", "declined", "canceled", "cancelled")


def from_tracker(row: Json) -> Json:
    """The row with the fields that its key, status, resolution and comments stand for. GitHub's own fields win."""
    fields = _number(row) | _state(row) | row
    fields["assignees"] = [name for name in row.get("assignees", ()) if not _NOBODY.fullmatch(name)]
    if "comments" in row:
        fields["comments"] = [_comment(cell, row) for cell in row["comments"]]
    return fields


def _number(row: Json) -> Json:
    if "number" in row or ISSUE_URL.fullmatch(row.get("url", "")):
        return {}
    if key := _KEY.fullmatch(row.get("key", "")):
        return {"number": key[2], OWN_PROJECT: f"local/{key[1].upper()}"}
    return {"number": row["id"], OWN_PROJECT: "local/tracker"} if "id" in row else {}


def _state(row: Json) -> Json:
    """GitHub's state for a row. A team's own status counts as closed only if the row says so elsewhere."""
    status, resolution = row.get("status", ""), row.get("resolution", "")
    if resolution in ("unresolved", "none"):
        resolution = ""
    is_finished = status in _FIXED + _DECLINED or row.get("status_category") == "done"
    if "state" in row or not (status or resolution or is_finished):
        return {}
    if status in _OPEN or not (is_finished or resolution or "closed_at" in row):
        return {"state": "open"}
    is_declined = resolution not in _FIXED if resolution else status in _DECLINED
    return {"state": "closed", "state_reason": "not_planned" if is_declined else "completed"}


def _comment(cell: str, row: Json) -> Json:
    """A cell as GitHub's comment. Only an assignee is a maintainer, and with no names it is the reporter's."""
    author, body = parts.groups() if (parts := _COMMENT.fullmatch(cell)) else ("", cell)
    if not (author and "author" in row):
        return {"user": row.get("author"), "body": body}
    is_assigned = author in (*row.get("assignees", ()), row.get("assignee_id"))
    return {"user": author, "body": body, "author_association": "MEMBER" if is_assigned else "NONE"}
