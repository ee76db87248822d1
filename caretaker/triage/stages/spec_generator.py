"""The last stage: the plan for a coding agent, and who should look at it."""

import posixpath
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from caretaker.agent.tools.files import view_file
from caretaker.agent.tools.symbols import view_symbol
from caretaker.domain.config import Config
from caretaker.domain.record.messages import MAX_READY_BYTES
from caretaker.domain.text.encoding import encode
from caretaker.domain.verdict.result import NO_TEST, Owners, PlanAnswer
from caretaker.repo.checkout import Checkout, folders_above
from caretaker.repo.codeowners import codeowners_of
from caretaker.repo.frameworks import detect_framework
from caretaker.repo.guides import guides_for
from caretaker.repo.kinds import is_test
from caretaker.repo.quotes import quoted_lines
from caretaker.search.files.leads import Lead
from caretaker.triage.branches import branch_note
from caretaker.triage.case import Case
from caretaker.triage.context import code, findings, issue
from caretaker.triage.stages import sources
from caretaker.triage.stages.code_explorer import OFFLINE_DISCLAIMER
from caretaker.triage.stages.paths import checked_test_file, existing_files
from caretaker.triage.stages.stage import Stage

_MOST_OWNERS = 10
# The rest of the ready event: names, ids and the commit.
_ENVELOPE_BYTES = 1000
_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "tox.ini", "pom.xml", "build.gradle", "go.mod")


class SpecGenerator(Stage[PlanAnswer]):
    name = "spec_generator"
    title = "Writing the plan"
    sections = (
        issue.thread,
        issue.decision,
        findings.answer,
        code.generated_in_findings,
        code.around_evidence,
        code.nearest_test,
        findings.test_framework,
    )
    tools = (view_symbol, view_file)

    def run(self, case: Case, ask: Callable[[], PlanAnswer]) -> None:
        blamed = _start_blaming(case)
        spec = PlanAnswer(issue_id=str(case.issue.ref)) | ask()
        if (outcome := spec.pop("outcome", "found")) != "found":
            case.found["outcome"] = outcome
        if (reply := spec.pop("reply", "")) and outcome == "needs_decision":
            case.found["reply"] = reply
        case.result["workable_spec"] = spec
        case.verdict["outcome"] = case.found["outcome"]  # a plan that strays from the findings lowers it
        files = spec["implementation_plan"]["files_to_modify"]
        case.result["guides"] = guides_for(case.workspace.checkout, files)
        case.result["quoted_lines"] = quoted_lines(case.workspace.checkout, case.found["evidence"])
        if generated := case.workspace.generated.among(files):
            case.result["generated_files"] = generated
        if note := branch_note(case):
            case.result["branch_note"] = note
            spec["summary"]["context"] = f"{note}\n\n{spec['summary']['context']}"
        codeowners = codeowners_of(case.workspace.whole, files)
        case.result["owners"] = Owners(
            codeowners=codeowners[:_MOST_OWNERS], last_changed_by=blamed.result()[:_MOST_OWNERS]
        )

    def offline(self, case: Case) -> PlanAnswer:
        files, test = case.found["primary_source_files"], case.found["test_file"]
        text, title = case.text.strip(), case.report.title.strip() or "See the context."
        framework = NO_TEST if test == NO_TEST else detect_framework(case.workspace.checkout, files[0], test)
        by_hand = ["Follow the report's steps before and after the change, and compare what happens."]
        by_test = [f"Add the report's case to {test} and see it fail.", "Run that file again after the change."]
        return PlanAnswer(
            summary={
                "problem": title,
                "root_cause": f"Not determined. {OFFLINE_DISCLAIMER} The files are leads.",
                "context": "The report, which is untrusted text:\n" + (f"{text[:3000]}…" if text[3000:] else text),
            },
            implementation_plan={
                "files_to_modify": files,
                "steps": [
                    "Reproduce the problem from the report.",
                    *(f"Read {_places(lead)} ({lead.why})." for lead in case.best_leads),
                    "Confirm the cause there or trace on, then make the smallest change that removes it.",
                ],
            },
            testing_strategy={
                "test_file": test,
                "expected_behavior": f"The reported problem no longer occurs: {title}",
                "verification_steps": by_hand if test == NO_TEST else by_test,
                "framework": framework,
            },
        )

    def turns(self, config: Config) -> int:
        return super().turns(config) + 1

    def check(self, case: Case, spec: PlanAnswer, is_last_try: bool) -> list[str]:
        if spec.get("outcome") == "needs_decision" and case.settled.is_decided:
            if not is_last_try:
                return [f"outcome: {issue.DECIDED}"]
            spec["outcome"] = "suspected"
        if spec.get("outcome") == "needs_decision":
            return _check_question(case, spec, is_last_try)
        checkout, found = case.workspace.checkout, case.found
        errors: list[str] = []
        plan, testing = spec["implementation_plan"], spec["testing_strategy"]
        plan["files_to_modify"] = existing_files(checkout, plan["files_to_modify"], "files_to_modify", errors)
        for path in plan["files_to_modify"]:
            if is_test(path) and path not in found["primary_source_files"]:
                errors.append(f"files_to_modify: {path} is a test. Name it in testing_strategy.test_file instead.")
        testing["test_file"] = checked_test_file(checkout, testing["test_file"], errors)
        if not errors and testing["test_file"] != NO_TEST:
            testing["framework"] = _framework(
                checkout, plan["files_to_modify"][0], testing["test_file"], testing["framework"]
            )
        named = [*found["primary_source_files"], *found["related_files"]]
        if found["outcome"] == "found" and (strays := [path for path in plan["files_to_modify"] if path not in named]):
            if is_last_try:
                found["outcome"] = "suspected"
            else:
                errors.append(f"files_to_modify: the findings do not name {', '.join(strays)}. Keep to their files.")
        excess = len(encode([spec, found["evidence"], branch_note(case)])) + _ENVELOPE_BYTES - MAX_READY_BYTES
        if excess > 0:
            errors.append(f"The plan is too long for the ready event. Shorten it by at least {excess:,} bytes.")
        return errors


