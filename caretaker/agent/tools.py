"""The tools that read the checkout. Each caps its output and says how to get the rest."""

import fnmatch
import math
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from caretaker.agent.model import Schema, ToolSpec
from caretaker.agent.skills import Skill
from caretaker.domain.errors import CaretakerError
from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import is_test

MAX_OUTPUT_BYTES = 12_000
MAX_LINES = 200
MAX_MATCHES = 50
MATCHES_PER_FILE = 8
SEARCH_SECONDS = 10.0


class Refused(CaretakerError):
    """The call is not run. The model is told why and goes on."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    run: Callable[..., str]


def numbered(lines: Iterable[str], start: int) -> list[str]:
    return [f"{number}| {_clip(line, 400)}" for number, line in enumerate(lines, start)]


def view_file(checkout: Checkout, path: str, start_line: int = 1, end_line: int | None = None) -> str:
    lines = checkout.read(path).removesuffix("\n").split("\n")
    start = max(start_line, 1)
    end = min(end_line, len(lines)) if end_line and end_line > 0 else len(lines)
    if start > end:
        raise Refused(f"{path} has lines 1 to {len(lines)}. Give a range within them.")
    shown = fit(numbered(lines[start - 1 : min(end, start - 1 + MAX_LINES)], start), MAX_OUTPUT_BYTES)
    last = start + len(shown) - 1
    more = [f"[Call again with start_line={last + 1} for more.]"] if last < end else []
    return "\n".join([f"{path}, lines {start}-{last} of {len(lines)}", *shown, *more])


def list_directory(checkout: Checkout, path: str = ".") -> str:
    if checkout.normalise(path) in checkout.files:
        raise Refused(f"{path} is a file. Use view_file.")
    depth = len(checkout.normalise(path).split("/")) if checkout.normalise(path) else 0
    below = (file.split("/")[depth:] for file in _files_under(checkout, path))
    entries = sorted({parts[0] + "/" * (len(parts) > 1) for parts in below}, key=lambda e: (e[-1] != "/", e))
    return _listing(entries, "Use find_file with a pattern for the rest.")


def find_file(checkout: Checkout, pattern: str, path: str = ".") -> str:
    found = _matching(_files_under(checkout, path), pattern)
    return _listing(found, "Narrow the pattern or the path.") or "No file matches."


def search_directory(checkout: Checkout, query: str, path: str = ".", regex: bool = False, include: str = "*") -> str:
    import regex as engine  # unlike `re`, it can time out

    # Compiling has no timeout, and nested counted repeats are expanded.
    if regex and math.prod(int(count) or 1 for count in re.findall(r"\{\s*(\d+)", query)) > 10_000:
        raise Refused("The expression's repeat counts are too large. Simplify it.")
    try:
        pattern = engine.compile(query if regex else engine.escape(query), engine.IGNORECASE | engine.MULTILINE)
    except (engine.error, RecursionError, OverflowError) as error:
        raise Refused(f"Not a valid regular expression: {error}. Leave `regex` out for plain text.") from None
    files = sorted(_matching(_files_under(checkout, path), include), key=is_test)
    deadline = time.monotonic() + SEARCH_SECONDS
    found: list[str] = []
    try:
        for file, text in checkout.read_many(files):
            matches = pattern.finditer(text, timeout=max(deadline - time.monotonic(), 0), concurrent=True)
            limit = MAX_MATCHES if len(files) == 1 else MATCHES_PER_FILE
            found += _matched_lines(file, text, (match.start() for match in matches), limit)
            if len(found) > MAX_MATCHES:
                break
            if time.monotonic() > deadline:
                raise TimeoutError
    except TimeoutError:
        return "\n".join([*found, "[The search ran out of time. Simplify the query or narrow the path.]"])
    shown = fit(found[:MAX_MATCHES], MAX_OUTPUT_BYTES)
    more = ["[There are more matches. Narrow the query, `path` or `include`.]"] if len(shown) < len(found) else []
    return "\n".join(shown + more) or "No match."


def reading_tools(checkout: Checkout) -> list[Tool]:
    text: Schema = {"type": "string"}
    short: Schema = {"type": "string", "minLength": 1, "maxLength": 300}
    line: Schema = {"type": "integer"}

    def tool(run: Callable[..., str], description: str, required: list[str], **properties: Schema) -> Tool:
        parameters = {"type": "object", "properties": properties, "required": required}
        return Tool(ToolSpec(run.__name__, description, parameters), partial(run, checkout))

    return [
        tool(
            view_file,
            f"Read up to {MAX_LINES} lines of a file. Paths are relative to the repository's root.",
            ["path"],
            path=text,
            start_line=line,
            end_line=line,
        ),
        tool(list_directory, "List a folder.", ["path"], path=text),
        tool(find_file, "Find files by a glob such as *parser*.ts.", ["pattern"], pattern=short, path=text),
        tool(
            search_directory,
            "Find lines that hold the query, ignoring case. Plain text unless `regex`. `include` is a glob.",
            ["query"],
            query=short,
            path=text,
            regex={"type": "boolean"},
            include=short,
        ),
    ]


def skill_tools(skills: Sequence[Skill]) -> list[Tool]:
    """`activate_skill`, if there is anything to activate."""
    bodies = {skill.name: skill.body for skill in skills}
    listing = "".join(f"\n- {skill.name}: {skill.description}" for skill in skills)
    names = {"name": {"type": "string", "enum": list(bodies)}}
    parameters = {"type": "object", "properties": names, "required": ["name"]}
    spec = ToolSpec("activate_skill", f"Load the maintainers' further instructions on:{listing}", parameters)
    return [Tool(spec, lambda name: bodies[name])] if skills else []


def fit(lines: Iterable[str], limit: int) -> list[str]:
    """As many of the first lines as fit in `limit` bytes."""
    kept = []
    for line in lines:
        if (limit := limit - len(line.encode()) - 1) < 0:
            break
        kept.append(line)
    return kept


def _files_under(checkout: Checkout, path: str) -> list[str]:
    path = checkout.normalise(path)
    if path in checkout.files:
        return [path]
    if path not in checkout.folders:
        raise Refused(f"{path} does not exist, or is ignored or private.")
    return [file for file in checkout.files if not path or file.startswith(f"{path}/")]


def _matching(files: list[str], glob: str) -> list[str]:
    """Files that the glob matches from any folder on, ignoring case."""
    globs = [Checkout.normalise(glob)]
    if braces := re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", globs[0]):
        globs = [braces[1] + option + braces[3] for option in braces[2].split(",")[:20]]
    spellings = {f"*/{each}".replace("**/", folders) for each in globs for folders in ("", "*/")}
    pattern = re.compile("|".join(map(fnmatch.translate, spellings)), re.IGNORECASE)
    return [file for file in files if pattern.match(f"/{file}")]


def _matched_lines(file: str, text: str, offsets: Iterable[int], limit: int) -> list[str]:
    found: list[str] = []
    number, end = 0, -1
    for offset in offsets:
        if offset <= end:
            continue
        if len(found) == limit:
            return [*found, f"[{file} has more matches. Search it alone, or narrow the query.]"]
        number += 1 + text.count("\n", end + 1, offset)
        start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
        end = len(text) if end < 0 else end
        found.append(f"{file}:{number}: {_clip(text[max(start, offset - 120) : end].strip(), 200)}")
    return found


def _listing(entries: list[str], advice: str) -> str:
    shown = fit(entries[:MAX_LINES], MAX_OUTPUT_BYTES)
    return "\n".join(shown + ([f"[{len(entries) - len(shown)} more. {advice}]"] if shown != entries else []))


def _clip(line: str, length: int) -> str:
    return line if len(line) <= length else f"{line[:length]}… [line cut]"
