"""Tables and paged JSON give the issues that they hold, or say why they cannot."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caretaker.domain.errors import InputError
from caretaker.issues.sources import read_rows
from tests.rigs import repos

ISSUES = [(41, repos.TITLE, repos.BODY + '\n\nIt says "no"; 購入\tfails.'), (1043, "Add gift cards, please", "")]
HEADER = ["number", "title", "body"]
OBJECTS = [dict(zip(HEADER, issue, strict=True)) for issue in ISSUES]


def table(rows=ISSUES, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def read(text, suffix=""):
    rows = read_rows(text, "acme/shop", suffix)
    return [(row.issue.ref.number, row.issue.title, row.issue.body) if row.issue else row.error for row in rows]


def numbered(*numbers):
    return table([(number, *issue[1:]) for number, issue in zip(numbers, ISSUES, strict=True)])


def graphql(issue):
    return {"data": {"repository": {"issues": {"nodes": [issue], "pageInfo": {}}}}}


FORMS = {
    "commas": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "all quoted": table(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "a line for Excel": "sep=;\n" + table(delimiter=";"),
    "names as words": table(header=["Issue Number", " Title ", "DESCRIPTION"]),
    "other columns": table([(7, body, title, n, "") for n, title, body in ISSUES], ["id", *HEADER[::-1], ""]),
    "empty rows": table([[], ISSUES[0], ["", "", ""], ["  "], ISSUES[1]]),
    "two files joined": table(ISSUES[:1]) + "\ufeff" + table(ISSUES[1:]),
    "pasted from a chat": f"```csv\n{table()}```",
    "thousands": numbered("#41", "1,043"),
    "decimals": numbered("41.0", "1.043E+03"),
    "slurped pages": json.dumps([[OBJECTS[0], {"title": "t", "pull_request": {}}], [OBJECTS[1]], []]),
    "gh search": json.dumps([*OBJECTS, {"title": "t", "isPullRequest": True}]),
    "pull requests by address": json.dumps([*OBJECTS, {"title": "t", "url": "https://github.com/a/b/pull/8"}]),
    "slurped search": json.dumps([{"total_count": 2, "items": [each]} for each in OBJECTS], indent=2),
    "slurped GraphQL": json.dumps([graphql(each) for each in OBJECTS]),
}


@pytest.mark.parametrize("suffix", ["", ".csv"])
@pytest.mark.parametrize("form", FORMS)
def test_every_export_gives_the_same_issues(form, suffix):
    assert read(FORMS[form], suffix) == ISSUES


@pytest.mark.parametrize(("name", "encoding"), [("a.csv", "utf-8-sig"), ("a.TSV", "utf-16"), ("a.txt", "utf-16")])
def test_a_spreadsheet_is_triaged_as_its_json_is(cli, shop, tmp_path, name, encoding):
    (tmp_path / name).write_bytes(table(delimiter="," if "csv" in name else "\t").encode(encoding))
    ran = cli("triage", tmp_path / name, "--repo-dir", shop)
    assert ran.code == 0
    assert ran.out.count("\n") == 2
    assert ran.out == cli("triage", "-", "--repo-dir", shop, stdin=json.dumps(OBJECTS).encode()).out


def test_a_caption_is_passed_over_only_where_the_name_says_table():
    text = "Title,Open issues\n\n" + table()
    assert read(text, ".csv") == ISSUES
    assert read(text, ".md")[0][1] == "Title,Open issues"
    with pytest.raises(InputError, match=r"Row 3 looks like a table's header.*\.csv.*\.md"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "title, body, and labels are lost\n\nThey vanish on save.",
        "Title\n\nIt is cut off.",
        "Summary\nThe cart is wrong",
        "The import fails\n\nDescription\n\nSummary\nIt stops.",
        "The import fails\n\n```\nnumber,title,body\n1,a,b\n```",
        "Red, green, blue\nOne, two, three",
    ],
)
def test_prose_is_not_taken_for_a_table(text):
    assert [title for _, title, _ in read(text)] == [text.partition("\n")[0]]


@pytest.mark.parametrize("labels", ["bug, [Area] cart", '["bug", "[Area] cart"]', "['bug', {'name': '[Area] cart'}]"])
def test_the_other_columns_are_read(labels):
    header = ["Title", "Body", "URL", "State", "Labels", "Created At", "user.login"]
    row = ["t", "b", "https://github.com/a/b/issues/7", " Closed", labels, "2026-01-31 12:00", "ann"]
    [found] = read_rows(table([row, ["t", "b", "https://github.com/a/b/pull/8"]], header), "acme/shop", ".csv")
    issue = found.issue
    assert (str(issue.ref), issue.is_open, issue.created_at.day, issue.author) == ("a/b#7", False, 31, "ann")
    assert issue.labels == ("bug", "[Area] cart")


@pytest.mark.parametrize("state", [" open ", "Open.", "opened", "ｏｐｅｎ"])
def test_an_open_issue_stays_open_however_that_is_typed(state):
    assert read_rows(json.dumps(OBJECTS[0] | {"state": state}), "acme/shop")[0].issue.is_open


def test_an_unknown_state_does_not_close_an_issue():
    assert "open or closed" in read(json.dumps(OBJECTS[0] | {"state": "In progress"}))[0]


def test_graphqls_lists_are_read():
    issue = OBJECTS[0] | {"labels": {"nodes": [{"name": "bug"}]}, "assignees": {"edges": [{"node": {"login": "ann"}}]}}
    [row] = read_rows(json.dumps(graphql(issue)), "acme/shop")
    assert (row.issue.labels, row.issue.assignees) == (("bug",), ("ann",))


JIRA = """\
Summary,Issue key,Issue id,Status,Resolution,Assignee,Reporter,Created,Resolved,Labels,Labels,\
Description,Comment,Comment
Total is wrong,SHOP-7,10031,Shipped,Fixed,bo,ann,30/Sep/21 17:20,01/Oct/21 9:05 AM,cart,money,b,\
01/Oct/21 8:00 AM;ann;It began; with 1.4,01/Oct/21 8:30 AM;bo;Seen
Add cards,SHOP-8,10032,Closed,Won't Do,Unassigned,ann,02/Oct/21 10:00,03/Oct/21 10:00,,cart,b,03/Oct/21 9:00;cy;+1,
It hangs,APP-7,10033,In Review,,,ann,04/Oct/21 10:00,,,,b,,
"""
BUGS = """
501,"nobody","RESOLVED","DUPLICATE","Total is wrong","2021-09-30 17:20:00"
502,"bo","UNCONFIRMED"," ---","It hangs","2021-10-01 08:00:00"
"""


def issues_in(text):
    return [row.issue or row.error for row in read_rows(text, "acme/shop")]


def test_jiras_export_is_read_and_kept_apart_from_githubs_issues():
    fixed, declined, _ = issues = issues_in(JIRA)
    assert [(str(each.ref), each.is_open, each.is_declined, each.labels, each.assignees) for each in issues] == [
        ("local/SHOP#7", False, False, ("cart", "money"), ("bo",)),
        ("local/SHOP#8", False, True, ("cart",), ()),
        ("local/APP#7", True, False, (), ()),
    ]
    assert fixed.created_at == datetime(2021, 9, 30, 17, 20, tzinfo=UTC)
    assert fixed.closed_at == datetime(2021, 10, 1, 9, 5, tzinfo=UTC)
    assert [(each.role, each.body) for each in fixed.replies] == [
        ("reporter", "It began; with 1.4"),
        ("maintainer", "Seen"),
    ]
    assert declined.replies == ()


def test_a_commit_that_closes_githubs_issue_is_not_the_fix_of_jiras(cli, shop):
    repos.write(shop, {"shop/cart.py": "total = 0\n"})
    repos.git(shop, "commit", "--all", "--message", "Fixes #7")
    for column, unpaired in (("number", 0), ("Issue id", 1)):
        export = table([(7, "t", "b", "Closed")], [column, "Summary", "Description", "Status"]).encode()
        [line] = cli("backtest", "--issues", "-", "--repo-dir", shop, "--json", stdin=export).lines
        assert line["unpaired"] == unpaired


@pytest.mark.parametrize(
    "header",
    [
        '"Bug ID","Assignee","Status","Resolution","Summary","Changed"',
        'bug_id,"assigned_to","bug_status","resolution","short_desc","changeddate"',
        "Issue id,Assignee,Status,Resolution,Summary,Updated",
    ],
)
def test_a_trackers_ids_are_its_numbers(header):
    issues = issues_in(header + BUGS)
    assert [(i.ref.number, i.title, i.is_open, i.is_declined, i.assignees, i.updated_at.day) for i in issues] == [
        (501, "Total is wrong", False, True, (), 30),
        (502, "It hangs", True, False, ("bo",), 1),
    ]


@pytest.mark.parametrize(
    "date",
    [
        *("2 Jan 2026", "2026/01/02", "January 2nd, 2026", "02/Jan/26 12:00 AM", "1767312000000"),
        *("Fri, 02 Jan 2026 00:00:00 GMT", "Fri Jan 02 2026 01:00:00 GMT+0100", "2026-01-01T19:00-05:00"),
    ],
)
def test_a_date_with_one_meaning_is_read(date):
    [issue] = issues_in(json.dumps(OBJECTS[0] | {"createdAt": date, "comments": [{"body": "b", "created_at": date}]}))
    assert str(issue.created_at) == str(issue.replies[0].updated_at) == "2026-01-02 00:00:00+00:00"


@pytest.mark.parametrize(
    "date", ["01/02/2026", "26-01-31", "Jan 2026", "31 Jan", "12", "2 Jan 2026 9:00 CST", "9" * 50]
)
def test_no_date_is_guessed(date):
    assert "Write it like 2026-01-31" in read(json.dumps(OBJECTS[0] | {"created_at": date}))[0]


def test_since_takes_the_same_dates(cli, shop):
    text = table([(1, "t", "b", "30.01.2026"), (2, "t", "b", "1/31/2026")], [*HEADER, "created"]).encode()
    assert len(cli("triage", "-", "--repo-dir", shop, "--since", "31 Jan 2026", "--json", stdin=text).lines) == 1
    refused = cli("score", "acme/shop", "--since", "01/02/2026")
    assert refused.code == 2
    assert "more than one day" in refused.err


def test_a_backup_is_read_with_its_comments(cli, model, shop, tmp_path, monkeypatch):
    said = {"user": {"login": "ann"}, "body": "It began with 1.4."}
    issue = {"title": repos.TITLE, "body": repos.BODY, "user": said["user"], "comments": 1, "comment_data": [said]}
    files = {f"{place}.json": json.dumps(issue | {"number": n}) for n, place in ((10, "issues/10"), (9, "issues/9"))}
    repos.write(tmp_path / "backup/repositories/shop", files | {"issues/11.json": "{", "milestones/1.json": "{}"})
    monkeypatch.chdir(tmp_path)
    for folder in ("backup", "backup/repositories/shop", "backup/repositories/shop/issues"):
        *good, bad = cli("locate", folder, "--repo-dir", shop, "--json").lines
        assert [line["issue"] for line in good] == ["local/shop#9", "local/shop#10"]
        assert bad["error"].startswith("11.json: This is not valid JSON")
    assert cli("triage", "backup/repositories/shop/issues/9.json", "--repo-dir", shop).code == 0
    assert said["body"] in model.seen[0].brief


@pytest.mark.parametrize(("fields", "warns"), [({"comments": []}, False), ({"comments": 0}, False), ({}, True)])
def test_only_replies_that_may_be_missing_are_warned_of(cli, shop, fields, warns):
    export = json.dumps([each | {"repository": "acme/shop"} | fields for each in OBJECTS]).encode()
    assert ("No replies were read" in cli("triage", "-", "--repo-dir", shop, stdin=export).err) == warns


@pytest.mark.parametrize("command", ["locate", "fixed", "similar", "labels"])
def test_a_searchs_line_names_its_issue(cli, shop, tmp_path, command):
    (export := tmp_path / "a.json").write_text(json.dumps([each | {"repository": "acme/shop"} for each in OBJECTS]))
    place = ["--repo-dir", shop] if command in ("locate", "fixed") else ["--issues", export]
    assert [line["issue"] for line in cli(command, export, *place, "--json").lines] == [
        "acme/shop#41",
        "acme/shop#1043",
    ]


def test_a_file_of_bad_rows_stops_early_with_their_common_cause(cli, shop):
    rows = [(0, "t", "b", ""), *((n, "t", "b", f"state {n}") for n in range(1, 20_000))]
    ran = cli("triage", "-", "--repo-dir", shop, "--json", stdin=table(rows, [*HEADER, "state"]).encode())
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert "101 of the first 101 rows are bad. 100 fail as row 3 does: `state` must be open or closed" in ran.err


def test_a_few_bad_rows_in_every_hundred_stop_nothing():
    assert len(read(table([(n % 20, "t", "b") for n in range(3000)]))) == 3000


def test_tabs_with_no_quoting():
    assert read('number\ttitle\tbody\n1\t"Save" fails\tA 5" screen\n') == [(1, '"Save" fails', 'A 5" screen')]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("number,name,text\n1,a,b\n", "no `title` column"),
        ("41\tOPEN\tIt fails\tbug\t2026-01-01\n42\tOPEN\tIt hangs\t\t2026-01-02\n", "row of column names"),
        ("number,title,body,Body\n1,a,b,c\n", "2 columns named `body`"),
        ("id,title,body\n3141592653,a,b\n", "`id` column"),
        ("number,title,body\n", "holds no issues"),
        ("number,title\n1,a\n", "no `body` field"),
        ('[{"number": 1, "title": "a"}]', "no `body` field"),
        ('{"title": "a", "text": "b"}\n{"title": "c", "text": "d"}', "no `body` field"),
    ],
)
def test_an_export_that_cannot_be_triaged_says_why(cli, shop, text, named):
    ran = cli("triage", "-", "--repo-dir", shop, stdin=text.encode())
    assert (ran.code, ran.out) == (2, "")
    assert named in ran.err


def test_titles_alone_serve_a_search_and_a_draft_with_a_note(cli, shop, tmp_path):
    (export := tmp_path / "titles.csv").write_text(table([issue[:2] for issue in ISSUES], HEADER[:2]))
    draft = json.dumps({"title": repos.TITLE}).encode()
    for args in (["locate", export, "--repo-dir", shop], ["similar", "-", "--issues", export]):
        ran = cli(*args, stdin=draft)
        assert ran.code == 0
        assert "titles.csv has no `body` field, so only titles" in ran.err
    assert cli("triage", "-", "--repo-dir", shop, stdin=draft).code == 0
    assert "no `body` field" in cli("backtest", "--issues", export, "--repo-dir", shop).err


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ("2,a, b,c,open,2026-01-01", "this row has 6"),
        ("the second line of a body", "this row has 1"),
        ("1.000,a,b", '"1.000"'),
        ("1.04E+03,a,b", '"1.04E+03"'),
        (",a,b", "issue number"),
        ("2,a,#NAME?", "`body` is #NAME?"),
        ("2,a,b,done", "open or closed"),
        ("2,a,b,open,01/02/2026", "'01/02/2026' can mean more than one day"),
    ],
)
def test_a_doubtful_row_is_reported_by_its_place_in_the_sheet(row, named):
    text = f'number,title,body,state,created_at\n1,a,"b\nc"\n{row}\n'
    first, bad, last = read_rows(text + "3,a,b\n", "acme/shop", ".csv")
    assert first.issue
    assert last.issue
    assert bad.number == 3
    assert named in bad.error


def test_a_file_that_is_cut_short_keeps_the_rows_before():
    first, bad = read_rows('number,title,body\n1,a,b\n2,a,"cut\nsho', "acme/shop")
    assert first.issue
    assert bad.number == 3
    assert "cut short" in bad.error


def test_a_body_may_be_longer_than_the_csv_modules_own_limit():
    assert read(table([(1, "t", "x" * 200_000)])) == [(1, "t", "x" * 200_000)]


@pytest.mark.parametrize("edit", [(b"\n", b"\r"), (b"}\n", b",}\n")], ids=["old line ends", "a stray comma"])
def test_a_slip_in_a_saved_run_is_not_taken_for_an_interruption(cli, shop, tmp_path, edit):
    run, stdin = tmp_path / "run.jsonl", json.dumps(OBJECTS).encode()
    cli("triage", "-", "--repo-dir", shop, "--save", run, stdin=stdin)
    run.write_bytes(edited := run.read_bytes().replace(*edit))
    ran = cli("triage", "-", "--repo-dir", shop, "--save", run, stdin=stdin)
    assert ran.code == 2
    assert "is not valid JSON" in ran.err
    assert run.read_bytes() == edited


cells = st.text(st.sampled_from("ab,;\t\n\"' \\字"), max_size=8).map(str.strip)


@given(st.lists(st.tuples(st.integers(1, 9999), cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_issues_survive_a_table(issues, separator):
    assert read(table(issues, delimiter=separator)) == issues


@given(st.lists(st.sampled_from([*HEADER, "labels", *',;\t\n"[{1 \0']), max_size=25).map("".join))
def test_any_table_gives_issues_or_a_clear_error(text):
    try:
        assert all(row.issue or row.error for row in read_rows(text, "a/b", ".csv"))
    except InputError as error:
        assert str(error).endswith(".")


def test_json_files_that_were_joined_are_read_whole():
    joined = "\ufeff".join(json.dumps({"number": number, "title": "Crash"}) for number in (1, 2))
    assert [row.issue.ref.number for row in read_rows(joined, "acme/shop")] == [1, 2]
