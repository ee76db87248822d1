"""A repository's own issue templates and forms, as the text that they put into a new issue."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from caretaker.domain.errors import InputError
from caretaker.domain.text.front_matter import as_text, read_front_matter
from caretaker.issues.markdown import inside_fences, plain_text, split_blocks
from caretaker.repo.checkout import Checkout

_PATH = re.compile(r"(?:\.github/|docs/)?issue_template(?:\.md|\.txt|/(?!config\.)[^/]+\.(?:md|markdown|ya?ml))?", re.I)
_MARKUP = re.compile(r"<!--|-->|\[[ xX]\]|[#*_`]")
_MAX_BYTES = 100_000


@dataclass(frozen=True)
class Templates:
    """What a repository's templates put into an issue. Every entry is a `gist`."""

    lines: frozenset[str] = frozenset()
    """What stands in the body before the reporter types: headings, guidance and default values."""
    code: frozenset[str] = frozenset()
    """Whole code blocks that hold a placeholder."""
    choices: frozenset[str] = frozenset()
    """Options and boxes, which are picked and not written."""
    titles: frozenset[str] = frozenset()
    labels: frozenset[str] = frozenset()
    """The labels and types that a template sets by itself."""


def gist(text: str) -> str:
    """What is left of a text once case, spacing, emphasis and ticks are set aside."""
    return " ".join(_MARKUP.sub("", text).split()).lstrip("-+ ").casefold()


def read_templates(checkout: Checkout) -> Templates:
    paths = [path for path in checkout.files if _PATH.fullmatch(path)]
    found: dict[str, set[str]] = defaultdict(set)
    for path, text in checkout.read_many(path for path in paths if checkout.files[path].size <= _MAX_BYTES):
        read = _read_form if path.lower().endswith((".yml", ".yaml")) else _read_markdown
        for field, entry in read(plain_text(text)):
            found[field].add(gist(entry))
    return Templates(**{field: frozenset(entries - {""}) for field, entries in found.items()})


def _read_heading(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "titles", as_text(fields.get("title"))
    yield from (("labels", label) for name in ("labels", "type") for label in as_text(fields.get(name)).split(","))


def _read_markdown(text: str) -> Iterator[tuple[str, str]]:
    with suppress(InputError):
        fields, text = read_front_matter(text)
        yield from _read_heading(fields)
    for block in split_blocks(text):
        if block.is_code:
            yield "code", inside_fences(block.text)
        else:
            for line in block.text.split("\n"):
                yield "choices" if "[ ]" in line else "lines", line


def _read_form(text: str) -> Iterator[tuple[str, str]]:
    form = _load(text)
    yield from _read_heading(form)
    for field in _items(form, "body"):
        attributes = field.get("attributes") if isinstance(field, dict) else None
        # Markdown fields are shown beside the form and never reach the issue.
        if not isinstance(attributes, dict) or field.get("type") == "markdown":
            continue
        if isinstance(label := attributes.get("label"), str):
            yield "lines", label
        if isinstance(value := attributes.get("value"), str):
            yield from [("code", value)] if "render" in attributes else _read_markdown(value)
        for option in _items(attributes, "options"):
            label = option.get("label") if isinstance(option, dict) else option
            if isinstance(label, str):
                yield "choices", label


def _load(text: str) -> dict[str, Any]:
    import yaml

    # The base loader keeps `Yes` and `3.10` as they are written. GitHub refuses a form with aliases,
    # and they could make a small file huge.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    with suppress(yaml.YAMLError):
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > 20 or isinstance(event, yaml.AliasEvent):
                return {}
        if isinstance(form := yaml.load(text, loader), dict):
            return form
    return {}


def _items(mapping: dict[str, Any], key: str) -> list[Any]:
    value = mapping.get(key)
    return value if isinstance(value, list) else []
