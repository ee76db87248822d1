"""The tools on real files, in each kind of checkout."""

import shutil

import pytest

from caretaker.agent.toolbox import Refused
from caretaker.agent.tools import history, search
from caretaker.agent.tools.files import find_file, list_directory, view_file
from caretaker.agent.tools.history import search_history
from caretaker.agent.tools.search import search_directory
from caretaker.agent.tools.symbols import view_symbol
from caretaker.domain.errors import CaretakerError
from caretaker.repo.checkout import Commit, Folder
from caretaker.search.files.locator import Locator
from tests.rigs import repos
from tests.rigs.references import references

HIDDEN = "hunter2"
PRIVATE = {
    ".env": HIDDEN,
    "deploy/.env.production": HIDDEN,
    "deploy/id_rsa": HIDDEN,
    "deploy/server.pem": HIDDEN,
    "deploy/notes.txt": f"{HIDDEN}\n-----BEGIN RSA PRIVATE KEY-----\n{'A1b2' * 16}\n-----END RSA PRIVATE KEY-----",
    "out/ignored.py": HIDDEN,
    "shop/local.py": HIDDEN,
}
LINKS = ["shop/outside.py", "shop/env.py", "elsewhere/outside.py"]


@pytest.fixture(params=["work tree", "commit", "plain folder"])
def checkout(request, shop, tmp_path):
    outside = repos.write(tmp_path / "outside", {"outside.py": HIDDEN})
    (shop / "shop/outside.py").symlink_to(outside / "outside.py")
    (shop / "shop/env.py").symlink_to("../.env")
    (shop / "elsewhere").symlink_to(outside)
    awkward = {
        "long.txt": "".join(f"line {number}\r\n" for number in range(1, 1001)),
        "wide.txt": "a" * 200_000 + "!",
        "image.png": b"\x89PNG\0\0" + HIDDEN.encode(),
        "huge.log": HIDDEN + "x\n" * 2_100_000,
    }
    repos.commit(
        shop, PRIVATE | awkward | {".gitignore": "out/\n", "shop/.gitignore": "local.py\n"}, HIDDEN[:0] + "More"
    )
    if request.param == "plain folder":
        shutil.rmtree(shop / ".git")
    return Commit(shop, "HEAD") if request.param == "commit" else Folder(shop)


def test_nothing_private_or_outside_is_read_through_any_tool_or_lead(checkout, tmp_path):
    outside = ["../../../outside/outside.py", str(tmp_path / "outside/outside.py"), "shop/../../x", "..\\x", "~/x"]
    paths = [*PRIVATE, *LINKS, *outside, ".git/HEAD", ".git/config", "image.png", "huge.log"]
    for path in paths:
        with pytest.raises(CaretakerError):
            view_file(checkout, path)
    for folder in ("..", ".git", "out", "elsewhere", str(tmp_path)):
        for tool in (list_directory, lambda c, p: find_file(c, "*", p), lambda c, p: search_directory(c, "a", p)):
            with pytest.raises(CaretakerError):
                tool(checkout, folder)
    assert search_directory(checkout, HIDDEN) == "No match."
    assert HIDDEN + "\n" not in view_symbol(checkout, HIDDEN)
    if checkout.commit:
        assert search_history(checkout, HIDDEN) == "No commit matches."
        assert all(HIDDEN not in search_history(checkout, query) for query in ("", "More", checkout.commit))
    assert set(find_file(checkout, "*").split()) & {*PRIVATE, *LINKS} <= {"deploy/notes.txt"}

    text = " ".join([HIDDEN, *(f"@{path}" for path in paths)])
    assert {each.path for each in references(checkout, text)} & {*PRIVATE, *LINKS} <= {"deploy/notes.txt"}
    leads = Locator(checkout, None).locate(HIDDEN, text)
    assert not any(HIDDEN in passage.text for lead in (*leads.files, *leads.tests) for passage in lead.passages)


def test_output_is_capped_and_says_how_to_get_the_rest(checkout):
    first = view_file(checkout, "long.txt")
    assert first.splitlines()[-2:] == ["200| line 200", "[Call again with start_line=201 for more.]"]
    assert view_file(checkout, "./long.txt", 999).splitlines()[1:] == ["999| line 999", "1000| line 1000"]
    assert len(view_file(checkout, "wide.txt")) < 1000
    assert len(search_directory(checkout, "a!")) < 1000
    found = search_directory(checkout, "LINE")
    assert "more matches" in found
    assert "long.txt:50: line 50" in found
    assert "line 51" not in found
    with pytest.raises(Refused, match="lines 1 to 1000"):
        view_file(checkout, "long.txt", 2000)


