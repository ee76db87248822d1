"""The store on Google Cloud. Every query uses one field, so no composite index is needed."""

from datetime import datetime
from typing import Any

from google.api_core import exceptions, retry
from google.cloud import firestore

from caretaker.adapters.google.errors import explained
from caretaker.domain.issue.issue import IssueRef, digest
from caretaker.domain.record.record import Document
from caretaker.worker.ports import Stored

_READ: dict[str, Any] = {"timeout": 10, "retry": retry.Retry(initial=0.2, timeout=15)}
# A repeated write that had in fact landed would look like a lost race.
_WRITE: dict[str, Any] = {"timeout": 10, "retry": None}
_LOST_RACE = (exceptions.Conflict, exceptions.FailedPrecondition)


def connect(project: str, database: str | None) -> firestore.Client:
    with explained("Firestore"):
        return firestore.Client(project=project, database=database)


class FirestoreStore:
    def __init__(self, client: firestore.Client, collection: str) -> None:
        self._client = client
        self._documents = client.collection(collection)
        self._keys = client.collection(f"{collection}_keys")
        self._name = f"The Firestore database of {client.project}"

    def read(self, id: str) -> Stored | None:
        with explained(self._name):
            snapshot: Any = self._documents.document(id).get(**_READ)
        return _stored(snapshot) if snapshot.exists else None

    def find(self, ref: IssueRef) -> Stored | None:
        # By number, because a document that another service created has no lower-case key yet.
        numbered = self._where("github_metadata.issue_number", "==", ref.number).select(["github_metadata"])
        for stored in self._list(numbered):
            names = stored.document["github_metadata"]
            if f"{names.get('owner')}/{names.get('repo')}".lower() == ref.repository.lower():
                return self.read(stored.id)
        return None

    def create(self, id: str, document: Document, key: str | None = None) -> bool:
        batch = self._client.batch()
        batch.create(self._documents.document(id), document)
        with explained(self._name):
            if key and not self._reserve(batch, key, id):
                return False
            try:
                batch.commit(**_WRITE)
            except _LOST_RACE:
                return False
        return True

    def swap(self, stored: Stored, changes: Document) -> bool:
        unchanged = self._client.write_option(last_update_time=stored.version)
        with explained(self._name):
            try:
                self._documents.document(stored.id).update(changes, option=unchanged, **_WRITE)
            except (*_LOST_RACE, exceptions.NotFound):
                return False
        return True

    def due(self, by: datetime, limit: int) -> list[Stored]:
        return self._list(self._where("caretaker.due_at", "<=", by).order_by("caretaker.due_at").limit(limit))

    def with_status(self, status: str, limit: int) -> list[Stored]:
        return self._list(self._where("status", "==", status).limit(limit))

    def recent(self, limit: int) -> list[Stored]:
        return self._list(self._documents.order_by("updated_at", direction="DESCENDING").limit(limit))

    def _reserve(self, batch: Any, key: str, id: str) -> bool:
        """Take the key for this id. Firestore has no unique index, so a document for each key stands in for one."""
        holder = self._keys.document(digest(key))
        held: Any = holder.get(**_READ)
        if not held.exists:
            batch.create(holder, {"id": id})
        elif self.read(held.get("id")):
            return False
        else:  # an operator deleted the record
            batch.update(holder, {"id": id}, option=self._client.write_option(last_update_time=held.update_time))
        return True

    def _where(self, field: str, operator: str, value: object) -> Any:
        return self._documents.where(filter=firestore.FieldFilter(field, operator, value))

    def _list(self, query: Any) -> list[Stored]:
        with explained(self._name):
            return [_stored(snapshot) for snapshot in query.stream(**_READ)]


def _stored(snapshot: Any) -> Stored:
    return Stored(snapshot.id, snapshot.to_dict(), snapshot.update_time)
