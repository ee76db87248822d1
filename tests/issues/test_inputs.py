"""An issue gives the same result however it was saved."""

import base64
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caretaker.domain.errors import InputError
from caretaker.domain.issue.github_shapes import NotForUs, read_delivery
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.issue.payload import decode_details, write_payload
from caretaker.domain.text.encoding import encode, to_text
from caretaker.issues.sources import MAX_FILE_BYTES, Remote, read_remote, read_rows
from caretaker.setup.settings import Settings
from tests.rigs import repos
from tests.rigs.github import TOKEN

TITLE, BODY = "[Bug] " + repos.TITLE, repos.BODY + "\n\n購入 ~~~ ???>>>"
PAYLOAD = {"issue_number": 42, "repository": "acme/shop", "title": TITLE, "body": BODY}
REST = {"number": 42, "title": TITLE, "body": BODY, "html_url": "https://github.com/acme/shop/issues/42", "comments": 0}
GH = {
    "number": 42,
    "title": TITLE,
    "body": BODY,
    "url": REST["html_url"],
    "state": "OPEN",
    "author": {"login": "a"},
    "comments": [],
}
TEXT = json.dumps(PAYLOAD, ensure_ascii=False, indent=2)
FORMS = {
    "payload": TEXT.encode(),
    "REST": encode(REST),
    "gh view": encode(GH),
    "gh list": encode([GH]),
    "search": encode({"total_count": 1, "items": [REST, REST | {"pull_request": {}}]}),
    "webhook": encode({"action": "opened", "issue": REST, "repository": {"full_name": "acme/shop"}}),
    "JSON Lines": b"\n\n" + encode(PAYLOAD) + b"\r\n\r\n",
    "BOM": TEXT.encode("utf-8-sig"),
    "PowerShell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without BOM": TEXT.encode("utf-16-be"),
    "CRLF in the body": encode(PAYLOAD | {"body": BODY.replace("\n", "\r\n")}),
    "pasted from a chat": f"```json\n{TEXT}\n```\n".encode(),
    "number from a data frame": encode(PAYLOAD | {"issue_number": 42.0}),
    "quoted number": encode(PAYLOAD | {"issue_number": "42"}),
    "hash number": encode(PAYLOAD | {"issue_number": "#42"}),
    "wrapped base64": base64.encodebytes(TEXT.encode()),
    "unpadded URL-safe base64": base64.urlsafe_b64encode(TEXT.encode()).rstrip(b"="),
    "Markdown": f"# {TITLE}\n\n{BODY}\n".encode(),
    "plain text": f"\r\n{TITLE}\r\n\r\n{BODY}".encode("utf-16"),
    "front matter": f'---\ntitle: "{TITLE}"\nlabels: bug\n---\n{BODY}'.encode(),
    "front matter from a web page": f'---\ntitle:\xa0"{TITLE}"\n---\n{BODY}'.encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_issue(form):
    [row] = read_rows(to_text(FORMS[form]), "acme/shop")
    number = 0 if form.startswith(("Markdown", "plain text", "front matter")) else 42
    assert (row.issue.ref, row.issue.title, row.issue.body) == (IssueRef("acme", "shop", number), TITLE, BODY)


@pytest.mark.parametrize("form", ["payload", "BOM", "PowerShell", "hash number"])
@pytest.mark.parametrize("spell", [base64.encodebytes, lambda data: base64.urlsafe_b64encode(data).rstrip(b"=")])
def test_the_jobs_payload_is_as_forgiving(form, spell):
    assert decode_details(spell(FORMS[form]).decode()).issue == Issue(IssueRef("acme", "shop", 42), TITLE, BODY)


@pytest.mark.parametrize(
    ("source", "remote"),
    [
        ("acme/shop#42", Remote("acme/shop", 42, None)),
        ("https://github.com/acme/shop/issues/42#issuecomment-7", Remote("acme/shop", 42, "https://github.com")),
        ("github.com/acme/shop/issues/42/", Remote("acme/shop", 42, "https://github.com")),
        ("https://git.example.com/acme/shop.js/issues/42?x=1", Remote("acme/shop.js", 42, "https://git.example.com")),
        ("acme/shop", Remote("acme/shop", None, None)),
        ("https://github.com/acme/shop.git", Remote("acme/shop", None, "https://github.com")),
    ],
)
def test_names_on_github(source, remote):
    assert read_remote(source) == remote


def test_a_url_is_fetched_with_its_thread_and_a_token_stays_with_its_own_host(cli, env, github, model, shop):
    issue = github.open(repos.TITLE, repos.BODY)
    issue.say("It began with 1.4.")
    url, tokens = f"{issue.json['html_url']}#issuecomment-1", []
    handle = github.handle
    github.handle = lambda request: (tokens.append(request.headers.get("Authorization")), handle(request))[1]
    assert cli("triage", url, "--repo-dir", shop).code == 0
    assert "It began with 1.4." in model.seen[0].brief
    assert set(tokens) == {f"token {TOKEN}"}

    tokens.clear()
    del env["GITHUB_SERVER_URL"]
    assert cli("triage", url, "--repo-dir", shop).code == 0
    assert set(tokens) == {None}
    assert cli("triage", url.replace("/1#", "/2#"), "--repo-dir", shop).code == 2


def test_the_current_checkout_is_used_if_it_is_that_repository(cli, shop, monkeypatch):
    repos.git(shop, "remote", "add", "origin", "git@github.com:Acme/Shop.git")
    monkeypatch.chdir(shop / "tests")
    for form in ("payload", "Markdown"):
        assert cli("locate", "-", "--json", stdin=FORMS[form]).lines[0]["files"][0]["path"] == "shop/cart.py"


@pytest.mark.parametrize("command", ["triage", "locate"])
def test_a_bad_row_is_reported_by_number_and_stops_nothing(cli, shop, command):
    rows = [
        encode(PAYLOAD),
        b'{"title": "cut sho',
        b"7",
        encode(PAYLOAD | {"issue_number": 4.2}),
        b"[" * 9999,
        encode(GH),
    ]
    done = cli(command, "-", "--repo-dir", shop, "--json", stdin=b"\n".join(rows))
    assert done.code == 2
    assert [line.get("row") for line in done.lines] == [None, 2, 3, 4, 5, None]
    assert "row 4: The issue number" in done.err
    assert "nested more than 64" in done.err


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b"", "It is empty"),
        (b"[]", "holds no issues"),
        (b'{"name": "package"}', "needs a `title`"),
        (b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"),
        (b'{"title": "t", "x": ' + b"[" * 70 + b"]" * 70 + b"}", "nested"),
        (encode({"title": "t", "body": "x" * 600_000}), "the limit is"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_used_says_why(cli, shop, data, named):
    done = cli("triage", "-", "--repo-dir", shop, "--json", stdin=data)
    assert (done.code, done.out) == (2, "")
    assert named in done.err


def test_wrong_paths_and_a_file_past_the_limit(cli, shop, tmp_path):
    (huge := tmp_path / "huge.json").touch()
    os.truncate(huge, MAX_FILE_BYTES + 1)
    cases = {
        "no file": [tmp_path / "gone.json"],
        "Split it": [huge],
        "Give a file": [shop],
        "not a folder": [huge, "--repo-dir", huge],
    }
    for named, args in cases.items():
        done = cli("triage", *args)
        assert done.code == 2
        assert named in done.err


texts = st.text(st.characters(codec="utf-8", exclude_characters="\r\0"))
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=9)
    | st.sampled_from(["acme/shop", "opened", "created"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from([*PAYLOAD, *REST, *GH, "issue", "comment", "labels", "user", "action", "id", "items"]),
            inner,
        )
    ),
)


