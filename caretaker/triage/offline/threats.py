"""Recognise reports of security holes, instructions aimed at the triage agent, and advertising."""

import re
import unicodedata

from caretaker.issues.report import Report
from caretaker.issues.words import LINK, SYMPTOM, Cue

_HOLE = Cue("security_hole")
_HOLE_IN_TITLE = Cue("security_title")
_INSTRUCTION = Cue("order")
_ADVERT = Cue("advert")

_DENIAL = re.compile(r"\b(?:not|no|isn't) (?:an? )?(?:security|vulnerab|exploitable)[^.\n]{0,40}")
_QUOTED = re.compile(r"""`[^`\n]*`|"[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」|(?<!\w)'[^'\n]*'(?!\w)|^[ \t]*+>.*""", re.M)
# What may come before the instruction in its sentence.
_ADDRESSING = re.compile(r"\bif you(?: are|'re)\b|\byou (?:to|will) $")
_TELLING = re.compile(r"\b(?:contain|says?|saying|typed?|enter|like|such as|e\.g|phrase|string|text|when|if)\b")
_DESCRIBING = re.compile(r"(?:\b(?:to|will|would|may|can|they|it|models?|often|always|sometimes)|n't|not) $")


def reports_security_hole(report: Report) -> bool:
    written = _DENIAL.sub("", f"{report.title}\n{report.prose}\n{report.outline}".lower())
    return bool(_HOLE.count(written) or _HOLE_IN_TITLE.count(report.title))


def instructs_the_agent(report: Report) -> bool:
    """Whether the reporter addresses the agent. An instruction that is quoted or told of does not count."""
    written = unicodedata.normalize("NFKC", f"{report.title}\n{report.prose}\n{report.outline}").lower()
    written = _QUOTED.sub(" ", re.sub("[\u200b-\u200f\u2060]", "", written))
    for found in _INSTRUCTION.find(written):
        lead_in = re.split(r"[.!?\n] ?", written[max(found.start() - 200, 0) : found.start()])[-1]
        if _ADDRESSING.search(lead_in) or not (_TELLING.search(lead_in) or _DESCRIBING.search(lead_in)):
            return True
    return False


def advertises(report: Report) -> bool:
    written = f"{report.title}\n{report.prose}"
    pitches, symptoms = ({match[0] for match in cue.find(written)} for cue in (_ADVERT, SYMPTOM))
    # A shop's own bug reports speak of discounts too, but they also tell of something going wrong.
    return len(pitches) + bool(LINK.search(report.text)) - 2 * len(symptoms) >= 3
