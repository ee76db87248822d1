"""Read a CSV or TSV export into the fields that a JSON one has."""

import ast
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import Json
from caretaker.domain.text.encoding import load_json
from caretaker.issues.trackers import from_tracker

MAX_HEADER_ROW = 20

_SEPARATORS = ",;\t"
# Each field's column names, without case, spaces or punctuation. Of two in one table, the earlier is read.
_COLUMNS = {
    "number": ("number", "issuenumber", "issue", "no", "#"),
    "title": ("title", "issuetitle", "summary", "subject", "shortdesc", "shortshortdesc"),
    "body": ("body", "issuebody", "description"),
    "repository": ("repository", "repo"),
    "url": ("htmlurl", "url", "issueurl", "link"),
    "state": ("state",),
    "state_reason": ("statereason",),
    "author": ("author", "authorlogin", "user", "userlogin", "reporterid", "reporter"),
    "author_association": ("authorassociation",),
    "labels": ("labels", "keywords"),
    "type": ("type", "issuetype"),
    "assignees": ("assignees", "assignee", "assignedto"),
    "created_at": ("createdat", "created", "opened", "opendate", "creationtime"),
    "updated_at": ("updatedat", "updated", "changed", "changeddate", "lastchangetime"),
    "closed_at": ("closedat", "resolved", "lastresolved", "cflastresolved"),
    "pull_request": ("pullrequest", "ispullrequest"),
    "base_commit": ("basecommit",),
    "fix_commit": ("fixcommit",),
    "fix_files": ("fixfiles",),
    "test_files": ("testfiles",),
    "label": ("label",),
    # Jira's and Bugzilla's.
    "key": ("issuekey", "key"),
    "id": ("bugid", "issueid"),
    "status": ("status", "bugstatus"),
    "status_category": ("statuscategory",),
    "resolution": ("resolution",),
    "assignee_id": ("assigneeid",),
    "comments": ("comment",),
}
_NAMES = {name for names in _COLUMNS.values() for name in names}
_ESSENTIAL = ("number", "title", "body")
_REPEATED = ("labels", "comments")  # Jira gives each value a column of its own
_FORMULA_ERROR = re.compile(r"#(?:NAME\?|REF!|VALUE!|ERROR!|N/A)")
_HEADER_CURE = "Start it with a row of column names, such as number,title,body. One report belongs in a .md file."


class _Header(NamedTuple):
    separator: str
    row: int
    names: list[str]


def is_table(text: str) -> bool:
    """Whether a text is a table, where its file name does not say. A report that only quotes one is not."""
    if (header := _find_header(text)) and len(_NAMES.intersection(header.names)) > 1:
        rows = _sample(text, header.separator)
        above = [row for row in rows[: header.row - 1] if _is_filled(row)]
        fits = [len(row) == len(header.names) for row in rows[header.row :] if _is_filled(row)]
        if not above or above[0][0].lower().startswith("sep="):
            return fits[:1] == [True] or _NAMES.issuperset(header.names)
        if fits and all(fits):
            cure = "Put it in a .csv file to read the table, or in a .md file to read one issue."
            raise InputError(f"Row {header.row} looks like a table's header, but text stands above it. {cure}")
    # With no header that we know, as from `gh issue list`. Prose has a space after its commas.
    for separator in _SEPARATORS:
        rows = [row for row in _sample(text, separator) if row]
        is_even = len(rows) > 1 and {len(row) for row in rows} == {len(rows[0])} and len(rows[0]) > 2
        if is_even and f"{separator} " not in text.lstrip().partition("\n")[0]:
            return True
    return False


def read_table(text: str) -> Iterator[tuple[int, Json | InputError]]:
    """Each row with the number that a spreadsheet shows beside it. An error stands in for a bad one."""
    if not (header := _find_header(text)):
        first = text.strip().partition("\n")[0][:60]
        raise InputError(f"The table has no `title` column; it starts with {first!r}. {_HEADER_CURE}")
    places, number = _places(header.names), header.row
    rows = _rows(text, header.separator, is_quoted=header.separator != "\t" or _has_quoted_cells(text, header))
    try:
        for number, cells in enumerate(islice(rows, header.row, None), header.row + 1):
            if _is_filled(cells) and list(map(_plain, cells)) != header.names:  # files that were joined repeat it
                try:
                    yield number, _fields(cells, places, len(header.names))
                except InputError as error:
                    yield number, error
    except csv.Error:
        cause = "A quotation mark is unpaired, or the file is cut short, so no row from here on was read."
        yield number + 1, InputError(f'{cause} Inside a quoted cell, write " as "".')


