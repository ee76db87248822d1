"""Which repositories Caretaker works on, by their present names or by names that they once had."""

from collections.abc import Sequence

from caretaker.domain.record.renames import NAMES_NOTE, RepositoryNames
from caretaker.worker.records import Records


def is_allowed(repository: str, allowlist: Sequence[str], records: Records) -> bool:
    """Whether the allowlist has the repository, by this name or by one that it had."""
    allowed = {name.lower() for name in allowlist}
    return repository.lower() in allowed or not allowed.isdisjoint(map(str.lower, records.names_of(repository)))


def note_name(id: int, repository: str, allowlist: Sequence[str], records: Records) -> None:
    """Note the name that a webhook gave a repository, if that is one of ours."""

    def add(note: RepositoryNames) -> None:
        if str(id) in note.by_id or repository.lower() in map(str.lower, allowlist):
            note.add(id, repository)

    records.note(NAMES_NOTE, RepositoryNames, add)
