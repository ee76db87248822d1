"""The manual's links lead somewhere, and the README shows what the demo really prints."""

import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from caretaker.domain.config import parse_config
from caretaker.setup.settings import Settings
from tests.rigs.processes import BASE_ENVIRONMENT, ROOT
from utils import reference

PATTERNS = ("*.md", "docs/**/*.md", "benchmarks/**/*.md", "deploy/*.md", "examples/**/*.md", ".gemini/**/*.md")
PAGES = sorted(page for pattern in PATTERNS for page in ROOT.glob(pattern))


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


def test_the_demo_prints_what_the_readme_shows_whatever_the_reader_has_set(tmp_path):
    theirs = {"CARETAKER_ENGINE": "gemini", "CARETAKER_CONFIG": "missing.toml", "CARETAKER_HOME": "theirs"}
    environment = BASE_ENVIRONMENT | theirs | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "utils.demo"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout in [fence.content for fence in nodes(ROOT / "README.md", "fence")]
    assert [path.name for path in tmp_path.iterdir()] == [".demo"]
    assert "remove_from_labels" in (tmp_path / ".demo" / "report.html").read_text("utf-8")
