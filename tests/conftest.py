import gc
import io
import json
import logging
import os
import re
import shutil
import signal
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import certifi
import pytest
import typer.main
from hypothesis import HealthCheck, settings

from caretaker.cli.main import main
from caretaker.domain.issue.issue import IssueRef
from caretaker.setup.settings import Settings
from caretaker.setup.wiring import Wiring
from caretaker.worker.history import fetch_issue
from tests.rigs import repos
from tests.rigs.cloud import Project
from tests.rigs.github import ACTIONS, ACTIONS_TOKEN, FakeGitHub
from tests.rigs.models import ScriptedModel
from tests.rigs.processes import BASE_ENVIRONMENT, SECRET
from utils import emulators as emulator_tools

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_KEPT = ("HOME", "LANG", "TMPDIR", "CI", "PYTEST_CURRENT_TEST")
_MEMORY = "/dev/shm"

# Typer would build every command afresh for each call, which takes longer than most commands do.
typer.main.get_command = cache(typer.main.get_command)


def require(is_there, how_to_get_it):
    """A developer may lack an outside tool. CI may not."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(how_to_get_it)


def pytest_sessionstart():
    """A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """Keep temporary files in memory, unless TMPDIR is set. On a disk, most of a test's time is spent in fsync."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return
    # A container's is often tiny, and runs no scripts.
    if shutil.disk_usage(_MEMORY).free > 2**31 and not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC:
        folder = tempfile.TemporaryDirectory(dir=_MEMORY, ignore_cleanup_errors=True)
        os.environ["TMPDIR"] = tempfile.tempdir = folder.name
        config.add_cleanup(folder.cleanup)


def pytest_collection_finish():
    """Spare the garbage collector from searching the modules and the tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # One worker takes all of these, so the emulators start once.
    for item in items:
        if "emulators" in item.fixturenames or "firestore" in item.name:
            item.add_marker(pytest.mark.xdist_group("emulators"))


@pytest.fixture(scope="session")
def one_certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "first.pem"
    path.write_text("".join(certifi.contents().partition("-----END CERTIFICATE-----\n")[:2]), "utf-8")
    return str(path)


@pytest.fixture(autouse=True)
def env(tmp_path, one_certificate):
    """A clean environment, which tests change with `env.update`."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update({name: before[name] for name in _KEPT if name in before})
    os.environ.update(BASE_ENVIRONMENT, CARETAKER_HOME=str(tmp_path / "home"), GITHUB_WEBHOOK_SECRET=SECRET)
    # No test uses TLS, and each model client would load every certificate several times.
    os.environ["SSL_CERT_FILE"] = one_certificate
    yield os.environ
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def emulators():
    require(emulator_tools.find_jars(), emulator_tools.HOW_TO_INSTALL)
    with emulator_tools.emulators() as variables:
        yield variables


@pytest.fixture
def project(emulators, env):
    project = Project(emulators)
    env.update(project.environment)
    return project


@pytest.fixture(scope="session")
def first_shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    repos.commit(folder, repos.SHOP, "Open the shop", date="2020-01-01T00:00:00Z")
    return folder


@pytest.fixture
def shop(first_shop, tmp_path):
    """A small git repository of the test's own."""
    folder = tmp_path / "repos" / "acme" / "shop"
    return shutil.copytree(first_shop, folder, ignore=shutil.ignore_patterns("*.sample"), copy_function=shutil.copy)


@pytest.fixture
def model(env):
    with ScriptedModel() as model:
        env.update(model.environment)
        yield model


@pytest.fixture
def github(env, tmp_path):
    with FakeGitHub(tmp_path / "repos") as github:
        env.update(github.environment)
        yield github


