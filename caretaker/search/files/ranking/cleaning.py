"""Take out of an issue what templates and tools put in, which matches the code that prints it."""

import re
from collections.abc import Container, Iterator
from itertools import groupby

from caretaker.issues.templates import gist

_LONGEST_LINE = 2000
_SHORT_ANSWER = 4
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_DEEP_PATH = re.compile(r"(?<![^\s\"'(`])[^\s\"'(`\\/]*+(?:[\\/]++[^\s\\/]++){4,}+")
_MARKUP = re.compile(r"https?://\S+|</?(?:details|summary|br|p|img)\b[^<>]{0,300}>")
_HEADING = re.compile(r"#{1,6} (.{1,120})|\*\*([^*]{1,120})\*\*:?|(?:<details>)?<summary>(.{1,120})</summary>")
_STOCK_HEADING = re.compile(
    r"(?i)expect|actual|reproduc|descri|happen|context|summary|behaviou?r|anything else|screenshot|\blogs?\b"
    r"|^problem$"
)
_SETUP_HEADING = re.compile(
    r"(?i)^\W*(?:wh(?:at|ich) (?:\w+ )?(?:version|os|operating system|platform)|how did you install"
    r"|environment\b)|environment variable|checkhealth|\bdoctor\b"
    r"|(?:versions?|environment|\bos|platform|operating system|installation|checklist|confirmation"
    r"|(?:system|client|login|version|device) (?:info\w*|details))(?: \(.*\))?(?:\W|</\w+>)*$"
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
_VERSION_OUTPUT = re.compile(r"(?:[$>%❯] ?)?[\w./-]+ (?:--version|version|-[vV])|[\w.-]+ (?:version )?v?\d+\.\d\S*")
"""The command that prints a version, or the first line that it prints."""
_PROMPT = re.compile(r"\S*[$>%#❯] |In \[")
_CHECK = re.compile(r"[-•] .*|\[[✓√!✗]\] .*|.* ~|={20,}|.*health.*")
_PASSED = re.compile(r"- \W*OK\b|\[[✓√]\]")
_ABOUT_THE_OUTPUT = re.compile(r"(?i)health|doctor|(?:--|:|`)version")
_DUMP_LINES = 4
"""A setting or two are the reporter's point. More are their whole file."""


def is_sentence(line: str, at_least: int = 3) -> bool:
    tokens = line.split()
    return sum(len(token) > 1 and token.isalpha() for token in tokens) >= max(at_least, len(tokens) / 2)


def _own_part(path: re.Match[str]) -> str:
    """The end of a deep path, whose start describes the reporter's machine."""
    return "/".join(re.split(r"[\\/]", path[0])[-3:])


def _lines(body: str, form_lines: Container[str]) -> Iterator[tuple[str, str]]:
    """Each line with the fence that opened its block, if any, outside the sections about the set-up."""
    fence, about_setup, is_beside_setup = "", False, False
    for number, line in enumerate(_COMMENT.sub(" ", body).splitlines()):
        line = line.strip()[:_LONGEST_LINE]
        if line.startswith(("```", "~~~")) and not line[3:].endswith("```"):
            fence = "" if fence else f"{line} {number}"  # so that one block differs from the next
            continue
        if not fence and (heading := _HEADING.fullmatch(line)):
            line = heading[heading.lastindex or 0]
            is_forms, is_stock = gist(line) in form_lines, _STOCK_HEADING.search(line)
            is_beside_setup = is_forms and (about_setup or is_beside_setup) and not is_stock
            about_setup = bool(_SETUP_HEADING.search(line))
            if about_setup or is_forms or is_stock:
                continue
        # Forms keep their questions about the set-up together, and those get short answers.
        if is_beside_setup and not fence and len(line.split()) <= _SHORT_ANSWER:
            continue
        if line and (not about_setup or (not fence and is_sentence(line, 8))):
            yield line, fence


def _without_self_reports(lines: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Leave out what a program printed about its version and its health, except where it complains."""
    version_block = ""
    for is_check, group in groupby(lines, lambda entry: bool(_CHECK.fullmatch(entry[0]))):
        run = list(group)
        in_health = is_check and sum(bool(_PASSED.match(line)) for line, _ in run) > 1
        for line, fence in run:
            goes_on = fence == version_block and not _PROMPT.match(line) and not _COMPLAINT.search(line)
            version_block = fence if goes_on or _VERSION_OUTPUT.fullmatch(line) else ""
            if not version_block and (not in_health or _COMPLAINT.search(line) or "WARN" in line):
                yield line, fence


def _form(entry: tuple[str, str]) -> str:
    line, fence = entry
    if _SETTING.fullmatch(line) or (_SETTINGS_FENCE.match(fence) and _PLAIN_SETTING.fullmatch(line)):
        return "setting"
    return "field" if _FIELD.fullmatch(line) and not is_sentence(line, 7) else ""


def own_lines(body: str, title: str = "", form_lines: Container[str] = ()) -> Iterator[tuple[str, bool]]:
    """Each line that the reporter wrote about the problem, and whether it is outside code fences."""
    lines = _lines(body, form_lines)
    for form, group in groupby(lines if _ABOUT_THE_OUTPUT.search(title) else _without_self_reports(lines), _form):
        run = list(group)
        if form == "setting":
            dump = sum(not line.endswith(tuple("{[:")) and len(line) > 3 for line, _ in run) >= _DUMP_LINES
        else:
            dump = bool(form) and len(run) > 2 and any("version" in line.lower() for line, _ in run)
        for line, fence in run:
            if not _SETUP_LINE.fullmatch(line) and (not dump or _COMPLAINT.search(line)):
                yield _DEEP_PATH.sub(_own_part, _MARKUP.sub(" ", _BANNER.sub(" ", line))), not fence
