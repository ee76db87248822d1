"""Read from a report which release worked and which does not."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple


class Version(NamedTuple):
    numbers: tuple[int, ...]
    """Without zeros at the end, so that 3.1 is 3.1.0."""
    is_final: bool
    suffix: str


_SUFFIX = r"[.-]?((?:a|b|rc|alpha|beta)\.?\d{1,3})"
_IN_TAG = re.compile(rf"(?i)(?:.*[-_@/])??v?(\d{{1,6}}(?:[._]\d{{1,6}}){{1,3}})(?:{_SUFFIX})?")
_IN_TEXT = re.compile(rf"(?<![\w.])v?(\d{{1,6}}(?:\.\d{{1,6}}){{1,3}})(?:{_SUFFIX}|\.x)?(?!\w|\.\d)")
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


def _version(numbers: str, suffix: str | None) -> Version:
    parts = re.sub(r"(?:[._]0+)+$", "", numbers)
    return Version(tuple(map(int, re.split(r"[._]", parts))), not suffix, (suffix or "").lower().replace(".", ""))


def version_of(tag: str) -> Version | None:
    match = _IN_TAG.fullmatch(tag)
    return _version(match[1], match[2]) if match else None


def versions_in(text: str, names: Collection[str]) -> ReportedVersions:
    """The versions that a report speaks of. `names` are what the project is called, in lower case."""
    said, failing = ReportedVersions(set(), set(), set()), set()
    for version, before, after in _mentions(text.lower().replace("’", "'"), names):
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


def _mentions(text: str, names: Collection[str]) -> Iterator[tuple[Version, str, str]]:
    """Each version, with the words of its clause before and after it."""

    def plain(words: str) -> str:
        return "".join(f"{word} " for word in _FILLER.sub(" ", words).split() if word not in names)

    for clause in _CLAUSE_END.split(text):
        start = 0
        for match in _IN_TEXT.finditer(clause):
            # What was said of one version is not said of the next.
            before = plain(clause[max(start, match.start() - _REACH) : match.start()])
            yield _version(match[1], match[2]), before, f" {plain(clause[match.end() : match.end() + _REACH])}"
            start = match.end()
