import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caretaker.search.files.index.outline import parse
from caretaker.search.files.index.sections import SECTION_LINES, sections
from caretaker.search.files.index.terms import name_term, terms

SOURCES = {
    "a.py": ("LIMIT = 3\nclass Cart:\n    async def add(self):\n        total = 1\n", "LIMIT Cart Cart.add"),
    "a.pyx": ("cdef class Tree:\n    cdef inline int grow(self) nogil:\n        return 1\n", "Tree Tree.grow"),
    "a.tsx": (
        "export const App = () => {\n  const onKey = useCallback(() => { run(<A />); });\n};\n"
        "export default class Store {\n  private async load() {}\n  save = (a: A) => {};\n}\ninterface Props {}\n",
        "App App.onKey Store Store.load Store.save Props",
    ),
    "a.js": ("function* walk(a) {}\nNode.prototype.add = function () {};\ndescribe('a', () => {});\n", "walk add"),
    "a.vue": ("<template><p>a {{ b }}</p></template>\n<script setup>\nfunction save() {}\n</script>\n", "save"),
    "a.go": ("type node struct {}\nfunc (n *node) get(a int) {}\nfunc New() {}\n", "node get New"),
    "a.rs": ("struct Out;\ncfg_io! {\nimpl<W> Out<W> {\n    pub async fn write(&self) {}\n}\n}\n", "Out Out Out.write"),
    "A.java": ("final class Gson {\n  public <T> List<T> read(String a) { return parse(a); }\n}\n", "Gson Gson.read"),
    "a.c": ("#define MAX 3\nint declared(void);\nstatic jv *next(int a) {}\nint\nmain(void)\n{}\n", "MAX next main"),
    "a.cc": ("Cart::Cart(int a) {}\nstruct node *next(int a) {}\n", "Cart next"),
    "a.h": ("LIB_BEGIN\ntemplate <typename T> class LIB_API Box {\n  void grow(int by) {}\n};\n", "Box Box.grow"),
    "a.cs": ("namespace Shop {\nclass Cart {\n  public int Total() => Sum();\n}\n}\n", "Cart Cart.Total"),
    "a.kt": ("class Cart {\n  fun total(): Int = sum()\n}\n", "Cart Cart.total"),
    "a.scala": ("object Cart {\n  def total(a: Int): Int = sum(a)\n}\n", "Cart Cart.total"),
    "a.swift": ("extension Cart {\n  func total() -> Int { sum() }\n}\n", "Cart Cart.total"),
    "a.rb": ("module Shop\n  def self.total(a)\n    # def old\n  end\nend\n", "Shop Shop.total"),
    "a.php": ("<?php\nclass Cart {\n  public function total() { sum(); }\n}\n", "Cart Cart.total"),
    "a.ex": ("defmodule Shop.Cart do\n  defp total(a) when a > 0 do\n    sum(a)\n  end\nend\n", "Cart Cart.total"),
    "a.lua": ("local function add(a) end\nfunction M.cart:total(a) end\nM.save = function() end\n", "add total save"),
    "a.sh": ("deploy() {\n  build\n}\n", "deploy"),
    "a.md": ("def not_code():\n", ""),
}


def sections_of(path, text):
    return list(sections(parse(path, text), text.split("\n")))


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_are_found_with_their_owners_and_calls_are_not(path):
    text, names = SOURCES[path]
    found = [f"{each.owner.name}.{each.name}" if each.owner else each.name for each in parse(path, text).definitions]
    assert found == names.split()


def test_comments_docstrings_and_imports_are_no_logic_but_other_strings_are():
    text = 'import a\n# One.\ndef b():\n    """Two."""\n    return """\n# Three.\n"""'
    assert parse("a.py", text).is_logic == [False, False, True, False, True, True, True]


def test_a_language_with_no_grammar_is_cut_into_even_windows():
    assert [(each.start, each.end, each.names) for each in sections_of("a.zig", "fn a() void {}\n" * 49)] == [
        (0, 25, ()),
        (25, 50, ()),
    ]


def test_a_file_that_the_parser_cannot_get_through_gets_a_plain_outline():
    assert parse("a.ts", "function a() {}\n" + "/* a\n" * 30_000).definitions == []


def test_thousands_of_lines_of_operators_do_not_exhaust_the_memory():
    script = """
import resource
from caretaker.search.files.index.outline import parse
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
print(parse("a.py", "def a(): pass\\n" + "/*\\n" * 5000).definitions[0].name)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "a\n"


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
    text = f"before();\n{text}\n\nafter();"
    lines = text.split("\n")
    inside = next(at for at, line in enumerate(lines) if "c()" in line)
    assert [each.lines for each in parse(path, text).around(inside)] == [range(1, len(lines) - 2)]


def test_a_section_takes_the_comment_above_it_and_knows_its_class():
    text = "class Cart:\n    size = 1\n    # Adds.\n    @traced\n    def add(self): ..."
    assert [(each.start, each.names) for each in sections_of("a.py", text)] == [
        (0, ("Cart",)),
        (2, ("add", "Cart.add")),
    ]


LINES = [line for text, _ in SOURCES.values() for line in text.split("\n")] + ["// a", "@a", "\n" * 70]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from(list(SOURCES)), st.lists(st.sampled_from(LINES) | st.text(max_size=9)).map("\n".join))
def test_sections_cover_every_line_once(path, text):
    lines = text.split("\n")
    found = sections_of(path, text)
    assert [line for each in found for line in range(each.start, each.end)] == list(range(len(lines)))
    assert all(0 < each.end - each.start <= SECTION_LINES for each in found)


def test_spellings_of_one_name_share_their_terms():
    assert terms(b"parse_args") == terms(b"parseArgs") == terms(b"PARSE_ARGS") != terms(b"parse")
    names = ("a/fooBar.ts", "foo-bar/index.js", "test_foo_bar.py", "FooBarTest.java", "foo_bar_test.go")
    assert {name_term(name) for name in names} == {terms(b"foobar")[0]}
