"""Show a run and its result to a person."""

import re
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from caretaker.agent.events import AttachmentOpened, Event, Retried, StageFinished, StageStarted, ToolCalled
from caretaker.cli.console import notice
from caretaker.domain.record.record import Action
from caretaker.domain.text.escapes import disarm
from caretaker.domain.text.marker import without_marker
from caretaker.domain.text.wording import action_in_words, plural
from caretaker.domain.verdict.result import NO_TEST, Exploration, Result, Spec
from caretaker.domain.verdict.table import verdict_for
from caretaker.triage.pipeline import STAGES

_BULLET = re.compile(r"\d+[.:] |- ")
_STAGES: dict[str, str] = {stage.name: stage.title for stage in STAGES}


def show_event(event: Event) -> None:
    match event:
        case StageStarted():
            notice(f"{_STAGES[event.stage]}…")
        case ToolCalled() if event.name != "finish":
            arguments = " ".join(str(value)[:60] for value in event.arguments.values())
            notice(f"  {event.name[:40]} {arguments}{' (refused)' if event.refused else ''}")
        case ToolCalled(refused=True):
            notice(f"  sent back for repair: {event.output.rpartition(chr(10))[2].removeprefix('- ')[:200]}")
        case AttachmentOpened():
            notice(f"  {event.name} was not read: {event.problem}" if event.problem else f"  read {event.name}")
        case Retried():
            notice(f"  trying again: {event.reason}")
        case StageFinished() if event.seconds >= 1:
            notice(f"  {event.seconds:.1f} s")


def show_result(result: Result, actions: Sequence[Action], *, planned: bool, remarks: Sequence[str] = ()) -> None:
    verdict, found, run = result["triage_metadata"], result["exploration"], result["run"]
    is_leads = run["engine"] == "offline"
    name = verdict_for(verdict).title
    if result["workable_spec"] and verdict.get("outcome"):
        name += ", with leads but no cause" if is_leads else f", cause {verdict['outcome']}"
    _heading(f"Finding: {name}" + ("" if verdict["confident"] else " (unsure)"))
    _line(verdict["reasoning"])
    if result["workable_spec"]:
        _heading(f"Effort: {verdict['effort_estimate'].lower()}")
        _line(verdict["effort_reasoning"])
        _show_plan(result["workable_spec"], found, is_leads)
    elif found["exploration_notes"]:
        _show_findings(found)
    if draft := result.get("draft"):
        _heading("Draft reply")
        # Neither wrapped nor indented, so that it can be pasted.
        Console(highlight=False, soft_wrap=True).print(Text(disarm(draft["text"])))
    _show_suspects(result)
    _show_owners(result)
    _show_picks(result)
    _heading("What it would do" if planned else "Actions")
    for remark in filter(None, remarks):
        _line(remark)
    if not actions and not any(remarks):
        _line("None.")
    for action in actions:
        name = action_in_words(action.kind, action.labels)
        _line(name + ("" if planned else f" ({action.state.replace('written', 'written to the outbox')})"))
        if action.kind == "COMMENT":
            _line(without_marker(action.comment), 4, "dim")
    spent = f"{plural(run['model_calls'], 'model call')}, {plural(run['tokens']['total'], 'token')}"
    cost = f", cost {run['cost']:.4f}" if "cost" in run else ""
    _line(f"\n{run['model'] or 'Offline engine'}: {spent}, {run['seconds']:.1f} s{cost}", 0, "dim")


def _show_suspects(result: Result) -> None:
    if suspects := result.get("suspects"):
        _heading(f"Commits that touched this code between {suspects['worked']} and {suspects['broken'] or 'now'}")
        for each in suspects["commits"]:
            _line(f"- {each['sha'][:12]} {each['subject']} ({each['why']})")


def _show_owners(result: Result) -> None:
    if (owners := result.get("owners")) and any(owners.values()):
        _heading("Who should look")
        if owners["codeowners"]:
            _line(f"Code owners: {', '.join(owners['codeowners'])}")
        if owners["last_changed_by"]:
            _line(f"Last changed the quoted lines: {', '.join(owners['last_changed_by'])}")


def _show_picks(result: Result) -> None:
    if picks := result.get("labels"):
        _heading("The project's labels")
        for pick in picks:
            _line(" ".join(f"- {pick['name']} ({pick['source']}): {pick['why']}".split()))


def _show_findings(found: Exploration) -> None:
    _heading("What was found")
    _line(found["exploration_notes"])
    if "fix_commit" in found:
        _line(f"The commit: {found['fix_commit']}")
    _show_files([*found["primary_source_files"], *(each["path"] for each in found["evidence"])], found)
    _show_alternatives(found)


def _show_files(paths: list[str], found: Exploration) -> None:
    for path in dict.fromkeys(paths):
        _line(path, style="cyan")
        for evidence in found["evidence"]:
            if evidence["path"] == path:
                _line(f"{evidence['line']}: {evidence['quote']}", 4, "dim")
    if others := [path for path in found["related_files"] if path not in paths]:
        _line(f"See also: {', '.join(others)}")


def _show_alternatives(found: Exploration) -> None:
    if found.get("alternatives"):
        _heading("Other possible causes")
        _line("\n".join(f"- {each}" for each in found["alternatives"]))


def _show_plan(spec: Spec, found: Exploration, is_leads: bool) -> None:
    plan, testing = spec["implementation_plan"], spec["testing_strategy"]
    _heading("Leads" if is_leads else "Files")
    _show_files(plan["files_to_modify"], found)
    if not is_leads:
        _heading("Cause")
        _line(spec["summary"]["root_cause"])
    _show_alternatives(found)
    _heading("Where to start" if is_leads else "Plan")
    for number, step in enumerate(plan["steps"], 1):
        _line(f"{number}. {step}")
    framework = "" if testing["framework"] == NO_TEST else f" ({testing['framework']})"
    _heading(f"Test: {testing['test_file']}{framework}")
    for step in testing["verification_steps"]:
        _line(f"- {step}")


def _heading(text: str) -> None:
    _line(f"\n{text}", 0, "bold")


def _line(text: str, indent: int = 2, style: str = "") -> None:
    console = Console(highlight=False, soft_wrap=True)
    wrapper = textwrap.TextWrapper(
        min(console.width, 110), " " * indent, break_long_words=False, break_on_hyphens=False
    )
    for part in disarm(text).split("\n"):
        wrapper.subsequent_indent = " " * (indent + (len(bullet[0]) if (bullet := _BULLET.match(part)) else 0))
        console.print(Text(wrapper.fill(part), style))
