"""One suite for SQLite and Firestore: the contract's table, and the documents that others share."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from caretaker.adapters.local.sqlite import SqliteStore
from caretaker.domain.errors import InputError, SetupError
from caretaker.domain.issue.issue import Issue, IssueRef
from caretaker.domain.record.record import document_id
from tests.rigs.repos import BODY, TITLE

REF = IssueRef("acme", "shop", 1)


def lock(holder, minutes):
    return {"holder": holder, "expires_at": datetime.now(UTC) + timedelta(minutes=minutes)}


def foreign(world, ref=REF, **fields):
    """A document as the ingestion service writes it, with none of our fields."""
    names = {"owner": ref.owner, "repo": ref.repo, "issue_number": ref.number, "title": TITLE, "theirs": 1}
    assert world.records._store.create(document_id(ref), {"github_metadata": names, "extra": [1], **fields})


@pytest.mark.parametrize(
    ("status", "attempts", "held", "ends", "ends_attempts"),
    [
        ("UNTRIAGED", 0, None, "TRIAGED", 1),
        ("TRIAGING", 1, ("other", 5), "TRIAGING", 1),
        ("TRIAGING", 2, ("other", 5), "TRIAGING", 2),
        ("UNTRIAGED", 0, ("pr-generator", 5), "UNTRIAGED", 0),
        ("TRIAGING", 1, ("other", -5), "TRIAGED", 2),
        ("TRIAGING", 1, ("me", 5), "TRIAGED", 2),
        ("TRIAGING", 2, ("other", -5), "NEEDS_HUMAN", 2),
        ("UNTRIAGED", 2, None, "NEEDS_HUMAN", 2),
        ("COMMIT_GENERATION", 1, ("pr-generator", 5), "COMMIT_GENERATION", 1),
    ],
)
def test_the_contracts_table(world, status, attempts, held, ends, ends_attempts):
    issue = world.open()
    foreign(world, status=status, triage_attempts=attempts, lock=held and lock(*held))
    before = world.records._store.read(document_id(REF)).document

    assert world.run(issue, WORKFLOW_EXECUTION_ID="me")

    after = world.records._store.read(document_id(REF)).document
    assert (after["status"], after["triage_attempts"]) == (ends, ends_attempts)
    assert after["extra"] == [1]
    assert after["github_metadata"]["theirs"] == 1
    assert world.model.count == (4 if ends == "TRIAGED" else 0)
    if ends == status:
        assert after["lock"] == before["lock"]
        assert world.github.writes == []
    if ends == "COMMIT_GENERATION":
        assert after == before
    if ends == "NEEDS_HUMAN":
        assert after["error"]
        assert not world.record(issue).lock.holder
        assert (issue.labels, issue.comments) == (["needs-human"], [])


def test_the_sweep_comes_back_when_the_pr_generators_lock_ends(world):
    issue = world.open()
    foreign(world, status="UNTRIAGED", lock=lock("pr-generator", 5))
    world.run(issue)
    assert world.records.due(10) == []
    world.wait(301)
    assert [record.ref for record in world.records.due(10)] == [REF]
    assert world.resume(issue)
    assert world.record(issue).status == "TRIAGED"
    assert world.records.due(10) == []


def test_no_ready_event_once_there_is_a_pull_request(world):
    issue = world.open()
    foreign(world, status="UNTRIAGED")
    world.records._store.swap(world.records._store.read(document_id(REF)), {"github_metadata.pr_number": 9})
    assert world.run(issue)
    assert issue.labels == ["effort/small"]
    assert world.ready_events() == []


def test_no_update_is_lost_under_contention(world):
    def count(_):
        world.records.change(REF, lambda r: setattr(r, "triage_attempts", r.triage_attempts + 1), create=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(40)))
    assert world.records.get(REF).triage_attempts == 40


def test_another_letter_case_finds_the_same_record(world):
    spellings = [IssueRef("Acme", "Shop", 1), IssueRef("ACME", "shop", 1), REF, IssueRef("acme", "SHOP", 1)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda ref: world.records.change(ref, lambda record: None, create=True), spellings))
    [record] = world.records.recent(10)
    assert all(world.records.get(ref).ref == record.ref for ref in spellings)


def test_messages_keep_the_first_spelling(world):
    world.open()
    world.records.change(IssueRef("Acme", "Shop", 1), lambda record: None, create=True)
    assert world.wiring().worker.work(REF, Issue(REF, TITLE, BODY))
    assert world.ready_events()[0]["github_metadata"] == {"owner": "Acme", "repo": "Shop", "issue_number": 1}


def test_two_repositories_with_one_id_never_share_a_record(world):
    first, second = IssueRef("a_b", "c", 1), IssueRef("a", "b_c", 1)
    record, _ = world.records.change(first, lambda record: None, create=True)
    with pytest.raises(InputError, match="already belongs to a_b/c#1"):
        world.wiring().worker.work(second, Issue(second, TITLE, BODY))
    assert world.records.get(first) == record
    assert world.model.count == 0


def test_a_record_from_a_newer_release_is_refused_whole(world):
    foreign(world, status="UNTRIAGED", caretaker={"version": 99})
    with pytest.raises(SetupError, match="newer Caretaker"):
        world.records.get(REF)


def test_firestore_finds_another_services_document_in_another_case_and_survives_a_deletion(project):
    from caretaker.setup.wiring import Wiring

    records = Wiring().records
    names = {"owner": "Acme", "repo": "Shop", "issue_number": 1}
    project.document("github_Acme_Shop_1").set({"status": "NEEDS_INFO", "github_metadata": names})
    assert records.get(REF).status == "NEEDS_INFO"

    other = IssueRef("acme", "shop", 2)
    for _ in range(2):
        assert records.change(other, lambda record: None, create=True)[0].status == "UNTRIAGED"
        project.document(document_id(other)).delete()


def test_a_damaged_or_newer_database_is_named_and_left_alone(tmp_path):
    (damaged := tmp_path / "damaged.db").write_text("not a database, but someone's notes" * 9)
    with pytest.raises(SetupError, match="Cannot use"):
        SqliteStore(damaged)
    assert damaged.read_text().startswith("not a database")

    sqlite3.connect(tmp_path / "newer.db").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(SetupError, match="newer Caretaker"):
        SqliteStore(tmp_path / "newer.db")
