"""Find what a project has written down about an issue: its rules for the files, and its manual on the names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import CODE, FileKind, extension, kind_of
from caretaker.search.files.index.terms import terms_in

_MOST_BYTES = 20_000_000
_MOST_NAMES, _MOST_NAMESAKES = 30, 3
_LONGEST_PASSAGE = 40
_FORMATS = ("md", "mdx", "markdown", "rst", "txt", "adoc")
_GUIDE = re.compile(
    r"(?i)(?:agents|claude|gemini|copilot-instructions|contribut(?:e|ing)|maintain\w*|hacking|develop\w*|support)\.\w+"
)
_NO_MANUAL = re.compile(r"(?i)(?:^|/)(?:releases?|release[-_]?notes|whats_?-?new|news|changelogs?|blog|i18n)[/.-]")
_RULE = re.compile(
    r"(?i)upstream|vendor|maintained|generated|deprecated|frozen|by design|out of scope"
    r"|unsupported|\b(?:not|never|don't|won't|no longer) (?:be )?(?:edit|modif|chang|support|accept|report|fix)"
    r"|\breport\w* .{0,60}\b(?:to|there|instead)\b"
)
_PATH = re.compile(r"[\w.-]{0,100}+/[\w./-]{0,200}|[\w-]{1,100}+\.\w+")
_ITEM = re.compile(r" *(?:[-*+]|\d+\.) ")
_UNDERLINE = re.compile(r"""[-=~^"]{3,}""")
_HELP_TAG = re.compile(r"\*(?<!\S\*)([^\s*|]{2,80})\*(?!\S)")
_ENTRY = re.compile(
    r"""^(?: \#{1,6}\ (.{2,100}) | (.{2,100}+)\n[-=~^"]{3,}$
           | \ *+\.\.\ (?!code|versi|note|warn|admon|image|figure|literal|include|index|current|highl)[\w:-]+::\ (.+)
           | \ *+[-*|]\ [*]*(`+[^`\n]{2,80}`) | \ *+(?:-\w,\ )?(--\w[\w-]+) )""",
    re.MULTILINE | re.VERBOSE,
)
_NAME = re.compile(r"'\w+'|(?<![\w:])(?:--|:)?\w++(?:[.-]\w++)*+")
_AS_CODE = re.compile(r"^(?:--|[:'])|\w[_.]\w|[a-z][A-Z]|^[A-Z]\d+$")
_LONG_WORD = 8


class Excerpt(NamedTuple):
    path: str
    start: int
    """Counted from 1."""
    lines: Sequence[str]


class _Entry(NamedTuple):
    """A place that defines a name: a heading, a directive, a help tag, or the head of an item or a row."""

    name: str
    path: str
    offset: int


class _Rule(NamedTuple):
    excerpts: list[Excerpt]
    paths: set[str]
    terms: set[int]
    """Empty where only the heading lays the rule down. It then bears on the paths alone."""


