"""Read from a report which release worked, and which the reporter runs."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from caretaker.repo.tags import SUFFIX, Version, read_version

_UNTAGGED = r"[.+-]?(?:dev|nightly|snapshot|canary|pre|alpha|beta)(?![a-z])|\+\d+\.g|-\d+-g"
_IN_TEXT = re.compile(
    rf"(?<![\w.])v?(\d{{1,6}}(?:\.\d{{1,6}}){{1,3}})"
    rf"(?:{SUFFIX}|\.x|((?:{_UNTAGGED})[a-z\d.+-]{{0,70}}(?<=\w)|{_UNTAGGED}))?(?!\w|\.\d)"
)
_BUILT_FROM = re.compile(r"(?<![a-f\d])[a-f\d]{7,64}(?![a-z\d])")
_NEWEST = re.compile(r"(?:^|: )\W*(?:latest |current |git )?(nightly|master|main|head|trunk)\b")
_HEADING = re.compile(r"#+ .*|\*\*.*\*\*:?|.*:")
_VERSION_FIELD = re.compile(r"\W*(?:(?:what|which|your|installed|affected|package|app) )*(?:version|build)\b")
_CLAUSE_END = re.compile(r"[.!?;](?:\s|$)|\n|\b(?:but|while|whereas|however)\b")
_FILLER = re.compile(r"[`*()\[\]:,=\"]|\b(?:the|versions?|releases?|tag|v)\b")
_REACH = 80

_AT = r"(?:in|on|with|under|using|for|of|until|to)"
_SOME = r"(?:\S+ ){0,5}?"
_WORKS = r"(?:work(?:s|ed|ing)?|fine|ok|okay|pass(?:es|ed)|succeed(?:s|ed))"
_FAULT = r"(?:happen|occur|appear|fail|crash|reproduc|present|exist|the case|an? (?:issue|problem))\w*"
_NOT = r"(?:not|no longer|\w+n't|stop(?:ped|s)|never)"
_FAILS_AT = re.compile(rf"\b(?:{_NOT}(?: (?:\w+ )?{_WORKS} {_SOME}| )|(?:fails|broken|crashes) ){_AT} $")
_NO_FAULT = re.compile(r"deprecat|available|support|minimum|added")
_BEGAN_AT = re.compile(
    rf"\b(?:(?:regress\w+|introduced|broke|started|changed) {_SOME}(?:in|with)|since|as of|starting (?:from|with)"
    rf"|{_WORKS} {_SOME}(?:before|prior to)) $"
)
_WORKED_AT = re.compile(
    rf"\b(?:(?:{_WORKS}|{_NOT} (?:\w+ )?{_FAULT}) {_SOME}{_AT}|(?:downgrad|revert|roll|pinn)\w* {_SOME}to"
    rf"|(?:upgrad|updat|migrat|regress)\w* {_SOME}from|regress\w+ {_SOME}between"
    r"|last (?:known )?(?:good|working)(?: was| is)?) $"
)
_THEN_WORKS = re.compile(rf" (?:(?:it|this|that|everything|still|is|was) ){{0,3}}{_WORKS}\b")
_OWN = re.compile(rf"(?:^|\b(?:{_AT}|from|since|and|is|was|between|before|good|working) |[^\w\s] )$")
"""Any other word before a number names what it is a version of, as in "Python 3.11"."""


class ReportedVersions(NamedTuple):
    worked: set[Version]
    began: set[Version]
    """The fault is said to be new in these."""
    others: set[Version]


class Mention(NamedTuple):
    words: str
    version: Version | None
    """None for a bare commit, or a word such as "nightly"."""
    commit: str
    """The start of an id, or nothing."""
    is_labelled: bool
    """It stands in a field for the version, or straight after the project's name."""


def versions_run(text: str, names: Collection[str]) -> list[Mention]:
    """The project's versions in which a report may have seen the fault."""
    said, found, heading = versions_in(text, names), list[Mention](), ""
    for line in filter(None, map(str.strip, text.lower().split("\n"))):
        is_answer, is_field = bool(heading), _is_version_field(heading, names) or _is_version_field(line, names)
        count = len(found)
        for match, before, _ in _mentions(line, names):
            version, start = _version(match), match.string[max(match.start() - _REACH, 0) : match.start()]
            is_named = not before.strip("-* ") and any(word in names for word in re.findall(r"[\w-]+", start))
            # A bare number under "Operating system" is not ours.
            is_anothers = is_answer and not (is_field or is_named or before)
            if _OWN.search(before) and not is_anothers and (is_field or version not in said.worked):
                commit = "".join(_BUILT_FROM.findall(match[3] or "")[-1:])
                found.append(Mention(match[0], version, commit, (is_field or is_named) and len(found) == count))
        if is_field and len(found) == count:
            found += [Mention(each[:12], None, each, True) for each in _BUILT_FROM.findall(line)[:1]]
        if is_field and len(found) == count:
            found += [Mention(each, None, "", True) for each in _NEWEST.findall(line)[:1]]
        if not line.startswith("```"):
            heading = line if _HEADING.fullmatch(line) and len(found) == count else ""
    return found


def _is_version_field(line: str, names: Collection[str]) -> bool:
    label = " ".join(word for word in re.findall(r"[\w-]+", line[:_REACH]) if word not in names or word == "build")
    return bool(_VERSION_FIELD.match(label)) and not re.search(r"version of (?!the\b|are\b|do\b)\w|build \w", label)


def _version(match: re.Match[str]) -> Version:
    """A build on the way to a release comes before it. One that `git describe` names comes after its tag."""
    if match[3] and not re.match(r"\W?[a-z]", match[3]):
        return read_version(match[1], None)._replace(suffix="+")
    return read_version(match[1], match[2] or ("-" if match[3] else None))


def versions_in(text: str, names: Collection[str]) -> ReportedVersions:
    """The versions that a report speaks of. `names` are what the project is called, in lower case."""
    said, failing = ReportedVersions(set(), set(), set()), set()
    for match, before, after in _mentions(text.lower().replace("’", "'"), names):
        version = _version(match)
        if not _OWN.search(before):
            continue
        if _FAILS_AT.search(before):
            failing.add(version)
        elif _BEGAN_AT.search(before) and not _NO_FAULT.search(before):
            said.began.add(version)
        elif _WORKED_AT.search(before) or _THEN_WORKS.match(after):
            said.worked.add(version)
        else:
            said.others.add(version)
    # A workaround is also said to work, in the very release that has the fault.
    return ReportedVersions(said.worked - failing - said.began, said.began, said.others | failing)


def _mentions(text: str, names: Collection[str]) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each version, with the words of its clause before and after it."""

    def plain(words: str) -> str:
        return "".join(f"{word} " for word in _FILLER.sub(" ", words).split() if word not in names)

    for clause in _CLAUSE_END.split(text):
        start = 0
        for match in _IN_TEXT.finditer(clause):
            # What was said of one version is not said of the next.
            before = plain(clause[max(start, match.start() - _REACH) : match.start()])
            yield match, before, f" {plain(clause[match.end() : match.end() + _REACH])}"
            start = match.end()
