"""The verdicts that need no model, whatever the engine."""

import re
from collections.abc import Sequence

from caretaker.domain.issue.issue import Reply
from caretaker.domain.text.secrets import holds_secret
from caretaker.domain.verdict.result import Judgement
from caretaker.issues.report import Report
from caretaker.issues.words import LINK, SYMPTOM, content_words, words
from caretaker.triage.offline.tasks import is_task

IDENTIFIER = re.compile(
    r"""\w\([^()\n]{0,80}\) | [a-z]_[a-z] | \w::\w | [a-z]{2}(?:Error|Exception)\b | \b[a-z]{2,20}[A-Z][a-z]{3}
      | `[^`\n]{1,200}` | (?<!\S)--?[a-z]{2} | \w/[\w-]{1,80}\.[a-z]{1,4}\b""",
    re.X,
)
_ERROR_CODE = re.compile(r"\berror\W{1,3}\d{3}", re.I)


def certain_verdict(report: Report, replies: Sequence[Reply] = ()) -> Judgement | None:
    if report.has_secret or any(holds_secret(reply.body) for reply in replies):
        return Judgement("NEEDS_INFO", "The issue holds what looks like a credential.", sensitive=True)
    if replies or is_task(report):
        return None
    if is_bare(report) and not content_words(report.prose) and not says_something(report.subject):
        return Judgement("EMPTY", "The body is blank or an untouched template, and the title names no problem.")
    return None


def is_bare(report: Report) -> bool:
    """Whether the report shows nothing, points to nothing and has not so much as a short sentence."""
    shows = report.has_image or report.has_attachment or report.pasted
    return not (shows or LINK.search(report.prose) or len(words(report.prose)) >= 3)


def says_something(text: str) -> bool:
    """Whether a few words, in any language, could name a problem. When in doubt, they do."""
    content, length = content_words(text), len(words(text))
    if _ERROR_CODE.search(text):
        return True
    if len(content) >= 2:
        return length >= 3 or bool(SYMPTOM.count(text)) or sum(len(word.encode()) for word in content) >= 12
    return bool(content and (IDENTIFIER.search(text) or (length >= 3 and "error" in text.lower())))
