"""Turn an issue's Markdown, and code, into HTML that runs nothing and loads nothing."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

# A lexer's patterns can take more than linear time.
_MOST_HIGHLIGHTED = 3000
_FORMATTER = HtmlFormatter[str](nowrap=True)


def highlighted(code: str, name: str) -> Markup:
    """`name` is that of a language, or of a file."""
    suffix = PurePosixPath(name).suffix
    lexer = _lexer(f"a{suffix}" if suffix else name[:30]) if name and len(code) <= _MOST_HIGHLIGHTED else None
    return Markup(pygments.highlight(code, lexer, _FORMATTER)) if lexer else escape(code)


@lru_cache(256)
def _lexer(name: str) -> Lexer | None:
    with suppress(ClassNotFound):
        return get_lexer_for_filename(name) if "." in name else get_lexer_by_name(name)
    return None


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://"))


def _image_as_link(renderer: Any, tokens: list[Token], index: int, *_: object) -> str:
    image = tokens[index]
    return str(Markup('<a href="{}">Image: {}</a>').format(image.attrs["src"], image.content))


_OPTIONS = {"breaks": True, "linkify": True, "tasklists": True, "maxNesting": 20}
_PARSER = _Markdown("js-default", _OPTIONS | {"highlight": lambda code, name, _: str(highlighted(code, name))})
assert _PARSER.linkify
_PARSER.linkify.set({"fuzzy_link": False})  # or setup.py would be a site in Paraguay
_PARSER.add_render_rule("image", _image_as_link)


def with_code(text: str) -> Markup:
    """Plain text, with only what is between backticks set as code. That is all that GitHub does to a title."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def rendered(markdown: str) -> Markup:
    return Markup(_PARSER.render(markdown))
