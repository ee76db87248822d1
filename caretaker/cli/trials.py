"""Show how each label did, as a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from caretaker.cli.console import say
from caretaker.cli.tables import rate, show_table
from caretaker.domain.text.wording import plural

if TYPE_CHECKING:
    from caretaker.search.labels.trials import LabelTrial


class LabelRow(NamedTuple):
    name: str
    examples: int
    picked: int
    right: int
    applied: bool


def show_trials(trials: Sequence["LabelTrial"], caveat: str) -> None:
    """Those that would be applied come first. A repository may have hundreds that were never picked."""
    tried = sorted((each for each in trials if each.applied or each.picked), key=lambda each: not each.applied)
    show_label_rows([LabelRow(each.name, each.examples, each.picked, each.right, each.applied) for each in tried])
    if caveat:
        say(f"  {caveat}")
    elif len(tried) < len(trials):
        say(f"  Never picked, and so not applied: {plural(len(trials) - len(tried), 'label')}.")


def show_label_rows(rows: Sequence[LabelRow]) -> None:
    if not rows:
        return
    table = [("Label", "Precision", "Recall", "Would be applied")]
    for row in rows:
        applied = "yes" if row.applied else "no"
        table.append((row.name, rate(row.right, row.picked), rate(row.right, row.examples), applied))
    show_table(table)
