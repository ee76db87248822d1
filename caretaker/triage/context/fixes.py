"""What triage makes of the commits that may have fixed an issue, or caused it."""

from collections.abc import Iterator

from caretaker.search.fixes.found import Fixes

SHOWN = 3
UNDATED_DEPTH = 500
"""An issue that reaches the job without a date is a new one, and every job pays for the history that it reads."""
_WORTH_A_LOOK = 0.03


def for_explorer(fixes: Fixes) -> Iterator[tuple[str, str]]:
    """Titled lists. An issue with no likely commit gets none, and so pays nothing."""
    if likely := [each for each in fixes.commits if each.score >= _WORTH_A_LOOK]:
        marked = (f"{'Strong match: ' * each.strong}{each}" for each in likely)
        yield (
            "Commits that may have fixed it, by words alone; search_history shows one by its id",
            "\n".join(marked),
        )
    if (regression := fixes.regression) and regression.suspects:
        lines = [f"Changes to the leads {regression.span}:", *map(str, regression.suspects[:SHOWN])]
        yield "Commits that may have caused it", "\n".join(lines)
