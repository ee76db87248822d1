"""Recognise what people type only to get past a form's required fields."""

import re

from caretaker.issues.lines import FIELD, Line, LineKind, names_section
from caretaker.issues.markdown import inside_fences
from caretaker.issues.templates import Templates, gist
from caretaker.issues.words import SYMPTOM, Cue

_FILLER = Cue("filler")
_PUNCTUATION = " \t.,;:!?…-–—_*~/\\>。．、，！？・ー"
_NUMBER = re.compile(r"\d{1,2}[.)]")
_LONGEST = 200


def without_fillers(lines: list[Line], templates: Templates) -> list[Line]:
    """Drop the fillers. Beside a real account, `None` or `.` may be a true answer, so there it stays, as a fact."""
    given = [at for at, line in enumerate(lines) if line.kind in (LineKind.WRITING, LineKind.CODE)]
    fillers = {at for at in given if _is_filler(lines[at], templates)}
    rest = [at for at in given if at not in fillers]
    labels = {at for at in rest if _is_label(lines, at, templates)}
    answers = [at for at in rest if at not in labels]
    repeated = len(answers) > 2 and len({gist(inside_fences(lines[at].text)) for at in answers}) == 1
    if not answers or repeated:
        dropped = set(given) - set(answers[:1])
        return [line for at, line in enumerate(lines) if at not in dropped]
    return [Line(LineKind.FACT, line.text) if at in fillers else line for at, line in enumerate(lines)]


def _is_label(lines: list[Line], at: int, templates: Templates) -> bool:
    """Whether a line is a form's own label, which can read like a sentence when its template is not at hand."""
    if not lines[at].text.startswith("### ") or SYMPTOM.count(lines[at].text):
        return False
    below = next((line for line in lines[at + 1 : at + 3] if line.kind is not LineKind.BLANK), None)
    return below is not None and _is_filler(below, templates)


def _is_filler(line: Line, templates: Templates) -> bool:
    if len(line.text) > _LONGEST:
        return False
    if line.kind is LineKind.CODE:
        return all(map(_says_nothing, inside_fences(line.text).split("\n")))
    bare = gist(line.text)
    field = FIELD.fullmatch(bare)
    if field and (f"{field[1]}:" in templates.lines or (len(field[1].split()) <= 3 and names_section(field[1]))):
        bare = field[2]
    return _says_nothing(bare.strip("()[]"))


def _says_nothing(text: str) -> bool:
    text = text.strip()
    bare = (text[number.end() :] if (number := _NUMBER.match(text)) else text).strip(_PUNCTUATION)
    return not bare or (len(bare) == 1 and bare.isascii() and bare.isalpha()) or _FILLER.is_all_of(bare)
