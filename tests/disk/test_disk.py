"""Caretaker's own files: private, bounded, and whole when the disk is full or a cache is damaged."""

import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path

from caretaker.domain.config import CONFIG_PATH
from caretaker.domain.issue.issue import digest
from caretaker.repo.checkout import open_checkout
from caretaker.repo.commit_graph import WORTHWHILE_ISSUES
from caretaker.search.threads.issue_cache import Cached, IssueCache
from tests.conftest import one_store
from tests.rigs import repos
from tests.rigs.processes import CARETAKER, details, eventually

OLD_TRACE = "acme/shop/7/20200101T000000Z-abc.json"


def issues(count):
    issue = {"repository": "acme/shop", "title": repos.TITLE, "body": repos.BODY}
    return json.dumps([issue | {"number": number + 1} for number in range(count)]).encode()


def with_little_room(room, *args, stdin=b""):
    """The last line that the command says, where no file can grow past `room` bytes."""
    done = subprocess.run(
        [*CARETAKER, *args],
        input=stdin,
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 1
    return done.stderr.decode().splitlines()[-1]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_full_disk_gives_one_line_and_leaves_every_file_as_it_was(cli, github, shop, tmp_path):
    github.open(repos.TITLE, repos.BODY)
    run, page = tmp_path / "out" / "run.jsonl", tmp_path / "out" / "report.html"
    triage = ["triage", "-", "--repo-dir", shop, "--save", run]
    cli(*triage, stdin=issues(1))
    cli("report", run, "--output", page)
    before = files_in(tmp_path)
    assert f"no room for {run}:" in with_little_room(run.stat().st_size + 100, *triage, stdin=issues(2))
    assert f"no room for {page}:" in with_little_room(100, "report", run, "--output", page)
    assert "no room for" in with_little_room(10, "learn", "acme/shop")
    assert files_in(tmp_path) == before


def open_to_others(folder):
    """The files in it that another user could read."""
    entries = [path for path in folder.iterdir() if path.stat().st_mode & 0o077]
    return [file for path in entries for file in (open_to_others(path) if path.is_dir() else [path])]


def test_files_are_private_whether_new_or_old_and_a_shared_folder_stays_shared(cli, github, shop, env, tmp_path):
    github.open(repos.TITLE, repos.BODY)
    folders = {name: tmp_path / name for name in ("CARETAKER_HOME", "CARETAKER_CACHE", "LOCAL_LOG_DIR")}
    for name, folder in folders.items():
        repos.write(folder, {"theirs.txt": ""}).chmod(0o755)
        env[name] = str(folder)
    theirs = [folder / "theirs.txt" for folder in folders.values()]

    def left_open(number):
        env.update(details(repos.TITLE, repos.BODY, number), CARETAKER_ENGINE="offline", CARETAKER_ACTIONS="file")
        assert cli("job").code == cli("triage", "-", stdin=issues(2)).code == 0
        return [file for folder in folders.values() for file in open_to_others(folder)]

    for path in theirs:
        path.chmod(0o644)
    assert left_open(1) == theirs
    for path in (path for folder in folders.values() for path in folder.rglob("*")):
        path.chmod(0o755)
    (folders["LOCAL_LOG_DIR"] / ".pruned").unlink(missing_ok=True)
    assert left_open(github.open(repos.TITLE, repos.BODY).number) == theirs


@one_store
def test_old_traces_and_unused_caches_go_and_nothing_else(world, tmp_path):
    going = [f"traces/{OLD_TRACE}", f"index/{'0' * 20}/files.v2.npz"]
    staying = ["traces/acme/shop/7/notes.json", "runs/old.jsonl", "index/theirs/file"]
    home = repos.write(tmp_path / "home", dict.fromkeys([*going, *staying], ""))
    os.truncate(home / "traces" / OLD_TRACE, 100_000_001)
    for path in home.glob("*/**/*"):
        os.utime(path, (0, 0))
    assert world.run(issue := world.open())
    assert [name for name in [*going, *staying] if (home / name).exists()] == staying
    assert (home / "traces" / world.record(issue).caretaker.trace).exists()


@one_store
def test_the_issue_cache_keeps_the_most_recently_updated(world, tmp_path):
    cache, path = IssueCache(world.wiring().github, tmp_path), tmp_path / "acme" / "shop.json"
    world.open()
    cache.issues("acme/shop", 10)
    stored = json.loads(path.read_bytes())
    [first] = stored["issues"]
    old = first | {"body": "", "updated_at": "2020-01-01T00:00:00Z"}
    stored["issues"] += [old | {"ref": first["ref"] | {"number": number}} for number in range(2, 20_010)]
    path.write_text(json.dumps(stored))
    cache.issues("acme/shop", 10)
    kept = {issue.ref.number for issue in Cached.model_validate_json(path.read_bytes()).issues}
    assert (len(kept), 1 in kept) == (20_000, True)


def test_an_abandoned_temporary_folder_is_cleared_and_its_owner_does_without(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def written():
        graph = open_checkout(shop).graph
        for _ in range(WORTHWHILE_ISSUES):
            graph.count_issue()
        return graph, Path(eventually(lambda: graph.variables)["GIT_OBJECT_DIRECTORY"])

    (idle, abandoned), (_busy, used) = written(), written()
    os.utime(abandoned, (0, 0))
    written()
    assert (abandoned.exists(), idle.variables, used.exists()) == (False, {}, True)


@one_store
def test_damaged_caches_are_made_again(world, shop, tmp_path):
    repos.write(shop, {CONFIG_PATH: "learned_labels.apply = true"})
    for label, words in [("area:printing", "printer paper toner"), ("area:search", "query index accent")] * 50:
        world.github.open(words, words, state="closed").set_label(label)

    def is_labelled():
        issue = world.github.open("printer paper toner total", f"{repos.BODY} {'printer paper toner ' * 5}")
        assert world.run(issue)
        return "area:printing" in issue.labels

    assert is_labelled()
    for name in ("labels", "issues", "index"):
        for path in files_in(tmp_path / "home" / name):
            path.write_bytes(b"\xff" * 50)
    assert is_labelled()

    # The stopped labels are worked out whenever the labels are learned.
    [learned] = (labels := tmp_path / "home" / "labels").rglob("*.npz")
    learned_at = learned.stat().st_mtime_ns
    repos.write(labels, {f"stopped-{digest(world.wiring().settings.api_url)}.json": "{"})
    assert is_labelled()
    assert learned.stat().st_mtime_ns > learned_at
