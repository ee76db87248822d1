"""What holds for every stage and every section, and the fingerprint of them all."""

import json
import re
import shutil
from typing import get_args

import pytest

from caretaker.agent.skills import ASSETS
from caretaker.domain.config import SkillName
from caretaker.triage import fingerprint, pipeline
from caretaker.triage.context.section import Section, fence
from caretaker.triage.stages.stage import Stage
from tests.rigs import repos

ISSUES = json.dumps([{"repository": "acme/shop", "number": 1, "title": repos.TITLE, "body": repos.BODY}]).encode()
BUGS = ISSUES.replace(b'"number"', b'"labels": ["bug"], "number"')


def test_the_config_and_the_prompts_know_each_stage():
    names = [*(stage.name for stage in pipeline.STAGES), "judge"]
    assert names == list(get_args(SkillName))
    assert set(names) == {folder.name for folder in (ASSETS / "skills").iterdir()}


class SecondThoughts(Stage):
    name = "effort"
    title = "Thinking again"

    def offline(self, case):
        return "elsewhere"

    def run(self, case, ask):
        case.verdict["outcome"] = ask()


@pytest.mark.parametrize("place", [2, 3, 4])
def test_any_stage_may_end_the_run_and_leaves_no_plan(cli, shop, monkeypatch, place):
    monkeypatch.setattr(pipeline, "STAGES", [*pipeline.STAGES[:place], SecondThoughts(), *pipeline.STAGES[place:]])
    [line] = cli("triage", "-", "--repo-dir", shop, "--engine", "offline", "--json", stdin=ISSUES).lines
    verdict = line["triage_metadata"]
    assert (verdict["quality"], verdict["outcome"], verdict["effort_estimate"]) == ("NEEDS_INFO", "elsewhere", "")
    assert line["workable_spec"] == {}


def test_a_section_keeps_its_budget_and_leaves_no_fence_open_wherever_it_is_cut():
    whole = "\n".join([fence("长" * 30), "Ours.", fence("long " * 30)])
    for budget in range(100, len(whole.encode())):
        text = Section("", budget, lambda case: whole).text(None)
        assert len(text.encode()) <= budget
        assert text.endswith("too long to show.]")
        opened, closed = (re.findall(rf"(?m)^<{slash}(untrusted_context .*)>$", text) for slash in ("", "/"))
        assert opened == closed
    assert Section("", len(whole.encode()), lambda case: whole).text(None) == whole


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Edits a copy of the sources, which the fingerprint reads in their place."""
    copies = [tmp_path / "sources" / folder.name for folder in fingerprint.FOLDERS]
    for folder, copy in zip(fingerprint.FOLDERS, copies, strict=True):
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("__pycache__"))

    def edit(name, old, new):
        path = tmp_path / "sources" / name.replace(".gemini", ASSETS.name)
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
        monkeypatch.setattr(fingerprint, "FOLDERS", copies)
        fingerprint.fingerprint.cache_clear()

    yield edit
    fingerprint.fingerprint.cache_clear()


def test_the_fingerprint_follows_all_that_shapes_a_request(upgrade):
    seen = [fingerprint.fingerprint()]
    upgrade("triage/context/code.py", "\n", "\r\n")
    assert fingerprint.fingerprint() == seen[0]
    for change in [
        (".gemini/skills/effort/SKILL.md", "SMALL", "TINY"),
        (".gemini/skills/effort/schema.json", "4000", "400"),
        (".gemini/policies/triage.toml", '"allow"', '"deny"'),
        ("agent/tools/files.py", "List a folder", "List a directory"),
        ("triage/context/code.py", "budget=", "budget=1"),
        ("triage/context/findings.py", "ensure_ascii=False", "ensure_ascii=True"),
        ("triage/stages/effort.py", "issue.in_brief, ", ""),
    ]:
        upgrade(*change)
        assert fingerprint.fingerprint() not in seen, change
        seen.append(fingerprint.fingerprint())


@pytest.mark.parametrize("command", [["triage"], ["backtest", "--issues"]])
def test_a_stale_run_is_neither_resumed_nor_paid_for_again_unasked(cli, shop, model, upgrade, tmp_path, command):
    run, command = tmp_path / "run.jsonl", [*command, "-", "--repo-dir", shop, "--save"]
    cli(*command, run, stdin=BUGS)
    paid, calls = run.read_bytes(), model.count
    assert (cli(*command, run, stdin=BUGS).code, model.count) == (0, calls)

    upgrade("triage/context/code.py", "budget=", "budget=1")
    done = cli(*command, run, stdin=BUGS)
    assert (done.code, run.read_bytes(), model.count) == (2, paid, calls)
    assert "another version of Caretaker" in done.err
    assert "give --save another file" in done.err

    cure = [run, "--fresh"] if "backtest" in command else [tmp_path / "new.jsonl"]
    assert (cli(*command, *cure, stdin=BUGS).code, model.count) == (0, 2 * calls)


def test_a_stale_offline_run_is_done_again(cli, shop, upgrade, tmp_path):
    run = tmp_path / "run.jsonl"
    command = ["triage", "-", "--repo-dir", shop, "--engine", "offline", "--save", run]
    cli(*command, stdin=ISSUES)
    before = json.loads(run.read_bytes())["recipe"]
    upgrade("triage/context/code.py", "budget=", "budget=1")
    assert cli(*command, stdin=ISSUES).code == 0
    assert json.loads(run.read_bytes())["recipe"] != before
