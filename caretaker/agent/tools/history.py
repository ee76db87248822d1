"""Search the commits that led to the checkout."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Annotated

from pydantic import Field

from caretaker.agent.toolbox import Refused, tool
from caretaker.agent.tools.files import files_under
from caretaker.agent.tools.output import clip, fit
from caretaker.domain.text.secrets import mask
from caretaker.repo.checkout import Checkout
from caretaker.repo.history import History
from caretaker.repo.log import LoggedCommit

HISTORY_SECONDS = 2.0
MAX_COMMITS = 8
_MAX_BYTES = 8000
_FILES_EACH, _LINES_EACH = 3, 10


@tool
def search_history(checkout: Checkout, query: Annotated[str, Field(max_length=300)] = "", path: str = ".") -> str:
    """Find past commits whose message or changed lines hold the query. Quicker with `path`. A commit's id shows it."""
    if checkout.commit is None:
        raise Refused("This checkout has no git history.")
    if "\0" in query or "\n" in query:
        raise Refused("Give the query as one line.")
    files_under(checkout, path)
    history, paths = History(checkout), list(filter(None, [checkout.normalise(path)]))
    if sha := history.resolve(query):
        return _shown([*_heading(history.commit(sha), "", 10), *_changes(history, sha, "", paths, scale=4)], [])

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
    if len(shown) > MAX_COMMITS:
        notes.append("[Older commits match too. Narrow the query or `path`.]")
    if not shown and len(query.split()) > 2:
        notes.append("[The query is matched as one phrase. Try one word, or a piece of the code.]")
    if not (all_messages and all_changes):
        notes.append("[The search stopped short of the older commits. Give one file as `path` to go further back.]")
    if history.is_shallow:
        notes.append("[This clone is shallow: commits before its first one cannot be seen.]")
    return _shown([line for block in shown[:MAX_COMMITS] for line in block] or ["No commit matches."], notes)


def _heading(commit: LoggedCommit, query: str, most: int) -> list[str]:
    subject, *body = commit.message.split("\n")
    matching = [f"  {clip(line.strip(), 200)}" for line in body if line.strip() and query.lower() in line.lower()]
    return [f"{commit.sha[:12]} {commit.date} {clip(subject, 200)}", *matching[:most]]


def _changes(history: History, sha: str, text: str, paths: Sequence[str], scale: int) -> Iterator[str]:
    for path, runs in history.hunks(sha, paths, _FILES_EACH * scale):
        lines = [line for run in runs for line in _near(run, text.lower())]
        if lines:
            yield f"  {path}"
            yield from (f"    {clip(line, 160)}" for line in lines[: _LINES_EACH * scale])
        if len(lines) > _LINES_EACH * scale:
            yield f"    [{len(lines) - _LINES_EACH * scale} more lines]"


def _near(run: list[str], text: str) -> list[str]:
    """A short run whole, since its other half shows what replaced the match. Of a long one, only the matches."""
    matches = [line for line in run if text in line.lower()]
    return run if matches and len(run) <= _LINES_EACH else matches


def _shown(lines: list[str], notes: list[str]) -> str:
    kept = fit(lines, _MAX_BYTES)
    cut = ["[Cut here. Narrow the query or `path`.]"] if len(kept) < len(lines) else []
    return mask("\n".join([*kept, *cut, *notes]))
