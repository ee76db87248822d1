"""Read stack traces as reporters paste them."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import cache

from caretaker.issues.frames import LOG_PREFIX, SHAPES, FrameShape
from caretaker.issues.markdown import COLOUR

_BORDERS = "│┃║"
_WRAPPED = re.compile(rf"[\\/][^\s{_BORDERS}]{{0,200}}+ ?[{_BORDERS}]$")
_DRAWING = re.compile(r"[\u2500-\u259f]+")
_PREFIX = re.compile(rf"^{LOG_PREFIX}\s*")
_CAUSE = re.compile(r"Caused by: [\w.$]{1,300}(?:Exception|Error)")
_MADE_UP = re.compile(
    r"\{\{closure\}\}|::h[0-9a-f]{16}$|\.func\d+|lambda[$-]|[$-]\d+|\bclosure #\d+ in |^.* in (?=\S+$)"
)
_COMPILER_MADE = re.compile(r"[.+]<>c\w*|<(\w+)>[a-z]__[\w|]+(?:\.MoveNext)?|`\d+|\[[\w,]*\]")
_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|\((?!\*)[^()]*\)")


@dataclass(frozen=True)
class Frame:
    path: str
    """Where only a class is known, this is its name with the extension `.class` or `.dll`."""
    line: int | None
    function: str
    """Without its class or module, and empty when it has no name."""
    owner: str = ""
    """The class or module just before the function's name."""
    namespace: str = ""
    """The JVM's package, or .NET's namespace."""
    app: str = ""
    """Elixir's application, or the binary in a crash report."""


def both_ends(text: str, most: int = 64_000) -> str:
    """Both ends of a long text: a report starts with the problem, and a log ends with it."""
    return text if len(text) <= most else f"{text[: most * 3 // 4]}\n{text[-most // 4 :]}"


def unbox(text: str) -> str:
    """Drop colours, indentation, quote marks, logcat's prefixes and boxes, and rejoin a path that a box wrapped."""
    pieces = []
    for line in COLOUR.sub("", both_ends(text)).splitlines():
        inside = _PREFIX.sub("", _DRAWING.sub(" ", line).strip().lstrip("> \t"))
        wrapped = _WRAPPED.search(line.rstrip()[-250:]) and not re.search(r"(?:\)|:\d+)$", inside[-20:])
        pieces.append(inside if wrapped else inside + "\n")
    return "".join(pieces)


@cache
def _patterns() -> list[tuple[FrameShape, re.Pattern[str]]]:
    return [
        # The look behind comes second, so that the engine can skip to the first word.
        (shape, re.compile(_after_boundary(shape.pattern) if shape.anywhere else rf"\n(?:{shape.pattern})", re.M))
        for shape in SHAPES.values()
        if re.search(r"\?P<(?:path|type|method)>", shape.pattern)
    ]


def _after_boundary(pattern: str) -> str:
    return rf"{pattern[0]}(?<!\w.){pattern[1:]}"


def frames(text: str) -> list[Frame]:
    """The frames in unboxed text, those nearest the failure first."""
    text = f"\n{text}"
    causes = [match.start() for match in _CAUSE.finditer(text)]
    found: dict[int, tuple[tuple[int, int], Frame]] = {}
    for shape, pattern in _patterns():
        for match in pattern.finditer(text):
            at = match.end("path") if "path" in pattern.groupindex else match.end()
            # The JVM prints the first cause last.
            order = (-len(text), -at) if shape.outermost_first else (-bisect(causes, at), at)
            if at not in found:
                found[at] = order, _frame(match.groupdict(""))
    return [frame for _, frame in sorted(found.values(), key=lambda each: each[0])]


def _frame(parts: dict[str, str]) -> Frame:
    path, namespace = parts.get("path", ""), parts.get("package", "").rstrip(".")
    names = _names(parts.get("function", ""))
    if method := parts.get("method"):
        names = _names(_COMPILER_MADE.sub(lambda made: made[1] or "", method.replace("..ctor", ".ctor")))
        namespace = ".".join(names[:-2])
        path = path or f"{''.join(names[-2:-1])}.dll"
    path = path or f"{parts['type'].removesuffix('Kt')}.class"
    owner, function = ["", "", *names][-2:]
    return Frame(path, int(parts.get("line") or 0) or None, function, owner, namespace, parts.get("app", ""))


def _names(function: str) -> list[str]:
    """The names in a signature that come before its arguments."""
    function = _MADE_UP.sub("", re.sub(r" (?:\+ \d+|const)$", "", function))
    for _ in range(4):
        function = _INNERMOST_BRACKETS.sub("", function)
    return re.findall(r"[^\W\d]\w*", function.removesuffix(".getter").removesuffix(".setter"))
