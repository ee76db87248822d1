"""Tell what one line of an issue is: the reporter's writing, a heading, a fact or boilerplate."""

import re
from enum import Enum, auto
from typing import NamedTuple

from caretaker.issues.markdown import inside_fences
from caretaker.issues.templates import Templates, gist
from caretaker.issues.words import BUG_SECTION, SYMPTOM, Cue, words


class LineKind(Enum):
    WRITING = auto()
    CODE = auto()
    HEADING = auto()
    FACT = auto()
    """A version, a platform or a picked option: worth keeping, but no account of a problem."""
    HIDDEN = auto()
    """In a comment or an unticked box: boilerplate, unless the report is nowhere else."""
    BOILERPLATE = auto()
    BLANK = auto()


class Line(NamedTuple):
    kind: LineKind
    text: str
    """A whole code block counts as one line."""


_LONGEST_BOILERPLATE = 400
_BOX = re.compile(r"[-*+] \[([ xX])\]")
_HASHES = re.compile(r"#{1,6}(?: |$)")
_BOLD = re.compile(r"(\*\*|__)(?:(?!\1).)+\1[:：?]?$")
_UNFENCED_CODE = re.compile(r"(?:# )?[a-z]")
_TASK = re.compile(r"`|#\d|/(?:issues|pull)/\d")
_PLAIN_WORD = re.compile(r"(?<!\S)[a-z']+(?!\S)|[^\x00-\x7f]+")

# The patterns from here on are matched against the gist of a line.
_PLACEHOLDER = r"""
    no\ response
  | \W{0,3}(?:please\ )?(?:add|paste|put|insert|enter|describe|your)\ [a-z\ /]{0,60}
    (?:description|logs?|output|text|code|message|details|screenshots?|steps|problem|issue|bug|request)
    \ (?:goes\ )?here\W{0,4}
"""
_UNFILLED_CODE = re.compile(_PLACEHOLDER, re.X)
_UNFILLED = re.compile(
    rf"""(?:\d+[.)]\ ?)?(?: {_PLACEHOLDER} | [-=.…:>\ ]* | n/a | todo | tbd | step\ \d[.:]?
      | .*[:?]\ ?\(?yes\ ?/\ ?no\)? | [\w\ ]+:?\ ?\[e\.?g\.[^\]]*\]
      | (?:go\ to|click\ on|scroll\ down\ to)\ '\.+' | see\ error
      | a\ clear\ and\ concise\ description\ of\ [^.]*\.?(?:\ ex\.\ i'm\ always\ frustrated\ when\ \[\.+\])?
      | if\ applicable,\ add\ [^.]*\.?
      | (?:please\ )?(?:describe|paste|attach)\ (?:the|your)
        \ (?:expected|issue|problem|bug|steps|log)[^.,:]*[.!]
    )""",
    re.X,
)
_PLEDGE = re.compile(
    r"\b(?:i|my|we)\b.*\b(?:search|check|read|agree|confirm|latest|report|knowledge|understand|willing)"
    r"|duplicate|code of conduct|existing issues|bug report|搜索|阅读"
)
_SECTION = re.compile(
    r"descri|summary|behavio|context|screenshot|\blogs?\b|output|info|details"
    r"|desktop|smartphone|solution|checklist|描述|截图|日志|概要|説明|설명|описание|опис\b|beschreibung"
)
_EXPECTED = Cue("expected_section")
ENVIRONMENT = re.compile(
    r"\b(?:versions?|os|operating system|platform|browser|environment|system info\w*|device|commit|user agent"
    r"|embedder|type|extensions|architecture|cpus?|gpu|versión|versão)\b|版本|系统|环境|環境|バージョン|버전|верси"
)
FIRST_PERSON = re.compile(r"\b(?:i|my)\b")
FIELD = re.compile(r"([^:：]{1,70})[:：](.+)")
_NOT_CODE = re.compile(r"\d|(?!todo$)\W*\w")
_YES_OR_NO = re.compile(r".*\?:? ?(?:yes|no)\.?")


