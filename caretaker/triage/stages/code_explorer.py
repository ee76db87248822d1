"""The second stage: where in the code does it go wrong?"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from caretaker.agent.tools import FUNCTIONS
from caretaker.domain.config import Config
from caretaker.domain.verdict.result import NO_TEST, Evidence, Exploration
from caretaker.repo.checkout import Checkout, Unreadable
from caretaker.repo.history import History
from caretaker.repo.kinds import is_test
from caretaker.search.files.index.outline import outline_of
from caretaker.triage.case import Case
from caretaker.triage.context import code, commits, docs, issue, project
from caretaker.triage.stages.paths import checked_test_file, existing_files
from caretaker.triage.stages.stage import Stage

OFFLINE_DISCLAIMER = "The offline engine matches the report's words to the code; no model has read either."

_STOCK = """
as async await begin break case catch class const continue def default do elif else end err error except exception
false finally fn for func function if import in let new nil none not null ok pass private public raise return self
static super switch then this throw true try undefined var void while with yield
"""
_STOCK_WORDS = frozenset(_STOCK.split())
# An import at any depth, or the head of an error handler.
_SCAFFOLD = re.compile(
    r"^[ \t}]*+(?:(?:from \S+ )?import |except\b[^:\n]*+:[ \t]*+(?:#|$)|(?:catch|rescue)\b[^{\n]*+\{?[ \t]*+$).*", re.M
)
# A value that is spelled with keywords or signs alone, where it is assigned, compared or passed.
_VALUE = re.compile(r"""(?:[=:,(]|\bis(?: not)?)\s*(?:(?i:true|false|none|null|nil|undefined)\b|\[\]|\{\}|""|'')""")


class CodeExplorer(Stage[Exploration]):
    name = "code_explorer"
    title = "Exploring the code"
    sections = (
        project.revision,
        code.layout,
        project.date,
        issue.thread,
        code.notes,
        code.folders,
        code.leads,
        code.tests,
        docs.passages,
        commits.possible_fixes,
        commits.possible_causes,
    )
    tools = FUNCTIONS.values()

    def run(self, case: Case, ask: Callable[[], Exploration]) -> None:
        case.result["exploration"] = found = ask()
        case.verdict["outcome"] = found["outcome"]
        if commit := found.get("fix_commit"):
            case.verdict["fixed_by"] = {"commit": commit, "tag": History(case.workspace.checkout).first_tag(commit)}

    def offline(self, case: Case) -> Exploration:
        leads, fix = case.leads, case.likely_fix
        notes = [OFFLINE_DISCLAIMER, *(f"{lead.path}: {lead.why}." for lead in case.best_leads)]
        # Never a `fix_commit`, which would be put to the reporter although nobody has read it.
        if fix:
            notes.insert(0, f"It may be fixed already, by {fix}.")
        return Exploration(
            primary_source_files=[lead.path for lead in case.best_leads],
            related_files=[lead.path for lead in leads.files[leads.supported : 5]],
            test_file=leads.tests[0].path if leads.tests else NO_TEST,
            exploration_notes=" ".join(notes),
            evidence=[
                Evidence(path=lead.path, line=passage.line, quote=quote)
                for lead in case.best_leads
                for passage in lead.passages[:2]
                if (quote := passage.text.split("\n")[passage.line - passage.start].strip()[:200])
            ],
            outcome="already_fixed" if fix else "suspected",
        )

    def with_model(self, case: Case, converse: Callable[[], Any]) -> Exploration:
        case.finish_search()
        return super().with_model(case, converse)

    def turns(self, config: Config) -> int:
        return config.budgets.turns

    def check(self, case: Case, found: Exploration, is_last_try: bool) -> list[str]:
        checkout = case.workspace.checkout
        errors: list[str] = []
        primary = existing_files(checkout, found["primary_source_files"], "primary_source_files", errors)
        related = existing_files(checkout, found["related_files"], "related_files", errors)
        found["primary_source_files"] = primary
        found["related_files"] = [path for path in related if path not in primary]
        found["test_file"] = checked_test_file(checkout, found["test_file"], errors)
        if found["test_file"] in primary and is_test(found["test_file"]) and not all(map(is_test, primary)):
            errors.append(f"primary_source_files: {found['test_file']} is the test; it belongs in test_file alone.")
        # What follows costs a repair while there is one. After that it lowers the outcome.
        doubts = [*_check_quotes(checkout, found), *_check_outcome(checkout, found)]
        if found["outcome"] in ("found", "suspected") and not primary and not errors:
            doubts.append("primary_source_files: name the files to change, or give the outcome not_found.")
        if doubts and not is_last_try:
            return [*errors, *doubts]
        if found["outcome"] in ("found", "suspected") and not primary:
            found["outcome"] = "not_found"
        elif found["outcome"] == "found" and (doubts or found.get("alternatives")):
            found["outcome"] = "suspected"
        return errors


def _is_telling(checkout: Checkout, evidence: Evidence) -> bool:
    """Whether a quote could show a cause: its lines that do work hold two names or values at least.

    Comments, imports and the heads of error handlers do no work, and keywords are no names.
    """
    text = checkout.read(evidence["path"])
    lines, is_logic = text.split("\n"), outline_of(evidence["path"], text).is_logic
    quoted = enumerate(evidence["quote"].split("\n"), evidence["line"] - 1)
    work = "\n".join(part for at, part in quoted if is_logic[at] and not _SCAFFOLD.match(lines[at]))
    names = [word for word in re.findall(r"\w+", work) if word.lower() not in _STOCK_WORDS]
    return len(names) > 1 or bool(names and _VALUE.search(work))


def _check_quotes(checkout: Checkout, found: Exploration) -> Iterator[str]:
    """Keep the quotes that are real, and say what is wrong with the others."""
    given, found["evidence"] = found["evidence"], []
    for evidence in given:
        try:
            if _find_quote(checkout, evidence):
                found["evidence"].append(evidence)
            else:
                yield f"evidence: {evidence['quote'][:60]!r} is not in {evidence['path']}. Copy the text exactly."
        except Unreadable as error:
            yield f"evidence: {error}"


def _check_outcome(checkout: Checkout, found: Exploration) -> Iterator[str]:
    named = found.pop("fix_commit", "").strip()
    if found["outcome"] == "already_fixed" and named.upper() not in ("", NO_TEST):
        if commit := History(checkout).resolve(named):
            found["fix_commit"] = commit
        else:
            yield f"fix_commit: {named[:64]} is not in this history. Take one from search_history, or leave it out."
    quoted = {evidence["path"] for evidence in found["evidence"] if _is_telling(checkout, evidence)}
    for path in found["primary_source_files"] if found["outcome"] == "found" else ():
        if path not in quoted:
            yield (
                f"evidence: `found` needs a quote from {path} that shows the fault, as an import, a comment or a lone "
                "name cannot. Add one, or say `suspected`."
            )


def _find_quote(checkout: Checkout, evidence: Evidence) -> bool:
    """Set the line and the quote to the nearest real occurrence, ignoring how white space was copied."""
    text = checkout.read(evidence["path"])
    evidence["path"] = checkout.normalise(evidence["path"])
    for quote in (evidence["quote"], re.sub(r"(?m)^\s*\d+\| ?", "", evidence["quote"])):
        pattern = r"\s+".join(map(re.escape, quote.split()))
        matches = list(islice(re.finditer(pattern, text), 500))
        if pattern and matches:
            places = [(text.count("\n", 0, match.start()) + 1, _aligned(text, match)) for match in matches]
            evidence["line"], evidence["quote"] = min(places, key=lambda place: abs(place[0] - evidence["line"]))
            return True
    return False


def _aligned(text: str, match: re.Match[str]) -> str:
    """The matched text. One of several lines keeps its first indentation, or the rest would not line up."""
    before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
    return before + match[0] if before.isspace() and "\n" in match[0] else match[0]
