"""Search the commits that led to the checkout."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Annotated

from pydantic import Field

from caretaker.agent.toolbox import Refused, tool
from caretaker.agent.tools.output import clip, fit
from caretaker.domain.text.secrets import mask
from caretaker.domain.text.wording import plural
from caretaker.repo.blame import Blame
from caretaker.repo.checkout import Checkout
from caretaker.repo.history import COMMIT_ID, History
from caretaker.repo.kinds import FileKind, kind_of
from caretaker.repo.log import LoggedCommit

HISTORY_SECONDS = 2.0
MAX_COMMITS = 8
_MAX_BYTES = 8000
_FILES_EACH, _LINES_EACH = 3, 10


@tool
def search_history(
    checkout: Checkout, query: Annotated[str, Field(max_length=300)] = "", path: str = ".", line: int = 0
) -> str:
    """Find past commits whose message or changed lines hold the query. Quicker with `path`. A commit's id shows it.
    `path` and `line` tell who last changed that line, and why.
    """
    if checkout.commit is None:
        raise Refused("This checkout has no git history.")
    if "\0" in query or "\n" in query:
        raise Refused("Give the query as one line.")
    history, path = History(checkout), checkout.normalise(path)
    if line:
        return _last_change(history, path, line)
    paths = _names(history, path)
    if sha := history.resolve(query):
        changes = list(_changes(history, sha, "", paths, scale=4)) or ["  [It changed no readable file here.]"]
        return _shown([*_heading(history.commit(sha), "", 20), *changes], [])

    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(history.search_messages, query, paths, HISTORY_SECONDS)
        changed, all_changes = history.search_changes(query, paths, HISTORY_SECONDS) if query else ([], True)
        said, all_messages = searching.result()

    def block(commit: LoggedCommit) -> list[str]:
        changes = list(_changes(history, commit.sha, query if commit.paths else "", commit.paths or paths, scale=1))
        return [*_heading(commit, query, 2), *changes] if changes or commit.sha in {each.sha for each in said} else []

    blocks = map(block, sorted({each.sha: each for each in said + changed}.values(), key=lambda each: -each.time))
    # A commit that matched only in a file that is not given out must not be shown to match at all.
    shown = list(islice(filter(None, blocks), MAX_COMMITS + 1))
    notes = []
    if COMMIT_ID.fullmatch(query.strip().lower()) and not query.strip().isalpha():
        notes.append("[No commit of this history has that id. It may be of another branch or repository.]")
    if path and (today := history.name_today(path)) != path and path not in checkout.folders:
        notes.append(f"[{path} is now {today}.]" if today else f"[{path} is gone.]")
    if len(shown) > MAX_COMMITS:
        notes.append("[Older commits match too. Narrow the query or `path`.]")
    if not shown and len(query.split()) > 2:
        notes.append("[The query is matched as one phrase. Try one word, or a piece of the code.]")
    if not (all_messages and all_changes):
        cure = "Try `line`." if path in checkout.files else "Give one file as `path` to go further back."
        notes.append(f"[The search stopped short of the older commits. {cure}]")
    if history.is_shallow:
        notes.append("[This clone is shallow: commits before its first one cannot be seen.]")
    return _shown([line for block in shown[:MAX_COMMITS] for line in block] or ["No commit matches."], notes)


def _names(history: History, path: str) -> list[str]:
    """The path with the other names that its file has had. It need not exist today."""
    checkout = history.checkout
    if path in checkout.folders:
        return [path] if path else []
    if path not in checkout.files:
        is_withheld = not path.isprintable() or checkout.withholds(path) or checkout.withholds(f"{path}/")
        if is_withheld or history.search_messages("", [path], HISTORY_SECONDS) == ([], True):
            raise Refused(f"{path} is in no commit, or is private.")
    today = history.name_today(path) or path
    return list(dict.fromkeys([path, today, *history.earlier_names(today, HISTORY_SECONDS)]))


def _last_change(history: History, path: str, line: int) -> str:
    lines = history.checkout.read(path).removesuffix("\n").split("\n")
    if not 0 < line <= len(lines):
        raise Refused(f"{path} has lines 1 to {len(lines)}.")
    for sha, author in Blame(history.checkout).changes({path: [line]}):
        # The line is looked for by its text, since the file may have had another name.
        paths = [each.path for each in history.changed(sha, [path])]
        changes = _changes(history, sha, lines[line - 1].strip(), paths, scale=2)
        return _shown(
            [f"Last changed by {author or 'a bot'} in:", *_heading(history.commit(sha), "", 20), *changes], []
        )
    return "Not known: the line is not committed, is older than this clone, or took too long to trace."


def _heading(commit: LoggedCommit, query: str, most: int) -> list[str]:
    subject, *body = commit.message.split("\n")
    matching = [f"  {clip(line.strip(), 200)}" for line in body if line.strip() and query.lower() in line.lower()]
    cut = [f"  [{len(matching) - most} more lines of the message]"] if matching[most:] else []
    return [f"{commit.sha[:12]} {commit.date} {clip(subject, 200)}", *matching[:most], *cut]


def _changes(history: History, sha: str, text: str, paths: Sequence[str], scale: int) -> Iterator[str]:
    """The code first. Translations, lock files and the like are only counted, unless they are all there is."""
    files = sorted(history.changed(sha, paths), key=lambda each: kind_of(each.path))
    chosen = ([each for each in files if kind_of(each.path) < FileKind.FOREIGN] or files)[: _FILES_EACH * scale]
    left_out, has_match = len(files) - len(chosen), False
    for file in chosen:
        runs = history.hunks(sha, file)
        left_out += runs is None
        lines = [line for run in runs or () for line in _near(run, text.lower())]
        if lines or (file.old_path and runs is not None and not text):
            has_match, today = True, history.name_today(file.path)
            names = f" (renamed from {file.old_path})" if file.old_path else ""
            yield f"  {file.path}{names}" + (f" (now {today})" if today != file.path else "")
            yield from (f"    {clip(line, 160)}" for line in lines[: _LINES_EACH * scale])
        if len(lines) > _LINES_EACH * scale:
            yield f"    [{len(lines) - _LINES_EACH * scale} more lines]"
    if left_out and (has_match or not text):
        yield f"  [{plural(left_out, 'other file')} not shown. Give one as `path`, with this commit's id.]"


def _near(run: list[str], text: str) -> list[str]:
    """A short run whole, since its other half shows what replaced the match. Of a long one, only the matches."""
    matches = [line for line in run if text in line.lower()]
    return run if matches and len(run) <= _LINES_EACH else matches


def _shown(lines: list[str], notes: list[str]) -> str:
    kept = fit(lines, _MAX_BYTES)
    cut = ["[Cut here. Narrow the query or `path`.]"] if len(kept) < len(lines) else []
    return mask("\n".join([*kept, *cut, *notes]))
