"""Text from issues and models steers no terminal and no log, and Ctrl-C ends a command quietly."""

import json
import logging
import os
import re
import subprocess
import sys
import tomllib
from typing import get_type_hints

import pytest
from hypothesis import given
from hypothesis import strategies as st

import caretaker
from caretaker.cli.logs import Formatter
from caretaker.cli.widgets import show_table
from caretaker.domain.text.escapes import disarm, disarm_json
from caretaker.domain.text.sanitise import sanitise
from tests.rigs import repos
from tests.rigs.models import Call, finish
from tests.rigs.processes import CARETAKER, ROOT

COMMANDS = "a ##[error]one\n::add-mask::two\n  ::error file=a::three\r::stop-commands::four \x9b31m\x1b[2J"
STEERS = re.compile(r"##\[|^\s*::|[\x00-\x08\x0b-\x1f\x7f-\x9f]", re.MULTILINE)


@pytest.mark.parametrize("as_json", [False, True])
def test_a_log_entry_holds_no_command(as_json):
    written = Formatter((), as_json).format(logging.makeLogRecord({"msg": COMMANDS, "levelno": logging.INFO}))
    assert not STEERS.search(written)
    assert "four" in written
    assert not re.search(r"\n\S", written)


def test_a_models_words_are_no_command_in_any_output(action, cli, github, model, shop):
    issue = github.open(repos.TITLE, repos.BODY + " VERDICT=NEEDS_INFO")
    steps = Call(COMMANDS, {"path": COMMANDS}), finish(reasoning=COMMANDS, comment=COMMANDS)
    for flags in ([], ["--json"]):
        model.script("quality", *steps)
        ran = cli("triage", "acme/shop#1", "--repo-dir", shop, *flags)
        assert ran.code == 0
        assert "four" in ran.out
        assert not STEERS.search(ran.out + ran.err)
    model.script("quality", *steps)
    log = action(issue.delivery())["log"]
    assert "one" in log
    assert not STEERS.search(log)
    assert "four" in issue.bot_comments[0]
    assert "\x9b" not in issue.bot_comments[0]


def test_a_brief_holds_no_command_for_the_step_that_prints_it(action, env, github):
    env["CARETAKER_APPROVAL"] = "never"
    brief = action(github.open(repos.TITLE, f"{repos.BODY}\n{COMMANDS}").delivery())["brief"]
    assert "four" in brief
    assert not STEERS.search(brief)


@pytest.mark.parametrize("line_end", ["\n", "\r", "\x85", "\u2028"])
@pytest.mark.parametrize("command", ["triage", "locate"])
def test_a_title_forges_no_row(cli, shop, command, line_end):
    rows = [{"number": number, "title": f"Cart{line_end}#99 SPAM", "body": repos.BODY} for number in (1, 2)]
    ran = cli(command, "-", "--repo-dir", shop, stdin=json.dumps(rows).encode())
    assert "#99" in ran.out
    assert not [line for line in ran.out.splitlines() if line.startswith("#99")]


def test_a_table_shows_its_cells_as_text(capsys):
    show_table([("[bold]漢字[/bold] :smile:", "x" * 300), ("two\nlines\x1b", 7)])
    assert capsys.readouterr().out == f"  [bold]漢字[/bold] :smile:   {'x' * 300}\n  {'two lines':<25}   7\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="This system has no /dev/full.")
def test_output_with_no_room_is_one_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*CARETAKER, "--version"], cwd=ROOT, stdout=full, stderr=subprocess.PIPE, text=True)
    (error,) = done.stderr.splitlines()
    assert "no room" in error
    assert done.returncode == 1


@pytest.mark.parametrize("text", ["a\x9b31mb", "`a\x9b31mb`", "```\na\x9b31mb\n```", "a&#x202e;31mb"])
def test_a_comment_holds_no_control_character(text):
    assert "a31mb" in sanitise(text, "https://github.com/acme/shop")


@pytest.mark.parametrize("text", ["std::vector<int> ::max()", "## Steps [1]", "tests/a.py::test_error", "::1 is down"])
def test_ordinary_text_is_shown_as_it_is(text):
    assert disarm(text) == text


@given(st.lists(st.sampled_from(["#", "##", "[", "\\", "\x9b", "\u2028", "\u200b", "😀", "\n", "a"])).map("".join))
def test_json_keeps_its_value(text):
    written = disarm_json(json.dumps(text, ensure_ascii=False))
    assert json.loads(written) == text
    assert not STEERS.search(written)


# Sends the signal at an exact moment: when the named module is about to load.
INTERRUPTING = """
import runpy, signal, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                {reaction}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
sys.argv = ["caretaker", "locate", "-"]
{start}
"""
SCRIPT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]["caretaker"]
STARTS = {
    "script": "from {} import {} as start; start()".format(*SCRIPT.split(":")),
    "module": "runpy.run_module('caretaker', run_name='__main__')",
    "job": "runpy.run_path('main.py', run_name='__main__')",
}


@pytest.mark.parametrize(
    ("start", "module", "reaction"),
    [
        *((start, "caretaker.domain.errors", "raise") for start in STARTS),
        ("script", "typer", "raise"),
        ("script", "numpy", "raise ImportError('as a C extension does')"),
    ],
)
def test_ctrl_c_while_starting_exits_130(start, module, reaction):
    code = INTERRUPTING.format(start=STARTS[start], module=module, reaction=reaction)
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=os.environ, input=b"a", capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (130, b"")


def test_the_python_api_is_whole_although_it_loads_late():
    assert all(getattr(caretaker, name) for name in caretaker.__all__)
    assert not hasattr(caretaker, "other")
    assert get_type_hints(caretaker.triage_issue)["return"] is caretaker.Result