class Docs:
    def __init__(self, checkout: Checkout) -> None:
        prose = (path for path in checkout.files if extension(path) in _FORMATS and kind_of(path) is FileKind.DOCS)
        paths = sorted((path for path in prose if not _NO_MANUAL.search(path)), key=lambda path: path.count("/"))
        totals = accumulate(checkout.files[path].size for path in paths)
        self._texts = dict(checkout.read_many(p for p, total in zip(paths, totals, strict=True) if total < _MOST_BYTES))
        guides = {path: text for path, text in self._texts.items() if _GUIDE.fullmatch(path.rpartition("/")[2])}
        self._rules = {path: list(_rules_in(path, text)) for path, text in guides.items()}
        self._recipes = "\n".join(text for path, text in guides.items() if "/" not in path)
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        self._headings: list[tuple[set[int], _Entry]] = []
        for path, text in self._texts.items():
            is_help = _HELP_TAG.match(text)
            for match in (_HELP_TAG if is_help else _ENTRY).finditer(text):
                said = match[match.lastindex or 0]
                is_heading = not is_help and match.lastindex in (1, 2)
                if is_heading and " " in said and not said.startswith(("`", "--")):
                    self._headings.append((terms_in(said), _Entry(said, path, match.start())))
                elif (name := _NAME.search(said)) and len(_bare(name[0])) > 1:
                    self._entries[_bare(name[0])].append(_Entry(name[0], path, match.start()))

    def rules(self, title: str, files: Sequence[str]) -> list[Excerpt]:
        """What the guides for contributors lay down about these files, or the title's subject. The closest first."""
        found, subject = [], terms_in(title)
        for path, rules in self._rules.items():
            folder = "" if path.startswith((".github/", "doc/", "docs/")) else path[: path.rfind("/") + 1]
            if not (governed := [file.removeprefix(folder) for file in files if file.startswith(folder)]) and folder:
                continue
            for rule in rules:
                held = (name for name in rule.paths if any(f"{file}/".startswith(f"{name}/") for file in governed))
                closeness = len(folder) + max(map(len, held), default=0)
                if closeness or len(subject & rule.terms) > max(1, len(subject) / 2):
                    found.append((closeness, rule.excerpts))
        return [each for _, excerpts in sorted(found, key=lambda pair: -pair[0]) for each in excerpts]

    def about(self, title: str, text: str) -> Iterator[Excerpt]:
        """The manual on the options, commands and functions that a report names, those in its title first."""
        said, subject = f"{title}\n{text}", terms_in(title)
        words, in_title = terms_in(said), _NAME.findall(title)
        marked = {*re.findall(r"`(\w+)`", said), *re.findall(r"(\w++)\(", said)}
        names = [name for name in dict.fromkeys(_NAME.findall(said)) if _AS_CODE.search(name) or name in marked]
        names += [name for name in in_title if len(name) >= _LONG_WORD and name.islower() and name not in names]
        # Reporters repeat what the guides tell them to run, and name their own files.
        names = [name for name in names if name in in_title or not (name in self._recipes or extension(name) in CODE)]
        for name in sorted(names, key=lambda name: name not in in_title)[:_MOST_NAMES]:
            entries = self._entries.get(_bare(name), [])
            meant = [each for each in entries if each.name == name] or [e for e in entries if _may_be(name, e.name)]
            if 0 < len(meant) <= _MOST_NAMESAKES:
                entry = max(meant, key=lambda each: len(words & terms_in(f"{each.path} {each.name}")))
                yield self._from(entry.path, entry.offset)
            elif not meant and _AS_CODE.search(name) and (name in in_title or name.startswith("--")):
                yield from self._mention(name)
        covered = [(len(held), entry) for held, entry in self._headings if len(held) > 1 and held <= subject]
        if covered and 2 * (best := max(covered))[0] >= len(subject):
            yield self._from(best[1].path, best[1].offset)

    def _mention(self, name: str) -> Iterator[Excerpt]:
        """The paragraph that names something which has no entry, unless the docs name it all over."""
        holders = [path for path, text in self._texts.items() if name in text]
        for path in holders if len(holders) <= _MOST_NAMESAKES else ():
            text = self._texts[path]
            if match := re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text):
                paragraph = text.rfind("\n\n", 0, match.start()) + 2
                yield self._from(path, paragraph if 1 < paragraph > match.start() - 300 else match.start())
                return

    def _from(self, path: str, offset: int) -> Excerpt:
        """The lines from an entry up to the next one."""
        text = self._texts[path]
        start = text.rfind("\n", 0, offset) + 1
        lines = text[start : start + 4000].split("\n")[:_LONGEST_PASSAGE]
        is_help, pairs = _HELP_TAG.match(text), pairwise([*lines, ""])
        is_head = [_HELP_TAG.search(line) if is_help else _ENTRY.match(f"{line}\n{below}") for line, below in pairs]
        # One entry may have several names, each on a line, and a heading is often followed by a directive.
        is_text = [not head and bool(re.search(r"\w \w", line)) for head, line in zip(is_head, lines, strict=True)]
        is_text[0] |= lines[0].lstrip().startswith(("- ", "* ", "|"))
        end = next((at for at in range(1, len(lines)) if is_head[at] and any(is_text[:at])), len(lines))
        return Excerpt(path, text.count("\n", 0, start) + 1, "\n".join(lines[:end]).rstrip().split("\n"))


def _bare(name: str) -> str:
    return name.strip("':-").rpartition(".")[2]


def _may_be(said: str, defined: str) -> bool:
    """Whether two spellings are one name, as `api.get_lines` and `get_lines` are, or `textwidth` and `'textwidth'`."""
    if said.startswith((":", "--", "'")):
        return False
    if defined.startswith(("'", "--")):
        return len(_bare(said)) >= _LONG_WORD or "." in said
    return bool(_AS_CODE.search(_bare(said))) or ("." in said and defined.endswith(f".{said}"))


def _rules_in(path: str, guide: str) -> Iterator[_Rule]:
    for heading, passage in _passages(path, guide.split("\n")):
        text = "\n".join(passage.lines)
        paths = {name.removeprefix("./").rstrip("./") for name in _PATH.findall(text)}
        if _RULE.search(text):
            yield _Rule([passage], paths, terms_in(text))
        elif heading and _RULE.search(heading.lines[0]):
            yield _Rule([heading, passage], paths, set())


def _passages(path: str, lines: Sequence[str]) -> Iterator[tuple[Excerpt | None, Excerpt]]:
    """Each paragraph, and each item of a list with those under it, with the heading that it stands under."""
    heading, start = None, 0
    for at, line in enumerate([*lines, ""]):
        is_item = _ITEM.match(line) and not line.startswith(" ")
        if line.startswith("#") or _UNDERLINE.fullmatch(line):
            number = at if line.startswith("#") else max(at - 1, 0)
            if start < number:
                yield heading, Excerpt(path, start + 1, lines[start:number])
            heading, start = Excerpt(path, number + 1, [lines[number]]), at + 1
        elif is_item or not line.strip():
            if start < at:
                yield heading, Excerpt(path, start + 1, lines[start:at])
            start = at if is_item else at + 1
