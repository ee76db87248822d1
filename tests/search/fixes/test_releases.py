"""Which release a reporter runs, which holds a fix, and what the explorer is shown of the history."""

import json
from datetime import date

import pytest

from caretaker.domain.issue.issue import Issue, IssueRef, Reply
from caretaker.repo.checkout import Commit
from caretaker.repo.history import History
from caretaker.repo.permalinks import permalinks
from caretaker.search.fixes.releases import Releases
from caretaker.search.fixes.versions import versions_run
from tests.rigs.repos import SHOP, TITLE, commit, git
from tests.rigs.steps import HUMAN

CART = "shop/cart.py"
FIXED = SHOP[CART].replace("item.price", "item.price * item.quantity")
BODY = "Calling `cart_total` with three of an item priced 2 returns 2. I expected 6."


def day(number):
    return f"2021-03-{number:02}T00:00:00Z"


def releases(shop, text="", at="main", replies=(), **more):
    issue = Issue(IssueRef("acme", "shop", 7), TITLE, text, replies=replies)
    return Releases(History(Commit(shop, at)), issue, text, **more)


@pytest.fixture
def fix(shop):
    git(shop, "tag", "v1.0.0")
    sha = commit(shop, {CART: FIXED}, "Count every piece (#5)", day(2))
    for tag in ("nightly", "v1.1.0-alpha.1", "v1.1.0rc1", "shop-plugin-0.2.0", "nightly-2021.03.02"):
        git(shop, "tag", tag)
    return sha


@pytest.fixture
def triage(cli, shop, model):
    def run(words):
        row = {"number": 7, "repository": "acme/shop", "title": TITLE, "body": f"{BODY}\n\n{words}"}
        [result] = cli("triage", "-", "--repo-dir", shop, "--json", stdin=json.dumps(row).encode()).lines
        return result, model.of("code_explorer")[-1].brief

    return run


def test_only_a_final_release_of_this_package_counts(shop, fix):
    assert releases(shop).first_with(fix) == {"commit": fix, "tag": None, "unreleased": True}
    assert releases(shop, "I use shop-plugin 0.1.0").first_with(fix)["tag"] == "shop-plugin-0.2.0"
    for number, tag in enumerate(("shop-1.9.0", "v1.10.0"), 3):
        commit(shop, {}, "Release", day(number))
        git(shop, "tag", tag)
    assert releases(shop).first_with(fix) == {"commit": fix, "tag": "shop-1.9.0"}


@pytest.mark.parametrize(
    ("text", "message", "tag"),
    [
        (FIXED, "Mend the total", "v1.0.1"),
        (f"{FIXED}# Adapted\n", "[Backport 1.0] Count every piece (#6)", "v1.0.1"),
        (f"{FIXED}# Adapted\n", "Mend the total\n\n(cherry picked from commit {fix})", "v1.0.1"),
        (f"{SHOP[CART]}# Other\n", "Prepare for {fix}", "v1.1.0"),
    ],
)
def test_a_copy_on_a_release_branch_counts(shop, fix, text, message, tag):
    git(shop, "tag", "v1.1.0")
    git(shop, "switch", "-c", "release", "v1.0.0")
    commit(shop, {CART: text}, message.format(fix=fix), day(3))
    git(shop, "tag", "v1.0.1")
    assert releases(shop, "Version: 1.0.0").first_with(fix)["tag"] == tag
    assert (releases(shop, "Version: 1.0.1").first_with(fix) is None) == (tag == "v1.0.1")


def test_a_patch_release_whose_tag_is_missing_does_not_have_what_landed_later(shop, fix):
    assert releases(shop, "Version: 1.0.2").first_with(fix)["unreleased"]


