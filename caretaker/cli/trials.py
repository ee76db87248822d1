"""Show how each label did, as a table."""

from collections.abc import Iterable

from caretaker.cli.widgets import rate, show_table


def label_row(name: str, examples: int, picked: int, right: int, applied: bool) -> tuple[str, ...]:
    return name, rate(right, picked), rate(right, examples), "yes" if applied else "no"


def show_labels(rows: Iterable[tuple[str, ...]]) -> None:
    if rows := list(rows):
        show_table([("Label", "Precision", "Recall", "Would be applied"), *rows])
