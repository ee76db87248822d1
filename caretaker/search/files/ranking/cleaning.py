"""Take out of an issue what templates and tools put in, which matches the code that prints it."""

import re
from collections.abc import Iterator
from itertools import groupby

_LONGEST_LINE = 2000
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_DEEP_PATH = re.compile(r"(?<![^\s\"'(`])[^\s\"'(`\\/]*+(?:[\\/]++[^\s\\/]++){4,}+")
_MARKUP = re.compile(r"https?://\S+|</?(?:details|summary|br|p|img)\b[^<>]{0,300}>")
_HEADING = re.compile(r"#{1,6} (.{1,120})|\*\*([^*]{1,120})\*\*:?|(?:<details>)?<summary>(.{1,120})</summary>")
_STOCK_HEADING = re.compile(
    r"(?i)expect|actual|reproduc|descri|happen|context|summary|behaviou?r|anything else|screenshot|\blogs?\b"
)
_SETUP_HEADING = re.compile(
    r"(?i)^\W*(?:wh(?:at|ich) (?:\w+ )?(?:version|os|operating system|platform)|how did you install"
    r"|environment\b)"
    r"|(?:versions?|environment|\bos|platform|operating system|installation|checklist|confirmation"
    r"|(?:system|client|login|version|device) (?:info\w*|details))(?:\W|</\w+>)*$"
)
_SETUP_LINE = re.compile(
    r"[-*] \[[ xX]\].*|_No response_"
    r"|(?:[-*] )?[\w .*@/-]{1,40}(?::[* ]*| +|==)v?\d+\.\d[\w.+-]*"
    r"|(?i:[-* ]*(?:os|operating system|platform|[\w .]{0,20}version)\** ?:.{0,60})"
)
_BANNER = re.compile(
    r"(?i)\b(?:please|consider|kindly) (?:\w+ ){0,3}?"
    r"(?:report|fil(?:e|ing)|open|submit|attach|includ)\w* (?:\w+ ){0,4}?"
    r"(?:bug|issue|report|this)\b[^.!]{0,200}"
    r"|\bthis is (?:an unexpected error|(?:likely |probably )?a bug(?=[.!]| in \w+[.!,]))"
    r"|we would appreciate a bug report"
    r"|^\W*+(?:critical|fatal)?\W*+(?:unhandled (?:promise )?rejection|uncaught exception)\W*$"
    r"|^\W*an unexpected (?:critical )?error (?:has )?occurred\W*$"
    r"|^\W*(?:stack ?(?:back)?trace|backtrace|call stack)\W*$"
    r"|traceback \(most recent call last\)|^during handling of the above exception.*|^the above exception was the.*"
    r"|^note: run with `rust_backtrace.*|^\W*action required\b.*|^\[!\w+\]$|^to submit your bug report.*"
)
_FIELD = re.compile(
    r"(?:[-*] )?\*\*[\w /()-]{1,40}(?::\*\*|\*\*:).{0,80}|(?:[A-Z][\w/()-]{0,20} ){1,4} {1,60}+\S.{0,80}"
)
"""A line of an "about" box, or of a report that a tool filled in."""
_SETTING = re.compile(r'"[\w$@./*-]{1,80}" ?: ?(?:[\[{]|[^\s(]{0,200}|"[^"]{0,200}",?)|"\S{1,200}",?|[\[\]{}, ]{1,9}')
_PLAIN_SETTING = re.compile(r"(?:- )?[\w.-]{1,60} ?[:=](?: ?[^\s(]{0,200})|- \S{1,200}|\[[\w.\"-]{1,80}\]")
_SETTINGS_FENCE = re.compile(r"(?i)[`~]+ ?(?:ya?ml|toml|ini|env|cfg|conf|properties)")
_COMPLAINT = re.compile(r"(?i)error|exception|fail|cannot|invalid|\"message\"")
_DUMP_LINES = 4
"""A setting or two are the reporter's point. More are their whole file."""


def is_sentence(line: str, at_least: int = 3) -> bool:
    tokens = line.split()
    return sum(len(token) > 1 and token.isalpha() for token in tokens) >= max(at_least, len(tokens) / 2)


def _own_part(path: re.Match[str]) -> str:
    """The end of a deep path, whose start describes the reporter's machine."""
    return "/".join(re.split(r"[\\/]", path[0])[-3:])


def _lines(body: str) -> Iterator[tuple[str, str]]:
    """Each line with the fence that opened its block, if any, outside the sections about the set-up."""
    fence, about_setup = "", False
    for line in _COMMENT.sub(" ", body).splitlines():
        line = line.strip()[:_LONGEST_LINE]
        if line.startswith(("```", "~~~")) and not line[3:].endswith("```"):
            fence = "" if fence else line
            continue
        if not fence and (heading := _HEADING.fullmatch(line)):
            line = heading[heading.lastindex or 0]
            about_setup = bool(_SETUP_HEADING.search(line))
            if about_setup or _STOCK_HEADING.search(line):
                continue
        if line and (not about_setup or (not fence and is_sentence(line, 8))):
            yield line, fence


def _form(entry: tuple[str, str]) -> str:
    line, fence = entry
    if _SETTING.fullmatch(line) or (_SETTINGS_FENCE.match(fence) and _PLAIN_SETTING.fullmatch(line)):
        return "setting"
    return "field" if _FIELD.fullmatch(line) and not is_sentence(line, 7) else ""


def own_lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line that the reporter wrote about the problem, and whether it is outside code fences."""
    for form, group in groupby(_lines(body), _form):
        run = list(group)
        if form == "setting":
            dump = sum(not line.endswith(tuple("{[:")) and len(line) > 3 for line, _ in run) >= _DUMP_LINES
        else:
            dump = bool(form) and len(run) > 2 and any("version" in line.lower() for line, _ in run)
        for line, fence in run:
            if not _SETUP_LINE.fullmatch(line) and (not dump or _COMPLAINT.search(line)):
                yield _DEEP_PATH.sub(_own_part, _MARKUP.sub(" ", _BANNER.sub(" ", line))), not fence
