"""Take out of an issue what a template or a reporting tool put there."""

import re
from collections.abc import Iterable, Iterator

from caretaker.issues.fillers import without_fillers
from caretaker.issues.frames import FRAME
from caretaker.issues.lines import (
    ENVIRONMENT,
    FIRST_PERSON,
    Line,
    LineKind,
    heading_level,
    is_terse,
    read_code,
    read_line,
    read_line_of_code,
)
from caretaker.issues.loose_code import STATEMENT, lines_of_code
from caretaker.issues.markdown import split_blocks
from caretaker.issues.templates import Templates, gist
from caretaker.issues.words import SYMPTOM, words

_FOLD_START, _FOLD_END = "<summary>", "</details>"
# Code is matched too, so that markup which it holds is left alone.
_MARKUP = re.compile(
    rf"(?P<code>`[^`\n]{{1,300}}` | ^(?![^\n]*<!--){STATEMENT})"
    r"""| <!--(?P<comment>(?:(?!<!--).)*?)--> | (?P<fold_end></details>)
      | <summary>(?P<summary>(?:(?!<summary>).){0,1500}?)</summary>
      | <details(?:\ open)?> | </?(?:b|strong|pre)>""",
    re.M | re.S | re.X,
)
_TAG = re.compile(r"<[^<>]*>")
_INVENTORY = re.compile(r"(?:system|process|workspace|gpu) info|(?:extensions|plugins) \(\d+\)|experiments")
_GUIDANCE = re.compile(
    r"\b(?:please|you|your|describe|description|provide|paste|issues?|report\w*|templates?|example|e\.g|check"
    r"|generated|thanks?|delete|fill|include|list|must|what|how)\b|[?？]$|请|ください"
)


def strip_boilerplate(body: str, templates: Templates) -> list[Line]:
    """The lines of a plain body that are worth reading."""
    lines = without_fillers(list(_with_facts(_without_inventories(_read(body, templates)))), templates)
    written = " ".join(line.text[:200] for line in lines if line.kind in (LineKind.WRITING, LineKind.CODE))
    if len(words(written[:200])) < 5:
        lines = _reveal(lines, templates)
    return _without_empty_sections([line for line in lines if line.kind not in (LineKind.HIDDEN, LineKind.BOILERPLATE)])


def _read(body: str, templates: Templates) -> Iterator[Line]:
    comments: list[str] = []

    def unmark(match: re.Match[str]) -> str:
        if match["comment"]:
            comments.extend(match["comment"].split("\n"))
        if match["summary"]:
            return f"\n{_FOLD_START}{' '.join(_TAG.sub('', match['summary']).split())}\n"
        return f"\n{_FOLD_END}\n" if match["fold_end"] else match["code"] or ""

    for block in split_blocks(body):
        if block.is_code:
            yield read_code(block.text, templates)
            continue
        texts = _MARKUP.sub(unmark, block.text).split("\n")
        code = lines_of_code(texts)
        for at, text in enumerate(texts):
            if text.startswith(_FOLD_START):
                yield Line(LineKind.BOILERPLATE, text)
                summary = text.removeprefix(_FOLD_START)
                yield Line(LineKind.WRITING if SYMPTOM.count(summary) else LineKind.HEADING, f"**{summary}**")
            elif text == _FOLD_END:
                yield Line(LineKind.BOILERPLATE, text)
            else:
                yield read_line_of_code(text, templates) if at in code else read_line(text, templates)
    yield from (Line(LineKind.HIDDEN, text.strip()) for text in comments)


def _without_inventories(lines: Iterable[Line]) -> Iterator[Line]:
    """Drop the folded tables in which reporting tools list every extension, process and flag. Keep the platform."""
    inventory = ""
    for line in lines:
        if line.kind is LineKind.BOILERPLATE and line.text.startswith((_FOLD_START, _FOLD_END)):
            found = _INVENTORY.search(line.text.lower())
            inventory = found[0] if found else ""
        elif inventory and line.kind is LineKind.CODE and not FRAME.search(line.text):
            if ENVIRONMENT.fullmatch(inventory):
                yield Line(LineKind.FACT, line.text)
        elif inventory and line.kind is not LineKind.CODE and "|" in line.text:
            name = gist(line.text.strip("| ").partition("|")[0])
            if ENVIRONMENT.fullmatch(name) and len(line.text) < 120:
                yield Line(LineKind.FACT, line.text)
        else:
            yield line


def _with_facts(lines: Iterable[Line]) -> Iterator[Line]:
    """Take a terse answer under a heading such as "Version" for a fact."""
    asked = False
    for line in lines:
        if line.kind is LineKind.HEADING:
            asked = bool(ENVIRONMENT.search(gist(line.text)))
        elif asked and line.kind is LineKind.WRITING:
            asked = is_terse(line.text)
            line = Line(LineKind.FACT, line.text) if asked else line
        yield line


def _reveal(lines: list[Line], templates: Templates) -> list[Line]:
    """Find a report that was typed inside a comment, where GitHub does not show it, or as a task list."""

    def is_own(text: str) -> bool:
        bare = gist(text)
        if bare in templates.lines or len(words(bare)) < 4:
            return False
        if not _GUIDANCE.search(bare):
            return bool(templates.lines or SYMPTOM.count(bare) or not bare.isascii())
        return bool(SYMPTOM.count(bare) and FIRST_PERSON.search(bare)) and not text.startswith("- [")

    return [
        Line(LineKind.WRITING, line.text) if line.kind is LineKind.HIDDEN and is_own(line.text) else line
        for line in lines
    ]


def _without_empty_sections(lines: list[Line]) -> list[Line]:
    kept: list[Line] = []
    # Read from the end: a heading stays if content or a deeper heading that stayed comes next.
    below = 0
    for line in reversed(lines):
        if line.kind is LineKind.BLANK:
            if kept and kept[-1].kind is not LineKind.BLANK:
                kept.append(line)
        elif line.kind is not LineKind.HEADING:
            kept.append(line)
            below = 9
        elif (level := heading_level(line.text)) < below:
            kept.append(line)
            below = level
    return kept[::-1]
