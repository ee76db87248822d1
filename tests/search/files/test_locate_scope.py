"""What is left out of the search, and what the reader is told about it."""

import subprocess

import pytest

from caretaker.domain.errors import SettingsError
from caretaker.repo.checkout import Commit, Folder, Unreadable
from caretaker.search.files.background import Indexer
from caretaker.search.files.locator import Locator
from tests.rigs.leads import commit, paths
from tests.rigs.references import references
from tests.rigs.repos import git, write

MESSAGE = "Quota was exhausted before the upload began"
UPLOAD = f'def upload(name):\n    raise QuotaError(f"{MESSAGE}: {{name}}")\n'
REPORT = ("Upload fails", f"QuotaError: {MESSAGE}: 'a.txt'")


def short(root, revision):
    return subprocess.check_output(["git", "-C", root, "rev-parse", "--short", revision], text=True).strip()


@pytest.fixture
def reworded(tmp_path):
    commit(tmp_path, "Start", {"main.py": "def start():\n    return upload(1)\n"})
    commit(tmp_path, "Add", {"old/upload.py": UPLOAD})
    commit(tmp_path, "Reword", {"old/upload.py": UPLOAD.replace(MESSAGE, "No room")})
    return tmp_path


def test_a_removed_error_is_noted_with_the_commit_where_it_last_was(reworded):
    [note] = Locator(Folder(reworded), None).locate(*REPORT).notes
    assert '"Quota was exhausted before the upload…" is nowhere in the source code' in note
    assert f"old/upload.py at commit {short(reworded, 'HEAD~')}, and {short(reworded, 'HEAD')} of" in note
    assert Locator(Commit(reworded, "HEAD~"), None).locate(*REPORT).notes == ()


def test_a_note_tells_nothing_of_later_commits_or_of_what_is_left_out(reworded):
    for checkout in (Commit(reworded, "HEAD~2"), Folder(reworded).without(["old/"])):
        [note] = Locator(checkout, None).locate(*REPORT).notes
        assert "nowhere" in note
        assert "upload.py" not in note


def test_looking_through_the_history_starts_no_program_of_the_repositorys(reworded):
    write(reworded, {".gitattributes": "*.py diff=own\n"})
    git(reworded, "config", "diff.own.textconv", "touch ran; cat")
    assert "last in" in Locator(Folder(reworded), None).locate(*REPORT).notes[0]
    assert not (reworded / "ran").exists()


@pytest.mark.parametrize(
    "body", ["TypeError: 'NoneType' object has no attribute 'size'", "The upload never ends and nothing is printed."]
)
def test_a_runtimes_error_or_a_plain_sentence_gets_no_note(reworded, body):
    assert Locator(Folder(reworded), None).locate("Upload fails", body).notes == ()


def test_paths_that_are_left_out_are_neither_listed_nor_read_nor_ranked(tmp_path):
    root = write(tmp_path / "repo", {"old/upload.py": UPLOAD, "new/a.py": UPLOAD, "b.gen.py": "", "keep.gen.py": ""})
    (root / "link.py").symlink_to("old/upload.py")
    whole = Folder(root)
    assert "old" in whole.folders
    rest = whole.without(["/old"]).without(["*.gen.py", "!keep.*"])
    assert (set(rest.files), rest.folders) == ({"new/a.py", "keep.gen.py"}, {"", "new"})
    assert "old/upload.py" in whole.files
    with pytest.raises(Unreadable):
        rest.read("old/upload.py")

    cache = tmp_path / "cache"
    Indexer(rest, cache).wait()
    assert b"old/upload.py" not in b"".join(file.read_bytes() for file in cache.iterdir())
    Locator(whole, cache)
    assert paths(Locator(rest, cache).locate(*REPORT).files) == ["new/a.py"]


