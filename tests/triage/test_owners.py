"""Who should look: CODEOWNERS and blame, in real repositories."""

from functools import partial
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from caretaker.repo.blame import Blame
from caretaker.repo.checkout import Commit, Folder, open_checkout
from caretaker.repo.codeowners import codeowners_of
from caretaker.repo.commit_graph import WORTHWHILE_ISSUES
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.processes import eventually
from tests.rigs.repos import commit, git

CART = "shop/cart.py"
RULES = r"""# Who owns what
*            @everyone
*.js         @js @acme/web-team  # and not @nobody
/build/logs/ @logs
docs/*       @docs
apps/        @apps
/apps/free
**/tmp       @tmp
/lib/**/gen  @gen
/deep/**     @deep
my\ file.txt @spaces
/\[id\]/     @route
mail.txt     ann@example.com
!*.py        @negated
*.[ch]       @range
*.rs         @rust not-an-owner
"""


def change(folder, author, files, address="someone@example.com"):
    commit(folder, files)
    git(folder, "commit", "--quiet", "--amend", "--no-edit", f"--author={author} <{address}>")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def poem(tmp_path):
    change(folder := tmp_path / "poem", "Ann", {"a.txt": "one\ntwo\nthree\n"})
    change(folder, "Bo Talbot", {"a.txt": "one\nTWO\nTHREE\n"}, "bo@example.com")
    return folder


@pytest.mark.parametrize(
    "saved",
    [RULES, "\ufeff" + RULES.replace("\n", "\r\n"), "\ufeff" + RULES.partition("\n")[2]],
    ids=["plain", "windows", "bom before a rule"],
)
def test_the_last_valid_line_that_matches_wins(tmp_path, saved):
    checkout = Folder(repos.write(tmp_path, {"CODEOWNERS": saved}))
    expected = {
        "src/a.js": ["js", "acme/web-team"],
        "build/logs/x/a": ["logs"],
        "docs/a.md": ["docs"],
        "src/apps/x/a.js": ["apps"],
        "a/tmp/b": ["tmp"],
        "lib/gen/a": ["gen"],
        "lib/a/b/gen/c": ["gen"],
        "deep/a/b": ["deep"],
        "x/my file.txt": ["spaces"],
        "[id]/page": ["route"],
        "apps/free/a.js": [],
        "mail.txt": [],
    }
    others = ["docs/sub/a.md", "x/docs/a.md", "x/build/logs/a", "apps", "deep", "a.JS", "a.py", "a.c", "a.rs"]
    expected |= {path: ["everyone"] for path in others}
    assert {path: codeowners_of(checkout, [path]) for path in expected} == expected


def test_only_the_first_file_counts_and_an_owner_is_named_once(tmp_path):
    assert codeowners_of(Folder(tmp_path), ["a"]) == []
    for place, text, owners in [
        ("docs/CODEOWNERS", "* @docs", ["docs"]),
        ("CODEOWNERS", "a @Ann\nb @ann @bo", ["Ann", "bo"]),
        (".github/CODEOWNERS", "", []),
    ]:
        assert codeowners_of(Folder(repos.write(tmp_path, {place: text})), ["a", "b"]) == owners


def test_blame_is_of_the_checkouts_commit_with_the_most_lines_first(poem):
    assert Blame(Folder(poem)).names({"a.txt": [1, 2, 3, 99], "gone.txt": [1]}) == ["Bo Talbot", "Ann"]
    assert Blame(Commit(poem, "HEAD~")).names({"a.txt": [2]}) == ["Ann"]


@pytest.mark.parametrize("kind", ["clone", "bare", "worktree", "borrowing"])
def test_a_long_run_gets_the_same_names_from_a_graph_outside_the_repository(poem, tmp_path, kind):
    made = {"clone": ["clone", poem], "bare": ["clone", "--bare", poem], "borrowing": ["clone", "--shared", poem]}
    git(poem, *made.get(kind, ["worktree", "add", "--detach"]), "--quiet", folder := tmp_path / "a: copy")
    before, checkout = sorted(tmp_path.rglob("*")), open_checkout(folder)
    blame = Blame(checkout)
    for _ in range(WORTHWHILE_ISSUES):
        assert not checkout.graph.variables
        checkout.graph.count_issue()
    written = Path(eventually(partial(getattr, checkout.graph, "variables"))["GIT_OBJECT_DIRECTORY"])
    assert blame.names({"a.txt": [1, 2, 3]}) == ["Bo Talbot", "Ann"]
    assert (written / "info" / "commit-graph").is_file()
    assert sorted(tmp_path.rglob("*")) == before
    del blame, checkout
    assert not written.exists()


