"""Whether a reporter offers to make the fix, in words or on the issue's form."""

import re

from caretaker.domain.issue.issue import Issue
from caretaker.domain.text.replies import own_prose

_PULL = r"(?:pr|pull[ -]request|merge request|patch|fix)"
_SOME = r"(?:(?:a|an|the|this|that|my) )?(?:(?:small|quick|simple|draft|possible|follow-up) )?"
_SEND = r"(?:submit|send|open|mak|creat|rais|contribut|provid|prepar|draft|fil|writ|propos|attach|put|do)(?:e|t?ing)?"
_THIS = r"(?:it|this|that|the)(?: issue| bug| change| feature| one)?"
_SENDING = rf"(?:{_SEND}(?: up| in| together)?|work(?:ing)? on|help with|turn {_THIS} into) {_SOME}{_PULL}\b"
_FIXING = rf"(?:fix|implement|tackl|work(?:ing)? on|take (?:on|a (?:stab|shot|crack) at))(?:e|ing)? {_THIS}\b"
_KEEN = r"(?:happy|glad|gladly|happily|willing|keen|open|interested|like|love|plan|planning|intend|volunteer)"
# Only these may stand between "I" and the deed, so "I can't" and "I'd like someone to" offer nothing.
_LINK = (
    rf"(?:(?:{_KEEN}|am|would|will|can|could|be|also|more than|very|absolutely|definitely|probably|currently"
    r"|already|just|to|in|try|help|and|going|started|take some time|spend some time) )"
)
_WAYS_TO_OFFER = (
    rf"\bi {_LINK}{{1,9}}{_SENDING}",
    rf"\bi {_LINK}{{0,4}}{_KEEN} {_LINK}{{0,6}}{_FIXING}",
    # "I can fix it by restarting" is a workaround.
    rf"\bi {_LINK}{{1,5}}{_FIXING}(?: myself| soon| if you| this week| today| tomorrow| in a {_PULL}|[.!]|$)",
    rf"(?:^|[.,!] )(?:happy|glad|willing) to {_LINK}{{0,3}}(?:{_SENDING}|{_FIXING})",
    rf"\b(?:can|may|could|should|shall) i (?:please )?(?:{_SENDING}|(?:work on|take) {_THIS}\?)",
    rf"\b(?:i have a {_PULL} (?:ready|forthcoming|in progress)|pr (?:is )?(?:incoming|on (?:its|the) way|to follow))\b",
    rf"\bassign (?:me\b|{_THIS} to me\b)",
)
# These two are compiled at their first use, since doing so would slow the start of every job.
_OFFER = "|".join(_WAYS_TO_OFFER)
_INVITATION = (
    rf"\b(?:willing|like|want|interested|plan|planning|able) (?:to|in) {_LINK}{{0,3}}"
    rf"(?:{_SENDING}|{_FIXING}|contribut(?:e|ing)\b)"
)
_BOX = re.compile(r"(?:[-*+]|\d+\.) \[([ x])\] ?")
_REFUSAL = re.compile(r"\b(?:no|not|cannot|someone|somebody)\b|n't")
_CONTRACTIONS = {"i'm": "i am", "im": "i am", "i'd": "i would", "i'll": "i will"}


def offers_fix(issue: Issue) -> bool:
    return any(map(_has_offer, [issue.body, *(reply.body for reply in issue.replies if reply.role == "reporter")]))


def _has_offer(text: str) -> bool:
    lines = [line for line in map(_plain, own_prose(text).split("\n")) if line]
    is_invited = False
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        box = _BOX.match(line)
        words = line[box.end() :] if box else line
        if box and box[1] == " ":
            continue
        if is_invited and re.match(r"yes\b", words):
            return True
        if box:
            if re.search(_OFFER, words) or (re.search(_INVITATION, words) and not _REFUSAL.search(words)):
                return True
            continue
        # A form's heading or question is not the reporter's own words, and only its answer counts.
        is_asked = line.startswith("#") or bool(re.fullmatch(r"(?:- )?(?:yes|no)\W*|no response", following))
        if not is_asked and re.search(_OFFER, line) and not re.search(r"[:?] no\W*$", line):
            return True
        is_invited = bool(re.search(_INVITATION, line))
        if is_invited and re.search(r"[:?] yes\W*$", line):
            return True
    return False


def _plain(line: str) -> str:
    words = re.sub(r"\*\*|_", "", line.lower().replace("’", "'")).split()
    return " ".join(_CONTRACTIONS.get(word, word) for word in words)