def read_code(text: str, templates: Templates) -> Line:
    content = inside_fences(text).strip()
    bare = gist(content)
    unfilled = not content or bare in templates.code or _UNFILLED_CODE.fullmatch(bare)
    return Line(LineKind.BOILERPLATE if unfilled else LineKind.CODE, text)


def read_line(text: str, templates: Templates) -> Line:
    return Line(_kind(text.strip(), templates), text.rstrip())


def read_line_of_code(text: str, templates: Templates) -> Line:
    """Read a line among code, where `...` is no placeholder and `# Set up` no heading, unless a template's."""
    kind, bare = _kind(text.strip(), templates), gist(text)
    is_comment = kind is LineKind.HEADING and text.lstrip().startswith("# ") and not names_section(bare)
    is_sign = kind in (LineKind.BOILERPLATE, LineKind.BLANK) and not _NOT_CODE.match(bare)
    is_kept = (is_comment and bare not in templates.lines) or is_sign
    return Line(LineKind.FACT if is_kept else kind, text)


def _kind(text: str, templates: Templates) -> LineKind:
    if not text:
        return LineKind.BLANK
    bare = gist(text)
    known = bare in templates.lines
    if len(bare) > _LONGEST_BOILERPLATE:
        return LineKind.BOILERPLATE if known else LineKind.WRITING
    if box := _BOX.match(text):
        if _TASK.search(text) and bare not in templates.choices:
            return LineKind.FACT
        if box[1] == " ":
            return LineKind.BOILERPLATE if bare in templates.choices else LineKind.HIDDEN
        if _PLEDGE.search(bare):
            return LineKind.BOILERPLATE
        return LineKind.FACT if bare in templates.choices or is_terse(text) else LineKind.WRITING
    if bare and _is_heading(text, bare, known):
        return LineKind.HEADING
    if bare in templates.choices:
        return LineKind.FACT
    if known or _UNFILLED.fullmatch(bare):
        return LineKind.BOILERPLATE
    field = FIELD.fullmatch(bare)
    if field and ENVIRONMENT.search(field[1]) and is_terse(text):
        return LineKind.FACT
    return LineKind.FACT if _YES_OR_NO.fullmatch(bare) else LineKind.WRITING


def _is_heading(text: str, bare: str, known: bool) -> bool:
    """Whether a line heads a section. People also state their problem as a heading or in bold, and that is writing."""
    marked = bool(_HASHES.match(text) or _BOLD.match(text))
    label = bare.endswith((":", "："))
    if known:
        return marked or label or bare.endswith("?")
    if not (marked or label) or _UNFENCED_CODE.match(text):
        return False
    length = len(words(bare))
    familiar = names_section(bare)
    if familiar and length <= 3:
        return True
    if FIRST_PERSON.search(bare) or SYMPTOM.count(bare.replace("went wrong", "").replace("'s wrong", "")):
        return False
    if marked and ("?" in bare or bare.startswith(("describe", "please", "if "))):
        return True
    if text.startswith("#") or familiar or "e.g." in bare:
        return length <= 8
    return label and length <= 3


def names_section(bare: str) -> bool:
    return bool(_SECTION.search(bare) or ENVIRONMENT.search(bare) or BUG_SECTION.count(bare) or is_expectation(bare))


def is_expectation(label: str) -> bool:
    """Whether a heading or a field's name asks what the reporter expected."""
    return bool(_EXPECTED.count(label))


def is_terse(text: str) -> bool:
    """Whether a line is made of names and numbers, and tells of no problem."""
    plain = words(" ".join(_PLAIN_WORD.findall(text)))
    return len(plain) <= 4 and "error" not in text.lower() and not SYMPTOM.count(text)


def heading_level(text: str) -> int:
    if hashes := _HASHES.match(text := text.strip()):
        return len(hashes[0].rstrip())
    return 7 if _BOLD.match(text) else 8
