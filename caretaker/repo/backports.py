"""Which tags hold a commit, or a copy of it on a release branch."""

import re

from caretaker.repo.changes import Change
from caretaker.repo.git import LOCAL_ONLY, git
from caretaker.repo.history import History
from caretaker.repo.log import PLAIN_DIFF, git_log

_MOST_PATHS, _MOST_COMPARED = 50, 300
_EARLIER_BY = 30 * 24 * 3600
"""Some projects mend the release branch first."""
_DECORATION = re.compile(r"^(?:\* |\[[^\]]{1,30}\] ?)+|(?: \(?#\d+\)?)+$")


def tags_with_change(history: History, sha: str) -> set[str]:
    """A copy changes one of the commit's files, and names it as its source, or has its subject or the same lines."""
    root, held = history.checkout.root, history.tags_holding(sha)
    fix, paths = history.commit(sha), [each.path for each in history.changed(sha, [])][:_MOST_PATHS]
    if not (paths and fix.parents and (others := set(history.tags) - held)):
        return held
    which = (f"-{_MOST_COMPARED}", "--no-merges", f"--max-age={max(fix.time - _EARLIER_BY, 0)}", "--stdin", "--")
    ends = "".join(f"{history.tags[name].commit}\n" for name in others) + f"^{history.checkout.commit}\n"
    if not (candidates := git_log(root, *which, *paths, stdin=ends, timeout=10)):
        return held
    pairs = "".join(f"{each.sha} {''.join(each.parents[:1])}\n" for each in [fix, *candidates])
    patches = git(root, "diff-tree", "--stdin", "-r", "--unified=0", *PLAIN_DIFF, stdin=pairs, env=LOCAL_ONLY)
    listed = git(root, "patch-id", stdin=patches).split()
    lines = dict(zip(listed[1::2], listed[::2], strict=True))
    branch = git_log(root, "-50", sha, f"^{fix.parents[0]}", "--", timeout=10)
    subject = _DECORATION.sub("", Change(branch, "", 0).subject)
    source = re.compile(rf"(?i)(?:pick|backport)\w* (?:from|of) (?:commit )?{sha[:7]}")
    copied: set[str] = set()
    for each in reversed(candidates):
        if each.message.startswith("Revert"):
            copied -= history.tags_holding(each.sha) if subject in each.message else set()
        elif (
            source.search(each.message)
            or lines.get(each.sha, "") == lines.get(sha)
            or (subject and subject in (_DECORATION.sub("", line) for line in each.message.split("\n")))
        ):
            copied |= history.tags_holding(each.sha)
    return held | copied
