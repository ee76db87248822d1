"""The command line. Each command imports what it needs only when it runs, so `--help` is quick."""

import io
import logging
import sys
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer import Argument, Exit, Option
from typer.core import TyperGroup

from caretaker.cli.console import notice, say, say_json
from caretaker.cli.process import stop_on_sigterm
from caretaker.domain.errors import CaretakerError, InputError, SettingsError, describe
from caretaker.domain.text.escapes import disarm

if TYPE_CHECKING:
    from caretaker.setup.inputs import Inputs
    from caretaker.setup.wiring import Wiring

COMMANDS_BY_JOB = {
    "Try it, with nothing posted": ("triage", "brief", "backtest"),
    "Switch it on": ("init", "doctor", "serve"),
    "Daily work": ("review", "status", "approve", "retry", "report", "apply"),
    "Tune it": ("score", "compare", "learn"),
    "Search, with no model": ("locate", "similar", "fixed", "labels"),
    "Run by an editor or a deployment": ("mcp", "action", "job", "relay", "sweep"),
}


class CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=CommandsByJob,
    help="Triage GitHub issues: label them, draft answers, and plan fixes that are checked against the code.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class EngineChoice(StrEnum):
    gemini = "gemini"
    openai = "openai"
    offline = "offline"


Source = Annotated[
    str, Argument(metavar="SOURCE", help="An issue's URL, owner/repo#42, 42, an export, or - for stdin.")
]
RepoDir = Annotated[Path | None, Option(help="The checkout. Default: this one if it fits, else a cached clone.")]
EngineOption = Annotated[
    EngineChoice | None, Option(help="The engine. Default: CARETAKER_ENGINE, else gemini if there is a key.")
]
JsonOption = Annotated[bool, Option("--json", help="Print only JSON, for programs.")]
Earlier = Annotated[str | None, Option(help="An export of issues. Default: a cache kept from GitHub.")]
Top = Annotated[int, Option(min=1, max=1000, help="How many to list.")]
Limit = Annotated[int | None, Option(min=1, help="Stop after this many issues.")]
Concurrency = Annotated[int, Option(min=1, max=256, help="How many issues at a time.")]
Save = Annotated[Path | None, Option(dir_okay=False, help="Where results go. What it holds is not run again.")]
Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535, envvar="PORT", help="The port to listen on.")]


def _wiring(level: int = logging.WARNING, plain: bool = True) -> "Wiring":
    """Read the settings, and start a log that masks their secrets."""
    from caretaker.cli.logs import start_logging
    from caretaker.setup.wiring import Wiring

    wiring = Wiring()
    start_logging(wiring.settings.secrets, plain=plain, level=level)
    return wiring


def _service() -> "Wiring":
    stop_on_sigterm()
    return _wiring(logging.INFO, plain=False)


def _inputs(source: str, repo_dir: Path | None, engine: str | None = None, is_logged: bool = True) -> "Inputs":
    from caretaker.cli.logs import start_logging
    from caretaker.setup.inputs import Inputs

    inputs = Inputs(source, repo_dir, engine, notice)
    if is_logged:
        start_logging(inputs.wiring.settings.secrets, plain=True, level=logging.WARNING)
    return inputs


def _date(text: str) -> datetime:
    from caretaker.issues.dates import read_date

    return read_date(text)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"caretaker {version('caretaker')}")
        raise Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


@app.command()
def triage(
    source: Source,
    repo_dir: RepoDir = None,
    engine: EngineOption = None,
    issues: Earlier = None,
    as_json: JsonOption = False,
    label: Annotated[list[str] | None, Option(help="Only issues with this label. May be repeated.")] = None,
    unlabelled: Annotated[bool, Option("--unlabelled", help="Only issues with no label.")] = False,
    since: Annotated[datetime | None, Option(parser=_date, metavar="DATE", help="Only issues filed since.")] = None,
    limit: Limit = None,
    concurrency: Concurrency = 4,
    save: Save = None,
) -> None:
    """Show what it would do with an issue, or with all of owner/repo."""
    from caretaker.backlog.dry_run import Filters
    from caretaker.cli import dry_run
    from caretaker.setup.dry_runs import use_export

    inputs, filters = _inputs(source, repo_dir, engine), Filters(label or [], unlabelled, since, limit)
    status = use_export(inputs, issues)
    raise Exit(dry_run.triage(inputs, filters, save, concurrency, as_json) or status)


@app.command()
def locate(source: Source, repo_dir: RepoDir = None, top: Top = 10, as_json: JsonOption = False) -> None:
    """Rank the files and tests that an issue is about."""
    from caretaker.cli import search

    raise Exit(search.locate(_inputs(source, repo_dir, is_logged=False), top, as_json))


