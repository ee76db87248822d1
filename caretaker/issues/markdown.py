"""Tell code blocks from the rest of a Markdown text."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from caretaker.domain.text.escapes import COLOUR as COLOUR
from caretaker.domain.text.invisible import visible

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

_MAY_HOLD_CODE = re.compile(r"```|~~~|(?:\A|\n)(?: {4}| {0,3}\t)")
FENCE = re.compile(r"\s*+(?:```|~~~)[`~]*+ ?[\w+-]*+\s*$")


class Block(NamedTuple):
    text: str
    is_code: bool


def plain_text(text: str) -> str:
    """The text with one kind of line end, and without a terminal's colours or invisible characters."""
    return visible(COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", ""))


def split_blocks(text: str) -> list[Block]:
    """Cut plain text at its code blocks. Joined with line ends, the blocks give the text back."""
    if not _MAY_HOLD_CODE.search(text):
        return [Block(text, False)]
    lines = text.split("\n")
    blocks, done = [], 0
    for token in _parser().parse(text, {"last_comment_end": text.rfind("-->")}):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            if start > done:
                blocks.append(Block("\n".join(lines[done:start]), False))
            blocks.append(Block("\n".join(lines[start:end]), True))
            done = end
    if done < len(lines):
        blocks.append(Block("\n".join(lines[done:]), False))
    return blocks


def inside_fences(code: str) -> str:
    return "\n".join(line for line in code.split("\n") if not FENCE.match(line))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
        # Any other HTML block would swallow a fence that follows `<details>` without a blank line.
        start = state.bMarks[line] + state.tShift[line]
        closed = start < state.env["last_comment_end"]
        return closed and state.src.startswith("<!--", start) and html_block(state, line, end, silent)

    # Quotes stay text: they cost the parser quadratic time, and no rule strips a quoted line.
    parser = MarkdownIt().disable(["inline", "text_join", "reference", "lheading", "hr", "blockquote"])
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph"]})
    # The rules are compiled on first use, which is not safe from two threads.
    parser.parse("text", {"last_comment_end": -1})
    return parser