@given(
    st.lists(st.tuples(texts, texts), min_size=1, max_size=4),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([None, 2]),
    st.booleans(),
)
def test_any_issues_survive_any_layout(issues, encoding, indent, as_array):
    rows = [PAYLOAD | {"title": title, "body": body} for title, body in issues]
    text = "\r\n".join(json.dumps(each, ensure_ascii=False, indent=indent) for each in ([rows] if as_array else rows))
    assert [(row.issue.title, row.issue.body) for row in read_rows(to_text(text.encode(encoding)), "a/b")] == issues


@given(st.binary(max_size=60) | json_values.map(lambda value: json.dumps(value).encode()))
def test_any_bytes_give_issues_or_a_clear_error(data):
    try:
        assert all(row.issue or row.error for row in read_rows(to_text(data), "a/b"))
        assert decode_details(base64.b64encode(data).decode()).issue.ref.number > 0
    except InputError as error:
        assert str(error).endswith(".")


@given(
    st.sampled_from(["issues", "issue_comment"]),
    st.sampled_from(["issue", "comment", "sender", "repository", *REST, "user", "labels"]),
    json_values,
)
def test_any_damaged_delivery_is_read_or_turned_away(event, field, value):
    delivery = {"action": "edited", "issue": REST | {field: value}, "comment": {"id": 1, field: value}, field: value}
    try:
        assert read_delivery(event, delivery).issue.ref.number > 0
    except (InputError, NotForUs) as reason:
        assert str(reason)


@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=5))
def test_the_message_for_any_report_fits_cloud_runs_limit(piece):
    message = write_payload(Issue(IssueRef("a", "b", 1), piece * 256, piece * 40_000), "issues")
    assert 31_000 < len(base64.b64encode(encode(message))) < 32_768


@pytest.mark.parametrize(
    ("server", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com", "https://git.example.com/api/v3"),
    ],
)
def test_either_github_address_gives_the_other(server, api):
    for given_alone in ({"GITHUB_SERVER_URL": server}, {"GITHUB_API_URL": api}):
        settings = Settings.from_environment(**given_alone)
        assert (settings.server_url, settings.api_url, settings.knows_server) == (server, api, True)
    assert not Settings.from_environment(GITHUB_API_URL="https://proxy.example.com").knows_server
