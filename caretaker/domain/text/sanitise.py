"""Rewrite model text as Markdown that can only be read: no mention, outside link, image, HTML or command.

The text is parsed into prose and code and written out again, so that GitHub cannot divide it differently.
"""

import re
from collections.abc import Collection, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from caretaker.domain.text.invisible import printable, visible
from caretaker.domain.text.secrets import mask
from caretaker.domain.text.wording import code_block

MAX_CHARACTERS = 6000
_BREAK = "\u200b"

# Lists and emphasis are left unparsed: they are harmless, and so come through as they were typed.
_PARSER = MarkdownIt("zero").enable(["fence", "backticks", "link", "image", "autolink", "escape", "entity"])
_URL = re.compile(r"((?:(?:https?|ftp)://|www\.)[!#-;=?-Z^_a-z~]*[\w/#=-])", re.IGNORECASE | re.ASCII)
_COMMAND = re.compile(r"^([\s>]*)(?=/[a-z][\w-]*(?:\s|$))", re.IGNORECASE | re.MULTILINE)
_DRAWN = {"math", "mermaid", "geojson", "topojson", "stl"}
_ESCAPES = [
    (re.compile(pattern, re.MULTILINE | re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\\(?=[!-/:-@\[-`{-~]|$)", r"\\\\"),
        (r"&(?=#?\w+;)", "&amp;"),
        (r"(?<=/)([\w.-]{1,100})#(?=\d)", rf"\1#{_BREAK}"),  # other/repo#1
        (r"<", "&lt;"),
        (r"`", "&#96;"),
        (r"~(?=~~)", "&#126;"),
        (r"\](?=[(\[:])", "&#93;"),
        (r"(@|:(?=//)|www(?=\.))", rf"\1{_BREAK}"),
        (r"^(?=[ \t>|:]*-[ \t|:-]*$)", _BREAK),  # a table would split code spans at their bars
    )
]


def sanitise(text: str, repository_url: str, secrets: Collection[str] = ()) -> str:
    text = mask(printable(text), secrets)
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS] + "…"
    blocks = []
    for block in _PARSER.parse(text):
        if block.type == "fence":
            language = block.info.strip().lower()
            language = language if language.isalnum() and language not in _DRAWN else ""
            blocks.append(code_block(block.content.rstrip(), language))
        elif block.type == "inline":
            blocks.append(_paragraph(block.children or [], repository_url, secrets))
    # Other bots read commands and markers from the raw text, code included.
    joined = re.sub(r"<!--(?=\s*caretaker)", f"<!{_BREAK}--", "\n\n".join(blocks))
    return _COMMAND.sub(rf"\1{_BREAK}", joined).strip()


def outside_fences(text: str) -> str:
    """What a reader sees of the text outside its blocks of code, with the address of each link."""
    paragraphs = (block.children or [] for block in _PARSER.parse(printable(text)))
    return visible("\n".join("".join(map(_as_read, tokens)) for tokens in paragraphs if tokens))


def _as_read(token: Token) -> str:
    if token.type == "code_inline":
        return f"`{token.content}`"
    if token.type == "link_open":
        return f" {token.attrs['href']} "
    return token.content or ("\n" if token.type.endswith("break") else "")


def _paragraph(tokens: Sequence[Token], repository_url: str, secrets: Collection[str]) -> str:
    written, prose, address = "", "", ""
    for token in tokens:
        if token.type == "code_inline":
            written += _prose(prose, repository_url, secrets)
            pad = " " if "`" in (token.content[:1], token.content[-1:]) else ""
            written += _BREAK if written.endswith("`") else ""
            written += token.markup + pad + token.content + pad + token.markup
            prose = ""
        elif token.type == "link_open":
            address = "" if token.markup == "autolink" else str(token.attrs["href"])
        elif token.type == "link_close":
            prose += f" {address} " if _is_inside(address, repository_url) else ""
        else:
            prose += token.content or ("\n" if token.type.endswith("break") else "")
    return written + _prose(prose, repository_url, secrets)


def _prose(text: str, repository_url: str, secrets: Collection[str]) -> str:
    # Cleaned again, because entities have been decoded and link text joined since the first time.
    parts = _URL.split(mask(printable(text), secrets))
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = f"<{part}>" if _is_inside(part, repository_url) else " (link removed)"
        else:
            for pattern, replacement in _ESCAPES:
                parts[index] = pattern.sub(replacement, parts[index])
    return "".join(parts).replace("  (link removed)", " (link removed)")


def _is_inside(url: str, repository_url: str) -> bool:
    inside = re.escape(repository_url) + r"(?:/(?!\.\.?(?:[/#]|$))[\w.-]*)*(?:#[\w-]*)?"
    return re.fullmatch(inside, url, re.IGNORECASE | re.ASCII) is not None
