"""Hold a drafted reply against what it cites: the checkout, its history and the earlier threads."""

import re
from collections.abc import Iterator

from caretaker.domain.issue.issue import Issue
from caretaker.domain.issue.threads import is_earlier
from caretaker.domain.verdict.result import Exploration, Match, Source
from caretaker.triage.case import Case

DROPPED = " A reply was drafted, and dropped because its sources did not check out."

_SHORTEST_QUOTE = 8
_LINK = re.compile(r"(?:https?://|www\.)[^\s`]*[\w/]", re.IGNORECASE)
_ISSUE = re.compile(r"(?:#|\bGH-|\b(?:issue|PR|pull request) )(\d{1,9})\b", re.IGNORECASE)
_COMMIT = re.compile(r"(?<![\w#])(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,64}\b|(?<=commit )[\da-f]{7,64}\b", re.IGNORECASE)
_CODE = re.compile(r"`[^`\n]*`")
_SINGLY_QUOTED = r"(?:[^\s'\u2018\u2019]|\b['\u2019]\b)+"
# Five words or more between quotation marks, as much in a script without spaces, or a line of a block quote.
_QUOTATION = re.compile(
    r'(?<!\w)(?:["“„]|«\s*)((?:[^\s"“”«»]+\s+){4,}[^\s"“”«»]+)(?:["”“]|\s*»)'
    rf"|(?<![^\s(])['\u2018]((?:{_SINGLY_QUOTED}\s+){{4,}}{_SINGLY_QUOTED})['\u2019](?!\w)"
    r"|[「『“]((?=[^」』”]*[\u3040-\u9fff])[^\s「『“」』”]{10,})[」』”]"
    r"|^ *> *(.+)",
    re.MULTILINE,
)


def offered(case: Case, number: int) -> Issue | None:
    return next((each for each in case.similar if each.ref.number == number), None)


def confirm_duplicate(case: Case, earlier: Issue | None) -> Match | None:
    """The issue to point at in place of `earlier`, as it stands now. None if there is none that may be named."""
    first = earlier and case.earlier_issues.original(earlier, case.workspace.config)
    if not (first and is_earlier(first.ref.number, case.issue)) or (first.is_open and case.settled.is_no_duplicate):
        return None
    match = Match(number=first.ref.number, open=first.is_open)
    if not first.is_open:
        filed, closed = case.issue.created_at, first.closed_at
        match["was_fixed"] = not first.is_declined and not (filed and closed and closed > filed)
        if first.is_declined:
            match["declined"] = True
    return match


def check_sources(case: Case, found: Exploration) -> Iterator[str]:
    """Keep the commits and the words from earlier threads that are real, and say what is wrong with the others."""
    given, found["sources"] = found.get("sources", []), []
    for source in given:
        if named := source.get("commit", "").strip():
            if commit := case.history.resolve(named):
                found["sources"].append(Source(commit=commit))
            else:
                yield f"sources: {named[:64]} is not in this history. Take a commit from search_history."
        if not (number := source.get("issue")):
            continue
        if (thread := case.earlier_issues.thread(case.issue, number)) is None:
            yield f"sources: #{number} is not an earlier issue that can be read."
        elif (said := _find_words(thread, source.get("quote", ""))) is None:
            yield f"sources: that quote is not in #{number}. Copy a whole sentence exactly."
        elif found["outcome"] in ("intended", "needs_decision") and not said["by_maintainer"]:
            yield f"sources: no maintainer wrote those words in #{number}, so they decide nothing. Do not rely on them."
        else:
            found["sources"].append(said)


def has_grounds(found: Exploration) -> bool:
    return bool(found.get("sources")) or any(len(each["quote"]) >= _SHORTEST_QUOTE for each in found["evidence"])


def check_reply(case: Case, found: Exploration, reply: str, is_last_try: bool) -> Iterator[str]:
    """Say what the reply names or quotes that neither the report nor a checked source bears out."""
    from caretaker.domain.text.sanitise import outside_fences  # keeps the Markdown parser off the job's start

    checkout, sources, text = case.workspace.checkout, found.get("sources", []), outside_fences(reply)
    quotes = [*(each["quote"] for each in found["evidence"]), *(each.get("quote", "") for each in sources)]
    known = "\n".join([case.report.title, case.text, *quotes])
    for link in _LINK.findall(text):
        # One that leads outside the repository is removed from any comment, so it need not cost the draft.
        is_removed = f"`{link}" not in text and case.issue.ref.repository.lower() not in link.lower()
        if not (is_last_try if is_removed else link in _LINK.findall(known)):
            yield f"reply: leave out the link {link[:100]}. Links are added from `evidence` and `sources`."
    text = _LINK.sub("", text)
    cited = {case.issue.ref.number, found.get("same_as"), *(each.get("issue") for each in sources)}
    cited |= {found["original"]["number"] if "original" in found else None, *map(int, _ISSUE.findall(known))}
    for number in sorted(set(map(int, _ISSUE.findall(text))) - cited):
        yield f"reply: it names #{number}. Quote that issue in `sources`, or leave it out."
    for name in dict.fromkeys(_COMMIT.findall(text)):
        if name not in known and not case.history.resolve(name):
            yield f"reply: {name} is not a commit of this history. Leave it out."
    files = (whole for _, whole in checkout.read_many([each["path"] for each in found["evidence"]]))
    readable = _words("\n".join([known, *files]))
    prose = _CODE.sub(lambda code: re.sub("[\"']", "", code[0]), text)  # in code, such as `"+y`, they quote nothing
    for quotation in map("".join, _QUOTATION.findall(prose)):
        if _words(quotation) not in readable:
            yield f"reply: {quotation[:60]!r} is in nothing that you cite. Cite it, or use your own words."


def _find_words(thread: Issue, quote: str) -> Source | None:
    """Where in the thread the words stand, and whether they are a maintainer's own."""
    number, wanted = thread.ref.number, _words(quote)
    posts = [("", thread.by_maintainer, f"{thread.title}\n{thread.body}")]
    for reply in thread.replies:
        if reply.role != "bot":
            is_maintainers = reply.role == "maintainer" or (reply.role == "reporter" and thread.by_maintainer)
            posts.append((reply.id, is_maintainers, reply.body))
    places = [
        # What a maintainer quotes is somebody else's.
        Source(issue=number, quote=quote, comment_id=id, by_maintainer=is_maintainers and wanted in _own_words(text))
        for id, is_maintainers, text in posts
        if wanted and wanted in _words(text) and (len(wanted) >= _SHORTEST_QUOTE or wanted == _words(text))
    ]
    return max(places, key=lambda place: place["by_maintainer"], default=None)


def _own_words(comment: str) -> str:
    return _words(re.sub(r"(?m)^ *>.*", "", comment))


def _words(text: str) -> str:
    """The text without its case, markup and line breaks, which a faithful copy may lose."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