def test_a_reporter_has_the_fix_by_their_release_build_or_reply(shop, fix):
    git(shop, "tag", "v1.1.0")
    before = git(shop, "rev-parse", "--short", "v1.0.0")
    for text in ("shop 1.1", "Version: 1.1.0rc1", "Version: 1.2.0-dev", f"v1.1.0-dev-1+g{fix[:9]}", "Version: nightly"):
        assert releases(shop, text).first_with(fix) is None
    for text in ("shop 1.0", "Python 1.1", f"Version: v1.1.0-dev-1+g{before}", "Version: 1.1.0-dev"):
        assert releases(shop, text).first_with(fix)["tag"] == "v1.1.0"
    for role, has_it in (("reporter", True), ("maintainer", False)):
        known = releases(shop, "shop 1.0", replies=(Reply("1", role, "The same with 1.1."),))
        assert (known.first_with(fix) is None) == has_it


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("### Shop version (shop -v)\n\n```\nSHOP v1.2.0-dev-5+gabc1234\nLuaJIT 2.1.0", ["v1.2.0-dev-5+gabc1234"]),
        ("### Operating system/version\n\n1.4\n\n### Version\n\n1.2", ["1.2"]),
        ("Python version: 3.11\n- shop version: 1.2", ["1.2"]),
        ("It worked in 1.3 but fails in 1.4.", ["1.4"]),
        ("### Version\n\ncommit 422b090", ["422b090"]),
    ],
)
def test_reading_what_the_reporter_runs(text, words):
    assert [each.words for each in versions_run(text, {"shop"})] == words


def test_an_old_checkout_knows_no_later_tag(shop, fix):
    git(shop, "tag", "-m", "Tagged late", "v1.0.1", "v1.0.0", date=day(9))
    later = commit(shop, {CART: f"# Secret\n{FIXED}"}, "Later", day(2))
    git(shop, "tag", "v1.1.0")
    assert len(releases(shop).finals) == 3
    assert len(releases(shop, today=date(2021, 3, 8)).finals) == 2
    old = releases(shop, at=fix)
    assert [old.tags[each] for each in old.finals] == ["v1.0.0"]
    assert old.first_with(fix)["tag"] is None
    assert old.history.named_in(later) == []
    links = " ".join(f"https://github.com/acme/shop/blob/{each}/{CART}#L1" for each in (later, "v1.1.0"))
    assert [each.then for each in permalinks(old.history.checkout, links)] == [None, None]


def test_triage_asks_only_for_a_version_that_the_reporter_does_not_run(shop, fix, triage):
    result, brief = triage(f"Version: 1.0.0\n\nOUTCOME=already_fixed FIX_COMMIT={fix}")
    assert "seems to run v1.0.0, of 2020-01-01" in brief
    assert "with the latest code (the fix is unreleased)?" in str(result["actions"])
    git(shop, "tag", "v1.1.0")
    result, _ = triage(f"Version: 1.1.0\n\nOUTCOME=already_fixed FIX_COMMIT={fix}")
    assert "fixed_by" not in result["triage_metadata"]
    assert [action["payload"].get("labels") for action in result["actions"]] == [HUMAN]


def test_the_explorer_sees_named_commits_and_linked_lines_as_they_were(shop, fix, triage):
    git(shop, "mv", CART, "shop/basket.py")
    commit(shop, {"shop/basket.py": f"# A\n# B\n{FIXED}"}, "Move", day(3))
    link = f"https://github.com/acme/shop/blob/v1.0.0/{CART}"
    _, brief = triage(f"Bisected to {fix[:8]}. See {link}#L5 and {link}#L6")
    assert f"{fix[:12]} 2021-03-02 Count every piece (#5)" in brief.partition("the issue names")[2]
    assert f"{CART}:5 at v1.0.0 (since changed; see shop/basket.py:7)\n5|     total = sum(item.price for" in brief
    assert f"{CART}:6 at v1.0.0 (unchanged, and today at shop/basket.py:8)" in brief


@pytest.mark.parametrize(
    ("words", "is_shown"),
    [
        ("It began with #5.", True),
        ("See https://github.com/acme/shop/pull/5/files", True),
        ("Like acme/lib#5, https://github.com/acme/lib/pull/5 and #55.\n```\n#5  0x00ff in main ()\n```", False),
    ],
)
def test_a_named_pull_request_is_shown_as_its_commit(shop, fix, triage, words, is_shown):
    later = commit(shop, {"NOTES": "x"}, "Follow #5 with a note", day(3))
    named = triage(words)[1].partition("the issue names")[2].partition("\n# ")[0]
    assert (fix[:12] in named, later[:12] in named) == (is_shown, False)
