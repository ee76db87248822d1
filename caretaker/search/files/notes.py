"""What a reader should know before the leads: an error that the code cannot print, and code that was not searched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from caretaker.repo.checkout import Checkout
from caretaker.repo.git import LOCAL_ONLY, GitError, git
from caretaker.repo.kinds import CODE, FileKind, extension, kind_of
from caretaker.repo.log import git_log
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
    """The notes for an issue. When its trace ends in a library, the error is not looked for in the history."""
    errors = [phrases for phrases in islice(_errors(said), _MOST_ERRORS) if phrases]
    if errors and not any(_is_in(files, phrase) for phrases in errors for phrase in phrases):
        phrase = max(errors[0], key=len)
        words = phrase.split()
        start = " ".join(words[:_SHOWN_WORDS]) + ("…" if len(words) > _SHOWN_WORDS else "")
        removal = _removal(checkout, phrase) if checkout.commit and not from_a_library else ""
        guess = "It may come from a dependency, a server or another version, or be put together from pieces."
        yield f'The quoted error "{start}" is nowhere in the source code. {removal or guess}'
    if absent := checkout.absent_submodules:
        more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
        yield f"These submodules are not checked out, so they were not searched: {', '.join(absent[:5])}{more}."


def _errors(said: str) -> Iterator[list[str]]:
    """For each error message, its runs of plain words: the rest was filled in when it was printed."""
    for message in dict.fromkeys(match["logged"] or match["quoted"] for match in _ERROR.finditer(said)):
        if not _OF_A_RUNTIME.search(message):
            runs = _WORDS.findall(_VARIABLE.sub("|", message))
            yield [run for run in runs if run.count(" ") >= _FEWEST_WORDS - 1]


def _is_in(files: Collection, phrase: str) -> bool:
    """Whether the code holds the phrase. Half of it in one place is enough, as a word in it may be a variable."""
    wanted = phrases_of(tokens(phrase))
    return bool(2 * np.bincount(files.index.phrases.find(wanted).doc).max(initial=0) >= len(wanted))


def _removal(checkout: Checkout, phrase: str) -> str:
    """Which of the commits that led here took the phrase out of a source file."""
    # The first letter's case is often changed in print, and a long message is often broken across lines.
    sought = " ".join(phrase.split()[:_SHOWN_WORDS])[1:]
    search = ("--first-parent", "-m", "-3", f"-S{sought}", "--name-only", str(checkout.commit))
    suffixes = sorted({f"*.{extension(path)}" for path in checkout.files if extension(path) in CODE})
    globbing = LOCAL_ONLY | {"GIT_LITERAL_PATHSPECS": "0"}

    def rev_list(*options: str) -> list[str]:
        return git(checkout.root, "rev-list", *options, "--", env=LOCAL_ONLY, timeout=_SECONDS).split()

    with suppress(GitError):
        edge = rev_list("--first-parent", f"--skip={_COMMITS}", "-1", str(checkout.commit))
        for commit in git_log(checkout.root, *search, "--not", *edge, "--", *suffixes, env=globbing, timeout=_SECONDS):
            for path in commit.paths:
                if commit.parents and kind_of(path) is FileKind.SOURCE and not checkout.withholds(path):
                    before, after = rev_list("--no-walk=unsorted", "--abbrev-commit", commit.parents[0], commit.sha)
                    return (
                        f"It was last in {path} at commit {before}, and {after} of {commit.date} removed it, "
                        "so the report may be about an older version."
                    )
    return ""
