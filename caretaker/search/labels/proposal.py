"""Match a repository's labels, by their names, to what the config might use them for."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from caretaker.domain.config import LabelGroup
from caretaker.domain.issue.kinds import kind_named
from caretaker.search.labels.model import LabelModel
from caretaker.search.labels.names import is_learned, split_family

_EFFORT = r"(effort|size|complexity|difficulty|estimate|e)"
_WANTS = r"(needs?|requires?|waiting (for|on)|awaiting)"
# For each of our labels, the words that projects use for it, the best first.
_SPELLINGS = {
    "small": (rf"{_EFFORT} (small|s|low|easy)", r"(small|low) (effort|complexity)"),
    "medium": (rf"{_EFFORT} (medium|m|moderate|intermediate)", r"medium (effort|complexity)"),
    "large": (rf"{_EFFORT} (large|l|high|hard)", r"(large|high) (effort|complexity)"),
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
EFFORTS = ("small", "medium", "large")
FINDINGS = tuple(key for key in _SPELLINGS if key not in EFFORTS)
_JUDGEMENTS = ("p", "prio", "priority", "sev", "severity", "impact", "urgency")
_MAX_GROUPS, _MAX_IN_A_GROUP = 10, 40


def match_labels(labels: Collection[str], *spellings: str) -> list[str]:
    """The labels that fit, by the best spelling first. One may have a prefix, as in `type: feature` or `C-bug`."""
    patterns = (rf"(?!(not|no|non|possible) )(\w+ )?({spelling})" for spelling in spellings)
    return [label for pattern in patterns for label in labels if re.fullmatch(pattern, spaced(label))]


def spaced(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", label.lower()))


def named_like(key: str, labels: Mapping[str, str]) -> list[str]:
    """The labels whose name, or else whose description, fits this key of the config's `labels`."""
    described = (name for name, text in labels.items() if key in _MEANINGS and re.search(_MEANINGS[key], text.lower()))
    return match_labels(labels, *_SPELLINGS[key]) or list(described)


def propose_groups(labels: Mapping[str, str], model: LabelModel | None) -> dict[str, LabelGroup]:
    """A group for each prefix, without the labels that a finding or an effort might take."""
    taken = {name for key in _SPELLINGS for name in named_like(key, labels)}
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name, description in labels.items():
        family = "priority" if re.fullmatch(r"[Pp]\d", name) else split_family(name)[0]
        if family and name not in taken and is_learned(name, (), ()) and not kind_named([name]):
            families[family][name] = description[:300]
    groups: dict[str, LabelGroup] = {}
    for family, members in families.items():
        if 2 <= len(members) <= _MAX_IN_A_GROUP and len(groups) < _MAX_GROUPS:
            exclusive = model and all(set(members) - {name} <= set(model.rivals(name)) for name in members)
            groups[family] = LabelGroup(pick="one" if family in _JUDGEMENTS or exclusive else "any", labels=members)
    return groups
