"""The manual's links lead somewhere, its reference is current, and its examples are real."""

import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from caretaker.backlog.saved_run import read_entries
from caretaker.domain.config import parse_config
from caretaker.setup.settings import Settings
from tests.rigs.processes import BASE_ENVIRONMENT, ROOT
from utils import reference

PATTERNS = ("*.md", "docs/**/*.md", "benchmarks/**/*.md", "deploy/*.md", "examples/**/*.md", ".gemini/**/*.md")
PAGES = sorted(page for pattern in PATTERNS for page in ROOT.glob(pattern))
EXAMPLE = ROOT / "examples" / "run.jsonl"


def run(folder, *module_and_arguments, **variables):
    environment = BASE_ENVIRONMENT | variables | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", *module_and_arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def nodes(page, *types):
    tree = SyntaxTreeNode(MarkdownIt().enable("table").parse(page.read_text("utf-8")))
    return [node for node in tree.walk() if node.type in types]


def anchors(page):
    """As GitHub makes them from the headings."""
    for heading in nodes(page, "heading"):
        text = "".join(node.content for node in heading.walk() if node.type in ("text", "code_inline"))
        yield re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")


def broken_links(page):
    for node in nodes(page, "link", "image"):
        address = urlsplit(node.attrs.get("href") or node.attrs["src"])
        target = page.parent / unquote(address.path) if address.path else page
        if address.scheme:
            continue
        if not target.exists() or (address.fragment and unquote(address.fragment) not in anchors(target)):
            yield address.geturl()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# The `--json` [line](a.md)\n\n```sh\n# comment [x](code.md)\n```\n\n"
        "[a](#the---json-line) [b](a.md#comment) [c](gone.md) ![d](gone.png) [e](https://example.com/x.md)\n"
    )
    assert list(broken_links(page)) == ["a.md#comment", "gone.md", "gone.png"]


def test_the_readme_links_to_every_page_of_the_manual():
    linked = {ROOT / urlsplit(node.attrs["href"]).path for node in nodes(ROOT / "README.md", "link")}
    assert set(ROOT.glob("docs/*.md")) <= linked


def test_the_reference_is_current():
    pages = {page.name: page.read_text("utf-8") for page in ROOT.glob("docs/*.md")}
    assert [name for name, text in pages.items() if reference.refreshed(text) != text] == [], "Run `make reference`."
    assert set(re.findall(r"make reference: (\w+)", "".join(pages.values()))) == set(reference.TABLES)
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in pages["settings.md"]] == []


def test_the_example_of_a_config_is_valid():
    (example,) = nodes(ROOT / "docs/config.md", "fence")
    assert parse_config(example.content, "the example").post_plan


def test_the_demo_ignores_what_the_reader_has_set_and_ends_by_offering_the_inbox(tmp_path):
    theirs = {"CARETAKER_ENGINE": "gemini", "CARETAKER_CONFIG": "missing.toml", "CARETAKER_HOME": "theirs"}
    done = run(tmp_path, "utils.demo", **theirs)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Lead: github/Issue.py" in done.stdout
    assert "It resembles #1." in done.stdout
    assert done.stdout.endswith("caretaker review examples/run.jsonl\n")
    assert [path.name for path in tmp_path.iterdir()] == [".demo"]


def test_the_example_run_opens_anywhere_with_no_key(tmp_path):
    # Nothing can be reached through this address, so the run must need no GitHub.
    done = run(tmp_path, "caretaker", "report", EXAMPLE, CARETAKER_HOME="home", GITHUB_SERVER_URL=tmp_path.as_uri())
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "caretaker-report.html").read_text("utf-8")
    assert "becomes two parts of the path" in page
    assert "The pause is deliberate" in page


def test_the_example_run_shows_each_kind_of_work_and_says_what_it_is():
    entries = list(read_entries(EXAMPLE))
    assert {"ok", "duplicate", "needs_info", "intended", "needs_decision"} <= {each.verdict for each in entries}
    assert [(each.ready, bool(each.held)) for each in entries if each.verdict == "ok"] == [(True, False), (False, True)]
    for each in entries:
        assert each.result["run"]["model"] == "example-answered-outside-a-live-service"
        assert each.checksum == each.checksum_now
        assert not any(path.startswith("/") for path in (each.config_from, each.issues_from))


def test_the_readme_quotes_a_plan_and_a_draft_of_the_example_run():
    entries = {entry.issue.ref.number: entry for entry in read_entries(EXAMPLE)}
    readme = " ".join((ROOT / "README.md").read_text("utf-8").replace("\n>", "\n").split())
    plan, draft = entries[1].result["workable_spec"], entries[4].result["draft"]["text"]
    steps = " ".join(f"{number}. {step}" for number, step in enumerate(plan["implementation_plan"]["steps"], 1))
    assert f"**#1 {entries[1].issue.title}** {plan['summary']['root_cause']} {steps}" in readme
    assert f"**#4 {entries[4].issue.title}** {draft.splitlines()[0]}" in readme
