"""`caretaker mcp`, driven by the SDK's client, and the Python API's `locate` and `brief`."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import caretaker
from caretaker.domain.config import CONFIG_PATH
from caretaker.mcp.workbench import Workbench
from caretaker.search.files.locator import Locator
from caretaker.setup.settings import Settings
from tests.rigs import repos
from tests.rigs.processes import ROOT, eventually
from tests.rigs.repos import BODY, TITLE

TEXT = f"{TITLE}\n\n{BODY}"
ZEBRA = "`feed_zebra` raises KeyError\n\nCalling `feed_zebra` crashes."


@contextmanager
def editor(folder, *options):
    """Gives the tools, and a function that calls one."""
    command = str(Path(sys.executable).with_name("caretaker"))
    server = StdioServerParameters(
        command=command, args=["mcp", *options], cwd=folder, env={**os.environ, "PYTHONPATH": str(ROOT)}
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield portal.call(client.list_tools).tools, lambda name, **given: portal.call(client.call_tool, name, given)


def paths(located):
    return [file["path"] for file in located["files"]]


def test_the_installed_command_serves_its_tools_over_stdio(shop, github, model, cli, tmp_path):
    repos.git(shop, "remote", "add", "origin", "https://github.com/acme/shop.git")
    github.open(TITLE, BODY)
    github.open(f"{TITLE} again", BODY)
    with editor(shop / "tests") as (tools, call):
        assert {tool.name for tool in tools} == {"locate", "similar", "fixed", "triage", "brief"}
        assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
        for name in ("locate", "similar", "fixed", "brief"):
            result, place = call(name, issue="acme/shop#2"), ["--repo-dir", shop] * (name != "similar")
            assert [result.structured_content] == cli(name, "acme/shop#2", *place, "--json").lines
            assert json.loads(result.content[0].text) == result.structured_content
        triaged = call("triage", issue=TEXT).structured_content
        assert triaged["workable_spec"]
        assert triaged["actions"]

        repos.write(shop, {"shop/zoo.py": "def feed_zebra():\n    pass\n"})
        assert paths(call("locate", issue=ZEBRA, top=1).structured_content) == ["shop/zoo.py"]
        for issue, cure in (("", "Give an issue's URL"), ("acme/shop#99", "acme/shop#99")):
            refused = call("triage", issue=issue)
            assert refused.is_error
            assert cure in refused.content[0].text
    assert github.writes == []
    assert repos.git(shop, "status", "--short") == "?? shop/zoo.py"
    assert {path.name for path in (tmp_path / "home").iterdir()} <= {"index", "issues"}


def test_remarks_reach_a_client_that_reads_only_the_structured_result(shop):
    repos.git(shop, "remote", "add", "origin", "https://github.com/acme/shop.git")
    elsewhere = json.dumps({"repository": "acme/other", "number": 1, "title": TITLE, "body": BODY})
    with editor(shop, "--repo-dir", ".") as (_, call):
        for name in ("locate", "brief"):
            assert "is a clone of acme/shop" in call(name, issue=elsewhere).structured_content["remarks"][-1]


def test_a_python_callers_events_hold_no_secret(shop, model, env):
    key, events = env["GEMINI_API_KEY"], []
    issue = {"repository": "acme/shop", "issue_number": 7, "title": TITLE, "body": f"{BODY} It logs {key}."}
    caretaker.triage_issue(issue, shop, on_event=events.append)
    assert "It logs [redacted]." in repr(events)
    assert key not in repr(events)


def test_without_the_extra_the_error_names_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    ran = cli("mcp")
    assert ran.code == 2
    assert "[mcp]" in ran.err


@pytest.fixture
def ask(shop, github):
    workbench = Workbench(Settings.from_environment(), shop)
    return lambda issue: paths(workbench.locate(issue, 3, print))


def test_the_index_is_loaded_again_only_after_a_change(ask, shop, monkeypatch):
    loads, load = [], Locator.__init__
    monkeypatch.setattr(Locator, "__init__", lambda *given: loads.append(1) or load(*given))

    def is_warm():
        before = len(loads)
        return ask(TEXT) and len(loads) == before

    def after(files):
        eventually(is_warm)
        repos.write(shop, files)
        return ask(ZEBRA)

    assert after({"shop/prices.py": "def feed_zebra():\n    pass\n"})[0] == "shop/prices.py"
    assert "shop/prices.py" not in after({"shop/prices.py": "def milk_camel():\n    pass\n"})
    (shop / "empty").mkdir()
    assert after({"empty/zoo.py": "def feed_zebra():\n    pass\n"})[0] == "empty/zoo.py"
    assert "empty/zoo.py" not in after({CONFIG_PATH: 'exclude = ["empty/"]'})
    (shop / CONFIG_PATH).unlink()
    assert ask(ZEBRA)[0] == "empty/zoo.py"
    assert "empty/zoo.py" not in after({".git/info/exclude": "empty/"})

    eventually(is_warm)
    repos.git(shop, "commit", "--allow-empty", "--message", "Only HEAD moves")
    assert not is_warm()
    eventually(is_warm)
    (shop / "shop/cart.py").rename(shop.parent / "cart.py")
    assert "shop/cart.py" not in ask(TEXT)
    eventually(lambda: ask(TEXT) == ask(TEXT))
    (shop.parent / "cart.py").rename(shop / "shop/cart.py")
    assert ask(TEXT)[0] == "shop/cart.py"


@pytest.mark.parametrize("name", ["issue.md", "-", "acme/shop", "{folder}/issue.md"])
def test_an_issue_is_never_a_files_name(ask, tmp_path, monkeypatch, name):
    monkeypatch.chdir(repos.write(tmp_path, {"issue.md": TEXT, "-": TEXT, "acme/shop": TEXT}))
    workbench = Workbench(Settings.from_environment(CARETAKER_ENGINE="offline"), tmp_path / "repos/acme/shop")
    assert "quantity" not in json.dumps(workbench.triage(name.format(folder=tmp_path), print))


def test_a_name_on_github_beats_a_file_of_that_name(ask, github, tmp_path, monkeypatch):
    monkeypatch.chdir(repos.write(tmp_path, {"acme/shop#1": "`discount` is wrong"}))
    github.open(TITLE, BODY)
    assert ask("acme/shop#1") == ask(f"{github.url}/acme/shop/issues/1#top") == ask(TEXT)


@pytest.mark.parametrize(
    "text", ['{"error": "cart_total failed"}', '{"a": 1} is what cart_total gives', json.dumps({"title": TITLE})]
)
def test_text_may_look_like_json(ask, text):
    assert ask(text)[0] == "shop/cart.py"


@pytest.mark.parametrize(
    ("issue", "cure"),
    [
        ("#42", "Write owner/repo#42"),
        ("{url}/acme/shop/pull/1", "not the address of an issue"),
        ("{other}/acme/shop/issues/1", "set GITHUB_SERVER_URL"),
        ("x" * 600_000, "Shorten it"),
    ],
    ids=["number", "pull request", "other host", "huge"],
)
def test_a_refusal_names_its_cure(github, model, ask, issue, cure):
    with pytest.raises(caretaker.CaretakerError, match=cure):
        ask(issue.format(url=github.url, other=model.url))


def test_a_folder_that_nobody_chose_is_not_indexed(tmp_path, monkeypatch):
    monkeypatch.chdir(repos.write(tmp_path, repos.SHOP))
    with pytest.raises(caretaker.CaretakerError, match="--repo-dir"):
        Workbench(Settings.from_environment(), None).locate(TEXT, 3, print)
    assert paths(caretaker.locate(TEXT, "."))[0] == "shop/cart.py"


def test_the_python_api(shop, cli):
    issue = {"repository": "acme/shop", "issue_number": 7, "title": TITLE, "body": BODY}
    printed = cli("locate", "-", "--repo-dir", shop, "--top", 2, "--json", stdin=TEXT.encode()).lines
    assert [caretaker.locate(TEXT, str(shop), top=2)] == printed
    assert caretaker.locate(issue, shop, top=2) == printed[0] | {"issue": "acme/shop#7"}
    task = caretaker.brief(issue, shop, engine="offline")
    assert "acme/shop/issues/7" in task
    assert "shop/cart.py" in task
    with pytest.raises(caretaker.CaretakerError, match="no plan"):
        caretaker.brief("hi", shop, engine="offline")


def test_the_function_locate_outlives_the_import_of_its_namesake():
    program = "import caretaker; from caretaker.search.files.leads import Leads; assert callable(caretaker.locate)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
