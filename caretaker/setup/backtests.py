"""Build what a backtest needs: its issues, their history and the judge's model."""

from functools import partial
from pathlib import Path

from caretaker.agent.loop import Agent
from caretaker.domain.config import Config
from caretaker.domain.errors import InputError, SettingsError
from caretaker.domain.issue.issue import Issue
from caretaker.evaluate.cases import ClosedIssues
from caretaker.evaluate.fix_commits import FixCommits
from caretaker.issues.sources import InputRow
from caretaker.repo.checkout import Commit, open_checkout
from caretaker.repo.remotes import checkout_root
from caretaker.search.threads.live import read_thread
from caretaker.setup.engines import make_engine
from caretaker.setup.inputs import Inputs
from caretaker.setup.settings import Settings
from caretaker.triage.engines import ModelEngine
from caretaker.triage.workspace import Setup


def closed_issues(inputs: Inputs) -> ClosedIssues:
    def thread(row: InputRow) -> Issue:
        assert row.issue
        # Without a token, GitHub's few requests are needed for finding the fixes.
        if inputs.remote and inputs.wiring.has_github and row.lacks_comments:
            return read_thread(inputs.wiring.github, row.issue.ref) or row.thread
        return row.thread

    rows = inputs.rows("closed", needs_body=True)
    return ClosedIssues(inputs.source, rows, bool(inputs.remote), partial(_open, inputs), thread)


def _open(inputs: Inputs, row: InputRow) -> tuple[FixCommits, Setup]:
    assert row.issue
    wiring = inputs.wiring
    if folder := inputs.folder_for(row):
        newest = open_checkout(folder)
    else:
        inputs.notify(f"Fetching the history of {row.issue.ref.repository}…")
        newest = Commit(*wiring.clones.fetch(row.issue.ref.repository, whole_history=True))
    if newest.commit is None:
        raise InputError(f"{folder} has no git history, which a backtest needs. Give --repo-dir the root of a clone.")
    github, setup = wiring.github if inputs.remote else wiring.github_if_any, wiring.configs.setup_of(newest)
    return FixCommits(
        newest.without(setup[0].exclude), github, wiring.graph.closer if wiring.has_github else None
    ), setup


def judges_agent(inputs: Inputs) -> Agent:
    """Triage's model. If triage has none, the one that the environment gives."""
    for settings in (inputs.wiring.settings, Settings.from_environment()):
        if settings.caretaker_engine == "openai" or (settings.caretaker_engine != "offline" and settings.has_gemini):
            engine = make_engine(settings)
            assert isinstance(engine, ModelEngine)
            return engine.agent
    raise SettingsError("--judge needs a model. Set CARETAKER_ENGINE to gemini or openai, with that engine's key.")


def config_now(inputs: Inputs) -> Config | None:
    return inputs.wiring.configs.find(inputs.repo_dir or checkout_root(Path.cwd()))
