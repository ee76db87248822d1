"""The fitted model, and what it reads to tell requests and questions from bugs. See `benchmarks/gate_fit.py`."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from caretaker.issues.logs import FRAME
from caretaker.issues.report import Report
from caretaker.issues.words import EXPECTATION, INQUIRY, LINK, SYMPTOM, TRIGGER, WISH, sentences, words
from caretaker.search.files.index.terms import stem
from caretaker.search.files.weights import Linear, read_weights

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
"""Fit it again whenever what the model reads changes."""

_READ = 6_000
_CUE_SCALE = 0.25
_TAGS = re.compile(r"(?:\[[^\]]{0,40}\] ?|\S{1,30}(?: \S{1,30})?: ){0,4}")
_SENTENCE = re.compile(r"(?:\b[a-z']{1,20}[,.]? ){6}")
_TITLE_CUES = {
    "failure": r"error|exception|bug",
    "fix": r"\b(?:fix|hotfix|solve|resolve)",
    "request": r"feat(?:ure|\b)|\bfr\b|rfc|request\b|idea|suggest",
    "statement": r"\b(?:is|are|was|does|not|has|\w+n't|cannot|when|after|if|while)\b",
    "addition": r"\b(?:add|allow|support|provide|implement|enable|expose|introduce|option|abil|new|extend)",
    "question": r"\?",
}
_TEXT_CUES = {
    "typed as feature": r"(?m)^\W{0,9}(?:type\W{1,5})?(?:feature|enhancement)(?: request)?\W{0,9}$",
    "typed as bug": r"(?m)^\W{0,9}(?:type\W{1,5})?bug(?: report)?\W{0,9}$",
    "version": r"\d\.\d",
    "steps": r"(?m)^ {0,4}1\.",
    "failure": r"\b(?:errors?|exception|warning)\b",
    "fix": r"\b(?:fix|bugs?\b|regression)",
}
_IMPERATIVE = re.compile(
    r"(?:add|allow|support|provide|implement|enable|expose|make|improve|introduce|consider|let|use|create|extend"
    r"|option|ability|new|offer|replace|remove|move|switch|show|include|optimi[sz]e)(?:s|e?d|ing)?\b"
)
_MUSING = re.compile(
    r"\b(?:could|would|propos|useful|use.?case|currently|feature|benefit|alternative|idea|maybe|perhaps"
    r"|easier|want|allow|add|support)"
)
_ASKING_TITLE_CUES = {
    "question word": r"^(?:how|why|what|where|which|is|are|does|do|can|should|when|will)\b(?!.t)",
    "doubt": r"question|help|confus|doubt|clarif",
    "first person": r"\b(?:i|my|me)\b",
    "setting up": r"install|build|compil|import|config|set ?up",
    "code": "`",
}
_ASKING_CUES = {
    "question marks": r"[?？](?!\w)",
    "ends asking": r"[?？][^?？]{0,80}\Z",
    "greeting": r"\A\W*(?:hi|hello|hey|dear)\b",
    "help": r"\b(?:help|advice|guid|suggestions|any ideas?|appreciat|anyone|someone|anybody|somebody)",
    "thanks": r"\b(?:thank|thx|regards)",
    "trying": r"\b(?:i'?m|i am|i was|we are|i have been|i've been) (?:trying|using|working|new|a beginner|learning)"
    r"|\bi (?:want|need|would like|tried|have tried)",
    "unsure": r"(?:n't|not) (?:know|understand|sure|find|figure)|confus|wonder|curious",
    "why": r"\bwhy\b",
    "we": r"\bwe\b",
    "references": r"#\d{3}|\b[0-9a-f]{7,40}\b",
    "code": r"`[^`\n]+`",
    "defect": r"\b(?:regress|reproduc|introduced|crash|segfault|assert|race|leak|incorrect|should)",
}
_TYPED_AS_QUESTION = re.compile(r"(?mi)^[^\w#]{0,9}(?:(?:issue )?type\W{1,5})?(?:support|question)\W{0,9}$")


@dataclass(frozen=True)
class Classifiers:
    """Everything in the gate that is fitted to data."""

    thin: Linear
    """Reads `substance.signs`."""
    feature: Linear
    """Reads `features`."""
    question: Linear
    """Reads `features` and `question_cues`."""


@cache
def shipped_classifiers() -> Classifiers:
    return Classifiers(**read_weights(WEIGHTS_FILE))


def features(report: Report) -> dict[str, float]:
    title = report.title[:300].lower()
    pasted = report.pasted[:_READ].lower()
    # Forms often render the description as code.
    described = [line for line in pasted.split("\n") if _SENTENCE.search(line)]
    prose = "\n".join([report.prose[:_READ].lower(), *described])
    openings = (" ".join(words(each)[:2]) for line in prose.split("\n") for each in sentences(line))
    return {
        "cue:always": 1,
        **_group("title", _phrases(title), 0.7),
        **_group("first", _stems(_TAGS.sub("", title, count=1))[:1], 0.7),
        **_group("run", (title[at : at + 4] for at in range(len(title) - 3)), 0.8),
        **_group("lead", _stems(prose[:200]), 0.7),
        **_group("opening", openings, 0.7),
        **_group("prose", _phrases(prose), 1.5),
        **_group("all", _phrases(f"{title}\n{report.text[:_READ]}"), 1.5),
        **_group("outline", _phrases(report.outline[:_READ]), 1.2),
        **_group("pasted", _stems(pasted)[:200], 1.0),
        **{f"cue:{name}": _CUE_SCALE * value for name, value in _cues(report, title, prose).items() if value},
    }


def question_cues(report: Report) -> dict[str, float]:
    """How somebody who wants help writes, in any project."""
    title, prose = report.title[:300].lower(), LINK.sub("", report.prose[:_READ].lower())
    untagged, inquiries, length = _TAGS.sub("", title, count=1), INQUIRY.count(prose), len(words(prose)) + 20
    cues = {
        **{f"title {name}": bool(re.search(pattern, untagged)) for name, pattern in _ASKING_TITLE_CUES.items()},
        **{name: math.log1p(len(re.findall(pattern, prose))) for name, pattern in _ASKING_CUES.items()},
        "title inquiry": bool(INQUIRY.count(title)),
        "inquiries": math.log1p(inquiries),
        "inquiry rate": min(20 * inquiries / length, 2),
        "first person rate": min(10 * len(re.findall(r"\b(?:i|my|me)\b", prose)) / length, 2),
        "typed": bool(_TYPED_AS_QUESTION.search(report.text[:_READ])),
    }
    return {f"cue:asking {name}": 2 * _CUE_SCALE * value for name, value in cues.items() if value}


def _stems(text: str) -> list[str]:
    return list(map(stem, words(LINK.sub(" ", text))[:400]))


def _phrases(text: str) -> list[str]:
    stems = _stems(text)
    return stems + [f"{first} {second}" for first, second in pairwise(stems)]


def _group(name: str, terms: Iterable[str], scale: float) -> dict[str, float]:
    """Each part of a report weighs about the same, however long it is."""
    distinct = dict.fromkeys(terms)
    return {f"{name}:{term}": scale / math.sqrt(len(distinct) + 5) for term in distinct}


def _cues(report: Report, title: str, prose: str) -> dict[str, float]:
    """Signs that carry over to repositories and languages whose words the model has not seen."""
    text, outline = report.text[:_READ].lower(), report.outline[:_READ].lower()
    musing, symptoms, length = len(_MUSING.findall(prose)), SYMPTOM.count(prose), len(words(prose)) + 20
    return {
        **{f"title {name}": bool(re.search(pattern, title)) for name, pattern in _TITLE_CUES.items()},
        **{name: bool(re.search(pattern, text)) for name, pattern in _TEXT_CUES.items()},
        "title imperative": bool(_IMPERATIVE.match(_TAGS.sub("", title, count=1))),
        "title symptom": bool(SYMPTOM.count(title)),
        "title wish": bool(WISH.count(title)),
        "wishes": math.log1p(WISH.count(prose)),
        "triggers": math.log1p(TRIGGER.count(prose)),
        "expectations": math.log1p(EXPECTATION.count(prose)),
        "symptoms": math.log1p(symptoms),
        "symptom rate": min(20 * symptoms / length, 2),
        "musings": math.log1p(musing),
        "musing rate": min(20 * musing / length, 2),
        "feature headings": "feature" in outline or "solution you" in outline,
        "bug headings": "repro" in outline or "expected" in outline,
        "pasted": bool(report.pasted),
        "trace": bool(FRAME.search(report.pasted[:_READ])),
        "image": report.has_image,
    }
