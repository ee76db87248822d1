"""Name the test framework, from the test file and the manifests nearest the fix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from caretaker.domain.verdict.result import NO_TEST
from caretaker.repo.checkout import Checkout, folders_above
from caretaker.repo.kinds import FileKind, extension, kind_of

Clues = dict[str, str]
"""For each pattern, the framework that it shows. The first that matches wins."""


@dataclass(frozen=True, eq=False)
class Ecosystem:
    extensions: str
    manifests: str
    """A pattern for the names of the files that configure tests."""
    in_manifest: Clues
    in_test: Clues
    """Imports that settle the matter, whatever the manifests say."""
    failing_that: Clues
    """Weaker signs in a test, for when no manifest names a framework."""


def _imports(module: str) -> str:
    return rf"""(?:from|require\(|import) ?['"]{module}['"/]"""


_ECOSYSTEMS = (
    Ecosystem(
        "py pyi pyx",
        r"pyproject\.toml|setup\.(cfg|py)|tox\.ini|\.?pytest\.(ini|toml)|conftest\.py|[\w-]*requirements.*\.txt",
        {r"\bpytest\b|^conftest\.py": "pytest"},
        {r"^(import|from) pytest\b": "pytest"},
        {r"^from django\.test\b": "Django test runner", r"\bTestCase\b": "unittest", r"^(async )?def test_": "pytest"},
    ),
    Ecosystem(
        "js jsx mjs cjs ts tsx mts cts vue svelte",
        r"package\.json|deno\.jsonc?|(vitest|jest|karma)\.(conf|config|workspace)\.\w+|\.mocharc\.\w+",
        {
            r'^vitest\.|"test": *"[^"\n]{0,200}\bvitest\b': "Vitest",
            r'^jest\.|"test": *"[^"\n]{0,200}\b(jest|react-scripts)\b': "Jest",
            r'^\.mocharc|"test": *"[^"\n]{0,200}\bmocha\b': "Mocha",
            r'"vitest"': "Vitest",
            r'"jest"': "Jest",
            r"\bmocha\b": "Mocha",
            r"\bjasmine\b": "Jasmine",
            r'"ava"': "AVA",
            r"\b(node|tsx) [^\"\n]{0,200}--test\b": "node:test",
            r"\bbun test\b": "bun test",
            r"^deno\.json": "deno test",
        },
        {
            _imports("vitest"): "Vitest",
            _imports("@jest/globals"): "Jest",
            _imports("@playwright/test"): "Playwright",
            _imports("node:test"): "node:test",
            _imports("bun:test"): "bun test",
            _imports("ava"): "AVA",
        },
        {r"\bjest\.(fn|mock|spyOn)\(": "Jest"},
    ),
    Ecosystem("go", r"go\.mod", {"": "go test"}, {r"onsi/ginkgo": "Ginkgo"}, {"": "go test"}),
    Ecosystem("rs", r"Cargo\.toml", {"": "cargo test"}, {}, {}),
    Ecosystem(
        "java kt scala groovy",
        r"pom\.xml|build\.(gradle(\.kts)?|sbt|xml)|libs\.versions\.toml",
        {r"(?i)junit": "JUnit", r"(?i)testng": "TestNG", r"scalatest": "ScalaTest"},
        {r"^import (static )?(org\.)?junit\.": "JUnit", r"org\.testng": "TestNG", r"spock\.lang": "Spock"},
        {},
    ),
    Ecosystem(
        "c h cc cpp cxx hh hpp y l",
        r"CMakeLists\.txt|meson\.build|(GNU)?[Mm]akefile(\.am)?",
        {
            r"(?i)\bg(oogle)?test": "GoogleTest",
            r"\b(enable_testing|add_test) ?\(": "CTest",
            r"^ *test\(": "meson test",
            r"^(TESTS ?\+?=|check:)": "make check",
            r"^test:": "make test",
        },
        {r"gtest/gtest\.h": "GoogleTest", r"catch2/|catch\.hpp": "Catch2", r"cmocka\.h": "CMocka"},
        {},
    ),
    Ecosystem("rb", r"Gemfile|\.rspec", {r"rspec": "RSpec", r"minitest": "Minitest"}, {}, {}),
    Ecosystem("php", r"composer\.json", {r"pestphp": "Pest", r"phpunit": "PHPUnit"}, {}, {}),
    Ecosystem("cs fs", r".*\.[cf]sproj", {"": "dotnet test"}, {r"Xunit": "xUnit", r"NUnit": "NUnit"}, {}),
    Ecosystem(
        "lua",
        r"\.busted|.*\.rockspec|Makefile",
        {r"PlenaryBusted": "plenary.nvim", r"\bbusted\b": "busted"},
        {r"\bluaunit\b": "LuaUnit", r"\bMiniTest\b": "mini.test"},
        {r"^\s*(describe|it)\(": "busted"},
    ),
    Ecosystem("vim", r"\.themisrc", {"": "themis"}, {r"^func\w*!? Test_": "Vim's Test_ functions"}, {}),
    Ecosystem("swift", r"Package\.swift", {"": "swift test"}, {r"^import XCTest": "XCTest"}, {}),
    Ecosystem("dart", r"pubspec\.yaml", {r"flutter_test": "flutter test", "": "dart test"}, {}, {}),
    Ecosystem("ex exs", r"mix\.exs", {"": "ExUnit"}, {r"ExUnit": "ExUnit"}, {}),
    Ecosystem("erl", r"rebar\.config", {}, {r"eunit\.hrl": "EUnit", r"ct\.hrl": "Common Test"}, {}),
    Ecosystem("hs", r".*\.cabal|package\.yaml", {r"tasty": "tasty", r"hspec": "Hspec", "": "cabal test"}, {}, {}),
    Ecosystem("ml", r"dune-project", {"": "dune test"}, {}, {}),
    Ecosystem("clj", r"project\.clj|deps\.edn", {"": "clojure.test"}, {}, {}),
    Ecosystem("r", r"DESCRIPTION", {r"testthat": "testthat"}, {r"\btest_that\(": "testthat"}, {}),
    Ecosystem("jl", r"Project\.toml", {"": "Pkg.test"}, {}, {}),
    Ecosystem("zig", r"build\.zig", {"": "zig build test"}, {}, {}),
    Ecosystem("pl pm t", r"Makefile\.PL|cpanfile|dist\.ini", {"": "prove"}, {r"^use Test2?::": "prove"}, {}),
    Ecosystem("sh bash bats", r"\.shellspec", {"": "ShellSpec"}, {r"^@test ": "Bats", r"shunit2": "shUnit2"}, {}),
)


def detect_framework(checkout: Checkout, source: str, test: str | None) -> str:
    """The framework that would run `test`, which need not exist yet, or else the tests of `source`."""
    for path in filter(None, (test, source)):
        for ecosystem in _ECOSYSTEMS:
            if extension(path) in ecosystem.extensions.split():
                for clues, text in _evidence(checkout, ecosystem, path, test):
                    for pattern, name in clues.items():
                        if re.search(pattern, text, re.MULTILINE):
                            return name
    return NO_TEST


@lru_cache(maxsize=4)
def _survey(checkout: Checkout, ecosystem: Ecosystem) -> tuple[list[str], dict[str, str]]:
    """An ecosystem's manifests, and a test below each folder. Kept, so that no issue pays for a walk of all files."""
    extensions, manifest = ecosystem.extensions.split(), re.compile(ecosystem.manifests)
    tests = (name for name in checkout.files if extension(name) in extensions and kind_of(name) is FileKind.TEST)
    best_first = sorted(tests, key=lambda name: "test" not in name.rpartition("/")[2].lower())
    test_below = {folder: name for name in reversed(best_first) for folder in folders_above(name)}
    return [name for name in checkout.files if manifest.fullmatch(name, name.rfind("/") + 1)], test_below


def _evidence(checkout: Checkout, ecosystem: Ecosystem, path: str, test: str | None) -> Iterator[tuple[Clues, str]]:
    """Texts with the clues to look for in each, most decisive first."""
    manifests, test_below = _survey(checkout, ecosystem)
    if test not in checkout.files:
        test = next(filter(None, map(test_below.get, folders_above(path))), None)
    sample = [text for _, text in checkout.read_many([test] if test else [])]
    yield from ((ecosystem.in_test, text) for text in sample)
    folders = {*folders_above(path), *folders_above(test or "")}
    above = [name for name in manifests if name.rpartition("/")[0] in folders]
    for name, text in checkout.read_many(sorted(above, key=lambda name: -name.count("/"))):
        yield ecosystem.in_manifest, f"{name.rpartition('/')[2]}\n{text}"
    yield from ((ecosystem.failing_that, text) for text in sample)
