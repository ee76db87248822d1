"""Count words in any script, and recognise what reporters say in the commonest languages."""

import re
import tomllib
from functools import cache, cached_property
from pathlib import Path

# Chinese, Japanese and Thai put no spaces between words, so two characters stand for one.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+(?:['’][a-z]+)?")
_UNMARKED_STARTS = ("zh", "ja", "ko")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=\d\d[.!?])\s+|(?<=[。！？])")
LINK = re.compile(r"https?://[^\s)>\"]+")


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def sentences(line: str) -> list[str]:
    return _SENTENCE_END.split(line)


class Cue:
    """One table of `phrases.toml`. It is compiled on first use, since most runs need few of them."""

    def __init__(self, name: str) -> None:
        self._name = name

    def find(self, text: str) -> list[re.Match[str]]:
        return list(self._pattern.finditer(text.lower().replace("’", "'")))

    def count(self, text: str) -> int:
        return len(self.find(text))

    def is_all_of(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(text.lower().replace("’", "'")))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        table = _phrases()[self._name]
        anywhere = [table[language] for language in table if language in _UNMARKED_STARTS]
        at_start = "|".join(table[language] for language in table if language not in _UNMARKED_STARTS)
        return re.compile("|".join([rf"\b(?:{at_start})", *anywhere]).replace("\n", "|"))


@cache
def _phrases() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))


SYMPTOM = Cue("symptom")
WISH = Cue("wish")
TRIGGER = Cue("trigger")
EXPECTATION = Cue("expectation")
INQUIRY = Cue("inquiry")
BUG_SECTION = Cue("bug_section")

# Words that fit any issue, and so say nothing about this one.
_FILLER = frozenset(
    words(
        """a an the this that it its it's is are was be i i'm my me we you your to of in on at for with
        and or so very here there has have am got get getting please pls plz help hi hello hey thanks thank
        asap urgent bug bugs issue issues error errors problem problems report reports new feature request
        question template title description untitled test testing fix fixes critical todo tbd none na yes no
        ok something asdf foo erro problema ayuda ajuda hola erreur problème aide fehler hilfe errore
        ошибка проблема помогите баг
        问题 错误 测试 帮助 問題 バグ 버그 오류 문제"""
    )
)


def content_words(text: str) -> set[str]:
    return {word for word in words(LINK.sub(" ", text)) if word not in _FILLER and len(set(word)) > 1}
