"""Tell which labels on past issues are a person's judgement, and which are only a program's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from caretaker.domain.issue.issue import Issue, is_app
from caretaker.search.threads.issue_cache import LabelChange


class Authorship(NamedTuple):
    """Labels in lower case, by issue number."""

    unconfirmed: dict[int, set[str]]
    refused: dict[int, set[str]]


def read_authorship(
    issues: Sequence[Issue], changes: Iterable[LabelChange], recorded: Mapping[int, Collection[str]], bot: str
) -> Authorship:
    """`recorded` has the labels that our records say we set, which is all there is to go by with a personal token.

    A person confirms a label by setting it, or by changing the issue's other labels later and leaving it on.
    """
    ours = {number: {name.lower() for name in names} for number, names in recorded.items()}
    unconfirmed = defaultdict(set, {number: set(names) for number, names in ours.items()})
    refused: dict[int, set[str]] = defaultdict(set)
    setters: dict[int, dict[str, str]] = defaultdict(dict)
    for change in changes:
        number, name, actor = change.issue, change.name.lower(), change.actor.lower()
        is_program = is_app(actor) or actor == bot.lower()
        if change.added and (is_program or (name in ours.get(number, ()) and name not in refused[number])):
            unconfirmed[number].add(name)
            setters[number][name] = actor
        elif not is_program:
            # The account that set a label may be Caretaker's, whose further labels confirm nothing.
            unconfirmed[number] -= {each for each, setter in setters[number].items() if setter != actor}
            (refused[number].discard if change.added else refused[number].add)(name)
    for issue in issues:
        number, present = issue.ref.number, {name.lower() for name in issue.labels}
        refused[number] = (refused[number] | ours.get(number, set())) - present
        unconfirmed[number] &= present
    return Authorship(dict(unconfirmed), dict(refused))
