"""Sections on the commits that may have fixed an issue, or caused it. With no likely commit they cost nothing."""

from caretaker.triage.case import MOST_COMMITS, Case
from caretaker.triage.context.section import fence, section

_WORTH_A_LOOK = 0.03


@section("Commits that may have fixed it, by words alone; search_history shows one by its id", budget=4000)
def possible_fixes(case: Case) -> str:
    likely = [each for each in case.fixes.commits if each.score >= _WORTH_A_LOOK]
    return fence("\n".join(f"Strong match: {each}" if each.strong else str(each) for each in likely)) if likely else ""


@section("Commits that may have caused it", budget=4000)
def possible_causes(case: Case) -> str:
    if not ((regression := case.fixes.regression) and regression.suspects):
        return ""
    return fence("\n".join([f"Changes to the leads {regression.span}:", *map(str, regression.suspects[:MOST_COMMITS])]))
