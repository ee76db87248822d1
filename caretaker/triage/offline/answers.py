"""What a reply adds to a report, once quotes, our own questions and the small talk of e-mail are set aside."""

import re
from collections.abc import Sequence

from caretaker.domain.issue.issue import Reply
from caretaker.domain.verdict.result import DEFAULT_QUESTIONS
from caretaker.issues.markdown import plain_text, split_blocks
from caretaker.issues.report import Report, read_report
from caretaker.issues.templates import Templates
from caretaker.issues.words import SYMPTOM, Cue, sentences, words
from caretaker.triage.offline.questions import stock_texts
from caretaker.triage.offline.substance import is_evidence, tells_of_problem

_AUTOMATIC = Cue("automatic")
_ABSENCE = Cue("absence")
_HOLDING = Cue("holding")

# Replies by e-mail quote the questions, and a reply has to mention the bot to be heard.
_QUOTE = re.compile(r"^>.*", re.M)
_MENTION = re.compile(r"(?<!\S)(?:@[\w-]+|/caretaker \w+)")
_MARKER = re.compile(r"<!-- caretaker:[\w-]+ -->")
_FOOTER = re.compile(r"Reply here\b[^.]{0,80}\sread\s+again\.")
_LIST_ITEM = re.compile(r"^\s*+(?:[-*•]|\d[.)]) ")
_ASKING = re.compile(r"[?？]\W*$|^\W*(?:\d\W+)?(?:please|thanks?|if there)\b", re.I)
_ATTRIBUTION = re.compile(
    r"^.{0,200}\d.{0,200}(?:wrote|schrieb.{0,100}|a écrit|escribió|escreveu|ha scritto|пишет|写道|작성) ?[:：] *$", re.M
)
_MAIL_TAIL = re.compile(
    r"^(?:-- $|-{2,30}\W{0,9}(?:original|原始邮件)"
    r"|(?:from|von|de|от|发件人) ?[:：].{1,200}\n(?:sent|gesendet|envoyé|enviado|отправлено|发送时间))",
    re.M | re.I,
)
_OUR_SENTENCES = 200


def own_words(replies: Sequence[Reply]) -> list[str]:
    """What people wrote in their replies, without what they quoted or pasted from us."""
    bodies = [plain_text(reply.body) for reply in replies if reply.role != "bot"]
    if not bodies:
        return []
    ours = _pattern_of([*stock_texts(), DEFAULT_QUESTIONS, *(reply.body for reply in replies if reply.role == "bot")])
    return [_MENTION.sub("", ours.sub("", _without_our_comment(_QUOTE.sub("", body)))) for body in bodies]


def read_answer(text: str) -> Report:
    """The part of a reply that is about the problem. Of an automatic or a holding reply, nothing is left."""
    if any(found.start() < 12 for found in _AUTOMATIC.find(text.lstrip()[:200])):
        return read_reply("")
    text = _ATTRIBUTION.sub("", _MAIL_TAIL.split(text, maxsplit=1)[0])
    kept = "\n".join(block.text if block.is_code else _without_holding(block.text) for block in split_blocks(text))
    answer = read_reply(kept)
    # No list holds every courtesy, so what stands beside one has to earn its place.
    if _ABSENCE.count(text):
        return answer if is_evidence(answer) else read_reply("")
    return answer if not _HOLDING.count(text) or is_evidence(answer) or tells_of_problem(answer) else read_reply("")


def read_reply(text: str) -> Report:
    return read_report("", text, Templates())


def _without_holding(text: str) -> str:
    return "\n".join(" ".join(map(_unless_holding, sentences(line))) for line in text.split("\n"))


def _unless_holding(sentence: str) -> str:
    if not _holds(sentence):
        return sentence
    # "Thanks for the reply, it crashes when I save."
    rest = ", ".join(clause for clause in re.split(r", | but |[，、]", sentence) if not _holds(clause))
    return rest if SYMPTOM.count(rest) or "`" in rest else ""


def _holds(text: str) -> bool:
    return bool(_HOLDING.count(text) or _ABSENCE.count(text))


def _without_our_comment(body: str) -> str:
    """The reply without a pasted comment of ours. That can be any text, but our marker shows where it ends."""
    *pasted, after = _MARKER.split(body)
    if not pasted:
        return _FOOTER.sub("", body)
    before, footers = _FOOTER.subn("", "".join(pasted).rstrip())
    if not footers:
        head, _, last = before.rpartition("\n\n")
        before = head if head and "\n" not in last else before
    blocks = split_blocks(before)
    return "\n".join([*(block.text if block.is_code else _without_asking(block.text) for block in blocks), after])


def _without_asking(text: str) -> str:
    kept = []
    for line in text.split("\n"):
        every = sentences(line.rstrip())
        rest = [sentence for sentence in every if not _ASKING.search(sentence[:20] + sentence[20:][-20:])]
        # An answer typed after a question is not a step of a list.
        kept.append(line if rest == every else " ".join(each for each in rest if not each.endswith(":")))
    return "\n".join(kept)


def _pattern_of(texts: Sequence[str]) -> re.Pattern[str]:
    """Matches any sentence of the texts, however a mail program wrapped it or a browser rendered it."""
    found = (
        _LIST_ITEM.sub("", sentence[:400])
        for text in texts
        for line in text.split("\n")
        for sentence in sentences(line)
    )
    known = [sentence for sentence in dict.fromkeys(found) if len(words(sentence)) >= 3][:_OUR_SENTENCES]
    spelt = (r"\W{0,12}".join(re.findall(r"\w+", sentence)) for sentence in sorted(known, key=len, reverse=True))
    return re.compile(rf"(?:^(?:[-*•]|\d[.)]) )?¿?(?:{'|'.join(spelt)}) ?[.:?!。：？]?", re.M)
