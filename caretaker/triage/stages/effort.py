"""The third stage: how much work is the fix?"""

from collections.abc import Callable

from caretaker.domain.verdict.result import Estimate
from caretaker.triage.case import Case
from caretaker.triage.context import findings, issue
from caretaker.triage.stages.stage import Stage


class Effort(Stage[Estimate]):
    name = "effort"
    title = "Estimating the effort"
    sections = (issue.in_brief, findings.in_brief)

    def run(self, case: Case, ask: Callable[[], Estimate]) -> None:
        estimate = ask()
        case.verdict["effort_estimate"] = estimate["effort_estimate"]
        case.verdict["effort_reasoning"] = estimate["effort_reasoning"]

    def offline(self, case: Case) -> Estimate:
        from caretaker.triage.offline.effort import estimate_effort  # slow to load, and a model needs none of it

        return estimate_effort(case.report.title, case.text, case.leads)
