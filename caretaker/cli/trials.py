"""Show how each label did, as a table."""

from collections.abc import Iterable, Sequence

from caretaker.cli.console import say
from caretaker.cli.widgets import rate, show_table
from caretaker.domain.text.wording import plural
from caretaker.search.labels.trials import LabelTrial


def show_trials(trials: Sequence[LabelTrial], caveat: str) -> None:
    """Show the labels that were tried, with the applied ones first. Hundreds may never have been picked."""
    tried = sorted((each for each in trials if each.applied or each.picked), key=lambda each: not each.applied)
    show_labels(label_row(each.name, each.examples, each.picked, each.right, each.applied) for each in tried)
    if caveat:
        say(f"  {caveat}")
    elif len(tried) < len(trials):
        say(f"  Never picked, and so not applied: {plural(len(trials) - len(tried), 'label')}.")


def label_row(name: str, examples: int, picked: int, right: int, applied: bool) -> tuple[str, ...]:
    return name, rate(right, picked), rate(right, examples), "yes" if applied else "no"


def show_labels(rows: Iterable[tuple[str, ...]]) -> None:
    if rows := list(rows):
        show_table([("Label", "Precision", "Recall", "Would be applied"), *rows])
