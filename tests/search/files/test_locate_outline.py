import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretaker.search.files.index.outline import definitions, enclosing_lines
from caretaker.search.files.index.sections import SECTION_LINES, sections
from caretaker.search.files.index.terms import name_term, terms

SOURCES = {
    "a.py": ("LIMIT = 3\nclass Cart:\n    async def add(self):\n        total = 1\n", "LIMIT Cart add"),
    "a.tsx": (
        "export const App = () => {\n  const onKey = useCallback(() => {\n    if (x) {\n      run(a);\n"
        "export default class Store {\n  private async load(\n  save(a: A): void {\ninterface Props {\n",
        "App onKey Store load save Props",
    ),
    "a.js": ("function* walk(a) {\nNode.prototype.add = function () {\ndescribe('a', () => {\n", "walk add"),
    "a.go": ("type node struct {\nfunc (n *node) get(a int) {\nfunc New() {\n", "node get New"),
    "a.rs": ("pub(crate) struct Printer {\nimpl Printer {\n    pub async fn write(&self) {\n", "Printer Printer write"),
    "A.java": (
        "public final class Gson {\n  public <T> List<T> read(String a) {\n    return parse(a,\n    int b = f(a);\n",
        "Gson read",
    ),
    "a.c": ("#define MAX 3\nint declared(void);\nstatic jv *next(int a) {\nint\nmain(void)\n{\n", "MAX next main"),
    "a.rb": ("module Shop\n  def self.total(a)\n    # def old\n", "Shop total"),
    "a.ex": ("defmodule Shop.Cart do\n  defp total(a) do\n", "Cart total"),
    "a.lua": ("local function add(a)\nfunction M.cart:total(a)\nM.save = function()\n", "add total save"),
    "a.cc": ("template <typename T> struct box {\nCart::Cart(int a) {\nstruct node *next(int a) {\n", "box Cart next"),
    "a.md": ("def not_code():\n", ""),
}


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_are_found_and_calls_are_not(path):
    text, names = SOURCES[path]
    assert [definition.name for definition in definitions(path, text)] == names.split()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def a(\n    b,\n):\n    c()\n\n    d()"),
        ("a.ts", "function a(\n  b,\n) {\n  c();\n}"),
        ("a.c", "int a(int b)\n{\n#if X\n  c();\n#endif\nout:\n  d();\n}"),
        ("a.rb", "def a\n  c()\nrescue\n  d\nend"),
    ],
)
def test_a_function_runs_from_its_first_line_to_its_last(path, text):
    lines = f"before()\n{text}\n\nafter()".split("\n")
    inside = next(at for at, line in enumerate(lines) if "c()" in line)
    assert enclosing_lines(path, lines, inside) == range(1, len(lines) - 2)


def test_a_section_takes_the_comment_above_it_and_knows_its_class():
    text = "class Cart:\n    size = 1\n    # Adds.\n    @traced\n    def add(self): ..."
    assert [(each.start, each.names) for each in sections("a.py", text, text.split("\n"))] == [
        (0, ("Cart",)),
        (2, ("add", "Cart.add")),
    ]


LINES = [line for text, _ in SOURCES.values() for line in text.split("\n")] + ["// a", "@a", "\n" * 70]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from(list(SOURCES)), st.lists(st.sampled_from(LINES) | st.text(max_size=9)).map("\n".join))
def test_sections_cover_every_line_once(path, text):
    lines = text.split("\n")
    found = list(sections(path, text, lines))
    assert [line for each in found for line in range(each.start, each.end)] == list(range(len(lines)))
    assert all(0 < each.end - each.start <= SECTION_LINES for each in found)


def test_spellings_of_one_name_share_their_terms():
    assert terms(b"parse_args") == terms(b"parseArgs") == terms(b"PARSE_ARGS") != terms(b"parse")
    names = ("a/fooBar.ts", "foo-bar/index.js", "test_foo_bar.py", "FooBarTest.java", "foo_bar_test.go")
    assert {name_term(name) for name in names} == {terms(b"foobar")[0]}
