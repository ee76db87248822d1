"""What a reader should know before the leads: an error that the code cannot print, and code that was not searched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from caretaker.repo.checkout import Checkout
from caretaker.repo.git import GitError, git
from caretaker.repo.kinds import CODE, FileKind, extension, kind_of
from caretaker.search.files.index.postings import phrases_of
from caretaker.search.files.index.terms import tokens
from caretaker.search.files.ranking.collection import Collection

_MOST_ERRORS = 3
_FEWEST_WORDS = 4
_SHOWN_WORDS = 6
"""A note stands outside the fence around the issue, so it repeats only a few plain words of it."""
_COMMITS, _SECONDS = 1000, 1.5
"""How far back, and for how long, to look for a message."""

_ERROR = re.compile(
    r"(?:Error|Exception|\berror|ERROR|\bpanic|\b[Ff]atal|✖|✕)\]?:? (?<=[:\]✖✕] )(?P<logged>[^\n]{15,300})"
    r"|\b(?:[Ee]rror|message|says|fails with|see|get|got|prints|shows)\b[^\n\"`“]{0,20}"
    r"(?<=[ :])[\"`“](?P<quoted>\w[^\n\"`”]{15,300})[\"`”]"
)
_VARIABLE = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)""")
_WORDS = re.compile(r"(?<![^\s\[(])[A-Za-z][a-z']*+(?:,? [a-z][a-z']*+(?![\w/\\(=-]|\.\w))++")
_OF_A_RUNTIME = re.compile(
    r"(?i)has no attribute|object (?:is not|has no|does not|cannot)|positional argument|keyword argument"
    r"|is not defined|out of (?:range|bounds)|unsupported operand|not supported between|values to unpack"
    r"|recursion depth|invalid literal|cannot import name|no module named|before assignment|must be (?:str|int)"
    r"|(?:can't|could not|cannot) (?:be )?(?:convert|pickle|encode|decode)|propert(?:y|ies) of|call stack size"
    r"|is not a (?:function|constructor)|cannot find module|no such file|permission denied|not permitted"
    r"|can only concatenate|nil pointer|no matching|undeclared|not declared|no member named"
)
"""Nobody looks for these in a project's code."""


def notes(checkout: Checkout, files: Collection, said: str, from_a_library: bool) -> Iterator[str]:
    """When a trace ends in a library, its error is not looked for in the history."""
    errors = [phrases for phrases in islice(_errors(said), _MOST_ERRORS) if phrases]
    if errors and not any(_is_in(files, phrase) for phrases in errors for phrase in phrases):
        phrase = max(errors[0], key=len)
        words = phrase.split()
        start = " ".join(words[:_SHOWN_WORDS]) + "…" * (len(words) > _SHOWN_WORDS)
        removal = "" if from_a_library else _removal(checkout, phrase)
        guess = "It may come from a dependency, a server or another version, or be put together from pieces."
        yield f'The quoted error "{start}" is nowhere in the source code. {removal or guess}'
    if absent := checkout.absent_submodules:
        more = f" and {len(absent) - 5} more" * (len(absent) > 5)
        yield f"These submodules are not checked out, so they were not searched: {', '.join(absent[:5])}{more}."


def _errors(said: str) -> Iterator[list[str]]:
    """For each error message, its runs of plain words: the rest was filled in when it was printed."""
    for message in dict.fromkeys(match["logged"] or match["quoted"] for match in _ERROR.finditer(said)):
        if not _OF_A_RUNTIME.search(message):
            runs = _WORDS.findall(_VARIABLE.sub("|", message))
            yield [run for run in runs if run.count(" ") >= _FEWEST_WORDS - 1]


def _is_in(files: Collection, phrase: str) -> bool:
    """Half of it in one place is enough, as a word in it may be a variable."""
    wanted = phrases_of(tokens(phrase))
    return bool(2 * np.bincount(files.index.phrases.find(wanted).doc).max(initial=0) >= len(wanted))


def _removal(checkout: Checkout, phrase: str) -> str:
    """Which of the commits that led here took the phrase out of a source file."""
    if not checkout.commit:
        return ""

    def ask(*args: str) -> str:
        # A partial clone would otherwise fetch what it lacks.
        return git(checkout.root, *args, env={"GIT_ALLOW_PROTOCOL": "none"}, timeout=_SECONDS)

    # The first letter's case is often changed in print, and a long message is often broken across lines.
    sought = " ".join(phrase.split()[:_SHOWN_WORDS])[1:]
    with suppress(GitError):
        edge = ask("rev-list", "--first-parent", f"--skip={_COMMITS}", "-1", checkout.commit, "--").split()
        # Without --no-textconv, the repository's own configuration could start a program.
        search = ("--first-parent", "-m", "-3", f"-S{sought}", "--no-textconv", "--no-ext-diff", "--no-renames")
        suffixes = sorted({f"*.{extension(path)}" for path in checkout.files if extension(path) in CODE})
        window = (checkout.commit, *(f"^{commit}" for commit in edge), "--", *suffixes)
        for entry in ask("log", *search, "--name-only", "--format=%x00%h %cs %p", *window).split("\0")[1:]:
            header, *paths = filter(None, entry.split("\n"))
            commit, date, *parents = header.split()
            for path in paths:
                if parents and kind_of(path) is FileKind.SOURCE and not checkout.withholds(path):
                    return (
                        f"It was last in {path} at commit {parents[0]}, and {commit} of {date} removed it, "
                        "so the report may be about an older version."
                    )
    return ""