def test_a_costly_expression_cannot_hang(checkout, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0.2)
    assert "ran out of time" in search_directory(checkout, r"(a|aa)+\1b?$", regex=True, include="wide.txt")
    for query in ("((a{999}){999}){999}", "(unclosed"):
        with pytest.raises(Refused):
            search_directory(checkout, query, regex=True)
    assert find_file(checkout, "*a" * 40 + "b") == "No file matches."


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("cart.py", ["shop/cart.py"]),
        ("*CART*", ["shop/cart.py", "tests/test_cart.py"]),
        ("**/prices.py", ["shop/prices.py"]),
        ("shop/**/*.{py,ts}", ["shop/cart.py", "shop/prices.py"]),
    ],
)
def test_globs(shop, glob, found):
    assert find_file(Folder(shop), glob).split() == found


def test_listing_and_searching(shop):
    checkout = Folder(repos.write(shop, {f"many/{number}.txt": "" for number in range(250)}))
    assert list_directory(checkout, "/").split() == ["many/", "shop/", "tests/"]
    assert "[50 more." in list_directory(checkout, "many/")
    assert (
        search_directory(checkout, r"^def \w+\(total", regex=True) == "shop/prices.py:1: def discount(total, coupon):"
    )
    assert (
        search_directory(checkout, "cart_total(", include="test_*")
        == "tests/test_cart.py:7: assert cart_total([]) == 0"
    )


def test_a_checkouts_git_config_runs_nothing(shop, tmp_path):
    repos.git(shop, "config", "core.fsmonitor", f"touch {tmp_path / 'ran'}")
    assert "shop/cart.py" in Folder(shop).files
    assert not (tmp_path / "ran").exists()


def test_translations_do_not_crowd_out_the_code(shop):
    checkout = Folder(repos.write(shop, {f"locale/{number}.po": 'msgid "cart_total"' for number in range(200)}))
    assert search_directory(checkout, "cart_total").startswith("shop/cart.py:")


def test_search_with_context_without_tests_and_with_a_hint(shop):
    checkout = Folder(shop)
    assert search_directory(checkout, "item.price", context=1).splitlines() == [
        "shop/cart.py:5: in cart_total",
        *(f"{number}| {line}" for number, line in enumerate(repos.SHOP["shop/cart.py"].splitlines(), 1) if number > 3),
    ]
    assert "tests/" in search_directory(checkout, "cart_total")
    assert "tests/" not in search_directory(checkout, "cart_total", tests=False)
    assert all("set `regex`" in search_directory(checkout, query) for query in ("total|coupon", r"def \w+"))


def test_many_matching_files_still_share_the_output(shop):
    checkout = Folder(repos.write(shop, {f"many/{number}.txt": "needle\n" * 30 for number in range(20)}))
    found = search_directory(checkout, "needle")
    assert found.count("many/0.txt:") == 8
    assert found.count(": needle") == 50
    assert "There are more matches" in found


DEFINITIONS = {
    "a.py": (
        "class Till:\n",
        "    @cache\n    def ring(\n        self,\n    ) -> int:\n        one()\n\n        return 1\n",
        "\n    x = 2\n",
    ),
    "a.ts": ("", "export function ring(a: {\n  b: number;\n}): void {\n  if (a) {\n    one();\n  }\n}\n", "two();\n"),
    "a.go": ("", "func (t *Till) ring() error {\nagain:\n\treturn nil\n}\n", "\nvar x = 2\n"),
    "a.c": ("", "static int ring(void)\n{\n#ifdef A\n  one();\n#endif\n  return 1;\n}\n", "int x = 2;\n"),
    "label.c": ("", "int ring(void) {\n  goto end;\nend: /* Both ways. */\n  return 1;\n}\n", "int x = 2;\n"),
    "string.py": ("", 'def ring():\n    text = """\nAt the margin.\n"""\n    return text\n', "x = 2\n"),
    "a.cc": ("template <class T> void one() {}\n", "template <class T>\nvoid ring() {}\n", "int x = 2;\n"),
    "a.rs": ("impl Till {\n", "    #[inline]\n    pub fn ring(&self) {\n        one();\n    }\n", "}\n"),
    "a.rb": ("class Till\n", "  def ring\n    one\n  end\n", "end\n"),
}


