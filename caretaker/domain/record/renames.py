"""The names that each repository has had, so that its records outlast a rename."""

from dataclasses import replace

from caretaker.domain.issue.issue import IssueRef
from caretaker.domain.record.record import Note, Record

NAMES_NOTE = "repositories"


class RepositoryNames(Note):
    by_id: dict[str, list[str]] = {}
    """Keyed by GitHub's id for the repository. Its present name comes last."""

    def add(self, id: int, *names: str) -> None:
        known = self.by_id.get(str(id), [])
        self.by_id[str(id)] = list({name.lower(): name for name in (*known, *names)}.values())
        self.by_id[str(id)].sort(key=lambda name: name.lower() == names[-1].lower())

    def of(self, repository: str) -> list[str]:
        """All of a repository's names, or none if it is unknown. A name that was reused means its present owner."""
        owners = [names for names in self.by_id.values() if repository.lower() in map(str.lower, names)]
        return max(owners, key=lambda names: names[-1].lower() == repository.lower(), default=[])


def rename(record: Record, ref: IssueRef) -> None:
    """Point the record at the new name, since GitHub stops redirecting the old one once it is reused."""
    ours = record.caretaker
    record.github_metadata.owner, record.github_metadata.repo = ref.owner, ref.repo
    if before := ours.issue:
        ours.issue = replace(before, ref=ref)
        if ours.conversation.judged == before.fingerprint:
            ours.conversation.judged = ours.issue.fingerprint
