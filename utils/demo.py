"""Triage a sample backlog with no key, and show on one screen where each issue ends: python -m utils.demo"""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

BACKLOG = Path(__file__).parent.parent / "examples" / "backlog.json"
HOME = Path(".demo")
CODE = HOME / "PyGithub"

Json = dict[str, Any]


def caretaker(*arguments: object) -> list[str]:
    # Nothing else is inherited, so that the reader's own keys and config are never used.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"CARETAKER_HOME": str(HOME.resolve()), "CARETAKER_ENGINE": "offline"}
    command = [sys.executable, "-m", "caretaker", *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.splitlines()


def describe(result: Json, matches: list[Json]) -> Iterator[str]:
    yield result["triage_metadata"]["reasoning"]
    for evidence in result["exploration"]["evidence"][:1]:
        yield f"Lead: {evidence['path']}:{evidence['line']}  {evidence['quote']}"
    for match in matches:
        if match["strong"]:
            yield f"It resembles #{match['number']}. Only a model or a person can confirm a duplicate."
    held = ["hold the leads until a maintainer approves them"] if result.get("held") else []
    yield f"Caretaker would {' and '.join([*map(name_action, result['actions']), *held])}."
    for line in result["triage_metadata"]["comment"].splitlines():
        if line.startswith("- "):
            yield line


def name_action(message: Json) -> str:
    if message["action"] == "LABEL":
        return f"label it {', '.join(message['payload']['labels'])}"
    return "post a comment"


def main() -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    # PyGithub is one of Caretaker's own dependencies, so there is real code to search with no download.
    shutil.copytree(str(files("github")), CODE / "github", ignore=shutil.ignore_patterns("__pycache__"))
    results = caretaker("triage", BACKLOG, "--repo-dir", CODE, "--json")
    similar = caretaker("similar", BACKLOG, "--issues", BACKLOG, "--json")

    print("Sample issues about PyGithub, triaged with no model, so a bug gets leads and no cause.\n")
    for issue, result, matches in zip(json.loads(BACKLOG.read_bytes()), results, similar, strict=True):
        print(f"#{issue['number']}  {issue['title'].strip()}")
        print(textwrap.indent("\n".join(describe(json.loads(result), json.loads(matches)["similar"])), " " * 6))
    print("\nNothing was posted. To see the plans and drafts that a model writes, open the example run in the inbox:")
    print("\n    . .venv/bin/activate\n    caretaker review examples/run.jsonl")


if __name__ == "__main__":
    main()