@pytest.mark.parametrize("path", DEFINITIONS)
def test_view_symbol_gives_the_whole_definition_and_no_more(tmp_path, path):
    before, definition, after = DEFINITIONS[path]
    checkout = Folder(
        repos.write(tmp_path / "code", {path: before + definition + after, "use.py": "till.ring()\nstring()"})
    )
    code, _, uses = view_symbol(checkout, "ring").partition("## Uses of `ring`\n")
    assert [line.partition("| ")[2] for line in code.splitlines()[1:]] == definition.splitlines()
    assert uses == "use.py:1: till.ring()"


def test_view_symbol_picks_by_owner_and_outlines_a_long_class(tmp_path):
    methods = "".join(f"    def step{number}(self):\n" + "        work()\n" * 9 for number in range(40))
    checkout = Folder(
        repos.write(
            tmp_path / "code", {"a.py": f"class Long:\n{methods}", "b.py": "class Short:\n    def step1(self): ..."}
        )
    )
    assert "a.py" not in view_symbol(checkout, "Short.step1()")
    assert view_symbol(checkout, "step1").count("## ") == 2
    outline = view_symbol(checkout, "Long")
    assert "392|     def step39(self):" in outline
    assert "Use view_file" in outline
    assert len(outline) < 10_000
    assert "No definition" in view_symbol(checkout, "work")
    assert "a.py:3: work()" in view_symbol(checkout, "work")


def test_view_symbol_lists_the_nearest_calls_and_admits_an_unknown_owner(tmp_path):
    files = {f"app/away/{number}.py": "file.write()" for number in range(30)} | {
        "app/io/page.py": "class Page:\n    def write(self): ...\n",
        "app/io/ui.py": "# Now write it.\npage.write()",
        "app/io/test_page.py": "page.write()",
    }
    checkout = Folder(repos.write(tmp_path / "code", files))
    found = view_symbol(checkout, "Page.write")
    assert "## Uses of `write`\napp/io/ui.py:2: page.write()\napp/io/test_page.py:1: page.write()\napp/away/" in found
    assert "None was found" not in found
    assert view_symbol(checkout, "Book.write").startswith("[None was found in `Book`")


def test_view_symbol_keeps_namesakes_and_their_uses_from_crowding_out_the_definition(tmp_path):
    body = "  work()\n" * 150
    files = {f"far/{number}.lua": "timer:start()" for number in range(30)} | {
        "ed/lsp.lua": f"function M.start()\n{body}end\n",
        "ed/lsp/rpc.lua": "function M.start() end\nM.start()",
        "ed/a.lua": "function run()\n  local function start() end\n  start()\nend",
        "ed/b.lua": "-- DO NOT EDIT\nfunction lsp.start() end",
        "plugin/go.lua": "-- Now start.\ned.lsp.start()",
    }
    checkout = Folder(repos.write(tmp_path / "code", files))
    code, _, uses = view_symbol(checkout, "ed.lsp.start").partition("## Uses of `start`\n")
    assert code.startswith("## ed/lsp.lua, lines 1-152\n")
    assert "152| end\n[Also defined at ed/lsp/rpc.lua:1, ed/b.lua:2." in code
    assert uses.startswith("plugin/go.lua:2: ed.lsp.start()\n")
    assert len(uses.splitlines()) == 6
    assert "## ed/a.lua" not in view_symbol(checkout, "start")


@pytest.fixture
def mended(shop):
    cart = repos.SHOP["shop/cart.py"].replace("item.price for", "item.price * item.quantity for")
    return repos.commit(shop, {"shop/cart.py": cart}, "Count every piece\n\nThe basket's total was too low.")


def test_search_history_by_change_message_path_and_id(shop, mended):
    checkout = Folder(shop)
    for found in (search_history(checkout, query) for query in ("ITEM.QUANTITY", "basket's", mended[:8])):
        assert found.startswith(mended[:12])
        assert "Open the shop" not in found
        assert "-    total = sum(item.price for" in found
        assert "+    total = sum(item.price * item.quantity" in found
    assert "Open the shop" in search_history(checkout, "sum(item.price")
    assert mended[:12] not in search_history(checkout, path="shop/prices.py")
    assert search_history(checkout, "item.*quantity") == search_history(checkout, "--output=x") == "No commit matches."