def test_the_cache_is_saved_although_another_writers_draft_vanishes(tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    # Like a draft that was renamed just after the folder was listed, this is listed and has no times.
    (cache / "other.draft").symlink_to("gone")
    Locator(Folder(write(tmp_path / "repo", {"a.py": UPLOAD})), cache)
    assert list(cache.glob("files.*.npz"))


def test_a_broken_pattern_is_an_error_in_the_settings(tmp_path):
    with pytest.raises(SettingsError, match="gitignore"):
        Folder(write(tmp_path, {"a.py": ""})).without(["!"])


def test_a_submodule_is_searched_if_checked_out_and_noted_if_not(tmp_path):
    inner, outer = tmp_path / "inner", tmp_path / "outer"
    commit(inner, "Start", {"upload.py": UPLOAD, ".env": "KEY=1"})
    commit(outer, "Start", {"main.py": "start()\n"})
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", inner, "engine")
    commit(outer, "Add the engine", {})
    leads = Locator(Folder(outer), None).locate(*REPORT)
    assert (leads.files[0].path, leads.notes) == ("engine/upload.py", ())
    assert "engine/.env" not in Folder(outer).files

    git(tmp_path, "clone", outer, "bare")
    for checkout in (Commit(outer, "HEAD"), Folder(tmp_path / "bare")):
        assert Locator(checkout, None).locate("Upload fails", "").notes[0].endswith("not searched: engine.")
        assert checkout.without(["engine/"]).absent_submodules == ()


NOISE = {
    "settings": '```json\n{\n"trust": true,\n"box": "vm",\n"auth": {\n"method": "key"\n},\n"model": "a"\n}\n```',
    "YAML settings": "```yaml\ntelemetry: true\nsandbox: docker\nauth:\n  method: key\nmodel: a\n```",
    "a tool's report": "* **CLI Version:** 1.2\n* **Sandbox:** none\n* **Auth Method:** key\n* **Model:** a",
    "a box": "╭─────╮\n│ CLI Version    1.2   │\n│ Sandbox        none  │\n│ Auth Method    key   │\n╰─────╯",
    "a banner": "=====\nThis is an unexpected error. Please file a bug report using the /bug tool.\n"
    "CRITICAL: Unhandled Promise Rejection!\n=====",
    "stock text": "[ACTION REQUIRED] PLEASE ATTACH THE EXPORTED CHAT HISTORY TO THIS ISSUE IF YOU CAN.",
}


@pytest.mark.parametrize("noise", NOISE)
def test_what_a_tool_wrote_does_not_lead_to_the_code_that_wrote_it(tmp_path, noise):
    files = {"theme.ts": "function accent() {\n  return purple;\n}\n", "printer.ts": f"print(`{NOISE[noise]}`);\n"}
    leads = Locator(Folder(write(tmp_path, files)), None).locate("Wrong accent", f"It is purple.\n\n{NOISE[noise]}")
    assert paths(leads.files) == ["theme.ts"]


def test_a_setting_or_two_are_the_point_of_the_report(tmp_path):
    locator = Locator(Folder(write(tmp_path, {"a.ts": "function start() {\n  return telemetry;\n}\n"})), None)
    assert paths(locator.locate("Ignored", '```json\n{\n"telemetry": false\n}\n```').files) == ["a.ts"]


@pytest.mark.parametrize(
    "spelled",
    [
        "~/.tool/settings.json",
        "C:\\Users\\a\\.tool\\settings.json",
        ".tool/settings.json",
        "settings.json",
        "~/app.toml",
    ],
)
def test_the_reporters_settings_are_not_the_repositorys(tmp_path, spelled):
    checkout = Folder(write(tmp_path, {".tool/settings.json": "{}", "app.toml": ""}))
    assert references(checkout, f"I changed {spelled} today") == []
    assert paths(references(checkout, "See @.tool/settings.json")) == [".tool/settings.json"]


def test_the_file_that_defines_the_titles_name_outranks_history(tmp_path):
    commit(tmp_path, "Start", {"text.py": "def decode_if_bytes(value):\n    return value\n"})
    for n in range(3):
        calls = "def decode_bytes(crashes):\n    return decode_if_bytes(crashes)\n" * (n + 2)
        commit(tmp_path, "Fix crashes in decode_if_bytes", {"decode/bytes.py": calls})
    assert paths(Locator(Folder(tmp_path), None).locate("decode_if_bytes crashes", "").files)[0] == "text.py"
