"""Bare clones as --repo-dir, and cached clones that a crash has damaged."""

import json
import os

import pytest

from caretaker import triage_issue
from caretaker.domain.errors import Unavailable
from caretaker.repo import clones as clones_module
from caretaker.repo.checkout import Commit, Folder, open_checkout
from caretaker.repo.clones import Clones
from tests.rigs import repos
from tests.rigs.github import TOKEN
from tests.rigs.processes import details

ISSUE = {"repository": "acme/shop", "issue_number": 1, "title": repos.TITLE, "body": repos.BODY}


@pytest.fixture
def bare(shop, tmp_path):
    repos.git(tmp_path, "clone", "--quiet", "--bare", shop, "bare")
    repos.git(tmp_path / "bare", "remote", "set-url", "origin", "https://me:hunter2@github.com/acme/shop.git")
    return tmp_path / "bare"


def test_a_bare_clone_is_its_committed_tree_by_every_way_in(cli, env, bare, outbox, monkeypatch):
    def plan(result):
        return result["workable_spec"]["implementation_plan"]["files_to_modify"][0]

    stdin = json.dumps(ISSUE).encode()
    assert plan(cli("triage", "-", "--repo-dir", bare, "--json", stdin=stdin).lines[0]) == "shop/cart.py"
    assert plan(triage_issue(ISSUE, bare, engine="offline")) == "shop/cart.py"
    assert "3 files" in cli("doctor", "--repo-dir", bare).out
    monkeypatch.chdir(bare / "hooks")
    assert cli("locate", "-", "--json", stdin=stdin).lines[0]["files"][0]["path"] == "shop/cart.py"
    env.update(details(repos.TITLE, repos.BODY), TARGET_CWD=str(bare), CARETAKER_ENGINE="offline")
    env["CARETAKER_OFFLINE_READY"] = "true"
    assert cli("job").code == 0
    assert "shop/cart.py" in str(outbox())
    assert ".sample" not in str(outbox())


def test_gits_own_files_are_never_listed(shop, bare, tmp_path):
    assert set(open_checkout(bare).files) == set(open_checkout(shop / ".git").files) == set(repos.SHOP)
    assert not Folder(bare).files
    assert not [path for path in Folder(tmp_path).files if path.startswith("bare/")]
    for inside in (bare / "hooks", shop / ".git" / "hooks"):
        assert not [path for path in open_checkout(inside).files if path.endswith(".sample")]


def test_a_bare_clone_that_cannot_serve_says_why(cli, bare):
    ran = cli("init", "--repo-dir", bare)
    assert ran.code == 2
    assert "bare clone" in ran.err
    assert not (bare / ".github").exists()
    repos.git(bare, "symbolic-ref", "HEAD", "refs/heads/gone")
    ran = cli("locate", "-", "--repo-dir", bare, stdin=b"It fails")
    assert ran.code == 2
    assert "HEAD leads to no commit" in ran.err


@pytest.mark.parametrize(
    ("pattern", "content"),
    [
        ("HEAD", b""),
        ("refs/heads/default", b""),
        ("objects/??/*", b""),
        ("HEAD", b"\0" * 24),
        ("config", b"[core"),
        ("refs/heads/default", b"1" * 40 + b"\n"),
        ("objects/??/*", b"\0" * 50),
        ("objects/??/*", None),
    ],
)
def test_a_damaged_clone_is_cloned_again(github, shop, pattern, content):
    # Inside another repository, which git would turn to.
    folder, before = shop / "cache", (shop / ".git" / "config").read_text()
    clone, commit = Clones(folder, github.url, lambda: TOKEN).fetch("acme/shop")
    blob = Commit(clone, commit).files["shop/cart.py"].stamp
    (path := clone / pattern.replace("??/*", f"{blob[:2]}/{blob[2:]}")).unlink()
    if content is not None:
        path.write_bytes(content)
    checkout = Commit(*Clones(folder, github.url, lambda: TOKEN).fetch("acme/shop"))
    assert dict(checkout.read_many(checkout.files)) == repos.SHOP
    assert (shop / ".git" / "config").read_text() == before
    assert len(list(clone.parent.glob("*/"))) == 1


def test_a_file_that_is_damaged_past_its_header_is_fetched_again(github, shop, tmp_path):
    clones = Clones(tmp_path / "cache", github.url, lambda: TOKEN)
    repos.commit(shop, {"big.py": (text := "".join(f"x = {n**3}\n" for n in range(5000)))}, "Add numbers")
    checkout = Commit(*clones.fetch("acme/shop"))
    blob = checkout.files["big.py"].stamp
    whole = (path := checkout.root / "objects" / blob[:2] / blob[2:]).read_bytes()
    path.unlink()
    path.write_bytes(whole[:8192].ljust(len(whole), b"\0"))
    with pytest.raises(Unavailable, match="damaged"):
        checkout.read("big.py")
    assert Commit(*clones.fetch("acme/shop")).read("big.py") == text


def test_a_refused_token_costs_no_clone(github, shop, tmp_path):
    clone, commit = Clones(tmp_path / "cache", github.url, lambda: TOKEN).fetch("acme/shop")
    with pytest.raises(Unavailable, match="GITHUB_TOKEN"):
        Clones(tmp_path / "cache", github.url, lambda: "wrong").fetch("acme/shop")
    assert set(Commit(clone, commit).files) == set(repos.SHOP)


def test_the_clones_tags_follow_the_remote(github, shop, tmp_path):
    clones = Clones(tmp_path / "cache", github.url, lambda: TOKEN)
    for name in ("release", "deleted", "moved", "kept"):
        repos.git(shop, "tag", "--message", name, name)
    clones.fetch("acme/shop")
    repos.commit(shop, {}, "Release 1.0")
    repos.git(shop, "tag", "--delete", "release", "deleted", "moved")
    for name in ("release/1.0", "moved"):
        repos.git(shop, "tag", name)
    clone, _ = clones.fetch("acme/shop")
    assert repos.git(clone, "show-ref", "--tags") == repos.git(shop, "show-ref", "--tags")


@pytest.mark.parametrize("depth", [2, 2000])
def test_the_tags_on_release_branches_are_fetched(github, shop, tmp_path, monkeypatch, depth):
    monkeypatch.setattr(clones_module, "_DEPTH", depth)
    clones = Clones(tmp_path / "cache", github.url, lambda: TOKEN)
    for tag in ("v1.0.1", "v1.1.1"):
        for _ in range(3):
            repos.commit(shop, {})
        repos.git(shop, "switch", "--quiet", "-c", f"to-{tag}")
        repos.commit(shop, {}, "Release")
        repos.git(shop, "tag", tag)
        repos.git(shop, "switch", "--quiet", "main")
        clone, _ = clones.fetch("acme/shop")
        assert repos.git(clone, "tag") == repos.git(shop, "tag")
    assert (clone / "shallow").exists() == (depth == 2)


def test_unused_clones_and_a_killed_fetchs_files_are_removed(github, shop, tmp_path):
    clones = Clones(tmp_path / "cache", github.url, lambda: TOKEN)
    clone, _ = clones.fetch("acme/shop")
    (unused := clone.with_name("old.git")).mkdir()
    (partial := clone / "objects/pack/tmp_pack_abc").touch()
    for path in (clone, unused, partial):
        os.utime(path, (0, 0))
    clones.fetch("acme/shop")
    assert [path.exists() for path in (clone, unused, partial)] == [True, False, False]