def test_the_edge_of_a_shallow_clone_wrote_nothing(poem, tmp_path):
    change(poem, "Cy", {"a.txt": "one\nTWO\n3\n"})
    git(tmp_path, "clone", "--quiet", "--bare", "--depth=2", poem.as_uri(), clone := tmp_path / "clone")
    git(clone, "config", "blame.showRoot", "true")
    assert Blame(Commit(clone, "HEAD")).names({"a.txt": [1, 2, 3]}) == ["Cy"]


def test_the_mailmap_and_the_ignored_commits_count_in_a_bare_clone(poem, tmp_path):
    tidy = change(poem, "Tidier", {"a.txt": "one\n  TWO\nTHREE\n"})
    ignored = f"\ufeff{tidy} # spaces\r\nnonsense\r\n{'1' * 40}\r\n"
    commit(poem, {".mailmap": "Bo Real <bo@example.com>\n", ".git-blame-ignore-revs": ignored})
    git(tmp_path, "clone", "--quiet", "--bare", poem, clone := tmp_path / "clone")
    git(clone, "config", "blame.ignoreRevsFile", "missing")
    assert Blame(Commit(clone, "HEAD")).names({"a.txt": [2]}) == ["Bo Real"]


@pytest.mark.parametrize(
    ("author", "address", "names"),
    [
        ("dependabot[bot]", "a@example.com", []),
        ("Updater", "1+updater[bot]@users.noreply.github.com", []),
        ("Release Bot", "a@example.com", []),
        ("cy@example.com", "cy@example.com", []),
        ("Cy (cy@example.com)", "cy@example.com", ["Cy"]),
        ("@cy", "cy@example.com", ["cy"]),
        ("Zoë \u202e王", "z@example.com", ["Zoë 王"]),
    ],
)
def test_no_bots_and_no_addresses(poem, author, address, names):
    change(poem, author, {"a.txt": "\ufeffnew\r\n"}, address)
    assert Blame(Folder(poem)).names({"a.txt": [1]}) == names


def test_what_cannot_be_blamed_names_nobody(poem, tmp_path, env):
    repos.write(poem, {"a.txt": "one\nuncommitted\nTWO\nTHREE\n", "new.txt": "new\n"})
    checkout = Folder(poem)
    assert Blame(checkout).names({"new.txt": [1], "a.txt": [1, 2, 3]}) == ["Ann"]
    assert Blame(checkout).names({"a.txt": [1]}, seconds=0) == []
    assert Blame(Folder(repos.write(tmp_path / "plain", {"a.txt": "one\n"}))).names({"a.txt": [1]}) == []
    env["PATH"] = ""
    assert Blame(checkout).names({"a.txt": [1]}) == []


def own(shop, author, config=""):
    files = {CART: repos.SHOP[CART].replace("\n", " \n"), "CODEOWNERS": "/shop/ @ann @acme/till\n"}
    change(shop, author, files | {".github/caretaker.toml": f"post_plan = true\n{config}"})


def test_a_dry_run_and_its_report_name_them(cli, shop, model, tmp_path):
    own(shop, "Bo &amp; [b]Cy")
    command = ["triage", "-", "--repo-dir", shop, "--save", tmp_path / "run.jsonl"]
    issue = f"{repos.TITLE}\n{repos.BODY}".encode()
    shown = cli(*command, stdin=issue).out
    assert "Code owners: ann, acme/till" in shown
    assert "quoted lines: Bo &amp; [b]Cy" in shown
    assert cli("report", tmp_path / "run.jsonl", "-o", tmp_path / "report.html").code == 0
    page = (tmp_path / "report.html").read_text()
    assert "<bdi>acme/till</bdi>" in page
    assert "<bdi>Bo &amp;amp; [b]Cy</bdi>" in page


@one_store
@pytest.mark.parametrize("mention", [False, True])
def test_the_plan_comment_mentions_only_code_owners_and_only_if_asked(world, shop, mention):
    own(shop, "@bo ` #1 *x* www.example.com y", f"mention_owners = {str(mention).lower()}")
    issue = world.open()
    assert world.run(issue)
    record = world.record(issue).caretaker
    assert record.result["owners"]["codeowners"] == ["ann", "acme/till"]
    section = "".join(action.comment for action in record.actions).partition("**Who should look**")[2]
    tokens = [token for block in MarkdownIt().parse(section) for token in block.children or []]
    code = [token.content for token in tokens if token.type == "code_inline"]
    assert code == [*["ann", "acme/till"] * (not mention), "bo ' #1 *x* www.example.com y"]
    assert ("@ann, @acme/till" in section, section.count("@")) == (mention, 2 * mention)
