"""Show a name's definitions and its uses in one call."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from caretaker.agent.toolbox import Query, Refused, tool
from caretaker.agent.tools.files import files_under
from caretaker.agent.tools.output import MAX_LINES, clip, fit, numbered
from caretaker.agent.tools.search import hits_in
from caretaker.repo.checkout import Checkout
from caretaker.repo.kinds import CODE, FileKind, extension, kind_of
from caretaker.search.files.index.outline import Definition, outline_of

_SHOWN_WHOLE, _LISTED, _USES, _USES_EACH = 3, 12, 24, 4
_CODE_BYTES, _LIST_BYTES = 9000, 3000


class Place(NamedTuple):
    path: str
    text: str
    definition: Definition
    owner: str


@tool
def view_symbol(checkout: Checkout, name: Query, path: str = ".") -> str:
    """Read the whole definition of a function, class or Class.method, and where it is used."""
    if not (parts := re.findall(r"[\w$]+", name.partition("(")[0])):
        raise Refused("Give a name, such as parse_args or Parser.parse.")
    *owners, bare = parts
    word, within = re.compile(rf"(?<![\w$]){re.escape(bare)}(?![\w$])"), set(files_under(checkout, path))
    code = sorted((file for file in checkout.files if extension(file) in CODE), key=kind_of)
    places, uses = [], {}
    for file, text in checkout.read_many(file for file in code if kind_of(file) is not FileKind.DATA):
        if bare not in text or not (offsets := [match.start() for match in word.finditer(text)]):
            continue
        defined = {each.line + 1: each for each in outline_of(file, text).definitions if each.name == bare}
        if file in within:
            places += [Place(file, text, each, each.owner.name if each.owner else "") for each in defined.values()]
        if found := list(islice((hit for hit in hits_in(text, offsets) if hit.line not in defined), _USES)):
            uses[file] = [f"{file}:{hit.line}: {hit.text}" for hit in found]
    owned = [place for place in places if owners and owners[-1] in _owners_of(place)]
    meant = owned or places
    nearest = sorted(uses, key=lambda file: (kind_of(file), -_nearness(file, meant[:_SHOWN_WHOLE])))
    is_stray = owners and places and not owned
    unowned = [f"[None was found in `{owners[-1]}` itself. These share the name.]"] if is_stray else []
    return "\n".join([*unowned, *_definitions(bare, meant), *_uses(bare, [uses[file] for file in nearest])])


def _nearness(file: str, places: list[Place]) -> int:
    """Far from its definition, a common name mostly means something else."""
    return max((len(posixpath.commonpath([f"/{file}", f"/{place.path}"])) for place in places), default=0)


def _owners_of(place: Place) -> list[str]:
    """What it may be said to belong to: its class, its module, or a type on its first line, as in Go and C++."""
    return [place.owner, *re.findall(r"\w+", place.path + " " + place.text.split("\n")[place.definition.line])]


def _definitions(name: str, places: list[Place]) -> Iterator[str]:
    if not places:
        yield f"No definition of `{name}` was found."
    for place in places[:_SHOWN_WHOLE]:
        yield from _definition(place, _CODE_BYTES // len(places[:_SHOWN_WHOLE]))
    if others := places[_SHOWN_WHOLE:]:
        listed = [f"{p.path}:{p.definition.line + 1}{f' in {p.owner}' if p.owner else ''}" for p in others[:_LISTED]]
        more = ", …" if len(others) > _LISTED else ""
        yield f"[Also defined at {', '.join(listed)}{more}. Give `path` or Class.method for one.]"


def _definition(place: Place, room: int) -> Iterator[str]:
    lines, start, end = place.text.split("\n"), place.definition.lines.start, place.definition.lines.stop
    whole = numbered(lines[start:end], start + 1)
    yield f"## {place.path}, lines {start + 1}-{end}{f', in {place.owner}' if place.owner else ''}"
    if len(whole) <= MAX_LINES and fit(whole, room) == whole:
        yield from whole
        return
    members = [e.line for e in outline_of(place.path, place.text).definitions if place.definition.line < e.line < end]
    # Of a long class, the members' names say more than the first few of their bodies.
    yield from (shown := fit(whole[:MAX_LINES], room // 2 if len(members) > 2 else room))
    yield f"[Cut. Use view_file with start_line={start + len(shown) + 1} for the rest.]"
    if len(members) > 2:
        yield from fit((f"{n + 1}| {clip(lines[n], 100)}" for n in members if n >= start + len(shown)), room // 2)


def _uses(name: str, by_file: list[list[str]]) -> Iterator[str]:
    # A name that is also a word fills the list with prose, so calls take it when there are enough of them.
    calls = [found for lines in by_file if (found := [line for line in lines if f"{name}(" in line])]
    listed = calls if sum(map(len, calls)) >= _USES else by_file
    each = max(_USES // max(len(listed), 1), _USES_EACH)
    shown = fit([line for lines in listed for line in lines[:each]][:_USES], _LIST_BYTES)
    yield f"## Uses of `{name}`" if shown else f"Nothing else uses `{name}`."
    yield from shown
    if len(shown) < sum(map(len, by_file)):
        yield f"[There are more, in {len(by_file)} files in all. Use search_directory for the rest.]"
