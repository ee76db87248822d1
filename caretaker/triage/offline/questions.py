"""Ask for what a report lacks, in the reporter's language."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from caretaker.issues.words import LINK, words
from caretaker.triage.offline.substance import Gap

_INLINE_CODE = re.compile(r"`[^`\n]*`")
# Japanese comes before Chinese and Ukrainian before Russian, whose letters they also use.
_SCRIPTS = {
    "ja": ("[\u3040-\u30ff]", "[\u3040-\u30ff\u3400-\u9fff]"),
    "ko": ("[\uac00-\ud7af]",) * 2,
    "zh": ("[\u3400-\u9fff]",) * 2,
    "uk": ("[іїєґ]", "[а-яіїєґ]"),
    "ru": ("[а-я]",) * 2,
}


def ask(gaps: Sequence[Gap], written: str) -> str:
    texts = _languages()[language_of(written)]
    return "\n".join([texts["opening"], "", *(f"- {texts[gap]}" for gap in gaps)])


def stock_texts() -> list[str]:
    """Everything that `ask` can say."""
    return [text for texts in _languages().values() for name, text in texts.items() if name != "common_words"]


def language_of(text: str) -> str:
    """A language of `questions.toml`, told by its script or its commonest words. English when in doubt."""
    text = _INLINE_CODE.sub(" ", LINK.sub(" ", text[:4000])).lower()
    found = words(text)
    standing_alone = {word.strip(".,!?¿¡") for word in text.split()}
    hits = {
        language: len(standing_alone.intersection(texts["common_words"].split()))
        for language, texts in _languages().items()
        if "common_words" in texts
    }
    for language, (mark, letter) in _SCRIPTS.items():
        own = [word for word in found if re.match(letter, word)]
        # Names and error messages are English in any language, so a modest share is enough.
        if len(own) > max(2 * hits["en"], len(found) / 5) and re.search(mark, "".join(own)):
            return language
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] >= 2 or (hits[best] and not hits["en"] and len(found) <= 6) else "en"


@cache
def _languages() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("questions.toml").read_text(encoding="utf-8"))
