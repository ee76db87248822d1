"""What an earlier release stored still opens whole. The samples in `formats/` are never edited."""

import json
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from caretaker.backlog.saved_run import read_entries
from caretaker.domain.config import parse_config
from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.limits import USAGE_NOTE, Usage
from caretaker.setup.wiring import Wiring
from caretaker.triage.trace import events_in

RENAMED = {"seal": "checksum", "claim": "lasting_hold"}


def of_versions(pattern):
    return pytest.mark.parametrize("samples", sorted(Path(__file__).parent.glob(pattern)), ids=lambda path: path.name)


def holds(read, stored):
    if isinstance(stored, dict):
        kept = {RENAMED.get(name, name): value for name, value in stored.items() if name != "version"}
        return all(holds(read[name], value) for name, value in kept.items())
    return read == stored


@of_versions("[0-9]*")
def test_a_database_keeps_its_work(samples, tmp_path, cli, env, outbox):
    (tmp_path / "home").mkdir()
    with closing(sqlite3.connect(tmp_path / "home" / "caretaker.db")) as database:
        database.executescript((samples / "caretaker.sql").read_text())
    records = Wiring().records
    ours = records.get(IssueRef("acme", "shop", 1)).caretaker
    assert ours.issue.replies[0].body == "It is 1.4."
    assert ours.label_writes[0].name == "effort/small"
    assert records.note(USAGE_NOTE, Usage).runs == 1

    env["CARETAKER_ENGINE"] = "offline"
    assert cli("sweep", "--now").code == 0
    assert outbox() == [action.message for action in ours.actions]
    assert "Mend the sum." in cli("status", "acme/shop#1").out


@of_versions("[0-9]*")
def test_a_saved_run_a_trace_and_a_config(samples, cli, env, tmp_path, outbox):
    [entry] = read_entries(samples / "run.jsonl")
    assert holds(entry.model_dump(mode="json"), json.loads((samples / "run.jsonl").read_text()))
    assert cli("report", samples / "run.jsonl", "-o", tmp_path / "report.html").code == 0
    assert cli("apply", samples / "run.jsonl", "--yes").code == 2
    env["CARETAKER_ACTIONS"] = "file"
    assert cli("apply", samples / "run.jsonl", "--yes").code == 0
    assert len(outbox()) == 2

    assert events_in((samples / "trace.json").read_bytes())[-1]["stage"] == "spec_generator"
    written = (samples / "caretaker.toml").read_text()
    assert holds(parse_config(written, "it").model_dump(), tomllib.loads(written))


@of_versions("1*")
def test_a_password_in_what_the_model_was_shown_is_masked_on_reading(samples, tmp_path):
    def with_password(name):
        return (samples / name).read_text().replace("Repository: ", "postgres://bob:hunter2xyz@db.example.org/shop ")

    (tmp_path / "run.jsonl").write_text(with_password("run.jsonl"))
    [entry] = read_entries(tmp_path / "run.jsonl")
    for events in (entry.events, events_in(with_password("trace.json").encode())):
        assert "postgres://bob:[redacted]@" in str(events)
