"""Read the YAML between `---` lines at the top of a Markdown file."""

from typing import Any

from caretaker.domain.errors import InputError


def read_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The fields, and the rest of the file."""
    import frontmatter
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    class AsWritten(YAMLHandler):
        def load(self, fm: str, **kwargs: object) -> Any:
            # This loader keeps `3.10` as it is written, and deep nesting cannot crash it as it does the C one.
            # Text from a web page has no-break spaces, which YAML would take for part of a name.
            return yaml.load(fm.replace("\xa0", " "), yaml.BaseLoader)

    handler = AsWritten()
    if not handler.detect(text.lstrip()):
        return {}, text
    try:
        fields, rest = frontmatter.parse(text, handler=handler)
    except (yaml.YAMLError, RecursionError):
        raise InputError("Its front matter is not valid YAML. Put quotes around a value with `:` or `[`.") from None
    return {name: text for name, value in fields.items() if (text := as_text(value))}, rest


def as_text(value: object) -> str:
    """A YAML value as text, with commas between a list's items."""
    items = value if isinstance(value, list) else [value]
    return ", ".join(item for item in items if isinstance(item, str))
