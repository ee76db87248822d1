"""What the reporter wrote, without the boilerplate around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from caretaker.domain.issue.issue import Reply
from caretaker.domain.text.secrets import holds_secret
from caretaker.issues.boilerplate import strip_boilerplate
from caretaker.issues.lines import Line, LineKind, is_expectation, names_section
from caretaker.issues.logs import is_log, shorten_logs
from caretaker.issues.markdown import plain_text
from caretaker.issues.templates import Templates, gist

_IMAGE = re.compile(
    r"""!\[[^\[\]\n]{0,300}\][(\[][^()\[\]\n]{0,2000}[)\]] | <(?:img|video)\b[^<>]{0,2000}>
      | https?://[^\s/]{1,100}/(?:user-attachments|[\w.-]{1,100}/[\w.-]{1,100})/assets/[\w/-]+
      | https?://[^\s:]{1,300}\.(?:png|jpe?g|gif|webp|mp4|mov|webm)\b""",
    re.X | re.I,
)
_UPLOAD = r"""https?://(?:
    [^\s/]{1,100}/(?:user-attachments|[\w.-]{1,100}/[\w.-]{1,100})/files/
  | (?:www\.)?(?:drive\.google\.com|dropbox\.com|1drv\.ms|we\.tl|mega\.nz|pan\.baidu\.com|pastebin\.com
              |gist\.github\.com|loom\.com|youtu\.be|youtube\.com|streamable\.com|imgur\.com)/
)[^\s()]{1,2000}"""
_FILE = r"https?://[^\s()]{1,300}\.(?:zip|gz|7z|rar|log|txt|dmp|har|pdf|docx?|xlsx?)"
_ATTACHMENT = re.compile(rf"\[[^\[\]\n]{{0,300}}\]\((?:{_UPLOAD}|{_FILE})\) | {_UPLOAD} | ^{_FILE}$", re.X | re.I)
_CALL_ON_US = re.compile(r"^/caretaker +\w+[.,:!]? *|(?<!\S)@caretaker-agent(?![\w/-])[,:]? *", re.M | re.I)
_LABEL = re.compile(r"([^:：]{1,40})(?:[:：]|$)")
_ONLY_LINK = re.compile(r"(?:[-*] )?(?:\[[^\]]*\]\()?https?://\S+")


@dataclass(frozen=True)
class Report:
    """An issue's text, sorted by who or what wrote each part."""

    title: str
    text: str
    """What the model and the index see."""
    has_image: bool
    has_attachment: bool
    """A link to an uploaded file, a paste or a recording, which triage cannot open."""
    has_secret: bool
    """Looked for before anything was stripped or shortened."""
    subject: str
    """The title without the start that a template gave it."""
    prose: str
    """The reporter's own sentences: no heading, fact, image, attachment, code or log."""
    expected: str
    """The lines of the prose that answer "What did you expect?"."""
    pasted: str
    """Code and logs, fenced or not."""
    outline: str
    """The headings of filled sections, and the facts."""

    @property
    def wording(self) -> str:
        """All that the reporter put into their own words."""
        return f"{self.subject}\n{self.prose}"

    def with_replies(self, replies: Sequence[Reply]) -> str:
        """The text and what people added to it, for searching the code."""
        added = (_CALL_ON_US.sub("", reply.body) for reply in replies if reply.role != "bot")
        return "\n\n".join([self.text, *map(shorten_logs, filter(None, added))])


def read_report(title: str, body: str, templates: Templates) -> Report:
    title, body = " ".join(plain_text(title).split()), plain_text(body)
    lines = strip_boilerplate(body, templates)
    text = shorten_logs("\n".join(line.text for line in lines).strip("\n"))
    written = [_without_uploads(line) for line in _texts(lines, LineKind.WRITING)]
    shown = _texts(lines, LineKind.WRITING, LineKind.FACT, LineKind.HEADING)
    logged = {line for line in written if is_log(line) and not _ONLY_LINK.fullmatch(line)}
    return Report(
        title=title,
        text=text,
        has_image=any(_IMAGE.search(line) for line in shown),
        has_attachment=any(_ATTACHMENT.search(line) for line in shown),
        has_secret=holds_secret(f"{title}\n{body}"),
        subject=_subject(title, templates),
        prose="\n".join(line for line in written if line and line not in logged),
        expected="\n".join(_expected(lines)),
        pasted="\n".join([*_texts(lines, LineKind.CODE), *(line for line in written if line in logged)]),
        outline="\n".join(_texts(lines, LineKind.HEADING, LineKind.FACT)),
    )


def _texts(lines: list[Line], *kinds: LineKind) -> list[str]:
    return [line.text for line in lines if line.kind in kinds]


def _without_uploads(line: str) -> str:
    return _ATTACHMENT.sub("", _IMAGE.sub("", line)).strip()


def _expected(lines: list[Line]) -> Iterator[str]:
    within = False
    for line in lines:
        if line.kind is LineKind.HEADING:
            within = is_expectation(line.text)
        elif line.kind is LineKind.WRITING:
            label = _LABEL.match(gist(line.text[:200]))
            if label and len(label[1].split()) <= 3 and names_section(label[1]):
                within = is_expectation(label[1])
            if within:
                yield _without_uploads(line.text)


def _subject(title: str, templates: Templates) -> str:
    if gist(title) in templates.titles:
        return ""
    starts = [len(start) for start in templates.titles if title.lower().startswith(start)]
    return title[max(starts, default=0) :].strip()
