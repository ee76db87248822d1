"""What a label's name says: whether to learn it, and which family it belongs to."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from caretaker.domain.issue.labels import has_label, label_key
from caretaker.search.files.index.terms import parts

_FAMILY = re.compile(r"\W*(?:(\w[\w ]{0,20}?) ?[:/]+ ?|([A-Z]{1,2}|area|kind|type|priority|os|platform)-)(?=\S)")
# Both are matched against the name's words in lower case, with single spaces between them.
_STEP = re.compile(
    r"""(?: needs? | awaiting | waiting | pending | closed | has | status | resolution | resolved | triage | triaged
          | untriaged | blocked | fixed | verified | verification | confirmed | unconfirmed | backport | cherry\ pick
          | ready | caretaker | no\ (?:response|activity|repro\w*) | can(?:not|\ ?t|\ not)\ repro\w*
          | not\ (?:repro\w*|planned|a\ bug|an\ issue) | (?:un|ir)reproducible | (?:as|by)\ design(?:ed)?
          | work(?:s|ing)\ (?:as|for) | out\ of\ scope | in\ (?:progress|review|discussion) | on\ hold
          | under\ (?:review|discussion|investigation) | more\ info\w* | disposition
        )\b""",
    re.X,
)
_ENDING = re.compile(
    r"""\b(?: stale | rotten | won\ ?t\ ?(?:fix|do) | will\ not\ fix | duplicate | dupe | worksforme | needinfo | spam
            | good\ (?:first|second) | first\ timers? | (?:help|prs?|contributions?)\ (?:wanted|welcome)
            | up\ for\ grabs | hacktoberfest | gsoc | mentor(?:ed)? | nominated | comment\ period | autoclose
            | frozen\ due | lifecycle\ (?:frozen|active)
          )\b
      | \b(?: needed | invalid | triaged | released | (?:info|information|feedback|repro\w*)\ (?:required|requested))$
      | ^(?: locked | outdated | inactive | abandoned | obsolete | declined | rejected | accepted | approved | answered
           | done | wip | backlog | planned | investigating | reproduced )$""",
    re.X,
)
_STEP_FAMILIES = ("s", "state", "stat", "stage", "close", "workflow", "bot")
_SUBJECT_FAMILIES = ("a", "area", "component", "comp", "module", "topic", "scope", "pkg", "package", "feature")


def is_learned(name: str, include: Collection[str], exclude: Collection[str]) -> bool:
    return not _matches(name, exclude) and (_matches(name, include) or not _is_process(name))


def split_family(name: str) -> tuple[str, str]:
    """A label's prefix and the rest: `platform:windows` gives `platform` and `windows`. A plain name has no prefix."""
    match = _FAMILY.match(name)
    return ((match[1] or match[2]).lower(), name[match.end() :]) if match else ("", name)


def _matches(name: str, patterns: Collection[str]) -> bool:
    # A name such as `[type] bug` is not a pattern for itself.
    return has_label(patterns, name) or any(fnmatchcase(label_key(name), label_key(each)) for each in patterns)


def _is_process(name: str) -> bool:
    name = re.sub(r"^:\w+: *", "", name)
    family, rest = split_family(name)
    if family in _SUBJECT_FAMILIES:
        return False
    whole, rest = (" ".join(parts(each)).lower() for each in (name, rest))
    if family in _STEP_FAMILIES or whole in ("status bar", "status line"):
        return family in _STEP_FAMILIES
    return any(_STEP.match(words) or _ENDING.search(words) for words in (whole, rest))
