"""Tell which labels on past issues are a person's judgement, and which are only a program's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from caretaker.domain.issue.history import IssueEvent
from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.labels import label_key


class Authorship(NamedTuple):
    """The labels that no person has confirmed, and those that one took off: in lower case, by issue number."""

    unconfirmed: dict[int, set[str]]
    refused: dict[int, set[str]]


def read_authorship(
    issues: Sequence[Issue],
    changes: Iterable[tuple[int, IssueEvent]],
    recorded: Mapping[int, Collection[str]],
    bot: str,
) -> Authorship:
    """Follow each issue's changes of labels.

    `recorded` has the labels that our records say we set, which is all there is to go by with a personal token.
    A person confirms a label by setting it, or by changing the issue's other labels later and leaving it on.
    """
    ours = {number: set(map(label_key, names)) for number, names in recorded.items()}
    unconfirmed = defaultdict(set, {number: set(names) for number, names in ours.items()})
    refused: dict[int, set[str]] = defaultdict(set)
    setters: dict[int, dict[str, str]] = defaultdict(dict)
    for number, change in changes:
        name, actor, is_added = label_key(change.label), change.actor.lower(), change.kind == "labeled"
        is_program = change.who == "program" or change.is_by(bot)
        if is_added and (is_program or (name in ours.get(number, ()) and name not in refused[number])):
            unconfirmed[number].add(name)
            setters[number][name] = actor
        elif not is_program:
            # The account that set a label may be Caretaker's, whose further labels confirm nothing.
            unconfirmed[number] -= {each for each, setter in setters[number].items() if setter != actor}
            (refused[number].discard if is_added else refused[number].add)(name)
    for issue in issues:
        number, present = issue.ref.number, set(map(label_key, issue.labels))
        refused[number] = (refused[number] | ours.get(number, set())) - present
        unconfirmed[number] &= present
    return Authorship(dict(unconfirmed), dict(refused))
