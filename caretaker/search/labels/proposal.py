"""Match a repository's labels and issue types to what the config can use them for."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from caretaker.domain.config import KindMarks, LabelGroup
from caretaker.domain.issue.kinds import is_named, kind_named
from caretaker.search.labels.model import LabelModel
from caretaker.search.labels.names import is_learned, split_family

_EFFORT = r"(effort|size|complexity|difficulty|estimate|e)"
_WANTS = r"(needs?|requires?|waiting (for|on)|awaiting)"
# For each of our labels, the words that projects use for it, the best first.
_SPELLINGS = {
    "small": (rf"{_EFFORT} (small|s|low|easy)", r"(small|low) (effort|complexity)"),
    "medium": (rf"{_EFFORT} (medium|m|moderate|intermediate)", r"medium (effort|complexity)"),
    "large": (rf"{_EFFORT} (large|l|high|hard)", r"(large|high) (effort|complexity)"),
    "auto_close": (r"auto ?close",),
    "needs_human": (r"needs human", r"needs? triage|triage needed|triage"),
    "needs_info": (
        rf"{_WANTS} (more )?(info(rmation)?|details?)|(more )?info(rmation)? (needed|required)|needinfo",
        rf"{_WANTS} (repro\w*|mcve|mre)|repro\w* (needed|required)",
        rf"{_WANTS} (\w+ )?(response|reply|feedback|author|reporter)",
    ),
    "duplicate": (r"duplicate",),
    "feature": (r"feature( request)?", r"enhancement"),
    "question": (r"question", r"support"),
    "spam": (r"spam", r"invalid"),
    "empty": (r"invalid",),
}
# Where no name fits, what the label's description says.
_MEANINGS = {
    "needs_info": r"(more|further) (info|detail)\w* (is |are )?(needed|requ)|waiting (for|on) .*(author|reporter)",
    "duplicate": r"already (exists|reported)",
    "feature": r"^(a )?(new feature|feature request|request for a new)",
}
_EFFORTS = ("small", "medium", "large")
_JUDGEMENTS = ("p", "prio", "priority", "sev", "severity", "impact", "urgency")
_MAX_GROUPS, _MAX_IN_A_GROUP = 10, 40


class ProposedGroup(NamedTuple):
    group: LabelGroup
    is_on: bool


def match_label(labels: Collection[str], *spellings: str) -> str | None:
    """The label that fits the best spelling. It may have a prefix, as in `type: feature` or `C-enhancement`."""
    patterns = (rf"(?!(not|no|non|possible) )(\w+ )?({spelling})" for spelling in spellings)
    return next((label for pattern in patterns for label in labels if re.fullmatch(pattern, spaced(label))), None)


def spaced(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", label.lower()))


def propose_verdict_labels(labels: Mapping[str, str]) -> dict[str, str]:
    found = {key: name for key, spellings in _SPELLINGS.items() if (name := match_label(labels, *spellings))}
    for key, meaning in _MEANINGS.items():
        unused = (name for name in labels if name not in found.values())
        if key not in found and (name := next((n for n in unused if re.search(meaning, labels[n].lower())), None)):
            found[key] = name
    # A project with only `low` and `high` does not want our `effort/medium` between them.
    return dict.fromkeys(_EFFORTS, "") | found if found.keys() & _EFFORTS else found


def propose_kinds(labels: Collection[str], types: Collection[str]) -> dict[str, KindMarks]:
    """An issue type for each kind, or else a label for a bug. The other kinds get their verdict's label."""
    kinds = {kind: KindMarks(type=name) for name in reversed(list(types)) if (kind := kind_named([name]))}
    if "bug" not in kinds and (bug := next((name for name in labels if is_named("bug|defect", [name])), None)):
        kinds["bug"] = KindMarks(label=bug)
    return dict(sorted(kinds.items()))


def propose_groups(
    labels: Mapping[str, str], taken: Collection[str], model: LabelModel | None
) -> dict[str, ProposedGroup]:
    """A group for each prefix. It is on if its labels are described, and take judgement or have no history."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name, description in labels.items():
        family = "priority" if re.fullmatch(r"[Pp]\d", name) else split_family(name)[0]
        if family and name not in taken and is_learned(name, (), ()) and not kind_named([name]):
            families[family][name] = description[:300]
    groups: dict[str, ProposedGroup] = {}
    for family, members in families.items():
        if 2 <= len(members) <= _MAX_IN_A_GROUP and len(groups) < _MAX_GROUPS:
            exclusive = model and all(set(members) - {name} <= set(model.rivals(name)) for name in members)
            group = LabelGroup(pick="one" if family in _JUDGEMENTS or exclusive else "any", labels=members)
            is_needed = family in _JUDGEMENTS or bool(model and model.caveat)
            groups[family] = ProposedGroup(group, is_needed and all(members.values()))
    return groups
