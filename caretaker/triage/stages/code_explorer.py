"""The second stage: should the code change, and if so, where does it go wrong?"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from caretaker.agent.tools import FUNCTIONS
from caretaker.domain.config import Config
from caretaker.domain.verdict.result import NO_TEST, Evidence, Exploration
from caretaker.repo.checkout import Checkout, Unreadable
from caretaker.repo.kinds import is_test
from caretaker.search.files.index.outline import outline_of
from caretaker.triage.case import Case
from caretaker.triage.context import code, commits, docs, issue, project, releases, threads
from caretaker.triage.context.section import section
from caretaker.triage.stages import sources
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


_WITH_REPLY = ("intended", "elsewhere", "needs_decision", "unclear", "duplicate")


@section("", budget=400)
def _first_judgement(case: Case) -> str:
    if case.verdict["kind"] == "question":
        return "This is a question. If the docs, the code or earlier issues answer it, give `intended` and a `reply`."
    if match := case.verdict.get("same_as"):
        return f"This looks like #{match['number']}, which is closed. See whether the way that ended answers this too."
    return ""


class CodeExplorer(Stage[Exploration]):
    name = "code_explorer"
    title = "Exploring the code"
    sections = (
        project.revision,
        code.layout,
        project.date,
        issue.thread,
        issue.decision,
        releases.reporters_release,
        commits.named,
        commits.linked_lines,
        code.notes,
        code.generated,
        code.folders,
        code.leads,
        code.tests,
        docs.passages,
        commits.possible_fixes,
        commits.possible_causes,
        _first_judgement,
        threads.endings,
    )
    tools = FUNCTIONS.values()
    reads_threads = True

    def run(self, case: Case, ask: Callable[[], Exploration]) -> None:
        case.result["exploration"] = found = ask()
        if original := found.pop("original", None):
            case.verdict["same_as"] = original
        if found["outcome"] == "unclear":
            question = found.pop("reply")
            case.verdict.update({"quality": "NEEDS_INFO", "comment": question})
        if case.verdict["kind"] == "question":
            return  # it stays one, and only gains a draft
        case.verdict["outcome"] = found["outcome"]
        if (commit := found.get("fix_commit")) and (fix := case.releases.first_with(commit)):
            case.verdict["fixed_by"] = fix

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
        if found["outcome"] == "needs_decision" and case.settled.is_decided:
            found["outcome"] = "suspected"
            errors += [] if is_last_try else [f"outcome: {issue.DECIDED}"]
        # What follows costs a repair while there is one. After that it lowers the outcome.
        doubts = [*_check_quotes(checkout, found), *_check_fix(case, found), *_check_outcome(checkout, found)]
        if found["outcome"] in ("found", "suspected") and not primary and not errors:
            doubts.append("primary_source_files: name the files to change, or give the outcome not_found.")
        doubts += _check_answer(case, found, is_last_try)
        if doubts and not is_last_try:
            return [*errors, *doubts]
        _keep_answer_if_sound(found, is_sound=not doubts)
        if found["outcome"] in ("found", "suspected") and not primary:
            found["outcome"] = "not_found"
        elif found["outcome"] == "found" and (doubts or found.get("alternatives")):
            found["outcome"] = "suspected"
        return errors


def _check_answer(case: Case, found: Exploration, is_last_try: bool) -> Iterator[str]:
    """Say what is missing from an answer that needs no fix, or is not borne out. Other outcomes keep no reply."""
    outcome, reply, number = found["outcome"], found.pop("reply", "").strip(), found.pop("same_as", 0)
    if outcome not in _WITH_REPLY:
        found.pop("sources", None)
        return
    if outcome == "duplicate":
        earlier = (sources.offered(case, number) or case.earlier_issues.thread(case.issue, number)) if number else None
        if not (original := sources.confirm_duplicate(case, earlier)):
            found.pop("sources", None)
            yield "same_as: this cannot be called a duplicate of that. Name an earlier issue, or change the outcome."
            return
        found["same_as"], found["original"] = number, original
        if original["open"] and case.verdict["kind"] == "bug":
            found.pop("sources", None)  # the config's comment is all that is posted
            return
        reply = reply or f"This looks like the same problem as #{original['number']}."
    yield from sources.check_sources(case, found)
    if outcome in ("intended", "needs_decision") and not sources.has_grounds(found):
        yield f"evidence: `{outcome}` needs a quote from the code, the docs or a maintainer, or a commit."
    if reply:
        found["reply"] = reply
        yield from sources.check_reply(case, found, reply, is_last_try)
    elif outcome != "elsewhere":
        yield f"reply: `{outcome}` needs one."


def _keep_answer_if_sound(found: Exploration, is_sound: bool) -> None:
    """Drop a reply that is still in doubt, and an outcome that has lost what it rests on."""
    if not is_sound and found.pop("reply", ""):
        found["exploration_notes"] += sources.DROPPED
    rests_on = {"intended": sources.has_grounds(found), "unclear": "reply" in found, "duplicate": "original" in found}
    if not rests_on.get(found["outcome"], True):
        found["outcome"] = "not_found"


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


def _check_fix(case: Case, found: Exploration) -> Iterator[str]:
    named = found.pop("fix_commit", "").strip()
    if found["outcome"] != "already_fixed" or named.upper() in ("", NO_TEST):
        return
    known = case.releases
    if not (commit := case.history.resolve(named)):
        yield f"fix_commit: {named[:64]} is not in this history. Take one from search_history, or leave it out."
    elif known.running and not known.first_with(commit):
        yield f"fix_commit: the reporter's {known.running.name} has it already, so it did not fix this. Look further."
    else:
        found["fix_commit"] = commit


def _check_outcome(checkout: Checkout, found: Exploration) -> Iterator[str]:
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
