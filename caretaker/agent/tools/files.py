"""Read files and folders. Each tool caps its output and says how to get the rest."""

import fnmatch
import re

from caretaker.agent.toolbox import Query, Refused, tool
from caretaker.agent.tools.output import MAX_LINES, MAX_OUTPUT_BYTES, fit, numbered
from caretaker.repo.checkout import Checkout


@tool
def view_file(checkout: Checkout, path: str, start_line: int = 1, end_line: int = 0) -> str:
    """Read up to 200 lines of a file. Paths are relative to the repository's root."""
    lines = checkout.read(path).removesuffix("\n").split("\n")
    start = max(start_line, 1)
    end = min(end_line, len(lines)) if end_line > 0 else len(lines)
    if start > end:
        raise Refused(f"{path} has lines 1 to {len(lines)}. Give a range within them.")
    shown = fit(numbered(lines[start - 1 : min(end, start - 1 + MAX_LINES)], start), MAX_OUTPUT_BYTES)
    last = start + len(shown) - 1
    more = [f"[Call again with start_line={last + 1} for more.]"] if last < end else []
    return "\n".join([f"{path}, lines {start}-{last} of {len(lines)}", *shown, *more])


@tool
def list_directory(checkout: Checkout, path: str) -> str:
    """List a folder."""
    if (folder := checkout.normalise(path)) in checkout.files:
        raise Refused(f"{path} is a file. Use view_file.")
    depth = len(folder.split("/")) if folder else 0
    below = (file.split("/")[depth:] for file in files_under(checkout, path))
    entries = sorted({f"{parts[0]}/" if parts[1:] else parts[0] for parts in below}, key=lambda e: (e[-1] != "/", e))
    return _listing(entries, "Use find_file with a pattern for the rest.")


@tool
def find_file(checkout: Checkout, pattern: Query, path: str = ".") -> str:
    """Find files by a glob such as *parser*.ts."""
    found = matching(files_under(checkout, path), pattern)
    return _listing(found, "Narrow the pattern or the path.") or "No file matches."


def files_under(checkout: Checkout, path: str) -> list[str]:
    path = checkout.normalise(path)
    if path in checkout.files:
        return [path]
    if path not in checkout.folders:
        raise Refused(f"{path} does not exist, or is ignored or private.")
    return [file for file in checkout.files if not path or file.startswith(f"{path}/")]


def matching(files: list[str], glob: str) -> list[str]:
    """Files that the glob matches from any folder on, ignoring case."""
    globs = [Checkout.normalise(glob)]
    if braces := re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", globs[0]):
        globs = [braces[1] + option + braces[3] for option in braces[2].split(",")[:20]]
    spellings = {f"*/{each}".replace("**/", folders) for each in globs for folders in ("", "*/")}
    pattern = re.compile("|".join(map(fnmatch.translate, spellings)), re.IGNORECASE)
    return [file for file in files if pattern.match(f"/{file}")]


def _listing(entries: list[str], advice: str) -> str:
    shown = fit(entries[:MAX_LINES], MAX_OUTPUT_BYTES)
    return "\n".join(shown + ([f"[{len(entries) - len(shown)} more. {advice}]"] if shown != entries else []))
