"""The shapes of stack frames, in one table: the gate asks whether a line is one, the locator where it points.

Every repeat is bounded, so hostile text takes linear time. Nothing is compiled until it is used.
"""

import re
from typing import NamedTuple

from caretaker.domain.lazy import lazy

PATH = r"(?:[A-Za-z]:(?=[\\/]))?[\w.@~+%!$/\\-]{1,400}+"
LOG_PREFIX = r"(?:[\d-]{5,10} [\d:.]{8,16} [^\n]{0,60}?\b[EWIF][ /]|[EWIF]/)[\w.]{1,40} {0,20}(?:\( {0,9}\d{1,9}\))?:"
"""What Android's logcat puts before each line."""

_FILE = rf"(?:[\w-]{{2,20}}://(?:[\w.-]{{1,80}}:\d{{2,5}}|/(?=[A-Za-z]:))?)?(?P<path>{PATH})(?:\?[\w=&.]{{1,80}}+)?"
_LINE = r"(?P<line>\d{1,7})"
_FUNCTION = r"(?P<function>[\w$.<>#/:]{1,300}+)"
_SIGNATURE = r"(?P<function>[^\n]{1,600}?)"
_JVM = r"at (?:[\w.@-]{1,80}//?)?(?P<package>(?:[a-z_]\w{0,60}+\.){0,20}+)"
_DOTNET = r"at (?P<method>[\w.`+<>|\[\],]{1,300}+) ?\([^()\n]{0,600}+\)"
_RUBY = rf"(?P<path>{PATH}):{_LINE}:in [`'](?P<function>[^'\n]{{1,200}}+)'"
_DART = rf"(?P<path>(?:package:|dart:|file://)?{PATH})(?<=\.dart)"


class FrameShape(NamedTuple):
    """How one runtime prints a frame.

    The pattern's groups are `path`, `line` and `function`; `package`, `method` and `app` tell whose code it is.
    """

    pattern: str
    anywhere: bool = False
    """It is recognised in the middle of a line too."""
    outermost_first: bool = False
    in_message: bool = False
    """The place is a part of the error's own line, which the gate must not take for a mere frame."""


