"""Take a file's text apart into issues, be it JSON, a table or one report in prose."""

import re
from collections.abc import Iterator
from typing import Any

from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import Json
from caretaker.domain.text.encoding import from_base64, next_json
from caretaker.domain.text.front_matter import read_front_matter
from caretaker.issues.dates import read_date
from caretaker.issues.spreadsheet import is_table, read_state, read_table

_JSON_START = re.compile(r'\s*(?:[\[\s]*\{\s*["}]|\[\s*[\[\]])')
_FENCED_JSON = re.compile(r'```(?:jsonl?)?\n(?=.*?"title")([\[{].*)\n```', re.DOTALL)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_SPACE = re.compile(r"(?:\s|[^\w\0-~])*+")  # with the invisible characters that joining files can leave
_LINE_END, _NEXT_VALUE = re.compile(r"\n"), re.compile(r"\n(?=[{\[])")
# What REST's search and GraphQL wrap their issues in.
_WRAPPERS = ("items", "data", "issues", "search", "nodes", "edges", "node", "repository")
_DATES = ("created_at", "updated_at", "closed_at", "createdAt", "updatedAt", "closedAt")
_BACKUP_NAMES = {"comment_data": "comments", "event_data": "events"}  # as github-backup writes them


def split_export(text: str, suffix: str) -> Iterator[tuple[int, Any]]:
    """Each row's number and fields. An InputError stands in for a row that cannot be read."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if not text.strip():
        raise InputError("It is empty. Give it an issue, as text or JSON.")
    if fenced := _FENCED_JSON.fullmatch(text.strip()):
        text = fenced[1]
    if not _JSON_START.match(text) and _JSON_START.match(decoded := from_base64(text) or ""):
        text = decoded
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
        return enumerate(_from_json(text), 1)
    table = fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text
    if suffix in (".csv", ".tsv") or (suffix != ".md" and is_table(table)):
        return read_table(table)
    return enumerate([_from_prose(text)], 1)


def as_github_writes(row: Json) -> Json:
    """A file's issue with the names, state and dates that GitHub's API would give it."""
    row = _with_iso_dates(row) | {ours: row[name] for name, ours in _BACKUP_NAMES.items() if name in row}
    if isinstance(row.get("state"), str):
        row["state"] = read_state(row["state"])
    if isinstance(row.get("comments"), list):
        row["comments"] = [_with_iso_dates(each) for each in row["comments"] if isinstance(each, dict)]
    return row


def _with_iso_dates(fields: Json) -> Json:
    return fields | {name: read_date(str(fields[name])).isoformat() for name in _DATES if fields.get(name)}


def _from_json(text: str) -> Iterator[Any]:
    position = 0
    while (position := _end_of(_SPACE, text, position)) < len(text):
        try:
            value, position = next_json(text, position)
        except InputError as error:
            yield error
            line_end = _end_of(_LINE_END, text, position)
            is_indented = text[line_end : line_end + 1] in (" ", "\t") or len(text[position:line_end].strip()) == 1
            position = _end_of(_NEXT_VALUE, text, position) if is_indented else line_end
            continue
        yield from _unwrapped(value)


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.search(text, position)
    return match.end() if match else len(text)


def _unwrapped(value: Any) -> Iterator[Any]:
    """The issues in a JSON value. Arrays may nest, since `gh api --slurp` gives one for each page."""
    if isinstance(value, list):
        for item in value:
            yield from _unwrapped(item)
    elif not isinstance(value, dict):
        yield value
    elif value.keys() & {"title", "body", "issue", "number", "issue_number"}:
        yield {name: list(_unwrapped(item)) if _is_connection(item) else item for name, item in value.items()}
    elif wrapper := next((name for name in _WRAPPERS if isinstance(value.get(name), dict | list)), None):
        yield from _unwrapped(value[wrapper])
    else:
        yield value


def _is_connection(value: Any) -> bool:
    """Whether it is GraphQL's form of a list, such as an issue's labels."""
    return isinstance(value, dict) and isinstance(value.get("nodes", value.get("edges")), list)


def _from_prose(text: str) -> Json:
    if "\0" in text:
        raise InputError("It is not text. Give Markdown, plain text, JSON or CSV.")
    text = text.strip()
    if text.startswith("---"):
        fields, rest = read_front_matter(text)
        if "title" in fields:
            return {"title": fields["title"], "body": rest}
    title, _, body = text.partition("\n")
    if len(title) > 256 or title.startswith(("```", "<!--", "---")):
        return {"title": "", "body": text}
    return {"title": re.sub(r"^#+\s+", "", title).strip(), "body": re.sub(r"^=+\n", "", body).strip()}
