"""A map of the source folders in a few lines, in more detail near the leads."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from posixpath import dirname

from caretaker.repo.checkout import Checkout, folders_above
from caretaker.repo.kinds import FileKind, kind_of

_LINE_BYTES = 260


class SourceMap:
    def __init__(self, checkout: Checkout) -> None:
        self._sources: dict[str, list[str]] = defaultdict(list)
        for path in checkout.files:
            if kind_of(path) is FileKind.SOURCE and not path.startswith("."):
                self._sources[dirname(path)].append(path)
        self._sizes = Counter[str]()
        for files in self._sources.values():
            size = sum(checkout.files[path].size for path in files)
            self._sizes.update(dict.fromkeys(filter(None, folders_above(files[0])), size))
        self._folders: dict[str, list[str]] = defaultdict(list)
        # At the root every folder is named, so that the tests and the docs can be found.
        at_root = {folder for folder in checkout.folders if folder and "/" not in folder and folder[0] != "."}
        for folder in sorted(at_root | set(self._sizes)):
            self._folders[dirname(folder)].append(folder)

    def describe(self, leads: Sequence[str], room: int) -> str:
        """A line for each folder: the root, those on the way to the leads, then the largest, while there is room."""
        near = [dirname(lead) for lead in leads]
        on_the_way = [
            "/".join(parts[:depth]) for parts in (f.split("/") for f in near) for depth in range(1, len(parts))
        ]
        largest = [folder for folder, _ in self._sizes.most_common(25)]
        lines = {}
        for folder in dict.fromkeys(["", *near[:1], *on_the_way, *near, *largest]):
            line = self._line(folder, leads, with_files=not folder or folder in near)
            if line and len(line.encode()) < room:
                lines[folder] = line
                room -= len(line.encode()) + 1
        return "\n".join(lines[folder] for folder in sorted(lines, key=lambda folder: folder.split("/")))

    def _line(self, folder: str, leads: Sequence[str], with_files: bool) -> str:
        entries = [*self._folders.get(folder, ()), *(self._sources.get(folder, ()) if with_files else ())]
        # A folder that only leads to the next is told by that one's line, or by its parent's.
        if folder and len(entries) < 2 and not with_files:
            return ""
        names, room = {}, _LINE_BYTES
        for entry in sorted(entries, key=lambda e: (not any(lead.startswith(e) for lead in leads), -self._sizes[e])):
            name = self._name(entry).removeprefix(f"{folder}/")
            if (room := room - len(name) - 1) < 0:
                break
            names[entry] = name
        more = [f"(+{len(entries) - len(names)})"] if len(names) < len(entries) else []
        return " ".join([f"{folder or '.'}/:", *(names[e] for e in entries if e in names), *more]) if entries else ""

    def _name(self, entry: str) -> str:
        if entry in self._sources.get(dirname(entry), ()):
            return entry
        while len(self._folders.get(entry, ())) == 1 and entry not in self._sources:
            entry = self._folders[entry][0]
        return f"{entry}/"