def test_search_history_says_that_keywords_are_read_as_a_phrase(shop, mended):
    assert "one phrase" in search_history(Folder(shop), "basket total low")
    assert "one phrase" not in search_history(Folder(shop), "was too low")


def test_search_history_follows_renames_and_takes_paths_that_are_gone(shop, mended):
    repos.git(shop, "mv", "shop/cart.py", "shop/basket.py")
    repos.git(shop, "rm", "shop/prices.py")
    moved, checkout = repos.commit(shop, {}, "Move things"), Folder(shop)
    for path in ("shop/basket.py", "shop/cart.py", "."):
        found = search_history(checkout, "item.quantity", path)
        assert found.startswith(mended[:12])
        assert "shop/cart.py (now shop/basket.py)" in found
    assert "(renamed from shop/cart.py)" in search_history(checkout, moved)
    assert search_history(checkout, path="shop/prices.py").endswith("[shop/prices.py is gone.]")
    for path in ("shop/never.py", ".env"):
        with pytest.raises(Refused, match="in no commit"):
            search_history(checkout, path=path)


def test_a_commits_view_puts_code_first_and_marks_what_it_leaves_out(shop):
    translations = {f"po/{number}.po": "msgid" for number in range(20)}
    sha = repos.commit(shop, translations | {"shop/tax.py": "RATE = 7\n"}, "Add tax\n\n" + "Because.\n" * 22)
    found = search_history(Folder(shop), sha)
    assert "+RATE = 7" in found
    assert "msgid" not in found
    assert "[20 other files not shown" in found
    assert "[2 more lines of the message]" in found
    assert "+msgid" in search_history(Folder(shop), sha, "po/7.po")


def test_search_history_says_who_last_changed_a_line_and_why(shop, mended):
    repos.commit(shop, {"shop/cart.py": "# Cart\n" + (shop / "shop/cart.py").read_text()})
    found = search_history(Folder(shop), path="shop/cart.py", line=6)
    assert found.startswith(f"Last changed by {repos.git(shop, 'log', '-1', '--format=%an')} in:\n{mended[:12]}")
    assert "total was too low" in found
    assert "-    total = sum(item.price for" in found
    with pytest.raises(Refused, match="lines 1 to 7"):
        search_history(Folder(shop), path="shop/cart.py", line=8)


def test_history_stops_at_the_checkouts_commit_and_says_what_it_cannot_see(shop, mended, tmp_path, monkeypatch):
    earlier = Commit(shop, "HEAD~")
    assert search_history(earlier, "quantity") == "No commit matches."
    assert search_history(earlier, mended) == search_history(earlier, "0123abc")
    assert "No commit of this history has that id" in search_history(earlier, mended)

    repos.git(tmp_path, "clone", "--quiet", "--depth=1", shop.as_uri(), "shallow")
    found = search_history(Folder(tmp_path / "shallow"), "discount")
    assert "No commit matches." in found
    assert "shallow" in found
    monkeypatch.setattr(history, "HISTORY_SECONDS", 0)
    assert "stopped short" in search_history(Folder(shop), "quantity")
    shutil.rmtree(shop / ".git")
    with pytest.raises(Refused, match="no git history"):
        search_history(Folder(shop), "quantity")


def test_history_hides_what_was_private_then_or_is_gone_now(shop, tmp_path):
    key = f"-----BEGIN RSA PRIVATE KEY-----\n{'A1b2' * 16}\n-----END RSA PRIVATE KEY-----\n{HIDDEN}\n"
    repos.commit(shop, {"notes.txt": key, "local.py": HIDDEN, ".gitattributes": "*.py diff=spy"})
    (shop / "local.py").unlink()
    repos.commit(shop, {"notes.txt": "Clean now.\n"})
    repos.git(shop, "config", "diff.spy.textconv", f"touch {tmp_path / 'ran'}; cat")
    assert search_history(Folder(shop), HIDDEN) == "No commit matches."
    assert "A1b2" not in search_history(Folder(shop), path="notes.txt")
    assert "coupon" in search_history(Folder(shop), "coupon")
    assert not (tmp_path / "ran").exists()