@app.command()
def fixed(source: Source, repo_dir: RepoDir = None, top: Top = 5, as_json: JsonOption = False) -> None:
    """Rank the commits that may have fixed an issue already."""
    from caretaker.cli import search

    raise Exit(search.fixed(_inputs(source, repo_dir, is_logged=False), top, as_json))


@app.command()
def similar(source: Source, issues: Earlier = None, top: Top = 10, as_json: JsonOption = False) -> None:
    """Rank the earlier issues that an issue may duplicate."""
    from caretaker.cli import earlier_issues

    raise Exit(earlier_issues.similar(_inputs(source, None), issues, top, as_json))


@app.command()
def labels(source: Source, issues: Earlier = None, top: Top = 5, as_json: JsonOption = False) -> None:
    """Rank the repository's own labels for an issue."""
    from caretaker.cli import earlier_issues

    raise Exit(earlier_issues.labels(_inputs(source, None), issues, top, as_json))


@app.command()
def learn(repository: Annotated[str | None, Argument(help="owner/repo. Default: the allowlist.")] = None) -> None:
    """Refresh the cached issues and the learned labels, for later runs to use."""
    from caretaker.cli import setup

    setup.learn(_wiring(), repository)


@app.command()
def backtest(
    repository: Annotated[str | None, Argument(help="owner/repo, for its closed issues, or a saved backtest.")] = None,
    issues: Annotated[str | None, Option(help="An export of issues, instead.")] = None,
    repo_dir: RepoDir = None,
    engine: EngineOption = None,
    as_json: JsonOption = False,
    limit: Limit = None,
    max_cost: Annotated[float | None, Option(min=0, help="Start no issue once this much is spent.")] = None,
    max_tokens: Annotated[int | None, Option(min=0, help="Start no issue once this many tokens are used.")] = None,
    concurrency: Concurrency = 1,
    save: Save = None,
    fresh: Annotated[bool, Option("--fresh", help="Discard the saved results and start again.")] = False,
    judge: Annotated[
        bool, Option("--judge", help="Have a model compare each plan and draft with the real one.")
    ] = False,
) -> None:
    """Score triage on closed issues, against how they really ended."""
    from caretaker.backlog.saved_run import is_saved_run
    from caretaker.cli import backtest as command
    from caretaker.evaluate.backtest import Limits

    if not (source := issues or repository) or (issues and repository):
        raise InputError("Give one of owner/repo, --issues FILE, or a saved backtest.")
    inputs, limits = _inputs(source, repo_dir, engine), Limits(limit, max_cost, max_tokens, concurrency)
    if not is_saved_run(Path(source)):
        raise Exit(command.backtest(inputs, limits, save, fresh, judge, as_json))
    if limit or save or fresh:
        raise InputError(f"{source} is a saved run, which is not triaged again. Leave out --limit, --save and --fresh.")
    raise Exit(command.show_saved(inputs, limits, judge, as_json))


@app.command()
def compare(
    first: Annotated[Path, Argument(help="A run that backtest saved.")],
    second: Annotated[Path, Argument(help="Another, to hold against it.")],
    as_json: JsonOption = False,
) -> None:
    """Set two backtests side by side, issue by issue."""
    from caretaker.cli.compare import show_comparison

    show_comparison(first, second, as_json)


