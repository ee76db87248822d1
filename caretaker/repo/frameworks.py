"""Name the test framework, from the test file and the manifests nearest the fix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from caretaker.domain.result import NO_TEST
from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import Kind, extension, kind_of

Clues = dict[str, str]
"""A pattern for each framework. The first that matches wins."""


@dataclass(frozen=True)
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
        {"pytest": r"\bpytest\b|^conftest\.py"},
        {"pytest": r"^(import|from) pytest\b"},
        {
            "Django test runner": r"^from django\.test\b",
            "unittest": r"\bTestCase\b",
            "pytest": r"^(async )?def test_",
        },
    ),
    Ecosystem(
        "js jsx mjs cjs ts tsx mts cts vue svelte",
        r"package\.json|deno\.jsonc?|(vitest|jest|karma)\.(conf|config|workspace)\.\w+|\.mocharc\.\w+",
        {
            "Vitest": r'^vitest\.|"test": *"[^"\n]{0,200}\bvitest\b',
            "Jest": r'^jest\.|"test": *"[^"\n]{0,200}\b(jest|react-scripts)\b',
            "Mocha": r'^\.mocharc|"test": *"[^"\n]{0,200}\bmocha\b',
            "Vitest ": r'"vitest"',
            "Jest ": r'"jest"',
            "Mocha ": r"\bmocha\b",
            "Jasmine": r"\bjasmine\b",
            "AVA": r'"ava"',
            "node:test": r"\b(node|tsx) [^\"\n]{0,200}--test\b",
            "bun test": r"\bbun test\b",
            "deno test": r"^deno\.json",
        },
        {
            "Vitest": _imports("vitest"),
            "Jest": _imports("@jest/globals"),
            "Playwright": _imports("@playwright/test"),
            "node:test": _imports("node:test"),
            "bun test": _imports("bun:test"),
            "AVA": _imports("ava"),
        },
        {"Jest": r"\bjest\.(fn|mock|spyOn)\("},
    ),
    Ecosystem("go", r"go\.mod", {"go test": ""}, {"Ginkgo": r"onsi/ginkgo"}, {"go test": ""}),
    Ecosystem("rs", r"Cargo\.toml", {"cargo test": ""}, {}, {}),
    Ecosystem(
        "java kt scala groovy",
        r"pom\.xml|build\.(gradle(\.kts)?|sbt|xml)|libs\.versions\.toml",
        {"JUnit": r"(?i)junit", "TestNG": r"(?i)testng", "ScalaTest": r"scalatest"},
        {"JUnit": r"^import (static )?(org\.)?junit\.", "TestNG": r"org\.testng", "Spock": r"spock\.lang"},
        {},
    ),
    Ecosystem(
        "c h cc cpp cxx hh hpp y l",
        r"CMakeLists\.txt|meson\.build|(GNU)?[Mm]akefile(\.am)?",
        {
            "GoogleTest": r"(?i)\bg(oogle)?test",
            "CTest": r"\b(enable_testing|add_test) ?\(",
            "meson test": r"^ *test\(",
            "make check": r"^(TESTS ?\+?=|check:)",
            "make test": r"^test:",
        },
        {"GoogleTest": r"gtest/gtest\.h", "Catch2": r"catch2/|catch\.hpp", "CMocka": r"cmocka\.h"},
        {},
    ),
    Ecosystem("rb", r"Gemfile|\.rspec", {"RSpec": r"rspec", "Minitest": r"minitest"}, {}, {}),
    Ecosystem("php", r"composer\.json", {"Pest": r"pestphp", "PHPUnit": r"phpunit"}, {}, {}),
    Ecosystem("cs fs", r".*\.[cf]sproj", {"dotnet test": ""}, {"xUnit": r"Xunit", "NUnit": r"NUnit"}, {}),
)


def detect_framework(checkout: Checkout, source: str, test: str | None) -> str:
    """The framework that would run `test`, which need not exist yet, or else the tests of `source`."""
    for path in filter(None, (test, source)):
        for ecosystem in _ECOSYSTEMS:
            if extension(path) in ecosystem.extensions.split():
                for clues, text in _evidence(checkout, ecosystem, path, test):
                    for name, pattern in clues.items():
                        if re.search(pattern, text, re.MULTILINE):
                            return name.strip()
    return NO_TEST


def _evidence(
    checkout: Checkout, ecosystem: Ecosystem, path: str, test: str | None
) -> Iterator[tuple[Clues, str]]:
    """Texts with the clues to look for in each, most decisive first."""
    if test not in checkout.files:
        test = _nearest_test(checkout, ecosystem, path)
    sample = [text for _, text in checkout.read_many([test] if test else [])]
    yield from ((ecosystem.in_test, text) for text in sample)
    manifest = re.compile(rf"(.*/)?(?:{ecosystem.manifests})")
    above = [
        name
        for name in checkout.files
        if path.startswith(name[: name.rfind("/") + 1]) and manifest.fullmatch(name)
    ]
    for name, text in checkout.read_many(sorted(above, key=lambda name: -name.count("/"))):
        yield ecosystem.in_manifest, f"{name.rpartition('/')[2]}\n{text}"
    yield from ((ecosystem.failing_that, text) for text in sample)


def _nearest_test(checkout: Checkout, ecosystem: Ecosystem, path: str) -> str | None:
    extensions = ecosystem.extensions.split()
    tests = (name for name in checkout.files if extension(name) in extensions and kind_of(name) is Kind.TEST)
    folders = path.split("/")[:-1]

    def closeness(name: str) -> tuple[int, bool]:
        shared = sum(name.startswith("/".join(folders[: depth + 1]) + "/") for depth in range(len(folders)))
        return shared, "test" in name.rpartition("/")[2].lower()

    return max(tests, key=closeness, default=None)
