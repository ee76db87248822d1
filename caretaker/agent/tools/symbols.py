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
from caretaker.repo.kinds import CODE, FileKind, extension, is_generated, kind_of
from caretaker.search.files.index.outline import Definition, Role, outline_of

_SHOWN_WHOLE, _LISTED, _USES, _USES_EACH = 3, 12, 24, 4
_FAR_USES = 4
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
    places, uses, texts = list[Place](), dict[str, list[str]](), dict[str, str]()
    for file, text in checkout.read_many(file for file in code if kind_of(file) is not FileKind.DATA):
        if bare not in text or not (offsets := [match.start() for match in word.finditer(text)]):
            continue
        outline = outline_of(file, text)
        defined = {each.line + 1: each for each in outline.definitions if each.name == bare}
        places += [Place(file, text, each, each.owner.name if each.owner else "") for each in defined.values()]
        hits = (hit for hit in hits_in(text, offsets) if hit.line not in defined and outline.is_logic[hit.line - 1])
        if (found := list(islice(hits, _USES))) and not is_generated(text):
            uses[file], texts[file] = [f"{file}:{hit.line}: {hit.text}" for hit in found], text
    ranked = sorted(((_rank(place, owners), place) for place in places if place.path in within), key=lambda p: p[0])
    meant = [place for rank, place in ranked if rank == ranked[0][0]][:_SHOWN_WHOLE]
    is_stray = owners and meant and owners[-1] not in _owners_of(meant[0])
    others = [p for _, p in ranked[len(meant) :] if not owners or is_stray or owners[-1] in _owners_of(p)]
    is_ambiguous = meant and (len(places) > len(meant) or (bare.isalpha() and bare.islower()))
    far = {file for file in uses if is_ambiguous and not _may_use(file, texts[file], meant, places)}
    nearest = sorted(uses, key=lambda file: (kind_of(file), -_nearness(file, meant)))
    unowned = [f"[None was found in `{owners[-1]}` itself. These share the name.]"] if is_stray else []
    listed = _uses(bare, [uses[file] for file in nearest if file not in far], [uses[f] for f in nearest if f in far])
    return "\n".join([*unowned, *_definitions(bare, meant, others), *listed])


def _rank(place: Place, owners: list[str]) -> tuple[int, ...]:
    """Lowest for the definition that is most likely meant: the owner's, in the source, with a body, and not local."""
    known, definition = _owners_of(place), place.definition
    return (
        bool(owners) and owners[-1] not in known,
        kind_of(place.path) is not FileKind.SOURCE or is_generated(place.text),
        -sum(owner in known for owner in owners),
        definition.owner is not None and definition.owner.role is not Role.TYPE,
        definition.role is Role.VALUE,
        # Of `lsp.start`, the one in `lsp.lua` is meant, and not those in the folder `lsp`.
        bool(owners) and owners[-1] not in (place.owner, _module(place.path)),
    )


def _module(path: str) -> str:
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name in ("__init__", "index", "init", "mod") else name


def _may_use(file: str, text: str, meant: list[Place], places: list[Place]) -> bool:
    """Whether a file's uses can be of these definitions: it is beside one or names its home, and has no namesake."""
    if any(place.path == file for place in places):
        return any(place.path == file for place in meant)
    homes = {home for place in meant for home in (place.owner, _module(place.path)) if home}
    is_beside = any(posixpath.dirname(place.path) == posixpath.dirname(file) for place in meant)
    is_at_home = is_beside or any(re.search(rf"\b{re.escape(home)}\b", text) for home in homes if home in text)
    # A function that is neither called nor taken from its owner there is probably a field or a variable.
    name = meant[0].definition.name
    is_reached = any(form in text for form in (f"{name}(", f".{name}", f"::{name}"))
    return is_at_home and (is_reached or meant[0].definition.role is not Role.FUNCTION)


def _nearness(file: str, places: list[Place]) -> int:
    """Far from its definition, a common name mostly means something else."""
    return max((len(posixpath.commonpath([f"/{file}", f"/{place.path}"])) for place in places), default=0)


def _owners_of(place: Place) -> list[str]:
    """What it may be said to belong to: its class, its module, or a type on its first line, as in Go and C++."""
    return [place.owner, *re.findall(r"\w+", place.path + " " + place.text.split("\n")[place.definition.line])]


def _definitions(name: str, places: list[Place], others: list[Place]) -> Iterator[str]:
    if not places:
        yield f"No definition of `{name}` was found."
    room = _CODE_BYTES
    # The short ones leave their room to the long.
    for served, place in enumerate(sorted(places, key=lambda place: len(place.definition.lines))):
        yield from (shown := list(_definition(place, room // (len(places) - served))))
        room -= sum(len(line.encode()) + 1 for line in shown)
    if others:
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


def _uses(name: str, near: list[list[str]], far: list[list[str]]) -> Iterator[str]:
    """The uses, by file. Those that are `far` may be of something else, so only a few of them are shown."""
    # A name that is also a word fills the list with prose, so calls take it when there are enough of them.
    calls = [found for lines in near if (found := [line for line in lines if f"{name}(" in line])]
    listed = calls if sum(map(len, calls)) >= _USES else near
    each = max(_USES // max(len(listed), 1), _USES_EACH)
    doubtful = [lines[0] for lines in far[:_FAR_USES]]
    shown = fit([*(line for lines in listed for line in lines[:each]), *doubtful][:_USES], _LIST_BYTES)
    yield f"## Uses of `{name}`" if shown else f"Nothing else uses `{name}`."
    yield from shown
    if len(shown) < sum(map(len, near + far)):
        yield f"[There are more, in {len(near + far)} files in all. Use search_directory for the rest.]"
