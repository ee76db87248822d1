"""Recognise a command, or mere thanks, in a comment."""

import re
from collections.abc import Iterable

from caretaker.domain.issue.issue import Issue, Reply, digest

PREFIX = "/caretaker"
_QUOTATION = "[A quotation is left out here.]"
# Shorter words are as likely to be a name or a call that both use.
_MAY_BE_COPIED = (r'["“][^"“”\n]{30,}["”]', r"(?m)^.{30,}$")

# Whole phrases, since "very", "bad" and "help" each occur in some courtesy. Anything else is an objection.
_COURTESY = (
    r"(?:many )?(?:thanks|thank you|thx|ty)(?: (?:very|so) much| a lot)?(?: for (?:the|your) (?:help|answer|pointer))?"
    r"|ok(?:ay)?|got it|i see|(?:that |it |this )?(?:works|worked|helped|solved it|solved|makes sense)"
    r"|great|perfect|good|cheers|sorry|understood|agreed|my bad|indeed|(?:you are |you.re )?right"
    r"|gracias|obrigad[oa]|merci|danke|grazie|спасибо|дякую|谢谢|多谢|ありがとう(?:ございます|ございました)?|감사합니다"
)
_APPROVAL = r"[👍🙏❤🎉😊🙂😄👌✅🙌]|:(?:\+1|thumbsup|pray|heart|tada|smile):|\+1|:-?\)"
_PAUSE = r"(?:[ .,!。！，\ufe0f\U0001f3fb-\U0001f3ff]|\b[ao]h\b)*+"
_THANKS = re.compile(rf"{_PAUSE}(?:(?>(?:{_COURTESY})\b|{_APPROVAL}){_PAUSE})++")
_NOT_PROSE = re.compile(r"<!--.*?(?:-->|\Z)|(```|~~~).*?(?:\1|\Z)|`[^`\n]*`|^ {0,3}>[^\n]*", re.DOTALL | re.MULTILINE)


def own_prose(text: str) -> str:
    """The text without its code, its quotations and a template's hidden comments."""
    return _NOT_PROSE.sub(" ", text)


def command_words(comment: str) -> list[str]:
    """The word after each `/caretaker` that starts a line of plain prose, outside quotes, code and HTML."""
    if PREFIX not in comment.lower():
        return []
    from markdown_it import MarkdownIt

    given: list[str] = []
    for block in MarkdownIt().parse(comment):
        if block.type == "inline" and block.level == 1:
            parts = block.children or []
            prose = "".join(p.content if p.type == "text" else "\n" if "break" in p.type else "\0" for p in parts)
            lines = (line.lower().split() for line in prose.split("\n"))
            given += ["".join(words[1:2]).rstrip(".,:!") for words in lines if words[:1] == [PREFIX]]
    return given


def own_words(comment: str, report: Issue) -> str:
    """A maintainer's comment without its command, its quotations, and whatever it copies from the reporter."""
    from markdown_it import MarkdownIt

    comment = re.sub(r"(?is)<blockquote.*</blockquote>", _QUOTATION, re.sub(r"\r\n?", "\n", comment))
    lines = comment.split("\n")
    quotes = (block.map for block in MarkdownIt().parse(comment) if block.type == "blockquote_open" and block.map)
    for start, end in reversed(list(quotes)):  # so that an outer one covers those within it
        lines[start:end] = [_QUOTATION, *["\0"] * (end - start - 1)]
    text = re.sub(rf"(?im)^ *{PREFIX} +[a-z]+[.,:!]?", "", "\n".join(line for line in lines if line != "\0"))
    theirs = "\n".join([report.title, report.body, *(each.body for each in report.replies if each.role == "reporter")])

    def unless_copied(match: re.Match[str]) -> str:
        words = match[0].strip(' "“”`*_')
        return _QUOTATION if words and words in theirs else match[0]

    for pattern in _MAY_BE_COPIED:
        text = re.sub(pattern, unless_copied, text)
    rest = text.replace(_QUOTATION, "")
    return text.strip() if rest.strip() and not is_only_thanks(rest) else ""


def statements(replies: Iterable[Reply]) -> list[Reply]:
    """What people said of the problem: not our own questions, mere thanks, or bare commands."""
    return [reply for reply in replies if reply.role != "bot" and not _says_nothing(reply.body)]


def _says_nothing(comment: str) -> bool:
    """Whether it is only thanks or a command. A quotation, a number or words beside a command say something."""
    rest = re.sub(rf"(?i){PREFIX} +[a-z]+[.,:!]?|@[\w-]+", "", comment)
    return not rest.strip() or (is_only_thanks(rest) and ">" not in rest)


def reporters_text(issue: Issue) -> str:
    """A digest of all that the reporter has put before a plan."""
    said = (reply.body.strip() for reply in statements(issue.replies) if reply.role == "reporter")
    return digest(issue.title, issue.body, *said)


def is_only_thanks(comment: str) -> bool:
    own_words = re.sub(r"(?m)^>.*|@[\w-]+", "", comment.lower())
    return _THANKS.fullmatch(" ".join(own_words.split())) is not None
