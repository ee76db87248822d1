"""Tell which files are generated or vendored, so that an edit to them would be lost."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from caretaker.repo.checkout import Checkout, folders_above
from caretaker.repo.kinds import CODE, extension, is_copied_or_built, is_generated

_ATTRIBUTE = re.compile(r"^([\w.*/]\S*+)[ \t](.*linguist-.*)", re.MULTILINE)
# Each of these lists what people keep by hand, in a folder that a generator otherwise writes.
_IGNORE_FILES = (".openapi-generator-ignore", ".swagger-codegen-ignore", ".fernignore", ".genignore")
_MANIFEST = ".openapi-generator/FILES"
# A generator holds the header too, in a template or in a string.
_TEMPLATES = ("j2", "jinja", "jinja2", "tmpl", "tpl", "in", "mustache", "hbs", "erb", "ejs")
_STRING = re.compile(r"""[=(]\s*+\w?["'`]""")


class GeneratedFiles:
    """`.gitattributes` has the last word, then a generator's own lists, then a file's path and its header."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._declared = dict(_by_generators(checkout))
        generated, vendored = marked(checkout, "generated"), marked(checkout, "vendored")
        self._declared |= generated | vendored | {path: True for path, is_set in generated.items() if is_set}

    def among(self, paths: Sequence[str]) -> list[str]:
        unsure = [path for path in paths if path not in self._declared and not is_copied_or_built(path)]
        headed = {path for path, text in self._checkout.read_many(unsure) if _has_header(path, text)}
        return [path for path in paths if self._declared.get(path, path in headed or is_copied_or_built(path))]

    def named_briefly(self, with_headers: Iterable[str]) -> list[str]:
        """All of them, with a folder in place of its files where it has no others. Only `with_headers` are read."""
        files = self._checkout.files
        known = (path for path in files if self._declared.get(path) or is_copied_or_built(path))
        found = self.among(sorted({*known, *with_headers}))
        mixed = {"", *(folder for path in (files.keys() - found if found else ()) for folder in folders_above(path))}
        inside = ([f"{folder}/" for folder in folders_above(path) if folder not in mixed] or [path] for path in found)
        return list(dict.fromkeys(names[-1] for names in inside))


def marked(checkout: Checkout, attribute: str) -> dict[str, bool]:
    """The files for which a `.gitattributes` sets or unsets `linguist-<attribute>`."""
    found: dict[str, bool] = {}
    for folder, text in _named(checkout, ".gitattributes"):
        patterns = [
            f"!{pattern}" if mark[1] or mark[2] == "=false" else pattern
            for pattern, rest in _ATTRIBUTE.findall(text)
            if (mark := re.search(rf"([-!]?)linguist-{attribute}(=\w+)?", rest))
        ]
        found |= _matches(checkout, folder, patterns)
    return found


def _by_generators(checkout: Checkout) -> Iterator[tuple[str, bool]]:
    for folder, text in _named(checkout, *_IGNORE_FILES):
        written = [path for path in checkout.files if path.startswith(folder) and extension(path) in CODE]
        for _, manifest in checkout.read_many([folder + _MANIFEST]):
            written = [folder + name for name in manifest.splitlines()]
        yield from ((path, True) for path in written)
        yield from ((path, False) for path, is_kept in _matches(checkout, folder, text.splitlines()).items() if is_kept)


def _named(checkout: Checkout, *names: str) -> list[tuple[str, str]]:
    """The folder and the text of each file with one of these names, the outermost first."""
    paths = sorted((path for path in checkout.files if posixpath.basename(path) in names), key=len)
    return [(path[: path.rfind("/") + 1], text) for path, text in checkout.read_many(paths)]


def _matches(checkout: Checkout, folder: str, patterns: Sequence[str]) -> dict[str, bool]:
    """The files under the folder that a pattern matches, with False where that is an exception."""
    if not patterns:
        return {}
    from pathspec import GitIgnoreSpec  # most repositories have no patterns, and their jobs need not load it

    spec = GitIgnoreSpec([])
    for pattern in patterns:
        with suppress(ValueError, re.error):  # git passes over a bad line too
            spec += GitIgnoreSpec.from_lines([pattern])
    check = spec.check_file
    checked = ((path, check(path.removeprefix(folder)).include) for path in checkout.files if path.startswith(folder))
    return {path: is_matched for path, is_matched in checked if is_matched is not None}


def _has_header(path: str, text: str) -> bool:
    suffix = extension(path)
    return suffix not in _TEMPLATES and is_generated(_STRING.split(text, maxsplit=1)[0] if suffix in CODE else text)
