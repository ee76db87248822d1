"""Count words in any script, and recognise what reporters say in the commonest languages."""

import re
from functools import cached_property

# Chinese, Japanese and Thai put no spaces between words, so two characters stand for one.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(
    rf"[{UNSPACED}]{{1,2}}|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+(?:['’][a-z]+)?"
)
LINK = re.compile(r"https?://[^\s)>\"]+")


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


class Cue:
    """Phrases that signal one thing. They are compiled on first use, since most runs need few of them."""

    def __init__(self, starts: str, anywhere: str) -> None:
        """`starts` must begin a word. `anywhere` is for the scripts that do not mark where words begin."""
        self._source = "|".join([rf"\b(?:{_alternatives(starts)})", _alternatives(anywhere)])

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def count(self, text: str) -> int:
        return len(self._find(text))

    def variety(self, text: str) -> int:
        """How many different phrases occur."""
        return len({match[0] for match in self._find(text)})

    def starts(self, text: str) -> list[int]:
        return [match.start() for match in self._find(text)]

    def _find(self, text: str) -> list[re.Match[str]]:
        return list(self._pattern.finditer(text.lower().replace("’", "'")))


def _alternatives(lines: str) -> str:
    return "|".join(line.strip() for line in lines.strip().split("\n"))


SYMPTOM = Cue(
    r"""crash|fail|broke|breaks|freez|frozen|hang(?:s|ing)?\b|stuck|segfault|segmentation|panic|leak|wrong
    incorrect|unexpected|regress|throw|raises|corrupt|missing|disappear|lost\b|ignor(?:ed|es)|flicker|slow
    no longer|stop(?:s|ped)|does ?n[o']?t|do ?n[o']?t work|is ?n[o']?t|can ?n?[o']?t\b|won'?t|unable|not work
    nothing happens|deadlock|overflow|timeout|times out|invalid|blank\b|cut off|misaligned
    falla|falha|no funciona|não (?:funciona|consigo|abre)|no (?:puedo|se puede|abre)|se (?:cierra|cuelga)|trava
    plante|échou|ne \w+ (?:pas|plus)|absturz|stürzt|abgestürzt|funktioniert nicht|schlägt fehl|non funziona
    si blocca|падает|вылета|зависа|не (?:работает|удается|удаётся|могу|открывается|працює)|çalışmıyor|nie działa""",
    """崩溃|崩潰|闪退|报错|失败|失敗|无法|無法|不能|不生效|卡死|卡住|丢失|异常|不显示|空白|没有反应
    クラッシュ|落ち|できな|できません|されない|されません|動かない|おかしい|固ま|실패|충돌|않|안 ?[됩돼되]""",
)
WISH = Cue(
    r"""feature request|enhancement|proposal|propos(?:e|ing)\b|suggestion:|i suggest|please (?:add|support|allow)
    (?:would|'d|could|might|will) be (?:\w+ )?(?:nice|great|good|useful|helpful|cool|handy|awesome|convenient)
    (?:i|we)(?: would|'d)(?: \w+)? (?:like|love)|i wish|add(?:ing)? (?:support|an? (?:option|way|setting|flag))
    (?:option|ability|a way) to\b|(?:can|could) (?:we|you)(?: please)? (?:add|have|get|support)|nice to have
    would it be possible|any plans?\b|should (?:support|allow|provide|offer)|new feature|consider adding
    me gustaría|sería (?:\w+ )?(?:útil|genial|bueno)|sugerencia|nueva func|gostaria|seria (?:\w+ )?(?:útil|bom|ótimo)
    sugestão|j'aimerais|ce serait (?:\w+ )?(?:bien|utile|pratique)|serait-il possible|nouvelle fonctionnalité
    wäre (?:es )?(?:\w+ )?(?:schön|toll|hilfreich|praktisch)|wünsche|vorschlag|sarebbe (?:\w+ )?(?:utile|bello)|vorrei
    хотелось бы|было бы|предлагаю|добавьте|пропоную|додайте""",
    """希望(?:能|可以|增加|添加|支持)|建议|建議|功能请求|新功能|能否(?:增加|添加|支持)|请(?:增加|添加|支持)
    てほしい|て欲しい|が欲しい|要望|と助かる|と嬉しい|と便利|좋겠|기능 ?(?:요청|제안)|추가해""",
)
TRIGGER = Cue(
    r"""when|after|while|if (?:i|you|we)\b|every time|as soon as|steps? to|repro|cuando|después de|al \w+[aei]r\b
    quando|depois de|ao \w+[aei]r\b|quand|lorsqu|après|wenn|beim|nachdem|sobald|dopo|когда|после|при\b|коли|після""",
    "[时時后後][，,、]?|步骤|复现|重现|手順|場合|[うくすつる]と|たら|[으하르리]면|때|재현",
)
EXPECTATION = Cue(
    r"""expect|should|instead|supposed to|ought|esper[aoe]|debería|deveria|en lugar de|em vez de|attend|devrait
    au lieu de|erwart|sollte|statt|dovrebbe|invece|ожида|долж[ен]|вместо|очіку|повин""",
    "期望|预期|預期|应该|應該|期待|はず|예상|기대",
)

# Words that fit any issue, and so say nothing about this one.
_FILLER = frozenset(
    words(
        """a an the this that it its it's is are was be i i'm my me we you your to of in on at for with and or
        so very here there has have am got get getting please pls plz help hi hello hey thanks thank asap urgent
        bug bugs issue issues error errors problem problems report reports new feature request question template
        title description untitled test testing fix fixes critical todo tbd none na yes no ok something asdf foo
        erro problema ayuda ajuda hola erreur problème aide fehler hilfe errore ошибка проблема помогите баг
        问题 错误 测试 帮助 問題 バグ 버그 오류 문제"""
    )
)


def content_words(text: str) -> set[str]:
    return {word for word in words(LINK.sub(" ", text)) if word not in _FILLER and len(set(word)) > 1}