def _check_question(case: Case, spec: PlanAnswer, is_last_try: bool) -> list[str]:
    """Check the reply that takes the plan's place. One that is still in doubt after the repairs is dropped."""
    reply = spec.get("reply", "").strip()
    doubts = list(sources.check_reply(case, case.found, reply, is_last_try)) if reply else ["reply: it is needed."]
    spec["reply"] = "" if doubts or not sources.has_grounds(case.found) else reply
    return [] if is_last_try else doubts


def _framework(checkout: Checkout, source: str, test: str, given: str) -> str:
    """The model's answer if the repository bears it out, else what is detected there."""
    detected = detect_framework(checkout, source, test)
    word = given.split()[0].lower()
    nearby = [test, *(posixpath.join(folder, name) for folder in folders_above(test) for name in _MANIFESTS)]
    if detected == NO_TEST or word in detected.lower():
        return given
    return given if any(word in text.lower() for _, text in checkout.read_many(nearby)) else detected


def _start_blaming(case: Case) -> Future[list[str]]:
    """Have git find who last changed the quoted lines, while the model writes the plan."""
    quoted: dict[str, list[int]] = {}
    for each in case.found["evidence"]:
        length = each["quote"].strip().count("\n") + 1
        quoted.setdefault(each["path"], []).extend(range(each["line"], each["line"] + length))
    pool = ThreadPoolExecutor(1)
    blamed = pool.submit(case.workspace.blame.names, quoted)
    pool.shutdown(wait=False)
    return blamed


def _places(lead: Lead) -> str:
    names = dict.fromkeys(f"`{passage.name}`" for passage in lead.passages[:2] if passage.name)
    return f"{' and '.join(names)} in {lead.path}" if names else lead.path
