"""The four stages from rules and the index alone. It offers leads and says that it knows no cause."""

from dataclasses import replace

from caretaker.domain.verdict.result import NO_TEST, Estimate, Evidence, Exploration, Judgement, Spec
from caretaker.repo.frameworks import detect_framework
from caretaker.search.files.leads import Lead
from caretaker.search.fixes.found import RankedCommit
from caretaker.triage.case import Case
from caretaker.triage.offline import judge
from caretaker.triage.offline.effort import estimate_effort

_DISCLAIMER = "The offline engine matches the report's words to the code; no model has read either."


class OfflineEngine:
    name = "offline"
    model = None

    def judge(self, case: Case) -> Judgement:
        report = case.attachments.pasted_into(case.report)
        judgement = judge.judge(report, case.issue.replies, known_kind=case.known_kind)
        if judgement.kind in ("question", "task"):
            return replace(judgement, confident=False)  # advice, which never closes an issue
        needs_code = judgement.quality == "OK" and not judgement.sensitive
        is_unknown = needs_code and not case.leads.supported and not _likely_fix(case)
        return judge.nothing_matches(report) if is_unknown else judgement

    def explore(self, case: Case) -> Exploration:
        leads = case.leads
        notes = [_DISCLAIMER, *(f"{lead.path}: {lead.why}." for lead in _supported(case))]
        # Never a `fix_commit`, which would be put to the reporter although nobody has read it.
        if fix := _likely_fix(case):
            notes.insert(0, f"It may be fixed already, by {fix}.")
        return Exploration(
            primary_source_files=[lead.path for lead in _supported(case)],
            related_files=[lead.path for lead in leads.files[leads.supported : 5]],
            test_file=leads.tests[0].path if leads.tests else NO_TEST,
            exploration_notes=" ".join(notes),
            evidence=[evidence for lead in _supported(case) for evidence in _evidence(lead)],
            outcome="already_fixed" if fix else "suspected",
        )

    def estimate(self, case: Case, found: Exploration) -> Estimate:
        return estimate_effort(case.report.title, case.text, case.leads)

    def specify(self, case: Case, found: Exploration) -> Spec:
        files, test = found["primary_source_files"], found["test_file"]
        text, title = case.text.strip(), case.report.title.strip() or "See the context."
        framework = NO_TEST if test == NO_TEST else detect_framework(case.workspace.checkout, files[0], test)
        by_hand = ["Follow the report's steps before and after the change, and compare what happens."]
        by_test = [f"Add the report's case to {test} and see it fail.", "Run that file again after the change."]
        return Spec(
            summary={
                "problem": title,
                "root_cause": f"Not determined. {_DISCLAIMER} The files are leads.",
                "context": "The report, which is untrusted text:\n" + text[:3000] + "…" * (len(text) > 3000),
            },
            implementation_plan={
                "files_to_modify": files,
                "steps": [
                    "Reproduce the problem from the report.",
                    *(f"Read {_places(lead)} ({lead.why})." for lead in _supported(case)),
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


def _likely_fix(case: Case) -> RankedCommit | None:
    """None once the issue is labelled as a bug to fix, or a person who had it wants a plan all the same."""
    return None if case.settled.is_bug or case.settled.was_sent_back else case.fixes.strong


def _supported(case: Case) -> tuple[Lead, ...]:
    return case.leads.files[: case.leads.supported]


def _evidence(lead: Lead) -> list[Evidence]:
    lines = [(each.line, each.text.split("\n")[each.line - each.start].strip()[:200]) for each in lead.passages[:2]]
    return [Evidence(path=lead.path, line=line, quote=quote) for line, quote in lines if quote]


def _places(lead: Lead) -> str:
    names = dict.fromkeys(f"`{passage.name}`" for passage in lead.passages[:2] if passage.name)
    return f"{' and '.join(names)} in {lead.path}" if names else lead.path
