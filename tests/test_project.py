"""The project keeps its own rules."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from typing import get_args, get_type_hints

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.main import get_command

from caretaker.agent.skills import ASSETS, output_schema, parse_skill
from caretaker.cli.main import COMMANDS_BY_JOB, app
from caretaker.domain.verdict import result
from tests.rigs.processes import ROOT


def test_the_help_lists_each_command_under_one_job():
    assert sorted(name for names in COMMANDS_BY_JOB.values() for name in names) == sorted(get_command(app).commands)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_test_file_imports_another():
    # Text is searched, because some tests hold a script for another process.
    imports = re.compile(r"(?m)^ *(?:from (?:tests|\.)|import tests).*\btest_.*")
    for path in (ROOT / "tests").rglob("*.py"):
        assert not imports.findall(path.read_text("utf-8")), f"Move what {path.name} imports into tests/rigs."


def test_every_package_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [each for name, extra in project["optional-dependencies"].items() if name != "dev" for each in extra]
    declared = {canonicalize_name(Requirement(each).name) for each in [*project["dependencies"], *extras]}
    owners = packages_distributions()
    used = {module.split(".")[0] for path in (ROOT / "caretaker").rglob("*.py") for module in imports_of(path)}
    for module in used - {"caretaker", *sys.stdlib_module_names}:
        assert declared & set(map(canonicalize_name, owners[module])), module


@pytest.mark.parametrize(
    ("skill", "shape"),
    [
        ("quality", result.Judgement),
        ("code_explorer", result.Exploration),
        ("effort", result.Estimate),
        ("spec_generator", result.PlanAnswer),
    ],
)
def test_each_skill_has_front_matter_and_a_schema_that_its_type_mirrors(skill, shape):
    assert parse_skill((ASSETS / "skills" / skill / "SKILL.md").read_text("utf-8"), skill).name == skill
    assert_mirrors(shape, output_schema(skill))


def assert_mirrors(shape, schema):
    if schema["type"] == "object":
        ours = ("issue_id", "labels", "contradictory", "original", "comment_id", "by_maintainer")
        ours += ("veto_labels", "confirm_labels")
        fields = {name: hint for name, hint in get_type_hints(shape).items() if name not in ours}
        assert set(fields) == set(schema["properties"])
        for name, hint in fields.items():
            assert_mirrors(hint, schema["properties"][name])
    elif schema["type"] == "array":
        assert_mirrors(get_args(shape)[0], schema["items"])
    else:
        if type(None) in get_args(shape):
            shape = get_args(shape)[0]
        plain = {"string": str, "integer": int, "boolean": bool}[schema["type"]]
        assert set(get_args(shape)) == set(schema["enum"]) - {"none"} if "enum" in schema else shape is plain