@pytest.fixture
def outbox(tmp_path):
    path = tmp_path / "home" / "outbox.jsonl"
    return lambda: [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, monkeypatch):
    """The real command line, in this process."""

    def run(*args, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["caretaker", *map(str, args)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        on_sigterm = signal.getsignal(signal.SIGTERM)
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        signal.signal(signal.SIGTERM, on_sigterm)
        logging.getLogger().handlers.clear()
        return Ran(exit.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def action(env, github, model, shop, cli, tmp_path):
    """Runs the Action on a delivery, with a new disk each time."""

    def run(delivery, *flags, attempt=1):
        disk = Path(tempfile.mkdtemp(prefix="runner", dir=tmp_path))
        repos.write(disk, {"event.json": json.dumps(delivery[1]), "output": "", "summary": ""})
        env.update(GITHUB_TOKEN=ACTIONS_TOKEN, CARETAKER_BOT_LOGIN=ACTIONS, CARETAKER_HOME=str(disk / "home"))
        env.update(GITHUB_EVENT_NAME=delivery[0], GITHUB_EVENT_PATH=str(disk / "event.json"))
        env.update(GITHUB_OUTPUT=str(disk / "output"), GITHUB_STEP_SUMMARY=str(disk / "summary"))
        env["GITHUB_RUN_ATTEMPT"] = str(attempt)
        ran = cli("action", *flags)
        written = re.finditer(r"(\w+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)\n", (disk / "output").read_text(), re.DOTALL)
        outputs = {each[1]: each[4] or each[2] for each in written}
        run.results.append(outputs | {"code": ran.code, "log": ran.err, "summary": (disk / "summary").read_text()})
        return run.results[-1]

    run.results = []
    return run


class World:
    """Workers that share one store, one GitHub, one model and one clock."""

    def __init__(self, github, model, ready_events):
        self.github, self.model, self.ready_events = github, model, ready_events
        self.skew = timedelta()
        self.records = self.wiring().records

    def wiring(self, **variables):
        wiring = Wiring(Settings.from_environment(**variables))
        wiring.records.now = lambda: datetime.now(UTC) + self.skew
        if wiring.engine.model:
            wiring.engine = replace(wiring.engine, agent=replace(wiring.engine.agent, sleep=lambda seconds: None))
        return wiring

    def open(self, words="", **facts):
        return self.github.open(repos.TITLE, f"{repos.BODY} {words}", **facts)

    def ref(self, issue):
        return IssueRef(*issue.repository.split("/"), issue.number)

    def record(self, issue):
        return self.records.get(self.ref(issue))

    def run(self, issue, **variables):
        """What a job does for an event. True where it would exit 0."""
        wiring = self.wiring(**variables)
        return wiring.worker.work(self.ref(issue), fetch_issue(self.wiring().github, self.ref(issue)))

    def resume(self, issue, **variables):
        return self.wiring(**variables).worker.work(self.ref(issue))

    def wait(self, seconds):
        self.skew += timedelta(seconds=seconds)

    def write(self, issue, **fields):
        """Change the document as another service would."""
        store = self.records._store
        assert store.swap(store.find(self.ref(issue)), fields)

    def reset(self, issue):
        self.write(issue, status="UNTRIAGED", triage_attempts=0)


@pytest.fixture(params=["sqlite", "firestore"])
def world(request, env, github, model, shop, outbox):
    env.update(TARGET_CWD=str(shop), CARETAKER_ACTIONS="github", CARETAKER_REPOSITORIES="acme/shop")
    if request.param == "sqlite":
        return World(github, model, outbox)
    project, pulled = request.getfixturevalue("project"), []
    return World(github, model, lambda: pulled.extend(project.pull("ready")) or pulled)


@pytest.fixture
def run_file(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def saved_backlog(world, cli, run_file):
    """Opens an issue with each of the words, and triages the repository into `run_file`."""

    def triage(*words, code=0):
        issues = [world.open(each) for each in words]
        assert cli("triage", "acme/shop", "--save", run_file, "--concurrency", 1).code == code
        return issues

    return triage


one_store = pytest.mark.parametrize("world", ["sqlite"], indirect=True)
