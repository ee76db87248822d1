"""Read a SOURCE: a file or standard input in any of the forms people have, or a name to look up on GitHub."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import (
    ISSUE_URL,
    Json,
    is_pull_request,
    read_issue,
    repository_in,
    with_comments,
)
from caretaker.domain.issue.issue import Issue, IssueRef, split_repository
from caretaker.domain.issue.payload import read_number, read_reply
from caretaker.domain.issue.threads import with_whole_thread
from caretaker.domain.text.encoding import to_text
from caretaker.issues.exports import as_github_writes, split_export
from caretaker.issues.trackers import OWN_PROJECT

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_BAD_ROWS = 100

_SHORT = re.compile(r"(?:([\w-]+/[\w.-]+) *#|#?)([0-9]+)")
_REPOSITORY = re.compile(r"(?:(https?://[^/\s]+)/)?([^\W_][\w-]*/[\w.-]+?)(?:\.git|/issues)?/?", re.ASCII)
_FILE_SUFFIX = re.compile(r"\.(jsonl?|ndjson|csv|tsv|xlsx|md|txt|b64)$", re.IGNORECASE)


@dataclass(frozen=True)
class Remote:
    repository: str
    number: int | None
    """None for all of the repository's issues."""
    server_url: str | None


@dataclass(frozen=True)
class InputRow:
    number: int
    issue: Issue | None
    error: str = ""
    names_repository: bool = True
    lacks_comments: bool = False
    """GitHub's lists give only their number."""
    has_comments: bool = False
    """It gives them all, or says that there are none."""
    lacks_body: bool = False
    """The field is absent, which is not the same as empty."""
    is_exported: bool = False
    """It has a `number`, as GitHub spells it."""
    raw: Json = field(default_factory=dict, repr=False, compare=False)

    @property
    def thread(self) -> Issue:
        """Its issue as an earlier one, with everyone's comments."""
        assert self.issue
        return with_whole_thread(self.issue, self.raw)


def read_remote(text: str, here: str | None = None) -> Remote | None:
    """The issue or repository on GitHub that the text names, if any. A bare number is an issue of `here`."""
    text = text.strip()
    if url := ISSUE_URL.fullmatch(text if "://" in text else f"https://{text}"):
        return Remote("/".join(split_repository(url[2])), read_number(url[3]), url[1])
    if (short := _SHORT.fullmatch(text)) and (repository := short[1] or here):
        if not short[1] and repository.startswith("local/"):
            raise InputError(f"No remote here names the repository of issue {text[:20]}. Write owner/repo#42.")
        return Remote("/".join(split_repository(repository)), read_number(short[2]), None)
    if (whole := _REPOSITORY.fullmatch(text)) and (whole[1] or not _FILE_SUFFIX.search(text)):
        return Remote("/".join(split_repository(whole[2])), None, whole[1])
    return None


def read_ref(text: str) -> IssueRef:
    if not (remote := read_remote(text)) or not remote.number:
        raise InputError(f"Name the issue as owner/repo#42 or by its URL, not {text[:100]!r}.")
    return IssueRef(*split_repository(remote.repository), remote.number)


def is_export(source: str) -> bool:
    """Whether a SOURCE is standard input, a file or a folder of issues."""
    return bool(_backup_files(source)) if os.path.isdir(source) else source == "-" or os.path.exists(source)


def name_of(source: str) -> str:
    return "Standard input" if source == "-" else source


def read_file(source: str, repository: str) -> list[InputRow]:
    """The rows of a file, a backup's folder or standard input. `repository` is for issues that name none."""
    try:
        values = enumerate(_from_backup(files), 1) if (files := _backup_files(source)) else _split_file(source)
        return _rows(values, repository)
    except OSError as error:
        raise InputError(f"Cannot read {name_of(source)}: {error.strerror}. Name a file of issues.") from None
    except InputError as error:
        raise InputError(f"{name_of(source)}: {error}") from None


def read_rows(text: str, repository: str, suffix: str = "") -> list[InputRow]:
    return _rows(split_export(text, suffix), repository)


def _split_file(source: str) -> Iterator[tuple[int, Any]]:
    if source == "-":
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    elif os.path.getsize(source) <= MAX_FILE_BYTES:
        with open(source, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    else:
        data = None
    if data is None or len(data) > MAX_FILE_BYTES:
        raise InputError(f"It is over {MAX_FILE_BYTES >> 20} MiB. Split it.")
    return split_export(to_text(data), Path(source).suffix.lower())


def _backup_files(source: str) -> list[Path]:
    """The issues that github-backup wrote in a folder, as repositories/NAME/issues/42.json."""
    places = ("repositories/*/issues", "issues", ".") if source != "-" and os.path.isdir(source) else ()
    files = (file for place in places for file in Path(source).glob(f"{place}/*.json") if file.stem.isdecimal())
    return sorted(files, key=lambda file: (file.parent, int(file.stem)))


def _from_backup(files: list[Path]) -> Iterator[Any]:
    for file in files:
        try:
            for _, value in _split_file(str(file)):
                if isinstance(value, InputError):
                    raise value
                yield value
        except InputError as error:
            yield InputError(f"{file.name}: {error}")


def _rows(values: Iterable[tuple[int, Any]], repository: str) -> list[InputRow]:
    rows, bad = [], []
    for number, value in values:
        try:
            rows += _row(number, value, repository)
        except InputError as error:
            bad.append(InputRow(number, None, str(error)))
            rows.append(bad[-1])
            if len(bad) > max(MAX_BAD_ROWS, len(rows) // 10):
                raise InputError(f"{len(bad):,} of the first {len(rows):,} rows are bad. {_commonest(bad)}") from None
    return rows


def _commonest(bad: list[InputRow]) -> str:
    # Errors have one cause if they differ only in the values that they quote.
    causes = [re.sub(r"""'.*'|".*"|[0-9][0-9,]*""", "", row.error) for row in bad]
    [(cause, count)] = Counter(causes).most_common(1)
    first = bad[causes.index(cause)]
    return f"{count:,} fail as row {first.number} does: {first.error}"


def _row(number: int, value: Any, repository: str) -> list[InputRow]:
    if isinstance(value, InputError):
        raise value
    if not isinstance(value, dict):
        raise InputError(f"An issue is a JSON object with a title and a body, not {str(value)[:40]!r}.")
    raw = value
    if isinstance(value.get("issue"), dict):  # a webhook delivery
        raw = {**value["issue"], "repository": value.get("repository")}
    address = str(raw.get("html_url") or raw.get("url"))
    if is_pull_request(raw) or raw.get("isPullRequest") is True or re.search(r"/pull/\d+/?$", address):
        return []
    raw = as_github_writes(raw)
    issue, comment = read_issue(raw, raw.get(OWN_PROJECT) or repository), value.get("comment")
    if isinstance(comment, dict):
        issue = with_comments(issue, [comment])
    elif reply := read_reply(comment):
        issue = replace(issue, replies=(*issue.replies, reply))
    return [row_of(number, issue, raw)]


def row_of(number: int, issue: Issue, raw: Json) -> InputRow:
    comments = raw.get("comments")
    return InputRow(
        number,
        issue,
        names_repository=bool(repository_in(raw)),
        lacks_comments=isinstance(comments, int) and comments > 0 and not issue.replies,
        has_comments=isinstance(comments, list) or comments == 0,
        lacks_body="body" not in raw,
        is_exported="number" in raw,
        raw=raw,
    )