SHAPES = {
    "Python": FrameShape(
        rf'File "(?P<path>[^"\n]{{1,400}}+)", line {_LINE}(?:, in {_FUNCTION})?', anywhere=True, outermost_first=True
    ),
    "pytest, Rich, IPython": FrameShape(
        rf"(?:File )?(?P<path>{PATH})(?<=\.py):{_LINE}(?:[:,]? in {_FUNCTION}|: (?:\w+(?:Error|Exception))?$)",
        outermost_first=True,
    ),
    "Old IPython": FrameShape(rf"(?P<path>{PATH})(?<=\.py) in {_FUNCTION}\(", outermost_first=True),
    "Ruby, reversed": FrameShape(rf"\d{{1,4}}: from {_RUBY}", outermost_first=True),
    "Ruby, reversed: the last": FrameShape(rf"1: from [^\n]{{1,600}}+\n{_RUBY}", outermost_first=True),
    "Ruby": FrameShape(rf"(?:from |# )?{_RUBY}"),
    "JVM": FrameShape(
        rf"{_JVM}(?P<function>[\w$.<>-]{{1,300}}+)\((?P<path>\w{{1,200}}\.(?:java|kt|scala|groovy))(?::{_LINE})?\)",
        anywhere=True,
    ),
    "JVM, shrunk by R8": FrameShape(
        rf"{_JVM}(?P<function>(?P<type>[A-Z]\w{{0,200}}+)[\w$.<>-]{{1,300}}+)"
        r"\((?:SourceFile|Unknown Source|r8-map-id-\w{1,80}|(?=:))(?::\d{1,7})?\)",
        anywhere=True,
    ),
    ".NET, Mono": FrameShape(
        rf"{_DOTNET}(?: \[0x\w{{1,8}}\])? in (?P<path>[^\n<]{{1,400}}?\.(?:cs|fs|vb)):(?:line )?{_LINE}", anywhere=True
    ),
    ".NET without symbols": FrameShape(rf"(?=at [A-Z]\w{{0,80}}+\.[^\n(]{{1,300}}+\([^\n:/\\]{{0,600}}+$){_DOTNET}$"),
    "Unity": FrameShape(
        rf"(?P<method>[\w.:`+<>]{{1,300}}+) ?\([^()\n]{{0,600}}+\) \(at (?P<path>[^\n:]{{1,400}}+):{_LINE}\)"
    ),
    "V8": FrameShape(
        rf"at (?:async |new )?{_FUNCTION}(?: \[as [\w$]{{1,80}}\])?\s{{1,20}}"
        r"\((?P<path>(?:[^()\n?]|\([\w -]{1,30}\)){1,400}?)"
        rf"(?:\?[\w=&.]{{0,80}}+)?:{_LINE}(?::\d{{1,7}})?\)",
        anywhere=True,
    ),
    "Firefox, Safari": FrameShape(
        rf"(?:async\*|global code)?(?P<function>[\w$.</]{{0,200}}+)@(?=[\w-]{{2,20}}://){_FILE}:{_LINE}"
    ),
    "Chrome's console": FrameShape(rf"(?:{_FUNCTION}|\(anonymous\))[ \t]@[ \t]{_FILE}:{_LINE}"),
    "Firefox's console": FrameShape(
        rf"{_FUNCTION} (?=[\w-]{{2,20}}://|[\w.-]{{1,80}}\.[jt]sx?:){_FILE}:{_LINE}(?::\d+)?$"
    ),
    "Vitest": FrameShape(rf"❯ (?:{_FUNCTION} )?{_FILE}:{_LINE}"),
    "Go": FrameShape(rf"(?P<function>[\w./*()%-]{{1,300}})\([^()\n]{{0,300}}+\)\n{_FILE}(?<=\.go):{_LINE}"),
    "Rust": FrameShape(rf"\d{{1,4}}: {{1,9}}(?:0x\w{{1,16}} - )?(?P<function>[^\n]{{1,300}}+)\nat {_FILE}:{_LINE}"),
    "Rust's panic": FrameShape(rf"panicked at (?:'[^\n]{{0,400}}', )?{_FILE}:{_LINE}", anywhere=True, in_message=True),
    "Dart": FrameShape(rf"#\d{{1,4}} {{1,9}}{_SIGNATURE} \({_DART}(?::{_LINE})?"),
    "Dart, terse": FrameShape(rf"{_DART} {_LINE}:\d{{1,7}} {{1,200}}+{_FUNCTION}"),
    "PHP": FrameShape(rf"#\d{{1,4}} (?P<path>[^\n(]{{1,400}}+)(?<=\.php)\({_LINE}\)"),
    "PHP's error": FrameShape(rf"in (?P<path>{PATH})(?<=\.php)(?::| on line ){_LINE}", anywhere=True, in_message=True),
    "Elixir": FrameShape(
        rf"(?:\((?P<app>\w{{1,80}})(?: [\w.+-]{{1,40}})?\) )?(?P<path>{PATH}):{_LINE}: "
        r"(?:anonymous fn/\d+ in )?(?P<function>[\w.:?!]{1,300}+)/\d"
    ),
    "Lua": FrameShape(
        rf"(?P<path>{PATH})(?<=\.lua):{_LINE}: in (?:(?:function|method|field|local|upvalue) '{_FUNCTION}')?"
    ),
    "Lua's error": FrameShape(rf"(?:[^\n]{{0,120}}? )??(?P<path>{PATH})(?<=\.lua):{_LINE}: ", in_message=True),
    "Swift's fatal error": FrameShape(
        rf"(?P<path>{PATH})(?<=\.swift):{_LINE}: (?:Fatal error|\w+ failed)", in_message=True
    ),
    "Swift's old fatal error": FrameShape(
        rf"file (?P<path>[^\n,]{{1,400}}+)(?<=\.swift), line {_LINE}", anywhere=True, in_message=True
    ),
    "Apple's crash report": FrameShape(
        rf"\d{{1,4}} {{1,9}}(?P<app>[\w.+-]{{1,80}}+)[ \t]{{1,60}}+0x\w{{1,16}} {_SIGNATURE} \({_FILE}:{_LINE}\)"
    ),
    "Swift's backtrace, lldb": FrameShape(
        r"(?:\* )?(?:frame #)?\d{1,4}:? {1,30}+(?:(?:\[\w{1,12}\]|0x\w{1,16}) {1,30}+){1,4}(?:[\w.]{1,80}`)?"
        rf"{_SIGNATURE}(?: \+ \d{{1,9}})?(?: in [\w.-]{{1,80}})? at {_FILE}:{_LINE}"
    ),
    "gdb, sanitizers": FrameShape(
        rf"#\d{{1,4}} {{1,4}}(?:0x\w{{1,16}} in )?{_SIGNATURE} (?:at )?{_FILE}:{_LINE}(?::\d{{1,7}})?(?: \(|$)"
    ),
    "UBSan": FrameShape(rf"{_FILE}:{_LINE}:\d{{1,7}}: runtime error:", in_message=True),
    "Valgrind": FrameShape(rf"(?:==\d{{1,9}}== {{1,9}})?(?:at|by) 0x\w{{1,16}}: {_SIGNATURE} \({_FILE}:{_LINE}\)"),
    "An anonymous function": FrameShape(rf"at (?:async )?{_FILE}:{_LINE}"),
    "The rest of Go's": FrameShape(rf"{_FILE}:{_LINE} \+0x"),
    "PHPUnit": FrameShape(rf"{_FILE}(?<=\.php):{_LINE}$"),
    # These say that there is a trace, but not where it leads.
    "Any other `at`": FrameShape(r"at [^\n]{0,300}?(?::\d|\)$)"),
    "Any other numbered frame": FrameShape(r"#\d+ +(?:0x|\S+ ?\()|\d+: +(?:0x|\S+::)"),
    "Any other place": FrameShape(r"(?:from )?[^\s:]{1,300}\.[a-z]{1,4}:\d+(?:: ?in |$)"),
}


class _AnyFrame:
    """A line that starts with any of the shapes."""

    @lazy
    def _pattern(self) -> re.Pattern[str]:
        shapes = "|".join(re.sub(r"\?P<\w+>", "?:", shape.pattern) for shape in SHAPES.values() if not shape.in_message)
        # Most lines are prose, which has none of these.
        hint = r"(?=[^\n]{0,800}?[(:#,])"
        return re.compile(rf"^[ \t]*+{hint}(?:{LOG_PREFIX}[ \t]*+)?(?:{shapes})", re.MULTILINE)

    def match(self, line: str) -> re.Match[str] | None:
        return self._pattern.match(line)

    def search(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(text)


FRAME = _AnyFrame()
