import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretaker.repo.checkout import Folder
from caretaker.search.files.leads import FRAME, INNERMOST, LINKED, Reference
from caretaker.search.files.traces import frames, unbox
from tests.rigs.references import references

FILES = {
    "src/shop/cart.py": "",
    "src/shop/core/base.py": "",
    "src/shop/json/decoder.py": "",
    "packages/cli/package.json": '{"name": "@acme/cli"}',
    "packages/cli/src/index.ts": "",
    "packages/cli/src/ui/App.tsx": "",
    "packages/core/package.json": '{"name": "@acme/core"}',
    "packages/core/src/index.ts": "",
    "packages/core/src/tools/edit.ts": "",
    "go.mod": "module example.com/acme/router\n",
    "tree.go": "",
    "crates/printer/Cargo.toml": '[package]\nname = "acme-printer"\n',
    "crates/printer/src/util.rs": "",
    "lib/src/main/java/com/acme/Parser.java": "",
    "src/execute.c": "",
    ".github/workflows/ci.yml": "",
    "Dockerfile": "",
}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = tmp_path_factory.mktemp("references")
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return Folder(root)


CART, EDIT = "src/shop/cart.py", "packages/core/src/tools/edit.ts"
UTIL, PARSER = "crates/printer/src/util.rs", "lib/src/main/java/com/acme/Parser.java"


@pytest.mark.parametrize(
    ("text", "path", "line"),
    [
        ('File "/v/lib/python3.12/site-packages/shop/cart.py", line 7, in add', CART, 7),
        ('File "C:\\Program Files\\Py\\Lib\\site-packages\\shop\\cart.py", line 7, in add', CART, 7),
        ("src/shop/cart.py:7: in add", CART, 7),
        ("File ~/work/src/shop/cart.py:7, in Cart.add(self)", CART, 7),
        ("~/v/site-packages/shop/cart.py in add(self)", CART, None),
        ("│ /home/a/src/shop/cart.py:7 in add      │", CART, 7),
        ("    at Edit.run (/home/a/acme/packages/core/src/tools/edit.ts:12:5)", EDIT, 12),
        ("at async run (file:///usr/lib/node_modules/@acme/core/dist/src/tools/edit.js:90:5)", EDIT, None),
        ("at run (C:\\Users\\A B\\node_modules\\@acme\\core\\dist\\tools\\edit.js:90:5)", EDIT, None),
        ("at /x/node_modules/@acme/cli/node_modules/@acme/core/dist/tools/edit.js:9:5", EDIT, None),
        ("at main (/x/node_modules/@acme/cli/dist/index.js:9:5)", "packages/cli/src/index.ts", None),
        ("App@http://localhost:3000/src/ui/App.tsx?t=17:12:3", "packages/cli/src/ui/App.tsx", 12),
        ("│ at run (/x/node_modules/@acme/core/di │\n│ st/tools/edit.js:90:5)                │", EDIT, None),
        ("\x1b[31mat run (packages/core/src/tools/edit.ts:12:5)\x1b[0m", EDIT, 12),
        (
            "router.(*node).get(0xc0)\n\t/go/pkg/mod/example.com/acme/router@v1.2.0/tree.go:44 +0x1d",
            "tree.go",
            44,
        ),
        ("thread 'main' panicked at crates/printer/src/util.rs:31:9:", UTIL, 31),
        (
            "  3: printer::trim\n     at /c/registry/src/index-6f/acme-printer-0.1.6/src/util.rs:31:9",
            UTIL,
            31,
        ),
        ("\tat app//com.acme.Parser$Inner.read(Parser.java:88)", PARSER, 88),
        ("#0  0x000055 in jq_next (jq=0x55) at src/execute.c:401", "src/execute.c", 401),
        ("    #1 0x4f2 in jq_next /tmp/jq/src/execute.c:401:7", "src/execute.c", 401),
        ("==1==    at 0x4C2: jq_next (execute.c:401)", "src/execute.c", 401),
    ],
)
def test_a_frame_is_found_however_it_was_pasted(checkout, text, path, line):
    assert [found[:3] for found in references(checkout, f"It crashes:\n{text}\nPlease help")] == [
        (path, line, INNERMOST)
    ]


@pytest.mark.parametrize(
    "text",
    [
        'File "/v/site-packages/other/core/base.py", line 7, in run',
        'File "/usr/lib/python3.12/json/decoder.py", line 7, in decode',
        "at run (/x/node_modules/other/dist/tools/edit.js:90:5)",
        "\t/go/pkg/mod/example.com/other@v1.0.0/tree.go:44 +0x1d",
        "\tat org.other.Parser.read(Parser.java:88)",
        "index.ts is one of several",
        "write to me@packages, or see https://example.com/tree.go",
        "@../outside and /etc/passwd",
    ],
)
def test_another_projects_file_or_an_ambiguous_name_is_no_reference(checkout, text):
    assert references(checkout, text) == []


def test_the_frame_nearest_the_failure_comes_first_in_either_order(checkout):
    python = 'File "src/shop/core/base.py", line 1, in a\nFile "src/shop/cart.py", line 2, in b'
    node = f"at b ({EDIT}:2:1)\nat a (packages/cli/src/index.ts:1:1)"
    assert references(checkout, python) == [
        Reference(CART, 2, INNERMOST, "b"),
        Reference("src/shop/core/base.py", 1, FRAME, "a"),
    ]
    assert [found.path for found in references(checkout, node)] == [EDIT, "packages/cli/src/index.ts"]


def test_our_file_can_be_named_beside_a_librarys_frame_of_the_same_name(checkout):
    text = f'See {CART}\nFile "/v/site-packages/other/cart.py", line 7, in run'
    assert [found.path for found in references(checkout, text)] == [CART]


def test_a_permalink_gives_its_line_even_on_a_branch_with_a_slash(checkout):
    text = "See (https://github.com/acme/shop/blob/fix/total/src/shop/cart.py?plain=1#L40-L44)."
    assert references(checkout, text) == [Reference(CART, 40, LINKED)]


def test_paths_names_and_mentions(checkout):
    text = "@packages/core/ and @src/shop/cart.py, `edit.ts:9`, the Dockerfile and .github/workflows/ci.yml."
    assert [(found.path, found.line) for found in references(checkout, text)] == [
        ("packages/core", None),
        (CART, None),
        (EDIT, 9),
        ("Dockerfile", None),
        (".github/workflows/ci.yml", None),
    ]


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("at async Session.sendMessage [as send] (/b/cli.js:1:2)", "sendMessage"),
        ("at new Parser (/b/cli.js:1:2)", "Parser"),
        ("main.(*Server).handle.func1(0x1)\n\t/a/s.go:3 +0x1", "handle"),
        ("1: acme::run::{{closure}}\n at ./src/lib.rs:3:1", "run"),
        ("at a.B.lambda$read$0(B.java:3)", "read"),
    ],
)
def test_a_frame_names_its_bare_function(text, function):
    assert [frame.function for frame in frames(unbox(text))] == [function]


PIECES = [*FILES, "at ", "(", ")", ":", "0", "12", "\n", " ", "│", "@", "\\", "/", "..", 'File "', '", line ']
PIECES += ["https://github.com/a/b/blob/main/", "#L", "node_modules/", "site-packages/", "\ud800"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join))
def test_whatever_the_text_every_reference_exists_once(checkout, text):
    found = references(checkout, text)
    assert len({reference.path for reference in found}) == len(found)
    for reference in found:
        assert reference.path in checkout.files or reference.path in checkout.folders - {""}
        assert reference.line is None or reference.line >= 1