@app.command()
def review(
    what: Annotated[
        str | None, Argument(metavar="[RUN | owner/repo]", help="A saved run, or a repository. Default: the store.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on. Default: a free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    repo_dir: RepoDir = None,
) -> None:
    """Open the inbox: approve plans, post answers and decide the rest."""
    from caretaker.cli import review as command

    stop_on_sigterm()
    command.review(_wiring().settings, what, repo_dir, port, opens_browser=not no_browser)


@app.command()
def report(
    run: Annotated[Path | None, Argument(help="A run that triage or backtest saved. Default: the store.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path("caretaker-report.html"),
    limit: Annotated[int, Option(min=1, help="How many of the store's newest records.")] = 1000,
) -> None:
    """Write a run or the live store as one read-only page, to share."""
    from caretaker.cli import review as command

    command.report(_wiring().settings, run, output, limit)


@app.command()
def apply(
    run: Annotated[Path, Argument(help="A run that triage saved.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    decisions: Annotated[Path | None, Option(help="A JSON file of what to skip or change.")] = None,
) -> None:
    """Act on a saved dry run, with no model call."""
    from caretaker.cli import apply as command

    raise Exit(command.apply(_wiring(), run, decisions, yes))


@app.command()
def brief(
    source: Source,
    run: Annotated[Path | None, Option(help="A run that triage saved, to take the plan from.")] = None,
    repo_dir: RepoDir = None,
    engine: EngineOption = None,
    issues: Earlier = None,
    as_json: JsonOption = False,
) -> None:
    """Print an issue's plan as a Markdown task for a coding agent."""
    from caretaker.setup import dry_runs

    inputs = _inputs(source, repo_dir, engine)
    status = dry_runs.use_export(inputs, issues)
    written = dry_runs.brief(inputs, run)
    if as_json:
        say_json(written._asdict())
    else:
        print(disarm(written.brief), end="", flush=True)
    raise Exit(status)


@app.command()
def init(
    repo_dir: Annotated[Path | None, Option(help="The checkout. Default: this one.")] = None,
    repository: Annotated[str | None, Option(help="owner/repo. Default: the checkout's remote.")] = None,
    issues: Earlier = None,
    force: Annotated[bool, Option("--force", help="Replace an existing config.")] = False,
) -> None:
    """Write .github/caretaker.toml with what recent issues bear out."""
    from caretaker.cli import setup

    raise Exit(setup.init(_wiring(), repo_dir, repository, issues, force))


@app.command()
def doctor(
    repository: Annotated[str | None, Argument(help="owner/repo. Default: the allowlist, or this one.")] = None,
    repo_dir: RepoDir = None,
) -> None:
    """Check the set-up, with a short call to each model, and say how to mend it."""
    from caretaker.cli import setup

    raise Exit(setup.doctor(_wiring(), repository, repo_dir))


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8080) -> None:
    """Receive GitHub's webhook at POST /webhook."""
    from caretaker.cli import services

    services.serve(_service(), host, port)


@app.command()
def mcp(repo_dir: RepoDir = None) -> None:
    """Serve read-only tools to an editor or a coding agent, over stdio."""
    if find_spec("mcp") is None:
        raise SettingsError('The MCP server is an extra. In the clone, run: pip install ".[mcp]"')
    from caretaker.mcp.server import serve

    serve(_wiring().settings, repo_dir)


@app.command()
def status(
    issue: Annotated[str | None, Argument(help="owner/repo#42, to show one record in full.")] = None,
    state: Annotated[str | None, Option(help="Only this state, such as NEEDS_HUMAN.")] = None,
    limit: Annotated[int, Option(min=1, help="How many to list for each state.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List what waits for you, and then the other issues of live triage."""
    from caretaker.cli import status as command

    command.status(_wiring(), issue, state, limit, as_json)


@app.command()
def score(
    repository: Annotated[
        str | None, Argument(help="owner/repo. Default: the allowlist, the store's, or this.")
    ] = None,
    since: Annotated[
        datetime | None, Option(parser=_date, metavar="DATE", help="The first day. Default: 90 days ago.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what people kept and corrected of live triage, and the cost."""
    from caretaker.cli.score import show_scores

    show_scores(_wiring(), repository, since, as_json)


@app.command()
def sweep(now: Annotated[bool, Option("--now", help="Do not wait for pauses to end.")] = False) -> None:
    """Resume unfinished work and find missed events."""
    from caretaker.cli import sweep as command

    raise Exit(command.sweep(_service(), now))


@app.command()
def retry(issue: Annotated[str, Argument(help="owner/repo#42")]) -> None:
    """Queue an issue, for serve or sweep to triage again."""
    from caretaker.cli.status import run_retry

    run_retry(_wiring(), issue)


@app.command()
def approve(issue: Annotated[str, Argument(help="owner/repo#42")]) -> None:
    """Send an issue's held plan to the coding agent."""
    from caretaker.cli.status import run_approve

    raise Exit(run_approve(_wiring(logging.ERROR), issue))


@app.command()
def job() -> None:
    """Triage the issue in ISSUE_DETAILS, as the Cloud Run Job does."""
    from caretaker.cli.job import job_main

    raise Exit(job_main())


@app.command()
def relay(host: Host = "127.0.0.1", port: Port = 8080) -> None:
    """Start jobs (POST /issues) and write to GitHub (POST /egress) for Pub/Sub."""
    from caretaker.cli import services

    services.relay(_service(), host, port)


@app.command()
def action(dry_run: Annotated[bool, Option("--dry-run", help="Only write the job summary.")] = False) -> None:
    """Handle the event of a GitHub Actions run."""
    from caretaker.action.step import run_action

    raise Exit(run_action(_wiring(logging.INFO), dry_run))


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="caretaker")
    except (CaretakerError, OSError) as error:
        notice(f"error: {describe(error)}")
        _drop_unwritable_output()
        sys.exit(2 if isinstance(error, InputError | SettingsError) else 1)
    sys.exit(1)


def _drop_unwritable_output() -> None:
    """Close standard output if it cannot be written, or Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()
