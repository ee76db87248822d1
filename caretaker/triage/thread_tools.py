"""The tools that read earlier issues. They belong to a case, so that nothing filed after it can be seen."""

from caretaker.agent.toolbox import Query, Refused, Tool, bind
from caretaker.triage.case import Case
from caretaker.triage.context import threads


def search_issues(case: Case, query: Query) -> str:
    """Search earlier issues and their comments by words, such as a traced cause. Shows how each ended."""
    found = case.earlier_issues.search(case.issue, query)
    return "\n\n".join(threads.summary(case, each, report_bytes=400) for each in found) or "No earlier issue matches."


def view_issue(case: Case, number: int) -> str:
    """Read an earlier issue with its comments."""
    if earlier := case.earlier_issues.thread(case.issue, number):
        return threads.whole(case, earlier)
    raise Refused(f"#{number} is not an earlier issue that can be read. Find one with search_issues.")


def thread_tools(case: Case) -> list[Tool]:
    return [bind(search_issues, case), bind(view_issue, case)] if case.earlier_issues.exist(case.issue) else []
