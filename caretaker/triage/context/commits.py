"""Sections on the commits that an issue names, or that may have fixed or caused it. With none they cost nothing."""

from contextlib import suppress

from caretaker.agent.tools.output import fit_marked, numbered
from caretaker.domain.text.secrets import mask
from caretaker.repo.git import GitError
from caretaker.repo.history import pulls_named
from caretaker.repo.kinds import kind_of
from caretaker.repo.permalinks import URL, permalinks
from caretaker.search.fixes.found import shown
from caretaker.triage.case import MOST_COMMITS, Case
from caretaker.triage.context.section import fence, section

_WORTH_A_LOOK = 0.03
_MOST_FILES, _MOST_LINKS, _LINK_BYTES = 3, 3, 450


@section("Commits that the issue names; search_history shows one by its id", budget=1500)
def named(case: Case) -> str:
    """Without the reporter's own build and the revisions of links to files, which say nothing of the fault."""
    history, build, lines = case.history, case.releases.running, []
    said = case.report.with_replies(case.issue.replies)
    text = URL.sub(lambda url: url[0] if "/commit" in url[0] else "", said)
    by_id = history.named_in(text.lower().replace(build.name, "", -1 if build.version else 1) if build else text)
    pulls = set(pulls_named(said, case.issue_in_history.ref.repository))
    by_pull = [sha for pull, sha in case.workspace.merged_pulls if pull in pulls] if pulls else []
    for sha in list(dict.fromkeys(by_id + by_pull))[:MOST_COMMITS]:
        commit, paths = history.commit(sha), []
        with suppress(GitError):
            paths = sorted(
                (each.path for each in history.changed(sha, []) if each.path in history.checkout.files), key=kind_of
            )
        files = ", ".join(paths[:_MOST_FILES]) + (", …" if paths[_MOST_FILES:] else "")
        subject = shown(commit.message.partition("\n")[0])
        lines.append(f"{sha[:12]} {commit.date} {subject}" + (f" ({files})" if files else ""))
    return fence("\n".join(lines)) if lines else ""


@section("Linked lines, at the link's own revision", budget=2200)
def linked_lines(case: Case) -> str:
    """A link that is still true of today's code is left to the leads."""
    blocks = []
    for path, line, then in permalinks(case.workspace.checkout, case.text):
        if not then or (then.are_the_same and (then.path, then.start) == (path, line)):
            continue
        heading = f"{then.path}:{then.start} at {then.revision}"
        lines = fit_marked(numbered(then.lines, then.start), _LINK_BYTES // 3 if then.are_the_same else _LINK_BYTES)
        today = "unchanged, and today at" if then.are_the_same else "since changed; see"
        blocks.append("\n".join([f"{heading} ({today} {path}:{line})", *lines]))
    return fence(mask("\n".join(blocks[:_MOST_LINKS]))) if blocks else ""


@section("Commits that may have fixed it, by words alone; search_history shows one by its id", budget=4000)
def possible_fixes(case: Case) -> str:
    likely = [each for each in case.fixes.commits if each.score >= _WORTH_A_LOOK]
    return fence("\n".join(f"Strong match: {each}" if each.strong else str(each) for each in likely)) if likely else ""


@section("Commits that may have caused it", budget=4000)
def possible_causes(case: Case) -> str:
    if not ((regression := case.fixes.regression) and regression.suspects):
        return ""
    return fence("\n".join([f"Changes to the leads {regression.span}:", *map(str, regression.suspects[:MOST_COMMITS])]))