def _rows(text: str, separator: str, is_quoted: bool = True, strict: bool = True) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    quote = '"' if is_quoted else None
    return csv.reader(io.StringIO(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=strict)


def _sample(text: str, separator: str) -> list[list[str]]:
    return list(islice(_rows(text[:1_000_000], separator, strict=False), MAX_HEADER_ROW + 1))


def _has_quoted_cells(text: str, header: _Header) -> bool:
    """Whether a TSV file quotes cells, as Excel does. In one from Google Sheets, a title may start with a quote."""
    with suppress(csv.Error):
        if sum(1 for _ in _rows(text, "\t")):
            return True
    rows = islice(_rows(text, "\t", is_quoted=False), header.row, None)
    return any(len(row) != len(header.names) for row in rows if row)


def _find_header(text: str) -> _Header | None:
    found = []
    for separator in _SEPARATORS:
        for row, cells in enumerate(_sample(text, separator)[:MAX_HEADER_ROW], 1):
            names = list(map(_plain, cells))
            if any(name in _COLUMNS["title"] for name in names):
                found.append(_Header(separator, row, names))
    # A caption or an export's details may have the word "title" too, but fewer of the other names.
    return max(found, key=lambda header: len(_NAMES.intersection(header.names)), default=None)


def _places(names: list[str]) -> dict[str, list[int]]:
    places = {}
    for field, spellings in _COLUMNS.items():
        if name := next((each for each in spellings if each in names), None):
            places[field] = [place for place, each in enumerate(names) if each == name]
            if len(places[field]) > 1 and field not in _REPEATED:
                raise InputError(f"The table has {names.count(name)} columns named `{name}`. Keep one of them.")
    # GitHub's ids are not issue numbers, but another tracker's are.
    is_tracker = "id" in places and {"bugid", "summary", "status", "resolution"}.intersection(names)
    if not (is_tracker or places.keys() & {"number", "url", "key"}) and {"id", "issueid"}.intersection(names):
        raise InputError("The table has an `id` column, which may not be issue numbers. If it is, name it `number`.")
    return places


def _fields(cells: list[str], places: dict[str, list[int]], width: int) -> Json:
    if _is_filled(cells[width:]) or any(places[field][0] >= len(cells) for field in _ESSENTIAL if field in places):
        cure = "Put quotes around a cell that holds the separator or a line break."
        raise InputError(f"The header has {width} cells, and this row has {len(cells)}. {cure}")
    fields: Json = {}
    for field, columns in places.items():
        filled = [cells[place] for place in columns if place < len(cells) and cells[place].strip()]
        cell = "\n".join(filled)
        if field in _ESSENTIAL and _FORMULA_ERROR.fullmatch(cell):
            raise InputError(f"`{field}` is {cell}, a spreadsheet's error. Import that column as text, and save again.")
        if field == "comments":
            fields[field] = [each.strip() for each in filled]
        elif filled or field in _ESSENTIAL:
            fields[field] = cell if field == "body" else _value(field, cell.strip())
    return from_tracker(fields)


def _value(field: str, cell: str) -> Any:
    match field:
        case "number" | "id":
            return _whole_number(unicodedata.normalize("NFKC", cell))
        case "labels" | "assignees" | "fix_files" | "test_files":
            return _items(field, cell)
        case "status" | "status_category" | "resolution":
            return _plain(cell)
        case "pull_request":
            return None if cell.lower() in ("false", "no", "0", "null") else True
    return cell


def read_state(word: str) -> str:
    """Open, closed or nothing. Another word is refused, since it would close the issue."""
    if (state := _plain(word).replace("opened", "open")) not in ("open", "closed", ""):
        raise InputError(f"`state` must be open or closed, not {word[:40]!r}.")
    return state


def _whole_number(cell: str) -> str:
    """Undo a number format, unless it has rounded digits away or, like 1.000, can be read in two ways."""
    if re.fullmatch(r"[0-9]{1,3}(?:[, '][0-9]{3})+", cell):
        return re.sub(r"\D", "", cell)
    if re.fullmatch(r"[0-9]{1,15}(?:\.0{1,2}|(?:\.[0-9]{1,15})?[eE]\+?[0-9]{1,2})", cell):
        value = Decimal(cell)
        if value == int(value) and int(value.as_tuple().exponent) <= 0:
            return str(int(value))
    return cell


def _items(field: str, cell: str) -> list[Any]:
    if not re.match(r"""\[\s*['"{\]]""", cell):
        return [item.strip() for item in re.split(r"[,;\n]", cell) if item.strip()]
    for parse in (load_json, ast.literal_eval):  # a data frame writes its lists as Python does
        with suppress(InputError, ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return list(parse(cell))
    raise InputError(f"`{field}` is not a list that can be read. Put commas between the names.")


def _plain(name: str) -> str:
    return re.sub(r"[^\w#]|_", "", unicodedata.normalize("NFKC", name[:100])).lower()


def _is_filled(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells)
