import json

import pytest

from caretaker.repo.checkout import Folder
from caretaker.repo.frameworks import detect_framework
from caretaker.repo.kinds import FileKind, is_test, kind_of

KINDS = {
    FileKind.SOURCE: """django/test/client.py numpy/testing/utils.py src/flask/testing.py app/commands/test.py
        src/latest.ts src/contest.go lib/src/main/java/org/junit/ParameterizedTest.java src/build/plan.ts
        src/tools/run-tests.ts src/commands/run_tests.py packages/docs/src/render.ts src/api_spec.py""",
    FileKind.TEST: """tests/admin/tests.py test_requests.py numpy/testing/tests/test_utils.py
        testing/python/collect.py src/a.test.tsx src/a.spec.js src/__tests__/a.ts
        pkg/tree_test.go tokio/tests/sync.rs tests/jq.test
        gson/src/test/java/GsonTest.java hooks/test/browser/state.js integration-tests/shell.ts
        evals/memory.eval.ts src/plan.eval.ts evals/helper.ts Shop.Tests/Cart.cs app/src/androidTest/A.kt""",
    FileKind.FIXTURE: "conftest.py tests/__init__.py pkg/testdata/a.txt packages/a/test/fixtures/b/input.js",
    FileKind.EXAMPLE: "examples/plot.py benches/parse.rs src/Button.stories.tsx",
    FileKind.DOCS: "README.md docs/conf.py LICENSE",
    FileKind.CONFIG: ".github/workflows/ci.yml ci/test.yml package.json Dockerfile requirements.txt",
    FileKind.FOREIGN: "vendor/a/b.go node_modules/a/index.js dist/cli.js api/service.pb.go",
    FileKind.DATA: "package-lock.json Cargo.lock static/app.min.js locale/de/app.po",
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_path_tells_what_a_file_is_for(kind):
    paths = KINDS[kind].split()
    assert {path: kind_of(path) for path in paths} == dict.fromkeys(paths, kind)
    assert {is_test(path) for path in paths} == {kind in (FileKind.TEST, FileKind.FIXTURE)}


MONOREPO = {
    "package.json": json.dumps({"devDependencies": {"jest": "1"}}),
    "new/package.json": json.dumps({"scripts": {"test": "vitest run"}}),
    "new/src/a.test.ts": "it('works', () => {})",
    "old/package.json": "{}",
    "old/a.test.js": "it('works', () => {})",
    "e2e/login.spec.ts": "import { test } from '@playwright/test'",
}


@pytest.mark.parametrize(
    ("files", "source", "test", "expected"),
    [
        (MONOREPO, "new/src/a.ts", "new/src/a.test.ts", "Vitest"),
        (MONOREPO, "new/src/b.ts", "new/src/b.test.ts", "Vitest"),
        (MONOREPO, "old/a.js", None, "Jest"),
        (MONOREPO, "new/src/a.ts", "e2e/login.spec.ts", "Playwright"),
        (MONOREPO, "README.md", None, "N/A"),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, "a/b.py", "N/A", "pytest"),
        ({"tests/conftest.py": "", "tests/test_a.py": "class A(TestCase): ..."}, "a.py", None, "pytest"),
        ({"tests/test_a.py": "class A(unittest.TestCase): ..."}, "a.py", None, "unittest"),
        ({"go.mod": "module a"}, "cmd/a.go", None, "go test"),
        ({"Cargo.toml": ""}, "src/a.rs", None, "cargo test"),
        ({"pom.xml": "<artifactId>junit</artifactId>"}, "src/main/java/A.java", None, "JUnit"),
        ({"CMakeLists.txt": "enable_testing()"}, "a.c", None, "CTest"),
        ({"test/a_spec.lua": "describe('a', function() end)"}, "src/a.c", "test/new_spec.lua", "busted"),
        ({"Makefile": "test: PlenaryBustedDirectory"}, "lua/a.lua", None, "plenary.nvim"),
        ({"test/test_a.vim": "func Test_a()"}, "src/a.c", "test/test_a.vim", "Vim's Test_ functions"),
        ({"mix.exs": ""}, "lib/a.ex", None, "ExUnit"),
        ({"Package.swift": ""}, "Sources/A.swift", None, "swift test"),
        ({"test/a.bats": '@test "a" {'}, "a.sh", None, "Bats"),
        ({"a.py": ""}, "a.py", None, "N/A"),
    ],
)
def test_the_framework_is_the_one_nearest_the_fix(tmp_path, files, source, test, expected):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert detect_framework(Folder(tmp_path), source, test) == expected
